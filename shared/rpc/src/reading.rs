//! The one reading of a reply: which status it stands for, and what to do next.
//!
//! Every tool reads a reply by the same rules, and a tool that knows more about the peer adds
//! some. A failure that the common rules find is marked as shown, since the next stage will find
//! it too. One that takes an added rule is not, so the output gets a failure record for it.

use std::fmt::Display;

use hf_base::{Code, Failure, Json, Result, Status, text};

use crate::{Bare, Frame, Kind, nested};

/// What is known about the peer, which decides the rules that are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receipts {
    /// Nothing. Only `stale`, `blocked` and `outcome_unknown` are failing receipts, so that
    /// `{"status":"ok"}` passes.
    Failures,
    /// It is an MCP server, whose results have a `resultType` and may be tasks.
    Mcp,
    /// It is a guarded harness, so an unknown status is an unknown outcome.
    Guarded,
    /// As `Guarded`, where a script chose what to return: a receipt may lie at any depth,
    /// and the browser's `snapshot` is an observation.
    Nested,
}

/// What a result holds, whatever its status.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape<'a> {
    /// The `status` of its receipt; of the last one, if it has several.
    pub receipt: Option<Json<'a>>,
    /// The result itself, or the observation that it carries.
    pub observation: Option<Json<'a>>,
}

/// Reads the replies of one run in order, since `stale` means less after an `executed`.
#[derive(Clone, Debug)]
pub struct ReplyReader {
    receipts: Receipts,
    has_executed: bool,
}

/// The members of a result by which it may be a receipt or carry an observation.
#[derive(Clone, Copy)]
struct Guards<'a> {
    status: Option<Json<'a>>,
    reason: Option<Json<'a>>,
    verified: Option<Json<'a>>,
    verification_error: Option<Json<'a>>,
    observation: Option<Json<'a>>,
    snapshot: Option<Json<'a>>,
}

impl<'a> From<[Option<Json<'a>>; 6]> for Guards<'a> {
    fn from(members: [Option<Json<'a>>; 6]) -> Self {
        let [status, reason, verified, verification_error, observation, snapshot] = members;
        Guards { status, reason, verified, verification_error, observation, snapshot }
    }
}

const RESOLVE: &str = "resolve the permission, or stop";
const OBSERVE: &str = "observe before deciding";
/// What to do about a request that was sent and has no valid answer.
pub const INSPECT: &str = "it may have taken effect: inspect, and never replay it";

/// The failure of a request that was sent and never answered.
pub fn unanswered(cause: impl Display) -> Failure {
    Failure::new(Status::Unknown, Code::OutcomeUnknown, cause).advising(INSPECT)
}

fn quoting(failure: Failure, detail: Option<Json<'_>>) -> Failure {
    match detail.filter(|detail| !detail.is_null()) {
        Some(detail) => failure.quoting(text::excerpt(detail.text().trim(), 300)),
        None => failure,
    }
}

fn error_reply(cause: &str, detail: Option<Json<'_>>) -> Failure {
    quoting(Failure::new(Status::No, Code::ErrorReply, cause), detail)
}

fn blocked(cause: &str, detail: Option<Json<'_>>) -> Failure {
    quoting(Failure::new(Status::Blocked, Code::Blocked, cause), detail)
}

fn is_set(json: &Json<'_>) -> bool {
    !json.is_null() && !json.is_false()
}

impl ReplyReader {
    /// For a run in which nothing has been executed yet.
    pub fn new(receipts: Receipts) -> Self {
        ReplyReader { receipts, has_executed: false }
    }

    /// Whether a receipt so far was `executed`.
    pub fn has_executed(&self) -> bool {
        self.has_executed
    }

    /// The failure that a reply stands for.
    #[inline]
    pub fn reply(&mut self, frame: &Frame<'_>) -> Result<()> {
        self.reply_with_shape(frame).1
    }

