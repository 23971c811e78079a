//! The revisions of the Model Context Protocol, and what a request carries in each.
//!
//! Up to 2025-11-25 a session opens with `initialize`, and the server may send requests of its
//! own. From 2026-07-28 on there is no session: every request names its revision and the
//! client's capabilities in `params._meta`, and the server asks by an `input_required` result.

use std::fmt::{self, Display};
use std::str::FromStr;

use hf_base::json::with_member;
use hf_base::{Json, json};
use hf_rpc::params;
use serde::{Deserialize, Serialize};

/// Every published revision, oldest first.
const REVISIONS: [&str; 5] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];

/// A revision that we know.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Revision(String);

impl Revision {
    /// What `initialize` offers. Scripts have seen it in the reply, so it stays; a server
    /// that lacks it answers with another.
    pub(crate) fn offered() -> Revision {
        Revision("2025-06-18".into())
    }

    /// The first one without a session.
    pub(crate) fn stateless() -> Revision {
        Revision("2026-07-28".into())
    }

    /// Whether each request carries what `initialize` once did.
    pub fn is_stateless(&self) -> bool {
        *self >= Revision::stateless()
    }

    /// The revisions that we know among those in a JSON array.
    pub(crate) fn among(list: Json<'_>) -> impl Iterator<Item = Revision> {
        list.elements().into_iter().filter_map(|name| name.as_str()?.parse().ok())
    }

    /// All that we know, for a message.
    pub(crate) fn all() -> String {
        REVISIONS.join(", ")
    }
}

impl FromStr for Revision {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match REVISIONS.contains(&text) {
            true => Ok(Revision(text.to_owned())),
            false => Err(format!("the known revisions are {}", Revision::all())),
        }
    }
}

impl Display for Revision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A server asks only a client that declares it can answer.
pub(crate) fn capabilities(can_answer: bool) -> &'static str {
    if can_answer { r#"{"elicitation":{},"roots":{},"sampling":{}}"# } else { "{}" }
}

/// Our name and version, as all three handshakes spell them.
pub(crate) fn client_info(tool: &str) -> String {
    format!(r#"{{"name":{},"version":"{}"}}"#, json::quote(tool), env!("CARGO_PKG_VERSION"))
}

/// `request` with what a stateless revision demands of each one.
pub(crate) fn stamped(request: &str, revision: &Revision, tool: &str, can_answer: bool) -> String {
    with_meta(
        request,
        &[
            ("io.modelcontextprotocol/protocolVersion", &format!(r#""{revision}""#)),
            ("io.modelcontextprotocol/clientCapabilities", capabilities(can_answer)),
            ("io.modelcontextprotocol/clientInfo", &client_info(tool)),
        ],
    )
}

/// `request` with these members in `params._meta`, where it does not have its own.
pub(crate) fn with_meta(request: &str, members: &[(&str, &str)]) -> String {
    let params = params(request).filter(|params| !params.is_null());
    let own = params.and_then(|params| params.get("_meta"));
    if !params.into_iter().chain(own).all(Json::is_object) {
        // The server will say what is wrong with it.
        return request.to_owned();
    }
    let mut meta = own.map_or("{}", Json::raw).to_owned();
    for (key, value) in members {
        if own.and_then(|own| own.get(key)).is_none() {
            meta = with_member(&meta, key, Some(value));
        }
    }
    let params = with_member(params.map_or("{}", Json::raw), "_meta", Some(&meta));
    with_member(request, "params", Some(&params))
}
