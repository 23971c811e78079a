//! The holder's copy of an MCP server's tool list.
//!
//! `mcp-call` needs a tool's schema before each call, and a server takes longer to list its
//! tools than to run most of them. A copy is dropped when the server says that the list has
//! changed, when its `ttlMs` is up, and when any other caller asks for the list.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use hf_base::{Json, has_passed, json};
use hf_rpc::{Frame, Id};

const MOST_PAGES: usize = 256;
const LARGEST_PAGE: usize = 1 << 20;

/// A page's cursor, and whether its caller can answer questions: a list may depend on that.
type Key = (Option<Id>, bool);

/// The pages of `tools/list` that callers have fetched.
#[derive(Default)]
pub struct Catalog {
    /// The text of each `result`, and when it expires.
    pages: HashMap<Key, (String, Option<Instant>)>,
    /// The page that each open request asks for, by the child's id.
    asked: HashMap<i64, Key>,
}

impl Catalog {
    /// The page that `request` asks for, if it is a `tools/list`.
    pub fn key(request: &Frame<'_>, can_answer: bool) -> Option<Key> {
        request.method.filter(|method| method.is("tools/list"))?;
        let [params] = json::members(request.text, ["params"]).ok()?;
        Some((params.and_then(|params| params.get("cursor")).map(Id::of), can_answer))
    }

    /// The `result` of that page, if the copy is still good.
    pub fn page(&self, key: &Key) -> Option<&str> {
        self.pages.get(key).filter(|(_, expiry)| !has_passed(*expiry)).map(|(page, _)| &**page)
    }

    /// Notes that the request which the child knows as `id` asks for this page.
    pub fn note_request(&mut self, id: i64, key: Key) {
        if self.pages.len().max(self.asked.len()) >= MOST_PAGES {
            self.clear();
        }
        self.asked.insert(id, key);
    }

    /// Keeps `reply` if it is such a page.
    pub fn note_reply(&mut self, reply: &Frame<'_>) {
        let Some(key) = reply.id.and_then(Json::as_i64).and_then(|id| self.asked.remove(&id))
        else {
            return;
        };
        let (Some(result), None) = (reply.result, reply.error) else { return };
        let [tools, ttl, kind] = result.members(["tools", "ttlMs", "resultType"]);
        // A stateless server, whose results have a type, tells of no changes unasked.
        let lifetime = ttl.or(kind).map(|ttl| Duration::from_millis(ttl.as_u64().unwrap_or(0)));
        if tools.is_some() && result.raw().len() <= LARGEST_PAGE {
            let expiry = lifetime.and_then(|lifetime| Instant::now().checked_add(lifetime));
            self.pages.insert(key, (result.raw().to_owned(), expiry));
        }
    }

    /// Also forgets the open requests, whose replies may be older than the change.
    pub fn clear(&mut self) {
        *self = Catalog::default();
    }
}
