//! An MCP server of any revision, with its tools on two pages.
//!
//!     scripted-mcp [HABIT...]
//!
//! | Habit | Means |
//! | --- | --- |
//! | a date | `initialize` is answered with that revision |
//! | `stateless` | only 2026-07-28, and `initialize` is refused with the list of revisions |
//! | `curt` | that refusal is a bare "Method not found" |
//! | `circling` | the last page of tools leads back to itself |
//!
//! | Tool | Does |
//! | --- | --- |
//! | `echo` | gives its arguments as JSON text |
//! | `give` | answers with its `result` |
//! | `ask` | needs input `rounds` times, then gives the last retry's params |
//! | `defer` | as `ask`, with a state and no questions |
//! | `slow` | reports progress `steps` times, `ms` apart |
//! | `silent` | never answers |
//! | `grow` | adds the tool `late`, and says so if `announce` is true |

use std::io::{self, BufRead};
use std::time::Duration;

use serde_json::{Value, json};

const CURRENT: &str = "2026-07-28";

struct Server {
    habits: Vec<String>,
    has_grown: bool,
}

fn send(mut frame: Value) {
    frame["jsonrpc"] = "2.0".into();
    println!("{frame}");
}

fn say(text: impl ToString) -> Value {
    json!({"content": [{"type": "text", "text": text.to_string()}]})
}

fn echo_definition() -> Value {
    let properties = json!({
        "text": {"type": "string"},
        "count": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "on": {"type": "boolean"},
        "list": {"type": "array"},
        "size": {"$ref": "#/$defs/size"},
        "loop": {"$ref": "#/properties/loop"},
    });
    let schema = json!({"properties": properties, "required": ["text"], "$defs": {"size": {"enum": ["s", 2]}}});
    json!({"name": "echo", "description": "Says it back\nat length", "inputSchema": schema})
}

impl Server {
    fn has(&self, habit: &str) -> bool {
        self.habits.iter().any(|own| own == habit)
    }

    /// `None` for no answer.
    fn answer(&mut self, method: &str, params: &Value) -> Option<Result<Value, Value>> {
        let is_stamped = params["_meta"]["io.modelcontextprotocol/protocolVersion"] == CURRENT;
        let plain = |name: &str| json!({"name": name, "inputSchema": {"type": "object"}});
        Some(Ok(match method {
            _ if self.has("stateless") && !is_stamped && !self.has("curt") => {
                return Some(Err(
                    json!({"code": -32022, "message": "no", "data": {"supported": [CURRENT]}}),
                ));
            }
            _ if self.has("stateless") != is_stamped => {
                return Some(Err(json!({"code": -32601, "message": "Method not found"})));
            }
            "initialize" => {
                let own = self.habits.iter().find(|habit| habit.starts_with('2'));
                json!({"protocolVersion": own.map_or(params["protocolVersion"].clone(), |own| json!(own))})
            }
            "server/discover" => json!({"resultType": "complete", "supportedVersions": [CURRENT]}),
            "tools/list" if params["cursor"].is_null() => {
                json!({"tools": [echo_definition()], "nextCursor": ""})
            }
            "tools/list" => {
                let names = ["give", "ask", "slow", "silent", "grow"]
                    .into_iter()
                    .chain(self.has_grown.then_some("late"));
                json!({"tools": names.map(plain).collect::<Vec<_>>(), "nextCursor": self.has("circling").then_some("")})
            }
            _ => self.call(params)?,
        }))
    }

    fn call(&mut self, params: &Value) -> Option<Value> {
        let arguments = &params["arguments"];
        let number = |key: &str| arguments[key].as_u64().unwrap_or(0);
        let round =
            params["requestState"].as_str().and_then(|state| state.parse().ok()).unwrap_or(0u64);
        Some(match params["name"].as_str().unwrap_or_default() {
            "give" => arguments["result"].clone(),
            "ask" if round < number("rounds") => {
                let question =
                    json!({"method": "elicitation/create", "params": {"message": "Sure?"}});
                let requests =
                    json!({format!("q{round}"): question, "roots": {"method": "roots/list"}});
                json!({"resultType": "input_required", "inputRequests": requests, "requestState": (round + 1).to_string()})
            }
            "defer" if round < number("rounds") => {
                json!({"resultType": "input_required", "requestState": (round + 1).to_string()})
            }
            "ask" | "defer" => say(params),
            "slow" => {
                for step in 1..=number("steps") {
                    std::thread::sleep(Duration::from_millis(number("ms")));
                    let token = &params["_meta"]["progressToken"];
                    let progress = json!({"progressToken": token, "progress": step, "total": number("steps"), "message": "busy"});
                    send(json!({"method": "notifications/progress", "params": progress}));
                }
                say("done")
            }
            "silent" => return None,
            "grow" => {
                self.has_grown = true;
                if arguments["announce"] == true {
                    send(json!({"method": "notifications/tools/list_changed"}));
                }
                say("grown")
            }
            _ => say(arguments),
        })
    }
}

fn main() -> io::Result<()> {
    let mut server = Server { habits: std::env::args().skip(1).collect(), has_grown: false };
    for line in io::stdin().lock().lines() {
        let frame: Value = serde_json::from_str(&line?)?;
        let (Some(id), Some(method)) = (frame.get("id"), frame["method"].as_str()) else {
            continue;
        };
        match server.answer(method, &frame["params"]) {
            Some(Ok(result)) => send(json!({"id": id, "result": result})),
            Some(Err(error)) => send(json!({"id": id, "error": error})),
            None => {}
        }
    }
    Ok(())
}
