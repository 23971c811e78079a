//! Makes an index describe the copies of its files, or git would read each of them again.
//!
//! Telling git to look only at sizes and times would not do: the files of one checkout share a
//! time, so it would miss one that is moved over another of its size.

use std::collections::HashMap;
use std::io::{self, Read, Write};

use ring::digest;

use crate::dir::{Dir, Stamp};
use crate::error::if_present;
use crate::manifest::Manifest;

/// Where an entry has its ctime, its inode and its object's id; see gitformat-index(5).
const CTIME: usize = 0;
const INODE: usize = 20;
const ID: usize = 40;
const HEADER: usize = 12;
const IS_EXTENDED: u8 = 0x40;

/// A stamp as an index holds it: the ctime's seconds and nanoseconds, and the inode.
type Fields = [u8; 12];

fn fields(stamp: Stamp) -> Fields {
    let (seconds, nanoseconds) = (stamp.ctime / 1_000_000_000, stamp.ctime % 1_000_000_000);
    let words = [seconds as u32, nanoseconds as u32, stamp.inode as u32].map(u32::to_be_bytes);
    words.as_flattened().try_into().expect("three words")
}

/// Rewrites the index in `folder`, whose time stays. An entry that does not describe a file as it
/// was copied is left alone, so git reads that file.
pub fn restamp(folder: &Dir, object_format: &str, manifest: &Manifest) -> io::Result<()> {
    let Some(mut file) = if_present(folder.file("index"))? else { return Ok(()) };
    let (written, mut index) = (file.metadata()?.modified()?, Vec::new());
    file.read_to_end(&mut index)?;
    let known = manifest.values().filter(|it| it.origin != Stamp::default());
    let copies = HashMap::from_iter(known.map(|it| (fields(it.origin), fields(it.copy))));
    let algorithm =
        if object_format == "sha256" { &digest::SHA256 } else { &digest::SHA1_FOR_LEGACY_USE_ONLY };
    let id_size = algorithm.output_len();
    index.truncate(index.len().saturating_sub(id_size));
    if replace(&mut index, id_size, &copies).is_none() {
        return Ok(());
    }
    folder.remove("index")?;
    let mut file = folder.create("index")?;
    file.write_all(&index)?;
    file.write_all(digest::digest(algorithm, &index).as_ref())?;
    file.set_modified(written)
}

/// `None` for an index of a form that we do not know.
fn replace(index: &mut [u8], id_size: usize, copies: &HashMap<Fields, Fields>) -> Option<()> {
    let word = |at: usize| Some(u32::from_be_bytes(*index.get(at..)?.first_chunk()?));
    let (version, count) = (word(4).filter(|it| (2..=4).contains(it))?, word(8)?);
    let mut start = HEADER;
    for _ in 0..count {
        let entry = index.get_mut(start..)?;
        let flags = ID + id_size;
        let mut size = flags + if entry.get(flags)? & IS_EXTENDED == 0 { 2 } else { 4 };
        if version == 4 {
            // The path begins with how much of the one before it is dropped.
            size += entry.get(size..)?.iter().position(|byte| byte & 0x80 == 0)? + 1;
        }
        size += entry.get(size..)?.iter().position(|&byte| byte == 0)? + 1;
        start += if version == 4 { size } else { size.next_multiple_of(8) };

        let mut origin = Fields::default();
        origin[..8].copy_from_slice(&entry[CTIME..][..8]);
        origin[8..].copy_from_slice(&entry[INODE..][..4]);
        if let Some(copy) = copies.get(&origin) {
            entry[CTIME..][..8].copy_from_slice(&copy[..8]);
            entry[INODE..][..4].copy_from_slice(&copy[8..]);
        }
    }
    Some(())
}
