//! Reading stdin, or running COMMAND, within the limits of time and size.

use std::process::Stdio;
use std::time::Instant;

use hf_base::{Code, Decoding, Failure, Poll, Result, Source, Status, has_passed};
use hf_child::{Child, Ending, Launch};

use crate::settings::Settings;
use crate::turn::TurnReader;

/// What is kept of the input.
enum Kept {
    All(Vec<u8>),
    LastAnswer(Box<TurnReader>),
}

impl Kept {
    fn buffer(&mut self) -> &mut Vec<u8> {
        match self {
            Kept::All(bytes) => bytes,
            Kept::LastAnswer(turns) => turns.records.lines().tail(),
        }
    }

    /// Looks at what was just appended to the buffer.
    fn digest(&mut self, is_last: bool, settings: &Settings) -> Result<()> {
        match self {
            Kept::All(bytes) => check_size(bytes.len(), settings),
            Kept::LastAnswer(turns) => {
                if is_last {
                    turns.records.lines().close();
                }
                turns.read()
            }
        }
    }

    fn into_text(self, settings: &Settings) -> Result<String> {
        match self {
            Kept::All(bytes) => {
                let text = Source::into_text(bytes)?;
                let last = text.trim_end().rsplit('\n').next().unwrap_or_default();
                // A caller whose own checks look at an event says what is wanted of it.
                let failed_run =
                    || if settings.looks_inside() { None } else { hf_events::failed_run(last) };
                hf_rpc::printed::failure_record(&text).or_else(failed_run).map_or(Ok(text), Err)
            }
            Kept::LastAnswer(turns) => {
                turns.into_answer().and_then(|text| check_size(text.len(), settings).map(|()| text))
            }
        }
    }
}

fn check_size(size: usize, settings: &Settings) -> Result<()> {
    if size <= settings.max_size.0 {
        return Ok(());
    }
    let limit = settings.max_size;
    let message = format_args!("the result is larger than the limit of {limit} (--max-size)");
    Err(Failure::new(Status::BadData, Code::TooLarge, message))
}

/// The text to validate, and the end of COMMAND's stderr.
pub fn gather(settings: &Settings) -> Result<(String, Option<Box<str>>)> {
    let deadline = hf_base::deadline::of_run();
    let kept = match settings.turn {
        true => Kept::LastAnswer(Box::new(TurnReader::new(settings.max_record))),
        false => Kept::All(Vec::new()),
    };
    if settings.command.is_empty() {
        return read_stdin(kept, deadline, settings).map(|text| (text, None));
    }
    let launch = Launch::new(&settings.command, settings.child)?;
    let mut child =
        Launch { stdin: Some(Stdio::inherit()), shares_group: true, ..launch }.spawn()?;
    let text = read_child(&mut child, kept, deadline, settings);
    child.end(if text.is_ok() { Ending::Clean } else { Ending::Abrupt }, |_| {});
    let stderr = Some(child.stderr_tail()).filter(|tail| !tail.is_empty());
    Ok((text.map_err(|failure| child.explain(failure))?, stderr.map(Into::into)))
}

fn timed_out(what: &str, settings: &Settings) -> Failure {
    Failure::timeout(format_args!(
        "{what} did not end within {} (--timeout); its work may go on, so inspect before a retry",
        settings.timeout
    ))
}

fn read_stdin(mut kept: Kept, deadline: Option<Instant>, settings: &Settings) -> Result<String> {
    let mut stdin = Source::stdin();
    while !stdin.has_ended() {
        if !stdin.wait(deadline)? {
            return Err(timed_out("the input", settings));
        }
        stdin.read_into(kept.buffer())?;
        kept.digest(stdin.has_ended(), settings)?;
    }
    kept.into_text(settings)
}

fn read_child(
    child: &mut Child,
    mut kept: Kept,
    deadline: Option<Instant>,
    settings: &Settings,
) -> Result<String> {
    let (mut poll, mut decoding, mut digested) = (Poll::new(), Decoding::default(), Ok(()));
    let exit = loop {
        if has_passed(deadline) {
            return Err(timed_out(child.program(), settings));
        }
        poll.clear();
        child.watch(&mut poll, true);
        poll.wait(deadline)?;
        let buffer = kept.buffer();
        let start = buffer.len();
        child.pump(&poll, |bytes| buffer.extend_from_slice(bytes));
        decoding.apply(buffer, start, child.exit().is_some());
        digested = digested.and_then(|()| kept.digest(child.exit().is_some(), settings));
        // After bad output the exit status still comes first, unless there is no end to it.
        if let Err(failure) = &digested
            && (failure.code == Code::TooLarge || kept.buffer().len() > settings.max_size.0)
        {
            return Err(failure.clone());
        }
        if let Some(exit) = child.exit() {
            break exit;
        }
    };
    match digested.and_then(|()| kept.into_text(settings)) {
        text if exit.is_success() => text,
        // One of these tools has said why it failed, and a 5 must not shrink to a 1.
        Err(told) if matches!(told.code, Code::UpstreamFailed | Code::RunFailed) => Err(told),
        _ => Err(Failure::new(
            Status::No,
            Code::CommandFailed,
            format_args!("{} {exit}", child.program()),
        )),
    }
}
