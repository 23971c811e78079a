//! The workspace as a run has it: the real one, or a private copy.
//!
//! An engine that redirects shows the copy at the workspace's own path. Under any other it has a
//! path of its own, at which the command's directory, words and variables are pointed.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use hf_base::{Failure, Result};
use hf_copy::{
    About, InPlace, Placement, PrivateGit, Relocation, Report, Request, Shown, WorkCopy,
};
use hf_policy::{Protect, WriteScope};

use crate::additions::Additions;
use crate::engine::cannot;
use crate::environment;
use crate::findings::shows_real;
use crate::flags::ConfineFlags;
use crate::layout::{Access, Entry};
use crate::plan::Plan;
use crate::run_folder::make_private;
use crate::view::View;

/// What a tool asks of its run's workspace.
pub struct WorkspaceRequest<'a> {
    /// The tool's name, for the progress line.
    pub tool: &'static str,
    /// For `--copy` and `--in-place`.
    pub flags: &'a ConfineFlags,
    /// Whether it has a copy if neither flag is given.
    pub copies_by_default: bool,
    /// The conversation whose kept copy is to be used, if there is one.
    pub resume: Option<&'a str>,
    /// Where the command starts.
    pub directory: &'a Path,
    /// The files that the run writes from outside, besides those behind stdout and stderr.
    pub outputs: Vec<PathBuf>,
}

/// The default is the real workspace, with nothing to carry out of it.
#[derive(Default)]
pub struct RunWorkspace {
    /// Before `copy`, whose files it may keep mounted.
    view: Option<View>,
    copy: Option<WorkCopy>,
    /// For work in place.
    git: Option<PrivateGit>,
    /// Its changes reach the workspace only through `work-copy`.
    is_named: bool,
    relocation: Option<Relocation>,
}

impl RunWorkspace {
    /// Makes or opens the copy, if the run is to have one, and puts it among the `additions`.
    pub fn open(plan: &Plan, request: WorkspaceRequest, additions: &mut Additions) -> Result<Self> {
        let (name, scope) = (request.flags.copy.as_deref(), plan.policy.write_scope());
        if name.is_some() && request.flags.in_place {
            return Err(Failure::usage("--copy and --in-place cannot be used together"));
        }
        let wants_copy = request.copies_by_default && !request.flags.in_place;
        if name.is_none() && scope == WriteScope::Nothing {
            hide_copies(additions);
            return Ok(RunWorkspace::default());
        }
        let mut policy = plan.policy.clone();
        for path in &plan.guarded {
            policy.protect(path, "a file of the run", Protect::PossibleWrites);
        }
        let outputs = [request.outputs, files_behind_streams(), closed_paths(plan, additions)];
        let (tool, resume, outputs) = (request.tool, request.resume, &outputs.concat());
        if name.is_none() && !wants_copy {
            let can_redirect = plan.engine.capabilities().redirects;
            return Ok(Self::in_place(
                InPlace::open(tool, &policy, outputs, can_redirect)?,
                additions,
            ));
        }
        let placement = placement(plan)?;
        let copy =
            WorkCopy::open(&Request { tool, policy: &policy, name, resume, placement, outputs })?;

        hide_copies(additions);
        let shown = copy.shown();
        let is_layered = shown.iter().any(|it| it.lower.is_some());
        show(shown, scope != WriteScope::Nothing, additions);
        hide_targets(plan, &copy.hidden(), additions);
        additions.hidden_from_copy = copy.hidden();
        additions.unsearched.insert(plan.workspace.clone());
        additions.warnings.extend_from_slice(copy.warnings());
        let relocation = (placement == Placement::OtherPath).then(|| Relocation {
            workspace: plan.workspace.clone(),
            copy: copy.directory().to_owned(),
        });
        if relocation.is_some() {
            additions.point_at_caches(copy.root());
        }
        let view = is_layered.then(|| View::new(copy.root(), &plan.workspace)).transpose();
        let view = view.map_err(cannot("open the copy"))?;
        let workspace = RunWorkspace {
            view,
            copy: Some(copy),
            git: None,
            is_named: name.is_some(),
            relocation,
        };
        workspace.point_at_copy(plan, request.directory, additions);
        Ok(workspace)
    }

