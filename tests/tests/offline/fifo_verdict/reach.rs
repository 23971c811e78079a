//! Commands that would reach a denied file or a secret without naming it.

use hf_tests::Scratch;
use serde_json::{Value, json};

use crate::fifo_verdict::{expect, reason, runs};

const ENV: &str = "--preset edit --deny 'read:**/.env' --deny 'read:keys/**'";

fn project() -> Scratch {
    let scratch = Scratch::new();
    for name in [".env", "api/.env", "keys/a.pem"] {
        scratch.write(name, "KEY=canary\n");
    }
    scratch.write("src/a.rs", "KEY\n");
    scratch.write("api/b.py", "KEY\n");
    scratch.write(".gitignore", ".env\nkeys\n");
    scratch.sh("git init -q && mkdir empty && ln -s ../api src/link && git add .").succeeds();
    scratch
}

#[test]
fn a_search_is_refused_exactly_if_the_real_program_would_show_a_denied_file() {
    let scratch = project();
    let has_ripgrep = scratch.sh("command -v rg").code == 0;
    assert!(has_ripgrep || std::env::var_os("CI").is_none(), "CI must have ripgrep");
    let commands = [
        "grep -rn KEY .",
        "grep -r KEY",
        "grep -r KEY src",
        "grep -R KEY src",
        "grep -r KEY a*",
        "grep KEY . api",
        "cd api && grep -r KEY .",
        "grep -r --include=*.rs KEY .",
        "grep -r --include='.e*' KEY .",
        "grep -r --exclude=.env KEY .",
        "grep -r --exclude=.env --exclude-dir=keys KEY .",
        "grep -r --exclude=.env --include='*v' KEY api",
        "grep -r --include='*' --exclude=.env KEY api",
        "diff -rN . empty",
        "diff -N api empty",
        "diff -rN -x .env api empty",
        "git grep KEY",
        "git grep --untracked KEY",
        "git grep --no-index KEY",
        "git grep --no-index KEY src",
        "git grep --no-index --exclude-standard KEY",
        "git grep --untracked --no-exclude-standard KEY",
        "git grep --no-index KEY -- '*.pem'",
        "git grep --no-index -A 3 -e KEY",
        "grep -d recurse KEY",
        "git diff --no-index api empty",
        "rg KEY .",
        "rg --hidden KEY .",
        "rg -u KEY .",
        "rg -u KEY api",
        "rg -uu KEY api",
        "rg -uu -g '!.env' KEY api",
        "rg -uu -t py KEY .",
        "rg -uu --files .",
        "rg -uu -L KEY src",
        "rg -g .env KEY .",
        "rg -g '*.rs' KEY .",
        "rg -g '*' KEY .",
        "rg --no-ignore-vcs KEY .",
    ];
    let shows = |command: &&str| scratch.sh(command).stdout.contains("canary");
    let usable = commands.into_iter().filter(|it| has_ripgrep || !it.starts_with("rg"));
    let (leaking, harmless): (Vec<_>, Vec<_>) = usable.partition(shows);
    assert!(leaking.len() > 10 && harmless.len() > 8, "{leaking:?}");
    expect(&scratch, ENV, "deny", &runs(&leaking));
    expect(&scratch, ENV, "allow", &runs(&harmless));
    // A wide rule does not lift the denial, and an ask rule asks.
    expect(&scratch, "--allow 'run:*' --deny read:api/.env", "deny", &["run:grep -d recurse x ."]);
    expect(&scratch, "--preset edit --ask read:api/.env", "ask", &["run:grep -r x ."]);
}

#[test]
fn the_option_that_a_refused_search_is_offered_makes_it_allowed() {
    let scratch = project();
    scratch.sh("git add -f api/.env").succeeds();
    let literal = "git --literal-pathspecs grep KEY -- . :!api/.env";
    expect(&scratch, ENV, "deny", &runs(&["git grep KEY HEAD", literal]));
    for search in ["grep -r KEY api", "rg -uu KEY api", "diff -r api empty", "git grep KEY"] {
        let why = reason(&scratch, ENV, &format!("run:{search}"));
        let option = why.rsplit('`').nth(1).unwrap();
        expect(&scratch, ENV, "allow", &[format!("run:{search} {option}")]);
    }
}

