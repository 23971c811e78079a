//! Systems that lack user namespaces or Landlock. The fixture `without` makes this one look so.

use crate::policy_exec::site::{Site, has_sandbox};
use crate::policy_exec::table::{COPY, RULES, Trial, WAYS, assert_all_foretold};

#[test]
fn what_cannot_be_enforced_is_not_started_and_the_remedy_is_named() {
    if !has_sandbox() {
        return;
    }
    let site = Site::new();
    let refused = |launcher: &str, cause: &str, remedy: &str| {
        let script = format!("git init -q; {launcher} policy-exec --preset work -- touch ran");
        site.sh(&script).fails(125, cause).fails(125, remedy).fails(125, "--partial");
        assert!(!site.path("ws/ran").exists());
    };
    refused("without landlock", "this system has no Landlock", "lsm=");
    refused("without namespaces", "refuses user namespaces", "--copy NAME");
    // As under Ubuntu's AppArmor, where the namespaces are made and are of no use.
    refused("without mounts", "refuses user namespaces", "harness-systems(7)");
    refused(
        "without namespaces without listeners",
        "refuses user namespaces",
        "harness-systems(7)",
    );
    let none_allowed = r#"unshare -r sh -c 'echo 0 >/proc/sys/user/max_user_namespaces; "$@"' sh"#;
    refused(none_allowed, "refuses user namespaces", "max_user_namespaces");
}

#[test]
fn without_namespaces_no_flag_is_needed_where_nothing_is_lost() {
    if has_sandbox() {
        let site = Site::new();
        site.sh("without namespaces policy-exec --preset work -- touch a; ls")
            .succeeds()
            .prints("a\n");
        let on_copy =
            format!("git init -q; without namespaces policy-exec --preset work {COPY} -- ls");
        site.sh(&on_copy).exits(0).prints("a\n");
    }
}

#[test]
fn an_agent_in_place_with_no_supervisor_is_only_partly_confined() {
    if has_sandbox() {
        for (place, expected) in [("", "full"), ("--in-place", "partial")] {
            let gate = format!("without listeners fifo-verdict --preset work {place} --");
            let script = format!("{gate} agent-pipe acp -n --prompt 'say hi' -- scripted-agent");
            let events = Site::new().sh(&script).exits(0).records();
            let started = events.iter().find(|event| event["type"] == "session.started");
            assert_eq!(started.unwrap()["confined"], expected);
        }
    }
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
fn with_landlock_alone_writes_outside_still_fail() {
    if has_sandbox() {
        let got_out = under_partial("without namespaces without listeners");
        assert!(got_out.contains(&"chmod") && !got_out.contains(&"a write"), "{got_out:?}");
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
