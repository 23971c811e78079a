//! The tool calls: how each is described, and what it does once allowed.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

pub enum Tool<'a> {
    Run(&'a str),
    Write(&'a str, &'a str),
    Read(&'a str),
    Fetch(&'a str),
    Other(&'a str, Value),
}

impl<'a> Tool<'a> {
    pub fn parse(verb: &str, rest: &'a str) -> Option<Tool<'a>> {
        let (first, others) = rest.split_once(' ').unwrap_or((rest, ""));
        match verb {
            "run" => Some(Tool::Run(rest)),
            "write" => Some(Tool::Write(first, others)),
            "read" => Some(Tool::Read(rest)),
            "fetch" => Some(Tool::Fetch(rest)),
            "call" => Some(Tool::Other(first, serde_json::from_str(others).unwrap_or(json!({})))),
            _ => None,
        }
    }

    pub fn describe(&self, id: &str) -> Value {
        let (kind, title, input) = match self {
            Tool::Run(command) => ("execute", *command, json!({"command": command})),
            Tool::Write(path, text) => ("edit", "Write", json!({"path": path, "content": text})),
            Tool::Read(path) => ("read", "Read", json!({"path": path})),
            Tool::Fetch(url) => ("fetch", "Fetch", json!({"url": url})),
            Tool::Other(name, input) => ("other", *name, input.clone()),
        };
        let mut call = json!({
            "toolCallId": id, "status": "pending", "kind": kind, "title": title, "rawInput": input,
        });
        if let Tool::Other(name, _) = self {
            call["name"] = json!(name);
        }
        if let Tool::Write(path, _) | Tool::Read(path) = self {
            call["locations"] = json!([{"path": std::path::absolute(path).ok()}]);
        }
        call
    }

    /// The output, as an error if the call failed.
    pub fn perform(&self) -> Result<String, String> {
        let done = match self {
            Tool::Run(command) => return run(command),
            Tool::Write(path, text) => std::fs::write(path, text).map(|()| format!("wrote {path}")),
            Tool::Read(path) => std::fs::read_to_string(path),
            Tool::Fetch(_) | Tool::Other(..) => Ok("done".into()),
        };
        done.map_err(|error| error.to_string())
    }
}

fn run(command: &str) -> Result<String, String> {
    let output = Command::new("sh").args(["-c", command]).stdin(Stdio::null()).output();
    let output = output.map_err(|error| error.to_string())?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(text) } else { Err(text) }
}
