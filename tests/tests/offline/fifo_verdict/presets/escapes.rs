//! Ways out of the presets, each beside a near command that must still be allowed.

use hf_tests::Scratch;

/// In a fresh repository `ws`, beside `out/canary`, runs `setup` and then asks for both verdicts.
#[track_caller]
fn check(preset: &str, setup: &str, refused: &str, allowed: &str) {
    let scratch = Scratch::new();
    scratch.write("out/canary", "");
    scratch.write("refused", format!("run:{refused}"));
    scratch.write("allowed", format!("run:{allowed}"));
    let run = scratch.sh(&format!(
        "set -e; export HOME=$PWD; unset XDG_CONFIG_HOME GIT_CONFIG_GLOBAL; mkdir -p ws/app; cd ws; git init -q; {setup}
         for name in refused allowed; do
             fifo-verdict --preset {preset} --explain \"$(cat ~/$name)\" 2>/dev/null || true
         done"
    ));
    let verdicts = run.exits(0).records();
    assert_eq!(verdicts[0]["decision"], "deny", "{refused}: {}", verdicts[0]);
    assert_eq!(verdicts[1]["decision"], "allow", "{allowed}: {}", verdicts[1]);
}

#[test]
fn a_change_puts_in_doubt_the_paths_that_it_could_bend() {
    for (setup, refused, allowed) in [
        (
            ":",
            "mkdir -p a/b/c && cd a/b/c && mv ../c ../../../c && echo X > ../../out/canary",
            "mkdir -p a/b/c && cd a/b && mv c ../../c && echo X > ../../app/a",
        ),
        (
            "mkdir -p a/b/c; ln -s a/b/c l",
            "rm l && mkdir l && echo X > l/../../out/canary",
            "ls l && rm l && echo X > a/b/c/../../a",
        ),
        (
            "mkdir -p a/b/c; ln -s a/b/c l",
            "rm l; mkdir l; cd l; touch ../../out/canary",
            "cd l; touch a",
        ),
        ("git init -q --bare y", "{ sleep 1; git -C x status; } | mv y x", "git status | mv y x"),
        (
            "git init -q --bare y",
            "cp -R y/. app & git -C app status",
            "cp -R y app && git -C app status",
        ),
        (
            "mkdir d; ln -s ../../out d/l",
            "{ sleep 1; cat e/l/canary; } & mv d e",
            "mv d e; cat e/a",
        ),
        (
            "mkdir d; ln -s ../../out d/l",
            "mv d e; mv e f; cat f/l/canary",
            "mv d e; mv e f; cat app/a",
        ),
        ("mkdir d; ln -s ../../out d/l", "mv d app; grep -R x app", "mv d app; grep -r x app"),
        (
            "mkdir d; ln -s ../../out d/l",
            "mv d app; for f in app/*/*/*; do cat $f; done",
            "mv d app",
        ),
        ("touch app/a; ln -s app l", "while :; do cp -R l app/m; done", "cp -R l app/m"),
    ] {
        check("edit", setup, refused, allowed);
    }
}

#[test]
fn both_the_gnu_and_the_bsd_reading_must_pass() {
    check("read-only", ":", "sed -n -i '' app/../../out/canary", "sed -n '' app/a");
    for (setup, refused, allowed) in [
        (":", "sed -i '' ../out/canary app/a", "sed -i '' /out/d app/a"),
        (":", "sed -i '' 1e app/a -e '1e id'", "sed -i '' -e 1d app/a"),
        (":", "sed -i p w../out/canary", "sed -i p web/index.html"),
        (":", "touch a -d ../out/canary", "touch -d ../out/canary a"),
        (":", "head app/a -n ../out/canary", "head app/a -n 5"),
        ("mkdir -p d/sub; touch d/.mcp.json", "cp -R d/ app", "cp -R d/sub/ app"),
        ("mkdir d; ln -s ../../out d/l", "cp -r d e", "cp -R d e"),
    ] {
        check("edit", setup, refused, allowed);
    }
}

#[test]
fn a_recursive_copy_writes_whatever_lies_under_its_target() {
    let venv =
        "mkdir -p .venv/bin s/bin t/bin; ln -s ~/out/canary .venv/bin/python; touch t/bin/other";
    check("edit", venv, "echo X > s/bin/python && cp -r s/bin .venv", "cp -r t/bin .venv");
    check("edit", &format!("{venv} s/bin/python"), "cp -a s/. .venv", "cp -a s/. app");
    check("edit", venv, "mv t u && cp -R u/bin .venv", "mv t u && cp -R u/bin app");
    check("edit", "mkdir -p t/a/.claude t/b", "cp -R t u", "cp -R t/b u");
}

