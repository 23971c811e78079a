//! Every kind of event stream, through every tool that reads one. `harness-events(5)` has the rule.

use hf_tests::Scratch;
use serde_json::{Value, json};

/// Each reads the file `events`.
const CONSUMERS: [&str; 7] = [
    "event-render events",
    "event-render --summary json events",
    "result-validate --turn < events",
    "fifo-verdict --response-fifo fifo --grace 1ms < events",
    "fifo-verdict -- sh -c 'cat events > $0' {log} {fifo}",
    "fifo-verdict --dry-run events",
    "policy-draft events",
];

/// The events, numbered from 1.
fn run(events: &[Value]) -> String {
    let number = |(event, seq): (&Value, u64)| {
        let mut event = event.clone();
        event["seq"] = seq.into();
        format!("{event}\n")
    };
    events.iter().zip(1..).map(number).collect()
}

fn started() -> Value {
    json!({"type": "session.started", "v": 1, "agent": "acp", "session": "s"})
}

fn prompt() -> Value {
    json!({"type": "turn.started", "prompt": "p"})
}

fn turn(status: &str) -> Value {
    json!({"type": "turn.finished", "status": status, "text": "answer"})
}

fn end(exit_code: u8) -> Value {
    json!({"type": "session.finished", "exit_code": exit_code})
}

/// A whole run, with `line` in the middle of its turn.
fn around(line: &[u8]) -> Vec<u8> {
    let rest = format!("\n{}\n{}\n", turn("completed"), end(0));
    [run(&[started(), prompt()]).as_bytes(), line, rest.as_bytes()].concat()
}

/// What the stream is, its bytes, and the status of each of the consumers.
fn table() -> Vec<(&'static str, Vec<u8>, [i32; 7])> {
    let whole = |status, code| run(&[started(), prompt(), turn(status), end(code)]);
    let (good, failed) = (whole("completed", 0), whole("failed", 1));
    let cut = run(&[started(), prompt()]);
    let torn = format!("{cut}{{\"type\":\"text.del");
    let record = r#"{"id":null,"error":{"code":"x","message":"m","source":"s","exit_code":3}}"#;
    let text = |rows: Vec<(&'static str, String, [i32; 7])>| {
        rows.into_iter().map(|(name, text, statuses)| (name, text.into_bytes(), statuses))
    };
    let mut rows: Vec<_> = text(vec![
        ("a good run", good.clone(), [0; 7]),
        ("a failed run", failed.clone(), [1, 1, 1, 1, 1, 0, 0]),
        ("no last newline", good.trim_end().into(), [0; 7]),
        ("a later event at the end", format!("{good}{{\"type\":\"later.on\"}}\n"), [0; 7]),
        ("an interrupt that was no failure", whole("interrupted", 0), [0, 0, 1, 0, 0, 0, 0]),
        ("exit_code 0 after a failed turn", whole("failed", 0), [1, 1, 1, 1, 1, 0, 0]),
        ("exit_code 0 after an unknown status", whole("fine", 0), [5, 5, 5, 5, 5, 0, 0]),
        ("exit_code 0 in an open turn", run(&[started(), prompt(), end(0)]), [5, 5, 5, 5, 5, 0, 0]),
        ("never started", run(&[end(127)]), [127, 127, 127, 127, 127, 0, 0]),
        ("no turn", run(&[started(), end(0)]), [0, 0, 6, 0, 0, 0, 0]),
        ("nothing", String::new(), [5, 5, 6, 6, 5, 6, 6]),
        ("cut between lines", cut.clone(), [5, 5, 5, 5, 5, 0, 0]),
        ("cut inside a line", torn.clone(), [5, 5, 5, 5, 5, 6, 6]),
        ("cut inside a later run's first line", format!("{good}{{\"ty"), [5, 5, 5, 5, 5, 6, 6]),
        ("a failure record", format!("{record}\n"), [3; 7]),
        ("a failure record after a good run", format!("{good}{record}\n"), [3; 7]),
        ("plain text", "hello\n".into(), [6; 7]),
        ("objects that are no events", "{\"a\":1}\n".into(), [5, 5, 5, 5, 5, 6, 6]),
        ("failed, then good", format!("{failed}{good}"), [0, 1, 1, 1, 0, 0, 0]),
        ("good, then failed", format!("{good}{failed}"), [1, 1, 1, 1, 1, 0, 0]),
        ("good, then never started", good.clone() + &run(&[end(2)]), [2, 2, 2, 2, 2, 0, 0]),
        ("good, then no turn", good.clone() + &run(&[started(), end(0)]), [0, 0, 6, 0, 0, 0, 0]),
        ("good, then cut", format!("{good}{cut}"), [5, 5, 5, 5, 5, 0, 0]),
        ("cut, then good", format!("{cut}{good}"), [0, 5, 5, 5, 0, 0, 0]),
        ("torn, then good", format!("{torn}\n{good}"), [0, 5, 5, 5, 0, 0, 0]),
        ("torn, with a good run glued on", format!("{torn}{good}"), [0, 5, 5, 5, 0, 0, 0]),
    ])
    .collect();
    let malformed: [(&str, &[u8]); 8] = [
        ("half a line inside a run", b"{\"type\":\"text.del"),
        ("text inside a run", b"Warning: hello"),
        ("an array inside a run", b"[1]"),
        ("bytes that are not UTF-8", b"{\"type\":\"notice\",\"message\":\"\xff\"}"),
        ("bad JSON in a type that decides nothing", b"{\"type\":\"notice\",\"message\":nan}"),
        ("a message with no text", b"{\"type\":\"message.finished\",\"status\":\"complete\"}"),
        ("an end with no exit_code", b"{\"type\":\"session.finished\"}"),
        ("a request with no id", b"{\"type\":\"permission.requested\",\"command\":\"ls\"}"),
    ];
    rows.extend(malformed.map(|(name, line)| (name, around(line), [6; 7])));
    let harmless: [(&str, &[u8]); 3] = [
        ("a notice with no message", b"{\"type\":\"notice\"}"),
        (
            "half a surrogate pair",
            b"{\"type\":\"text.delta\",\"message\":\"m\",\"text\":\"\\ud83d\"}",
        ),
        ("a huge number", b"{\"type\":\"tool.started\",\"call\":\"c\",\"input\":1e999}"),
    ];
    rows.extend(harmless.map(|(name, line)| (name, around(line), [0; 7])));
    rows
}

