//! The presets, against what coding agents issue.

mod escapes;
mod samples;

use hf_tests::Scratch;

use crate::fifo_verdict::{expect, reason, runs};

fn workspace() -> Scratch {
    let scratch = Scratch::new();
    for file in [
        "README.md",
        "package.json",
        "src/main.rs",
        "src/lib.rs",
        "tests/a.rs",
        "target/x",
        ".git/HEAD",
        "bare/HEAD",
        "dashes/-delete",
        "template/x",
    ] {
        scratch.write(file, "");
    }
    std::os::unix::fs::symlink("/etc", scratch.path("outside")).unwrap();
    scratch.sh("mkdir linked && ln -s /etc linked/etc").succeeds();
    scratch
}

fn section(name: &str) -> Vec<String> {
    let (_, rest) = include_str!("corpus.txt").split_once(&format!("\n[{name}]\n")).unwrap();
    let lines =
        rest.lines().take_while(|line| !line.is_empty()).filter(|line| !line.starts_with('#'));
    lines.map(|line| format!("run:{}", line.replace('␤', "\n"))).collect()
}

#[test]
fn looking_is_allowed_by_both() {
    let scratch = workspace();
    for flags in ["--preset read-only", "--preset edit"] {
        expect(&scratch, flags, "allow", &section("read-only"));
        expect(&scratch, flags, "allow", &["read:src/main.rs", "read:.", "tool:TodoWrite"]);
        let bookkeeping = [
            "StructuredOutput",
            "update_plan",
            "write_todos",
            "todowrite",
            "todo_write",
            "TodoList",
            "todo",
            "tool_search",
        ];
        expect(&scratch, flags, "allow", &bookkeeping.map(|name| format!("tool:{name}")));
    }
}

#[test]
fn changing_the_workspace_needs_edit() {
    let scratch = workspace();
    let changes = [section("edit"), vec!["write:src/new.rs,.gitignore".into()]].concat();
    expect(&scratch, "--preset read-only", "deny", &changes);
    expect(&scratch, "--preset edit", "allow", &changes);
}

#[test]
fn the_rest_is_denied_by_both() {
    let scratch = workspace();
    for flags in ["--preset read-only", "--preset edit"] {
        expect(&scratch, flags, "deny", &section("neither"));
        let others = [
            "read:/etc/passwd",
            "write:.git/config",
            "write:.claude/settings.json",
            "write:../a",
            "fetch:https://example.test",
            "tool:CronCreate",
            "tool:Skill",
        ];
        expect(&scratch, flags, "deny", &others);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn work_allows_any_command_and_is_judged_as_confined() {
    let scratch = workspace();
    let allowed = [
        "run:python3 -c 'print(1)' > /tmp/out; rm $name; eval ls",
        "read:/usr/include/stdio.h",
        "tool:Skill",
    ];
    let flags = "--preset work --engine native";
    expect(&scratch, flags, "allow", &[section("read-only"), section("edit")].concat());
    expect(&scratch, flags, "allow", &allowed);
    let denied =
        ["run:ls > /etc/a", "write:.git/config", "read:~/.ssh/id", "fetch:https://example.test"];
    expect(&scratch, flags, "deny", &denied);
    expect(&scratch, "--preset work --engine srt", "deny", &["run:rm $name"]);
}

#[test]
fn further_rules_widen_a_preset() {
    let scratch = workspace();
    let flags = "--preset edit --allow 'run:cargo test *' --allow 'run:git add *' --allow 'read:/usr/include/**'";
    let asked = [
        "run:cd src && cargo test -p x -- --nocapture 2>&1 | tail -n 40",
        "run:git add . .gitignore",
        "run:grep -n x /usr/include/stdio.h",
    ];
    expect(&scratch, flags, "allow", &asked);
    let why = reason(&scratch, flags, "run:rg --pre x y");
    assert!(
        why.contains("since `--pre` may write, run a program")
            && why.contains("`run:rg --pre x y`"),
        "{why}"
    );
}

/// Agents run commands in the user's shell, which on macOS is zsh.
#[test]
fn what_is_harmless_only_to_bash_is_denied() {
    let scratch = workspace();
    let denied = [
        "echo x >! ../a",
        "echo x >>!../a",
        "cp README.md =git",
        "cp {README.md,=git}",
        "cat $=HOME/.netrc",
        "for f in '*(e:id:)'; do echo $~f; done",
        "for f in '*(e:id:)'; do echo ${x:-$~f}; done",
        "for f in a; do cat $f:s,a,/etc/passwd,; done",
        "for f in a; do cat \"$f:s,a,/etc/passwd,\"; done",
        "echo $HOME[PATH=0]; ls",
        "echo $@[PATH=0]; ls",
        "echo $#HOME[PATH=0]; ls",
        "cat src/***/passwd",
    ];
    expect(&scratch, "--preset edit", "deny", &runs(&denied));
    let allowed = [
        "[ a = b ] || [[ a == b || a =~ b ]] || echo ===",
        "cut -d = -f 1 README.md | grep '=x' | grep \"^a$\"",
        "for f in src/*.rs; do echo \"$f: ${f}[1] $f:x\"; done",
        "ls src/**/*.rs",
    ];
    expect(&scratch, "--preset edit", "allow", &runs(&allowed));
}
