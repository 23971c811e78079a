//! Agent events as readable text: the answer on stdout, and the work around it on stderr.
//!
//! An event loop calls [`Renderer::show`] for each event, [`Renderer::tick`] before each
//! wait, and [`Renderer::close`] before it writes anything of its own or exits.

pub mod markdown;
mod renderer;
mod screen;
mod summary;
mod wording;

pub use renderer::{RenderOptions, Renderer};
pub use summary::{Summary, SummaryLayout};
pub use wording::{cost, details, duration, title};
