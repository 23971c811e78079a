mod following;
mod piped;
mod summary;
mod terminal;

use serde_json::{Value, json};

/// One line for each event. They are a second apart.
fn stream(events: &[Value]) -> String {
    let stamp = |(event, seq): (&Value, u64)| {
        let mut event = event.clone();
        event["seq"] = seq.into();
        event["time"] = format!("2026-01-01T00:00:{seq:02}Z").into();
        format!("{event}\n")
    };
    events.iter().zip(1..).map(stamp).collect()
}

fn prompt(text: &str) -> Value {
    json!({"type": "turn.started", "prompt": text})
}

fn delta(text: &str) -> Value {
    json!({"type": "text.delta", "message": "m", "text": text})
}

fn message(text: &str, status: &str) -> Value {
    json!({"type": "message.finished", "message": "m", "text": text, "status": status})
}

fn command(kind: &str, call: &str, command: &str) -> Value {
    json!({
        "type": kind, "id": call, "cwd": "/", "call": call, "tool": "Bash", "kind": "run",
        "command": command,
    })
}

fn completed() -> Value {
    json!({"type": "turn.finished", "status": "completed", "text": ""})
}

fn end(exit_code: u8) -> Value {
    json!({"type": "session.finished", "exit_code": exit_code})
}
