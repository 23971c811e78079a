//! What a denial says.

use hf_tests::Scratch;

use crate::fifo_verdict::{expect, reason};

#[test]
fn an_offered_rule_never_lets_its_program_run_anything() {
    let scratch = Scratch::new();
    scratch.write("a.pyc", "");
    for (command, other_use) in [
        ("env", "env rm x"),
        ("env -u A ls", "env -u A rm x"),
        ("python3", "python3 -c pass"),
        ("python3 -c 'print(1)'", "python3 -c pass"),
        ("python3.12 -m timeit 1", "python3.12 -m timeit pass"),
        ("node -e 1", "node -e 2"),
        ("find . -name a.pyc -delete", r"find . -name a.pyc -delete -exec rm x \;"),
        ("git", "git -c core.pager=x log"),
        ("git -c a=b status", "git -c a=b status --help"),
        ("git config user.name x", "git config core.pager x"),
        ("git rebase main", "git rebase -x ./x main"),
        ("sudo -n", "sudo -n rm x"),
        ("sudo env", "sudo env rm x"),
        ("sh -x ./a", "sh -x ./b"),
        ("npx node", "npx node -e 1"),
        ("npm exec x", "npm exec y"),
        ("uv run python", "uv run python -c pass"),
        ("docker run image", "docker run other"),
        ("awk -f a", "awk -f b"),
        ("make all", "make all --eval=x"),
        ("PATH=$x ls", "rm x"),
        ("with-secrets ls", "with-secrets rm x"),
        ("with-secrets $command", "with-secrets rm x"),
        ("./retry.sh 3 ls", "./retry.sh 3 rm x"),
        ("bash retry.sh ls", "bash retry.sh rm x"),
        ("npx wrapper ls", "npx wrapper rm x"),
        ("cargo watch -x test", "cargo watch -s 'rm x'"),
        ("npm run env ls", "npm run env rm x"),
        ("export A=$b", "export PATH=."),
    ] {
        let why = reason(&scratch, "--allow 'read:**'", &format!("run:{command}"));
        let offered = why.split_once("the rule `").and_then(|(_, rest)| rest.split_once('`'));
        scratch.write("rule", offered.map_or("run:true", |(rule, _)| rule));
        let flags = "--allow \"$(cat rule)\"";
        if offered.is_some() {
            expect(&scratch, flags, "allow", &[format!("run:{command}")]);
        }
        expect(&scratch, flags, "deny", &[format!("run:{other_use}")]);
    }
}

#[test]
fn a_denial_names_every_refused_part() {
    let scratch = Scratch::new();
    assert_eq!(
        reason(&scratch, "--preset read-only", "run:npm ci && ls && cargo test > log; npm ci"),
        "`npm ci` is not allowed; the rule `run:npm ci *` would allow it. \
         Also, `cargo test` is not allowed; the rule `run:cargo test *` would allow it. \
         Also, writing `log` is not allowed; the rule `write:log` would allow it"
    );
    assert_eq!(
        reason(
            &scratch,
            "--preset edit --deny 'run:git push *'",
            "run:npm ci; git push; touch .git/a"
        ),
        "`git push` is denied by `run:git push *`. \
         Also, writing `.git/a` is denied by `write:**/.git/**`: Use git itself to change the repository. \
         Also, `npm ci` is not allowed"
    );
    let many: String = (0..50).map(|number| format!("p{number};")).collect();
    assert!(
        reason(&scratch, "", &format!("run:{many}")).ends_with("further parts are refused too")
    );
}

#[test]
fn a_denial_gives_only_the_reason_that_applies() {
    let scratch = Scratch::new();
    scratch.write(".git/HEAD", "");
    for (command, cause) in [
        ("find . -name '*.pyc' -delete", "name the files themselves"),
        ("rm $name", "write the path out in full"),
        ("eval ls", "write the command out plainly"),
        ("mkdir a && cd a && mv ../a ../b && touch c", "in a command of its own"),
    ] {
        let why = reason(&scratch, "--preset edit", &format!("run:{command}"));
        assert!(
            why.contains(cause) && !why.contains("Use git") && !why.contains("its own settings"),
            "{why}"
        );
    }
}

#[test]
fn a_rule_that_stops_short_of_what_is_in_a_folder_gets_a_warning() {
    let scratch = Scratch::new();
    scratch.write("keys/old/a", "");
    let run = |rule: &str| scratch.sh(&format!("fifo-verdict --deny '{rule}' --print-policy"));
    run("read:keys/*").fails(0, "`read:keys/**` does not");
    run("read:**/keys").fails(0, "`read:**/keys/**` does not");
    for whole in ["read:keys/**", "read:keys/**/*", "read:**/keys/", "read:**/a"] {
        run(whole).succeeds();
    }
}
