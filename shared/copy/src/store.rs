//! Where copies lie, and the lock by which applies to one workspace take turns.
//!
//! ```text
//! STATE/WORKSPACE-KEY/workspace       a link to the workspace
//!                     copies/NAME/    a record, its changes, and what undo needs
//!                     trees/N/        a copy's files; without `owner`, it waits for the next run
//! ```

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hf_base::{Failure, Result};
use rustix::io::{FdFlags, fcntl_setfd};

use crate::blobs::Hash;
use crate::dir::{Dir, remove_path};
use crate::error::{Context, check_stop};
use crate::journal;
use crate::name::Name;
use crate::slot::{BASE, SPARE_BASE};

/// How many trees wait for reuse.
const SPARE_TREES: usize = 2;

/// The folder that holds every copy. It must be hidden inside a sandbox.
pub fn state_folder() -> Result<PathBuf> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let home = absolute("XDG_STATE_HOME").or_else(|| Some(absolute("HOME")?.join(".local/state")));
    let missing = || {
        Failure::usage("there is no folder for private copies")
            .advising("set HOME or XDG_STATE_HOME")
    };
    Ok(home.ok_or_else(missing)?.join("harness-filters/copies"))
}

pub fn make_private(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).cannot("make", folder.display())
}

pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths
}

