//! JSON-RPC lines on stdin and stdout.

use std::io::{BufWriter, StdoutLock, Write};
use std::process::exit;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use serde_json::{Value, json};

pub struct Wire {
    pub session: String,
    frames: Receiver<Value>,
    output: BufWriter<StdoutLock<'static>>,
    requests: u64,
}

impl Wire {
    pub fn open() -> Wire {
        let (sender, frames) = channel();
        std::thread::spawn(move || {
            let lines = std::io::stdin().lines().map_while(Result::ok);
            lines
                .filter_map(|line| serde_json::from_str(&line).ok())
                .try_for_each(|f| sender.send(f))
        });
        let output = BufWriter::new(std::io::stdout().lock());
        Wire { session: String::new(), frames, output, requests: 0 }
    }

    /// The next frame, or `None` once `limit` has passed. Exits at the end of input.
    pub fn receive(&mut self, limit: Option<Duration>) -> Option<Value> {
        self.flush();
        match self.frames.recv_timeout(limit.unwrap_or(Duration::MAX)) {
            Ok(frame) => Some(frame),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => exit(0),
        }
    }

    pub fn send(&mut self, line: &dyn std::fmt::Display) {
        writeln!(self.output, "{line}").unwrap_or_else(|_| exit(0));
    }

    pub fn flush(&mut self) {
        self.output.flush().unwrap_or_else(|_| exit(0));
    }

    /// Sends a request and returns its id. Ids count from 0, so they collide with the client's.
    pub fn request(&mut self, method: &str, mut params: Value) -> u64 {
        let id = self.requests;
        self.requests += 1;
        params["sessionId"] = json!(self.session);
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        id
    }

    pub fn update(&mut self, kind: &str, mut update: Value) {
        update["sessionUpdate"] = json!(kind);
        let params = json!({"sessionId": self.session, "update": update});
        self.send(&json!({"jsonrpc": "2.0", "method": "session/update", "params": params}));
    }

    pub fn chunk(&mut self, kind: &str, text: &str) {
        self.update(kind, json!({"content": {"type": "text", "text": text}}));
    }
}
