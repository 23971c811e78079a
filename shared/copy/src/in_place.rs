//! Git for a command that works in the workspace itself. Each `.git` is covered by a private one,
//! and what the command did there is applied as a copy's changes are.

use std::path::{Path, PathBuf};

use hf_base::{Failure, Result};
use hf_policy::Policy;

use crate::changes::Changes;
use crate::copy::{Purpose, Request, WorkCopy};
use crate::error::{Grace, first_few, is_stop};
use crate::git::branch::create_ref;
use crate::git::repository::Repository;
use crate::git::write::add_objects;
use crate::ignored::IgnoredFolders;
use crate::manifest::Class;
use crate::name::Name;
use crate::report::Outcome;
use crate::retention;
use crate::rules::{Rules, within};
use crate::shape::has_shape;
use crate::shown::Shown;
use crate::slot::Placement;
use crate::survey::{Survey, Way};

/// What a run in place needs to know of its workspace.
#[derive(Default)]
pub struct InPlace {
    /// `None` if there is no repository, or git may not be changed.
    pub git: Option<PrivateGit>,
    pub ignored: Option<IgnoredFolders>,
    /// The settings and hooks of the folders that have the shape of a git folder, and another name.
    pub sealed: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl InPlace {
    /// `can_redirect` says whether the sandbox can show one folder in the place of another. Without
    /// any of this the sandbox is only stricter, so a failure is a warning.
    pub fn open(
        tool: &'static str,
        policy: &Policy,
        outputs: &[PathBuf],
        can_redirect: bool,
    ) -> Result<InPlace> {
        let mut found = InPlace::default();
        let placement = Placement::OwnPath { overlay: false };
        let request = Request { tool, policy, name: None, resume: None, placement, outputs };
        match found.fill(&request, can_redirect) {
            Err(failure) if is_stop(&failure) => return Err(failure),
            Err(failure) => found.warnings.push(format!("git can change nothing: {failure}")),
            Ok(()) => {}
        }
        Ok(found)
    }

    fn fill(&mut self, request: &Request, can_redirect: bool) -> Result<()> {
        let (policy, workspace) = (request.policy, Path::new(request.policy.workspace().root()));
        let rules = Rules::new(policy, &within(workspace, request.outputs));
        let mut survey = Survey::take(workspace, &rules, &|_| Way::Skip, false)?;
        self.ignored = Some(IgnoredFolders::of(workspace, &mut survey));
        survey.root.each(&Name::default(), &mut |path, node| {
            let has =
                |name: &str| node.children.iter().any(|it| it.name.bytes() == name.as_bytes());
            if node.class == Class::Source && has_shape(has) && policy.guards_git() {
                self.sealed
                    .extend(["config", "hooks"].map(|name| path.join(name).under(workspace)));
            }
        });
        // A commit hook works on an index and a message that only the real git folder has.
        let is_in_hook = std::env::var_os("GIT_INDEX_FILE").is_some();
        if can_redirect && !is_in_hook && policy.may_change_git() && !survey.repositories.is_empty()
        {
            let copy = WorkCopy::start(request, Purpose::InPlace, Some(survey))?;
            self.git = Some(PrivateGit { copy, conflicts: 0, left_out: None });
        }
        Ok(())
    }
}

pub struct PrivateGit {
    copy: WorkCopy,
    conflicts: u32,
    /// What the last apply did not bring, such as settings and remote-tracking refs.
    left_out: Option<String>,
}

impl PrivateGit {
    /// What the sandbox must show, in the place of any other entries at or under these paths.
    pub fn shown(&self) -> Vec<Shown> {
        self.copy.shown()
    }

    /// Applies what has been done in git so far, and gives the conflict or the denial if there is one.
    pub fn apply(&mut self) -> Result<Option<Failure>> {
        // The files have changed already, so git must follow them even after a signal.
        let _grace = Grace::until_done();
        let mut report = self.copy.apply().map_err(Failure::without_advice)?;
        self.left_out = report.left_out_line();
        match report.outcome {
            Outcome::Conflict(_) => {
                report.advice = self.keep_commits(&self.copy.folder.pending()?)?
            }
            Outcome::Denied(_) => report.advice = "the files are as the command left them".into(),
            Outcome::Applied | Outcome::Kept => return Ok(None),
        }
        self.copy.refresh(None)?;
        Ok(report.failure().map(|failure| failure.at("git")))
    }

    /// Takes in what the user has done in git, before a later turn.
    pub fn refresh(&mut self) -> Result<()> {
        self.copy.refresh(None).map(drop)
    }

    /// For when the command has ended. If git itself fails, the copy is kept, with the commits.
    /// It gives a line for stderr if something was left out.
    pub fn finish(mut self) -> Result<Option<String>> {
        let retry = self.copy.folder.command("apply");
        let refusal = self.apply().map_err(|it| {
            it.advising(format_args!("{retry} brings what the command did in git"))
        })?;
        let _grace = Grace::until_done();
        retention::remove(&self.copy.folder)?;
        refusal.map_or(Ok(self.left_out), Err)
    }

    /// Puts a ref on each commit that the command moved one to, and says so.
    fn keep_commits(&mut self, changes: &Changes) -> Result<String> {
        self.conflicts += 1;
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
            kept.extend(
                change.tip.as_ref().filter(is_loose).map(|tip| ("detached".to_owned(), tip)),
            );
            let stashed = change.stash.after.iter().filter(|it| !change.stash.before.contains(it));
            kept.extend(
                stashed.enumerate().map(|(number, it)| (format!("stash/{number}"), &it.id)),
            );
            for (name, id) in kept {
                let name = format!("refs/work-copy/{}-{}/{name}", folder.name, self.conflicts);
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