    /// As [`reply`](ReplyReader::reply), with what its result holds.
    pub fn reply_with_shape<'a>(&mut self, frame: &Frame<'a>) -> (Shape<'a>, Result<()>) {
        let (shape, mut verdict) = match (frame.error, frame.result) {
            (Some(error), _) => (Shape::default(), Err(read_error(error).shown())),
            (None, Some(result)) => self.result(result),
            (None, None) => (Shape::default(), Ok(())),
        };
        if verdict.is_ok() && frame.ok.is_some_and(Json::is_false) {
            verdict = Err(error_reply("the reply says ok:false", None).shown());
        }
        (shape, verdict.map_err(|failure| failure.with_id(frame.id)))
    }

    /// Reads an object that may be a reply, a value without an envelope, or a little of
    /// both, such as `{"result":..,"exceptionDetails":..}`. A request is neither.
    #[inline]
    pub fn bare<'a>(&mut self, bare: &Bare<'a>) -> (Shape<'a>, Result<()>) {
        match bare.frame.kind() {
            Kind::Request | Kind::Notification if !bare.has_status => (Shape::default(), Ok(())),
            Kind::Reply if !bare.has_status => self.reply_with_shape(&bare.frame),
            kind => {
                let (outer, own) = self.result(bare.whole);
                let (inner, replied) = self.reply_with_shape(&bare.frame);
                let mut worst = own.err();
                replied.unwrap_or_else(|failure| failure.keep_worst(&mut worst));
                if let Some(failure) = &mut worst {
                    // A later stage takes anything but a reply or a failure record for data.
                    failure.shown &= kind == Kind::Reply || failure.code == Code::UpstreamFailed;
                }
                let receipt = outer.receipt.or(inner.receipt);
                let observation = outer.observation.or(inner.observation);
                (Shape { receipt, observation }, worst.map_or(Ok(()), Err))
            }
        }
    }

    /// Reads a reply's `result`, or a value that a CLI printed without an envelope.
    pub fn result<'a>(&mut self, result: Json<'a>) -> (Shape<'a>, Result<()>) {
        let [guards @ .., observation_id, receipt, refusal, is_error, exception, ok, result_type] =
            result.members([
                "status",
                "reason",
                "verified",
                "verificationError",
                "observation",
                "snapshot",
                "observationId",
                "receipt",
                "refusal",
                "isError",
                "exceptionDetails",
                "ok",
                "resultType",
            ]);
        let (guards, mut worst) = (Guards::from(guards), None);
        let mut shape = self.guards(guards, &mut worst);
        if observation_id.is_some() {
            shape.observation = Some(result);
        }
        if self.receipts == Receipts::Nested
            && (observation_id.is_none() || receipt.is_some())
            && nested::may_hold_receipts(result)
        {
            self.search(result, &mut shape, &mut worst);
        }
        if self.receipts == Receipts::Nested && guards.status.is_none() {
            shape.observation = shape.observation.or_else(|| nested::as_snapshot(result));
        }
        let mut note = |failure: Failure| failure.shown().keep_worst(&mut worst);
        let refusal = match observation_id {
            Some(_) => refusal,
            None => shape.observation.and_then(|carried| carried.get("refusal")),
        };
        if let Some(refusal) = refusal.filter(is_set) {
            note(blocked("the observation was refused", Some(refusal)).advising(RESOLVE));
        }
        if is_error.is_some_and(Json::is_true) {
            note(tool_error(result));
        }
        if let Some(details) = exception.filter(is_set) {
            let [exception, text] = details.members(["exception", "text"]);
            let description = exception.and_then(|thrown| thrown.get("description")).or(text);
            note(error_reply("the page threw an exception", description));
        }
        if ok.is_some_and(Json::is_false) {
            note(error_reply("the result says ok:false", result.get("error")));
        }
        if result_type.is_some_and(|kind| kind.is("input_required")) {
            let needs_input = blocked("the server needs more input", question_in(result));
            note(needs_input.advising("--on-request can give it"));
        } else if self.receipts == Receipts::Mcp
            && let Some(failure) = read_mcp_result(result, result_type)
        {
            failure.keep_worst(&mut worst);
        }
        (shape, worst.map_or(Ok(()), Err))
    }

    /// Adds the receipts that lie deeper in `result`.
    fn search<'a>(&mut self, result: Json<'a>, shape: &mut Shape<'a>, worst: &mut Option<Failure>) {
        let receipts = match nested::receipts(result) {
            Ok(receipts) => receipts,
            Err(too_deep) => return too_deep.keep_worst(worst),
        };
        let (beside, mut found) = (shape.observation, None);
        for receipt in receipts {
            let guards = Guards::from(receipt.members(nested::RECEIPT_MEMBERS));
            if guards.status.is_none() {
                unanswered("a receipt has no status").keep_worst(&mut found);
            }
            let inner = self.guards(guards, &mut found);
            *shape = Shape {
                receipt: inner.receipt.or(Some(receipt)),
                observation: beside.or(inner.observation),
            };
        }
        if let Some(failure) = found {
            Failure { shown: false, ..failure }.keep_worst(worst);
        }
    }

    #[inline]
    fn guards<'a>(&mut self, guards: Guards<'a>, worst: &mut Option<Failure>) -> Shape<'a> {
        let carried = guards.observation.filter(|carried| carried.get("observationId").is_some());
        let mut shape = Shape { receipt: None, observation: carried };
        if carried.is_none() && self.receipts == Receipts::Nested {
            shape.observation = guards.snapshot.filter(|snapshot| snapshot.is_object());
        }
        let Some(status) = guards.status else { return shape };
        let failure = self.receipt(status, guards);
        if self.is_guarded() || failure.is_some() {
            shape.receipt = Some(status);
        }
        if let Some(failure) = failure {
            failure.keep_worst(worst);
        }
        shape
    }

    fn is_guarded(&self) -> bool {
        matches!(self.receipts, Receipts::Guarded | Receipts::Nested)
    }

    fn receipt(&mut self, status: Json<'_>, guards: Guards<'_>) -> Option<Failure> {
        let unverified = |cause, detail| {
            quoting(Failure::new(Status::No, Code::Unverified, cause), detail).advising(OBSERVE)
        };
        let stale = |status| quoting(Failure::new(status, Code::Stale, "stale"), guards.reason);
        let failure = match status.as_str().as_deref() {
            Some("executed") => {
                // Noted in every dialect: status 3 promises that a retry repeats nothing.
                self.has_executed = true;
                if let Some(error) = guards.verification_error.filter(is_set) {
                    unverified("executed, but it could not be checked", Some(error)).shown()
                } else if self.is_guarded() && guards.verified.is_some_and(Json::is_false) {
                    unverified("executed, but its check failed", guards.reason)
                } else {
                    return None;
                }
            }
            Some("stale") if self.has_executed => stale(Status::No)
                .advising(
                    "an earlier act was executed, so a retry of the whole run would repeat it",
                )
                .shown(),
            Some("stale") => stale(Status::Stale).advising("observe again, and retry").shown(),
            Some("blocked") => blocked("blocked", guards.reason).advising(RESOLVE).shown(),
            Some("outcome_unknown") => {
                quoting(unanswered("outcome_unknown"), guards.reason).shown()
            }
            _ if self.is_guarded() => {
                let status = text::excerpt(status.raw(), 60);
                quoting(unanswered(format_args!("unknown status {status}")), guards.reason)
            }
            _ => return None,
        };
        Some(failure)
    }

    /// For the end of a run that read on past a failure: a `stale` that came
    /// before an `executed` no longer means that nothing took effect.
    pub fn settle(&self, worst: Failure) -> Failure {
        if worst.status != Status::Stale || !self.has_executed {
            return worst;
        }
        let advice = "a later act was executed, so a retry of the whole run would repeat it";
        worst.with_status(Status::No).without_advice().advising(advice)
    }
}

