//! The verbs that are one order and one answer, and `write`.

use std::time::{Duration, Instant};

use hf_base::flags::TimeLimit;
use hf_base::{Code, Failure, Lines, Output, Poll, Result, Source, Status, deadline, json};
use hf_engine::held::{FINISH, FINISH_EARLY, HolderConnection, HolderOrder, PAYLOAD, absent};
use hf_held::{ANSWER_TIME, Folder, Name};

use crate::flags::{ReadFlags, TOOL, WatchFlags, WriteFlags};

/// How much longer than `read --wait` a holder may take to say its first word.
const WELCOME_TIME: Duration = Duration::from_secs(1);

const WRITE_BATCH: usize = 64 * 1024;

fn connect(
    folder: &Folder,
    name: &Name,
    order: &HolderOrder,
    deadline: Option<Instant>,
) -> Result<HolderConnection> {
    HolderConnection::open(TOOL, folder, name, order, deadline)?.ok_or_else(|| absent(name))
}

fn ask(
    folder: &Folder,
    name: &Name,
    order: &HolderOrder,
    limit: TimeLimit,
    awaited: &str,
    out: &mut Output,
) -> Result<()> {
    let deadline = deadline::start(limit, "--timeout");
    let relayed = connect(folder, name, order, deadline)?.relay(out, deadline).flatten();
    relayed.map_err(|failure| match failure.status {
        Status::Timeout => Failure::timeout(format_args!("{awaited} within {limit} (--timeout)"))
            .at(name)
            .advising("it is still running"),
        _ => failure.at(name),
    })
}

/// Prints the first line that has the literal.
pub fn watch(folder: &Folder, flags: WatchFlags, out: &mut Output) -> Result<()> {
    let WatchFlags { name, literal, offset, timeout } = flags;
    if literal.contains('\n') {
        return Err(Failure::usage("--literal has a newline, which no line contains"));
    }
    let awaited = format!("no line with {}", json::quote(&literal));
    ask(
        folder,
        &name,
        &HolderOrder::Watch { literal, offset },
        timeout.unwrap_or_default(),
        &awaited,
        out,
    )
}

/// Prints how the child ended, once it has.
pub fn wait(folder: &Folder, name: &Name, timeout: TimeLimit, out: &mut Output) -> Result<()> {
    ask(folder, name, &HolderOrder::Wait, timeout, "no exit", out)
}

/// Prints one page, which may be empty.
pub fn read(folder: &Folder, flags: &ReadFlags, out: &mut Output) -> Result<()> {
    let order =
        HolderOrder::Read { offset: flags.offset, max: flags.max.0, waits: flags.wait.is_some() };
    let deadline = flags.wait.unwrap_or(TimeLimit(Some(ANSWER_TIME))).deadline();
    let with_slack = deadline.and_then(|deadline| deadline.checked_add(WELCOME_TIME));
    let mut connection = connect(folder, &flags.name, &order, with_slack)?;
    match connection.relay(out, deadline) {
        Err(failure) if failure.status == Status::Timeout => {
            connection.socket.shut();
            connection.relay(out, Some(Instant::now() + ANSWER_TIME)).flatten()
        }
        relayed => relayed.flatten(),
    }
}

/// Returns when the name is free.
pub fn stop(folder: &Folder, name: &Name, out: &mut Output) -> Result<()> {
    let deadline = Some(Instant::now() + ANSWER_TIME);
    let Some(mut connection) =
        HolderConnection::open(TOOL, folder, name, &HolderOrder::Stop, deadline)?
    else {
        return folder.wait_for_lost_holder(name).map_err(|failure| failure.at(name));
    };
    match connection.relay(out, None) {
        // A holder that went without a word has ended all the same.
        Err(failure) if failure.code != Code::OutcomeUnknown => Err(failure),
        Ok(Err(refusal)) if refusal.status == Status::Blocked => Err(refusal),
        _ => Ok(()),
    }
}

/// Prints the state of each holder.
pub fn list(folder: &Folder, out: &mut Output) -> Result<()> {
    let mut worst = None;
    for name in folder.names() {
        let deadline = Some(Instant::now() + ANSWER_TIME);
        let listed = HolderConnection::open(TOOL, folder, &name, &HolderOrder::Status, deadline)
            .and_then(|held| held.map_or(Ok(()), |mut held| held.relay(out, deadline).flatten()));
        match listed {
            // A holder that ended while we asked.
            Err(failure) if failure.status == Status::Unknown || failure.code == Code::Stopped => {}
            Err(failure) => failure.keep_worst(&mut worst),
            Ok(()) => {}
        }
    }
    worst.map_or(Ok(()), Err)
}

/// Passes the lines of stdin on, and returns when the child's pipe has them.
pub fn write(folder: &Folder, flags: &WriteFlags, out: &mut Output) -> Result<()> {
    let deadline = deadline::start(flags.timeout.unwrap_or_default(), "--timeout");
    let mut connection =
        connect(folder, &flags.name, &HolderOrder::Write { closes: flags.close }, deadline)?;
    let copied = copy_lines(&mut connection, flags);
    deadline::check("the write")?;
    // After a bad line, those before it still go through, but the child's stdin stays open.
    connection.socket.send(if copied.is_ok() { FINISH } else { FINISH_EARLY });
    let relayed =
        connection.relay(out, deadline).flatten().map_err(|failure| failure.at(&flags.name));
    relayed.and(copied)
}

fn copy_lines(connection: &mut HolderConnection, flags: &WriteFlags) -> Result<()> {
    let (mut stdin, mut lines) = (Source::stdin(), Lines::keeping_blank(flags.limit.max_record));
    let mut is_empty = true;
    while !stdin.has_ended() {
        if connection.skip_to_end() {
            return Ok(());
        }
        let mut poll = Poll::new();
        connection.socket.watch(&mut poll, true);
        if connection.socket.backlog() < WRITE_BATCH {
            poll.read(&stdin);
        }
        poll.wait(deadline::of_run())?;
        deadline::check("the write")?;
        connection.socket.pump(&poll);
        if poll.is_readable(&stdin) {
            stdin.read_into(lines.tail())?;
        }
        if stdin.has_ended() {
            lines.close();
        }
        while let Some(line) = lines.next_line() {
            let text = line?.text()?;
            if let Some(upstream) = Failure::from_record(text) {
                return Err(upstream);
            }
            is_empty = false;
            connection.socket.send_tagged(PAYLOAD, text);
        }
    }
    if is_empty && !flags.close && !flags.allow_empty {
        Err(Failure::empty_input())
    } else {
        Ok(())
    }
}
