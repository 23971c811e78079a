//! A stand-in for `browser-harness-js`, with its habits: no envelope, status 0 whatever
//! the snippet found, and a daemon that outlives the first call and holds its pipes.
//!
//!     practice-browser [--no-auto-allow] < SNIPPET
//!     practice-browser --status | --stop
//!
//! It runs no JavaScript. A snippet is one of these, after an optional `return` and `await`:
//!
//! ```text
//! observe()       an observation, with a "Saved" label once Save was clicked
//! act("Save")     executed. "Gone" is stale, "Flaky" outcome_unknown, any other blocked
//! evaluate()      an exception in the page, as exceptionDetails
//! hang()          never ends
//! throw ...       a stack on stderr, and status 1
//! JSON            that value; anything else is undefined
//! ```
//!
//! A snippet with a `;` or an inner newline, and no `return`, runs and prints nothing.
//! The daemon listens on `practice-browser.sock` in the current directory.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Command, ExitCode};

use serde_json::{Value, json};

const SOCKET: &str = "practice-browser.sock";
const STOP: &str = "--stop";
const CLICK: &str = r#"act("Save")"#;

fn main() -> io::Result<ExitCode> {
    match std::env::args().nth(1).as_deref() {
        Some("--daemon") => serve()?,
        Some(STOP) => drop(ask(STOP)),
        Some("--status") if ask("").is_ok() => println!(r#"{{"ok":true}}"#),
        Some("--status") => {
            println!(r#"{{"ok":false,"error":"down"}}"#);
            return Ok(ExitCode::FAILURE);
        }
        None | Some("--no-auto-allow") => return run(io::read_to_string(io::stdin())?.trim()),
        Some(other) => return Err(io::Error::other(format!("unknown flag {other}"))),
    }
    Ok(ExitCode::SUCCESS)
}

fn run(snippet: &str) -> io::Result<ExitCode> {
    if snippet.is_empty() || snippet.starts_with("throw") {
        eprintln!("Error: {snippet}\n    at snippet:1:1");
        return Ok(ExitCode::FAILURE);
    }
    if ask("").is_err() {
        // Bound here, so that the call below cannot come before the daemon listens.
        let _ = std::fs::remove_file(SOCKET);
        let listener = OwnedFd::from(UnixListener::bind(SOCKET)?);
        Command::new(std::env::current_exe()?).arg("--daemon").stdin(listener).spawn()?;
    }
    let returned = snippet.rsplit_once("return ").map(|(_, expression)| expression);
    let expression = returned.unwrap_or(snippet).trim_start_matches("await ").trim_end_matches(';');
    let value: Value = serde_json::from_str(&ask(&expression.replace('\'', "\""))?)?;
    if expression == "hang()" {
        eprintln!("waiting for the page");
        loop {
            std::thread::park();
        }
    }
    let is_lost = returned.is_none() && snippet.contains([';', '\n']);
    match value {
        _ if is_lost || [json!(null), json!(""), json!({}), json!([])].contains(&value) => {}
        Value::String(text) => println!("{text}"),
        value => println!("{value}"),
    }
    Ok(ExitCode::SUCCESS)
}

fn ask(expression: &str) -> io::Result<String> {
    let mut daemon = UnixStream::connect(SOCKET)?;
    daemon.write_all(expression.as_bytes())?;
    daemon.shutdown(Shutdown::Write)?;
    io::read_to_string(daemon)
}

fn serve() -> io::Result<()> {
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut is_saved = false;
    for (number, caller) in listener.incoming().enumerate() {
        let (mut caller, mut expression) = (caller?, String::new());
        let _ = caller.read_to_string(&mut expression);
        if expression == STOP {
            return std::fs::remove_file(SOCKET);
        }
        is_saved |= expression == CLICK;
        let _ = write!(caller, "{}", evaluate(&expression, is_saved, number));
    }
    Ok(())
}

fn evaluate(expression: &str, is_saved: bool, number: usize) -> Value {
    let receipt = |status, reason| json!({"status": status, "reason": reason});
    match expression {
        "observe()" => json!({
            "scope": {"sessionId": "practice"},
            "observationId": format!("observation-{number}"),
            "revision": u8::from(is_saved).to_string(),
            "candidates": [{
                "id": format!("candidate-{number}"),
                "role": "button",
                "label": if is_saved { "Saved" } else { "Save" },
                "operations": ["click"],
            }],
            "url": "https://practice.example/",
            "title": "Practice page",
            "truncated": false,
        }),
        "evaluate()" => json!({
            "result": {"type": "object", "subtype": "error"},
            "exceptionDetails": {
                "text": "Uncaught",
                "exception": {"description": "ReferenceError: nothing is not defined"},
            },
        }),
        CLICK => receipt("executed", "dispatched_not_verified"),
        r#"act("Gone")"# => receipt("stale", "unknown_target"),
        r#"act("Flaky")"# => receipt("outcome_unknown", "dispatch_unconfirmed"),
        act if act.starts_with("act(") => receipt("blocked", "origin_denied"),
        literal => serde_json::from_str(literal).unwrap_or_default(),
    }
}
