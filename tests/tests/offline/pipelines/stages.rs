//! The stages that a pipeline is drawn from, and the ways in which each can fail.

/// What flows between two stages. Each value in it is an executed receipt with a `step`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Replies,
    Pairs,
    Events,
    Value,
    /// A step for `rpc-pipe`.
    Step,
    Text,
    /// For a person: it carries no status, so no stage follows it.
    Rendered,
}

use Stream::{Events, Pairs, Rendered, Replies, Step, Text, Value};

#[derive(Debug)]
pub struct Stage {
    /// Empty for a first stage.
    pub reads: &'static [Stream],
    pub writes: Stream,
    /// FLAGS is where a fault puts its flags, and PEER is the wrapper through which it breaks a child.
    pub command: &'static str,
    /// Each pair is a piece of the command, and what makes the stage fail in its place.
    pub failures: &'static [(&'static str, &'static str)],
    /// What runs before the pipeline and after it, for a held process.
    pub held: Option<(&'static str, &'static str)>,
}

const fn stage(
    reads: &'static [Stream],
    writes: Stream,
    command: &'static str,
    failures: &'static [(&'static str, &'static str)],
) -> Stage {
    Stage { reads, writes, command, failures, held: None }
}

const ANY: &[Stream] = &[Replies, Pairs, Events, Value, Step, Text];

