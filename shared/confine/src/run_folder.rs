//! The private folder of a run: its HOME, its `/tmp`, and whatever else is made for it.
//!
//! The folders of all a user's runs lie in one, which every sandbox hides. A run keeps its own
//! locked, so that the next run can tell one that a KILL has left, and remove it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hf_base::{Failure, Result};
use rustix::fs::StatVfsMountFlags;
use walkdir::WalkDir;

use crate::engine::{Capabilities, cannot};
use crate::inside::toolchains::TOOLCHAINS;
use crate::plan::Plan;
use crate::wildcard;

const KEEP_TIME: Duration = Duration::from_secs(3 * 24 * 60 * 60);
/// How many of the files that are left in `/tmp` are named.
const NAMED_FILES: usize = 3;

/// The subfolders of the user's folder.
const KEPT: &str = "kept";
const SCANS: &str = "scans";

/// A folder on disk that only this run can see. Dropping it removes it.
pub struct RunFolder {
    top: PathBuf,
    _lock: File,
    pub(crate) capabilities: Capabilities,
    /// The folders that are never shown whole.
    pub(crate) homes: Vec<PathBuf>,
    /// What was put here from outside, and so is not the command's work.
    pub(crate) placed: RefCell<BTreeSet<PathBuf>>,
    disposable: RefCell<Vec<String>>,
    numbered: Cell<usize>,
}

impl RunFolder {
    /// Makes the folder, after removing those of runs that are dead.
    pub fn create(plan: &Plan) -> Result<Self> {
        let base = user_folder(&plan.around.run_folders)?;
        let (top, lock) = claim(&base, &plan.workspace)
            .map_err(cannot(format_args!("make a folder in {}", base.display())))?;
        let folder = RunFolder {
            top,
            _lock: lock,
            capabilities: plan.engine.capabilities(),
            homes: plan.around.homes.clone(),
            placed: RefCell::default(),
            disposable: RefCell::default(),
            numbered: Cell::new(0),
        };
        folder.folder("home")?;
        folder.folder("tmp")?;
        Ok(folder)
    }

    /// Where the command's HOME is on disk.
    pub fn home(&self) -> PathBuf {
        self.top.join("home")
    }

    /// Where the command's `/tmp` is on disk.
    pub fn tmp(&self) -> PathBuf {
        self.top.join("tmp")
    }

    /// Makes a subfolder, which the command sees only if an entry shows it.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.top.join(name);
        make_private(&path).map_err(cannot(format_args!("make {}", path.display())))?;
        Ok(path)
    }

    /// Marks the names at the top of `/tmp` that are not worth keeping. `*` is any text.
    pub fn discard_from_tmp(&self, pattern: impl Into<String>) {
        self.disposable.borrow_mut().push(pattern.into());
    }

    /// A path in the folder that has not been given out before.
    pub(crate) fn unused_path(&self) -> PathBuf {
        self.top.join(self.numbered.replace(self.numbered.get() + 1).to_string())
    }

    /// Makes a folder at such a path.
    pub(crate) fn unused_folder(&self) -> Result<PathBuf> {
        let path = self.unused_path();
        make_private(&path).map_err(cannot(format_args!("make {}", path.display())))?;
        Ok(path)
    }

    /// The folder of all this user's runs.
    pub(crate) fn base(&self) -> &Path {
        self.top.parent().unwrap_or(&self.top)
    }

    /// A file that outlives the run, for what was learned about `subject`.
    pub(crate) fn memo(&self, subject: &Path) -> PathBuf {
        self.base().join(SCANS).join(format!("{:016x}", hash(subject)))
    }

    /// For when the last process has ended. If it left files in `/tmp`, moves them to where they
    /// outlast the run, and gives the line that says so.
    pub fn keep_tmp(&self) -> Option<String> {
        let files = left_files(&self.tmp(), &self.placed.borrow(), &self.disposable.borrow());
        let mut names = Vec::from_iter(files.iter().take(NAMED_FILES).map(|it| &**it));
        names.first()?;
        names.extend((files.len() > NAMED_FILES).then_some("..."));
        let names = names.join(", ");
        Some(match keep(&self.tmp(), self.base()) {
            Ok(kept) => {
                format!("what was left in /tmp ({names}) is kept for 3 days in {}", kept.display())
            }
            Err(error) => format!("what was left in /tmp ({names}) cannot be kept: {error}"),
        })
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        self.keep_tmp();
        remove(&self.top);
    }
}

fn hash(path: &Path) -> u64 {
    let mut hasher = DefaultHasher::new();
    path.hash(&mut hasher);
    hasher.finish()
}

