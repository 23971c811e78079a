//! A row for each copy.

use std::time::Duration;

use hf_base::Result;

use crate::blobs::Hash;
use crate::changes::{Changes, Reason};
use crate::dir::Dir;
use crate::kept::Kept;
use crate::record::{About, is_applied, load, save};
use crate::report::changed_files;
use crate::retention;
use crate::store::Store;

pub struct Row {
    pub name: String,
    pub workspace: std::path::PathBuf,
    /// `running`, `kept`, `applied` or `undone`.
    pub state: &'static str,
    /// When it was last opened, in seconds since 1970.
    pub time: u64,
    pub about: About,
    pub files: usize,
    /// Those added and those removed. `None` where git cannot count them.
    pub lines: Option<[u64; 2]>,
    pub commits: usize,
    /// How many of its changes are refused.
    pub denied: usize,
    pub has_ignored_changes: bool,
    /// The bytes of disk that it takes.
    pub size: u64,
}

impl Store {
    /// Its copies, after removing what has expired.
    pub fn copies(&self) -> Vec<Kept> {
        retention::tidy(self);
        self.names().iter().filter_map(|name| self.copy(name).ok()?).collect()
    }
}

impl Kept {
    /// `None` if it has just been removed.
    pub fn row(&self) -> Result<Option<Row>> {
        self.read_row()
            .or_else(|failure| if self.folder.path.exists() { Err(failure) } else { Ok(None) })
    }

    fn read_row(&self) -> Result<Option<Row>> {
        let folder = &self.folder;
        let Some(record) = folder.record()? else { return Ok(None) };
        let lock = folder.try_claim(Duration::from_millis(20))?;
        let is_running = lock.is_none();
        let changes = self.summary(!is_running)?;
        drop(lock);
        let (slot, deliveries) = (folder.slot(), folder.deliveries());
        let state = match () {
            () if is_running => "running",
            () if slot.is_some() || !folder.pending()?.is_empty() => "kept",
            () if !deliveries.is_empty() && !deliveries.iter().any(|it| is_applied(it)) => "undone",
            () => "applied",
        };
        let folders = slot.iter().filter(|it| !it.starts_with(&folder.path)).chain([&folder.path]);
        Ok(Some(Row {
            name: folder.name.clone(),
            workspace: folder.store.workspace.clone(),
            state,
            time: record.time,
            about: record.about,
            files: changed_files(&changes).len(),
            commits: changes.repositories.iter().map(|it| it.commits.len()).sum(),
            denied: changes.denials().len(),
            has_ignored_changes: changes.left_out.iter().any(|it| it.reason == Reason::Ignored),
            size: folders.filter_map(|it| Dir::open(it).ok()).map(|it| it.disk_use(0)).sum(),
            lines: self.lines(changes),
        }))
    }

    /// Counting takes git, so the count is kept with a hash of what was counted.
    fn lines(&self, changes: Changes) -> Option<[u64; 2]> {
        if changes.files.is_empty() {
            return Some([0, 0]);
        }
        let (path, key) = (
            self.folder.path.join("lines.json"),
            Hash::of(&serde_json::to_vec(&changes.files).ok()?),
        );
        if let Some((_, lines)) =
            load::<(Hash, [u64; 2])>(&path).ok().flatten().filter(|(old, _)| *old == key)
        {
            return Some(lines);
        }
        let lines = self.patch(changes).and_then(|(patch, _)| patch.lines()).ok()?;
        // Without it, the next listing only counts again.
        let _ = save(&path, &(key, lines));
        Some(lines)
    }
}
