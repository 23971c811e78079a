//! `--all-pages`: following a list's `nextCursor`.

use std::collections::HashSet;

use hf_base::json::with_member;
use hf_base::{Code, Failure, Json, Result, Status, text};
use hf_rpc::{Frame, Id, params};

/// A server that makes up a new cursor each time would otherwise never be done.
const MOST_PAGES: usize = 10_000;

/// One list that is being paged through.
pub struct PagedList {
    pub method: String,
    params: String,
    cursors: HashSet<Id>,
}

impl PagedList {
    /// `None` unless `request` asks for a list. Nothing else is safe to send again.
    pub fn of(request: &str) -> Option<Box<PagedList>> {
        let method = Frame::parse(request).ok()?.method?.as_str()?.into_owned();
        let params = params(request).filter(|params| params.is_object());
        let cursors =
            params.and_then(|params| params.get("cursor")).map(Id::of).into_iter().collect();
        let params = params.map_or("{}", Json::raw).to_owned();
        method.ends_with("/list").then(|| Box::new(PagedList { method, params, cursors }))
    }

    /// The `params` for the page after `reply`, if there is one.
    pub fn after(&mut self, reply: &Frame<'_>) -> Result<Option<String>> {
        let cursor = reply.result.and_then(|result| result.get("nextCursor"));
        let Some(cursor) = cursor.filter(|cursor| !cursor.is_null()) else { return Ok(None) };
        if !self.cursors.insert(Id::of(cursor)) {
            let repeated =
                Failure::bad_data("the server repeats a cursor, so its list would never end");
            return Err(repeated.quoting(text::excerpt(cursor.raw(), 60)));
        }
        if self.cursors.len() >= MOST_PAGES {
            let cause = format_args!("the list is longer than the limit of {MOST_PAGES} pages");
            return Err(Failure::new(Status::BadData, Code::TooLarge, cause));
        }
        Ok(Some(with_member(&self.params, "cursor", Some(cursor.raw()))))
    }
}

/// `reply` with the lists of the `earlier` pages in front of its own, so that a step's name
/// stands for the whole list.
pub fn joined(earlier: &str, reply: &str) -> Option<String> {
    let (earlier, own) = (Frame::parse(earlier).ok()?.result?, Frame::parse(reply).ok()?.result?);
    let mut result = own.raw().to_owned();
    for (key, list) in earlier.entries().into_iter().filter(|(_, value)| value.is_array()) {
        let lists = [Some(list), own.get(&key.text())].into_iter().flatten();
        let items: Vec<_> = lists.flat_map(Json::elements).map(Json::raw).collect();
        result = with_member(&result, &key.text(), Some(&format!("[{}]", items.join(","))));
    }
    Some(with_member(reply, "result", Some(&result)))
}
