//! A copy's folder: its record, the changes that wait in it, and those that were applied.

use std::fs::{self, File};
use std::io::{BufReader, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use hf_base::{Failure, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::blobs::{Blobs, Hash};
use crate::changes::Changes;
use crate::dir::remove_path;
use crate::durable::{force, force_all};
use crate::error::{Context, if_present};
use crate::store::{self, Store, entries};

const VERSION: u32 = 1;
pub const PENDING: &str = "changes.json";
pub const MARK: &str = "mark.json";
pub const LEFT_OUT: &str = "left-out";
pub const EVENTS: &str = "events.jsonl";
/// A slot that has git folders only, for work in place.
pub const IN_PLACE: &str = "in-place";

/// Seconds since 1970.
pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// Every stored file is this, so that a later release can tell what it has.
#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    data: T,
}

pub fn save<T: Serialize>(path: &Path, data: &T) -> Result<()> {
    save_as(path, data, false)
}

/// As [`save`], and it is on the disk when this returns.
pub fn save_durably<T: Serialize>(path: &Path, data: &T) -> Result<()> {
    save_as(path, data, true)?;
    force_all(path.parent().map(Path::to_owned))
}

fn save_as<T: Serialize>(path: &Path, data: &T, is_durable: bool) -> Result<()> {
    let write = || {
        let next = path.with_extension("next");
        let mut out = BufWriter::new(File::create(&next)?);
        serde_json::to_writer(&mut out, &Versioned { version: VERSION, data })?;
        out.flush()?;
        if is_durable {
            force(out.get_ref())?;
        }
        fs::rename(next, path)
    };
    write().cannot("write", path.display())
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    fn parse<T: DeserializeOwned>(path: &Path) -> Result<Option<Versioned<T>>> {
        let file = if_present(File::open(path)).cannot("read", path.display())?;
        let parsed = file.map(|file| serde_json::from_reader(BufReader::new(file))).transpose();
        parsed.map_err(|error| Failure::bad_data("it is damaged").quoting(error).at(path.display()))
    }
    let parsed = parse::<T>(path);
    let version = match &parsed {
        Ok(stored) => stored.as_ref().map(|it| it.version),
        Err(_) => parse::<serde::de::IgnoredAny>(path)?.map(|it| it.version),
    };
    match version {
        Some(version) if version != VERSION => {
            let cause =
                format_args!("it has version {version}, and this release reads version {VERSION}");
            Err(Failure::bad_data(cause).at(path.display()))
        }
        _ => Ok(parsed?.map(|it| it.data)),
    }
}

/// What `work-copy list` says of the runs in a copy.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    pub agent: Option<String>,
    pub prompt: Option<String>,
    /// The agent's id for the conversation, by which `--resume` finds the copy.
    pub session: Option<String>,
    pub status: Option<String>,
    pub reason: Option<String>,
    pub cost: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    /// The user chose its name, so only `work-copy` applies or removes it.
    pub is_named: bool,
    /// When it was last opened, in seconds since 1970.
    pub time: u64,
    /// No run has closed it since, so `changes.json` may be out of date.
    pub is_open: bool,
    pub about: About,
}

/// One apply, as `applies/NANOSECONDS.applied` or `.undone`.
#[derive(Serialize, Deserialize)]
pub struct Delivery {
    /// What was done to the workspace.
    pub changes: Changes,
    /// What the new branch holds, if that was all.
    pub branched: Option<Changes>,
}

pub struct CopyFolder {
    pub store: Store,
    pub name: String,
    pub path: PathBuf,
}

