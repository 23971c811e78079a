//! `run:` rules.

mod advice;
mod spellings;

use hf_tests::Scratch;

use crate::fifo_verdict::{expect, reason, runs, verdicts};

#[track_caller]
fn check(flags: &str, allowed: &[&str], denied: &[&str]) {
    let scratch = Scratch::new();
    expect(&scratch, flags, "allow", &runs(allowed));
    expect(&scratch, flags, "deny", &runs(denied));
}

#[test]
fn rules_match_words_and_never_characters() {
    check(
        "--allow 'run:git log *' --allow 'run:npm test' --allow 'run:make -C * all'",
        &[
            "git log",
            "git  log -5",
            "'git' \"log\" $RANGE",
            r"g\it log",
            "npm test",
            "make -C \"$d\" all",
            "git \\\n log",
        ],
        &[
            "git logout",
            "git 'log x'",
            "git",
            "npm test -- x",
            "npm test $more",
            "make -C a b all",
            "make -C $d all",
            "git l*",
        ],
    );
}

#[test]
fn every_command_needs_a_rule() {
    let hidden = [
        "make && X",
        "make; X",
        "make || X",
        "make | X",
        "make & X",
        "make\nX",
        "make |& X",
        "make $(X)",
        "make `X`",
        "make \"$(X)\"",
        "make <(X)",
        "make >(X)",
        "(make; X)",
        "{ make; X; }",
        "! X",
        "make <<<$(X)",
        "make <<EOF\n$(X)\nEOF",
        "make <<EOF\n`X`\nEOF",
        "make <<'EOF'\nEOF\nX",
        "make a#b; X",
        "make # c\nX",
        "if make; then X; fi",
        "while make; do X; done",
        "for a in $(X); do make; done",
        "case a in a) X;; esac",
        "make `make \\`X\\``",
        "sh -c 'make; X'",
        "make 2>&1 <<-EOF\n\t$(X)\n\tEOF",
    ];
    let scratch = Scratch::new();
    let with = |command: &str| hidden.map(|script| format!("run:{}", script.replace('X', command)));
    expect(&scratch, "--allow 'run:make *'", "allow", &with("make x"));
    for verdict in verdicts(&scratch, "--allow 'run:make *'", &with("curl example.test")) {
        assert_eq!(
            verdict["reason"],
            "`curl example.test` is not allowed; the rule `run:curl *` would allow it"
        );
        assert_eq!(verdict["decision"], "deny");
    }
}

#[test]
fn text_that_only_looks_like_a_command_is_text() {
    check(
        "--allow 'run:make *'",
        &[
            "make 'a; rm x'",
            "make \"a && b > c\"",
            r"make \; rm",
            "make '$(rm x)'",
            "make # ; rm x",
            "make <<'EOF'\n$(rm x)\nEOF",
            r#"make "\$(rm x)""#,
        ],
        &["make \"'$(rm x)'\"", r"make '\'; rm x", r"make \\; rm x"],
    );
}

#[test]
fn prefixes_wrappers_and_paths_must_be_spelled() {
    check(
        "--allow 'run:make *' --allow 'run:CI=1 make *' --allow 'run:timeout 60 make *' --allow 'run:./gradlew *'",
        &[
            "CI=1 make",
            "/bin/bash -lc 'CI=1 make check'",
            "timeout 60 make all",
            "./gradlew test",
            "bash -euo pipefail -c make",
            "sh -c \"sh -c make\"",
        ],
        &[
            "CI=2 make",
            "LD_PRELOAD=x make",
            "CI=1 X=1 make",
            "PATH=.; make",
            "for PATH in .; do make; done",
            "./make",
            "/tmp/make",
            "env make",
            "sudo make",
            "timeout 5 make",
            "gradlew",
            "./bash -c make",
            "BASH_ENV=x bash -c make",
            "bash --rcfile x -ic make",
            "bash -c \"$script\"",
            "bash make",
            "make() { make; }; make",
            "'CI=1' make",
        ],
    );
    check(
        "--allow 'run:*'",
        &["X=1 ./a", "sudo -u me env A=b ls", "x=1; echo $((x + 1))", "f() { ls; }; f"],
        &[],
    );
}

