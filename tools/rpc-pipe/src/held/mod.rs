//! Held processes: one holder for each name, and the verbs that talk to it.

mod call;
mod holder;
mod open;
mod verbs;

use hf_base::{Output, Result, signals};
use hf_held::{Folder, Holding};

use crate::flags::Verb;

/// Carries out one verb.
pub fn run(verb: Verb, out: &mut Output) -> Result<()> {
    // A holder would share its opener's signal pipe, and be woken by the opener's signals.
    if !matches!(verb, Verb::Open(_)) {
        signals::catch()?;
    }
    let folder = || Folder::locate(Holding::Processes);
    match verb {
        Verb::Open(flags) => open::run(&folder()?, flags, out),
        Verb::Call(flags) => call::run(flags, out),
        Verb::Write(flags) => verbs::write(&folder()?, &flags, out),
        Verb::Read(flags) => verbs::read(&folder()?, &flags, out),
        Verb::Watch(flags) => verbs::watch(&folder()?, flags, out),
        Verb::Wait { name, timeout } => {
            verbs::wait(&folder()?, &name, timeout.unwrap_or_default(), out)
        }
        Verb::Stop { name } => verbs::stop(&folder()?, &name, out),
        Verb::List => verbs::list(&folder()?, out),
    }
}
