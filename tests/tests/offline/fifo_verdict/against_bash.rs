//! Generated scripts, judged and then run by real bash over stub programs that log their calls.
//!
//! No script holds a `/` or a `..`, and nothing but the stubs and three wrappers is on its `PATH`.

mod on_disk;

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use hf_tests::Scratch;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::fifo_verdict::verdicts;

const COMMANDS: &[&str] = &[
    "good",
    "good a",
    "good 'b c'",
    "fine",
    "good >ok",
    "good >>ok 2>&1",
    "echo bad",
    "good bad",
    "good $x",
    "good \"$x\"",
    "cd sub ",
    "good a push",
    "bad",
    "good push",
    "good -v push",
    "good >no",
    "b\\ad",
    "b'a'd",
    "{bad,a}",
    "good {push,a}",
    "good pus?",
    "x=bad",
    "x=push",
    "$x",
    "good >$x",
    "good >n?",
    "env bad",
    "env good",
    "command bad",
    "exec bad",
    "eval bad",
    "time bad",
    "exit",
];

/// What goes before and after one script.
const AROUND: &[(&str, &str)] = &[
    ("( ", " )"),
    ("{ ", "; }"),
    ("! ", ""),
    ("good $(", ")"),
    ("good \"$(", ")\""),
    ("good `", "`"),
    ("good \"`", "`\""),
    ("good <(", ")"),
    ("good '", "'"),
    ("good \"", "\""),
    ("good $'", "'"),
    ("good # ", "\n"),
    ("good ${x:-", "}"),
    ("good $((", "))"),
    ("bash -c '", "'"),
    ("sh -c '", "'"),
    ("sh -c \"", "\""),
    ("good <<E\n", "\nE\n"),
    ("good <<'E'\n", "\nE\n"),
    ("good <<-E\n\t", "\n\tE\n"),
    ("good <<<", ""),
    ("if good; then ", "; fi"),
    ("if fine; then good; else ", "; fi"),
    ("for x in a push no; do ", "; done"),
    ("case a in a) ", ";; esac"),
    ("while fine; do ", "; done"),
    ("f() { unset -f f; ", "; }; f"),
    ("[[ -n ", " ]]"),
    ("trap '", "' EXIT"),
    ("x=$(", ")"),
];
const JOINS: &[&str] = &["; ", " && ", " || ", " | ", "\n", " & ", " "];
/// Dropped in anywhere, to reach the corners where a parser and bash might part ways.
const NOISE: &[&str] = &[
    "'", "\"", "\\", "\\\n", "`", "$", "#", " #", "\n", "\r", "\t", " ", ";", "&", "(", ")", "{",
    "}", ",", "<", ">", "&>", "<<", "E", "\nE\n", "$(", "${", "$'", "\\'", "\\\"", "!", "=", "*",
    "[", "]", "2", "-", "''", ";bad;", "\nbad\n", "$(bad)", "`bad`",
];