#[test]
fn git_shows_no_uncommitted_change_to_a_denied_file() {
    let scratch = project();
    let commit = "git add -f api/.env && git -c user.name=a -c user.email=a@a.test commit -qm a";
    scratch.sh(commit).succeeds();
    let spelled = scratch.path("api/.env").display().to_string();
    let from_the_root = format!("git -C src diff -- ':!{}'", spelled.trim_start_matches('/'));
    let commands = [
        "git diff",
        "git diff HEAD",
        "git diff api",
        "git diff src",
        "git diff HEAD -- src",
        "git diff -- '*v'",
        "git diff -- ':!api/.env'",
        "git diff HEAD -- ':!src'",
        "git diff --stat",
        "git diff --name-only HEAD",
        "git diff --stat -U1",
        "git -C src diff",
        "git -C src diff -- ':!api/.env'",
        &from_the_root,
        "cd src && git diff HEAD",
        "git status",
        "git status -vv",
    ];
    expect(&scratch, ENV, "allow", &runs(&commands));
    scratch.write("api/.env", "KEY=local-canary\n");
    let shows = |command: &&str| scratch.sh(command).stdout.contains("local-canary");
    let (leaking, harmless): (Vec<_>, Vec<_>) = commands.into_iter().partition(shows);
    assert_eq!(harmless.len(), 6, "{harmless:?}");
    expect(&scratch, ENV, "deny", &runs(&leaking));
    expect(&scratch, ENV, "allow", &runs(&harmless));
    for diff in ["git diff", "git -C src diff"] {
        let why = reason(&scratch, ENV, &format!("run:{diff}"));
        let mended = format!("{diff} {}", why.rsplit('`').nth(1).unwrap());
        expect(&scratch, ENV, "allow", &runs(&[&mended]));
        assert!(!scratch.sh(&mended).succeeds().stdout.contains("canary"));
    }
}

#[test]
fn a_glob_goes_down_through_every_folder_where_the_shell_may_be_zsh() {
    let scratch = project();
    scratch.write("src/a/b/c.key", "");
    let status = |shell: &str, command: &str| {
        let gate = "fifo-verdict --preset edit --deny read:src/a/b/c.key";
        scratch.sh(&format!("SHELL={shell} {gate} --explain \"run:{command}\"")).code
    };
    assert_eq!(status("/bin/zsh", "cat **/*.key"), 4);
    assert_eq!(status("/bin/zsh", "cat src/a/b/**/*"), 4);
    assert_eq!(status("/bin/bash", "zsh -c 'cat **/*.key'"), 4);
    assert_eq!(status("/bin/zsh", "cat **/*.rs"), 0);
    assert_eq!(status("/bin/bash", "cat **/*.key"), 0);
}

#[test]
fn a_search_is_judged_with_what_the_same_request_changes() {
    let refused = [
        "cp -R api copy && grep -r KEY copy",
        "mv api empty; grep -r KEY empty",
        "cp -R api copy; grep -r KEY copy; grep -r --exclude=.env KEY src",
        "rm .gitignore; rg KEY",
        "echo >.gitignore; rg --hidden KEY api",
    ];
    let scratch = project();
    expect(&scratch, ENV, "deny", &runs(&refused));
    expect(&scratch, ENV, "allow", &runs(&["touch x; rg KEY", "cp -R src copy; grep -r KEY copy"]));
}

