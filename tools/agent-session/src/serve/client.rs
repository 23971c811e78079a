//! One client's connection, and its sessions.

use std::collections::VecDeque;
use std::path::Path;
use std::time::Instant;

use hf_base::{Failure, Json, Poll, Result, earliest, text};
use hf_events::Raw;
use hf_rpc::{Frame, Kind};
use serde_json::Value;

use super::params::{self, InSession, PromptParams};
use super::rpc::{ErrorCode, Inbox, Outbox, RpcError};
use super::session::ServedSession;
use crate::setup::ConversationSetup;

/// How many sessions that died are remembered, so that a later prompt is told the cause.
const MAX_ENDED: usize = 64;

/// Its sessions are its own: no other client can name them, and they end when it leaves.
pub struct AcpClient<'a> {
    inbox: Inbox,
    state: ClientState<'a>,
    /// It can no longer be written to.
    is_broken: bool,
}

/// One client's sessions, and the state of its connection.
struct ClientState<'a> {
    setup: &'a ConversationSetup,
    socket: Option<&'a Path>,
    outbox: Outbox,
    is_initialized: bool,
    sessions: Vec<ServedSession>,
    opened: u64,
    ended: VecDeque<(String, Failure)>,
}

impl<'a> AcpClient<'a> {
    /// `socket` is where the server listens, which no agent may replace.
    pub fn new(
        inbox: Inbox,
        outbox: Outbox,
        setup: &'a ConversationSetup,
        socket: Option<&'a Path>,
    ) -> Self {
        let (sessions, ended) = Default::default();
        let state = ClientState {
            setup,
            socket,
            outbox,
            is_initialized: false,
            sessions,
            opened: 0,
            ended,
        };
        AcpClient { inbox, state, is_broken: false }
    }

    /// Acts on the frames that have come, and on what the agents have done.
    pub fn advance(&mut self) {
        while let Some(line) = self.inbox.lines.next_line() {
            self.state.take(line.and_then(|line| line.text()));
        }
        // Before the sessions, so that those of a client that has gone are closed in this round.
        self.is_broken |= self.state.outbox.out.try_flush().is_err();
        let has_left = self.has_left();
        self.state.each_session(|session, outbox| {
            if has_left {
                session.close(None, outbox);
            }
            session.advance(outbox)
        });
        self.is_broken |= self.state.outbox.out.try_flush().is_err();
    }

    /// Names what to wait for, and gives the time by which to advance whatever the poll says.
    pub fn watch(&mut self, poll: &mut Poll) -> Option<Instant> {
        let out = &self.state.outbox.out;
        let is_keeping_up = !out.is_backed_up();
        if is_keeping_up && !self.has_left() {
            self.inbox.watch(poll);
        }
        if !self.is_broken {
            out.watch(poll);
        }
        let sessions = self.state.sessions.iter_mut();
        earliest(sessions.map(|session| session.conversation.watch(poll, is_keeping_up)))
    }

    /// After the wait.
    pub fn pump(&mut self, poll: &Poll) {
        self.inbox.pump(poll);
        self.state.sessions.iter_mut().for_each(|session| session.conversation.pump(poll));
        self.is_broken |= self.state.outbox.out.check_reader(poll).is_err();
    }

    /// Whether it has left, its agents have ended, and it has been told all that it will take.
    pub fn is_done(&self) -> bool {
        let is_told = self.is_broken || self.state.outbox.out.is_flushed();
        self.has_left() && self.state.sessions.is_empty() && is_told
    }

    /// Tells every agent to end at once, without waiting.
    pub fn terminate(&mut self) {
        self.state.sessions.iter_mut().for_each(|session| session.conversation.terminate());
    }

    /// Ends what is left, because of `cause`.
    pub fn abort(&mut self, cause: &Failure) {
        self.state.each_session(|_, _| Err(cause.clone()));
        // The cause is reported on stderr too.
        let _ = self.state.outbox.out.flush_closing();
    }

    fn has_left(&self) -> bool {
        self.is_broken || self.inbox.lines.is_finished() || self.inbox.lines.is_endless()
    }
}