fn tool_error(result: Json<'_>) -> Failure {
    let content = result.get("content").and_then(|all| all.elements().first()?.get("text"));
    error_reply("the tool reported an error", content)
}

/// The first thing that an `input_required` result asks for.
fn question_in(result: Json<'_>) -> Option<Json<'_>> {
    let (_, request) = *result.get("inputRequests")?.entries().first()?;
    request.get("params").and_then(|params| params.get("message")).or(request.get("method"))
}

fn read_mcp_result(result: Json<'_>, result_type: Option<Json<'_>>) -> Option<Failure> {
    let [wrapped, task_id] = result.members(["task", "taskId"]);
    let task = if task_id.is_some() { Some(result) } else { wrapped };
    let [task_id, status, message, error, outcome] = task.map_or([None; 5], |task| {
        task.members(["taskId", "status", "statusMessage", "error", "result"])
    });
    let detail = message.or_else(|| error?.get("message"));
    match task_id.and(status).and_then(Json::as_str).as_deref() {
        Some("failed") => return Some(error_reply("the task failed", detail)),
        Some("cancelled") => return Some(error_reply("the task was cancelled", detail)),
        Some(_) if outcome.and_then(|done| done.get("isError")).is_some_and(Json::is_true) => {
            return outcome.map(tool_error);
        }
        _ => {}
    }
    let unknown = result_type.filter(|kind| !kind.is("complete"))?;
    Some(unanswered(format_args!("unknown resultType {}", text::excerpt(unknown.raw(), 60))))
}

fn read_error(error: Json<'_>) -> Failure {
    if let Some(upstream) = Failure::from_error_member(error) {
        return upstream;
    }
    let [code, message] = error.members(["code", "message"]);
    let what =
        code.map_or("error".into(), |code| format!("error {}", text::excerpt(&code.text(), 60)));
    let message = message.or(code.is_none().then_some(error));
    let (status, advice) = match code.and_then(Json::as_str).as_deref() {
        None | Some("unknown_method" | "line_too_large") => (Status::No, ""),
        Some(code) if code.starts_with("invalid_") => (Status::No, ""),
        Some("scope_denied") => (Status::Blocked, RESOLVE),
        Some(_) => (Status::Unknown, INSPECT),
    };
    error_reply(&what, message).with_status(status).advising(advice)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn statuses(receipts: Receipts, replies: &[&str]) -> Vec<u8> {
        let mut judge = ReplyReader::new(receipts);
        let read =
            |reply: &&str| judge.reply(&Frame::parse(&format!(r#"{{"id":1,{reply}}}"#)).unwrap());
        replies.iter().map(read).map(|r| r.map_or_else(|f| f.status.code(), |()| 0)).collect()
    }

    #[test]
    fn each_reply_has_its_status_in_both_readings() {
        for (reply, guarded, elsewhere) in [
            (r#""error":{"code":"x","message":"m","source":"t","exit_code":124}"#, 124, 124),
            (r#""error":{"code":"x","message":"m","source":"t","exit_code":0}"#, 1, 1),
            (r#""error":{"code":-32601,"message":"m"}"#, 1, 1),
            (r#""error":"down""#, 1, 1),
            (r#""error":{"code":"invalid_args"}"#, 1, 1),
            (r#""error":{"code":"unknown_method"}"#, 1, 1),
            (r#""error":{"code":"line_too_large"}"#, 1, 1),
            (r#""error":{"code":"scope_denied"}"#, 4, 4),
            (r#""error":{"code":"backend_error"}"#, 5, 5),
            (r#""error":null,"result":7"#, 0, 0),
            (r#""ok":false,"result":{}"#, 1, 1),
            (r#""result":{"isError":true,"content":[{"text":"no"}]}"#, 1, 1),
            (r#""result":{"isError":false,"exceptionDetails":null}"#, 0, 0),
            (r#""result":{"exceptionDetails":{"text":"Uncaught"}}"#, 1, 1),
            (r#""result":{"ok":false}"#, 1, 1),
            (r#""result":{"observationId":"a","refusal":"origin"}"#, 4, 4),
            (r#""result":{"observation":{"observationId":"a","refusal":{}}}"#, 4, 4),
            (r#""result":{"refusal":"not an observation"}"#, 0, 0),
            (r#""result":{"status":"executed","verified":null}"#, 0, 0),
            (r#""result":{"status":"executed","verified":false}"#, 1, 0),
            (r#""result":{"status":"stale"}"#, 3, 3),
            (r#""result":{"status":"blocked","ok":false}"#, 4, 4),
            (r#""result":{"st\u0061tus":"outcome_unknown"}"#, 5, 5),
            (r#""result":{"status":"ok"}"#, 5, 0),
            (r#""result":{"status":null}"#, 5, 0),
            (r#""result":null"#, 0, 0),
        ] {
            assert_eq!(statuses(Receipts::Guarded, &[reply]), [guarded], "{reply}");
            assert_eq!(statuses(Receipts::Failures, &[reply]), [elsewhere], "{reply}");
        }
    }

    #[test]
    fn stale_is_only_retryable_while_nothing_was_executed() {
        let (stale, executed) =
            (r#""result":{"status":"stale"}"#, r#""result":{"status":"executed"}"#);
        for receipts in [Receipts::Guarded, Receipts::Failures] {
            assert_eq!(statuses(receipts, &[stale, executed, stale]), [3, 0, 1]);
        }
    }

    #[test]
    fn a_failure_counts_as_shown_only_if_every_reader_finds_it() {
        use Receipts::{Failures, Guarded, Mcp, Nested};
        for (result, expected) in [
            (r#"{"resultType":"input_required"}"#, [4, 4, 4, 4]),
            (r#"{"status":"executed","verificationError":"gone"}"#, [1, 1, 1, 1]),
            (r#"{"status":"executed","verificationError":null}"#, [0, 0, 0, 0]),
            (r#"{"status":"executed","verified":false}"#, [0, 0, 1, 1]),
            (r#"{"resultType":"complete"}"#, [0, 0, 0, 0]),
            (r#"{"resultType":"later"}"#, [0, 5, 0, 0]),
            (r#"{"task":{"taskId":"t","status":"failed"}}"#, [0, 1, 0, 0]),
            (r#"{"task":{"taskId":"t","status":"working"}}"#, [0, 0, 0, 0]),
            (r#"{"task":{"title":"mine","status":"failed"}}"#, [0, 0, 0, 0]),
            (r#"{"taskId":"t","status":"cancelled","resultType":"task"}"#, [0, 1, 5, 5]),
            (r#"{"taskId":"t","status":"completed","result":{"isError":true}}"#, [0, 1, 5, 5]),
            (r#"{"receipt":{"status":"pending","more":1}}"#, [0, 0, 0, 5]),
            (r#"{"receipt":{}}"#, [0, 0, 0, 5]),
            (r#"{"all":[{"status":"executed"},{"status":"stale","reason":"r"}]}"#, [0, 0, 0, 1]),
            (r#"{"a":{"b":{"st\u0061tus":"blocked"}}}"#, [0, 0, 0, 4]),
            (r#"{"user":{"status":"blocked","name":"n"},"receipt":"R-1"}"#, [0, 0, 0, 0]),
            (r#"{"observationId":"o","candidates":[{"status":"stale"}]}"#, [0, 0, 0, 0]),
        ] {
            let reply = format!(r#"{{"id":1,"result":{result}}}"#);
            for (receipts, status) in [Failures, Mcp, Guarded, Nested].into_iter().zip(expected) {
                let failure =
                    ReplyReader::new(receipts).reply(&Frame::parse(&reply).unwrap()).err();
                let found = failure.map_or((0, true), |f| (f.status.code(), f.shown));
                assert_eq!(found, (status, status == expected[0]), "{receipts:?}: {result}");
            }
        }
    }
}
