//! What a supervisor asks of an engine, and what the engines share.

use std::ffi::OsString;
use std::fmt::Display;
use std::fs::File;
use std::process::ExitStatus;

use hf_base::{Failure, Result};
use rustix::process::Signal;

use crate::layout::Layout;
use crate::link::SupervisorLink;
use crate::proxy::Proxy;
use crate::report::Reporter;
use crate::terminal::Terminal;

/// What an engine starts from.
pub struct EngineSetup<'a> {
    pub layout: &'a Layout,
    /// Empty for a rehearsal.
    pub command: &'a [OsString],
    /// To be told when the sandbox is ready, before the command starts.
    pub reporter: &'a Reporter,
    /// To be given its listeners.
    pub proxy: &'a mut Proxy,
    /// The controlling terminal, if the command is to have it.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub terminal: Option<&'a mut Terminal>,
}

/// A command that runs inside the sandbox.
pub trait SandboxedProcess {
    /// Tells when it stops, and when it ends.
    fn link(&self) -> &SupervisorLink;

    /// Passes a signal on.
    fn signal(&mut self, signal: Signal);

    /// Ends all that is left of it, and gives its status, of which the link said `status`.
    fn finish(&mut self, status: ExitStatus) -> Result<ExitStatus>;
}

/// Words an error that kept the command from starting.
pub fn cannot<E: Display>(what: impl Display) -> impl FnOnce(E) -> Failure {
    move |error| Failure::usage(format_args!("cannot {what}: {error}"))
}

/// Lets go of stdin and stdout, so that whoever is at their other end sees the command close them.
pub fn release_streams() {
    if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
        let _ = rustix::stdio::dup2_stdin(&null);
        let _ = rustix::stdio::dup2_stdout(&null);
    }
}
