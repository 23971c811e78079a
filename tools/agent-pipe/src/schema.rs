//! `--schema`: from a model's answer to a value that fits.

use std::path::Path;

use hf_base::{Code, Json, Result};
use hf_events::Raw;
use hf_schema::{Schema, unfence};

use crate::session::SchemaCheck;

/// The schema for the agent, and our own check. A file that cannot be used is status 2.
pub fn load(path: &Path) -> Result<(Raw, SchemaCheck)> {
    let schema = Schema::load(path)?;
    Ok((Raw::of(schema.value()), Box::new(move |answer| check(&schema, answer))))
}

fn check(schema: &Schema, answer: &str) -> Result<Result<Raw, String>> {
    let value = Json::parse(answer).or_else(|_| Json::parse(unfence(answer)?));
    let fitting = value.and_then(|value| {
        value.check_depth()?;
        schema.verify(value)?;
        Ok(Raw::from(Json::parse(&value.compact())?))
    });
    match fitting {
        Ok(value) => Ok(Ok(value)),
        Err(misfit) if matches!(misfit.code, Code::CheckFailed | Code::BadData | Code::TooDeep) => {
            Ok(Err(misfit.to_string()))
        }
        Err(failure) => Err(failure),
    }
}
