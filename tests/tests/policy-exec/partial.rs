//! Systems that lack user namespaces or Landlock. The fixture `without` makes this one look so.

use crate::site::{Site, has_sandbox};
use crate::table::{RULES, Trial, WAYS, assert_all_foretold};

#[test]
fn the_command_is_not_started_and_the_remedy_is_named() {
    if !has_sandbox() {
        return;
    }
    let site = Site::new();
    let refused = |launcher: &str, cause: &str, remedy: &str| {
        let script = format!("{launcher} policy-exec --preset work -- touch ran");
        site.sh(&script).fails(125, cause).fails(125, remedy).fails(125, "--partial");
        assert!(!site.path("ws/ran").exists());
    };
    refused("without landlock", "this system has no Landlock", "lsm=");
    refused("without namespaces", "refuses user namespaces", "policy-exec(1)");
    // As under Ubuntu's AppArmor, where the namespaces are made and are of no use.
    refused("without mounts", "refuses user namespaces", "policy-exec(1)");
    let none_allowed = r#"unshare -r sh -c 'echo 0 >/proc/sys/user/max_user_namespaces; "$@"' sh"#;
    site.sh(&format!("{none_allowed} policy-exec -- true")).fails(125, "refuses user namespaces");
}

/// The names of the ways that get out.
fn under_partial(lacking: &str) -> Vec<&'static str> {
    let sandbox = &format!("{lacking} policy-exec {RULES} --partial --");
    let got_out = Trial { parent: "/var/tmp", launcher: "", sandbox }.run(WAYS);
    let names = got_out.iter().map(|(way, _)| way.name).collect();
    assert_all_foretold(got_out);
    names
}

#[test]
fn without_landlock_only_fifos_are_lost() {
    if has_sandbox() {
        assert_eq!(under_partial("without landlock"), ["a FIFO outside"]);
    }
}

#[test]
fn without_namespaces_writes_outside_still_fail() {
    if has_sandbox() {
        let got_out = under_partial("without namespaces");
        assert!(got_out.contains(&"writing .git") && !got_out.contains(&"a write"), "{got_out:?}");
    }
}

#[test]
fn with_neither_the_list_is_still_true() {
    if has_sandbox() {
        assert!(under_partial("without landlock without mounts").contains(&"a write"));
    }
}

#[test]
fn partial_says_nothing_where_nothing_is_lost() {
    if has_sandbox() {
        Site::new().sh("policy-exec --preset work --partial -- true").succeeds();
    }
}

#[test]
fn the_folder_that_stands_in_for_tmp_is_gone_afterwards() {
    if has_sandbox() {
        let script = r#"mkdir ../tmp; export TMPDIR=$SITE/tmp
            without namespaces policy-exec --partial -- sh -c 'echo kept >$TMPDIR/f; cat $TMPDIR/f'
            ls -A ../tmp"#;
        Site::new().sh(script).fails(0, "/tmp is not the run's own").prints("kept\n");
    }
}
