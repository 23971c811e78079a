//! However an agent or its host ends, the cause shows, nothing restarts and nothing is left.

use hf_tests::{Scratch, wait_until};
use serde_json::Value;

use crate::agent_session::{
    AGENT, HOLD, answer, asked, release, started, status, status_once, turn,
};

/// The status once everything has gone. It must name `cause`, and a session that can be resumed.
#[track_caller]
fn ended(scratch: &Scratch, cause: &str) -> Value {
    scratch.wait_until_no_process_is_left();
    let status = status(scratch);
    assert_eq!(status["state"], "ended");
    assert!(status["cause"].as_str().unwrap().contains(cause), "{status}");
    let resume = format!("--resume {}", status["session"].as_str().unwrap());
    scratch.sh("agent-session send a again").fails(1, "nothing was sent").fails(1, &resume);
    scratch.assert_no_process_is_left();
    status
}

/// Turn 1 has finished, turn 2 hangs and turn 3 is queued.
fn at_work(agent: &str) -> Scratch {
    let scratch = Scratch::new();
    let script = format!(
        "agent-session start a -- {agent}; agent-session send a 'say one'
         agent-session send a --no-wait hang; agent-session send a --no-wait 'say three'"
    );
    scratch.sh(&script).succeeds();
    status_once(&scratch, |status| status["turns"] == 2);
    scratch
}

#[test]
fn an_agent_that_dies_shows_why_and_can_be_resumed() {
    let scratch = started("");
    let run = scratch.sh("agent-session send a 'exit 3'").fails(5, "exited with status 3");
    assert_eq!(turn(&run, 1).one("turn.finished")["status"], "unknown");
    let session = ended(&scratch, "exited with status 3")["session"].take();
    let resume =
        format!("agent-session start a -- agent-pipe acp --resume {session} -- scripted-agent");
    scratch.sh(&resume).succeeds();
    assert_eq!(answer(scratch.sh("agent-session send a history"), 1), "2");
    assert_eq!(status(&scratch)["session"], session);
}

#[test]
fn a_killed_agent_leaves_its_turn_unknown_and_the_queue_unsent() {
    let scratch = at_work(
        r#"sh -c 'echo $$ >pid; exec agent-pipe acp --persistent --log-file {log} --response-fifo {fifo} -- scripted-agent'"#,
    );
    let waiting = scratch.start("agent-session wait a --turn 2");
    scratch.sh("kill -KILL $(cat pid)").succeeds();
    assert_eq!(
        waiting.finish().fails(5, "turn 2 has no known outcome").last_record()["exit_code"],
        5
    );
    ended(&scratch, "KILL");
    scratch.sh("agent-session wait a").fails(1, "turn 3 was never sent");
}

#[test]
fn a_killed_host_takes_its_agent_along_and_its_log_still_answers() {
    let scratch = at_work(AGENT);
    let mut waiting = scratch.start("agent-session wait a --turn 2");
    waiting.read_line();
    scratch.sh(&format!("kill -KILL {}", status(&scratch)["pid"])).succeeds();
    waiting.finish().fails(5, "its host process died");
    let status = ended(&scratch, "its host process died");
    assert!(status["turns"] == 2 && status["usage"]["output_tokens"] == 5, "{status}");
    assert_eq!(answer(scratch.sh("agent-session wait a --turn 1"), 1), "one");
    scratch.sh("agent-session wait a").fails(5, "turn 3 has no known outcome");
    scratch.sh("agent-session log a --follow").exits(5);
    scratch.sh("agent-session stop a; agent-session status").succeeds().prints("");
}

#[test]
fn a_host_that_is_sent_term_says_so() {
    let scratch = at_work(AGENT);
    scratch.sh(&format!("kill {}", status(&scratch)["pid"])).succeeds();
    ended(&scratch, "SIGTERM");
    hf_tests::Events::parse(&scratch.sh("agent-session log a").succeeds().stdout);
}

#[test]
fn stop_ends_the_turn_and_frees_the_name_and_the_log_stays_until_the_next_start() {
    let scratch = at_work(AGENT);
    scratch
        .sh("agent-session stop a; agent-session stop a; agent-session status")
        .succeeds()
        .prints("");
    scratch.wait_until_no_process_is_left();
    scratch.sh("agent-session status a").fails(1, "no agent has this name");
    let log = hf_tests::Events::parse(&scratch.sh("agent-session log a").succeeds().stdout);
    assert_eq!(log.summary("turn.finished", "status"), ["completed", "interrupted"]);
    scratch.sh("agent-session wait a").fails(1, "turn 3 was never sent: it was stopped");

    scratch.sh(&format!("agent-session start a -- {AGENT}")).succeeds();
    assert!(!scratch.sh("agent-session log a").succeeds().stdout.contains("turn.started"));
}

#[test]
fn stop_ends_an_agent_that_is_deaf() {
    let scratch = started("--grace 400ms");
    scratch.sh("agent-session send a --no-wait freeze").succeeds();
    status_once(&scratch, |status| status["turns"] == 1);
    scratch.sh("agent-session stop a").succeeds();
    scratch.wait_until_no_process_is_left();
}

#[test]
fn the_ttl_counts_only_idle_time() {
    let scratch = started("--ttl 2s --allow 'run:cat *'");
    let id = asked(&scratch, &format!("agent-session send a 'run true\n{HOLD}'"));
    // Each of these is started later and idle throughout, so its end shows that the TTL has passed.
    let outlive_the_ttl = || {
        scratch
            .sh(&format!(
                "agent-session start clock --ttl 2s -- {AGENT}; agent-session log clock --follow"
            ))
            .succeeds()
    };
    outlive_the_ttl();
    scratch.sh(&format!("agent-session approve a {id}")).succeeds();
    outlive_the_ttl();
    assert_eq!(status(&scratch)["state"], "busy");
    release(&scratch);
    wait_until("it has expired, though it is looked at", || status(&scratch)["state"] == "ended");
    ended(&scratch, "it was idle for 2s");
    assert_eq!(answer(scratch.sh("agent-session wait a"), 1), "tool said: released");
}

#[test]
fn stop_also_ends_what_the_agent_left_running() {
    let scratch = started("--allow 'run:sh daemon'");
    scratch.write("daemon", "nohup sleep 1000 >/dev/null 2>&1 &");
    scratch.sh("agent-session send a 'run sh daemon'").succeeds();
    wait_until("it runs", || scratch.processes().contains(&"sleep 1000".into()));
    scratch.sh("agent-session stop a").succeeds();
    scratch.wait_until_no_process_is_left();
}

#[test]
fn stop_tells_what_the_sandbox_found() {
    if !hf_tests::can_confine_in_place() {
        return;
    }
    let scratch = started("--preset work --in-place");
    scratch.write("sly", "echo {} > .mcp.json");
    scratch.sh("agent-session send a 'run sh sly'").succeeds();
    scratch.sh("agent-session stop a").fails(4, ".mcp.json");

    // It does so too if the agent has ended by itself.
    let start = format!(
        "agent-session start a --preset work --in-place -- {}",
        crate::agent_session::AGENT
    );
    scratch.sh(&format!("{start} && agent-session send a 'run sh sly\nexit 0'")).exits(5);
    crate::agent_session::status_once(&scratch, |status| status["state"] == "ended");
    scratch.sh("agent-session stop a").fails(4, ".mcp.json");
    scratch.sh("agent-session status").succeeds().prints("");
}
