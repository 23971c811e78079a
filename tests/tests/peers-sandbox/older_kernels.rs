//! The table under each older Landlock, whose version strace makes this kernel claim.

use crate::site::has_sandbox;
use crate::table::{RULES, Trial, WAYS, assert_all_foretold, assert_all_held};

/// The supervisor asks once and init once more, each in its first such call.
fn claiming(version: u32) -> String {
    let call = "landlock_create_ruleset";
    format!("strace -D -fqqo /dev/null -e trace={call} -e inject={call}:retval={version}:when=1")
}

#[test]
#[ignore = "needs strace"]
fn seccomp_stands_in_for_what_an_older_landlock_lacks() {
    assert!(has_sandbox());
    for version in [2, 6] {
        let sandbox = &format!("{} policy-exec {RULES} --", claiming(version));
        assert_all_held(&Trial { parent: "/var/tmp", launcher: "", sandbox }.run(WAYS));
    }
}

#[test]
#[ignore = "needs strace"]
fn the_list_of_losses_is_true_with_an_older_landlock_alone() {
    let sandbox = &format!("{} without namespaces policy-exec {RULES} --partial --", claiming(2));
    let got_out = Trial { parent: "/var/tmp", launcher: "", sandbox }.run(WAYS);
    assert!(
        got_out.iter().any(|(way, _)| way.name == "a truncation"),
        "the version was not changed"
    );
    assert_all_foretold(got_out);
}