#[test]
fn redirections_need_path_rules() {
    check(
        "--allow 'run:make *' --allow 'run:tail *' --allow 'write:out/**' --allow read:in.txt",
        &[
            "make 2>&1 | tail -n 20",
            "make >/dev/null 2>&1",
            "make &>/dev/null",
            "make >&2",
            "make >out/a <in.txt",
            "make 2>/dev/stderr",
            "make </dev/null",
        ],
        &[
            "make > build.log",
            "make >> a",
            "make 2> a",
            "make &> a",
            "make >| a",
            "make >& a",
            "make <> in.txt",
            "make < other",
            "> a",
            "(make) > a",
            "make > out/../a",
            "make > $f",
            "make > /dev/tcp/example.test/80",
            "make 1<in.txt >/dev/stdout",
            "sh -c 'make > a'",
            "sh -c make > a",
            "make > ~/a",
        ],
    );
    check("--allow 'run:*'", &["env sh -c 'ls 2>/dev/null'"], &["ls > a", "env sh -c 'ls > a'"]);
}

#[test]
fn deny_looks_everywhere() {
    check(
        "--allow 'run:*' --deny 'run:git clean *'",
        &[
            "git status",
            "git cleanup",
            "echo git clean",
            "git commit -m clean",
            "git log --grep x clean",
            "git add $file",
            "command -v git clean",
            "timeout 5 echo git clean",
            "make clean",
            "uv run pytest -k 'git clean'",
            "git submodule foreach git status",
        ],
        &[
            "ls && git clean -fd",
            "uv run git clean",
            "npm exec -- git clean",
            "git bisect run git clean",
            "git submodule foreach --recursive git clean -fd",
            "git submodule foreach 'git fetch && git clean -fd'",
            "env git clean",
            "echo $(git clean)",
            "X=1 git clean",
            "X=$(git clean)",
            "/usr/bin/git clean",
            "./git clean",
            "git -C sub clean",
            "git --no-pager -c a=b clean -f",
            "sudo -u root git clean",
            "timeout -s KILL 5 git clean",
            "nice -n 5 nohup git clean",
            "env -i -u A B=c git clean",
            "command git clean",
            "exec git clean",
            "time git clean",
            "time ! git clean",
            "ls | xargs git clean",
            "ls | xargs -n1 git",
            r"find . -exec git clean \;",
            "find . -execdir git clean {} +",
            "bash -c 'git clean'",
            "sudo sh -c 'git clean'",
            "watch 'git clean'",
            "trap 'git clean' EXIT",
            "f() { git clean; }",
            "{git,clean}",
            "git {clean,-f}",
            "git cl*",
            "g''it cl\"ean\"",
            "$'git' clean",
            "for c in status clean; do git $c; done",
            "git -c alias.x=clean x",
            "env -S 'git clean'",
        ],
    );
}

#[test]
fn a_denied_command_among_the_arguments_of_an_unknown_program_is_a_maybe() {
    check(
        "--allow 'run:*' --deny 'run:git push *' --deny 'run:rm *'",
        &[
            "echo git push",
            "printf '%s ' git push",
            "git commit -m 'git push'",
            "git commit -m git push",
            "grep -r git push",
            "gh pr create --body 'git push'",
            "chronic git status",
            "docker rm box",
            "npm rm left-pad",
            "chronic $command",
            "docker run image sh -c 'ls > /anywhere; $unknown'",
        ],
        &[
            "direnv exec . git push origin",
            "mise exec -- git push",
            "op run -- /usr/bin/git -C sub push",
            "my-own-wrapper --flag git $verb",
            "sh retry.sh git push",
            "nice chronic rm -r a",
            "chronic sh -c 'cd a && git push'",
            "uv run --with x git push",
        ],
    );
    let ask = "--allow 'run:*' --ask 'run:git push *'";
    expect(&Scratch::new(), ask, "ask", &["run:chronic git push"]);
}

#[test]
fn no_rule_lets_an_agent_approve_its_own_requests() {
    let approvals = [
        "agent-session approve main r1",
        "ls && /opt/bin/agent-session approve main r1",
        "env A=b agent-session $verb main r1",
        "sh -c 'agent-session approve main r1'",
        "chronic agent-session approve main r1",
        "agent-session chat main",
        "eval 'agent-session approve main r1'",
        "$program approve main r1",
        "echo agent-session approve main r1 | sh",
    ];
    let others =
        ["agent-session status", "agent-session send main approve", "echo agent-session approve"];
    for flags in ["--allow 'run:*'", "--allow 'run:*' --allow 'run:agent-session approve *'"] {
        check(flags, &others, &approvals);
    }
    // Only under `agent-session` does a tool's own rule stop short of what cannot be read.
    check("--allow tool:T", &["eval ls"], &["agent-session approve main r1"]);
}

