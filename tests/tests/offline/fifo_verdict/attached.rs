//! The transport, with the test itself as the agent.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};

use hf_tests::{Running, Scratch, Signal, wait_until};
use serde_json::Value;

use crate::fifo_verdict::{FINISHED, STARTED, request, resolved};

pub struct Agent {
    pub scratch: Scratch,
    fifo: Option<BufReader<File>>,
}

impl Agent {
    pub fn new() -> Self {
        Agent { scratch: Scratch::new(), fifo: None }
    }

    /// Starts the gate, and waits until it has opened the log, if there is one.
    pub fn gate(&self, flags: &str) -> Running {
        let _ = std::fs::remove_file(self.scratch.path("audit"));
        let script = format!(
            "exec fifo-verdict --allow 'run:ls *' --response-fifo fifo --log-file log --audit-file audit {flags}"
        );
        let gate = self.scratch.start(&script);
        wait_until("the gate is ready", || self.scratch.path("audit").exists());
        gate
    }

    pub fn open_fifo(&mut self) {
        self.scratch.sh("mkfifo fifo 2>/dev/null; test -p fifo").succeeds();
        self.fifo = Some(BufReader::new(
            File::options().read(true).write(true).open(self.scratch.path("fifo")).unwrap(),
        ));
    }

    fn append(&self, text: &str) {
        let mut log =
            File::options().append(true).create(true).open(self.scratch.path("log")).unwrap();
        log.write_all(text.as_bytes()).unwrap();
    }

    pub fn log(&self, lines: &[&str]) {
        self.append(&(lines.join("\n") + "\n"));
    }

    pub fn verdict_line(&mut self) -> String {
        let fifo = self.fifo.as_mut().unwrap();
        wait_until("a verdict comes", || {
            !fifo.buffer().is_empty() || rustix::io::ioctl_fionread(fifo.get_ref()).unwrap() > 0
        });
        let mut line = String::new();
        fifo.read_line(&mut line).unwrap();
        line
    }

    /// Reads the next verdict, checks it, and returns its reason.
    #[track_caller]
    pub fn gets(&mut self, id: &str, decision: &str) -> String {
        let verdict: Value = serde_json::from_str(&self.verdict_line()).unwrap();
        assert_eq!(
            (&verdict["id"], &verdict["decision"]),
            (&id.into(), &decision.into()),
            "{verdict}"
        );
        verdict["reason"].as_str().unwrap().to_owned()
    }

    /// Ends the run, and checks that no verdict was sent but those that were read.
    #[track_caller]
    pub fn finish(&mut self, gate: Running) -> hf_tests::Run {
        self.log(&[FINISHED]);
        let run = gate.finish();
        let fifo = self.fifo.as_ref().unwrap();
        assert_eq!(
            (fifo.buffer().len(), rustix::io::ioctl_fionread(fifo.get_ref()).unwrap()),
            (0, 0)
        );
        run
    }

    pub fn started(flags: &str) -> (Agent, Running) {
        let mut agent = Agent::new();
        agent.open_fifo();
        let gate = agent.gate(flags);
        agent.log(&[STARTED]);
        (agent, gate)
    }
}

#[test]
fn the_gate_starts_first_and_the_fifo_has_no_reader_yet() {
    let mut agent = Agent::new();
    let mut gate = agent.gate("");
    agent.log(&[STARTED, &request("a", "run:ls")]);
    assert_eq!([gate.read_line(), gate.read_line()], [STARTED, &request("a", "run:ls")]);
    agent.open_fifo();
    agent.gets("a", "allow");
    agent.finish(gate).succeeds().prints(&format!("{FINISHED}\n"));
    agent.scratch.sh("ls -l audit fifo | cut -c1-10").prints("-rw-------\nprw-------\n");
}

#[test]
fn the_agent_starts_first_in_a_log_that_is_reused() {
    let mut agent = Agent::new();
    agent.open_fifo();
    agent.log(&[
        STARTED,
        &request("ended", "run:ls"),
        FINISHED,
        STARTED,
        &request("died", "run:ls"),
        "{\"torn",
    ]);
    agent.log(&[STARTED, &request("a", "run:rm x")]);
    let gate = agent.gate("");
    assert!(agent.gets("a", "deny").contains("`run:rm *`"));
    assert_eq!(agent.finish(gate).succeeds().records().len(), 3);
}

