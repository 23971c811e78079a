//! The environment of the black-box tests: a scratch folder in which shell
//! scripts find the built tools and fixtures on `PATH`.

mod binaries;
mod dice;
pub mod events;
mod machine;
mod processes;
mod project;
mod running;
mod scratch;

pub use binaries::{binaries, repository};
pub use dice::Dice;
pub use events::{Events, Live};
pub use machine::{can_confine, can_confine_in_place, machine_has};
pub use processes::wait_until;
pub use project::{Project, STATE};
pub use running::{Run, Running};
pub use rustix::process::Signal;
pub use scratch::Scratch;
