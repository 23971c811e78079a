//! JSON read in place: a value is a slice of the text that it came in, so key
//! order, number spelling and large integers are never touched.

mod canonical;
mod editing;
mod mending;
mod mistakes;
mod nesting;
mod scan;
mod settings;
mod syntax;
mod tree;
mod value;

pub use editing::{quote, splice, with_member, with_members, with_value};
pub use mending::mended;
pub use nesting::MAX_DEPTH;
pub(crate) use nesting::Nesting;
pub use scan::{Members, members, nested_members};
pub use settings::parse_settings;
pub use value::Json;
