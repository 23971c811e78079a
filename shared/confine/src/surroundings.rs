//! The parts of this process's situation that a plan depends on.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::inside::private::is_system_folder;

/// Where systems keep home folders.
const HOME_PLACES: [&str; 5] = ["/home", "/root", "/Users", "/var/root", "/mnt/c/Users"];
/// The accounts from here on are people's, up to `nobody`.
const PEOPLE: std::ops::Range<u32> = 1000..65534;

/// The caller's directory, variables and home folder. Paths are absolute.
#[derive(Clone, Default)]
pub struct Surroundings {
    /// The current directory.
    pub directory: PathBuf,
    /// The whole environment.
    pub variables: BTreeMap<OsString, OsString>,
    /// `HOME`, with links resolved.
    pub real_home: Option<PathBuf>,
    /// That, every other user's, and the folders that hold them.
    pub homes: Vec<PathBuf>,
    /// Every folder in which held processes and agent sessions may have their sockets.
    pub held: Vec<PathBuf>,
    /// Where the runs' private folders may be, the best place first.
    pub run_folders: Vec<PathBuf>,
}

impl Surroundings {
    /// Those of this process.
    pub fn current() -> Self {
        let mut around = Surroundings {
            directory: std::env::current_dir().unwrap_or_default(),
            variables: std::env::vars_os().collect(),
            held: hf_held::socket_folders(),
            ..Surroundings::default()
        };
        let user = rustix::process::geteuid().as_raw();
        let home = around.path("HOME");
        around.real_home = home.as_ref().and_then(|home| home.canonicalize().ok());
        let places = HOME_PLACES.into_iter().map(PathBuf::from).chain(listed_homes(user));
        let real =
            places.filter_map(|place| place.canonicalize().ok()).chain(around.real_home.clone());
        let is_shared = |home: &Path| {
            is_system_folder(home) || home.ends_with("tmp") && home.iter().count() <= 3
        };
        around.homes = real.filter(|home| home.is_dir() && !is_shared(home)).collect();
        around.homes.sort();
        around.homes.dedup();
        // /var/tmp is on a local disk, and leaves a socket's path enough of its length.
        let state = around.path("XDG_STATE_HOME").or(home.map(|home| home.join(".local/state")));
        let own = format!("hf-runs-{user}");
        let folders = [
            around.path("HARNESS_FILTERS_SCRATCH").map(|folder| folder.join(&own)),
            Some(Path::new("/var/tmp").join(&own)),
            state.map(|folder| folder.join("harness-filters/runs")),
            Some(Path::new("/tmp").join(&own)),
        ];
        around.run_folders = folders.into_iter().flatten().collect();
        around
    }

    /// The path that a variable holds.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        let value = self.variables.get(OsStr::new(name)).filter(|value| !value.is_empty())?;
        Some(self.directory.join(value).components().collect())
    }

    /// The absolute paths in a variable that is a list, as `PATH` is.
    pub(crate) fn paths(&self, name: &str) -> Vec<PathBuf> {
        let value =
            self.variables.get(OsStr::new(name)).map(|it| it.as_bytes()).unwrap_or_default();
        let paths =
            value.split(|&byte| byte == b':').map(|path| Path::new(OsStr::from_bytes(path)));
        paths.filter(|path| path.is_absolute()).map(|path| path.components().collect()).collect()
    }

    /// A path from a settings file, if it is absolute or begins with `~/`.
    pub(crate) fn expand_home(&self, path: &str) -> Option<PathBuf> {
        match path.strip_prefix("~/") {
            Some(rest) => Some(self.path("HOME")?.join(rest)),
            None => path.starts_with('/').then(|| path.into()),
        }
    }
}

/// The home folders that `/etc/passwd` gives for people, and for `user`.
fn listed_homes(user: u32) -> Vec<PathBuf> {
    let accounts = std::fs::read("/etc/passwd").unwrap_or_default();
    let home = |line: &str| {
        let mut fields = line.split(':').skip(2);
        let (id, home) = (fields.next()?.parse().ok()?, fields.nth(2)?);
        // A service's home may be /bin or /usr/sbin, and a person's is never there.
        let is_own =
            id == user && !["/bin", "/sbin", "/usr/"].iter().any(|it| home.starts_with(it));
        (is_own || PEOPLE.contains(&id)).then(|| PathBuf::from(home)).filter(|it| it.is_absolute())
    };
    String::from_utf8_lossy(&accounts).lines().filter_map(home).collect()
}
