//! `--schema`. A `$ref` may name another file, and never anything on the network.
//!
//! A small schema can take any amount of time and memory, so every check runs within bounds.
//! Saying where a value does not fit costs far more than seeing that it does not, and may be given up.

mod fence;

use std::error::Error;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, Instant};

use hf_base::bounded::{self, Allowance};
use hf_base::{Code, Failure, Json, Result, Status, files, text};
use jsonschema::{Retrieve, Uri, ValidationError, Validator};
use serde_json::Value;

pub use fence::unfence;

/// How long to look for the place of a misfit.
const EXPLAINING_TIME: Duration = Duration::from_secs(2);

/// A JSON Schema, ready to check values.
pub struct Schema {
    source: Value,
    validator: Validator,
}

struct LocalFiles;

impl Retrieve for LocalFiles {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Value, Box<dyn Error + Send + Sync>> {
        if uri.scheme().as_str() != "file" {
            return Err("a remote $ref is never fetched; save it beside the schema".into());
        }
        let path = uri.path().decode().to_bytes();
        Ok(read(Path::new(std::ffi::OsStr::from_bytes(&path)))?)
    }
}

fn read(path: &Path) -> Result<Value> {
    let text = files::read_text(path)?;
    let value = Json::parse(&text).and_then(Json::to_value);
    value.map_err(|failure| failure.with_status(Status::Usage).at(path.display()))
}

fn place(error: &ValidationError<'_>) -> String {
    match error.instance_path().as_str() {
        "" => "the top".to_owned(),
        pointer => text::excerpt(pointer, 200).into_owned(),
    }
}

fn members_in_tree(tree: &Value) -> usize {
    match tree {
        Value::Object(members) => members.values().map(|value| 1 + members_in_tree(value)).sum(),
        Value::Array(items) => items.iter().map(members_in_tree).sum(),
        _ => 0,
    }
}

/// Each member has one colon outside any string.
fn members_in_text(json: &str) -> usize {
    let (mut bytes, mut is_in_string, mut count) = (json.bytes(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_in_string = !is_in_string,
            b':' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}

impl Schema {
    /// Reads and compiles a file. One that cannot be used is status 2.
    pub fn load(path: &Path) -> Result<Self> {
        let source = read(path)?;
        let options =
            jsonschema::options().with_base_uri(files::uri(path)).with_retriever(LocalFiles);
        let validator = options.build(&source).map_err(|error| {
            let cause =
                format_args!("{} is not a usable schema, at {}", path.display(), place(&error));
            Failure::usage(cause).quoting(text::excerpt(&error.to_string(), 400))
        })?;
        Ok(Schema { source, validator })
    }

    /// The schema as its file has it.
    pub fn value(&self) -> &Value {
        &self.source
    }

    /// Fails with [`Code::CheckFailed`] if `json` does not fit. Only the excerpt quotes `json`.
    pub fn verify(&self, json: Json<'_>) -> Result<()> {
        self.check(json, |found| text::excerpt(&found.to_string(), 80).into_owned())
    }

    /// As [`verify`](Schema::verify), with a message that quotes no value.
    pub fn verify_secret(&self, json: Json<'_>) -> Result<()> {
        self.check(json, |_| "the value".to_owned())
    }

    fn check(&self, json: Json<'_>, describe: fn(&Value) -> String) -> Result<()> {
        let allowance = Allowance::for_input(json.raw().len());
        let fits = || {
            let tree = json.to_value()?;
            // The tree has one value of a repeated key, and the next reader may take the other.
            if members_in_tree(&tree) != members_in_text(json.raw()) {
                let cause = "it does not fit the schema: an object has the same key twice";
                return Err(Failure::check_failed(cause));
            }
            Ok(self.validator.is_valid(&tree))
        };
        if bounded::run("the schema check", allowance, fits)? {
            return Ok(());
        }
        let misfit =
            |place: &str| Failure::check_failed(format_args!("it does not fit the schema{place}"));
        let explain = || {
            self.validator.validate(&json.to_value()?).map_err(|error| {
                let cause = error.masked_with(describe(error.instance())).to_string();
                misfit(&format!(" at {}", place(&error))).quoting(text::excerpt(&cause, 400))
            })
        };
        let brief = Allowance { deadline: Some(Instant::now() + EXPLAINING_TIME), ..allowance };
        match bounded::in_forked_copy("the schema check", brief, explain) {
            Err(failure) if failure.code != Code::TooLarge => Err(failure),
            _ => Err(misfit("").advising("finding the place costs too much")),
        }
    }
}
