//! The table of ordinary work: real package managers, with the rows in `tests/toolchains`.

use std::path::Path;

use hf_tests::{Scratch, repository};

/// What a row does as one user. Each is a sandbox, which `run.sh` follows with a control.
const AS_ROOT: [&str; 2] = [
    "policy-exec --preset work",
    "like-docker --same-network --landlock 2 policy-exec --preset work --copy docker",
];
const AS_NOBODY: [&str; 2] = [
    "setpriv --reuid=65534 --regid=65534 --clear-groups policy-exec --preset work --copy linux",
    "like-docker --same-network --ubuntu --landlock 4 --user 65534 policy-exec --preset work --copy ubuntu",
];

/// Runs a row of `tests/toolchains`, with the real programs and a network of its own.
#[track_caller]
fn run(row: &str, user: &str, sandboxes: &[&str]) {
    let scratch = Scratch::new();
    let rust = Path::new(env!("CARGO")).ancestors().nth(2).unwrap();
    let mut command = scratch.command(repository().join("tests/peers/with-peer"));
    command.args(["more-toolchains+toolchains", "env", &format!("RUST={}", rust.display()), "sh"]);
    command.arg(repository().join("tests/toolchains/run.sh")).args([row, user]).args(sandboxes);
    let run = command.output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
}

macro_rules! rows {
    ($($row:ident)*) => {$(
        mod $row {
            #[test]
            #[ignore = "needs root and the package managers"]
            fn as_root() {
                super::run(stringify!($row), "0", &super::AS_ROOT);
            }

            #[test]
            #[ignore = "needs root and the package managers"]
            fn as_nobody() {
                super::run(stringify!($row), "65534", &super::AS_NOBODY);
            }
        }
    )*};
}

rows!(cargo npm pnpm yarn berry pip uv go maven bundler mise husky monorepo);

/// It needs UDP, and so namespaces.
#[test]
#[ignore = "needs root and the package managers"]
fn gradle() {
    run("gradle", "65534", &AS_NOBODY[..1]);
}