    fn in_place(found: InPlace, additions: &mut Additions) -> Self {
        hide_copies(additions);
        if let Some(git) = &found.git {
            show(git.shown(), true, additions);
        }
        additions.tree.entries.extend(std::mem::take(&mut additions.generated));
        additions.ignored = found.ignored.map(Into::into);
        additions.sealed = found.sealed;
        additions.warnings.extend(found.warnings);
        RunWorkspace { view: None, copy: None, git: found.git, is_named: false, relocation: None }
    }

    /// The copy's name, if there is a copy.
    pub fn name(&self) -> Option<&str> {
        self.copy.as_ref().map(WorkCopy::name)
    }

    /// The workspace's path and the copy's, if the copy has one of its own inside.
    pub fn other_paths(&self) -> Option<(&Path, &Path)> {
        self.relocation.as_ref().map(|it| (&*it.workspace, &*it.copy))
    }

    /// Where this user's processes outside find the copy's files, as the command sees them.
    pub fn view(&self) -> Option<PathBuf> {
        self.view.as_ref().map(View::path).or_else(|| Some(self.copy.as_ref()?.root().to_owned()))
    }

    /// The file to read from outside for `path`, as the command names it. A link in the copy is
    /// not followed out of it: for that, and for what the copy lacks, this is the workspace's file.
    pub fn on_disk(&self, path: &Path) -> PathBuf {
        let Some(copy) = &self.copy else { return path.to_owned() };
        let Ok(inner) = path.strip_prefix(copy.directory()) else { return path.to_owned() };
        let workspace = self.other_paths().map_or(copy.directory(), |(workspace, _)| workspace);
        let own = copy.root().join(inner).canonicalize().ok();
        let own = own.filter(|it| it.starts_with(copy.root()) && (it.is_file() || it.is_dir()));
        own.unwrap_or_else(|| workspace.join(inner))
    }

    /// `word`, with the copy's path wherever it has the workspace's.
    pub fn relocate(&self, word: &OsStr) -> OsString {
        match &self.relocation {
            Some(relocation) if !Path::new(word).starts_with(&relocation.copy) => {
                OsString::from_vec(relocation.text(word.as_bytes().to_owned()))
            }
            _ => word.to_owned(),
        }
    }

    /// Changes what `work-copy list` says of the copy.
    pub fn describe(&mut self, change: impl FnOnce(&mut About)) -> Result<()> {
        self.copy.as_mut().map_or(Ok(()), |copy| copy.describe(change))
    }

    /// The words for the agent, if a resumed copy had changes that were set aside.
    pub fn take_note(&mut self) -> Option<String> {
        self.copy.as_mut()?.take_note()
    }

    /// Takes in what the user has changed. Gives the words for the agent, if some of its changes
    /// were set aside.
    pub fn refresh(&mut self) -> Result<Option<String>> {
        self.git.as_mut().map(PrivateGit::refresh).transpose()?;
        let mounted = self.view.as_ref().filter(|view| view.is_mounted()).map(View::path);
        self.copy.as_mut().map_or(Ok(None), |copy| copy.refresh(mounted.as_deref()))
    }

    /// Finds the copy's changes, and applies them if that is wanted and the copy has no name. In
    /// place, what was done in git is always applied, as the files are.
    pub fn settle(&mut self, apply: bool) -> Result<Option<Report>> {
        self.git.as_mut().map_or(Ok(None), PrivateGit::apply)?.map_or(Ok(()), Err)?;
        let applies = apply && !self.is_named;
        self.copy.as_mut().map(|it| if applies { it.apply() } else { it.changes() }).transpose()
    }

    /// For when the last process has gone. Gives a line for stderr, if the copy keeps changes that
    /// no report has told of, or if something that was done in git in place is left out.
    pub fn close(&mut self) -> Result<Option<String>> {
        self.view = None;
        match self.git.take() {
            Some(git) => git.finish(),
            None => self.copy.take().map_or(Ok(None), WorkCopy::close),
        }
    }

