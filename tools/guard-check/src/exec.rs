//! `--exec`: running COMMAND, judging its output and its end, and running it again.
//!
//! A run is repeated only when its own output proves that this repeats no effect: every receipt
//! was `stale`, or it had no receipt at all and showed an observation. So the whole output is
//! always read, and a COMMAND that ends badly counts as an unknown outcome, whatever it printed.

use std::io::IsTerminal;
use std::process::Stdio;
use std::time::{Duration, Instant};

use hf_base::flags::Size;
use hf_base::{
    Code, Decoding, Failure, Output, Poll, Records, Result, Status, earliest, has_passed,
};
use hf_child::{Child, Ending, Exit, Launch};
use hf_query::Checks;

use crate::flags::Flags;
use crate::gate::{Checkpoint, Finding};
use crate::replay::ReplayedInput;

/// The pause between two looks starts short, for a change that is all but there, and doubles.
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// Runs COMMAND as often as the flags allow, and prints its last run.
pub fn run(flags: &Flags, checks: &Checks, out: &mut Output) -> Result<()> {
    let may_repeat = flags.retry_stale > 0 || flags.wait.is_some();
    // What is typed cannot be meant as the same input twice.
    let mut stdin = (may_repeat && !std::io::stdin().is_terminal())
        .then(|| ReplayedInput::new(flags.limit.max_record));
    let deadline = hf_base::deadline::start(flags.wait.unwrap_or_default(), "--wait");
    let (mut retries, mut pause, mut unmet) = (flags.retry_stale, FIRST_PAUSE, None);
    loop {
        let mut attempt = Attempt { flags, held: may_repeat.then(String::new), out };
        let finding = attempt.run(checks, stdin.as_mut(), deadline);
        let output = attempt.held.unwrap_or_default();
        let failure = match finding {
            // A run that began past the deadline would be killed at once, perhaps within its act.
            Ok(Finding::Failed(stale))
                if stale.status == Status::Stale && retries > 0 && !has_passed(deadline) =>
            {
                retries -= 1;
                continue;
            }
            Ok(Finding::NotYet(why)) if flags.wait.is_some() => {
                let next = earliest([Some(Instant::now() + pause), deadline]);
                while !has_passed(next) {
                    Poll::new().wait(next)?;
                }
                if !has_passed(deadline) {
                    (pause, unmet) = ((2 * pause).min(LONGEST_PAUSE), Some(why));
                    continue;
                }
                Some(time_is_up(flags, Some(why)))
            }
            Ok(Finding::Passed) => None,
            Ok(Finding::Failed(failure) | Finding::NotYet(failure)) => Some(failure),
            Err(failure) if failure.code == Code::Timeout => Some(time_is_up(flags, unmet)),
            Err(failure) => Some(failure),
        };
        output.lines().for_each(|record| out.line(record));
        return failure.map_or(Ok(()), Err);
    }
}

fn time_is_up(flags: &Flags, unmet: Option<Failure>) -> Failure {
    let limit = flags.wait.unwrap_or_default();
    match unmet {
        Some(why) => {
            Failure::timeout(format_args!("the checks did not hold within {limit} (--wait)"))
                .quoting(why)
        }
        None => Failure::timeout(format_args!("COMMAND did not end within {limit} (--wait)"))
            .advising(hf_rpc::INSPECT),
    }
}

/// One run of COMMAND.
struct Attempt<'a> {
    flags: &'a Flags,
    /// Its records, while another run may yet take its place.
    held: Option<String>,
    out: &'a mut Output,
}

impl Attempt<'_> {
    /// Fails if COMMAND could not be started, or had to be ended.
    fn run(
        &mut self,
        checks: &Checks,
        mut stdin: Option<&mut ReplayedInput>,
        deadline: Option<Instant>,
    ) -> Result<Finding> {
        let launch = Launch::new(&self.flags.command, self.flags.child)?;
        let inherited = stdin.is_none().then(Stdio::inherit);
        // A CLI may start a daemon that is meant to outlive it, in our own process group.
        let mut child = Launch { stdin: inherited, shares_group: true, ..launch }.spawn()?;
        if let Some(stdin) = &mut stdin {
            stdin.rewind();
        }
        let mut gate = Checkpoint::new(self.flags, checks);
        let read = self.read(&mut child, &mut gate, stdin, deadline);
        child.end(if read.is_ok() { Ending::Clean } else { Ending::Abrupt }, |_| {});
        let exit = read.map_err(|failure| match failure.status {
            Status::BadData => {
                child.explain(failure.with_status(Status::Unknown).advising(hf_rpc::INSPECT))
            }
            _ => child.explain(failure),
        })?;
        let ended_badly = hf_rpc::unanswered(format_args!("{} {exit}", child.program()));
        let is_explained = |status: Status| match exit {
            // Only the same word from both sides is proof that nothing took effect.
            Exit::Code(code) if status == Status::Stale => code == 3,
            Exit::Code(_) => true,
            Exit::Signal(_) => false,
        };
        if !exit.is_success() && !gate.reported_status().is_some_and(is_explained) {
            gate.note(ended_badly);
        }
        Ok(match gate.finish(Ok(())) {
            // A failure record has said all that its stderr would.
            Finding::Failed(failure) if failure.code == Code::OutcomeUnknown && !failure.shown => {
                Finding::Failed(child.explain(failure))
            }
            finding => finding,
        })
    }

    fn read(
        &mut self,
        child: &mut Child,
        gate: &mut Checkpoint<'_>,
        mut stdin: Option<&mut ReplayedInput>,
        deadline: Option<Instant>,
    ) -> Result<Exit> {
        let limit = self.flags.limit.max_record;
        let (mut poll, mut decoding, mut records) =
            (Poll::new(), Decoding::default(), Records::new(limit, None));
        loop {
            self.out.try_flush()?;
            if has_passed(deadline) {
                return Err(Failure::timeout("the time is up"));
            }
            poll.clear();
            if let Some(stdin) = &mut stdin {
                stdin.feed(child, &mut poll);
            }
            child.watch(&mut poll, !self.out.is_backed_up());
            self.out.watch(&mut poll);
            poll.wait(deadline)?;
            self.out.check_reader(&poll)?;
            if let Some(stdin) = &mut stdin {
                stdin.pump(&poll)?;
            }
            let buffer = records.lines().tail();
            let start = buffer.len();
            child.pump(&poll, |bytes| buffer.extend_from_slice(bytes));
            decoding.apply(buffer, start, child.exit().is_some());
            if child.exit().is_some() {
                records.lines().close();
            }
            while let Some(record) = records.next_record() {
                gate.take(record, |text| self.pass(text))?;
            }
            check_size(self.held.as_ref().map_or(0, String::len), limit)?;
            if let Some(exit) = child.exit() {
                return Ok(exit);
            }
        }
    }

    fn pass(&mut self, record: &str) {
        match &mut self.held {
            Some(held) => held.extend([record, "\n"]),
            None => self.out.line(record),
        }
    }
}

fn check_size(size: usize, limit: Size) -> Result<()> {
    if size <= limit.0 {
        return Ok(());
    }
    let cause = format_args!(
        "the output of a run that may be repeated is past the limit of {limit} (--max-record)"
    );
    Err(Failure::new(Status::BadData, Code::TooLarge, cause))
}
