//! JSONPath queries, checks and templates over raw JSON.
//!
//! A query runs on a tree, but what it selects is cut from the original text,
//! so a selected value keeps its spelling.

mod args;
mod checks;
mod document;
mod query;
mod syntax;
mod template;

pub use args::Args;
pub use checks::{CheckFlags, Checks};
pub use document::Document;
pub use query::Query;
pub use template::{fill_template, fill_template_with};
