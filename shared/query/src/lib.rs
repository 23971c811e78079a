//! JSONPath queries, checks and templates over raw JSON.
//!
//! A query runs on a tree, but what it selects is cut from the original text,
//! so a selected value keeps its spelling.

mod checks;
mod document;
mod query;
mod template;

pub use checks::{CheckFlags, Checks};
pub use document::Document;
pub use query::Query;
pub use template::fill_template;
