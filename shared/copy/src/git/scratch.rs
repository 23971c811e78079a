//! A git folder of our own, with no hook and no filter, in which another's index and objects are read.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use hf_base::Result;
use tempfile::TempDir;

use super::repository::Repository;
use super::run::{Git, Input, joined, line};
use super::settings::setting;
use crate::blobs::{Blobs, Hash};
use crate::dir::{Dir, Kind};
use crate::error::{Context, check_stop_io, if_present};
use crate::name::Name;
use crate::survey::MAX_BYTES;

pub struct Scratch {
    folder: TempDir,
    pub git: Git,
}

/// The first lines of a git folder's settings.
pub fn format_settings(object_format: &str) -> String {
    if object_format == "sha1" {
        return setting("core.repositoryformatversion", "0");
    }
    setting("core.repositoryformatversion", "1")
        + &setting("extensions.objectformat", object_format)
}

impl Scratch {
    /// An empty one in `temporary`, with an empty work tree.
    pub fn empty(temporary: &Path, object_format: &str) -> Result<Scratch> {
        let make = || -> io::Result<TempDir> {
            fs::create_dir_all(temporary)?;
            let folder = TempDir::new_in(temporary)?;
            for inner in ["objects/info", "objects/pack", "refs", "info", "work"] {
                fs::create_dir_all(folder.path().join(inner))?;
            }
            fs::write(folder.path().join("HEAD"), "ref: refs/heads/none\n")?;
            let settings = format_settings(object_format)
                + &setting("core.attributesfile", "/dev/null")
                + &setting("core.excludesfile", "/dev/null");
            fs::write(folder.path().join("config"), settings)?;
            Ok(folder)
        };
        let folder = make().cannot("write in", temporary.display())?;
        Ok(Scratch { git: Git::private(folder.path(), &folder.path().join("work")), folder })
    }

    /// One that borrows the objects of `repository`.
    pub fn beside(temporary: &Path, repository: &Repository) -> Result<Scratch> {
        let scratch = Scratch::empty(temporary, &repository.object_format)?;
        let objects = Name::of(&repository.common.path().join("objects"));
        scratch.write("objects/info/alternates", joined([objects], b'\n'))?;
        if let Ok(shallow) = fs::read(repository.common.path().join("shallow")) {
            scratch.write("shallow", shallow)?;
        }
        Ok(scratch)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn dir(&self) -> Result<Dir> {
        Dir::open_ours(self.folder.path()).cannot("open", self.folder.path().display())
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        fs::write(self.path(name), content).cannot("write", self.path(name).display())
    }

    pub fn add_settings(&self, text: &str) -> Result<()> {
        let old = fs::read_to_string(self.path("config")).cannot("read", "git's settings")?;
        self.write("config", old + text)
    }

    pub fn temporary_file(&self) -> Result<File> {
        tempfile::tempfile_in(self.folder.path()).cannot("write in", self.folder.path().display())
    }

    /// Those of `ids` that it has, or borrows.
    pub fn existing<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> Result<BTreeSet<String>> {
        let ids: BTreeSet<&str> = ids.into_iter().collect();
        let found =
            self.git.feed(&["cat-file", "--batch-check=%(objectname)"], joined(ids, b'\n'))?;
        Ok(line(&found).lines().filter(|id| !id.contains(' ')).map(String::from).collect())
    }

    /// A pack of what `wanted` reaches and `known` does not. `None` if that is nothing.
    pub fn pack(&self, wanted: &[&str], known: &BTreeSet<String>) -> Result<Option<File>> {
        if wanted.iter().all(|id| known.contains(*id)) {
            return Ok(None);
        }
        let mut pack = self.temporary_file()?;
        let output = pack.try_clone().cannot("write", "a pack")?;
        let arguments = ["pack-objects", "-q", "--revs", "--stdout", "--window=0"];
        self.git.pipe(&arguments, Input::Bytes(&revisions(wanted, known)), Some(output))?;
        let mut header = [0; 12];
        let read = pack.rewind().and_then(|()| pack.read_exact(&mut header));
        read.and_then(|()| pack.rewind()).cannot("read", "a pack")?;
        Ok(Some(pack).filter(|_| header[8..] != [0; 4]))
    }

    /// Checks the form, the hash and the links of each object in a pack, and takes them in.
    pub fn receive(&self, blobs: &Blobs, pack: Hash) -> Result<()> {
        let pack = blobs.open(pack).cannot("read", "a kept pack")?;
        self.git.pipe(&["index-pack", "--stdin", "--strict"], Input::File(pack), None).map(drop)
    }
}

/// The input for git's `--stdin` that selects `wanted`, less `known`.
pub fn revisions(wanted: &[&str], known: &BTreeSet<String>) -> Vec<u8> {
    let known = known.iter().map(|id| format!("^{id}"));
    joined(wanted.iter().map(|id| id.to_string()).chain(known), b'\n')
}

/// Copies the file `name`, if there is one, with its time. `allowance` is the bytes that are left.
pub fn copy_file(from: &Dir, name: &[u8], to: &Dir, allowance: &mut u64) -> io::Result<bool> {
    let Some((mut file, metadata)) = if_present(from.file_with_metadata(name))? else {
        return Ok(false);
    };
    *allowance = allowance.checked_sub(metadata.len()).ok_or(io::ErrorKind::FileTooLarge)?;
    let mut copy = to.write(name, b"")?;
    let mut file = (&mut file).take(metadata.len());
    while io::copy(&mut (&mut file).take(16 << 20), &mut copy)? > 0 {
        check_stop_io()?;
    }
    copy.set_modified(metadata.modified()?).map(|()| true)
}

/// Copies the loose objects of one git folder to another, and the files of `objects/pack` whose
/// name ends as one of `endings`.
pub fn copy_objects(from: &Dir, to: &Dir, endings: &[&str]) -> io::Result<()> {
    let Some(from) = if_present(from.folder("objects"))? else { return Ok(()) };
    let to = to.make_folder("objects", 0o755)?;
    let is_hex = |name: &Name| name.bytes().iter().all(u8::is_ascii_hexdigit);
    let mut allowance = MAX_BYTES;
    for (folder, _) in from.list()?.into_iter().filter(|(_, kind)| *kind == Kind::Folder) {
        let is_pack = folder.bytes() == b"pack";
        let inner = if_present(from.folder(&folder))?;
        let Some(inner) = inner.filter(|_| is_pack || folder.bytes().len() == 2) else { continue };
        let target = to.make_folder(&folder, 0o755)?;
        for (name, _) in inner.list()? {
            check_stop_io()?;
            let is_wanted = endings.iter().any(|ending| name.text().ends_with(ending));
            if if is_pack { is_wanted } else { is_hex(&name) } {
                copy_file(&inner, name.bytes(), &target, &mut allowance)?;
            }
        }
    }
    Ok(())
}
