//! The lines on `agent-pipe`'s stdin.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One line of input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ControlLine {
    #[serde(flatten)]
    pub control: Control,
    /// Comes back as `control_id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Value>,
}

/// What a control line asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Control {
    Prompt {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<ImageSource>,
    },
    Steer {
        text: String,
    },
    Interrupt {
        /// What the turn has changed in its copy is applied, as if it had completed.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        apply: bool,
    },
}

/// An image of a prompt. Its format is known by its content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = r#"an image is a path, or {"data":BASE64}"#)]
pub enum ImageSource {
    Path(String),
    Inline { data: String },
}

impl ControlLine {
    /// Fails unless `value` is an object with a known `type`.
    pub fn from_value(value: Value) -> serde_json::Result<Self> {
        if !value.is_object() {
            return Err(serde::de::Error::custom(crate::NOT_AN_OBJECT));
        }
        serde_json::from_value(value)
    }
}

impl Control {
    /// The text of a prompt or a steer.
    pub fn text(&self) -> Option<&str> {
        match self {
            Control::Prompt { text, .. } | Control::Steer { text } => Some(text),
            Control::Interrupt { .. } => None,
        }
    }
}