impl CopyFolder {
    pub fn new(store: &Store, name: &str) -> Result<CopyFolder> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if !(1..=100).contains(&name.len())
            || !name.chars().all(is_plain)
            || name.starts_with(['.', '-'])
        {
            let cause = "a copy's name has up to 100 letters, digits, `.`, `_` and `-`, and begins with neither `.` nor `-`";
            return Err(Failure::usage(cause).quoting(name));
        }
        Ok(CopyFolder { store: store.clone(), name: name.into(), path: store.copy_folder(name) })
    }

    /// One with a new name.
    pub fn unnamed(store: &Store) -> Result<CopyFolder> {
        loop {
            let seed = format!("{:?} {}", SystemTime::now(), std::process::id());
            let folder = CopyFolder::new(
                store,
                &format!("run-{}", &String::from(Hash::of(seed.as_bytes()))[..6]),
            )?;
            match fs::create_dir(&folder.path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => return made.cannot("make", folder.path.display()).map(|()| folder),
            }
        }
    }

    /// Makes it ours, unless another process has it.
    pub fn try_claim(&self, patience: Duration) -> Result<Option<File>> {
        store::lock(&self.path.join("lock"), true, Some(Instant::now() + patience))
    }

    pub fn claim(&self) -> Result<File> {
        // A `list` holds the lock for a moment.
        let in_use =
            || Failure::usage(format_args!("the copy {} is in use by another run", self.name));
        self.try_claim(Duration::from_secs(2))?.ok_or_else(in_use)
    }

    pub fn record(&self) -> Result<Option<Record>> {
        load(&self.path.join("record.json"))
    }

    pub fn save_record(&self, record: &Record) -> Result<()> {
        save(&self.path.join("record.json"), record)
    }

    pub fn blobs(&self) -> Blobs {
        Blobs::of(&self.path)
    }

    pub fn temporary(&self) -> PathBuf {
        self.store.temporary(&self.name)
    }

    /// The folder with its files, if it still has them.
    pub fn slot(&self) -> Option<PathBuf> {
        let owned =
            self.store.trees().into_iter().find(|(_, owner)| owner.as_ref() == Some(&self.name));
        owned
            .map(|(tree, _)| tree)
            .or_else(|| Some(self.path.join(IN_PLACE)).filter(|it| it.exists()))
    }

    /// The changes that were last found in it.
    pub fn pending(&self) -> Result<Changes> {
        Ok(load(&self.path.join(PENDING))?.unwrap_or_default())
    }

    pub fn save_pending(&self, changes: &Changes) -> Result<()> {
        save(&self.path.join(PENDING), changes)
    }

    pub fn mark(&self) -> Result<Option<Changes>> {
        load(&self.path.join(MARK))
    }

    /// The files of its applies, the oldest first.
    pub fn deliveries(&self) -> Vec<PathBuf> {
        let is_done =
            |path: &PathBuf| path.extension().is_some_and(|it| it == "applied" || it == "undone");
        entries(&self.path.join("applies")).into_iter().filter(is_done).collect()
    }

    /// Removes the contents that nothing names any more.
    pub fn drop_unused_blobs(&self) -> Result<()> {
        let mut all = vec![self.pending()?];
        all.extend(self.mark()?);
        for path in self.deliveries() {
            all.extend(
                load::<Delivery>(&path)?
                    .into_iter()
                    .flat_map(|it| [it.changes].into_iter().chain(it.branched)),
            );
        }
        self.blobs()
            .retain(all.iter().flat_map(Changes::hashes))
            .cannot("tidy", self.path.display())
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        remove_path(&self.path.join(name)).cannot("remove", self.path.join(name).display())
    }

    /// The words that run a verb of `work-copy` on it from the current directory.
    pub fn command(&self, verb: &str) -> String {
        let workspace = &self.store.workspace;
        let is_here = std::env::current_dir().is_ok_and(|here| here == *workspace);
        let place = workspace.to_string_lossy().replace('\'', r"'\''");
        let place = if is_here { String::new() } else { format!(" -C '{place}'") };
        format!("`work-copy{place} {verb} {}`", self.name)
    }
}

pub fn is_applied(delivery: &Path) -> bool {
    delivery.extension().is_some_and(|it| it == "applied")
}