impl ClientState<'_> {
    /// Ends each session for which `step` fails, or whose agent has exited.
    fn each_session(
        &mut self,
        mut step: impl FnMut(&mut ServedSession, &mut Outbox) -> Result<()>,
    ) {
        for mut session in std::mem::take(&mut self.sessions) {
            let served = step(&mut session, &mut self.outbox);
            if served.is_ok() && !session.conversation.is_over() {
                self.sessions.push(session);
                continue;
            }
            let id = session.is_in_use().then(|| session.id().to_owned());
            let cause = session.end(served, &mut self.outbox);
            self.ended.extend(id.map(|id| (id, cause)));
            self.ended.drain(..self.ended.len().saturating_sub(MAX_ENDED));
        }
    }

    fn take(&mut self, line: Result<&str>) {
        let json = match line.and_then(Json::parse) {
            Ok(json) => json,
            Err(failure) => {
                return self
                    .outbox
                    .reply(&Raw::default(), Err(RpcError::new(ErrorCode::Parse, failure)));
            }
        };
        let frame = Frame::parse(json.raw()).ok();
        let method = frame.and_then(|frame| frame.method?.as_str());
        let id = frame.and_then(|frame| frame.id);
        let request = id.map(Raw::from).unwrap_or_default();
        match (frame.map(|frame| (frame.kind(), frame)), method) {
            (Some((Kind::Request, _)), Some(method)) => {
                if let Some(outcome) = self.call(&method, &request, json.get("params")).transpose()
                {
                    self.outbox.reply(&request, outcome);
                }
            }
            (Some((Kind::Notification, _)), Some(method)) => {
                if let ("session/cancel", Ok(InSession { session_id })) =
                    (&*method, params::read(json.get("params")))
                {
                    let named =
                        self.sessions.iter_mut().filter(|session| session.id() == session_id);
                    named.for_each(|session| session.cancel(&mut self.outbox));
                }
            }
            (Some((Kind::Reply, frame)), _) => {
                let result = if frame.error.is_some() { None } else { frame.result };
                if let Some(id) = id.and_then(Json::as_u64) {
                    self.each_session(|session, _| session.take_answer(id, result));
                }
            }
            _ => self.outbox.reply(
                &request,
                Err(RpcError::new(ErrorCode::InvalidRequest, "not a JSON-RPC frame")),
            ),
        }
    }

    /// `None` if a session will reply later.
    fn call(
        &mut self,
        method: &str,
        request: &Raw,
        params: Option<Json<'_>>,
    ) -> Result<Option<Value>, RpcError> {
        match method {
            "initialize" => {
                self.is_initialized = true;
                return Ok(Some(params::introduction()));
            }
            _ if !self.is_initialized => {
                return Err(RpcError::new(ErrorCode::InvalidRequest, "initialize must come first"));
            }
            "session/new" => {
                self.opened += 1;
                let id = format!("{}-{}", std::process::id(), self.opened);
                self.sessions.push(ServedSession::start(
                    id,
                    request.clone(),
                    params::read(params)?,
                    self.setup,
                    self.socket,
                )?);
            }
            "session/prompt" => {
                let prompt: PromptParams = params::read(params)?;
                let at = self.find(&prompt.session_id)?;
                self.sessions[at].prompt(request.clone(), prompt.into_control()?)?;
            }
            "session/close" => {
                let InSession { session_id } = params::read(params)?;
                if let Some(at) = self.ended.iter().position(|(ended, _)| *ended == session_id) {
                    self.ended.remove(at);
                    return Ok(Some(serde_json::json!({})));
                }
                let at = self.find(&session_id)?;
                self.sessions[at].close(Some(request.clone()), &mut self.outbox);
            }
            _ => {
                let message = format_args!("Method not found: {}", text::excerpt(method, 80));
                return Err(RpcError::new(ErrorCode::MethodNotFound, message));
            }
        }
        Ok(None)
    }

    fn find(&self, id: &str) -> Result<usize, RpcError> {
        self.sessions.iter().position(|session| session.id() == id).ok_or_else(|| {
            match self.ended.iter().find(|(ended, _)| ended == id) {
                Some((_, cause)) => cause.clone().at("the session has ended").into(),
                None => RpcError::new(ErrorCode::ResourceNotFound, "there is no such session"),
            }
        })
    }
}
