//! `ask`, through a decider. The terminal is tried among the peers, in tmux.

use hf_tests::wait_until;

use crate::fifo_verdict::attached::Agent;
use crate::fifo_verdict::{request, resolved};

#[test]
fn only_status_0_allows() {
    let (mut agent, gate) = Agent::started("--ask 'run:*' --decider '. ./decide'");
    for (script, decision, reason) in [
        ("cat > seen", "allow", "the decider allowed it"),
        ("echo Not on a Friday; exit 1", "deny", "Not on a Friday"),
        ("echo allow; exit 2", "deny", "allow"),
        ("kill -KILL $$", "deny", "the decider was killed by SIGKILL"),
        ("no-such-decider", "deny", "the decider exited with status 127"),
    ] {
        agent.scratch.write("decide", script);
        agent.log(&[&request("a", "run:echo $(touch expanded)")]);
        assert!(agent.gets("a", decision).starts_with(reason), "{script}");
    }
    assert_eq!(agent.scratch.read("seen"), request("a", "run:echo $(touch expanded)") + "\n");
    assert!(!agent.scratch.path("expanded").exists());
    assert!(agent.scratch.records("audit").iter().all(|record| record["by"] == "decider"));
    agent.finish(gate).succeeds();
}

#[test]
fn a_slow_ask_holds_up_no_other_request() {
    let (mut agent, gate) =
        Agent::started("--ask 'run:git *' --decider 'if grep -q slow; then read -r go < go; fi'");
    agent.scratch.sh("mkfifo go").succeeds();
    agent.log(&[
        &request("slow", "run:git a"),
        &request("plain", "run:ls"),
        &request("quick", "run:git b"),
    ]);
    agent.gets("plain", "allow");
    agent.gets("quick", "allow");
    agent.scratch.sh("echo > go").succeeds();
    agent.gets("slow", "allow");
    agent.finish(gate).succeeds();
}

#[test]
fn an_ask_that_runs_out_of_time_is_denied() {
    let (mut agent, gate) = Agent::started(
        "--ask 'run:*' --ask-timeout 50ms --decider 'trap \"exit 0\" TERM; sleep 600 & wait'",
    );
    agent.log(&[&request("a", "run:git push")]);
    assert!(agent.gets("a", "deny").contains("within 50ms"));
    assert_eq!(agent.scratch.records("audit")[0]["by"], "timeout");
    agent.finish(gate).succeeds();
    agent.scratch.assert_no_process_is_left();
}

#[test]
fn a_withdrawn_request_ends_its_decider_and_gets_no_verdict() {
    let (mut agent, gate) = Agent::started("--ask 'run:git *' --decider 'exec sleep 600'");
    let is_deciding =
        |agent: &Agent| agent.scratch.processes().iter().any(|command| command == "sleep 600");
    agent.log(&[&request("a", "run:git push")]);
    wait_until("the decider runs", || is_deciding(&agent));
    agent.log(&[&resolved("a", "withdrawn"), &request("b", "run:ls")]);
    agent.gets("b", "allow");
    wait_until("the decider has gone", || !is_deciding(&agent));
    agent.finish(gate).succeeds();
}

#[test]
fn a_decider_that_is_slow_to_end_holds_up_no_request() {
    let decider = "trap \"touch told\" TERM; touch begun; until test -e done; do sleep 0.01; done";
    let (mut agent, gate) =
        Agent::started(&format!("--ask 'run:git *' --grace 10m --decider '{decider}'"));
    agent.log(&[&request("a", "run:git push")]);
    wait_until("the decider runs", || agent.scratch.path("begun").exists());
    agent.log(&[&resolved("a", "withdrawn")]);
    wait_until("it is told to end", || agent.scratch.path("told").exists());
    agent.log(&[&request("b", "run:ls")]);
    agent.gets("b", "allow");
    agent.scratch.write("done", "");
    agent.finish(gate).succeeds();
    agent.scratch.assert_no_process_is_left();
}
