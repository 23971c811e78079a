//! `fifo-verdict -- AGENT...`: runs the agent behind a gate of its own.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::Stdio;

use hf_base::{Output, Poll, Result, earliest};
use hf_events::telling;
use hf_gate::{AgentCommand, GatedAgent, GatedAgentSetup};
use hf_policy::Policy;

use crate::host::Host;
use crate::keyboard::Keyboard;
use crate::settings::{Settings, TOOL};

/// Returns when the agent has gone, with its events queued on `out`.
pub fn run(
    policy: Policy,
    settings: &Settings,
    words: Vec<OsString>,
    log: Option<PathBuf>,
    out: &mut Output,
) -> Result<()> {
    let command = AgentCommand::new(words);
    let (mut keyboard, stdin) = if std::io::stdin().is_terminal() {
        Keyboard::open(command.is_agent_pipe()).map(|(keyboard, stdin)| (Some(keyboard), stdin))?
    } else {
        (None, Stdio::inherit())
    };
    let mut agent = GatedAgent::start(GatedAgentSetup {
        command: &command,
        hosting: None,
        policy,
        flags: &settings.gate,
        folder: None,
        stdin: Some(stdin),
        log,
        child: settings.child,
        max_record: settings.max_record,
        fail_on_deny: settings.fail_on_deny,
        format: settings.format.clone(),
    })?;
    let mut host = Host::new(settings, out);
    let served = serve(&mut agent, &mut host, keyboard.as_mut());
    let out = host.close();
    let ended = agent.end(served, |events| {
        out.push_text(&telling::tell_lines(TOOL, events));
        if out.is_backed_up() { out.flush() } else { Ok(()) }
    });
    ended.map_err(|failure| if failure.shown { telling::unless_drawn(failure) } else { failure })
}

/// Returns when the agent has exited.
fn serve(
    agent: &mut GatedAgent,
    host: &mut Host,
    mut keyboard: Option<&mut Keyboard>,
) -> Result<()> {
    let mut poll = Poll::new();
    loop {
        agent.advance(host.wants_events())?;
        host.serve(&mut agent.gate)?;
        if agent.child.exit().is_some() {
            return Ok(());
        }
        poll.clear();
        let deadlines = [
            host.watch(&mut poll),
            agent.watch(&mut poll, host.wants_events()),
            keyboard
                .as_mut()
                .and_then(|keyboard| keyboard.watch(&mut poll, !host.needs_keyboard())),
        ];
        poll.wait(earliest(deadlines))?;
        host.pump(&poll)?;
        agent.pump(&poll);
        keyboard.iter_mut().for_each(|keyboard| keyboard.pump(&poll));
    }
}
