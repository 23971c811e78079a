//! A real agent's private copy over several turns, with the user at work between them.

use hf_tests::{Live, Scratch};

use crate::session::on;

const CHECKOUT: &str = "git init -q work; cd work; git config user.name Tester
    git config user.email t@example.test; echo one >a; git add .; git commit -qm first";

const HISTORY: &str = "cd work; git log --format=%s; cat a; git status -s";

on!(a_held_agent_commits_turn_by_turn: codex claude opencode);
fn a_held_agent_commits_turn_by_turn(scratch: &Scratch, agent: &str) {
    let script = format!(
        r#"{CHECKOUT}
        send() {{ agent-session send a "$1" >/dev/null; echo "status $?"; }}
        agent-session start a --preset work -- agent-pipe {agent}
        send 'run echo two >>a; git commit -qam second'
        echo mine >>a; git commit -qam mine
        send 'run echo three >>a; n=.mcp; echo {{}} >$n.json'
        git status -s
        send 'run git commit -qam third'
        agent-session stop a"#
    );
    let run = scratch.start_with_peer(agent, &script).finish();
    run.exits(0).prints("status 0\nstatus 4\nstatus 0\n");
    scratch.sh(HISTORY).prints("third\nmine\nsecond\nfirst\none\ntwo\nmine\nthree\n");
    assert!(scratch.read("model.log").contains(".mcp.json"), "the agent is told of the refusal");
    scratch.wait_until_no_process_is_left();
}

on!(a_served_agent_commits_and_its_cancelled_turn_is_applied: codex claude);
fn a_served_agent_commits_and_its_cancelled_turn_is_applied(scratch: &Scratch, agent: &str) {
    let script = format!(
        "{CHECKOUT}
        agent-pipe acp --log-file - --response-fifo ../fifo --persistent -- \
            agent-session serve --preset work -- agent-pipe {agent}"
    );
    let mut client = Live::new(scratch.start_with_peer(agent, &script));
    client.prompt("run echo two >>a; git commit -qam second");
    assert_eq!(client.until("turn.finished")["status"], "completed");
    scratch.sh("cd work; echo mine >>a; git commit -qam mine").succeeds();

    client.prompt("run echo three >>a; tail -f /dev/null; true");
    let is_waiting = || scratch.processes().contains(&"tail -f /dev/null".into());
    hf_tests::wait_until("the command has made its change", is_waiting);
    assert_eq!(scratch.read("work/a"), "one\ntwo\nmine\n");
    client.interrupt();
    assert_eq!(client.until("turn.finished")["status"], "interrupted");
    scratch.sh(HISTORY).prints("mine\nsecond\nfirst\none\ntwo\nmine\nthree\n M a\n");
    client.finish().exits(0);
    scratch.wait_until_no_process_is_left();
}
