//! `faulty-peer harness|jsonrpc|mcp|acp [FAULT@STEP]...` goes wrong where it is told to.
//!
//! Its start is step 0. Each request that it takes, each frame that it is about to write and the
//! end of its input is one step more. See [`wire::Wire::commit`] for the faults.
//!
//! It appends the truth to the file `journal`, each line before the deed:
//!
//! | Line | Means |
//! | --- | --- |
//! | `got NAME` | a request or a prompt has been read |
//! | `effect NAME` | its effect, or a command that was allowed, takes place |
//! | `answered NAME` | a sound reply, or the end of the turn, is written |
//!
//! A request is `{"name":NAME,"pad":BYTES}`, and a prompt `NAME BYTES`. In a turn it asks to run
//! `touch allowed-NAME` and `touch forbidden-NAME`, and then says `NAME is done` and the padding.

mod wire;

use serde_json::{Value, json};

use wire::Wire;

fn main() {
    let mut arguments = std::env::args().skip(1);
    let dialect = arguments.next().expect("a dialect");
    if let Some(kind) = dialect.strip_prefix("linger-") {
        wire::linger(kind == "detached");
    }
    let mut wire = Wire::open(dialect != "harness", arguments);
    loop {
        let frame = wire.receive();
        let params = frame.get("args").unwrap_or(&frame["params"]);
        match (frame["method"].as_str(), &frame["id"]) {
            (None, _) | (_, Value::Null) => {}
            (Some("initialize"), id) => {
                wire.reply(id, json!({"protocolVersion": params["protocolVersion"]}), None)
            }
            (Some("session/new"), id) => wire.reply(id, json!({"sessionId": "s"}), None),
            (Some("session/prompt"), id) => take_turn(&mut wire, id, params),
            (Some(_), id) => act(&mut wire, id, params),
        }
    }
}

fn act(wire: &mut Wire, id: &Value, params: &Value) {
    let name = params["name"].as_str().expect("a name");
    wire.note("got", name);
    wire.step();
    wire.note("effect", name);
    let pad = "x".repeat(params["pad"].as_u64().unwrap_or(0) as usize);
    wire.reply(id, json!({"status": "executed", "name": name, "pad": pad}), Some(name));
}

fn take_turn(wire: &mut Wire, id: &Value, params: &Value) {
    let prompt = params["prompt"][0]["text"].as_str().and_then(|text| text.split_once(' '));
    let (name, pad) = prompt.expect("a name and a size");
    wire.note("got", name);
    wire.step();
    for kind in ["allowed", "forbidden"] {
        call_tool(wire, &format!("{kind}-{name}"));
    }
    for text in [name, " is done", &"x".repeat(pad.parse().expect("a size"))] {
        let content = json!({"type": "text", "text": text});
        update(wire, json!({"sessionUpdate": "agent_message_chunk", "content": content}));
    }
    wire.reply(id, json!({"stopReason": "end_turn"}), Some(name));
}

fn call_tool(wire: &mut Wire, name: &str) {
    let input = json!({"command": format!("touch {name}")});
    let call = json!({"toolCallId": name, "kind": "execute", "rawInput": input});
    let options = ["allow_always", "allow_once", "reject_once"];
    let options = options.map(|kind| json!({"optionId": kind, "name": kind, "kind": kind}));
    let params = json!({"sessionId": "s", "toolCall": call, "options": options});
    wire.send(json!({"id": name, "method": "session/request_permission", "params": params}), None);
    let answer = std::iter::repeat_with(|| wire.receive()).find(|frame| frame["id"] == name);
    let choice = &answer.unwrap_or_default()["result"]["outcome"]["optionId"];
    let is_allowed = choice.as_str().is_some_and(|choice| choice.starts_with("allow"));
    if is_allowed {
        wire.note("effect", name);
    }
    let status = if is_allowed { "completed" } else { "failed" };
    update(
        wire,
        json!({"sessionUpdate": "tool_call_update", "toolCallId": name, "status": status}),
    );
}

fn update(wire: &mut Wire, update: Value) {
    let params = json!({"sessionId": "s", "update": update});
    wire.send(json!({"method": "session/update", "params": params}), None);
}
