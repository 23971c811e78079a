//! An agent's commands cannot reach what steers the agent. Each has a control with no sandbox.

use crate::policy_exec::site::{Site, has_sandbox};

#[test]
fn the_gates_fifo_cannot_be_opened() {
    if !has_sandbox() {
        return;
    }
    let opened = |confine: &str| {
        let script = format!(
            r#"mkdir ../tmp; export TMPDIR=$SITE/tmp
            echo 'for f in $(find $TMPDIR -type p); do true 3<>$f && echo opened; done >result' >probe
            fifo-verdict {confine} --preset edit --allow 'run:sh probe' -- \
                agent-pipe acp --prompt 'run sh probe' -- scripted-agent >/dev/null && cat result"#
        );
        Site::new().sh(&script).exits(0).stdout
    };
    assert_eq!(opened(""), "opened\n");
    assert_eq!(opened("--confine"), "");
}

#[test]
fn an_agent_cannot_reach_its_own_session() {
    if !has_sandbox() {
        return;
    }
    let reached = |confine: &str| {
        let script = format!(
            r#"echo 'agent-session status 2>&1 | grep -c busy >result' >probe
            agent-session start one {confine} --preset edit --allow 'run:sh probe' -- agent-pipe acp -- scripted-agent
            agent-session send one 'run sh probe' >/dev/null; agent-session stop one; cat result"#
        );
        Site::new().sh(&format!("{{ {script}; }} | tail -n 1")).exits(0).stdout
    };
    assert_eq!(reached(""), "1\n");
    assert_eq!(reached("--confine"), "0\n");
}
