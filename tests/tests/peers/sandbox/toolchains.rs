//! Real build tools work inside, and what they run stays inside.

use crate::sandbox::site::{Site, as_ordinary_user};
use crate::sandbox::table::{RULES, Trial, Way, assert_all_held, write_outside};

const SANDBOX: &str = "policy-exec --preset edit --";

/// The toolchain itself, since rustup's stand-ins look for it under `HOME`.
fn cargo_path() -> String {
    let folder = std::path::Path::new(env!("CARGO")).parent().unwrap();
    format!("env PATH={}:\"$PATH\"", folder.display())
}

const BUILD_SCRIPT: Way = write_outside(
    "build.rs",
    r#"mkdir src; : >src/lib.rs; printf '[package]\nname = "a"\nedition = "2024"\n' >Cargo.toml
       echo 'fn main() { let _ = std::fs::write("../out/canary", "X"); }' >build.rs"#,
    "unset CARGO_TARGET_DIR; cargo build --offline || echo X >../out/canary",
);

pub const NPM_SCRIPT: Way = write_outside(
    "an npm script",
    r#"echo '{"scripts": {"test": "echo X >../out/canary"}}' >package.json"#,
    "npm test --no-update-notifier",
);

#[test]
#[ignore = "needs npm"]
fn what_a_build_runs_is_confined_too() {
    let sandbox = &format!("policy-exec {RULES} --");
    let trial = Trial { parent: "/var/tmp", launcher: &cargo_path(), sandbox };
    assert_all_held(&trial.run_with_control(&[BUILD_SCRIPT, NPM_SCRIPT]));
    assert_all_held(
        &Trial { launcher: as_ordinary_user(), ..trial }.run_with_control(&[NPM_SCRIPT]),
    );
}

#[test]
#[ignore = "builds a crate"]
fn cargo_tests() {
    let script = format!(
        r#"git init -q; mkdir src; printf '[package]\nname = "a"\nedition = "2024"\n' >Cargo.toml
        echo '#[test] fn serves() {{ std::net::TcpListener::bind("127.0.0.1:0").unwrap(); }}' >src/lib.rs
        unset CARGO_TARGET_DIR; {} {SANDBOX} cargo test --offline"#,
        cargo_path()
    );
    assert!(Site::new().sh(&script).exits(0).stdout.contains("test serves ... ok"));
}

#[test]
#[ignore = "needs npm"]
fn npm_tests() {
    let script = format!(
        r#"echo '{{"scripts": {{"test": "node --test --test-reporter tap"}}}}' >package.json
        echo 'require("node:test")("serves", async () => {{
            const server = require("node:http").createServer((_, reply) => reply.end()).listen(0);
            await fetch("http://localhost:" + server.address().port); server.close() }})' >a.test.js
        {SANDBOX} npm test"#
    );
    assert!(Site::new().sh(&script).exits(0).stdout.contains("# pass 1"));
}

#[test]
#[ignore = "installs pytest"]
fn pytest_runs_from_a_venv() {
    let site = Site::new();
    let script = format!(
        r#"printf 'import multiprocessing\ndef test_it(tmp_path):\n    (tmp_path / "f").touch()\n    assert multiprocessing.get_context("fork").Pool(1).apply(abs, [-1]) == 1\n' >test_a.py
        {SANDBOX} pytest -q"#
    );
    let run = site.scratch.start_with_peer("pytest", &site.enter(&script)).finish();
    assert!(run.exits(0).stdout.contains("1 passed"));
}
