//! What a copy held when it was last in step with the workspace: an entry for each path.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write};
use std::path::Path;

use crate::blobs::Hash;
use crate::changes::State;
use crate::dir::Stamp;
use crate::error::if_present;
use crate::name::Name;

const HEADER: &[u8] = b"harness-filters manifest 1\n";

/// How a path of the workspace is present in the copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Copied, and its changes come out.
    Source,
    /// Copied, without a hash, and its changes are left out.
    Ignored,
    /// Ignored, and shown by the overlay's lower layer.
    Lower,
    /// Ignored, and too large to copy.
    ReadOnly,
    /// Absent.
    Hidden,
    /// A `.git`, in whose place the copy has a generated one.
    Git,
}

const CLASSES: [Class; 6] =
    [Class::Source, Class::Ignored, Class::Lower, Class::ReadOnly, Class::Hidden, Class::Git];

#[derive(Clone, Debug)]
pub struct Entry {
    pub class: Class,
    pub state: State,
    /// Of the workspace's file. The default matches nothing, so that contents are compared.
    pub origin: Stamp,
    /// Of the copy's file.
    pub copy: Stamp,
    pub is_tracked: bool,
    /// Set by a walk that has met it.
    pub is_seen: bool,
}

impl Entry {
    pub fn new(class: Class, state: State) -> Entry {
        let (origin, copy) = Default::default();
        Entry { class, state, origin, copy, is_tracked: false, is_seen: true }
    }

    /// For a path whose content is not compared.
    pub fn bare(class: Class) -> Entry {
        Entry::new(class, State::Folder { mode: 0 })
    }
}

pub type Manifest = BTreeMap<Name, Entry>;

/// Marks `path`, and all below it, as met.
pub fn see_tree(manifest: &mut Manifest, path: &Name) {
    manifest.range_mut(path.contents()).for_each(|(_, entry)| entry.is_seen = true);
    if let Some(entry) = manifest.get_mut(path) {
        entry.is_seen = true;
    }
}

pub fn save(manifest: &Manifest, path: &Path) -> io::Result<()> {
    fn name(out: &mut impl Write, name: &Name) -> io::Result<()> {
        out.write_all(name.bytes())?;
        out.write_all(&[0])
    }
    let next = path.with_extension("next");
    let mut out = BufWriter::new(File::create(&next)?);
    out.write_all(HEADER)?;
    for (path, entry) in manifest {
        name(&mut out, path)?;
        let (kind, mode) = match entry.state {
            State::File { mode, .. } => (b'f', mode),
            State::Folder { mode } => (b'd', mode),
            State::Link { .. } => (b'l', 0),
        };
        out.write_all(&[entry.class as u8, kind, u8::from(entry.is_tracked)])?;
        out.write_all(&mode.to_le_bytes())?;
        for stamp in [entry.origin, entry.copy] {
            out.write_all(&stamp.inode.to_le_bytes())?;
            out.write_all(&stamp.ctime.to_le_bytes())?;
        }
        match &entry.state {
            State::File { hash, .. } => out.write_all(&hash.0)?,
            State::Link { target } => name(&mut out, target)?,
            State::Folder { .. } => {}
        }
    }
    out.flush()?;
    std::fs::rename(next, path)
}

/// An empty one if there is no file.
pub fn load(path: &Path) -> io::Result<Manifest> {
    fn take<const N: usize>(from: &mut impl Read) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        from.read_exact(&mut bytes).map(|()| bytes)
    }
    fn name(from: &mut impl BufRead) -> io::Result<Name> {
        let mut bytes = Vec::new();
        from.read_until(0, &mut bytes)?;
        Ok(Name::new(bytes.strip_suffix(&[0]).ok_or(ErrorKind::UnexpectedEof)?))
    }
    fn stamp(from: &mut impl Read) -> io::Result<Stamp> {
        Ok(Stamp { inode: u64::from_le_bytes(take(from)?), ctime: i64::from_le_bytes(take(from)?) })
    }
    let mut manifest = Manifest::new();
    let Some(file) = if_present(File::open(path))? else { return Ok(manifest) };
    let from = &mut BufReader::new(file);
    if take::<{ HEADER.len() }>(from)? != HEADER {
        return Err(ErrorKind::InvalidData.into());
    }
    while !from.fill_buf()?.is_empty() {
        let path = name(from)?;
        let [class, kind, tracked] = take(from)?;
        let class = *CLASSES.get(usize::from(class)).ok_or(ErrorKind::InvalidData)?;
        let mode = u16::from_le_bytes(take(from)?);
        let (origin, copy) = (stamp(from)?, stamp(from)?);
        let state = match kind {
            b'f' => State::File { mode, hash: Hash(take(from)?) },
            b'l' => State::Link { target: name(from)? },
            _ => State::Folder { mode },
        };
        manifest.insert(
            path,
            Entry { class, state, origin, copy, is_tracked: tracked != 0, is_seen: false },
        );
    }
    Ok(manifest)
}
