//! Writing the git folder that a command gets in the place of the real one.

use std::io;
use std::path::Path;

use hf_base::Result;

use super::repository::{GitState, OPERATION_FOLDERS, Repository, STASH, read_operation};
use super::run::joined;
use super::scratch::{copy_file, format_settings};
use super::settings::{Settings, setting};
use crate::changes::Head;
use crate::dir::{Dir, Kind, set_mode};
use crate::error::{Context, if_present};
use crate::ignores;
use crate::name::Name;

/// A git folder without this file is not the one that we made.
pub const MARKER: &str = "work-copy";

/// Fills an empty git folder with all but refs and index. `excluded` are paths to ignore as well,
/// and `prefix` is the workspace's path from the top, if it lies below.
pub fn write_settings(
    folder: &Dir,
    repository: &Repository,
    settings: &Settings,
    prefix: &Name,
    excluded: &[Name],
) -> Result<()> {
    let mut config = format_settings(&repository.object_format) + &settings.harmless();
    let ours = [("core.logallrefupdates", "true"), ("gc.auto", "0"), ("maintenance.auto", "false")];
    config.extend(ours.into_iter().map(|(key, value)| setting(key, value)));

    let mut excludes = settings.excludes(repository);
    excludes.extend(joined(excluded.iter().map(ignores::literal), b'\n'));
    for inner in prefix.ancestors().filter(|inner| !inner.is_root()) {
        let above = Some(inner.parent()).filter(|above| !above.is_root());
        excludes.extend(above.as_ref().map(ignores::literal).unwrap_or_default());
        excludes.extend([&b"/*\n!"[..], &ignores::literal(&inner), b"\n"].concat());
    }
    let write = || -> io::Result<()> {
        folder.write(
            MARKER,
            "This git folder is a private one. Its settings and hooks stay here.\n",
        )?;
        folder.write("config", config)?;
        folder.write("info/exclude", excludes)?;
        folder.write("info/attributes", settings.attributes(repository))?;
        folder.make_all(&Name::new("objects/pack"))?;
        let mut allowance = 256 << 20;
        copy_file(&Dir::open(repository.common.path())?, b"shallow", folder, &mut allowance)?;
        folder.remove("hooks")?;
        copy_hooks(&repository.common.path().join("hooks"), &folder.make_folder("hooks", 0o755)?)
    };
    write().cannot("write", "the copy's git folder")
}

/// Hooks run inside the sandbox as they would outside. A link among them stays a link.
fn copy_hooks(from: &Path, to: &Dir) -> io::Result<()> {
    let Some(from) = if_present(Dir::open(from))? else { return Ok(()) };
    for (name, kind) in
        from.list()?.into_iter().filter(|(name, _)| !name.text().ends_with(".sample"))
    {
        if kind == Kind::Link {
            to.make_link(&name, &from.link_target(&name)?)?;
        } else if let Ok(true) = copy_file(&from, name.bytes(), to, &mut (64 << 20)) {
            set_mode(to.file(&name)?, from.stat(&name)?.map_or(0o644, |stat| stat.mode))?;
        }
    }
    Ok(())
}

/// Puts `state` in the place of the folder's refs, HEAD, stash and unfinished operation.
pub fn write_state(folder: &Dir, state: &GitState) -> Result<()> {
    let write = || -> io::Result<()> {
        for name in
            ["refs", "logs/refs", "HEAD.lock", "index.lock"].iter().chain(&OPERATION_FOLDERS)
        {
            let path = Name::new(name);
            folder.make_all(&path.parent())?.remove(path.last())?;
        }
        read_operation(folder)?.keys().try_for_each(|name| folder.remove(name))?;
        folder.make_all(&Name::new("refs/heads"))?;
        folder.make_all(&Name::new("refs/tags"))?;
        let packed = state.refs.iter().map(|(name, id)| format!("{id} {name}"));
        folder.write("packed-refs", joined(packed, b'\n'))?;
        folder.write(
            "HEAD",
            match &state.head {
                Head::Branch(name) => format!("ref: {name}\n"),
                Head::Detached(id) => format!("{id}\n"),
            },
        )?;
        if let Some(newest) = state.stash.last() {
            let (mut log, mut previous) = (String::new(), "0".repeat(newest.id.len()));
            let now = crate::record::now();
            for entry in &state.stash {
                log += &format!("{previous} {} - <-> {now} +0000\t{}\n", entry.id, entry.message);
                previous.clone_from(&entry.id);
            }
            folder.write(format!("logs/{STASH}"), log)?;
            folder.write(STASH, format!("{}\n", newest.id))?;
        }
        state.operation.iter().try_for_each(|(name, content)| folder.write(name, content).map(drop))
    };
    write().cannot("write", "the copy's refs")
}