/// The verdicts on calls of `tool`, which must be the same when their audit file is replayed.
#[track_caller]
fn decisions(scratch: &Scratch, flags: &str, tool: &str, inputs: &[Value]) -> Vec<Value> {
    scratch.sh("rm -f empty/audit").succeeds();
    for input in inputs {
        let call = json!({"cwd": scratch.root(), "tool_name": tool, "tool_input": input});
        let hook = format!("policy-hook claude {flags} --audit-file empty/audit");
        scratch.sh_with(&hook, call.to_string()).succeeds();
    }
    let of = |records: Vec<Value>| Vec::from_iter(records.iter().map(|it| it["decision"].clone()));
    let replayed = scratch.sh(&format!("fifo-verdict {flags} --dry-run empty/audit")).succeeds();
    assert_eq!(of(replayed.records()), of(scratch.records("empty/audit")));
    of(replayed.records())
}

#[test]
fn an_agents_search_tool_is_judged_by_the_files_that_it_picks() {
    let scratch = project();
    let inputs = [json!({}), json!({"glob": "*.rs,*.py"}), json!({"glob": "*.rs .e*"})];
    assert_eq!(decisions(&scratch, ENV, "Grep", &inputs), ["allow", "allow", "deny"]);
    scratch.write(".gitignore", "");
    let inputs = [json!({}), json!({"path": "src"}), json!({"type": "rust"})];
    assert_eq!(decisions(&scratch, ENV, "Grep", &inputs), ["deny", "allow", "allow"]);
    assert_eq!(decisions(&scratch, ENV, "Glob", &[json!({"pattern": "**"})]), ["allow"]);
}

#[test]
fn a_tools_argument_that_spells_a_denied_path_or_host_is_refused() {
    let scratch = project();
    let flags = format!("{ENV} --allow 'tool:mcp__*' --deny fetch:closed.test");
    let refused = [
        json!({"path": ".env"}),
        json!({"edits": [{"to": scratch.path(".git/config")}]}),
        json!({"files": {"keys/b": "x"}}),
        json!({"uri": format!("file://{}", scratch.path("src/link/.env").display())}),
        json!({"url": "https://closed.test/a"}),
        json!({"ws": {"url": "wss://closed.test"}}),
    ];
    assert_eq!(decisions(&scratch, &flags, "mcp__fs__do", &refused), ["deny"; 6]);
    let allowed = [json!({"path": "src/a.rs", "url": "https://open.test", "text": "see .env"})];
    assert_eq!(decisions(&scratch, &flags, "mcp__fs__do", &allowed), ["allow"]);
    assert_eq!(decisions(&scratch, &flags, "TodoWrite", &refused[..1]), ["allow"]);
}

#[test]
fn no_preset_shows_a_variable_that_may_hold_a_secret() {
    let scratch = Scratch::new();
    let verdict = |flags: &str, command: &str| {
        scratch.write("command", format!("run:{command}"));
        let variables = "GH_TOKEN=canary DATABASE=postgres://u:canary@h lower=Canary-9f MODE=test";
        let script = format!("{variables} fifo-verdict {flags} --explain \"$(cat command)\"");
        scratch.sh(&script).code
    };
    for command in [
        "echo $GH_TOKEN",
        "echo \"${DATABASE#x}\"",
        "printf %s ${unset:-$lower}",
        "cat <<E\n$GH_TOKEN\nE",
        "cat <<<$GH_TOKEN",
        "for x in $GH_TOKEN; do echo $x; done",
        "case $GH_TOKEN in c*) echo c;; esac",
        "set -x; command -v $GH_TOKEN",
        "timeout 5 sh -c 'echo $(echo $GH_TOKEN)'",
        "echo $FROM_PROFILE_KEY",
        "jq -n env.GH_TOKEN",
        "jq -n '$ENV'",
        "jq -n '\"\\(env)\"'",
    ] {
        assert_eq!(verdict("--preset edit", command), 4, "{command}");
    }
    for (flags, command) in [
        ("--preset edit", "echo $PATH $HOME $MODE $UNSET $? '$GH_TOKEN'"),
        ("--preset edit", "for key in a b; do echo $key; done"),
        ("--preset edit", "jq '.env | select(.name == \"env\")' a.json"),
        ("--preset edit --allow env:GH_TOKEN", "echo $GH_TOKEN"),
        ("--preset edit --allow 'run:curl *'", "timeout 5 curl -H \"A: $GH_TOKEN\" x"),
        ("--allow 'run:*'", "for x in $GH_TOKEN; do echo $x; done"),
    ] {
        assert_eq!(verdict(flags, command), 0, "{command}");
    }
}

