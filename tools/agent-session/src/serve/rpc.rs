//! One ACP client: its frames in, and ours out.

use std::os::fd::OwnedFd;

use hf_base::flags::Size;
use hf_base::{Failure, Lines, Output, Poll, Result};
use hf_events::{Raw, Reason};
use hf_rpc::Envelope;
use rustix::buffer::spare_capacity;
use rustix::io::Errno;
use serde::Serialize;
use serde_json::{Value, json};

/// JSON-RPC's codes, and ACP's own.
#[derive(Clone, Copy)]
pub enum ErrorCode {
    Parse = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    Internal = -32603,
    AuthenticationRequired = -32000,
    ResourceNotFound = -32002,
}

impl ErrorCode {
    /// The code for an agent that failed for `reason`. Editors offer a login for one of them.
    pub fn of(reason: Option<Reason>) -> ErrorCode {
        match reason {
            Some(Reason::Auth) => ErrorCode::AuthenticationRequired,
            _ => ErrorCode::Internal,
        }
    }
}

/// The `error` of a reply.
pub struct RpcError {
    code: ErrorCode,
    message: String,
    data: Option<Value>,
}

impl RpcError {
    /// An error with no `data`.
    pub fn new(code: ErrorCode, message: impl ToString) -> Self {
        RpcError { code, message: message.to_string(), data: None }
    }

    /// The request cannot be served as it stands.
    pub fn invalid(message: impl ToString) -> Self {
        RpcError::new(ErrorCode::InvalidParams, message)
    }

    /// The same error under another code.
    pub fn with_code(self, code: ErrorCode) -> Self {
        RpcError { code, ..self }
    }

    /// Adds what a program can branch on.
    pub fn with_data(self, data: Value) -> Self {
        RpcError { data: Some(data), ..self }
    }
}

impl From<Failure> for RpcError {
    fn from(failure: Failure) -> Self {
        let data = failure.child_stderr.as_ref().map(|tail| json!({"stderr": tail}));
        RpcError { data, ..RpcError::new(ErrorCode::Internal, failure) }
    }
}

/// What a client sends.
pub struct Inbox {
    source: OwnedFd,
    pub lines: Lines,
}

impl Inbox {
    /// `limit` bounds a frame.
    pub fn new(source: OwnedFd, limit: Size) -> Self {
        Inbox { source, lines: Lines::new(limit) }
    }

    /// Wakes `poll` when there is more.
    pub fn watch(&self, poll: &mut Poll) {
        poll.read(&self.source);
    }

    /// Reads once, if `poll` shows that there is something.
    pub fn pump(&mut self, poll: &Poll) {
        if poll.is_readable(&self.source) {
            let buffer = self.lines.tail();
            buffer.reserve(64 * 1024);
            match rustix::io::read(&self.source, spare_capacity(buffer)) {
                Ok(1..) | Err(Errno::AGAIN | Errno::INTR) => {}
                Ok(0) | Err(_) => self.lines.close(),
            }
        }
    }
}

/// What a client is sent.
pub struct Outbox {
    pub out: Output,
    requests: u64,
}

impl Outbox {
    /// Frames are queued in `out`, which the owner flushes.
    pub fn new(out: Output) -> Self {
        Outbox { out, requests: 0 }
    }

    /// Answers the client's request `id`.
    pub fn reply(&mut self, id: &Raw, outcome: Result<Value, RpcError>) {
        self.out.line(&match outcome {
            Ok(result) => Envelope::JsonRpc.result(id, &result.to_string()),
            Err(RpcError { code, message, data }) => {
                let data = data.map(|data| data.to_string());
                Envelope::JsonRpc.error(id, code as i32, &message, data.as_deref())
            }
        });
    }

    /// Sends a notification.
    pub fn notify(&mut self, method: &str, params: &impl Serialize) {
        self.out.line(&Envelope::JsonRpc.notification(method, Some(Raw::of(params).text())));
    }

    /// Sends a request, and gives its id.
    pub fn request(&mut self, method: &str, params: &impl Serialize) -> u64 {
        self.requests += 1;
        let params = Raw::of(params);
        self.out.line(&Envelope::JsonRpc.request(self.requests, method, Some(params.text())));
        self.requests
    }
}
