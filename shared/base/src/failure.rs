//! Why a run did not succeed, as stderr and the next stage are told.
//!
//! A message is put together only when it is shown, as `PLACE: CAUSE: EXCERPT; ADVICE`. Until
//! then its parts stay apart, so a caller can add a place, drop the excerpt (which alone may
//! quote the input) or change the advice, and nobody has to search or edit text. Code that must
//! tell failures apart looks at the [`Code`].

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use signal_hook::consts::SIGPIPE;

use crate::{Code, Status};

/// What every fallible step of a tool returns.
pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// The parts of a failure's message. Only [`Failure`]'s methods change them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Wording {
    /// From the innermost outwards.
    places: Vec<String>,
    cause: String,
    excerpt: Option<String>,
    advice: Vec<String>,
}

/// An exit status other than 0, with its reason.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub status: Status,
    pub code: Code,
    pub wording: Box<Wording>,
    /// The request that it concerns, as JSON text.
    pub id: Option<Box<str>>,
    /// The end of a child's stderr, printed below the message.
    pub child_stderr: Option<Box<str>>,
    /// The output already shows it, so no failure record is needed.
    pub shown: bool,
    /// The person has seen the message already, so stderr does not repeat it.
    pub told: bool,
    /// The signal that the tool is to die by.
    pub signal: Option<i32>,
}

impl Failure {
    /// `cause` says what happened, in our own words.
    pub fn new(status: Status, code: Code, cause: impl Display) -> Self {
        Failure {
            status,
            code,
            wording: Box::new(Wording { cause: cause.to_string(), ..Wording::default() }),
            id: None,
            child_stderr: None,
            shown: false,
            told: false,
            signal: None,
        }
    }

    /// Status 2: nothing was started.
    pub fn usage(cause: impl Display) -> Self {
        Failure::new(Status::Usage, Code::Usage, cause)
    }

    /// Status 6: the input is malformed.
    pub fn bad_data(cause: impl Display) -> Self {
        Failure::new(Status::BadData, Code::BadData, cause)
    }

    /// Status 1: a check does not hold.
    pub fn check_failed(cause: impl Display) -> Self {
        Failure::new(Status::No, Code::CheckFailed, cause)
    }

    /// Status 124: a time limit ran out.
    pub fn timeout(cause: impl Display) -> Self {
        Failure::new(Status::Timeout, Code::Timeout, cause)
    }

    /// Status 6, for a tool that has `--allow-empty`.
    pub fn empty_input() -> Self {
        Failure::new(Status::BadData, Code::EmptyInput, "the input is empty")
            .advising("did the stage before this one fail? (--allow-empty accepts it)")
    }

    /// The tool is to die by `signal`.
    pub fn signalled(signal: i32) -> Self {
        let name = signal_hook::low_level::signal_name(signal).unwrap_or("a signal");
        let status = Status::from_code(128 + i64::from(signal));
        let stopped = Failure::new(status, Code::Interrupted, format_args!("stopped by {name}"));
        Failure { signal: Some(signal), ..stopped }
    }

    /// The reader of our output has gone.
    pub fn is_closed_output(&self) -> bool {
        self.signal == Some(SIGPIPE)
    }

    /// Says where it happened, outside any place that is named already. An empty one is left out.
    pub fn at(mut self, place: impl Display) -> Self {
        self.wording.places.extend(Some(place.to_string()).filter(|place| !place.is_empty()));
        self
    }

    /// Sets the excerpt: words of the input, or of another program.
    pub fn quoting(mut self, excerpt: impl Display) -> Self {
        self.wording.excerpt = Some(excerpt.to_string());
        self
    }

    /// Drops the excerpt, where the input must not be shown.
    pub fn without_excerpt(mut self) -> Self {
        self.wording.excerpt = None;
        self
    }

    /// Adds what follows from the cause, or what to do next. Empty advice is left out.
    pub fn advising(mut self, advice: impl Display) -> Self {
        self.wording.advice.extend(Some(advice.to_string()).filter(|advice| !advice.is_empty()));
        Failure { told: false, ..self }
    }

    /// Drops advice that no longer holds.
    pub fn without_advice(mut self) -> Self {
        self.wording.advice.clear();
        self
    }

    /// What happened, without the place, the excerpt or the advice.
    pub fn cause(&self) -> &str {
        &self.wording.cause
    }

    /// The quoted words, if there are any.
    pub fn excerpt(&self) -> Option<&str> {
        self.wording.excerpt.as_deref()
    }

    /// The same cause under another status. A signal stays a signal.
    pub fn with_status(self, status: Status) -> Self {
        if self.signal.is_some() { self } else { Failure { status, ..self } }
    }

    /// Notes that the output shows it already.
    pub fn shown(self) -> Self {
        Failure { shown: true, ..self }
    }

    /// Keeps the worse of `kept` and `self`; the earlier if they rank alike.
    pub fn keep_worst(self, kept: &mut Option<Failure>) {
        if kept.as_ref().is_none_or(|kept| kept.status.worst(self.status) != kept.status) {
            *kept = Some(self);
        }
    }
}

impl Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Wording { places, cause, excerpt, advice } = &*self.wording;
        places.iter().rev().try_for_each(|place| write!(formatter, "{place}: "))?;
        formatter.write_str(cause)?;
        excerpt.iter().try_for_each(|excerpt| write!(formatter, ": {excerpt}"))?;
        advice.iter().try_for_each(|advice| write!(formatter, "; {advice}"))
    }
}

impl std::error::Error for Failure {}
