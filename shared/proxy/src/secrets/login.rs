//! An agent's real login file: reading its tokens, and saving refreshed ones.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hf_base::files;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Lock, Route};

/// A JSON file that holds tokens. It is read anew for each request, since another process may
/// have refreshed them.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct LoginFile {
    /// The real file.
    pub path: PathBuf,
    /// The JSON pointers of the tokens that are sent in headers.
    pub tokens: Vec<String>,
    /// Where those may be sent.
    pub routes: Vec<Route>,
    /// How the agent renews them, if it does.
    pub refresh: Option<Refresh>,
}

/// An OAuth refresh, and where its answer belongs in the login file.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct Refresh {
    /// The whole address that it is posted to.
    pub endpoint: Route,
    /// The JSON pointer for the answer's `access_token`, or [`Refresh::UNSAVED`].
    pub access: String,
    /// The same for `refresh_token`, which is also what is spent.
    pub refresh: String,
    /// The same for `id_token`, if the agent keeps it.
    pub id: Option<String>,
    /// What else the agent would change, by JSON pointer.
    pub updates: Vec<(String, Update)>,
    /// The agent's own locks, in the order in which it takes them.
    pub locks: Vec<Lock>,
}

/// The new value of a member. One that depends on what the answer lacks is left as it is.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub enum Update {
    /// When `expires_in` runs out, in milliseconds since 1970.
    ExpiryMillis {
        /// Taken off it.
        early_seconds: u64,
    },
    /// The same in seconds.
    ExpirySeconds,
    /// The time, as RFC 3339 has it.
    Now,
    /// This member of the answer, split into a list.
    Words(String),
    /// This member of the answer.
    Member(String),
    /// None: the member goes.
    Remove,
}

/// The token at `pointer`, unless it is missing or blank.
pub fn token<'a>(document: &'a Value, pointer: &str) -> Option<&'a str> {
    document.pointer(pointer)?.as_str().filter(|token| !token.is_empty())
}

impl Refresh {
    /// The place of an access token that the agent keeps only in memory. The proxy does the same.
    pub const UNSAVED: &str = "unsaved";

    /// Each token of an answer that is kept, and its place.
    pub(super) fn places(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let id = self.id.as_deref().map(|pointer| ("id_token", pointer));
        [("access_token", &*self.access), ("refresh_token", &self.refresh)].into_iter().chain(id)
    }

    /// Changes `document` as the agent would after `answer`.
    fn update(&self, document: &mut Value, answer: &Value, now: SystemTime) {
        for (name, pointer) in self.places() {
            if let Some(new) = token(answer, &format!("/{name}")) {
                set(document, pointer, Some(new.into()));
            }
        }
        let lifetime = &answer["expires_in"];
        let lifetime = lifetime.as_f64().or_else(|| lifetime.as_str()?.parse().ok());
        let lifetime = lifetime.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let expiry = lifetime.and_then(|it| now.duration_since(UNIX_EPOCH).ok()?.checked_add(it));
        for (pointer, update) in &self.updates {
            let value = match update {
                Update::ExpiryMillis { early_seconds } => expiry.map(|expiry| {
                    let early = expiry.saturating_sub(Duration::from_secs(*early_seconds));
                    Value::from(early.as_millis() as u64)
                }),
                Update::ExpirySeconds => expiry.map(|expiry| expiry.as_secs().into()),
                Update::Now => Some(humantime::format_rfc3339_micros(now).to_string().into()),
                Update::Words(name) => {
                    answer[name].as_str().map(|it| it.split_whitespace().collect())
                }
                Update::Member(name) => answer.get(name).cloned(),
                Update::Remove => None,
            };
            if value.is_some() || matches!(update, Update::Remove) {
                set(document, pointer, value);
            }
        }
    }
}

/// Sets or removes a member of an object that exists.
pub fn set(document: &mut Value, pointer: &str, value: Option<Value>) {
    let Some((parent, name)) = pointer.rsplit_once('/') else { return };
    let Some(Value::Object(members)) = document.pointer_mut(parent) else { return };
    let name = name.replace("~1", "/").replace("~0", "~");
    match value {
        Some(value) => members.insert(name, value),
        None => members.shift_remove(&name),
    };
}

impl LoginFile {
    /// The places of all its tokens, each once.
    pub(super) fn pointers(&self) -> Vec<&str> {
        let refreshed = self.refresh.iter().flat_map(Refresh::places).map(|(_, pointer)| pointer);
        let mut all = Vec::from_iter(self.tokens.iter().map(String::as_str).chain(refreshed));
        all.sort();
        all.dedup();
        all
    }

    /// An error never quotes the file.
    pub(super) fn read(&self) -> Result<Value, String> {
        let text = files::read_text(&self.path).map_err(|it| it.without_excerpt().to_string())?;
        serde_json::from_str(&text).map_err(|error| format!("{}: {error}", self.path.display()))
    }

    /// The token at `pointer`, as it is now.
    pub(super) fn current(&self, pointer: &str) -> Result<String, String> {
        let signed_out =
            || format!("{} no longer holds the login; sign in again", self.path.display());
        token(&self.read()?, pointer).map(str::to_owned).ok_or_else(signed_out)
    }

    pub(super) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Fails if a new token could not be saved, so that the old one is not spent.
    pub(super) fn check_writable(&self) -> Result<(), String> {
        let room = vec![0; self.read()?.to_string().len() * 2];
        let tried = tempfile::tempfile_in(self.folder()).and_then(|mut it| it.write_all(&room));
        tried.map_err(|error| {
            format!("a new token could not be saved in {}: {error}", self.folder().display())
        })
    }

    /// Saves the tokens of `answer`, unless the file has moved on from the one that was `spent`.
    pub(super) fn save(
        &self,
        refresh: &Refresh,
        spent: &str,
        answer: &Value,
    ) -> Result<(), String> {
        let mut document = self.read()?;
        if token(&document, &refresh.refresh) != Some(spent) {
            return Ok(());
        }
        let before = document.clone();
        refresh.update(&mut document, answer, SystemTime::now());
        if document == before {
            return Ok(());
        }
        let text = format!("{document:#}");
        // A file that is mounted into a container cannot be replaced.
        files::replace(&self.path, text.as_bytes(), files::PRIVATE)
            .or_else(|failure| std::fs::write(&self.path, &text).map_err(|_| failure.to_string()))
    }
}
