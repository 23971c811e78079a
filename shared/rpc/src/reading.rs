//! The one reading of a reply: which status it stands for, and what to do next.

use std::fmt::Display;

use hf_base::{Code, Failure, Json, Result, Status, text};

use crate::{Bare, Frame, Kind};

/// Which values of `status` are receipts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receipts {
    /// Any: the peer is a guarded harness, so an unknown status is an unknown outcome.
    Guarded,
    /// Only `stale`, `blocked` and `outcome_unknown`, so that `{"status":"ok"}` passes.
    Failures,
}

/// What a result holds, whatever its status.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape<'a> {
    /// Its `status`, if that is a receipt.
    pub receipt: Option<Json<'a>>,
    /// The result itself, or its `observation`, if that has an `observationId`.
    pub observation: Option<Json<'a>>,
}

/// Reads the replies of one run in order, since `stale` means less after an `executed`.
#[derive(Clone, Debug)]
pub struct Judge {
    receipts: Receipts,
    has_executed: bool,
}

fn failure(
    status: Status,
    code: Code,
    what: impl Display,
    detail: Option<Json<'_>>,
    next: &str,
) -> Failure {
    let detail = detail.filter(|detail| !detail.is_null()).map(Json::text);
    let failure = Failure::new(status, code, what).advising(next).shown();
    detail
        .iter()
        .fold(failure, |failure, detail| failure.quoting(text::excerpt(detail.trim(), 300)))
}

const RESOLVE: &str = "resolve the permission, or stop";
/// What to do about a request that was sent and has no valid answer.
pub const INSPECT: &str = "it may have taken effect: inspect, and never replay it";

/// The failure of a request that was sent and never answered.
pub fn unanswered(cause: impl Display) -> Failure {
    Failure::new(Status::Unknown, Code::OutcomeUnknown, cause).advising(INSPECT)
}

impl Judge {
    pub fn new(receipts: Receipts) -> Self {
        Judge { receipts, has_executed: false }
    }

    pub fn has_executed(&self) -> bool {
        self.has_executed
    }

    /// The failure that a reply stands for, marked as shown by the reply itself.
    #[inline]
    pub fn reply(&mut self, frame: &Frame<'_>) -> Result<()> {
        self.reply_with_shape(frame).1
    }

