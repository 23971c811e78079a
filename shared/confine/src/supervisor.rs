//! The process that stays outside the sandbox for as long as the command runs.
//!
//! It has an engine start the command, and then only waits: for the engine's messages, for signals
//! to pass on, and for clients of the proxy.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;

use hf_base::{Failure, Poll, Result};
use rustix::fs::FileType;
use rustix::process::Signal;

use crate::engine::{EngineSetup, SandboxedProcess, cannot};
use crate::layout::Layout;
use crate::link::SupervisorMessage;
use crate::proxy::Proxy;
use crate::report::{Reporter, SandboxReport};
use crate::signals::Signals;
use crate::terminal::Terminal;

/// Runs `command` inside `layout`.
pub fn run(layout: &Layout, command: &[OsString], reporter: Reporter) -> Result<ExitStatus> {
    refuse_folder_streams()?;
    hf_os::confine::withhold_descriptors().map_err(cannot("close inherited descriptors"))?;
    let mut proxy = Proxy::new(layout, Arc::clone(&reporter))?;
    let mut signals = Signals::catch().map_err(cannot("catch signals"))?;
    let mut terminal = layout.engine.capabilities().has_terminal.then(Terminal::open).flatten();
    if terminal.is_some() {
        signals.catch_suspension().map_err(cannot("catch signals"))?;
    }
    let start = EngineSetup {
        layout,
        command,
        reporter: &reporter,
        proxy: &mut proxy,
        terminal: terminal.as_mut(),
        signals: &mut signals,
    };
    let status = match layout.engine.start(start) {
        Ok(mut process) => {
            reporter(SandboxReport::Running(process.pid()));
            crate::engine::release_streams();
            // These came before the command was there to get them.
            signals.take().for_each(|caught| process.signal(caught.signal));
            let status =
                supervise(&mut *process, &mut signals, &mut proxy, terminal.as_ref(), &reporter);
            process.finish(status)
        }
        Err(failure) => signals.ending().map(|it| ExitStatus::from_raw(it.as_raw())).ok_or(failure),
    };
    terminal.inspect(Terminal::take_foreground_back);
    status
}

fn supervise(
    process: &mut dyn SandboxedProcess,
    signals: &mut Signals,
    proxy: &mut Proxy,
    terminal: Option<&Terminal>,
    reporter: &Reporter,
) -> ExitStatus {
    let killed = ExitStatus::from_raw(Signal::KILL.as_raw());
    let mut poll = Poll::new();
    loop {
        poll.clear();
        poll.read(process.link());
        poll.read(&*signals);
        proxy.watch(&mut poll);
        if poll.wait_despite_signals(None).is_err() {
            return killed;
        }
        for caught in signals.take() {
            if !terminal.is_some_and(|terminal| terminal.relay(&caught)) {
                process.signal(caught.signal);
            }
        }
        proxy.accept(&poll);
        if poll.is_readable(process.link()) {
            match process.link().receive_with() {
                (Some(SupervisorMessage::Ended(status)), _) => return ExitStatus::from_raw(status),
                // With no terminal there is no shell that would continue us.
                (Some(SupervisorMessage::Stopped(signal)), _) => {
                    terminal.iter().for_each(|it| it.follow_stop(signal))
                }
                (Some(SupervisorMessage::Report(report)), _) => report.pass_on(reporter),
                (Some(SupervisorMessage::Client(service)), Some(fd)) => {
                    proxy.serve(fd.into(), service)
                }
                (Some(_), _) => {}
                (None, _) => return killed,
            }
        }
    }
}

/// A descriptor for a folder leads to the files as they are outside.
fn refuse_folder_streams() -> Result<()> {
    let streams = [rustix::stdio::stdin(), rustix::stdio::stdout(), rustix::stdio::stderr()];
    let mut kinds =
        streams.iter().flat_map(rustix::fs::fstat).map(|it| FileType::from_raw_mode(it.st_mode));
    match kinds.any(FileType::is_dir) {
        true => {
            Err(Failure::usage("a standard stream is a folder, which would lead past the sandbox"))
        }
        false => Ok(()),
    }
}
