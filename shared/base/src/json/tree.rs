//! Building a tree, which only a query or a schema needs.

use serde::Deserialize;
use serde_json::Value;

use super::mending::mended;
use super::mistakes::syntax_failure;
use super::nesting::{self, MAX_DEPTH};
use super::value::Json;
use crate::{Code, Failure, Result, Status};

impl Json<'_> {
    /// Fails past [`MAX_DEPTH`]. Call it before walking a value recursively.
    pub fn check_depth(self) -> Result<()> {
        if nesting::exceeds_depth(self.raw(), MAX_DEPTH) {
            let message = format_args!("JSON nested deeper than the limit of {MAX_DEPTH} levels");
            return Err(Failure::new(Status::BadData, Code::TooDeep, message));
        }
        Ok(())
    }

    /// Builds the tree, for a query or a schema. Numbers may lose digits there: see [`mended`].
    pub fn to_value(self) -> Result<Value> {
        self.check_depth()?;
        let build = |text: &str| {
            let mut parser = serde_json::Deserializer::from_str(text);
            parser.disable_recursion_limit();
            Value::deserialize(&mut parser)
        };
        let tree = build(self.raw()).or_else(|_| build(&mended(self.raw())));
        tree.map_err(|error| syntax_failure(self.raw(), &error))
    }
}