    /// A process has started inside; or with `None`, the last has gone and another is to start.
    pub(crate) fn follow(&mut self, pid: Option<i32>) {
        if let Some(view) = &mut self.view {
            view.follow(pid);
        }
    }

    fn point_at_copy(&self, plan: &Plan, directory: &Path, additions: &mut Additions) {
        if self.relocation.is_none() {
            return;
        }
        let mut variables = environment::filter(plan).variables;
        let added = additions.variables.iter().map(|(name, value)| (&**name, value.as_deref()));
        environment::change(&mut variables, added);
        for (name, value) in variables {
            let moved = self.relocate(&value);
            if moved != value {
                additions.set(name, moved);
            }
        }
        let directory = self.relocate(directory.as_os_str());
        additions.set("PWD", &directory);
        additions.directory = Some(directory.into());
    }
}

/// A run that failed before its command started has a copy to give back.
impl Drop for RunWorkspace {
    fn drop(&mut self) {
        let _ = self.close();
    }
}

/// The regular files that this process's stdout and stderr lead to.
pub fn files_behind_streams() -> Vec<PathBuf> {
    #[cfg(target_os = "macos")]
    let paths = [rustix::stdio::stdout(), rustix::stdio::stderr()]
        .map(|stream| Some(OsString::from_vec(rustix::fs::getpath(stream).ok()?.into()).into()));
    #[cfg(not(target_os = "macos"))]
    let paths = ["/proc/self/fd/1", "/proc/self/fd/2"].map(|link| std::fs::read_link(link).ok());
    paths
        .into_iter()
        .flatten()
        .filter(|path: &PathBuf| path.is_absolute() && path.is_file())
        .collect()
}

fn placement(plan: &Plan) -> Result<Placement> {
    let capabilities = plan.engine.capabilities();
    if !capabilities.redirects {
        return Ok(Placement::OtherPath);
    }
    let copies = hf_copy::state_folder()?;
    let copies = make_private(&copies).and_then(|()| copies.canonicalize());
    let overlay = copies.is_ok_and(|copies| capabilities.can_overlay(&copies, &plan.workspace));
    Ok(Placement::OwnPath { overlay })
}

/// What the sandbox closes in the workspace, besides what the rules hide. The copy must lack it.
fn closed_paths(plan: &Plan, additions: &Additions) -> Vec<PathBuf> {
    let entries = additions.tree.entries_below(&plan.workspace);
    let closed = entries.filter(|(_, entry)| entry.access == Access::Hidden || !entry.is_real());
    let closed = closed.map(|(path, _)| path.to_owned());
    closed.chain(plan.hidden.iter().chain(&plan.closed_stores).cloned()).collect()
}

/// One run must not read or change the copy of another, nor what `undo` would put back.
fn hide_copies(additions: &mut Additions) {
    if let Some(copies) = hf_copy::state_folder().ok().and_then(|it| it.canonicalize().ok()) {
        additions.add(copies, Entry::hidden());
    }
}

/// Puts the copy's entries in the place of those that show the real files there.
fn show(shown: Vec<Shown>, is_writable: bool, additions: &mut Additions) {
    additions.tree.entries.retain(|path, entry| {
        !entry.is_real() || !shown.iter().any(|it| path.starts_with(&it.path))
    });
    for Shown { path, access, source, lower } in shown {
        let access = match access {
            hf_copy::Access::Hidden => Access::Hidden,
            hf_copy::Access::Writable if is_writable => Access::Writable,
            hf_copy::Access::Writable | hf_copy::Access::ReadOnly => Access::ReadOnly,
        };
        additions.add(path, Entry { access, source, lower: Vec::from_iter(lower) });
    }
}

/// A hidden file may be a link, whose target outside the workspace is to be hidden too.
fn hide_targets(plan: &Plan, hidden: &[PathBuf], additions: &mut Additions) {
    let targets = hidden.iter().filter_map(|path| path.canonicalize().ok());
    for target in targets.filter(|target| !target.starts_with(&plan.workspace)) {
        if !target.starts_with("/dev") && shows_real(&additions.tree, &target) {
            additions.add(target, Entry::hidden());
        }
    }
}
