//! An instant ACP agent with no model: it obeys each line of the prompt that is a directive.
//!
//! ```text
//! say TEXT         stream TEXT, a word at a time
//! think TEXT       stream TEXT as a thought
//! run CMD          ask, and if allowed run CMD with sh
//! write PATH TEXT  ask, and if allowed write the file
//! read PATH        ask, and if allowed read the file
//! fetch URL        ask; nothing is fetched
//! call TOOL JSON   ask about any other tool; nothing is done
//! unasked CALL     make one of those five calls without asking
//! together         ask about the calls on the next lines all at once
//! slow N           N deltas, 200 ms apart
//! flood N          N small deltas at once
//! big N            N bytes in one delta
//! pause MS         wait that long
//! history          say how many prompts the session has had
//! echo             say the whole prompt
//! setup            say, as JSON, how the session was opened and the prompt's other blocks
//! next LINE        obey LINE in place of a later prompt, the first one first
//! cost USD         report the session's cost so far
//! hang             wait to be cancelled
//! freeze           stop reading and writing, for good
//! fail [TEXT]      answer the prompt with an error
//! stop REASON      end the turn with this stopReason
//! exit STATUS      exit in the middle of the turn
//! raw LINE         write LINE as it is
//! ```
//!
//! A turn that ends on a tool call says "tool said: OUTPUT", and one with no directive says "ok".
//! `session/load` takes any id that begins with `scripted-`, and replays one earlier turn.

mod tools;
mod turn;
mod wire;

use serde_json::{Value, json};

use turn::{Memory, Turn};
use wire::Wire;

fn main() {
    let mut wire = Wire::open();
    let mut memory = Memory::default();
    loop {
        let Some(frame) = wire.receive(None) else { continue };
        let (Some(method), Some(id)) = (frame["method"].as_str(), frame.get("id")) else {
            continue;
        };
        let params = &frame["params"];
        let reply = match method {
            "initialize" => Ok(json!({
                "protocolVersion": 1,
                "agentCapabilities": {
                    "loadSession": true,
                    "promptCapabilities": {"image": true},
                    "mcpCapabilities": {"http": true, "sse": true},
                },
                "agentInfo": {"name": "scripted-agent", "version": "1"},
                "authMethods": [],
            })),
            "session/new" => {
                memory.setup = json!({"session": params});
                // Each sandbox has its own process ids, so that alone would be the same in all.
                let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
                wire.session = format!("scripted-{}{now:x}", std::process::id());
                Ok(json!({"sessionId": wire.session}))
            }
            "session/load" => load(&mut wire, params).inspect(|_| memory.prompts = 1),
            "session/set_model" => Ok(json!({})),
            "session/prompt" => {
                memory.prompts += 1;
                let blocks = params["prompt"].as_array().into_iter().flatten();
                let texts: Vec<_> =
                    blocks.clone().filter_map(|block| block["text"].as_str()).collect();
                memory.setup["blocks"] =
                    blocks.filter(|block| block["type"] != "text").cloned().collect();
                let script = memory.next.pop_front().unwrap_or_else(|| texts.join("\n"));
                Turn::new(&mut wire, &mut memory).obey(&script)
            }
            _ => Err(json!({"code": -32601, "message": "Method not found"})),
        };
        wire.send(&match reply {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
        });
    }
}

fn load(wire: &mut Wire, params: &Value) -> Result<Value, Value> {
    let session = params["sessionId"].as_str().filter(|id| id.starts_with("scripted-"));
    wire.session = session.ok_or(json!({"code": -32002, "message": "Session not found"}))?.into();
    wire.chunk("user_message_chunk", "say earlier");
    wire.chunk("agent_message_chunk", "earlier");
    Ok(json!({}))
}