    pub fn reply_with_shape<'a>(&mut self, frame: &Frame<'a>) -> (Shape<'a>, Result<()>) {
        let (shape, mut verdict) = match (frame.error, frame.result) {
            (Some(error), _) => (Shape::default(), Err(read_error(error))),
            (None, Some(result)) => self.result(result),
            (None, None) => (Shape::default(), Ok(())),
        };
        if verdict.is_ok() && frame.ok.is_some_and(Json::is_false) {
            verdict =
                Err(failure(Status::No, Code::ErrorReply, "the reply says ok:false", None, ""));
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
            _ => {
                let (outer, own) = self.result(bare.whole);
                let (inner, replied) = self.reply_with_shape(&bare.frame);
                let mut worst = own.err();
                replied.unwrap_or_else(|failure| failure.keep_worst(&mut worst));
                let receipt = outer.receipt.or(inner.receipt);
                let observation = outer.observation.or(inner.observation);
                (Shape { receipt, observation }, worst.map_or(Ok(()), Err))
            }
        }
    }

    /// Reads a reply's `result`, or a value that a CLI printed without an envelope.
    pub fn result<'a>(&mut self, result: Json<'a>) -> (Shape<'a>, Result<()>) {
        let [
            status,
            reason,
            verified,
            is_error,
            exception,
            ok,
            error,
            observation_id,
            nested,
            refusal,
        ] = result.members([
            "status",
            "reason",
            "verified",
            "isError",
            "exceptionDetails",
            "ok",
            "error",
            "observationId",
            "observation",
            "refusal",
        ]);
        let (observation, refusal) = match (observation_id, nested) {
            (_, Some(nested)) if observation_id.is_none() => {
                let [id, refusal] = nested.members(["observationId", "refusal"]);
                (id.map(|_| nested), refusal)
            }
            _ => (observation_id.map(|_| result), refusal),
        };
        let is_set = |json: &Json<'_>| !json.is_null() && !json.is_false();
        let mut worst = None;
        let mut note = |failure: Failure| failure.keep_worst(&mut worst);
        if let Some(failure) = status.and_then(|status| self.receipt(status, reason, verified)) {
            note(failure);
        }
        if let Some(refusal) = refusal.filter(is_set).filter(|_| observation.is_some()) {
            note(failure(
                Status::Blocked,
                Code::Blocked,
                "the observation was refused",
                Some(refusal),
                RESOLVE,
            ));
        }
        if is_error.is_some_and(Json::is_true) {
            let content = result.get("content").and_then(|all| all.elements().first()?.get("text"));
            note(failure(Status::No, Code::ErrorReply, "the tool reported an error", content, ""));
        }
        if let Some(details) = exception.filter(is_set) {
            let [exception, text] = details.members(["exception", "text"]);
            let description = exception.and_then(|thrown| thrown.get("description")).or(text);
            note(failure(
                Status::No,
                Code::ErrorReply,
                "the page threw an exception",
                description,
                "",
            ));
        }
        if ok.is_some_and(Json::is_false) {
            note(failure(Status::No, Code::ErrorReply, "the result says ok:false", error, ""));
        }
        let receipt = status
            .filter(|&status| self.receipts == Receipts::Guarded || is_failure_receipt(status));
        (Shape { receipt, observation }, worst.map_or(Ok(()), Err))
    }

    fn receipt(
        &mut self,
        status: Json<'_>,
        reason: Option<Json<'_>>,
        verified: Option<Json<'_>>,
    ) -> Option<Failure> {
        let is_guarded = self.receipts == Receipts::Guarded;
        match status.as_str().as_deref() {
            Some("executed") => {
                // Noted in every dialect: status 3 promises that a retry repeats nothing.
                self.has_executed = true;
                (is_guarded && verified.is_some_and(Json::is_false)).then(|| {
                    let next = "observe before deciding";
                    failure(
                        Status::No,
                        Code::Unverified,
                        "executed, but its check failed",
                        reason,
                        next,
                    )
                })
            }
            Some("stale") if self.has_executed => {
                let next =
                    "an earlier act was executed, so a retry of the whole run would repeat it";
                Some(failure(Status::No, Code::Stale, "stale", reason, next))
            }
            Some("stale") => Some(failure(
                Status::Stale,
                Code::Stale,
                "stale",
                reason,
                "observe again, and retry",
            )),
            Some("blocked") => {
                Some(failure(Status::Blocked, Code::Blocked, "blocked", reason, RESOLVE))
            }
            Some("outcome_unknown") => Some(failure(
                Status::Unknown,
                Code::OutcomeUnknown,
                "outcome_unknown",
                reason,
                INSPECT,
            )),
            _ => is_guarded.then(|| {
                let what =
                    format_args!("unknown status {}", text::excerpt(status.raw(), 60)).to_string();
                failure(Status::Unknown, Code::OutcomeUnknown, what, reason, INSPECT)
            }),
        }
    }

    /// For the end of a run that read on past a failure: a `stale` that came
    /// before an `executed` no longer means that nothing took effect.
    pub fn settle(&self, mut worst: Failure) -> Failure {
        if worst.status == Status::Stale && self.has_executed {
            worst.status = Status::No;
            return worst
                .without_advice()
                .advising("a later act was executed, so a retry of the whole run would repeat it");
        }
        worst
    }
}

fn is_failure_receipt(status: Json<'_>) -> bool {
    matches!(status.as_str().as_deref(), Some("stale" | "blocked" | "outcome_unknown"))
}

fn read_error(error: Json<'_>) -> Failure {
    if let Some(upstream) = Failure::from_error_member(error) {
        return upstream.shown();
    }
    let [code, message] = error.members(["code", "message"]);
    let what =
        code.map_or("error".into(), |code| format!("error {}", text::excerpt(&code.text(), 60)));
    let message = message.or(code.is_none().then_some(error));
    let (status, next) = match code.and_then(Json::as_str).as_deref() {
        None | Some("unknown_method" | "line_too_large") => (Status::No, ""),
        Some(code) if code.starts_with("invalid_") => (Status::No, ""),
        Some("scope_denied") => (Status::Blocked, RESOLVE),
        Some(_) => (Status::Unknown, INSPECT),
    };
    failure(status, Code::ErrorReply, what, message, next)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn statuses(receipts: Receipts, replies: &[&str]) -> Vec<u8> {
        let mut judge = Judge::new(receipts);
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
}
