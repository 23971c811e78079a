//! The folders that the agent works in.

use std::path::Path;

use hf_base::{Failure, Result};

/// A folder as an absolute path with no links in it.
pub fn directory(given: &Path) -> Result<String> {
    let unusable = |cause: &dyn std::fmt::Display| {
        Failure::usage(format_args!("cannot work in {}: {cause}", given.display()))
    };
    let path = given.canonicalize().map_err(|error| unusable(&error))?;
    if !path.is_dir() {
        return Err(unusable(&"it is not a directory"));
    }
    path.into_os_string().into_string().map_err(|_| unusable(&"its path is not UTF-8"))
}
