//! What a turn changed in its private copy. Paths start at the workspace.

use serde::{Deserialize, Serialize};

/// The `changes` of `turn.finished`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Changes {
    /// Whether they are in the workspace. If not, they take in those of earlier turns that are not.
    pub applied: bool,
    pub files: Vec<ChangedFile>,
    pub commits: Vec<NewCommit>,
    pub left_out: Vec<LeftOut>,
}

/// A file or link that differs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    /// `added`, `modified` or `deleted`.
    pub status: String,
}

/// A commit that the workspace did not have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewCommit {
    pub id: String,
    pub subject: String,
}

/// A changed path that stays in the copy, such as an ignored one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    pub path: String,
    pub reason: String,
}