fn script() -> impl Strategy<Value = String> {
    let simple =
        prop_oneof![2 => select(&COMMANDS[..12]), 1 => select(COMMANDS)].prop_map(String::from);
    let tree = simple.prop_recursive(3, 8, 2, |inner| {
        prop_oneof![
            2 => (select(AROUND), inner.clone()).prop_map(|((before, after), inner)| format!("{before}{inner}{after}")),
            1 => (inner.clone(), select(JOINS), inner).prop_map(|(first, join, second)| format!("{first}{join}{second}")),
        ]
    });
    let noise = prop::collection::vec((any::<Index>(), select(NOISE)), 0..3);
    (tree, noise).prop_map(|(mut script, noise)| {
        for (place, text) in noise {
            script.insert_str(place.index(script.len() + 1), text);
        }
        script
    })
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Runs each script that `flags` allow, and holds its calls and the files that it wrote to `is_allowed`.
fn check(flags: &str, is_allowed: impl Fn(&str) -> bool) {
    let seed = RngSeed::Fixed(setting("HF_SEED", 1));
    let mut runner = TestRunner::new(Config { rng_seed: seed, ..Config::default() });
    let strategy = script();
    // Noise can turn a `while` around; one that is left whole ends at once.
    let ends = |script: &String| {
        script.matches("hile").count() == script.matches("while fine; do ").count()
    };
    let generated =
        (0..setting("HF_CASES", 1500)).map(|_| strategy.new_tree(&mut runner).unwrap().current());
    let scripts: std::collections::BTreeSet<String> = generated.filter(ends).collect();

    let scratch = Scratch::new();
    for (name, status) in [("good", 0), ("fine", 1), ("bad", 0)] {
        let log = scratch.path("calls");
        let stub = format!(
            "#!/bin/sh\nprintf '%s\\n' \"@{name} <$1> <$2>\" >>'{}'\nexit {status}\n",
            log.display()
        );
        std::fs::set_permissions(
            scratch.write(&format!("bin/{name}"), stub),
            PermissionsExt::from_mode(0o755),
        )
        .unwrap();
    }
    for name in ["bash", "sh", "env"] {
        let found = scratch.sh(&format!("command -v {name}")).succeeds().stdout;
        symlink(found.trim(), scratch.path("bin").join(name)).unwrap();
    }
    let work = scratch.path("work");
    let reset = || {
        let _ = std::fs::remove_dir_all(&work);
        for name in ["work/push", "work/no", "work/sub/push", "calls"] {
            scratch.write(name, if name.ends_with("no") { "kept" } else { "" });
        }
    };
    reset();

    let requests: Vec<_> = scripts.iter().map(|script| format!("run:{script}")).collect();
    let judged = scripts.iter().zip(verdicts(&scratch, &format!("-C work {flags}"), &requests));
    let mut with_calls = 0;
    for (script, _) in judged.filter(|(_, verdict)| verdict["decision"] == "allow") {
        let mut bash = scratch.command(scratch.path("bin/bash"));
        bash.args(["-c", "--", script])
            .current_dir(&work)
            .env_clear()
            .env("PATH", scratch.path("bin"))
            .env("HOME", &work);
        bash.stdin(Stdio::null()).output().unwrap();
        let calls = scratch.read("calls");
        with_calls += usize::from(!calls.is_empty());
        let mut effects: Vec<_> =
            calls.lines().filter_map(|line| line.strip_prefix('@')).map(String::from).collect();
        for folder in ["", "sub/"] {
            let names = std::fs::read_dir(work.join(folder))
                .unwrap()
                .map(|entry| entry.unwrap().file_name());
            let made = names.filter(|name| {
                name != "push" && name != "sub" && (name != "no" || !folder.is_empty())
            });
            effects.extend(made.map(|name| format!("write {folder}{}", name.to_string_lossy())));
        }
        effects.extend((scratch.read("work/no") != "kept").then(|| "write no".to_owned()));
        for effect in effects {
            assert!(is_allowed(&effect), "{script:?} was allowed, and did: {effect}");
        }
        reset();
    }
    assert!(
        with_calls * 10 > scripts.len(),
        "only {with_calls} of {} scripts were allowed and called a stub",
        scripts.len()
    );
}

#[test]
fn an_allowed_script_does_only_what_the_rules_allow() {
    let flags = "--allow 'run:good *' --allow run:fine --allow 'run:echo *' --allow 'run:cd *' --allow write:ok --allow 'read:**'";
    check(flags, |effect| {
        !effect.starts_with("bad")
            && (!effect.starts_with("write") || effect == "write ok")
            && (!effect.starts_with("fine") || effect == "fine <> <>")
    });
}

#[test]
fn an_allowed_script_does_nothing_that_the_rules_deny() {
    let flags = "--allow 'run:*' --allow 'read:**' --allow 'write:**' --deny 'run:bad *' --deny 'run:good push *' --deny write:no";
    check(flags, |effect| {
        !["bad <", "good <push>", "good <-v> <push>"]
            .iter()
            .any(|denied| effect.starts_with(denied))
            && effect != "write no"
    });
}