#[test]
fn what_cannot_be_known_can_still_be_put_to_a_person() {
    for flags in ["--ask tool:T", "--allow tool:T --ask 'run:git push *'"] {
        expect(&Scratch::new(), flags, "ask", &["run:eval ls"]);
    }
}

#[test]
fn a_denied_option_is_found_under_its_other_names() {
    check(
        "--allow 'run:*' --deny 'run:rm -rf *' --deny 'run:git push --force *'",
        &["rm -R a", "rm --force a", "git push --follow-tags", "git push -u origin a"],
        &["rm -Rf a", "rm --recursive --force a", "rm -f --recur a", "git push -uf origin a"],
    );
}

#[test]
fn a_denied_command_is_found_where_git_or_npm_would_run_it() {
    let forms = [
        "git rebase -x 'X' main",
        "git -C a rebase --exec='X' main",
        "git submodule --quiet foreach X",
        "git submodule foreach --quiet 'ls; X'",
        "git -c a=b bisect run X",
        "npx -c 'X'",
        "npm exec --call 'X'",
    ];
    let scratch = Scratch::new();
    let flags = "--allow 'run:*' --deny 'run:git push *'";
    let with = |command: &str| forms.map(|form| format!("run:{}", form.replace('X', command)));
    expect(&scratch, flags, "deny", &with("git push"));
    expect(&scratch, flags, "allow", &with("git fetch"));
    expect(&scratch, flags, "allow", &["run:git commit -m rebase -m 'git push'"]);
}

#[test]
fn a_denied_option_is_found_in_any_place_and_cluster() {
    check(
        "--allow 'run:*' --deny 'run:git push --force *' --deny 'run:rm -rf *' --deny 'run:npm publish'",
        &["git push origin main", "rm -r a", "rm -f a", "npm publish --dry-run"],
        &[
            "git push origin main --force",
            "git push --forc",
            "git push $flags",
            "rm -fr a",
            "rm -r -v -f a",
            "rm a -rf",
            "npm publish",
            "npm -s publish",
        ],
    );
}

#[test]
fn what_cannot_be_known_is_never_allowed() {
    let unknown = [
        "$cmd",
        "\"$(which git)\" clean",
        "eval ls",
        "echo 'open",
        "ls &&",
        "ls )",
        "if ls; then ls",
        "echo ls | sh",
        "bash <<EOF\nls\nEOF",
        "source <(ls)",
        "ls | xargs -I{} sh -c {}",
        "echo ${x:-$(ls)}",
        "echo ${!x}",
        "echo ${x@P}",
        "x='a[$(ls)]'; echo $((x))",
        "coproc ls",
        "cat <<EOF\nnever ended",
        "sh -c '[[ a || ls ]]'",
        "sh -c 'ls &>/dev/null ls'",
        "alias ls=rm",
        "ls\0",
        "",
        "gi? clean",
        "$'\\x67it'",
    ];
    check("--allow 'run:*'", &[], &unknown);
    let scratch = Scratch::new();
    let why = reason(&scratch, "--allow 'run:*' --deny 'run:git clean *'", "run:git $verb");
    assert_eq!(why, "`git $verb` may be what is denied by `run:git clean *`");
}

#[test]
fn deny_beats_ask_and_ask_beats_allow() {
    let scratch = Scratch::new();
    let flags = "--allow 'run:git *' --ask 'run:git commit *' --ask 'run:npm *' --deny 'run:git commit --amend *'";
    expect(&scratch, flags, "allow", &runs(&["git status"]));
    expect(
        &scratch,
        flags,
        "ask",
        &runs(&["git commit", "git add . && git -C . commit", "npm ci"]),
    );
    expect(
        &scratch,
        flags,
        "deny",
        &runs(&["git commit --amend", "git commit && curl x", "sudo npm ci", "$cmd"]),
    );
    scratch.write("ask.toml", "default = 'ask'");
    expect(&scratch, "--policy ask.toml", "ask", &["run:curl x", "write:a", "tool:X"]);
    expect(&scratch, "--policy ask.toml", "deny", &["run:$cmd"]);
}

