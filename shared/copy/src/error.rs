//! Turning a failed system call into a [`Failure`], and stopping on a signal or at the deadline.

use std::cell::Cell;
use std::fmt::Display;
use std::io;
use std::time::{Duration, Instant};

use hf_base::{Code, Failure, Result, Status, deadline, signals};

pub trait Context<T> {
    /// Says what could not be done, as in "cannot read PATH".
    fn cannot(self, verb: &str, what: impl Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for std::result::Result<T, E> {
    fn cannot(self, verb: &str, what: impl Display) -> Result<T> {
        self.map_err(|error| match error.into().downcast::<Failure>() {
            Ok(failure) => failure,
            Err(error) => Failure::new(Status::BadData, Code::System, error)
                .at(format_args!("cannot {verb} {what}")),
        })
    }
}

thread_local! {
    static GRACE: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// While it lives, neither a signal nor the deadline stops any work.
pub struct Grace(Option<Instant>);

impl Grace {
    /// For steps that must not be left half done.
    pub fn until_done() -> Grace {
        Grace(GRACE.replace(Some(Instant::now() + Duration::from_secs(3600))))
    }

    /// For looking at what a run left, when it is the run that was stopped.
    pub fn if_stopped() -> Option<Grace> {
        check_stop().err()?;
        Some(Grace(GRACE.replace(Some(Instant::now() + Duration::from_secs(1)))))
    }

    pub fn end() -> Option<Instant> {
        GRACE.get().filter(|&end| Instant::now() < end)
    }
}

impl Drop for Grace {
    fn drop(&mut self) {
        GRACE.set(self.0);
    }
}

/// Whether `failure` is that of [`check_stop`].
pub fn is_stop(failure: &Failure) -> bool {
    matches!(failure.code, Code::Interrupted | Code::Timeout)
}

/// Fails after a signal, or once the run's time is up.
pub fn check_stop() -> Result<()> {
    if Grace::end().is_some() {
        return Ok(());
    }
    signals::check()?;
    deadline::check("the work on the private copy")
}

/// As [`check_stop`], for code that returns I/O errors. [`Context`] gives the failure back.
pub fn check_stop_io() -> io::Result<()> {
    check_stop().map_err(io::Error::other)
}

/// `None` if the path, or a folder on the way to it, is not there. A link is no folder.
pub fn if_present<T>(result: Result<T, impl Into<io::Error>>) -> io::Result<Option<T>> {
    use rustix::io::Errno;
    match result.map_err(Into::into) {
        Ok(value) => Ok(Some(value)),
        Err(error) => match Errno::from_io_error(&error) {
            Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
            _ => Err(error),
        },
    }
}

/// The first few of `items`, and how many more there are.
pub fn first_few(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(5).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
