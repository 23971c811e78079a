//! The name under which something is held.

use std::fmt::{self, Display};
use std::str::FromStr;

/// Safe as a file name: it cannot lead out of the folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name(String);

impl Name {
    /// The name as it was typed.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain =
            text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        if text.is_empty() || !is_plain || text.starts_with(['.', '-']) {
            return Err(
                "a name is letters, digits, dots, dashes and underscores, and starts with no dot or dash",
            );
        }
        Ok(Name(text.to_owned()))
    }
}

impl Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
