//! The files in `docs/recipes`, run as their callers run them.

mod agents;
mod harnesses;
mod pi_bash;

use hf_tests::{Run, Scratch};

/// dash and bash, or whichever of them this machine has.
fn shells() -> Vec<&'static str> {
    let exists =
        |shell: &&str| std::process::Command::new(shell).args(["-c", ":"]).status().is_ok();
    let found: Vec<_> = ["dash", "bash"].into_iter().filter(exists).collect();
    if found.is_empty() { vec!["sh"] } else { found }
}

#[track_caller]
fn make(scratch: &Scratch, file: &str, arguments: &str) -> Run {
    scratch
        .sh(&format!(r#"PATH=$PWD/bin:$PATH make -s -f "$REPO/docs/recipes/{file}" {arguments}"#))
}

#[test]
fn the_demo_shows_each_outcome() {
    for shell in shells() {
        let run = Scratch::new().sh(&format!(r#"{shell} "$REPO/docs/recipes/demo.sh""#)).succeeds();
        let statuses: Vec<_> =
            run.stdout.lines().filter_map(|line| line.strip_prefix("status ")).collect();
        let fix = if hf_tests::can_confine() { &["1", "0", "0", "0", "1"][..] } else { &[] };
        assert_eq!(statuses, [fix, &["0", "0", "3", "4", "5"]].concat());
        assert!(!run.stdout.contains("a secret"), "{}", run.stdout);
        assert!(run.stdout.contains("hello") && run.stdout.contains("denied"), "{}", run.stdout);
    }
}

#[test]
fn bash_completes_the_flags_of_a_verb() {
    let scratch = Scratch::new();
    scratch.write(
        "complete",
        r#". "$REPO/man/completions/rpc-pipe.bash"; COMP_WORDS=(rpc-pipe open --t); COMP_CWORD=2
           _rpc__pipe rpc-pipe --t open; echo "${COMPREPLY[@]}""#,
    );
    for bash in shells().into_iter().filter(|&shell| shell == "bash") {
        scratch.sh(&format!("{bash} complete")).succeeds().prints("--ttl --timeout --trace\n");
    }
}
