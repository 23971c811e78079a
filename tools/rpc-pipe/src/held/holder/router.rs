//! Sharing one child's ids among callers that know nothing of each other.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use hf_base::Json;
use hf_base::json::with_value;
use hf_engine::Dialect;
use hf_rpc::{Frame, Id, Kind};

/// Requests whose callers have left are forgotten past this many.
const MOST_ROUTES: usize = 1 << 17;

/// A caller's own id is passed on only below this, so that counting on from it fits 32 bits.
const LARGEST_OWN_ID: i64 = 1 << 30;

struct Route {
    caller: u64,
    /// As the caller spelled it.
    id: Box<str>,
}

/// The child never sees an id twice, so a late or repeated reply can reach no other caller.
pub struct Router {
    dialect: Dialect,
    last_id: i64,
    routes: BTreeMap<i64, Route>,
    /// The child's own requests that a caller is to answer.
    delegated: HashMap<Id, u64>,
}

impl Router {
    /// Counts from 1, since 0 is the handshake's.
    pub fn new(dialect: Dialect) -> Self {
        Router { dialect, last_id: 0, routes: BTreeMap::new(), delegated: HashMap::new() }
    }

    /// A lockstep child gets one request at a time. The others wait here, where
    /// those of a caller that gives up can still be dropped.
    pub fn has_room(&self) -> bool {
        !self.dialect.is_lockstep() || self.routes.is_empty()
    }

    /// Whether the child owes anyone a reply.
    pub fn has_open_requests(&self) -> bool {
        !self.routes.is_empty()
    }

    /// Whether the child owes this caller a reply.
    pub fn is_awaited_by(&self, caller: u64) -> bool {
        self.routes.values().any(|route| route.caller == caller)
    }

    /// A caller's frame as the child is to get it. `None` if it cannot be passed on.
    pub fn outbound<'a>(&mut self, caller: u64, frame: &Frame<'a>) -> Option<Cow<'a, str>> {
        let line = frame.text;
        let Some(id) = frame.id else {
            return (!self.dialect.is_lockstep()).then(|| self.notification(caller, frame));
        };
        if frame.kind() == Kind::Reply && !self.dialect.is_lockstep() {
            self.delegated.remove(&Id::of(id));
            return Some(line.into());
        }
        let own = id.as_i64().filter(|own| (self.last_id + 1..LARGEST_OWN_ID).contains(own));
        self.last_id = own.unwrap_or(self.last_id + 1);
        self.routes.insert(self.last_id, Route { caller, id: id.raw().into() });
        Some(with_value(line, id, &self.last_id.to_string()).into())
    }

    /// A cancellation names a request by the caller's id, which may be another's at the child.
    fn notification<'a>(&self, caller: u64, frame: &Frame<'a>) -> Cow<'a, str> {
        let is_this = |(name, _): &(&str, &str)| frame.method.is_some_and(|method| method.is(name));
        let cancelled = self.dialect.cancel_method().filter(is_this);
        let named =
            cancelled.and_then(|(_, key)| Json::parse(frame.text).ok()?.get("params")?.get(key));
        let Some(named) = named else { return frame.text.into() };
        let ours = self
            .routes
            .iter()
            .find(|(_, route)| route.caller == caller && *route.id == *named.raw());
        with_value(frame.text, named, &ours.map_or(-1, |(id, _)| *id).to_string()).into()
    }

    /// The caller that `reply` is for, and the reply under that caller's id.
    pub fn inbound(&mut self, reply: &Frame<'_>) -> Option<(u64, String)> {
        let id = reply.id?;
        let route = match Id::of(id) {
            _ if reply.is_anonymous_error() && self.routes.len() == 1 => self.routes.pop_first()?.1,
            Id::Integer(id) => self.routes.remove(&id)?,
            Id::Other(_) => return None,
        };
        Some((route.caller, with_value(reply.text, id, &route.id)))
    }

    /// The child's id of the newest request.
    pub fn last_id(&self) -> i64 {
        self.last_id
    }

    /// Whose request the child knows as `id`.
    pub fn caller_of(&self, id: &Id) -> Option<u64> {
        let Id::Integer(id) = id else { return None };
        self.routes.get(id).map(|route| route.caller)
    }

    /// Ends the request that the child knows as `id`, or else every open one. Gives the caller
    /// of each, and its id there.
    pub fn give_up(&mut self, id: Option<&Id>) -> Vec<(u64, Id)> {
        let is_meant = |own: &i64, _: &mut Route| id.is_none_or(|id| *id == Id::Integer(*own));
        let routes = self.routes.extract_if(.., is_meant).map(|(_, route)| route);
        routes
            .filter_map(|route| Some((route.caller, Id::of(Json::parse(&route.id).ok()?))))
            .collect()
    }

    /// Notes that `caller` is to answer the child's `request`.
    pub fn delegate(&mut self, request: &Frame<'_>, caller: u64) {
        self.delegated.extend(request.id.map(|id| (Id::of(id), caller)));
    }

    /// For a caller that has left: gives the child's ids of its requests that are to be
    /// cancelled, and of the child's own requests that it never answered.
    pub fn forget(&mut self, caller: u64) -> (Vec<Id>, Vec<Id>) {
        let mut requests = Vec::new();
        // Where nothing can be cancelled, a route stays for the late reply.
        if self.dialect.cancel_method().is_some() || self.routes.len() > MOST_ROUTES {
            let own = self.routes.extract_if(.., |_, route| route.caller == caller);
            requests.extend(own.map(|(id, _)| Id::Integer(id)));
        }
        let questions = self.delegated.extract_if(|_, answerer| *answerer == caller);
        (requests, questions.map(|(id, _)| id).collect())
    }
}
