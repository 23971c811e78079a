//! Private copies of a workspace, and applying their changes whole or not at all. It knows no agent
//! and no sandbox: it says, as [`Shown`] entries, what a sandbox must show.
//!
//! | Step | Modules |
//! | --- | --- |
//! | make or refresh a copy | `survey` the workspace, `sync` the files, `slot_git` the git folders |
//! | find its changes, as plain data | `scan`, `git::read` |
//! | judge them | `judge` |
//! | apply or undo them | `reconcile` with the workspace, then `journal` |
//!
//! A copy is hostile input, and its processes may still be running. It is read only through `dir`,
//! which follows no link, and what is judged and applied is a snapshot in `blobs`.

mod aliases;
mod blobs;
mod changes;
mod copy;
mod deliver;
mod dir;
mod durable;
mod error;
mod find;
mod from_commit;
mod git;
mod ignored;
mod ignores;
mod in_place;
mod journal;
mod judge;
mod kept;
mod left_out;
mod listing;
mod manifest;
mod name;
mod overlay;
mod progress;
mod reconcile;
mod record;
mod relocate;
mod report;
mod retention;
mod rules;
mod scan;
mod shape;
mod shown;
mod slot;
mod slot_git;
mod store;
mod survey;
mod sync;

pub use changes::{Commit, Reason};
pub use copy::{Request, WorkCopy};
pub use error::first_few;
pub use from_commit::create;
pub use ignored::IgnoredFolders;
pub use in_place::{InPlace, PrivateGit};
pub use kept::Kept;
pub use listing::Row;
pub use record::About;
pub use relocate::Relocation;
pub use report::{ChangedFile, LeftOutPath, Outcome, Report};
pub use rules::may_be_repository;
pub use shape::Shape;
pub use shown::{Access, Shown};
pub use slot::Placement;
pub use store::{Store, state_folder};
