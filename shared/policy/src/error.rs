//! The one error of this crate.

use std::fmt;

/// A rule, a policy file or a workspace that cannot be used. It prints as a whole message.
#[derive(Debug)]
pub struct PolicyError(pub(crate) String);

impl fmt::Display for PolicyError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for PolicyError {}
