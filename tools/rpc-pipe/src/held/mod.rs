//! Held processes: one holder for each name, and the verbs that talk to it.

mod call;
mod holder;
mod open;
mod verbs;

use hf_base::{Output, Result, signals};
use hf_held::{Folder, Holding};

use crate::flags::HeldVerb;

/// Carries out one verb.
pub fn run(verb: HeldVerb, out: &mut Output) -> Result<()> {
    // A holder would share its opener's signal pipe, and be woken by the opener's signals.
    if !matches!(verb, HeldVerb::Open(_)) {
        signals::catch()?;
    }
    let folder = || Folder::locate(Holding::Processes);
    match verb {
        HeldVerb::Open(flags) => open::run(&folder()?, flags, out),
        HeldVerb::Call(flags) => call::run(flags, out),
        HeldVerb::Write(flags) => verbs::write(&folder()?, &flags, out),
        HeldVerb::Read(flags) => verbs::read(&folder()?, &flags, out),
        HeldVerb::Watch(flags) => verbs::watch(&folder()?, flags, out),
        HeldVerb::Wait { name, timeout } => {
            verbs::wait(&folder()?, &name, timeout.unwrap_or_default(), out)
        }
        HeldVerb::Stop { name } => verbs::stop(&folder()?, &name, out),
        HeldVerb::List => verbs::list(&folder()?, out),
    }
}
