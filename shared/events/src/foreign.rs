//! Logs that people take for ours: the agents' own, and a trace.

use hf_base::Failure;

use crate::Scanned;

/// Whose log begins with `line`, which is none of our events.
pub(crate) fn recognise(line: &Scanned<'_>) -> Option<&'static str> {
    let has = |key| line.member(key).is_some();
    let name = line.name.and_then(|name| name.as_str()).unwrap_or_default();
    Some(match &*name {
        "system" | "assistant" | "result" | "stream_event" if has("session_id") => {
            "Claude Code's own stream-json log"
        }
        "thread.started" | "item.started" | "item.completed" => "the output of `codex exec --json`",
        "init" if has("session_id") => "Gemini CLI's own stream-json log",
        "step_start" if has("sessionID") => "the output of `opencode run --format json`",
        "agent_start" => "pi's own JSON log",
        "" if has("dir") && (has("frame") || has("text")) => "a --trace file",
        "" if has("jsonrpc") || has("method") => "JSON-RPC",
        _ => return None,
    })
}

pub(crate) fn failure(log: &str) -> Failure {
    Failure::bad_data(format_args!("the input is {log}, and not agent-pipe's events"))
        .advising("run the agent through agent-pipe, and give this tool what that prints")
}
