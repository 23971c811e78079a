//! A confined agent's workspace around each turn: it is refreshed before, and applied after.

use hf_base::{Code, Failure, Result, Status, json};
use hf_events::{Changes, Event, Notice, Raw, Reason, ToolCall, ToolFinished, TurnStatus, Usage};

use super::Session;
use crate::adapter::TurnEnd;

/// The sandbox and the copy, as a session uses them. Each call may take as long as the disk does.
pub trait TurnWorkspace {
    /// Before a prompt is sent.
    fn begin_turn(&self, session: &str, prompt: &str) -> Result<Preparation>;

    /// Before the `turn.finished` of a turn that was begun.
    fn end_turn(&self, turn: EndedTurn<'_>) -> Delivery;
}

/// What came of making the workspace ready for a turn.
pub struct Preparation {
    /// What the agent must be told with the prompt.
    pub news: Vec<String>,
    pub notices: Vec<Notice>,
}

/// How a turn has ended, before its changes are looked at.
pub struct EndedTurn<'a> {
    pub session: &'a str,
    pub status: TurnStatus,
    pub reason: Option<Reason>,
    pub usage: Option<Usage>,
    /// Whether its changes are to be applied.
    pub applies: bool,
}

/// What became of a turn's changes.
#[derive(Default)]
pub struct Delivery {
    pub changes: Option<Changes>,
    /// Why they were not applied, which fails the turn.
    pub failure: Option<Failure>,
    pub notices: Vec<Notice>,
}

/// The `reason` of a turn whose changes met `failure`.
pub fn reason_of(failure: &Failure) -> Reason {
    match failure.code {
        Code::Conflict => Reason::Conflict,
        Code::Denied => Reason::Policy,
        _ => Reason::Other,
    }
}

impl Session {
    /// The text to send for `prompt`, once the workspace is ready for its turn.
    pub(super) fn begin_in_workspace(&mut self, prompt: &str) -> Result<String> {
        let (Some(workspace), Some(turn)) = (&self.rules.workspace, &mut self.turn) else {
            return Ok(prompt.to_owned());
        };
        let Preparation { news, notices } = workspace.begin_turn(&self.id, prompt)?;
        turn.has_begun_in_workspace = true;
        notices.into_iter().for_each(|notice| self.notify(notice));
        // Behind the prompt, since a command of the agent's must stay in front.
        Ok(news.iter().fold(prompt.to_owned(), |text, news| format!("{text}\n\n[{news}]")))
    }

    /// Applies the changes of a turn that ended as `end`, if it `applies`, and gives its real end.
    pub(super) fn end_in_workspace(
        &mut self,
        end: TurnEnd,
        usage: Option<Usage>,
        applies: bool,
    ) -> (TurnEnd, Option<Changes>) {
        let Some(workspace) = &self.rules.workspace else { return (end, None) };
        let (session, status, reason) = (&*self.id, end.status, end.reason);
        let Delivery { changes, failure, notices } =
            workspace.end_turn(EndedTurn { session, status, reason, usage, applies });
        notices.into_iter().for_each(|notice| self.notify(notice));
        let Some(failure) = failure else { return (end, changes) };
        let end = TurnEnd::failed(reason_of(&failure), failure.to_string());
        if let Some(failed) = TurnStatus::Failed.failure(self.turns, end.error.as_deref())
            && failure.status != Status::No
        {
            Failure { signal: failure.signal, ..failed.with_status(failure.status) }
                .keep_worst(&mut self.failure);
        }
        (end, changes)
    }
}

/// A copy at another path than its workspace. Events give the workspace's paths.
#[derive(Clone)]
pub struct Relocation {
    pub copy: String,
    pub workspace: String,
}

impl Relocation {
    /// Changes the paths that `event` has from the agent's tools. A model's own words stay.
    pub(super) fn event(&self, event: &mut Event) {
        match event {
            Event::SessionStarted(started) => started.cwd.iter_mut().for_each(|cwd| self.text(cwd)),
            Event::ToolStarted(call) => self.call(call),
            Event::PermissionRequested(request) => {
                self.text(&mut request.cwd);
                self.call(&mut request.call);
            }
            Event::ToolFinished(ToolFinished { output, cwd, .. }) => {
                output.iter_mut().chain(cwd).for_each(|text| self.text(text));
            }
            _ => {}
        }
    }

    /// As [`event`](Relocation::event), for one call.
    pub(super) fn call(&self, call: &mut ToolCall) {
        call.paths.iter_mut().for_each(|path| self.text(path));
        // With any other character, the shell would read a different command.
        let is_plain = |c: char| c.is_alphanumeric() || "/._-+@%,:".contains(c);
        if self.workspace.chars().all(is_plain) {
            call.command.iter_mut().for_each(|command| self.text(command));
        }
        let [from, to] = [&self.copy, &self.workspace].map(|path| json::quote(path));
        let unquoted = |quoted: &str| quoted[1..quoted.len() - 1].to_owned();
        call.input = Raw::from_text(call.input.text().replace(&unquoted(&from), &unquoted(&to)));
    }

    /// As [`event`](Relocation::event), for a path or a text that holds some.
    pub(super) fn text(&self, text: &mut String) {
        if text.contains(&self.copy) {
            *text = text.replace(&self.copy, &self.workspace);
        }
    }
}
