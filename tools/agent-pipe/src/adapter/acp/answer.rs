//! The text of a turn, told apart from what the agent itself slips into it.

use hf_events::{Level, MessageStatus};

use super::profile::TurnWays;
use crate::adapter::{Report, Reports};

/// What has been said in one turn.
pub struct TurnAnswer {
    ways: &'static TurnWays,
    /// The agent's id for the message that the latest text belongs to.
    pub message: Option<String>,
    /// A piece that is the agent's own remark, unless more text follows it.
    held: Option<String>,
    latest: Latest,
    /// The text since the agent gave its sign of failure.
    failure: Option<String>,
}

#[derive(PartialEq, Eq)]
enum Latest {
    Nothing,
    Text,
    Call,
}

impl TurnAnswer {
    /// For a turn in which nothing has been said yet.
    pub fn new(ways: &'static TurnWays) -> TurnAnswer {
        TurnAnswer { ways, message: None, held: None, latest: Latest::Nothing, failure: None }
    }

    /// Takes a piece of an `agent_message_chunk`.
    pub fn text(&mut self, message: Option<String>, text: String, out: &mut Reports) {
        let begins = |prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
        if let Some(failure) = &mut self.failure {
            return failure.push_str(&text);
        }
        if self.latest == Latest::Nothing && begins(self.ways.banners) {
            return out.notice(Level::Info, text.trim());
        }
        if begins(self.ways.remarks) || begins(self.ways.failure_remark.as_slice()) {
            self.tell_remark(out);
            self.held = Some(text);
            return;
        }
        let before = std::mem::replace(&mut self.message, message);
        if before.is_some() && before != self.message {
            out.end_message(MessageStatus::Complete);
        }
        self.latest = Latest::Text;
        self.held.take().into_iter().chain([text]).for_each(|text| out.push(Report::Text(text)));
    }

    /// A call has begun, which ends the message before it.
    pub fn call(&mut self, out: &mut Reports) {
        self.call_ended(out);
        out.end_message(MessageStatus::Complete);
    }

    /// Takes the end of a tool call.
    pub fn call_ended(&mut self, out: &mut Reports) {
        self.tell_remark(out);
        self.latest = Latest::Call;
    }

    /// The agent has given its sign of failure. What it says from here on is the cause.
    pub fn fail(&mut self) {
        self.failure.get_or_insert_default();
    }

    /// Why the turn has failed, if it has, though the agent ended it in the ordinary way.
    pub fn failure(&mut self, out: &mut Reports) -> Option<String> {
        let remarked = self.held.as_deref().zip(self.ways.failure_remark);
        if let Some(cause) = remarked.and_then(|(remark, prefix)| remark.strip_prefix(prefix)) {
            return Some(cause.into());
        }
        self.tell_remark(out);
        match self.failure.take() {
            Some(cause) if !cause.trim().is_empty() => Some(cause.trim().into()),
            Some(_) => Some("the agent reported a failure, and no cause".into()),
            None if self.ways.ends_in_text && self.latest != Latest::Text => {
                Some("the turn ended without an answer, which is this agent's only sign that the model failed".into())
            }
            None => None,
        }
    }

    fn tell_remark(&mut self, out: &mut Reports) {
        if let Some(remark) = self.held.take() {
            out.notice(Level::Info, remark);
        }
    }
}
