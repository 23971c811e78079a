//! File contents, kept under their hash. What is judged, shown and applied is read from here, where
//! no command can change it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::changes::State;
use crate::dir::{Dir, Kind, set_mode};
use crate::error::{check_stop_io, if_present};
use crate::name::Name;

/// The first half of a BLAKE3 hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Hash(pub [u8; 16]);

impl Hash {
    pub fn of(content: &[u8]) -> Hash {
        blake3::hash(content).into()
    }
}

impl From<blake3::Hash> for Hash {
    fn from(whole: blake3::Hash) -> Hash {
        Hash(*whole.as_bytes().first_chunk().expect("32 bytes"))
    }
}

impl From<Hash> for String {
    fn from(hash: Hash) -> String {
        format!("{:032x}", u128::from_be_bytes(hash.0))
    }
}

impl TryFrom<String> for Hash {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Hash, Self::Error> {
        Ok(Hash(u128::from_str_radix(&text, 16)?.to_be_bytes()))
    }
}

/// Copies `from` to `to`, and gives the hash of what was copied.
pub fn copy_hashing(mut from: impl Read, mut to: impl Write) -> io::Result<Hash> {
    let mut hasher = blake3::Hasher::new();
    let mut buffer = [0_u8; 32 << 10];
    loop {
        check_stop_io()?;
        match from.read(&mut buffer)? {
            0 => return Ok(hasher.finalize().into()),
            count => {
                hasher.update(&buffer[..count]);
                to.write_all(&buffer[..count])?;
            }
        }
    }
}

/// Makes the new file `to` share the blocks of `from`, where the file system can.
pub fn share_blocks(from: &File, to: &File) -> bool {
    #[cfg(target_os = "linux")]
    return rustix::fs::ioctl_ficlone(to, from).is_ok();
    #[cfg(not(target_os = "linux"))]
    return (from, to, false).2;
}

/// What is at `path` under `root` now. A special file reads as a file with no known content.
pub fn state_at(root: &Dir, path: &Name) -> io::Result<Option<State>> {
    let Some(folder) = if_present(root.descend(&path.parent()))? else { return Ok(None) };
    let name = path.last();
    let Some(stat) = folder.stat(name)? else { return Ok(None) };
    let mode = stat.mode;
    if_present(match stat.kind {
        Kind::Folder => Ok(State::Folder { mode }),
        Kind::Link => folder.link_target(name).map(|target| State::Link { target }),
        Kind::File => (folder.file(name).and_then(|file| copy_hashing(file, io::sink())))
            .map(|hash| State::File { mode, hash }),
        Kind::Whiteout | Kind::Special => Ok(State::File { mode, hash: Hash::default() }),
    })
}

pub struct Blobs {
    folder: PathBuf,
}

impl Blobs {
    /// Those of the copy whose record is in `folder`.
    pub fn of(folder: &Path) -> Blobs {
        Blobs { folder: folder.join("blobs") }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self, hash: Hash) -> PathBuf {
        self.folder.join(String::from(hash))
    }

    pub fn has(&self, hash: Hash) -> bool {
        self.path(hash).exists()
    }

    pub fn open(&self, hash: Hash) -> io::Result<File> {
        File::open(self.path(hash))
    }

    pub fn add(&self, content: impl Read) -> io::Result<Hash> {
        std::fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        let hash = copy_hashing(content, &mut file)?;
        if !self.has(hash) {
            file.persist(self.path(hash))?;
        }
        Ok(hash)
    }

    /// Keeps the file at `path` under `root`, if it is there, unless `hash` is kept already.
    pub fn keep(&self, root: &Dir, path: &Name, hash: Hash) -> io::Result<()> {
        if !self.has(hash) {
            let file = root.descend(&path.parent()).and_then(|folder| folder.file(path.last()));
            if_present(file)?.map(|file| self.add(file)).transpose()?;
        }
        Ok(())
    }

    /// Makes `state` at the free name `name`. A file gets the present time, so that no build tool
    /// takes it for older than what was built from the file that it replaces.
    pub fn make(&self, state: &State, folder: &Dir, name: &[u8]) -> io::Result<()> {
        match state {
            State::Link { target } => folder.make_link(name, target),
            State::Folder { mode } => set_mode(folder.make_folder(name, 0o700)?, mode | 0o700),
            State::File { mode, hash } => {
                let (mut from, mut to) = (self.open(*hash)?, folder.create(name)?);
                set_mode(&to, *mode)?;
                if !share_blocks(&from, &to) {
                    while io::copy(&mut (&mut from).take(16 << 20), &mut to)? > 0 {
                        check_stop_io()?;
                    }
                }
                Ok(())
            }
        }
    }

    /// Gives `other` these contents too.
    pub fn share(&self, hashes: impl Iterator<Item = Hash>, other: &Blobs) -> io::Result<()> {
        std::fs::create_dir_all(&other.folder)?;
        for hash in hashes.filter(|&hash| self.has(hash)) {
            if !other.has(hash) {
                std::fs::hard_link(self.path(hash), other.path(hash))?;
            }
        }
        Ok(())
    }

    /// Removes all but `needed`.
    pub fn retain(&self, needed: impl Iterator<Item = Hash>) -> io::Result<()> {
        let needed: std::collections::HashSet<PathBuf> =
            needed.map(|hash| self.path(hash)).collect();
        for entry in if_present(self.folder.read_dir())?.into_iter().flatten() {
            let path = entry?.path();
            if !needed.contains(&path) {
                std::fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}