#[test]
fn every_consumer_gives_each_stream_its_documented_status() {
    let scratch = Scratch::new();
    let script =
        CONSUMERS.map(|consumer| format!("{consumer} >/dev/null 2>&1; echo $?")).join("\n");
    let mut wrong = Vec::new();
    for (name, events, expected) in table() {
        scratch.write("events", events);
        let statuses = scratch.sh(&script).stdout;
        let statuses: Vec<i32> = statuses.lines().map(|status| status.parse().unwrap()).collect();
        if statuses != expected {
            wrong.push(format!("{name}: {statuses:?}, not {expected:?}"));
        }
    }
    assert!(wrong.is_empty(), "in the order of {CONSUMERS:#?}\n{}", wrong.join("\n"));
}

#[test]
fn whatever_the_gate_passes_on_has_the_gates_status_in_the_next_stage() {
    let scratch = Scratch::new();
    let gate = CONSUMERS[4];
    let script = format!(
        "{gate} >passed 2>/dev/null; echo $?; event-render passed >/dev/null 2>&1; echo $?"
    );
    for (name, events, expected) in table() {
        scratch.write("events", events);
        let status = expected[4];
        assert_eq!(scratch.sh(&script).stdout, format!("{status}\n{status}\n"), "{name}");
    }
}

#[test]
fn those_that_follow_a_log_go_by_the_run_that_had_not_ended() {
    let scratch = Scratch::new();
    let earlier =
        run(&[started(), prompt(), turn("failed"), end(1)]) + &run(&[started(), prompt()]);
    for follower in
        ["event-render --follow log", "fifo-verdict --response-fifo fifo --log-file log"]
    {
        for (rest, status) in [
            (format!("{}\n{}\n", turn("completed"), end(0)), 0),
            (format!("{}\n{}\n", turn("timeout"), end(124)), 124),
            (format!("{}\n", end(0)), 5),
            (format!("nonsense\n{}\n{}\n", turn("completed"), end(0)), 6),
            (format!("{{\"ty\n{}", run(&[started(), prompt(), turn("completed"), end(0)])), 0),
        ] {
            let message = json!({"type": "message.finished", "text": "here", "status": "complete"});
            scratch.write("log", format!("{earlier}{message}\n"));
            let mut following = scratch.start(follower);
            while !following.read_line().contains("here") {}
            scratch.sh_with("cat >> log", &*rest).succeeds();
            assert_eq!(following.wait().code, status, "{follower}: {rest}");
        }
    }
}

#[test]
fn an_agents_own_log_is_named_for_what_it_is() {
    let scratch = Scratch::new();
    for (first, name) in [
        (json!({"type": "system", "subtype": "init", "session_id": "s"}), "Claude Code's own"),
        (json!({"type": "thread.started", "thread_id": "t"}), "codex exec --json"),
        (json!({"type": "init", "session_id": "s"}), "Gemini CLI's own"),
        (json!({"type": "step_start", "sessionID": "s"}), "opencode run"),
        (json!({"dir": "send", "ms": 0, "frame": {}}), "a --trace file"),
    ] {
        scratch.write(
            "events",
            format!("{first}\n{{\"type\":\"turn.started\"}}\n{{\"type\":\"result\"}}\n"),
        );
        for consumer in CONSUMERS {
            scratch.sh(consumer).fails(6, name);
        }
    }
}

#[test]
fn in_a_pipe_those_that_read_only_requests_go_by_the_last_run_too() {
    let scratch = Scratch::new();
    let piped = ["fifo-verdict --dry-run", "policy-draft"];
    let script =
        piped.map(|tool| format!("cat events | {tool} >/dev/null 2>&1; echo $?")).join("\n");
    for (name, events, [last_run, .., as_file]) in table() {
        scratch.write("events", events);
        let status = if as_file == 0 { last_run } else { as_file };
        assert_eq!(scratch.sh(&script).stdout, format!("{status}\n{status}\n"), "{name}");
    }
    let request = json!({"type": "permission.requested", "seq": 7, "id": "a", "command": "ls"});
    piped.iter().for_each(|tool| drop(scratch.sh_with(tool, request.to_string()).succeeds()));
}
