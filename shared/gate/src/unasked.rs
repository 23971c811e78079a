//! Calls that ran without a request. `tool.finished` only says so, and `tool.started` says what
//! the call was, so each open call's line is kept until it finishes.

use std::collections::HashMap;

use hf_base::{Json, Result};
use hf_events::{RequestedCall, Scanned};
use hf_policy::{Disk, PolicyVerdict};

use crate::Judge;
use crate::judge::refusal;

/// An agent has a handful. One past the limit is judged as a call of which nothing is known.
const MAX_OPEN_CALLS: usize = 10_000;

#[derive(Default)]
pub(crate) struct WatchedCalls {
    open: HashMap<String, OpenCall>,
    /// The call of each request that is not yet resolved, by the request's id as it was written.
    requested: HashMap<String, String>,
}

#[derive(Default)]
struct OpenCall {
    /// The last event that described it.
    line: String,
    was_denied: bool,
}

/// A call that has run without being allowed.
pub struct Unasked<'a> {
    described: OpenCall,
    /// The agent waits for a verdict under this id, if there is one.
    pub id: Option<Json<'a>>,
    call: Option<Json<'a>>,
    cwd: Option<Json<'a>>,
}

impl WatchedCalls {
    /// Takes a `tool.started` or a `permission.requested`.
    pub(crate) fn describe(&mut self, line: &Scanned<'_>) {
        let [Some(call), id] = line.members(["call", "id"]) else { return };
        let call = call.text();
        if self.open.len() >= MAX_OPEN_CALLS && !self.open.contains_key(&*call) {
            return;
        }
        if let Some(id) = id.filter(|_| self.requested.len() < MAX_OPEN_CALLS) {
            self.requested.insert(id.raw().to_owned(), call.to_string());
        }
        line.text.clone_into(&mut self.open.entry(call.into_owned()).or_default().line);
    }

    /// Takes a `permission.resolved`.
    pub(crate) fn resolve(&mut self, request: Json<'_>, is_denied: bool) {
        let call = self.requested.remove(request.raw());
        if let Some(open) = call.and_then(|call| self.open.get_mut(&call)) {
            open.was_denied |= is_denied;
        }
    }

    /// Takes a `tool.finished`.
    pub(crate) fn finish<'a>(&mut self, line: &Scanned<'a>) -> Option<Unasked<'a>> {
        let [call, asked, id, cwd] = line.members(["call", "asked", "id", "cwd"]);
        let described = call.and_then(|call| self.open.remove(&*call.text())).unwrap_or_default();
        asked.is_some_and(Json::is_false).then_some(Unasked { described, id, call, cwd })
    }

    pub(crate) fn clear(&mut self) {
        self.open.clear();
        self.requested.clear();
    }
}

impl Unasked<'_> {
    /// What ran, as far as the agent told.
    pub fn call(&self) -> Result<RequestedCall<'_>> {
        let line = if self.described.line.is_empty() { "{}" } else { &self.described.line };
        let id = self.id.or(self.call).map_or_else(|| Json::parse("null"), Ok)?;
        let call = RequestedCall::started(&Scanned::parse(line)?, id);
        Ok(RequestedCall { cwd: RequestedCall::folder(self.cwd).or(call.cwd), ..call })
    }

    /// The verdict on `call`, which is what [`call`](Unasked::call) gave.
    pub fn verdict(&self, call: &RequestedCall, judge: &Judge, disk: &mut Disk) -> PolicyVerdict {
        if self.described.was_denied {
            return refusal("its request had been denied");
        }
        judge.unasked(call, disk)
    }
}