/// The files that the commands read.
pub const FILES: [(&str, &str); 16] = [
    (
        "given",
        r#"{"content":[{"type":"text","text":"{\"status\":\"executed\",\"step\":\"effect\"}"}]}"#,
    ),
    ("refused", r#"{"isError":true,"content":[{"type":"text","text":"{}"}]}"#),
    ("requests", r#"{"id":1,"method":"m"}"#),
    ("value", r#"{"status":"executed","step":"effect"}"#),
    ("steps", r#"m {"status":"executed","step":"effect"}"#),
    ("stale", r#"m {"status":"stale","step":"effect"}"#),
    ("unknown", r#"m {"status":"outcome_unknown","step":"effect"}"#),
    ("unverified", r#"m {"status":"executed","verified":false,"step":"effect"}"#),
    ("errs", r#"error {"code":-32000,"message":"no"}"#),
    ("asks", r#"m {"resultType":"input_required","step":"effect"}"#),
    ("prompt", "call T {}\nsay {\"status\":\"executed\",\"step\":\"effect\"}"),
    ("fails", "say {\"status\":\"executed\",\"step\":\"effect\"}\nfail"),
    ("dies", "say {\"status\":\"executed\",\"step\":\"effect\"}\nexit 0"),
    ("blocked", r#"{"status":"blocked","step":"effect"}"#),
    (
        "call",
        r#"{"cwd":".","hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"ls"}}"#,
    ),
    (
        "trace",
        concat!(
            r#"{"dir":"send","frame":{"id":1,"method":"m"}}"#,
            "\n",
            r#"{"dir":"recv","frame":{"id":1,"result":{"status":"executed","step":"effect"}}}"#
        ),
    ),
];

const BAD_REPLIES: &[(&str, &str)] = &[
    ("<steps", "<stale"),
    ("<steps", "<unknown"),
    ("<steps", "<errs"),
    ("<steps", "<asks"),
    ("<steps", "<&-"),
];
const BAD_TURNS: &[(&str, &str)] =
    &[("file prompt", "file fails"), ("file prompt", "file dies"), ("file prompt", "file none")];
const BAD_CHECK: &[(&str, &str)] = &[("FLAGS", "--require .absent"), ("FLAGS", "--max-record 9")];
const TOO_LONG: &[(&str, &str)] = &[("FLAGS", "--max-record 9")];

/// It stops reading at its reply, so it cannot see an earlier stage fail after that.
pub const STOPS_EARLY: &str = "jsonl-correlate FLAGS --id 1";

pub const STAGES: &[Stage] = &[
    stage(&[], Replies, "rpc-pipe FLAGS -- PEER scripted-server <steps", BAD_REPLIES),
    stage(&[], Replies, "rpc-pipe FLAGS -- scripted-server <steps", &[("<steps", "<unverified")]),
    stage(
        &[],
        Replies,
        "rpc-pipe FLAGS --dialect jsonrpc -- PEER scripted-server <steps",
        BAD_REPLIES,
    ),
    stage(&[], Replies, "rpc-pipe FLAGS -- trace-replay trace <steps", &[("<steps", "<errs")]),
    Stage {
        held: Some(("rpc-pipe open it -- scripted-server", "rpc-pipe stop it")),
        ..stage(&[], Replies, "rpc-pipe call it FLAGS <steps", BAD_REPLIES)
    },
    stage(
        &[],
        Value,
        "guard-check FLAGS --exec -- PEER cat value",
        &[("cat value", "cat blocked"), ("FLAGS", "--require .absent")],
    ),
    stage(&[], Value, "result-validate FLAGS -- PEER cat value", BAD_CHECK),
    stage(
        &[],
        Value,
        "mcp-call FLAGS give result:=\"$(cat given)\" -- PEER scripted-mcp",
        &[("give ", "no-such-tool "), ("cat given", "cat refused"), ("cat given", "cat steps")],
    ),
    stage(&[], Text, "policy-hook claude FLAGS --allow run:ls <call", &[("<call", "<steps")]),
    stage(
        &[],
        Events,
        "agent-pipe acp FLAGS -n --prompt-file prompt -- PEER scripted-agent",
        BAD_TURNS,
    ),
    stage(
        &[],
        Events,
        "fifo-verdict FLAGS -- agent-pipe acp -n --prompt-file prompt -- PEER scripted-agent",
        &[("file prompt", "file fails"), ("file prompt", "file dies"), ("FLAGS", "--fail-on-deny")],
    ),
    Stage {
        held: Some((
            "agent-session start it --allow 'tool:*' -- agent-pipe acp -- scripted-agent",
            "agent-session stop it",
        )),
        ..stage(
            &[],
            Events,
            "agent-session send it FLAGS <prompt",
            &[("<prompt", "<fails"), ("<prompt", "<dies"), ("send it", "send other")],
        )
    },
    stage(&[Replies], Pairs, "jsonl-correlate FLAGS --requests requests", TOO_LONG),
    stage(&[Replies], Replies, STOPS_EARLY, &[("--id 1", "--id 2")]),
    stage(&[Replies], Replies, "guard-check FLAGS", BAD_CHECK),
    stage(&[Pairs], Pairs, "guard-check FLAGS", BAD_CHECK),
    stage(&[Value], Value, "guard-check FLAGS", BAD_CHECK),
    stage(&[Replies], Value, "result-validate FLAGS --reply", BAD_CHECK),
    stage(&[Replies], Step, "result-validate FLAGS --reply --get .step", BAD_CHECK),
    stage(&[Value], Step, "result-validate FLAGS --get .step", BAD_CHECK),
    stage(
        &[Replies, Pairs, Events, Value],
        Text,
        "result-validate FLAGS --format jsonl",
        BAD_CHECK,
    ),
    stage(ANY, Text, "result-validate FLAGS --format text", &[("FLAGS", "--max-size 1")]),
    stage(
        &[Replies],
        Value,
        "policy-exec FLAGS -- result-validate --reply",
        &[("--reply", "--reply --require .absent")],
    ),
    stage(&[Events], Value, "result-validate FLAGS --turn", TOO_LONG),
    stage(&[Events], Step, "result-validate FLAGS --turn --get .step", BAD_CHECK),
    stage(&[Events], Text, "fifo-verdict FLAGS --dry-run", TOO_LONG),
    stage(&[Events], Text, "policy-draft FLAGS", TOO_LONG),
    stage(&[Events], Rendered, "event-render FLAGS", TOO_LONG),
    stage(&[Events], Rendered, "event-render FLAGS --summary markdown", TOO_LONG),
    stage(&[Step], Text, "rpc-pipe FLAGS -- PEER scripted-server", &[]),
    stage(
        ANY,
        Events,
        "agent-pipe acp FLAGS --require-stdin --prompt-file prompt -- PEER scripted-agent",
        BAD_TURNS,
    ),
    stage(
        ANY,
        Events,
        "fifo-verdict FLAGS -- agent-pipe acp --require-stdin --prompt-file prompt -- PEER scripted-agent",
        BAD_TURNS,
    ),
];
