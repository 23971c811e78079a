//! The filter form: the engine over a child that lives as long as the run.

use hf_base::{Failure, Output, Result, signals};
use hf_engine::{Dialect, Replies, Settings, StepRunner};

use crate::flags::{FilterFlags, TOOL};

/// Starts the child, sends it the steps on stdin, and ends it.
pub fn run(flags: FilterFlags, out: &mut Output) -> Result<()> {
    let FilterFlags { server, steps, wire } = flags;
    if server.dialect == Dialect::None {
        return Err(
            Failure::usage("--dialect none has no requests").advising("it is for `rpc-pipe open`")
        );
    }
    server.check()?;
    steps.check_stdin()?;
    signals::catch()?;
    let mut settings = Settings::new(TOOL, steps, wire)?;
    settings.check(server.dialect)?;
    settings.shows_handshake = server.show_handshake;
    let mut link = server.start(&settings.wire)?;
    let mut engine = StepRunner::new(settings, server.dialect, Replies::Printed(out));
    let outcome = engine.run(&mut link, None);
    engine.close(&mut link, outcome)
}
