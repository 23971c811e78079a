//! Git for a command that works in the workspace itself. Each `.git` is covered by a private one,
//! and what the command did there is applied when it ends.

use std::path::PathBuf;

use hf_base::Result;
use hf_policy::Policy;

use crate::changes::Changes;
use crate::copy::{Purpose, Request, WorkCopy};
use crate::error::{Grace, first_few};
use crate::git::branch::create_ref;
use crate::git::repository::Repository;
use crate::git::write::add_objects;
use crate::manifest::Class;
use crate::report::{Outcome, Report};
use crate::retention;
use crate::shown::Shown;
use crate::slot::Placement;

pub struct InPlace {
    copy: WorkCopy,
    ignored: Vec<PathBuf>,
}

impl InPlace {
    /// For an engine that can show one folder in the place of another.
    pub fn open(tool: &'static str, policy: &Policy, outputs: &[PathBuf]) -> Result<InPlace> {
        let placement = Placement::OwnPath { overlay: false };
        let request = Request { tool, policy, name: None, resume: None, placement, outputs };
        let copy = WorkCopy::start(&request, Purpose::InPlace)?;
        let ignored = copy.slot.manifest.iter().filter(|(_, entry)| entry.class == Class::Lower);
        let ignored = ignored.map(|(path, _)| path.under(&copy.slot.workspace)).collect();
        Ok(InPlace { copy, ignored })
    }

    /// What the sandbox must show, in the place of any other entries at or under these paths.
    pub fn shown(&self) -> Vec<Shown> {
        self.copy.shown()
    }

    /// The folders that a copy would leave out as ignored.
    pub fn ignored(&self) -> &[PathBuf] {
        &self.ignored
    }

    /// Applies what the command did in git. Only a [`Report::failure`] is worth telling.
    pub fn finish(mut self) -> Result<Report> {
        // The files have changed already, so git must follow them even after a signal.
        let _grace = Grace::until_done();
        let mut report = self.copy.apply()?;
        let folder = &self.copy.folder;
        let changes = folder.pending()?;
        match report.outcome {
            Outcome::Conflict(_) => report.advice = self.keep_commits(&changes)?,
            Outcome::Denied(_) => {
                report.advice =
                    "the files are as the command left them, and git is as it was".into()
            }
            Outcome::Applied | Outcome::Kept => {}
        }
        retention::remove(folder).map(|()| report)
    }

    /// Puts a ref on each commit that the command moved one to, and says so.
    fn keep_commits(&self, changes: &Changes) -> Result<String> {
        let (folder, mut made) = (&self.copy.folder, Vec::new());
        for change in changes.repositories.iter().filter(|it| it.is_change()) {
            let repository = Repository::open(change.top.path())?;
            add_objects(&repository, &folder.blobs(), change.pack.after, &change.objects(true))?;
            let refs = change.refs.iter().filter_map(|(name, it)| {
                Some((name.strip_prefix("refs/")?.to_owned(), it.after.as_ref()?))
            });
            let mut kept: Vec<(String, &String)> = refs.collect();
            let is_loose =
                |tip: &&String| change.head.is_change() && !kept.iter().any(|(_, id)| id == tip);
            kept.extend(change.tip.as_ref().filter(is_loose).map(|tip| ("HEAD".to_owned(), tip)));
            let stashed = change.stash.after.iter().filter(|it| !change.stash.before.contains(it));
            kept.extend(
                stashed.enumerate().map(|(number, it)| (format!("stash/{number}"), &it.id)),
            );
            for (name, id) in kept {
                let name = format!("refs/work-copy/{}/{name}", folder.name);
                create_ref(&repository, &name, id)?;
                made.push(name);
            }
        }
        Ok(if made.is_empty() {
            String::new()
        } else {
            format!("the command's commits are kept as {}", first_few(made))
        })
    }
}
