//! A login, as data: where its secret lies, where that may be sent, and how it is refreshed.
//! A *pointer* is a JSON Pointer.

use std::path::PathBuf;

use crate::Place;

/// One way of signing in. It counts only if its credential is there.
#[derive(Clone, Debug)]
pub struct Login {
    pub credential: Credential,
    /// Where the secret may be sent. Their hosts are opened.
    pub routes: Vec<Route>,
    /// Further addresses to open, to which no secret is sent.
    pub opens: Vec<String>,
    /// What the user must be told about it.
    pub warning: Option<String>,
}

impl Login {
    pub(crate) fn new(credential: Credential, routes: &[Route]) -> Login {
        Login { credential, routes: routes.into(), opens: Vec::new(), warning: None }
    }

    /// Addresses that are opened with or without a secret.
    pub(crate) fn open(routes: &[Route]) -> Login {
        Login::new(Credential::None, routes)
    }

    /// A key in a variable.
    pub fn variable(name: &str, routes: &[Route]) -> Login {
        Login::new(Credential::Variable(name.into()), routes)
    }

    /// A key that the settings spell.
    pub(crate) fn key(key: &str, routes: &[Route]) -> Login {
        Login::new(Credential::Key { spelled: key.into(), key: key.into() }, routes)
    }

    pub(crate) fn unusable(cause: impl ToString, remedy: impl ToString) -> Login {
        let (cause, remedy) = (cause.to_string(), remedy.to_string());
        Login::new(Credential::Unusable { cause, remedy }, &[])
    }

    pub(crate) fn opening(mut self, url: impl ToString) -> Login {
        self.opens.push(url.to_string());
        self
    }
}

/// Where a login's secret lies.
#[derive(Clone, Debug)]
pub enum Credential {
    /// It has none, as for a local model.
    None,
    /// In this variable, which the environment or the agent's settings may set.
    Variable(String),
    /// In the settings or in a part of a variable, where it is `spelled` so.
    Key { spelled: String, key: String },
    /// In what this shell command of the user's settings prints.
    Command(String),
    /// In a JSON file, which the agent may rewrite.
    File(LoginFile),
    /// In the JSON that this address answers another of the agent's logins with, at this pointer.
    Traded { url: String, pointer: &'static str },
    /// No stand-in can serve, so the real one goes into the sandbox.
    Exposed(Exposed),
    /// It is there, and cannot work in a sandbox.
    Unusable { cause: String, remedy: String },
}

/// A login in a JSON file. The private file has only what is listed here.
#[derive(Clone, Debug)]
pub struct LoginFile {
    pub place: Place,
    /// Pointers to the tokens that are sent in a header.
    pub tokens: Vec<String>,
    /// Pointers to the members that are no secret.
    pub members: Vec<String>,
    pub refresh: Option<Refresh>,
}

/// The agent's own request for new tokens, and where its answer is saved.
#[derive(Clone, Debug)]
pub struct Refresh {
    pub url: String,
    /// A pointer to the access token, unless that is never saved.
    pub access: Option<String>,
    pub refresh: String,
    pub id: Option<String>,
    /// The other members that change, by pointer.
    pub updates: Vec<(String, Update)>,
    /// What the agent holds while it refreshes, in its order.
    pub locks: Vec<Lock>,
}

/// What a member of a login file becomes after a refresh.
#[derive(Clone, Copy, Debug)]
pub enum Update {
    /// When the token runs out, in milliseconds since 1970, less a margin.
    ExpiryMillis {
        early_seconds: u64,
    },
    /// The same in seconds, with no margin.
    ExpirySeconds,
    /// The time, in RFC 3339.
    Now,
    /// The words of this member of the answer, as a list.
    Words(&'static str),
    /// This member of the answer.
    Member(&'static str),
    Remove,
}

/// A lock that the agent takes.
#[derive(Clone, Debug)]
pub enum Lock {
    /// Whoever makes this folder holds it.
    Folder(PathBuf),
    /// `flock` on this file.
    File(PathBuf),
}

/// Credentials that go into the sandbox as they are.
#[derive(Clone, Debug, Default)]
pub struct Exposed {
    /// The variables that hold them.
    pub variables: Vec<String>,
    /// Private files, each with its text.
    pub files: Vec<(Place, String)>,
    /// Real files to show.
    pub shown: Vec<PathBuf>,
    /// A program of the user's that makes one more private file.
    pub export: Option<Export>,
}

/// A program that prints short-lived credentials as JSON. It is run outside the sandbox.
#[derive(Clone, Debug)]
pub struct Export {
    pub command: Vec<String>,
    pub place: Place,
    /// The file's text, in which `{NAME}` stands for that member of the output.
    pub template: String,
    /// What to advise if it fails. With none, the user simply has no such login.
    pub remedy: Option<String>,
}

/// An address, and the paths below it to which a secret may be sent.
#[derive(Clone, Debug)]
pub struct Route {
    /// Its host may begin with `*.`.
    pub url: String,
    /// In each, `*` stands for any text.
    pub paths: &'static [&'static str],
}

/// The paths of model calls in the usual APIs. None of them makes a new key.
const MODEL_PATHS: &[&str] = &[
    "*/chat/completions",
    "*/conversations",
    "*/embeddings",
    "*/messages",
    "*/messages/count_tokens",
    "*/models",
    "*/models/*",
    "*/responses",
    "*/responses/*",
];

impl Route {
    /// These paths below `url`.
    pub fn new(url: impl ToString, paths: &'static [&'static str]) -> Route {
        Route { url: url.to_string(), paths }
    }

    /// The model calls below `url`.
    pub(crate) fn model(url: impl ToString) -> Route {
        Route::new(url, MODEL_PATHS)
    }
}

/// Pointers to the members `names` of the object at `parent`.
pub(crate) fn pointers(parent: &str, names: &[&str]) -> Vec<String> {
    names.iter().map(|name| format!("{parent}/{name}")).collect()
}
