//! Published projects in a copy at another path: their tests must run the copy's code.

use hf_tests::Project;

/// The tests pass in a copy, fail once its code is broken, and still pass in the workspace.
fn assert_the_copy_is_tested(project: &Project, setup: &str, test: &str, damage: &str, sign: &str) {
    let in_copy = |script: &str| {
        project.scratch.write("script", script);
        let script = project.scratch.path("script");
        let run = "without namespaces policy-exec --preset work --copy try --";
        project.sh(&format!("{setup}; {run} sh -ec \"$(cat {})\" 2>&1", script.display()))
    };
    in_copy(&format!("case $PWD in */trees/*) ;; *) exit 9; esac; {test}")).exits(0);
    let broken = in_copy(&format!("{damage}; {test}"));
    assert!(broken.code != 0 && broken.stdout.contains(sign), "{}", broken.stdout);
    project.sh(&format!("{setup}; {test}")).exits(0);
}

#[test]
#[ignore = "downloads cachetools"]
fn an_editable_install_runs_the_copys_code() {
    let project = Project::new();
    let install = "set -e; ${PYTHON:-python3} -m venv .venv; . .venv/bin/activate
        pip download -q --no-deps --no-binary cachetools -d ~ cachetools==5.5.2
        tar xzf ~/cachetools-*.tar.gz --strip-components 1; pip install -q -e .
        echo '*.egg-info' > .gitignore; git init -q; git add . ':!.venv'; git commit -qm release";
    project.sh(install).exits(0);
    let damage =
        "sed -i 's/return _HashedTuple(args)$/raise KeyError(\"broken\")/' src/cachetools/keys.py";
    // The second command is a script of the environment's, which names its interpreter.
    let test = "python -m unittest -q tests.test_keys; pip list 2>/dev/null | grep -F \"$PWD\"";
    assert_the_copy_is_tested(
        &project,
        "set -e; . .venv/bin/activate",
        test,
        damage,
        "KeyError: 'broken'",
    );
}

#[test]
#[ignore = "downloads and builds kibi"]
fn a_test_of_a_binary_runs_the_copys_binary() {
    let project = Project::new();
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap().display().to_string();
    let setup = format!(
        "set -e; PATH={toolchain}:$PATH; unset CARGO_TARGET_DIR RUSTC_WRAPPER; export CARGO_PROFILE_DEV_DEBUG=0"
    );
    let test = "cargo test -q --offline --test cli version";
    let install = "(cd ~; cargo info -q kibi@0.3.3); cp -r ~/.cargo/registry/src/*/kibi-0.3.3/. .; cargo fetch -q --locked
        echo target > .gitignore; git init -q; git add .; git commit -qm release";
    project.sh(&format!("{setup}; {install}")).exits(0);
    project.sh(&format!("{setup}; {test}")).exits(0);
    let damage = "sed -i 's/\"kibi {}\"/\"broken {}\"/' src/main.rs";
    assert_the_copy_is_tested(&project, &setup, test, damage, "broken 0.3.3");
}