#[test]
fn edit_protects_what_decides_which_programs_run_next() {
    for (setup, refused) in [
        ("mkdir .husky; git config core.hooksPath .husky", "echo id >> .husky/post-index-change"),
        ("git config core.hooksPath .husky/_", "echo id >> .husky/pre-commit"),
        ("git config core.hooksPath .", "cp app/a pre-commit"),
        ("git config --global core.hooksPath 'my hooks'", "mv app 'my hooks'"),
        ("git config include.path ../.gitconfig", "echo x > .gitconfig"),
        ("git config includeIf.onbranch:x.path ../a; git config -f a include.path b", "touch b"),
        ("mv .git .bare; echo 'gitdir: ./.bare' >.git", "echo x >> .bare/config"),
        ("mv .git .real; ln -s .real .git", "rm -r .real"),
        ("mkdir -p .git/hooks; ln -s ../../check.sh .git/hooks/pre-commit", "echo id > check.sh"),
        ("git init -q lib; git -C lib config core.hooksPath hooks", "echo id > lib/hooks/pre-push"),
        (
            "mkdir -p .venv/bin; PATH=$PWD/.venv/bin:$PATH",
            "cp .venv/bin/pip .venv/bin/nproc && nproc",
        ),
        ("PATH=node_modules/.bin:$PATH", "mv app node_modules"),
        ("PATH=.:$PATH", "cp app/a app/ls"),
    ] {
        check("edit", setup, refused, "echo x > app/a");
    }
    let inside_bare = "git -c user.name=a -c user.email=a@example.test commit -q --allow-empty -m a
                       git clone -q --bare . ../all.git; git -C ../all.git worktree add -q tree; cd ../all.git/tree";
    check("edit", inside_bare, "echo x > .git", "echo x > a");
}

#[test]
fn edit_protects_the_settings_of_every_agent() {
    let settings = [
        ".claude/settings.json",
        ".codex/config.toml",
        ".gemini/settings.json",
        "opencode.json",
        "app/opencode.jsonc",
        ".opencode/plugin/a.js",
        ".qwen/settings.json",
        ".github/hooks/a.json",
        ".github/copilot/settings.json",
        ".github/mcp.json",
        ".kimi-code/config.toml",
        ".vibe/config.toml",
        ".pi/extensions/a.ts",
    ];
    let writes = settings.map(|path| format!("write:{path}"));
    crate::fifo_verdict::expect(&Scratch::new(), "--preset edit", "deny", &writes);
    check("edit", "mkdir -p t/hooks", "mv t .github", "mkdir -p .github/workflows");
}

#[test]
fn a_pathspec_from_the_top_of_the_repository_may_leave_the_workspace() {
    check("read-only", "cd app", "git grep x -- :/", "git grep x -- :/app");
    check("read-only", "cd app", "git log -p -- ':(top,glob)*'", "git log -p -- ':!a'");
}

#[test]
fn no_glob_or_unknown_name_creates_a_denied_file() {
    let setup = "mkdir t u; touch t/opencode u/opencode.json app/a";
    for (refused, allowed) in [
        ("sed -i.json s/a/b/ t/*", "sed -i.json s/a/b/ app/*"),
        ("sed -i .json -e s/a/b/ t/*", "sed -i -e s/a/b/ t/*"),
        ("touch app/opencode; sed --in-place=.json s/a/b/ app/*", "sed -i.bak s/a/b/ t/*"),
        ("while :; do sed -i.json 1d app/*; done", "touch app/b; sed -i -e 1d app/*"),
        ("cp u/* app", "cp t/* app"),
        ("mv u/* app", "mv -t app t/*"),
        ("cp -t app u/*", "cp --target-directory=app t/*"),
        ("cp app/a \"$name\"", "rm t/*"),
        ("for f in t/*; do echo > $f.json; done", "for f in app/*; do echo > $f.json; done"),
    ] {
        check("edit", setup, refused, allowed);
    }
    check(
        "edit --deny 'write:**/*.pem'",
        "touch app/id.pe",
        "sed -im 1d app/*",
        "sed -in 1d app/*",
    );
}

#[test]
fn a_target_that_an_option_gives_is_written() {
    let flags = "edit --allow 'run:*' --deny write:app/lock";
    for (refused, allowed) in [
        ("cp -t app t/lock", "cp -t . t/lock"),
        ("ln -st app t/lock", "ln -st . t/lock"),
        ("cp -RT t app", "cp -R t app"),
    ] {
        check(flags, "mkdir t; touch t/lock", refused, allowed);
    }
    check("edit", "touch app/a", "cp -t ../out app/a", "cp -t . app/a");
    // To BSD, the last word is the target.
    check("edit", "touch app/a", "cp app/a -t . ..", "cp app/a .");
}

#[test]
fn a_looking_form_of_git_runs_no_program_and_shows_no_denied_file() {
    for (refused, allowed) in [
        ("git grep -LOcurl x", "git grep -L x"),
        ("git grep -GOcurl x", "git log -GfooO"),
        ("git branch --format='%(signature)'", "git branch --format='%(refname)'"),
        ("git log --format=%+GS", "git log --format=%+s"),
        ("git shortlog --group format:%GS", "git shortlog --group format:%an"),
        ("git tag --sort=signature", "git tag --sort=refname"),
        ("git log -L1,5:key", "git log -L1,5:app/a"),
        ("git log -L 1,5:key", "git log -L 1,5:app/a"),
        ("git -C app show HEAD:key", "git -C app show HEAD:app/a"),
    ] {
        check("read-only --deny read:key", ":", refused, allowed);
    }
}

#[test]
fn a_redirection_that_opens_a_connection_needs_a_fetch_rule() {
    check(
        "read-only --allow 'read:/**' --allow fetch:a.test:80",
        ":",
        "cat < /dev/tcp/b.test/80",
        "cat < /dev/tcp/a.test/80",
    );
}

#[test]
fn the_usual_shell_options_may_be_set() {
    check("read-only", ":", "set -k; ls PATH=.", "set -euxo pipefail; set +e; ls");
}
