//! Changed files as a patch. Both sides go into an empty repository, where git compares them.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use hf_base::Result;

use super::run::{Input, records};
use super::scratch::Scratch;
use super::settings::setting;
use crate::blobs::Blobs;
use crate::changes::{FileChange, State};
use crate::error::{Context, check_stop_io};
use crate::name::Name;

pub struct Patch(Scratch);

impl Patch {
    /// Folders and the files of a `.git` are passed over, since no patch can hold them.
    pub fn new(files: &[FileChange], blobs: &Blobs, temporary: &Path) -> Result<Patch> {
        let scratch = Scratch::empty(temporary, "sha1")?;
        scratch.add_settings(
            &(setting("core.compression", "0") + &setting("core.bigfilethreshold", "32m")),
        )?;
        let write = |file: File| -> io::Result<File> {
            let mut stream = BufWriter::new(file);
            for side in ["before", "after"] {
                write!(stream, "commit refs/heads/{side}\ncommitter - <-> 0 +0000\ndata 0\n")?;
                for file in files.iter().filter(|file| !file.path.is_in_git_folder()) {
                    check_stop_io()?;
                    let Some(change) = file.without_folders() else { continue };
                    let state = if side == "before" { change.before } else { change.after };
                    state
                        .map(|state| write_file(&mut stream, &file.path, state, blobs))
                        .transpose()?;
                }
            }
            let mut file = stream.into_inner()?;
            file.rewind().map(|()| file)
        };
        let stream = write(scratch.temporary_file()?).cannot("write", "the patch")?;
        scratch.git.pipe(&["fast-import", "--quiet"], Input::File(stream), None)?;
        Ok(Patch(scratch))
    }

    /// The output of `git diff-tree` with `options`, in a file.
    pub fn show(&self, options: &[&str]) -> Result<File> {
        let mut file = self.0.temporary_file()?;
        let arguments = [&["diff-tree", "-r", "-M"], options, &["before", "after"]].concat();
        let output = file.try_clone().cannot("write", "the patch")?;
        self.0.git.pipe(&arguments, Input::Bytes(b""), Some(output))?;
        file.rewind().map(|()| file).cannot("read", "the patch")
    }

    /// The lines that are added, and those that are removed.
    pub fn lines(&self) -> Result<[u64; 2]> {
        let output = self.0.git.run(&["diff-tree", "-r", "--numstat", "-z", "before", "after"])?;
        let column = |index: usize| {
            let field = |row: &[u8]| {
                str::from_utf8(row.split(|&it| it == b'\t').nth(index)?).ok()?.parse::<u64>().ok()
            };
            records(&output).filter_map(field).sum()
        };
        Ok([column(0), column(1)])
    }
}

pub fn git_mode(state: &State) -> &'static str {
    match state {
        State::Link { .. } => "120000",
        State::File { mode, .. } if mode & 0o100 != 0 => "100755",
        _ => "100644",
    }
}

fn write_file(
    stream: &mut impl Write,
    path: &Name,
    state: &State,
    blobs: &Blobs,
) -> io::Result<()> {
    let quoted: String = path.bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
    writeln!(stream, "M {} inline \"{quoted}\"", git_mode(state))?;
    match state {
        State::File { hash, .. } => {
            let mut content = blobs.open(*hash)?;
            writeln!(stream, "data {}", content.metadata()?.len())?;
            io::copy(&mut content, stream)?;
        }
        State::Link { target } => {
            writeln!(stream, "data {}", target.bytes().len())?;
            stream.write_all(target.bytes())?;
        }
        State::Folder { .. } => {}
    }
    writeln!(stream)
}
