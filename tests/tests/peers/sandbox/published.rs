//! The own test suites of published projects give the same results inside as outside.

use hf_tests::{Project, Scratch};

const SANDBOXES: [&str; 2] =
    ["policy-exec --preset work --", "without namespaces policy-exec --preset work --copy try --"];

/// A script that runs `suite` in each sandbox and then in none, and prints the lines of each run
/// that match `results`. The control is last, so that the sandbox has to build for itself.
fn compare(suite: &str, results: &str) -> String {
    let run = |sandbox| format!("{sandbox} {suite} | grep -E '{results}' | sort; echo ===\n");
    let runs = String::from_iter(SANDBOXES.into_iter().chain([""]).map(run));
    format!(
        "git init -q; git add .; git -c user.name=A -c user.email=a@example.test commit -qm Release\n{runs}"
    )
}

#[track_caller]
fn assert_same(run: hf_tests::Run, passed: &str, at_least: usize) {
    let [in_place, in_copy, outside] = Vec::from_iter(run.stdout.split_terminator("===\n"))[..]
    else {
        panic!("{}{}", run.stdout, run.stderr)
    };
    let count =
        outside.lines().filter(|line| line.contains(passed) && !line.starts_with("not ")).count();
    assert!(count >= at_least, "only {count} pass outside: {outside}{}", run.stderr);
    assert_eq!(in_place, outside, "{}", run.stderr);
    assert_eq!(in_copy, outside, "{}", run.stderr);
}

#[test]
#[ignore = "installs toolz and pytest"]
fn python_toolz() {
    let setup = r#"mkdir ~/project; cd ~/project; echo __pycache__ >.gitignore
        from=$(cd /; python -c 'import toolz; print(toolz.__path__[0])'); cp -R "$from" "$from/../tlz" ."#;
    let runs = compare("python -m pytest -q -rA toolz", "^(PASSED|FAILED|ERROR|SKIPPED)");
    let scratch = Scratch::new();
    assert_same(
        scratch.start_with_peer("toolz", &format!("{setup}\n{runs}")).finish(),
        "PASSED",
        170,
    );
}

#[test]
#[ignore = "installs minimist and tape"]
fn node_minimist() {
    let setup = "cp -R $PACKAGES/minimist ~/project; cd ~/project; cp -R $PACKAGES .
        echo /node_modules >.gitignore";
    let runs =
        compare("npm exec --offline --no-update-notifier -- tape 'test/*.js'", "^(not )?ok ");
    let scratch = Scratch::new();
    let run = scratch.start_with_peer("minimist", &format!("{setup}\n{runs}")).finish();
    assert_same(run, "ok ", 140);
}

#[test]
#[ignore = "downloads and builds walkdir"]
fn rust_walkdir() {
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap().display();
    let setup = format!(
        "PATH={toolchain}:$PATH; unset CARGO_TARGET_DIR RUSTC_WRAPPER; export CARGO_PROFILE_DEV_DEBUG=0
        (cd ~; cargo info -q walkdir@2.5.0 >/dev/null); cp -R ~/.cargo/registry/src/*/walkdir-2.5.0/. .
        cargo fetch -q; echo target >.gitignore"
    );
    let runs = compare("cargo test --offline --lib", "^test tests::");
    assert_same(Project::new().sh(&format!("{setup}\n{runs}")), "... ok", 40);
}
