//! Finding the folder in which an agent keeps one workspace's conversations.

use std::path::{Path, PathBuf};

use hf_agents::WorkspaceFolder;

/// Past this, a dashed name is cut and gets an ending of the agent's own.
const MAX_DASHED: usize = 200;

/// The name of the folder in `top` for `workspace`. It need not exist yet.
pub fn folder_of(naming: WorkspaceFolder, top: &Path, workspace: &Path) -> PathBuf {
    let path = workspace.to_string_lossy();
    let existing = || top.read_dir().into_iter().flatten().flatten().map(|it| it.file_name());
    match naming {
        WorkspaceFolder::NamedIn(_) => PathBuf::new(),
        WorkspaceFolder::Dashed => {
            let name = dashed(&path);
            let Some(start) = name.get(..MAX_DASHED).filter(|_| name.len() > MAX_DASHED) else {
                return name.into();
            };
            let ending = base36(java_hash(&path).unsigned_abs());
            let whole = existing().find(|other| *other == *name);
            whole.map_or_else(|| format!("{start}-{ending}").into(), PathBuf::from)
        }
        WorkspaceFolder::Fenced => {
            format!("--{}--", path.trim_start_matches('/').replace(['/', '\\', ':'], "-")).into()
        }
        WorkspaceFolder::Hashed => {
            let name = slug(workspace, "._-");
            let name = name.get(..40).unwrap_or(&name).trim_matches('-');
            let digest = ring::digest::digest(&ring::digest::SHA256, path.as_bytes());
            let hash = String::from_iter(digest.as_ref()[..6].iter().map(|it| format!("{it:02x}")));
            format!("wd_{}_{hash}", if name.is_empty() { "workspace" } else { name }).into()
        }
        WorkspaceFolder::Marked(marker) => {
            let is_own = |name: &std::ffi::OsString| {
                std::fs::read_to_string(top.join(name).join(marker))
                    .is_ok_and(|it| it.trim() == path)
            };
            existing().find(is_own).map(PathBuf::from).unwrap_or_else(|| {
                let name =
                    Some(slug(workspace, "")).filter(|name| !name.is_empty() && name != "bin");
                let name = name.unwrap_or("project".into());
                let mut names =
                    [name.clone()].into_iter().chain((1..).map(|n| format!("{name}-{n}")));
                names.find(|name| !top.join(name).exists()).unwrap_or_default().into()
            })
        }
    }
}

/// `path` with a dash for each unit of UTF-16 that is no letter or digit, as JavaScript counts.
pub fn dashed(path: &str) -> String {
    let letter = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric);
    path.encode_utf16().map(|unit| char::from(letter(unit).unwrap_or(b'-'))).collect()
}

/// The last part of `path` in lower case, with one dash for each run of other characters.
fn slug(path: &Path, also: &str) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && !also.contains(c));
    Vec::from_iter(words.filter(|word| !word.is_empty())).join("-").trim_matches('-').to_owned()
}

fn java_hash(text: &str) -> i32 {
    text.encode_utf16().fold(0, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
}

fn base36(number: u32) -> String {
    let digit = char::from_digit(number % 36, 36).unwrap_or('0');
    if number < 36 { digit.into() } else { format!("{}{digit}", base36(number / 36)) }
}
