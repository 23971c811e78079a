//! Writing frames. Ids, parameters and results are given as JSON text, and pass as they are.

use std::fmt::{Display, Write};

use hf_base::json::quote;

/// The members around a frame's content.
#[derive(Clone, Copy, PartialEq)]
pub enum Envelope {
    JsonRpc,
    /// JSON-RPC without its `jsonrpc` member.
    Unversioned,
    /// Unversioned, and a request has `args` for `params`.
    Harness,
}

impl Envelope {
    /// A call that expects a reply.
    pub fn request(self, id: impl Display, method: &str, params: Option<&str>) -> String {
        let key = if self == Envelope::Harness { "args" } else { "params" };
        self.frame(Some(&id), &[("method", Some(&quote(method))), (key, params)])
    }

    /// A call that expects none.
    pub fn notification(self, method: &str, params: Option<&str>) -> String {
        self.frame(None, &[("method", Some(&quote(method))), ("params", params)])
    }

    /// The reply to a request that succeeded.
    pub fn result(self, id: impl Display, result: &str) -> String {
        self.frame(Some(&id), &[("result", Some(result))])
    }

    /// The reply to a request that failed.
    pub fn error(self, id: impl Display, code: i32, message: &str, data: Option<&str>) -> String {
        let data = data.map(|data| format!(r#","data":{data}"#)).unwrap_or_default();
        let error = format!(r#"{{"code":{code},"message":{}{data}}}"#, quote(message));
        self.frame(Some(&id), &[("error", Some(&error))])
    }

    fn frame(self, id: Option<&dyn Display>, members: &[(&str, Option<&str>)]) -> String {
        let length: usize = members.iter().filter_map(|(_, value)| value.map(str::len)).sum();
        let mut frame = String::with_capacity(64 + length);
        frame += if self == Envelope::JsonRpc { r#"{"jsonrpc":"2.0","# } else { "{" };
        if let Some(id) = id {
            let _ = write!(frame, r#""id":{id},"#);
        }
        for (key, value) in members.iter().filter_map(|&(key, value)| Some((key, value?))) {
            frame.extend(["\"", key, "\":", value, ","]);
        }
        frame.pop();
        frame + "}"
    }
}
