//! The exchange that opens a session, as a state machine with no I/O.
//!
//! For MCP it also finds the revision. `initialize` goes first: every server with sessions
//! answers it, whereas some are silent on, or die of, any other first request. A stateless
//! server refuses it, with an error of its own choosing, and is then asked `server/discover`.

use std::time::{Duration, Instant};

use hf_base::{Code, Failure, Json, Result, Status, text};
use hf_rpc::{Frame, Id, ReplyReader};

use super::setup::ServerSetup;
use crate::mcp::{self, Revision};
use crate::{Dialect, lsp};

/// How long a server that refused `initialize` without naming a revision may think about
/// `server/discover`. It is running by then, and may well be one that ignores the method.
const PROBE_TIME: Duration = Duration::from_secs(2);

/// A request of the handshake that has been sent.
pub struct Handshake {
    id: Id,
    /// The revision that it names, for MCP.
    revision: Option<Revision>,
    /// The first reply, if that was an error: it is the one to report if nothing else works.
    refusal: Option<(String, Failure)>,
    deadline: Option<Instant>,
}

/// What follows from a reply.
pub enum AfterReply {
    /// Send this request, and go on with this state.
    Ask(String, Handshake),
    /// It succeeded.
    Done { revision: Option<Revision>, notification: Option<String> },
    /// It failed, with this reply.
    Failed(String, Failure),
}

fn request(id: &Id, revision: Option<&Revision>, setup: &ServerSetup) -> String {
    let client = mcp::client_info(setup.tool);
    let params = match (setup.dialect, revision) {
        (_, Some(revision)) if revision.is_stateless() => {
            let discover = setup.dialect.request(id, "server/discover", None);
            return mcp::stamped(&discover, revision, setup.tool, setup.can_answer);
        }
        (_, Some(revision)) => {
            let can = mcp::capabilities(setup.can_answer);
            format!(
                r#"{{"protocolVersion":"{revision}","capabilities":{can},"clientInfo":{client}}}"#
            )
        }
        (Dialect::Lsp, None) => lsp::initialize(&client),
        (_, None) => format!(r#"{{"clientInfo":{client}}}"#),
    };
    setup.dialect.request(id, "initialize", Some(&params))
}

impl Handshake {
    /// The first request, whose id of 0 leaves 1 for the first step.
    pub fn start(setup: &ServerSetup) -> (String, Handshake) {
        let revision = (setup.dialect == Dialect::Mcp)
            .then(|| setup.protocol.clone().unwrap_or_else(Revision::offered));
        let id = Id::Integer(0);
        (
            request(&id, revision.as_ref(), setup),
            Handshake { id, revision, refusal: None, deadline: None },
        )
    }

    /// The id of the reply that it waits for.
    pub fn id(&self) -> &Id {
        &self.id
    }

    /// When to [`give_up`](Handshake::give_up), whatever `--timeout` allows.
    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// For when the second request gets no reply: the first one's refusal.
    pub fn give_up(&mut self) -> Option<AfterReply> {
        self.refusal.take().map(|(reply, failure)| AfterReply::Failed(reply, failure))
    }

    /// Reads the reply that it waited for.
    pub fn take(&mut self, reply: &Frame<'_>, setup: &ServerSetup) -> AfterReply {
        if let Err(failure) = ReplyReader::new(setup.dialect.receipts()).reply(reply) {
            return self.give_up().unwrap_or_else(|| self.try_again(reply, failure, setup));
        }
        let revision =
            match self.revision.as_ref().map(|asked| agreed_revision(asked, reply.result, setup)) {
                Some(Err(failure)) => return AfterReply::Failed(reply.text.to_owned(), failure),
                Some(Ok(revision)) => Some(revision),
                None => None,
            };
        let (method, params) = match setup.dialect {
            Dialect::Mcp => ("notifications/initialized", None),
            Dialect::Lsp => ("initialized", Some("{}")),
            _ => ("initialized", None),
        };
        let has_session = !self.revision.as_ref().is_some_and(Revision::is_stateless);
        let notification = has_session.then(|| setup.dialect.notification(method, params));
        AfterReply::Done { revision, notification }
    }

    fn try_again(&self, reply: &Frame<'_>, failure: Failure, setup: &ServerSetup) -> AfterReply {
        let offer = reply.error.and_then(|error| error.get("data")?.get("supported"));
        let failure = match offer {
            Some(offer) => {
                failure.advising(format_args!("it offers {}", text::excerpt(offer.raw(), 200)))
            }
            None => failure,
        };
        let (revision, deadline) = match offer {
            _ if self.revision.is_none() || setup.protocol.is_some() => (None, None),
            Some(offer) => (Revision::among(offer).max(), None),
            None => (Some(Revision::stateless()), Some(Instant::now() + PROBE_TIME)),
        };
        if revision.is_none() {
            return AfterReply::Failed(reply.text.to_owned(), failure);
        }
        let (id, refusal) =
            (Id::from_argument("handshake"), Some((reply.text.to_owned(), failure)));
        AfterReply::Ask(
            request(&id, revision.as_ref(), setup),
            Handshake { id, revision, refusal, deadline },
        )
    }
}

/// The revision to speak, by the result of a request that `asked` for one.
fn agreed_revision(
    asked: &Revision,
    result: Option<Json<'_>>,
    setup: &ServerSetup,
) -> Result<Revision> {
    let refuse = |cause: String, named: Option<Json<'_>>| {
        Failure::new(Status::No, Code::NotSent, cause)
            .quoting(text::excerpt(named.map_or("none", Json::raw), 200))
    };
    if asked.is_stateless() {
        let offer = result.and_then(|result| result.get("supportedVersions"));
        return match offer.is_some_and(|offer| Revision::among(offer).any(|known| known == *asked))
        {
            true => Ok(asked.clone()),
            false => Err(refuse(format!("the server's revisions do not include {asked}"), offer)),
        };
    }
    let choice = result.and_then(|result| result.get("protocolVersion"));
    match (choice.map(|name| name.text().parse::<Revision>()), &setup.protocol) {
        // Hand-written servers leave it out, and have then objected to nothing.
        (None, None) => Ok(asked.clone()),
        (Some(Ok(chosen)), pinned) if pinned.as_ref().is_none_or(|pinned| *pinned == chosen) => {
            Ok(chosen)
        }
        (Some(Err(known)), None) => {
            Err(refuse("the server chose an unknown revision".into(), choice).advising(known))
        }
        _ => Err(refuse(
            format!("the server chose another revision than --protocol {asked}"),
            choice,
        )),
    }
}