#[test]
fn a_log_whose_runs_have_all_ended_is_waited_on() {
    let mut agent = Agent::new();
    agent.open_fifo();
    agent.log(&[STARTED, FINISHED]);
    agent.append("{\"type\":\"torn");
    let gate = agent.gate("");
    agent.log(&["", STARTED, &request("a", "run:ls")]);
    agent.gets("a", "allow");
    agent.finish(gate).succeeds();
}

#[test]
fn half_a_line_waits_for_its_end() {
    let (mut agent, gate) = Agent::started("");
    let asked = request("b", "run:ls; rm é");
    let (head, tail) = asked.split_at(asked.find("; rm").unwrap());
    agent.append(&format!("{}\n{head}", request("a", "run:ls")));
    agent.gets("a", "allow");
    agent.log(&[tail]);
    agent.gets("b", "deny");
    agent.finish(gate).succeeds();
}

#[test]
fn a_log_that_is_truncated_replaced_or_removed_is_followed() {
    let (mut agent, gate) = Agent::started("");
    agent.log(&[&request("a", "run:ls")]);
    agent.gets("a", "allow");
    agent
        .scratch
        .write("log", format!("{}\n", request("longer", &format!("run:ls {}", "x".repeat(500)))));
    agent.gets("longer", "allow");
    agent.scratch.write("log", format!("{}\n", request("shorter", "run:ls")));
    agent.gets("shorter", "allow");
    agent.scratch.write("new", format!("{}\n", request("replaced", "run:ls")));
    agent.scratch.sh("mv new log").succeeds();
    agent.gets("replaced", "allow");
    agent.scratch.sh("rm log").succeeds();
    agent.log(&[&request("removed", "run:ls")]);
    agent.gets("removed", "allow");
    agent.finish(gate).succeeds();
}

#[test]
fn after_a_restart_only_what_is_still_open_is_answered() {
    let (mut agent, gate) = Agent::started("--ask 'run:slow *' --decider 'sleep 600'");
    agent.log(&[&request("open", "run:slow"), &request("done", "run:ls")]);
    agent.gets("done", "allow");
    gate.signal(Signal::KILL);
    gate.wait();
    agent.scratch.wait_until_no_process_is_left();
    let padding = format!(r#"{{"type":"text.delta","text":"{}"}}"#, "x".repeat(300_000));
    agent.log(&[&padding, &resolved("done", "allow"), &request("new", "run:ls")]);
    let gate = agent.gate("");
    agent.gets("open", "deny");
    agent.gets("new", "allow");
    agent.finish(gate).succeeds();
}

#[test]
fn more_verdicts_than_the_fifo_holds_all_arrive_in_order() {
    let (mut agent, gate) = Agent::started("");
    let asked =
        |n: usize| request(&n.to_string(), if n.is_multiple_of(2) { "run:ls" } else { "run:rm" });
    agent.append(&(0..3000).map(|n| asked(n) + "\n").collect::<String>());
    wait_until("all are judged", || agent.scratch.read("audit").lines().count() == 3000);
    for n in 0..3000 {
        agent.gets(&n.to_string(), if n % 2 == 0 { "allow" } else { "deny" });
    }
    agent.finish(gate).succeeds();
}

#[test]
fn a_long_reason_is_cut_to_one_atomic_write() {
    let reason = "é\"\u{1}".repeat(2000);
    let mut agent = Agent::new();
    agent.scratch.write(
        "p.toml",
        format!("deny = [{{ rule = 'run:rm *', reason = {} }}]", Value::from(&*reason)),
    );
    agent.open_fifo();
    let gate = agent.gate("--policy p.toml");
    agent.log(&[STARTED, &request("a", "run:rm x")]);
    let line = agent.verdict_line();
    assert!((500..=512).contains(&line.len()) && line.contains("...\","), "{line}");
    assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["decision"], "deny");
    assert!(agent.scratch.records("audit")[0]["reason"].as_str().unwrap().ends_with(&reason));
    agent.log(&[&request(&"i".repeat(600), "run:ls")]);
    gate.finish().fails(6, "512 bytes");
}

