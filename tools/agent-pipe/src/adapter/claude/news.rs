//! What Claude Code reports beside the conversation: retries, limits, servers and models.

use std::collections::HashSet;
use std::time::SystemTime;

use hf_events::Level;
use serde_json::Value;

use crate::adapter::reading::{Lenient, time_at};
use crate::adapter::{Report, Reports};

/// `init` opens every turn, so this remembers what has been told.
#[derive(Default)]
pub struct InitNews {
    model: Option<String>,
    told: HashSet<String>,
}

impl InitNews {
    /// Takes a `system` frame.
    pub fn system(&mut self, frame: &Value, out: &mut Reports) {
        match frame["subtype"].text() {
            "init" => self.init(frame, out),
            "api_retry" => out.notice(Level::Warning, retry(frame)),
            "status" => compaction(frame, out),
            "informational" if frame["level"] != "warning" => {
                out.notice(Level::Info, frame["content"].text());
            }
            "informational" | "model_fallback" | "model_refusal_fallback" => {
                out.notice(Level::Warning, frame["content"].text());
            }
            _ => {}
        }
    }

    fn init(&mut self, frame: &Value, out: &mut Reports) {
        let model = frame["model"].string();
        if let (Some(before), Some(now)) = (std::mem::replace(&mut self.model, model), &self.model)
            && before != *now
        {
            out.notice(Level::Info, format!("the model is now {now}, and was {before}"));
        }
        for server in frame["mcp_servers"].items() {
            if let status @ ("failed" | "needs-auth") = server["status"].text() {
                let name = server["name"].text();
                self.once(format!("the MCP server {name} did not start ({status})"), out);
            }
        }
        if frame["permissionMode"] == "plan" {
            self.once("claude is in plan mode, and nobody here can accept a plan".into(), out);
        }
    }

    fn once(&mut self, message: String, out: &mut Reports) {
        if self.told.insert(message.clone()) {
            out.notice(Level::Warning, message);
        }
    }

    /// Takes a `rate_limit_event`, and returns when the limit lifts if it refuses requests.
    pub fn rate_limit(&mut self, frame: &Value, out: &mut Reports) -> Option<SystemTime> {
        let limit = &frame["rate_limit_info"];
        let state = match limit["status"].text() {
            "rejected" => "is reached",
            "allowed_warning" => "is near",
            _ => return None,
        };
        let resets = time_at(&limit["resetsAt"]);
        let until =
            resets.map(|time| format!(", until {}", humantime::format_rfc3339_seconds(time)));
        self.once(format!("a rate limit {state}{}", until.unwrap_or_default()), out);
        if limit["status"] == "rejected" { resets } else { None }
    }
}

fn retry(frame: &Value) -> String {
    let cause = match &frame["error_status"] {
        Value::Null => frame["error"].text().to_owned(),
        status => format!("HTTP {status}"),
    };
    format!(
        "the model call failed ({cause}); retry {} of {} in {:.0} ms",
        frame["attempt"],
        frame["max_retries"],
        frame["retry_delay_ms"].as_f64().unwrap_or(0.0)
    )
}

fn compaction(frame: &Value, out: &mut Reports) {
    let is_compacting = frame["status"] == "compacting";
    // The status is repeated as the summary grows.
    if is_compacting && frame["compact_output_chars"].as_u64().unwrap_or(0) == 0 {
        out.notice(Level::Info, "claude is compacting the conversation");
    }
    if frame["compact_result"] == "failed" {
        let cause = frame["compact_error"].as_str().unwrap_or("no cause was given");
        out.notice(Level::Warning, format!("the compaction failed: {cause}"));
    }
    out.push(Report::Busy(is_compacting));
}
