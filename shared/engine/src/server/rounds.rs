//! MCP's `input_required`: the one case in which a call is sent again.
//!
//! The server has ended the call without finishing it, and wants it back, under a new id, with
//! answers to its questions and its `requestState` untouched. Here each question is dressed as
//! a request of the child's, and the last reply gets the first request's id back. So to the
//! layers above, a stateless server asks just as one with a session does.

use std::collections::HashMap;

use hf_base::json::with_member;
use hf_base::{Code, Failure, Json, Status, json, text};
use hf_rpc::{Frame, Id, params};

/// How often one call is sent again at most.
const MOST_ROUNDS: u32 = 10;
/// The requests that the protocol lets a server answer in this way.
const METHODS: [&str; 3] = ["tools/call", "prompts/get", "resources/read"];
/// Starts the ids that we make up for questions, which the child must never see.
const QUESTION: &str = "input-required-";

struct Call {
    /// The first request.
    request: String,
    can_answer: bool,
    rounds: u32,
    stage: Stage,
}

enum Stage {
    /// The server has it, under this id.
    Sent(Id),
    /// Questions are out.
    Asking { state: Option<String>, unanswered: usize, responses: Vec<String> },
}

/// The open calls that may yet need input, by their first ids.
#[derive(Default)]
pub struct Rounds {
    calls: HashMap<Id, Call>,
    /// The first id behind the id of each retry.
    retries: HashMap<Id, Id>,
    /// The call and the key, as JSON, behind the id of each question.
    questions: HashMap<Id, (Id, String)>,
    serial: u64,
}

/// What to do about a reply or an answer.
pub enum Routing {
    /// It is none of our business.
    Pass,
    /// Nothing, for now.
    Wait,
    /// Hand over this reply in its place.
    Reply(String),
    /// Put these requests to whoever answers for this call.
    Ask(Id, Vec<String>),
    /// Send this to the child.
    Retry(String),
    /// The call ends with this.
    Fail(Id, Failure),
}

fn blocked(cause: impl std::fmt::Display) -> Failure {
    Failure::new(Status::Blocked, Code::Blocked, cause)
}

impl Rounds {
    /// Notes a request that is being sent as `text`.
    pub fn open(&mut self, request: &Frame<'_>, text: &str, can_answer: bool) {
        let may_ask =
            request.method.is_some_and(|method| METHODS.iter().any(|name| method.is(name)));
        if let (true, Some(id)) = (may_ask, request.id.map(Id::of)) {
            let stage = Stage::Sent(id.clone());
            self.calls.insert(id, Call { request: text.to_owned(), can_answer, rounds: 0, stage });
        }
    }

    /// The first id of the call that the child knows as `id`.
    pub fn first_id(&self, id: &Id) -> Id {
        self.retries.get(id).unwrap_or(id).clone()
    }

    /// Forgets a call, and gives the id under which the child is working on it, if it is.
    pub fn close(&mut self, id: &Id) -> Option<Id> {
        match self.calls.remove(id).map(|call| call.stage) {
            None => Some(id.clone()),
            Some(Stage::Sent(current)) => {
                self.retries.remove(&current);
                Some(current)
            }
            Some(Stage::Asking { .. }) => {
                self.questions.retain(|_, (call, _)| call != id);
                None
            }
        }
    }

    /// Forgets every call, since each has been failed.
    pub fn close_all(&mut self) {
        *self = Rounds { serial: self.serial, ..Rounds::default() };
    }