#[test]
fn a_removal_is_refused_for_what_lies_at_any_depth() {
    let scratch = project();
    scratch.write("data/a/b/precious", "");
    scratch.write("node_modules/a/.vscode/tasks.json", "");
    scratch.write("node_modules/a/b/.claude/settings.json", "");
    scratch.sh("git init -q vendor/deep/lib").succeeds();
    let flags = "--preset edit --deny 'write:**/precious'";
    expect(&scratch, flags, "deny", &runs(&["rm -rf vendor", "rm -r v*", "rm -r data"]));
    expect(&scratch, flags, "allow", &runs(&["rm -rf node_modules src"]));
}

#[test]
fn a_filter_of_gits_runs_no_code_that_edit_could_write() {
    let scratch = project();
    let set =
        |command: &str| scratch.sh(&format!("git config filter.f.clean '{command}'")).succeeds();
    set("sh tools/clean.sh");
    expect(&scratch, "--preset edit", "deny", &["write:tools/clean.sh"]);
    expect(&scratch, "--preset edit", "allow", &["run:git diff", "write:tools/other.sh"]);
    set("python3 -m strip");
    expect(&scratch, "--preset edit", "deny", &["write:strip.py", "run:echo >json.py; git diff"]);
    expect(&scratch, "--preset edit", "allow", &["write:json.py", "run:git status"]);
    scratch.write("json.py", "");
    expect(&scratch, "--preset edit", "deny", &["run:git status"]);
    set("npx prettier");
    expect(&scratch, "--preset edit", "deny", &["run:git diff"]);
    expect(&scratch, "--preset edit", "allow", &["run:git branch"]);
    expect(&scratch, "--preset read-only", "allow", &["run:git diff"]);
}

#[test]
fn the_scripts_that_an_agents_hooks_name_are_denied_until_a_rule_names_them() {
    let scratch = Scratch::new();
    let hooks = |commands: &[&str]| {
        let each = Vec::from_iter(commands.iter().map(|it| json!({"command": it})));
        format!("// ours\n{}", json!({"hooks": {"Stop": [{"hooks": each}]}}))
    };
    let commands = [
        "\"$CLAUDE_PROJECT_DIR\"/bin/check --all",
        "cd web && node 'my hook.js' >>hook.log",
        "bash -c \"python3 -m tools.lint; cat README.md\"",
    ];
    scratch.write(".claude/settings.json", hooks(&commands));
    scratch.write("sub/.gemini/settings.json", hooks(&["sh start.sh"]));
    scratch.write(
        ".codex/config.toml",
        "notify = ['python3', 'tell.py']\n[mcp_servers.a]\ncommand = './server'",
    );
    let denied = ["bin/check", "web/my hook.js", "tools/__init__.py", "sub/start.sh", "tell.py"];
    expect(&scratch, "--preset edit", "deny", &denied.map(|path| format!("write:{path}")));
    expect(&scratch, "--preset edit", "deny", &["run:mv bin old"]);
    let others = ["write:README.md", "write:web/hook.log", "write:server", "write:start.sh"];
    expect(&scratch, "--preset edit", "allow", &others);
    let naming = "--preset edit --allow 'write:{bin/check,sub/start.sh}'";
    expect(&scratch, naming, "allow", &["write:bin/check", "write:sub/start.sh"]);
}