/// Makes `path` and the folders above it, for this user alone.
pub(crate) fn make_private(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// The first of `candidates` that is this user's alone, and in which programs can be run.
fn user_folder(candidates: &[PathBuf]) -> Result<PathBuf> {
    let check = |path: &Path| {
        make_private(path)?;
        let found = path.symlink_metadata()?;
        let is_own = found.uid() == rustix::process::geteuid().as_raw();
        if !found.is_dir() || !is_own || found.mode() & 0o077 != 0 {
            return Err(io::Error::other("it is not a folder of this user's with mode 0700"));
        }
        let flags = rustix::fs::statvfs(path)?.f_flag;
        if flags.contains(StatVfsMountFlags::RDONLY) {
            return Err(ErrorKind::ReadOnlyFilesystem.into());
        }
        #[cfg(target_os = "linux")]
        if flags.contains(StatVfsMountFlags::NOEXEC) {
            return Err(io::Error::other("it is mounted with noexec"));
        }
        path.canonicalize()
    };
    let mut causes = Vec::new();
    for path in candidates {
        match check(path) {
            Ok(path) => return Ok(path),
            Err(error) => causes.push(format!("{}: {error}", path.display())),
        }
    }
    Err(Failure::usage(format_args!("no folder for the run's files: {}", causes.join("; ")))
        .advising("name one with HARNESS_FILTERS_SCRATCH"))
}

/// Makes and locks a run's folder. Runs in one workspace get the same path if it is free, since
/// build tools start anew when the path of their cache changes.
fn claim(base: &Path, workspace: &Path) -> io::Result<(PathBuf, File)> {
    let turn = File::open(base)?;
    turn.lock()?;
    remove_stale(base)?;
    let mut number = 0;
    loop {
        let top = base.join(format!("{:06x}-{number}", hash(workspace) & 0xff_ffff));
        match DirBuilder::new().mode(0o700).create(&top) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            made => {
                made?;
                let lock = File::open(&top)?;
                lock.lock()?;
                return Ok((top, lock));
            }
        }
    }
}

/// Removes the folders of dead runs, and the kept files whose time is over.
fn remove_stale(base: &Path) -> io::Result<()> {
    let is_run = |name: &str| {
        name.split_once('-').is_some_and(|(hash, number)| {
            hash.len() == 6
                && u32::from_str_radix(hash, 16).is_ok()
                && number.parse::<u32>().is_ok()
        })
    };
    for entry in base.read_dir()?.flatten() {
        let top = entry.path();
        if entry.file_name().to_str().is_some_and(is_run)
            && let Ok(lock) = File::open(&top)
            && lock.try_lock().is_ok()
        {
            if !left_files(&top.join("tmp"), &BTreeSet::new(), &[]).is_empty() {
                let _ = keep(&top.join("tmp"), base);
            }
            remove(&top);
        }
    }
    for day in base.join(KEPT).read_dir().into_iter().flatten().flatten() {
        let age = day.metadata().and_then(|it| it.modified()).map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > KEEP_TIME) {
            remove(&day.path());
        }
    }
    Ok(())
}

/// The first few files in `tmp` that the command made, and that are no tool's cache.
fn left_files(tmp: &Path, placed: &BTreeSet<PathBuf>, disposable: &[String]) -> Vec<String> {
    let is_disposable = |name: &str| {
        let known = TOOLCHAINS.iter().flat_map(|toolchain| toolchain.temporary).copied();
        known.chain(disposable.iter().map(|it| &**it)).any(|it| wildcard::matches(it, name))
    };
    let _ = fs::set_permissions(tmp, Permissions::from_mode(0o700));
    let walk = WalkDir::new(tmp).min_depth(1).sort_by_file_name().into_iter();
    let walk = walk.filter_entry(|entry| {
        !placed.contains(entry.path())
            && (entry.depth() > 1 || !is_disposable(&entry.file_name().to_string_lossy()))
    });
    let files = walk.filter_map(|entry| match entry {
        Ok(entry) if entry.file_type().is_file() => Some(entry.into_path()),
        Ok(_) => None,
        // A folder that cannot be listed may hold anything.
        Err(error) => error.path().filter(|path| *path != tmp).map(Path::to_owned),
    });
    let name = |path: PathBuf| Some(path.strip_prefix(tmp).ok()?.to_string_lossy().into_owned());
    files.filter_map(name).take(NAMED_FILES + 1).collect()
}

/// Moves `tmp` to the kept folders of today, so that expiry need look only at each day.
fn keep(tmp: &Path, base: &Path) -> io::Result<PathBuf> {
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let day = base.join(KEPT).join(now.split('T').next().unwrap_or_default());
    make_private(&day)?;
    let kept = tempfile::Builder::new().prefix("").tempdir_in(day)?.keep();
    fs::rename(tmp, &kept).map(|()| kept)
}

/// Removes a tree, in which a tool may have made folders read-only, as Go does.
fn remove(top: &Path) {
    if fs::remove_dir_all(top).is_ok() {
        return;
    }
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        let _ = fs::set_permissions(&folder, Permissions::from_mode(0o700));
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(inner.map(|entry| entry.path()));
    }
    // What is still left is tried again by the next run.
    let _ = fs::remove_dir_all(top);
}
