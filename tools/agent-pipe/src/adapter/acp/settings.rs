//! An agent's own settings files: where they are, how they are read, and how ours are merged in.

use std::path::{Path, PathBuf};

pub use hf_agents::settings::parse;
use hf_base::Result;
use serde_json::Value;

use crate::adapter::HostSystem;
use crate::adapter::reading::{path_of, project_folders};

/// Where a settings file is.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    /// In the agent's own folder.
    User(hf_agents::Place),
    /// At this path from each folder between the top of the checkout and the working one. A last
    /// part of `*.json` stands for each such file there.
    Project(&'static str),
}

impl Place {
    fn paths(self, cwd: &str, host: &dyn HostSystem) -> Vec<PathBuf> {
        match self {
            Place::User(place) => Vec::from_iter(path_of(place, cwd, host)),
            Place::Project(name) => {
                project_folders(cwd, host).iter().map(|it| Path::new(it).join(name)).collect()
            }
        }
    }

    /// The content of each such file that exists.
    pub fn read(self, cwd: &str, host: &dyn HostSystem) -> Result<Vec<(PathBuf, Value)>> {
        let mut found = Vec::new();
        let files = |path: PathBuf| match path.parent() {
            Some(folder) if path.ends_with("*.json") => host
                .list(folder)
                .into_iter()
                .filter(|file| file.extension() == path.extension())
                .collect(),
            _ => vec![path],
        };
        for path in self.paths(cwd, host).into_iter().flat_map(files) {
            found.extend(read(&path, host)?.map(|settings| (path, settings)));
        }
        Ok(found)
    }
}

/// A TOML file, or a JSON file that may have comments. `None` if there is no such file.
pub fn read(path: &Path, host: &dyn HostSystem) -> Result<Option<Value>> {
    host.read(path)?.map(|text| parse(&path.display().to_string(), &text)).transpose()
}

/// Merges `ours` over `theirs`. A list is added to, unless ours is empty, which empties it.
pub fn merge(theirs: &mut Value, ours: Value) {
    match (theirs, ours) {
        (Value::Object(theirs), Value::Object(ours)) => {
            for (key, value) in ours {
                merge(theirs.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(theirs), Value::Array(ours)) if !ours.is_empty() => theirs.extend(ours),
        (theirs, ours) => *theirs = ours,
    }
}

/// Takes out of `ours` whatever would replace a prohibition in `theirs`.
pub fn spare_prohibitions(ours: &mut Value, theirs: &Value) {
    let Value::Object(ours) = ours else { return };
    ours.retain(|key, value| {
        spare_prohibitions(value, &theirs[key]);
        !matches!(theirs[key].as_str(), Some("deny" | "never"))
    });
}
