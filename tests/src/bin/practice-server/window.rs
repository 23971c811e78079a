//! The practice window and its guards.
//!
//! | Control | When it is used |
//! | --- | --- |
//! | Save | `executed`; a "Saved" label appears |
//! | Flaky | it takes effect, but the receipt is `outcome_unknown` |
//! | Name | `setValue` sets it |
//! | Allow | it offers no operation, so any act is `blocked` |
//!
//! An app called `Broken` answers `backend_error`.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::time::Duration;

use serde_json::{Value, json};

use crate::wire::{INVALID_ARGS, Refusal, bounded, exactly};

pub struct Window {
    apps: Vec<String>,
    effects_file: Option<String>,
    effects: u64,
    is_saved: bool,
    name: String,
    /// The one observation whose handles work.
    live: Option<Value>,
}

fn handle() -> String {
    let [high, low] = [0, 1].map(|half| RandomState::new().hash_one(half));
    format!("{high:016x}{low:016x}")
}

fn receipt(status: &str, reason: &str) -> Result<Value, Refusal> {
    Ok(json!({"status": status, "reason": reason}))
}

impl Window {
    pub fn new(apps: Vec<String>, effects_file: Option<String>) -> Self {
        Window { apps, effects_file, effects: 0, is_saved: false, name: String::new(), live: None }
    }

    pub fn call(&mut self, method: &str, args: &Value) -> Result<Value, Refusal> {
        let (required, optional): (&[&str], &[&str]) = match method {
            "observe" => (&["scope"], &["maxElements"]),
            "act" => (&["scope", "observationId", "action"], &[]),
            "waitForChange" => (&["scope", "revision"], &["timeoutMs"]),
            "settle" => (&["scope", "revision"], &["timeoutMs", "reactionMs", "quietMs"]),
            _ => return Err(Refusal("unknown_method", "Unknown RPC method")),
        };
        let scope = &exactly(args, required, optional)?["scope"];
        let app = exactly(scope, &["app"], &[])?["app"].as_str().ok_or(INVALID_ARGS)?;
        if !self.apps.iter().any(|allowed| allowed == app) {
            return Err(Refusal("scope_denied", "App is not in the configured allowlist"));
        }
        if app == "Broken" {
            return Err(Refusal("backend_error", "Unable to complete guarded request"));
        }
        match method {
            "observe" => Ok(self.observe(scope, bounded(args, "maxElements", 1..=128, 64)?)),
            "act" => self.act(args),
            "waitForChange" => {
                let changed = self.wait(args, bounded(args, "timeoutMs", 0..=60_000, 1000)?)?;
                Ok(json!({"changed": changed, "observation": self.observe(scope, 64)}))
            }
            _ => {
                bounded(args, "quietMs", 0..=60_000, 150)?;
                let timeout = bounded(args, "timeoutMs", 0..=60_000, 2000)?;
                let reacted =
                    self.wait(args, timeout.min(bounded(args, "reactionMs", 0..=60_000, 600)?))?;
                let observation = self.observe(scope, 64);
                Ok(
                    json!({"reacted": reacted, "settled": reacted, "timedOut": false, "observation": observation}),
                )
            }
        }
    }

    fn revision(&self) -> String {
        format!("{:064x}", self.effects)
    }

    /// Nothing but an act changes this window, so a wait for no change runs to its end.
    fn wait(&self, args: &Value, millis: u64) -> Result<bool, Refusal> {
        let changed = args["revision"].as_str().ok_or(INVALID_ARGS)? != self.revision();
        if !changed {
            std::thread::sleep(Duration::from_millis(millis));
        }
        Ok(changed)
    }

    fn observe(&mut self, scope: &Value, most: u64) -> Value {
        let control = |role: &str, label: &str, operations: &[&str]| json!({"id": handle(), "role": role, "label": label, "operations": operations, "source": "ax"});
        let mut name = control("AXTextField", "Name", &["setValue"]);
        name["value"] = self.name[..self.name.floor_char_boundary(160)].into();
        let mut candidates = vec![
            control("AXButton", "Save", &["click", "press"]),
            control("AXButton", "Flaky", &["click", "press"]),
            name,
            control("AXButton", "Allow", &[]),
        ];
        candidates.extend(self.is_saved.then(|| control("AXStaticText", "Saved", &[])));
        let truncated = candidates.len() as u64 > most;
        candidates.truncate(most as usize);
        let observation = json!({
            "scope": scope, "observationId": handle(), "revision": self.revision(),
            "candidates": candidates, "truncated": truncated,
            "changeSource": "polling", "ocrStatus": "disabled",
        });
        self.live.insert(observation).clone()
    }

    fn act(&mut self, args: &Value) -> Result<Value, Refusal> {
        let action = exactly(&args["action"], &["targetId", "operation"], &["text"])?;
        let (target, operation) = (&action["targetId"], &action["operation"]);
        let text = action.get("text").map(|text| text.as_str().filter(|text| text.len() <= 4096));
        let are_strings =
            [&args["observationId"], target, operation].iter().all(|id| id.is_string());
        if !are_strings || text == Some(None) || text.is_some() != (operation == "setValue") {
            return Err(INVALID_ARGS);
        }
        let is_named = |live: &mut Value| {
            live["observationId"] == args["observationId"] && live["scope"] == args["scope"]
        };
        let Some(spent) = self.live.take_if(is_named) else {
            return receipt("stale", "Observation expired or belongs to another scope");
        };
        let mut candidates = spent["candidates"].as_array().into_iter().flatten();
        let Some(control) = candidates.find(|control| control["id"] == *target) else {
            return receipt("blocked", "Unknown observation-scoped target");
        };
        if !control["operations"].as_array().is_some_and(|offered| offered.contains(operation)) {
            return receipt("blocked", "Target does not offer this operation");
        }
        let label = control["label"].as_str().unwrap_or_default();
        self.note_effect(label)
            .map_err(|_| Refusal("backend_error", "Unable to record the effect"))?;
        match label {
            "Flaky" => {
                return receipt(
                    "outcome_unknown",
                    "Effect receipt unavailable; observe before deciding",
                );
            }
            "Name" => self.name = text.flatten().unwrap_or_default().to_owned(),
            _ => self.is_saved = true,
        }
        Ok(json!({"status": "executed"}))
    }

    fn note_effect(&mut self, label: &str) -> std::io::Result<()> {
        self.effects += 1;
        let Some(path) = &self.effects_file else { return Ok(()) };
        File::options()
            .append(true)
            .create(true)
            .open(path)?
            .write_all(format!("{label}\n").as_bytes())
    }
}
