//! The engines: how one is chosen, what each can enforce, and what a supervisor asks of it.
//!
//! Only this module tells them apart. All other code asks for [`Capabilities`].

use std::ffi::OsString;
use std::fmt::Display;
use std::fs::File;
use std::path::Path;
use std::process::ExitStatus;

use hf_base::{Failure, Result};
use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use crate::flags::{ConfineFlags, EngineFlag, Network};
use crate::layout::Layout;
use crate::link::SupervisorLink;
#[cfg(target_os = "linux")]
use crate::native::{self, KernelFeatures};
use crate::proxy::Proxy;
use crate::report::{Coverage, Reporter, Started};
use crate::signals::Signals;
use crate::terminal::Terminal;

/// What enforces a layout on this system.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct Engine(Kind);

#[derive(Serialize, Deserialize, Clone, Debug)]
enum Kind {
    /// Mounts and namespaces, with Landlock and seccomp.
    #[cfg(target_os = "linux")]
    Namespaces(KernelFeatures),
    /// Landlock and seccomp alone.
    #[cfg(target_os = "linux")]
    Landlock(KernelFeatures),
    Srt,
}

/// What an engine can enforce. A plan is made to fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// It can show a folder at another path, so an entry may have a `source`.
    pub redirects: bool,
    /// A hidden or read-only entry holds below a writable one.
    pub closes_inside_writable: bool,
    /// It stops every way out, given a layout that fits it.
    pub is_complete: bool,
    /// The command keeps the controlling terminal.
    pub has_terminal: bool,
    /// It can report what the command makes, and what it is refused.
    pub watches: bool,
}

impl Capabilities {
    /// Whether an overlay can have these layers, which must exist.
    pub fn can_overlay(&self, upper: &Path, lower: &Path) -> bool {
        #[cfg(target_os = "linux")]
        let is_possible = native::can_overlay;
        #[cfg(not(target_os = "linux"))]
        let is_possible = |_, _| false;
        self.redirects && is_possible(upper, lower)
    }
}

impl Engine {
    /// The best engine that `flags` and this system allow. It fails only for flags that no system
    /// could serve: what this one lacks is refused when a command is to start.
    pub fn choose(flags: &ConfineFlags) -> Result<Engine> {
        match flags.engine {
            #[cfg(target_os = "linux")]
            None | Some(EngineFlag::Native) => {
                let kernel = KernelFeatures::probe(flags.partial);
                let kind = if kernel.has_namespaces() { Kind::Namespaces } else { Kind::Landlock };
                Ok(Engine(kind(kernel)))
            }
            #[cfg(not(target_os = "linux"))]
            Some(EngineFlag::Native) => {
                Err(Failure::usage("the native engine needs Linux").advising("use --engine srt"))
            }
            _ if flags.network == Some(Network::Host) => {
                Err(Failure::usage("srt cannot give a command this machine's network")
                    .advising("open hosts with --allow 'fetch:HOST'"))
            }
            _ => Ok(Engine(Kind::Srt)),
        }
    }

    /// The word for it in `--engine`.
    pub fn name(&self) -> &'static str {
        if matches!(self.0, Kind::Srt) { "srt" } else { "native" }
    }

    /// What it can enforce.
    pub fn capabilities(&self) -> Capabilities {
        match &self.0 {
            #[cfg(target_os = "linux")]
            Kind::Namespaces(kernel) | Kind::Landlock(kernel) => kernel.capabilities(),
            Kind::Srt => Capabilities {
                redirects: false,
                closes_inside_writable: true,
                is_complete: false,
                // srt starts the command in a session of its own.
                has_terminal: false,
                watches: false,
            },
        }
    }

    /// What would hold of `layout`, or why no command may start in it. It starts nothing.
    pub fn admit(&self, layout: &Layout) -> Result<Started> {
        let mut entries = layout.tree.entries.iter();
        if !self.capabilities().redirects
            && let Some((path, _)) = entries.find(|(_, entry)| entry.source.is_some())
        {
            let cause = "this engine cannot show another folder at a path";
            return Err(Failure::usage(cause).quoting(path.display()));
        }
        let lost = match &self.0 {
            #[cfg(target_os = "linux")]
            Kind::Namespaces(kernel) | Kind::Landlock(kernel) => kernel.admit(layout)?,
            Kind::Srt => crate::srt::admit(layout).map(|()| Vec::new())?,
        };
        let mut started = Started::with_losses(&[&*layout.losses, &lost].concat());
        // A denied name that is made in place, and not seen being made, stays.
        let Capabilities { is_complete, watches, .. } = self.capabilities();
        if !is_complete || layout.watch.writes && !watches {
            started.coverage = Coverage::Partial;
        }
        Ok(started)
    }

    /// Builds the sandbox and starts the command in it.
    pub(crate) fn start(&self, setup: EngineSetup<'_>) -> Result<Box<dyn SandboxedProcess>> {
        let started = self.admit(setup.layout)?;
        Ok(match &self.0 {
            #[cfg(target_os = "linux")]
            Kind::Namespaces(kernel) | Kind::Landlock(kernel) => {
                Box::new(native::start(setup, kernel, started)?)
            }
            Kind::Srt => Box::new(crate::srt::start(setup, started)?),
        })
    }
}

/// What an engine starts from.
pub struct EngineSetup<'a> {
    pub layout: &'a Layout,
    pub command: &'a [OsString],
    /// To be told when the sandbox is ready, before the command starts.
    pub reporter: &'a Reporter,
    /// To be given its listeners.
    pub proxy: &'a mut Proxy,
    /// The controlling terminal, if the command is to have it.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub terminal: Option<&'a mut Terminal>,
    /// One that asks for an end stops a sandbox that is still being built.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub signals: &'a mut Signals,
}

/// A command that runs inside the sandbox.
pub trait SandboxedProcess {
    /// Tells when it stops, and when it ends.
    fn link(&self) -> &SupervisorLink;

    /// The command's process id as it is outside, if that is known.
    fn pid(&self) -> Option<i32> {
        None
    }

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
