//! Where a stream is cut into reads changes nothing.

use hf_tests::{Run, Scratch};
use serde_json::Value;

const FRAMES: &str = r#"{"id":1,"method":"act","args":{"text":"é😀"}}

{
  "id": 1,
  "result": {"status": "executed", "text": "é😀 }"}
}"#;
const PAGES: &str = r#"{"offset":0,"next":5,"text":"{\"id\""}
{"offset":5,"next":22,"text":":1,\"result\":\"é\"}","eof":true}"#;
const STEPS: &str =
    "# é\na = m {\"text\":\"é😀\"}\n\nm {\n \"again\": {\"@get\":\".a.result.text\"}\n}";
const CONTROLS: &str = r#"{"type":"prompt","text":"say é😀"}
{"type":"prompt",
 "text":"say again"}"#;
const EVENTS: &str = r#"{"type":"turn.started","seq":1,"turn":1,"prompt":"é"}
{"type":"permission.requested","seq":2,"id":"p","cwd":"/","call":"c","tool":"Bash","kind":"run","command":"echo é😀"}
{"type":"message.finished","seq":3,"turn":1,"message":"m","text":"é😀","status":"complete"}
{"type":"turn.finished","seq":4,"turn":1,"status":"completed","text":"é😀"}
{"type":"session.finished","seq":5,"exit_code":0}"#;

/// Without the members that differ from run to run.
fn lasting(run: Run) -> Run {
    let line = |line: &str| match line.parse() {
        Ok(Value::Object(mut event)) if event.contains_key("time") => {
            event.retain(|key, _| !["time", "session", "id", "told"].contains(&key.as_str()));
            format!("{}\n", Value::Object(event))
        }
        Ok(mut record) if record["error"]["told"].is_string() => {
            record["error"]["told"].take();
            format!("{record}\n")
        }
        _ => line.to_owned(),
    };
    Run { stdout: run.stdout.split_inclusive('\n').map(line).collect(), ..run }
}

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes_of).collect()
}

#[test]
fn any_input_in_any_encoding_reads_the_same_in_pieces() {
    let scratch = Scratch::new();
    for (tool, input) in [
        ("rpc-pipe --dialect jsonrpc -- scripted-server", STEPS),
        ("jsonl-correlate", FRAMES),
        ("jsonl-correlate --id 1", FRAMES),
        ("jsonl-correlate --pages --id 1", PAGES),
        ("guard-check", FRAMES),
        ("result-validate --get .a", "{\n\"a\": \"é😀\"\n}"),
        ("result-validate --format jsonl", FRAMES),
        ("result-validate --turn", EVENTS),
        ("fifo-verdict --dry-run", EVENTS),
        ("event-render", EVENTS),
        ("agent-pipe acp -- scripted-agent", "echo\né😀"),
        ("agent-pipe acp -- scripted-agent", CONTROLS),
    ] {
        let plain = lasting(scratch.sh_with(tool, input).succeeds());
        assert!(plain.stdout.contains('é'), "{tool}: {plain:?}");
        let windows = format!("\u{feff}{}", input.replace('\n', "\r\n"));
        for (seed, form) in [
            (0, input.into()),
            (0, utf16(&windows, u16::to_le_bytes)),
            (1, utf16(&windows, u16::to_be_bytes)),
            (0, windows.into_bytes()),
        ] {
            let run = lasting(scratch.sh_with(&format!("dribble {seed} | {tool}"), &*form));
            assert_eq!(run, lasting(scratch.sh_with(tool, &*form)), "{tool}");
            let stdout = run.stdout.replace("\r\n", "\n");
            assert_eq!(Run { stdout, ..run }, plain, "{tool} on {:?}", &form[..4]);
        }
        let spoiled = [&input.as_bytes()[..2], b"\xf0\x9f", &input.as_bytes()[2..]].concat();
        let whole = lasting(scratch.sh_with(tool, &*spoiled));
        assert_eq!(
            lasting(scratch.sh_with(&format!("dribble 0 | {tool}"), spoiled)),
            whole,
            "{tool}"
        );
    }
}

#[test]
fn a_childs_output_reads_the_same_in_pieces() {
    let scratch = Scratch::new();
    for (script, input) in [
        ("rpc-pipe --dialect jsonrpc --window 4 -- sh -c 'scripted-server CUT'", STEPS),
        (
            "rpc-pipe open it -- sh -c 'scripted-server CUT'; rpc-pipe call it; rpc-pipe stop it",
            STEPS,
        ),
        (
            "rpc-pipe open it --dialect none -- sh -c 'cat CUT'; rpc-pipe write it --close
             rpc-pipe watch it --literal 😀; rpc-pipe wait it; rpc-pipe read it; rpc-pipe stop it",
            FRAMES,
        ),
        ("result-validate --format jsonl -- sh -c 'cat CUT'", FRAMES),
        ("agent-pipe acp -- sh -c 'scripted-agent CUT'", CONTROLS),
        (
            "fifo-verdict --allow 'run:*' -- agent-pipe acp -- sh -c 'scripted-agent CUT'",
            "run echo é",
        ),
    ] {
        let run = |cut: &str| lasting(scratch.sh_with(&script.replace("CUT", cut), input));
        let plain = run("").succeeds();
        assert!(plain.stdout.contains('é'), "{script}: {plain:?}");
        for seed in 0..3 {
            assert_eq!(run(&format!("| dribble {seed}")), plain, "{script}");
        }
    }
}

#[test]
fn bytes_that_do_not_decode_count_the_same_against_the_limit() {
    let scratch = Scratch::new();
    for source in ["cat", "dribble 0"] {
        let script = format!("{source} | jsonl-correlate --max-record 4");
        scratch.sh_with(&script, b"ab\xf0\x9f\x98\n").fails(6, "longer than the limit");
    }
}
