//! `--held`: the inside calls one held process, and can do nothing else with any.

use hf_tests::Project;

use crate::policy_exec::site::has_sandbox;

const OPEN: &str = "for name in ui other; do
    rpc-pipe open $name -- practice-server serve --app Demo --effects ~/$name-effects; done
    cp $REPO/docs/recipes/click.steps .";

const CLICK: &str =
    "guard-check -q --exec -- rpc-pipe call ui --arg app Demo --arg label Save <click.steps";

#[test]
fn it_can_be_called_and_not_stopped_listed_or_opened() {
    for system in ["", "without namespaces"].iter().filter(|_| has_sandbox()) {
        let project = Project::new();
        project.sh(OPEN).succeeds();
        let inside = |work: &str| project.sh(&format!("{system} policy-exec --held ui -- {work}"));
        inside(CLICK).succeeds();
        for order in ["stop ui", "list", "open ui -- true", "write ui --close"] {
            inside(&format!("rpc-pipe {order} </dev/null")).fails(4, "a sandbox may use it");
        }
        inside("rpc-pipe open new -- cat").exits(2);
        inside(&CLICK.replace("call ui", "call other")).exits(1);
        assert_ne!(
            inside("env HARNESS_FILTERS_DIR=$HARNESS_FILTERS_DIR rpc-pipe list")
                .stdout
                .lines()
                .count(),
            2
        );
        project.sh(&format!("{system} policy-exec -- {CLICK}")).exits(1);
        project.sh("cat ~/*-effects; rpc-pipe list | grep -c running").prints("Save\n2\n");
        project
            .sh("rpc-pipe stop ui; rpc-pipe stop other; ls $HARNESS_FILTERS_DIR")
            .succeeds()
            .prints("");
        inside("true").fails(125, "nothing is held as ui");
    }
}

#[test]
fn a_confined_agent_observes_and_clicks() {
    if has_sandbox() {
        let project = Project::new();
        let script = format!(
            r#"{OPEN}
            fifo-verdict --preset work --held ui -- agent-pipe acp -n --prompt 'run {CLICK}' -- scripted-agent >~/log
            cat ~/*-effects; rpc-pipe stop ui; rpc-pipe stop other"#
        );
        project.sh(&script).exits(0).prints("Save\n");
    }
}
