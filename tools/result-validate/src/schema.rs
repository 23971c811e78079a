//! `--schema`. A `$ref` may name another file, and never anything on the network.

use std::error::Error;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use hf_base::{Failure, Json, Result, Status, files, text};
use hf_query::Document;
use jsonschema::{Retrieve, Uri, ValidationError, Validator};
use serde_json::Value;

pub struct Schema(Validator);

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

fn file_uri(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let encode = |&byte: &u8| match byte {
        b'/' | b'.' | b'-' | b'_' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    format!("file://{}", path.as_os_str().as_bytes().iter().map(encode).collect::<String>())
}

fn place(error: &ValidationError<'_>) -> String {
    match error.instance_path().as_str() {
        "" => "the top".to_owned(),
        pointer => text::excerpt(pointer, 200).into_owned(),
    }
}

impl Schema {
    pub fn load(path: &Path) -> Result<Self> {
        let options =
            jsonschema::options().with_base_uri(file_uri(path)).with_retriever(LocalFiles);
        options.build(&read(path)?).map(Schema).map_err(|error| {
            let (path, place, cause) = (path.display(), place(&error), error.to_string());
            let cause = text::excerpt(&cause, 400);
            Failure::usage(format_args!("{path} is not a usable schema, at {place}: {cause}"))
        })
    }

    /// With `hides_values`, the message does not quote the document.
    pub fn verify(&self, document: &Document<'_>, hides_values: bool) -> Result<()> {
        self.0.validate(document.tree()?).map_err(|error| {
            let found = error.instance().to_string();
            let found = if hides_values { "the value".into() } else { text::excerpt(&found, 80) };
            let cause = error.masked_with(found).to_string();
            let (place, cause) = (place(&error), text::excerpt(&cause, 400));
            crate::check_failed(format_args!("it does not fit the schema at {place}: {cause}"))
        })
    }
}