    /// Takes a reply of the child's.
    pub fn take_reply(&mut self, reply: &Frame<'_>) -> Routing {
        if self.calls.is_empty() {
            return Routing::Pass;
        }
        let Some(spelled) = reply.id else { return Routing::Pass };
        let current = Id::of(spelled);
        let first = self.first_id(&current);
        let Some(call) = self.calls.get_mut(&first) else { return Routing::Pass };
        if !matches!(&call.stage, Stage::Sent(awaited) if *awaited == current) {
            // A second reply to a round that is over.
            return Routing::Wait;
        }
        let [kind, requests, state] = match (reply.error, reply.result) {
            (None, Some(result)) => result.members(["resultType", "inputRequests", "requestState"]),
            _ => [None; 3],
        };
        let requests = requests.map(Json::entries).unwrap_or_default();
        let state = state.filter(|state| !state.is_null());
        let can_go_on = kind.is_some_and(|kind| kind.is("input_required"))
            && (call.can_answer || requests.is_empty())
            && (state.is_some() || !requests.is_empty())
            && requests
                .iter()
                .all(|(_, request)| request.get("method").is_some_and(Json::is_string));
        if !can_go_on {
            self.close(&first);
            return match current == first {
                true => Routing::Pass,
                false => Routing::Reply(with_member(reply.text, "id", Some(&first.to_string()))),
            };
        }
        if call.rounds == MOST_ROUNDS {
            self.close(&first);
            let cause = format_args!("the server still needs input after {MOST_ROUNDS} rounds");
            return Routing::Fail(first, blocked(cause));
        }
        let state = state.map(|state| state.raw().to_owned());
        call.stage = Stage::Asking { state, unanswered: requests.len(), responses: Vec::new() };
        self.retries.remove(&current);
        if requests.is_empty() {
            return self.retry(&first);
        }
        let questions = requests.iter().map(|(key, request)| {
            self.serial += 1;
            let id = Id::from_argument(&format!("{QUESTION}{}", self.serial));
            let question = with_member(request.raw(), "id", Some(&id.to_string()));
            self.questions.insert(id, (first.clone(), key.raw().to_owned()));
            with_member(&question, "jsonrpc", Some(r#""2.0""#))
        });
        let questions = questions.collect();
        Routing::Ask(first, questions)
    }

    /// Takes an answer that is on its way to the child.
    pub fn take_answer(&mut self, answer: &Frame<'_>) -> Routing {
        let Some(id) = answer.id.filter(|id| id.text().starts_with(QUESTION)) else {
            return Routing::Pass;
        };
        let Some((first, key)) = self.questions.remove(&Id::of(id)) else { return Routing::Wait };
        let (None, Some(result)) = (answer.error, answer.result) else {
            self.close(&first);
            let why = answer.error.and_then(|error| error.get("message")).map(Json::text);
            let failure = blocked("the server needs more input, and got none");
            return Routing::Fail(
                first,
                failure.quoting(text::excerpt(&why.unwrap_or_default(), 600)),
            );
        };
        let stage = self.calls.get_mut(&first).map(|call| &mut call.stage);
        let Some(Stage::Asking { unanswered, responses, .. }) = stage else { return Routing::Wait };
        responses.push(format!("{key}:{result}"));
        *unanswered -= 1;
        if *unanswered == 0 { self.retry(&first) } else { Routing::Wait }
    }

    fn retry(&mut self, first: &Id) -> Routing {
        let Some(call) = self.calls.get_mut(first) else { return Routing::Wait };
        let Stage::Asking { state, responses, .. } = &call.stage else { return Routing::Wait };
        let responses = (!responses.is_empty()).then(|| format!("{{{}}}", responses.join(",")));
        let params = params(&call.request).map_or("{}", Json::raw);
        let params = with_member(params, "inputResponses", responses.as_deref());
        let params = with_member(&params, "requestState", state.as_deref());
        self.serial += 1;
        let spelled = json::quote(&format!("retry-{}", self.serial));
        let retry =
            with_member(&with_member(&call.request, "params", Some(&params)), "id", Some(&spelled));
        let id = Id::from_argument(&spelled);
        (call.rounds, call.stage) = (call.rounds + 1, Stage::Sent(id.clone()));
        self.retries.insert(id, first.clone());
        Routing::Retry(retry)
    }
}
