//! What became of a run's changes, for events and for people.

use std::collections::BTreeMap;

use hf_base::{Code, Failure, Status};
use serde::Serialize;
use serde::ser::SerializeStruct;

use crate::changes::{Changes, Commit, Reason};
use crate::error::first_few;
use crate::name::{Name, is_dot_git};
use crate::record::CopyFolder;

/// Nobody misses these, so only events list them as left out.
const CACHES: [&str; 4] = ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Applied,
    /// Applying was not asked for.
    Kept,
    /// The user has changed these too.
    Conflict(Vec<String>),
    /// The policy refuses these.
    Denied(Vec<String>),
}

#[derive(Clone, Debug, Serialize)]
pub struct ChangedFile {
    pub path: String,
    /// `added`, `modified` or `deleted`.
    pub status: &'static str,
}

#[derive(Clone, Debug, Serialize)]
pub struct LeftOutPath {
    pub path: String,
    pub reason: Reason,
}

/// It serializes as `changes` in `turn.finished`.
#[derive(Clone, Debug)]
pub struct Report {
    pub outcome: Outcome,
    pub files: Vec<ChangedFile>,
    pub commits: Vec<Commit>,
    pub left_out: Vec<LeftOutPath>,
    /// The removed files whose content no commit has.
    pub(crate) lost: Vec<String>,
    /// Refs or the index changed.
    pub(crate) changes_git: bool,
    /// What can be done next.
    pub(crate) advice: String,
}

impl Serialize for Report {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut out = serializer.serialize_struct("Report", 4)?;
        out.serialize_field("applied", &(self.outcome == Outcome::Applied))?;
        out.serialize_field("files", &self.files)?;
        out.serialize_field("commits", &self.commits)?;
        out.serialize_field("left_out", &self.left_out)?;
        out.end()
    }
}

/// The changed files, with all of a new `.git` as one.
pub fn changed_files(changes: &Changes) -> Vec<ChangedFile> {
    let mut files = Vec::new();
    for file in changes.files.iter().filter(|file| !file.path.parent().is_in_git_folder()) {
        let sides = match file.without_folders() {
            Some(change) => (change.before.is_some(), change.after.is_some()),
            None if is_dot_git(file.path.last()) => {
                (file.state.before.is_some(), file.state.after.is_some())
            }
            None => continue,
        };
        let status = match sides {
            (false, _) => "added",
            (true, true) => "modified",
            (true, false) => "deleted",
        };
        files.push(ChangedFile { path: file.path.to_string(), status });
    }
    files
}

impl Report {
    pub(crate) fn new(outcome: Outcome, changes: &Changes, copy: &CopyFolder) -> Report {
        let listed: BTreeMap<&Name, Reason> =
            changes.left_out.iter().map(|it| (&it.listed_as, it.reason)).collect();
        let [undo, diff, apply, branch] =
            ["undo", "diff", "apply", "branch"].map(|verb| copy.command(verb));
        let advice = match outcome {
            Outcome::Applied => format!("{undo} takes it back"),
            Outcome::Kept => format!("see {diff} and {apply}"),
            Outcome::Conflict(_) => {
                format!("{} BRANCH` hands it to git to merge", branch.trim_end_matches('`'))
            }
            Outcome::Denied(_) => format!("{apply} brings the rest"),
        };
        Report {
            outcome,
            files: changed_files(changes),
            commits: changes.repositories.iter().flat_map(|it| it.commits.clone()).collect(),
            left_out: listed
                .into_iter()
                .map(|(path, reason)| LeftOutPath { path: path.to_string(), reason })
                .collect(),
            lost: Vec::new(),
            changes_git: changes.repositories.iter().any(|it| it.is_change()),
            advice,
        }
    }

    /// Such as "2 files and 1 commit". `None` if nothing changed.
    pub fn amount(&self) -> Option<String> {
        let count = |number: usize, noun: &str| {
            (number > 0).then(|| format!("{number} {noun}{}", if number == 1 { "" } else { "s" }))
        };
        let git = count(self.commits.len(), "commit")
            .or(self.changes_git.then(|| "a change in git".to_owned()));
        let parts: Vec<String> = count(self.files.len(), "file").into_iter().chain(git).collect();
        (!parts.is_empty()).then(|| parts.join(" and "))
    }

    /// The first few paths that are left out, and why.
    pub fn left_out_line(&self) -> Option<String> {
        let why = |reason| match reason {
            Reason::Ignored => "ignored",
            Reason::Hidden => "hidden",
            Reason::Link => "leads outside",
            Reason::Special => "special file",
            Reason::Git => "git's own",
            Reason::Denied => "denied",
        };
        let is_cache = |it: &LeftOutPath| {
            it.reason == Reason::Ignored && it.path.split('/').any(|part| CACHES.contains(&part))
        };
        let told = self.left_out.iter().filter(|it| !is_cache(it));
        let paths = first_few(told.map(|it| format!("{} ({})", it.path, why(it.reason))));
        (!paths.is_empty()).then(|| format!("left out: {paths}"))
    }

    /// The line for stderr, if there is anything to say.
    pub fn message(&self) -> Option<String> {
        if let Some(failure) = self.failure() {
            return Some(failure.to_string());
        }
        let is_applied = self.outcome == Outcome::Applied;
        let amount = self.amount();
        let verb = if is_applied { "applied" } else { "the copy keeps" };
        let mut parts: Vec<String> =
            amount.iter().map(|amount| format!("{verb} {amount}")).collect();
        if !self.lost.is_empty() {
            parts.push(format!(
                "removed, with content that was not committed: {}",
                first_few(&self.lost)
            ));
        }
        parts.extend(self.left_out_line().filter(|_| is_applied));
        parts.extend(amount.map(|_| self.advice.clone()));
        (!parts.is_empty()).then(|| parts.join("; "))
    }

    /// Status 1 for a conflict, and 4 for a denial.
    pub fn failure(&self) -> Option<Failure> {
        let (status, code, cause, items) = match &self.outcome {
            Outcome::Applied | Outcome::Kept => return None,
            Outcome::Conflict(items) => (
                Status::No,
                Code::Conflict,
                "nothing was applied, since the workspace has changed too",
                items,
            ),
            Outcome::Denied(items) => (
                Status::Blocked,
                Code::Denied,
                "nothing was applied, since a change is refused",
                items,
            ),
        };
        Some(Failure::new(status, code, cause).quoting(first_few(items)).advising(&self.advice))
    }
}