#[test]
fn edit_denies_what_programs_obey_and_not_a_manifest_or_a_worktrees_source() {
    let scratch = Scratch::new();
    let writes = |paths: &str| Vec::from_iter(paths.split(' ').map(|path| format!("write:{path}")));
    let obeyed = ".envrc a/.vscode/tasks.json .pre-commit-config.yaml .cargo/config.toml .npmrc \
                  .pnp.cjs .yarn/plugins/a.cjs .yarn/releases/yarn.cjs \
                  .husky/pre-push .claude/worktrees/t/.claude/settings.json .claude/worktrees/t/.git";
    expect(&scratch, "--preset edit", "deny", &writes(obeyed));
    let ordinary = "Makefile package.json Cargo.lock .gitignore .claude/worktrees/t/main.c";
    expect(&scratch, "--preset edit", "allow", &writes(ordinary));
    for agent in hf_agents::ALL {
        let paths = agent.obeyed.iter().map(|glob| format!("write:a/{}", glob.replace("**", "b")));
        expect(&scratch, "--preset edit", "deny", &Vec::from_iter(paths));
    }
}

#[test]
fn only_its_own_rule_allows_leaving_a_sandbox() {
    let scratch = Scratch::new();
    expect(&scratch, "--allow 'tool:*' --allow 'run:*'", "deny", &["tool:leave-sandbox"]);
    expect(&scratch, "--allow tool:leave-sandbox", "allow", &["tool:leave-sandbox"]);
}

#[test]
fn a_rule_for_a_tool_finds_it_in_a_namespace_of_codexs() {
    let scratch = Scratch::new();
    let tools = ["tool:collaborationspawn_agent", "tool:clocksleep"];
    expect(&scratch, "--preset read-only", "allow", &tools);
    expect(&scratch, "--preset read-only --deny 'tool:{spawn_agent,clocksleep}'", "deny", &tools);
}

#[test]
fn a_deny_rule_that_pasting_has_damaged_is_refused_with_the_cause() {
    let scratch = Scratch::new();
    let load = |rule: &str| {
        scratch.write("rule", rule);
        scratch.sh("fifo-verdict --deny \"$(cat rule)\" --print-policy")
    };
    for (rule, cause) in [
        ("run:git\u{a0}push *", "U+00A0"),
        ("run:git push \u{2013}force *", "a dash"),
        ("read:\u{201c}.env\u{201d}", "curly quote"),
        ("read:\".env\"", "quotes"),
        ("tool:Web\u{200b}Fetch", "invisible"),
        (r"read:config\keys", "backslash"),
        (r"read:secrets\**", "backslash"),
        (r"read:\*\*/.env", "backslash"),
        (r"run:git push \*", "backslash"),
    ] {
        load(rule).fails(2, cause);
    }
    for rule in [
        r"write:a\*b",
        r"write:\[id\].tsx",
        "read:Bob\\\u{2019}s",
        "run:echo 'a\u{a0}b'",
        r"run:find * \;",
    ] {
        load(rule).exits(0);
    }
}

#[test]
fn no_gate_takes_the_home_folder_or_the_root_for_its_workspace() {
    let scratch = Scratch::new();
    scratch.write("call", r#"{"cwd":"/","tool_name":"Read","tool_input":{"file_path":"a"}}"#);
    for gate in [
        "fifo-verdict --preset edit --explain read:a",
        "fifo-verdict --preset edit -C / --explain read:a",
        "fifo-verdict --preset edit -- touch ran",
        "agent-session start a --preset edit -- touch ran",
        "policy-hook claude --preset edit <call",
    ] {
        scratch.sh(&format!("HOME=$PWD {gate}")).fails(2, "-C DIR");
    }
    assert!(!scratch.path("ran").exists());
    scratch.sh("mkdir a; HOME=$PWD fifo-verdict --preset edit -C a --explain read:a").succeeds();
    scratch.sh("HOME=$PWD policy-hook claude --deny run:sudo <call").succeeds();
}