/// Takes a lock, or gives up at `limit`.
pub fn lock(path: &Path, is_exclusive: bool, limit: Option<Instant>) -> Result<Option<File>> {
    let file = File::options()
        .append(true)
        .create(true)
        .read(true)
        .open(path)
        .cannot("open", path.display())?;
    loop {
        match if is_exclusive { file.try_lock() } else { file.try_lock_shared() } {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(error)) => return Err(error).cannot("lock", path.display()),
            Err(TryLockError::WouldBlock) if hf_base::has_passed(limit) => return Ok(None),
            Err(TryLockError::WouldBlock) => check_stop()?,
        }
        // A blocking wait could not end on a signal or at the deadline.
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The copies of one workspace.
#[derive(Clone)]
pub struct Store {
    pub(crate) folder: PathBuf,
    pub(crate) workspace: PathBuf,
}

impl Store {
    fn at(workspace: &Path) -> Result<Store> {
        let key = String::from(Hash::of(Name::of(workspace).bytes()));
        let folder = state_folder()?.join(&key[..12]);
        Ok(Store {
            folder: folder.canonicalize().unwrap_or(folder),
            workspace: workspace.to_owned(),
        })
    }

    /// That of `workspace`, an absolute path without links. It is made if it is missing.
    pub(crate) fn make(workspace: &Path) -> Result<Store> {
        let folder = Store::at(workspace)?.folder;
        let advice = "XDG_STATE_HOME must name a folder that can be written";
        ["copies", "trees"]
            .iter()
            .try_for_each(|it| make_private(&folder.join(it)))
            .map_err(|it| it.advising(advice))?;
        match symlink(workspace, folder.join("workspace")) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                Err(error).cannot("write in", folder.display())
            }
            _ => Store::at(workspace),
        }
    }

    /// That of `directory`, or of the nearest folder above it that has copies.
    pub fn find(directory: &Path) -> Result<Option<Store>> {
        let directory = match directory.canonicalize() {
            Ok(real) => real,
            // The copies of a workspace that has been moved or removed can still be dropped.
            Err(error) => {
                let gone =
                    std::path::absolute(directory).ok().map(|it| Store::at(&it)).transpose()?;
                let gone = gone.filter(|store| !store.names().is_empty());
                return gone.map(Some).ok_or_else(|| Failure::usage(error).at(directory.display()));
            }
        };
        for workspace in directory.ancestors() {
            let store = Store::at(workspace)?;
            if !store.names().is_empty() || journal::is_pending(&store) {
                return Ok(Some(store));
            }
        }
        Ok(None)
    }

    /// Those of every workspace.
    pub fn all() -> Result<Vec<Store>> {
        let workspaces = entries(&state_folder()?)
            .into_iter()
            .filter_map(|it| it.join("workspace").read_link().ok());
        workspaces.map(|workspace| Store::at(&workspace)).collect()
    }

    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    pub(crate) fn open_workspace(&self) -> Result<Dir> {
        Dir::open(&self.workspace).cannot("open", self.workspace.display())
    }

    pub(crate) fn names(&self) -> Vec<String> {
        let folders = entries(&self.folder.join("copies"));
        folders.iter().filter_map(|it| Some(it.file_name()?.to_str()?.to_owned())).collect()
    }

    pub(crate) fn copy_folder(&self, name: &str) -> PathBuf {
        self.folder.join("copies").join(name)
    }

    pub(crate) fn temporary(&self, name: &str) -> PathBuf {
        self.copy_folder(name).join("tmp")
    }

    /// Waits for the turn to change the workspace, and first deals with an apply that broke off.
    pub(crate) fn lock_to_change(&self) -> Result<Option<File>> {
        let turn = lock(&self.folder.join("lock"), true, None)?;
        // Git inherits it, so that nobody recovers while a git that has outlived us is at work.
        turn.iter()
            .try_for_each(|it| fcntl_setfd(it, FdFlags::empty()))
            .cannot("lock", "the workspace")?;
        journal::recover(self)?;
        Ok(turn)
    }

    /// Waits until no apply is under way or broken, and keeps any from starting.
    pub(crate) fn lock_to_read(&self) -> Result<Option<File>> {
        loop {
            let turn = lock(&self.folder.join("lock"), false, None)?;
            if !journal::is_pending(self) {
                return Ok(turn);
            }
            drop(turn);
            self.lock_to_change()?;
        }
    }

    /// Finishes or reverses an apply that broke off, if there is one.
    pub fn recover(&self) -> Result<()> {
        if journal::is_pending(self) { self.lock_to_change().map(drop) } else { Ok(()) }
    }

    /// Each tree, with the name of the copy that has it.
    pub(crate) fn trees(&self) -> Vec<(PathBuf, Option<String>)> {
        let owner = |tree: &Path| tree.join("owner").read_link().ok()?.to_str().map(String::from);
        entries(&self.folder.join("trees"))
            .into_iter()
            .map(|tree| (tree.clone(), owner(&tree)))
            .collect()
    }

    /// Keeps the trees from changing owners.
    fn lock_trees(&self) -> Result<Option<File>> {
        lock(&self.folder.join("trees.lock"), true, None)
    }

    /// Takes a tree that waits for reuse, or a new one.
    pub(crate) fn claim_tree(&self, name: &str) -> Result<PathBuf> {
        let _lock = self.lock_trees()?;
        let spare = self.trees().into_iter().filter(|(_, owner)| owner.is_none());
        let unused = (1..).map(|number| self.folder.join(format!("trees/{number}")));
        let mut free = spare.map(|(tree, _)| tree).chain(unused.filter(|it| !it.exists()));
        let tree = free.next().expect("the numbers do not end");
        make_private(&tree)?;
        symlink(name, tree.join("owner")).cannot("write in", tree.display()).map(|()| tree)
    }

    /// Gives up a tree, which is removed if it was never filled, or if enough are waiting.
    pub(crate) fn release_tree(&self, tree: &Path) -> Result<()> {
        let lock = self.lock_trees()?;
        let waiting = self.trees().iter().filter(|(_, owner)| owner.is_none()).count();
        if waiting >= SPARE_TREES || !tree.join(BASE).exists() {
            let moved = self.move_to_trash(tree)?;
            drop(lock);
            let _ = remove_path(&moved);
            return Ok(());
        }
        fs::rename(tree.join(BASE), tree.join(SPARE_BASE))
            .and_then(|()| fs::remove_file(tree.join("owner")))
            .cannot("release", tree.display())
    }

    /// Moves to the trash each tree that `is_unwanted`, given its owner.
    pub(crate) fn trash_trees(
        &self,
        is_unwanted: impl Fn(&Path, Option<&str>) -> bool,
    ) -> Result<()> {
        let _lock = self.lock_trees()?;
        let unwanted =
            self.trees().into_iter().filter(|(tree, owner)| is_unwanted(tree, owner.as_deref()));
        for (tree, _) in unwanted {
            self.move_to_trash(&tree)?;
        }
        Ok(())
    }

    /// Removes a folder. It is renamed first, so that no half of it is ever found.
    pub(crate) fn discard(&self, folder: &Path) -> Result<()> {
        // What is left after a signal goes at the next tidying.
        let _ = remove_path(&self.move_to_trash(folder)?);
        Ok(())
    }

    fn move_to_trash(&self, folder: &Path) -> Result<PathBuf> {
        let trash = self.folder.join("trash");
        make_private(&trash)?;
        let moved =
            trash.join(folder.metadata().cannot("read", folder.display())?.ino().to_string());
        fs::rename(folder, &moved).cannot("remove", folder.display()).map(|()| moved)
    }
}