#[test]
fn an_agent_that_dies_with_a_request_open_is_an_unknown_outcome() {
    let (mut agent, mut gate) =
        Agent::started("--ask 'run:slow *' --decider 'sleep 600' --grace 50ms");
    agent.log(&[&request("a", "run:slow")]);
    gate.read_line();
    gate.read_line();
    agent.fifo = None;
    let run = gate.finish().fails(5, "before the run finished");
    assert_eq!(
        (&run.last_record()["type"], &run.last_record()["exit_code"]),
        (&"session.finished".into(), &5.into())
    );
    assert_eq!(agent.scratch.read("audit"), "");
    agent.scratch.assert_no_process_is_left();
}

#[test]
fn a_reader_may_open_the_fifo_for_each_verdict() {
    let agent = Agent::new();
    let gate = agent.gate("--grace 0");
    agent.scratch.write("asked", request("a", "run:ls") + "\n");
    let run = agent.scratch.sh(
        "for n in $(seq 50); do cat asked >> log; read -r verdict < fifo; echo \"$verdict\"; done",
    );
    assert_eq!(run.succeeds().records().len(), 50);
    agent.log(&[FINISHED]);
    gate.finish().succeeds();
}

#[test]
fn a_path_of_the_wrong_type_is_refused_and_left_alone() {
    let agent = Agent::new();
    agent.scratch.write("plain", "kept");
    agent.scratch.sh("fifo-verdict --response-fifo plain --log-file log").fails(2, "not a FIFO");
    agent
        .scratch
        .sh("fifo-verdict --response-fifo fifo --log-file .")
        .fails(2, "not a regular file");
    let gate = agent.gate("");
    agent.scratch.sh("mv plain fifo").succeeds();
    agent.log(&[STARTED, &request("a", "run:ls")]);
    gate.finish().fails(6, "no longer a FIFO");
    assert_eq!(agent.scratch.read("fifo"), "kept");
}

#[test]
fn the_channel_itself_is_never_writable() {
    let (mut agent, gate) = Agent::started("--allow 'write:**' --fail-on-deny");
    agent.log(&[&request("a", "run:ls > fifo"), &request("b", "write:log")]);
    assert!(agent.gets("a", "deny").contains("the verdict FIFO"));
    assert!(agent.gets("b", "deny").contains("the run's log"));
    assert_eq!(agent.finish(gate).fails(4, "2 requests were denied").last_record()["exit_code"], 4);
}

#[test]
fn a_malformed_line_holds_nothing_up_and_fails_the_run() {
    let (mut agent, gate) = Agent::started("");
    agent.log(&["{\"type\":", &request("a", "run:ls")]);
    agent.gets("a", "allow");
    assert_eq!(agent.finish(gate).fails(6, "line 2").last_record()["exit_code"], 6);
}

#[test]
fn events_on_stdin_pass_through_byte_for_byte() {
    let mut agent = Agent::new();
    agent.open_fifo();
    let mut gate = agent.scratch.start("fifo-verdict --allow run:ls --response-fifo fifo");
    let later = r#"{ "type":"later.on", "n":1.10 }"#;
    for line in [STARTED, later, &request("a", "run:ls")] {
        gate.send_line(line);
        assert_eq!(gate.read_line(), line);
    }
    agent.gets("a", "allow");
    let failed = r#"{"type":"session.finished","exit_code":124}"#;
    gate.send_line(failed);
    assert_eq!(gate.read_line(), failed);
    gate.finish().exits(124).prints("");
}

#[test]
fn stdin_that_ends_early_is_a_failure_and_loses_no_verdict() {
    let mut agent = Agent::new();
    let attach = "fifo-verdict --allow run:ls --response-fifo fifo";
    agent.scratch.sh(attach).fails(6, "empty");
    let upstream = "{\"id\":null,\"error\":{\"code\":\"x\",\"message\":\"m\",\"source\":\"s\",\"exit_code\":127}}\n";
    agent.scratch.sh_with(attach, upstream).exits(127).prints(upstream);
    agent
        .scratch
        .sh_with(&format!("{attach} --grace 20ms"), request("nobody", "run:ls"))
        .fails(5, "before the run finished");
    let mut gate =
        agent.scratch.start(&format!("{attach} --grace 0")).feed(request("a", "run:ls").into());
    gate.read_line();
    agent.open_fifo();
    agent.gets("a", "allow");
    gate.finish().exits(5);
}
