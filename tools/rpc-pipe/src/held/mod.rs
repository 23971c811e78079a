//! Held processes: one holder for each name, and the verbs that talk to it.

mod call;
mod connection;
mod folder;
mod holder;
mod open;
mod socket;
mod verbs;
mod wire;

use hf_base::{Output, Result, signals};

use crate::flags::Verb;
use folder::Folder;
pub use folder::Name;

pub fn run(verb: Verb, out: &mut Output) -> Result<()> {
    let folder = Folder::locate()?;
    // A holder would share its opener's signal pipe, and be woken by the opener's signals.
    if !matches!(verb, Verb::Open(_)) {
        signals::catch()?;
    }
    match verb {
        Verb::Open(flags) => open::run(&folder, flags, out),
        Verb::Call(flags) => call::run(&folder, flags, out),
        Verb::Write(flags) => verbs::write(&folder, &flags, out),
        Verb::Read(flags) => verbs::read(&folder, &flags, out),
        Verb::Watch(flags) => verbs::watch(&folder, flags, out),
        Verb::Wait { name, timeout } => {
            verbs::wait(&folder, &name, timeout.unwrap_or_default(), out)
        }
        Verb::Stop { name } => verbs::stop(&folder, &name, out),
        Verb::List => verbs::list(&folder, out),
    }
}
