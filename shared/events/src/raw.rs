//! JSON that is carried as it was written.

use std::fmt::{self, Display};

use hf_base::Json;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// An owned JSON value on one line, with its key order and every digit as they came.
///
/// Serde cannot read one inside `flatten`, `tag` or `untagged`, and `json!` rounds its numbers.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Raw(Box<RawValue>);

impl Raw {
    /// `value` as JSON, or `null` if it has no such form.
    pub fn of(value: &impl Serialize) -> Raw {
        Raw(serde_json::value::to_raw_value(value).unwrap_or_default())
    }

    /// The value that `text` spells on one line, or `null` if it spells none.
    pub fn from_text(text: String) -> Raw {
        Raw(RawValue::from_string(text).unwrap_or_default())
    }

    /// The value as it is spelled.
    pub fn text(&self) -> &str {
        self.0.get()
    }

    /// The value, to read in place.
    pub fn json(&self) -> Json<'_> {
        Json::from(&*self.0)
    }

    /// The value as a tree, where numbers may lose digits. `null` if it cannot be built.
    pub fn to_value(&self) -> Value {
        self.json().to_value().unwrap_or_default()
    }
}

impl From<Json<'_>> for Raw {
    fn from(json: Json<'_>) -> Raw {
        Raw::from_text(json.one_line().into_owned())
    }
}

impl From<Value> for Raw {
    fn from(value: Value) -> Raw {
        Raw::of(&value)
    }
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Raw, D::Error> {
        let raw = Raw(Box::deserialize(deserializer)?);
        let spans_lines = memchr::memchr2(b'\n', b'\r', raw.0.get().as_bytes()).is_some();
        Ok(if spans_lines { raw.json().into() } else { raw })
    }
}

/// By spelling: `1.0` is not `1`.
impl PartialEq for Raw {
    fn eq(&self, other: &Raw) -> bool {
        self.0.get() == other.0.get()
    }
}

impl Display for Raw {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0.get())
    }
}
