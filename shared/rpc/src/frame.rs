//! The members that tell what a frame is.

use hf_base::{Json, Result, json};

/// What a frame is, by the members that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It has a method and an id, whoever sent it and whatever the id.
    Request,
    /// It has a method, and no id or a null one.
    Notification,
    /// It has an id, which may be null, and a result or an error.
    Reply,
    /// Some other JSON object.
    Other,
}

/// One JSON object that crossed the wire, read in place.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// All of it, as it stood.
    pub text: &'a str,
    pub id: Option<Json<'a>>,
    pub method: Option<Json<'a>>,
    pub result: Option<Json<'a>>,
    /// `None` for `"error":null` too, which some servers put beside a result.
    pub error: Option<Json<'a>>,
    /// Some dialects say `"ok":false` beside the id.
    pub ok: Option<Json<'a>>,
}

impl<'a> Frame<'a> {
    /// The keys behind [`from_members`](Frame::from_members), for a caller that scans for more in the same pass.
    pub const KEYS: [&'static str; 5] = ["id", "method", "result", "error", "ok"];

    /// Fails unless `text` is a JSON object.
    #[inline]
    pub fn parse(text: &'a str) -> Result<Self> {
        Ok(Frame::from_members(text, json::members(text, Frame::KEYS)?))
    }

    /// From the members of `text` that [`KEYS`](Frame::KEYS) names, in that order.
    #[inline]
    pub fn from_members(text: &'a str, members: [Option<Json<'a>>; 5]) -> Self {
        let [id, method, result, error, ok] = members;
        let [method, error] = [method, error].map(|member| member.filter(|json| !json.is_null()));
        Frame { text, id, method, result, error, ok }
    }

    /// Whether it asks, tells or answers.
    #[inline]
    pub fn kind(&self) -> Kind {
        let is_answer = self.result.is_some() || self.error.is_some();
        match (self.method, self.id) {
            (Some(_), Some(id)) if !id.is_null() => Kind::Request,
            (Some(_), _) => Kind::Notification,
            (None, Some(_)) if is_answer => Kind::Reply,
            (None, _) => Kind::Other,
        }
    }

    /// An error that could not name its request.
    pub fn is_anonymous_error(&self) -> bool {
        self.method.is_none() && self.error.is_some() && self.id.is_some_and(Json::is_null)
    }
}

/// An object with nothing around it: a frame, or a value that a CLI printed.
#[derive(Clone, Copy, Debug)]
pub struct Bare<'a> {
    pub whole: Json<'a>,
    pub frame: Frame<'a>,
    pub has_status: bool,
}

impl<'a> Bare<'a> {
    /// `None` unless `whole` is an object.
    pub fn of(whole: Json<'a>) -> Option<Self> {
        let [id, method, result, error, ok, status] =
            whole.members(["id", "method", "result", "error", "ok", "status"]);
        let frame = Frame::from_members(whole.raw(), [id, method, result, error, ok]);
        whole.is_object().then_some(Bare { whole, frame, has_status: status.is_some() })
    }
}

/// The `params` of a frame.
pub fn params(frame: &str) -> Option<Json<'_>> {
    let [params] = hf_base::json::members(frame, ["params"]).ok()?;
    params
}