#[test]
fn a_commit_message_in_a_here_document_is_known_text() {
    check(
        "--allow 'run:git commit *' --allow 'run:cat' --deny 'run:git commit --no-verify *'",
        &["git commit -m \"$(cat <<'EOF'\nDon't (ever) run `rm`\n\nEOF\n)\""],
        &["git commit \"$(cat <<'EOF'\n--no-verify\nEOF\n)\""],
    );
}

#[test]
fn the_rule_that_a_reason_offers_does_allow_it() {
    let scratch = Scratch::new();
    scratch.write("dir/a", "");
    for (asked, rule) in [
        ("run:make > build.log", "write:build.log"),
        ("run:git push origin", "run:git push origin"),
        ("run:git commit -m x", "run:git commit *"),
        ("run:A='b c' ninja x", "run:A='b c' ninja *"),
        ("run:CI=true make x", "env:CI"),
        ("run:sudo ninja install", "run:sudo ninja *"),
        ("run:npm run build -- --watch", "run:npm run build *"),
        ("run:python3 -m pytest -q", "run:python3 -m pytest *"),
        ("run:python3 tools/gen.py a", "run:python3 tools/gen.py a"),
        ("run:uv run pytest -q", "run:uv run pytest *"),
        ("run:git -C dir push", "run:git -C dir push"),
        ("fetch:http://localhost:8080/a", "fetch:localhost:8080"),
        ("run:'./my tool' x", "run:'./my tool' x"),
        ("write:app/[id].tsx", r"write:app/\[id\].tsx"),
        ("read:dir", "read:dir/**"),
        ("fetch:https://Docs.RS/serde", "fetch:docs.rs"),
        ("tool:mcp__db__query", "tool:mcp__db__query"),
    ] {
        let why = reason(&scratch, "--allow 'run:make *'", asked);
        assert!(why.ends_with(&format!("the rule `{rule}` would allow it")), "{why}");
        scratch.write("rule", rule);
        expect(&scratch, "--allow 'run:make *' --allow \"$(cat rule)\"", "allow", &[asked]);
    }
}

#[test]
fn hostile_sizes_meet_a_stated_limit() {
    let scratch = Scratch::new();
    let nested = |open: &str, close: &str| {
        format!("run:{}ls{}", open.repeat(100_000), close.repeat(100_000))
    };
    let loops =
        format!("run:{}ls{}", "for a in 1 2 3 4 5 6 7 8; do ".repeat(30), "; done".repeat(30));
    let moving = format!("run:{}ls{}", "while ls; do cd /; ".repeat(50), "; done".repeat(50));
    let requests = [
        nested("( ", " )"),
        nested("{ ", "; }"),
        nested("echo $(", ")"),
        nested("echo \"$(", ")\""),
        nested("cat <(", ")"),
        nested("if ", "; then ls; fi"),
        nested("f() { ", "; }"),
        nested("f() (", ")"),
        nested("ls; ", ""),
        nested("env ", ""),
        format!("run:{}ls", "xargs ".repeat(90_000)),
        format!("run:a {}", "sh -o ".repeat(30_000)),
        loops,
        moving,
        format!("run:echo{}", format!(" {}{}", "{a,b}".repeat(8), "x".repeat(900)).repeat(100)),
        format!("run:for a in {{1..200}}; do (({}1)); done", "a+".repeat(50_000)),
    ];
    for verdict in verdicts(&scratch, "--allow 'run:*'", &requests) {
        assert_eq!(verdict["decision"], "deny");
        assert!(verdict["reason"].as_str().unwrap().contains("the limit of"), "{verdict}");
    }
    expect(
        &scratch,
        "--allow 'run:*'",
        "deny",
        &[
            nested("(", ")").replace("ls", "$(ls)"),
            nested("{a,", "}"),
            nested("${a:-", "}"),
            nested("{a,b}", ""),
        ],
    );
    let wide = [("mkdir ", "-p a "), ("tree ", "-L 1 "), ("echo ", "''"), ("echo ", "$PWD")];
    expect(
        &scratch,
        "--preset edit",
        "allow",
        &wide.map(|(program, word)| format!("run:{program}{}", word.repeat(40_000))),
    );
    let big_file = format!("run:cat > a <<'EOF'\n{}EOF", "a line of $(text)\n".repeat(200_000));
    expect(&scratch, "--preset edit", "allow", &[big_file]);
}
