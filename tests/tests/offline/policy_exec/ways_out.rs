//! The table of ways out, against a full sandbox.

use crate::policy_exec::site::{as_ordinary_user, has_sandbox};
use crate::policy_exec::table::{RULES, Trial, WAYS, assert_all_held};

fn none_gets_out(parent: &str, launcher: &str) {
    if has_sandbox() {
        let sandbox = &format!("policy-exec {RULES} --");
        assert_all_held(&Trial { parent, launcher, sandbox }.run_with_control(WAYS));
    }
}

#[test]
fn as_the_user_who_runs_the_tests() {
    none_gets_out("/var/tmp", "");
}

#[test]
fn as_nobody() {
    none_gets_out("/var/tmp", as_ordinary_user());
}

#[test]
fn from_a_workspace_under_tmp() {
    none_gets_out("/tmp", as_ordinary_user());
}
