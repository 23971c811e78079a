//! What a confined run does around each turn: it refreshes and applies the copy, keeps that copy's
//! record, and after a failure says what the sandbox withheld.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use hf_base::{Result, Status};
use hf_confine::RunWorkspace;
use hf_events::{Level, Notice, Raw, Reason, Topic, TurnStatus, Usage};
use serde::Serialize;

use crate::flags::Flags;
use crate::session::{Delivery, EndedTurn, Preparation, TurnWorkspace, reason_of};

/// The [`TurnWorkspace`] of a real run.
pub struct Deliverer {
    workspace: Rc<RefCell<RunWorkspace>>,
    agent: &'static str,
    /// The user may have changed the workspace since the copy was last made to match it.
    is_stale: Cell<bool>,
    has_turn: Cell<bool>,
    /// `agent-session` gives each turn its own status, and takes the run's 4 for news at its end.
    is_hosted: bool,
    /// What the sandbox withheld, until that has been said.
    hint: Cell<Option<String>>,
}

impl Deliverer {
    /// `hint` says what the sandbox withheld.
    pub fn new(workspace: Rc<RefCell<RunWorkspace>>, hint: String, flags: &Flags) -> Self {
        Deliverer {
            workspace,
            agent: flags.agent.name(),
            is_stale: Cell::new(flags.reads_controls()),
            has_turn: Cell::new(false),
            is_hosted: flags.hand_over.as_ref().is_some_and(|gate| gate.hosting.is_some()),
            hint: Cell::new(Some(hint)),
        }
    }

    /// What the sandbox withheld, unless that has been said in this run.
    pub fn take_hint(&self) -> Option<Notice> {
        self.hint.take().map(|hint| Notice::about(Topic::Sandbox, Level::Info, hint))
    }

    /// Whether a turn has been begun.
    pub fn has_turn(&self) -> bool {
        self.has_turn.get()
    }
}

impl TurnWorkspace for Deliverer {
    fn begin_turn(&self, session: &str, prompt: &str) -> Result<Preparation> {
        let mut workspace = self.workspace.borrow_mut();
        let mut set_aside = Vec::from_iter(workspace.take_note());
        if self.is_stale.replace(true) {
            set_aside.extend(workspace.refresh()?);
        }
        let is_first = !self.has_turn.replace(true);
        workspace.describe(|about| {
            // A later prompt of the same conversation is seldom more than "go on".
            if about.prompt.is_none() || (is_first && about.session.as_deref() != Some(session)) {
                about.prompt = Some(prompt.into());
            }
            (about.agent, about.session) = (Some(self.agent.into()), Some(session.into()));
            (about.status, about.reason) = (None, None);
        })?;
        let told = |words| format!("the agent is told: {words}");
        let notices =
            set_aside.iter().map(|it| Notice::about(Topic::Copy, Level::Warning, told(it)));
        let place = workspace.other_paths().filter(|_| is_first).map(|(real, copy)| {
            let (real, copy) = (real.display(), copy.display());
            format!("The project {real} is at {copy} for you. Use that path, or relative ones.")
        });
        Ok(Preparation {
            notices: notices.collect(),
            news: place.into_iter().chain(set_aside).collect(),
        })
    }

    fn end_turn(&self, turn: EndedTurn<'_>) -> Delivery {
        let mut workspace = self.workspace.borrow_mut();
        let mut delivery = Delivery::default();
        if may_lack_something(&turn) {
            delivery.notices.extend(self.take_hint());
        }
        let about_copy = |level, message| Notice::about(Topic::Copy, level, message);
        match workspace.settle(turn.applies) {
            Ok(None) => return delivery,
            Ok(Some(report)) => {
                delivery.changes = serde_json::from_str(Raw::of(&report).text()).ok();
                delivery.failure = report.failure();
                // `serve` answers a cancelled turn with no error, whatever became of it.
                if delivery.failure.is_none() || turn.status != TurnStatus::Completed {
                    delivery.notices.extend(report.message().map(|it| about_copy(Level::Info, it)));
                }
            }
            Err(failure) if turn.applies => delivery.failure = Some(failure),
            Err(failure) => {
                let message = match workspace.name() {
                    Some(name) => {
                        format!("the copy {name} is kept, and could not be read: {failure}")
                    }
                    None => failure.to_string(),
                };
                delivery.notices.push(about_copy(Level::Warning, message));
            }
        }
        let (status, reason) = match &delivery.failure {
            Some(failure) => (TurnStatus::Failed, Some(reason_of(failure))),
            None => (turn.status, turn.reason),
        };
        let described = workspace.describe(|about| {
            (about.status, about.reason) = (Some(word(status)), reason.map(word));
            about.session = Some(turn.session.into());
            let earlier = Usage { cost_usd: about.cost, ..Usage::default() };
            about.cost = earlier.plus(turn.usage.unwrap_or_default()).cost_usd;
        });
        delivery
            .notices
            .extend(described.err().map(|it| about_copy(Level::Warning, it.to_string())));
        if self.is_hosted && reason == Some(Reason::Policy) {
            delivery.failure = delivery.failure.map(|failure| failure.with_status(Status::No));
        }
        delivery
    }
}

/// Whether the turn may have failed for want of a variable or a file.
fn may_lack_something(turn: &EndedTurn<'_>) -> bool {
    match turn.status {
        TurnStatus::Completed | TurnStatus::Interrupted => false,
        TurnStatus::Timeout | TurnStatus::Unknown => true,
        TurnStatus::Failed => {
            matches!(turn.reason, None | Some(Reason::Auth | Reason::Model | Reason::Other))
        }
    }
}

/// As an event spells it.
fn word(value: impl Serialize) -> String {
    Raw::of(&value).json().text().into_owned()
}
