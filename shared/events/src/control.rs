//! The lines on `agent-pipe`'s stdin.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ControlLine {
    #[serde(flatten)]
    pub control: Control,
    /// Comes back as `control_id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Control {
    Prompt { text: String },
    Steer { text: String },
    Interrupt,
}

impl ControlLine {
    pub fn from_value(value: Value) -> serde_json::Result<Self> {
        if !value.is_object() {
            return Err(serde::de::Error::custom(crate::NOT_AN_OBJECT));
        }
        serde_json::from_value(value)
    }
}

impl Control {
    pub fn text(&self) -> Option<&str> {
        match self {
            Control::Prompt { text } | Control::Steer { text } => Some(text),
            Control::Interrupt => None,
        }
    }
}
