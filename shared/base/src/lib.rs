//! Statuses, records, limits and signals for every tool.
//!
//! A tool parses its flags with [`flags::parse`], calls [`signals::catch`], reads
//! [`Input`], writes [`Output`], waits only in a [`Poll`], and leaves through [`exit`].

pub mod bounded;
mod code;
pub mod deadline;
pub mod exit;
mod failure;
mod failure_record;
pub mod files;
pub mod flags;
mod input;
pub mod json;
mod lines;
mod output;
mod poll;
mod records;
pub mod signals;
mod source;
mod status;
pub mod text;

pub use code::Code;
pub use failure::{Failure, Result, Wording};
pub use input::Input;
pub use json::Json;
pub use lines::{Line, Lines};
pub use output::Output;
pub use poll::{Poll, earliest, has_passed};
pub use records::{Record, Records};
pub use source::{Decoding, Source};
pub use status::Status;
