//! Showing the result of a call, and saving what is not text.

use std::fs::Permissions;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use hf_base::{Code, Failure, Json, Output, Result, Status, text};
use hf_engine::warn;
use hf_rpc::Frame;

use crate::flags::{Flags, TOOL};

/// One element of a result's `content`.
enum Part<'a> {
    /// Text, an embedded text resource, or a link's URI.
    Text(Json<'a>),
    Binary {
        base64: Json<'a>,
        media_type: String,
    },
    /// Its `type`, which is newer than we are.
    Unknown(String),
}

fn parts(result: Json<'_>) -> Vec<Part<'_>> {
    result.get("content").map(Json::elements).unwrap_or_default().into_iter().map(part).collect()
}

fn part(content: Json<'_>) -> Part<'_> {
    let kind = content.get("type").map(Json::text).unwrap_or_default();
    let holder =
        if kind == "resource" { content.get("resource").unwrap_or(content) } else { content };
    let [text, data, blob, uri, media_type] =
        holder.members(["text", "data", "blob", "uri", "mimeType"]);
    match (text, data.or(blob), uri) {
        (Some(text), ..) => Part::Text(text),
        (_, Some(base64), _) => {
            let media_type = media_type.map_or("application/octet-stream".into(), Json::text);
            Part::Binary { base64, media_type: media_type.into_owned() }
        }
        (_, _, Some(uri)) if kind == "resource_link" => Part::Text(uri),
        _ => Part::Unknown(kind.into_owned()),
    }
}

/// `failure` with all that the tool said of its error, which a message would cut short.
pub fn in_full(failure: Failure, reply: Option<&String>) -> Failure {
    let result = reply.and_then(|reply| Frame::parse(reply).ok()?.result);
    let parts = result.map(parts).unwrap_or_default();
    let texts = parts
        .iter()
        .filter_map(|part| if let Part::Text(text) = part { Some(text.text()) } else { None });
    let structured = result.and_then(structured_content).and_then(|it| it.to_value().ok());
    let said = texts.collect::<Vec<_>>().join("\n");
    let said = hf_rpc::with_structured(said, &structured.unwrap_or_default());
    match said.trim() {
        said if said.is_empty() || failure.code != Code::ErrorReply => failure,
        said if said.contains('\n') => {
            Failure { child_stderr: Some(said.into()), ..failure.without_excerpt() }
        }
        said => failure.quoting(said),
    }
}

/// Makes the folder of `--save`, before the call, so that a bad one loses no result.
pub fn prepare(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|error| {
        Failure::usage(format_args!("cannot make the folder {}: {error}", folder.display()))
    })
}

fn structured_content(result: Json<'_>) -> Option<Json<'_>> {
    result.get("structuredContent").filter(|structured| !structured.is_null())
}

/// The result in `reply`. Fails with status 5 unless it shows that the tool ran to a good end,
/// which `null` or a task that is still working does not.
fn finished_result(reply: &str) -> Result<Json<'_>> {
    let unknown = |cause| hf_rpc::unanswered(cause).quoting(text::excerpt(reply, 200));
    let has_content = |result: &Json<'_>| {
        result.get("content").is_some_and(Json::is_array) || structured_content(*result).is_some()
    };
    let result = Frame::parse(reply)?.result.filter(has_content);
    let result = result.ok_or_else(|| unknown("the result has no content"))?;
    // `true` has been reported by now.
    if result.get("isError").is_some_and(|flag| !flag.is_false() && !flag.is_null()) {
        return Err(unknown("the result's isError is neither true nor false"));
    }
    Ok(result)
}

/// Prints the result in `reply`, once its binary parts are saved.
pub fn print(reply: &str, flags: &Flags, out: &mut Output) -> Result<()> {
    let result = finished_result(reply)?;
    let left_out = |what: &str, remedy: &str| {
        if !flags.json {
            warn(TOOL, format_args!("warning: left out {}; {remedy}", text::excerpt(what, 80)));
        }
    };
    let (mut lines, mut unsaved) = (Vec::new(), None);
    for part in parts(result) {
        match (part, &flags.save) {
            (Part::Text(text), _) => lines.push(text.text()),
            (Part::Binary { base64, media_type }, Some(folder)) => {
                match save(folder, flags.tool.as_deref().unwrap_or_default(), base64, &media_type) {
                    Ok(path) => {
                        if flags.json {
                            warn(TOOL, format_args!("saved {}", path.display()));
                        }
                        lines.push(path.display().to_string().into());
                    }
                    Err(failure) => failure.keep_worst(&mut unsaved),
                }
            }
            (Part::Binary { media_type, .. }, None) => {
                left_out(&format!("a part of type {media_type}"), "--save DIR keeps it");
            }
            (Part::Unknown(kind), _) => {
                left_out(&format!("a part of type {kind}"), "--json shows it")
            }
        }
    }
    if let Some(structured) = structured_content(result) {
        // Binary parts have been spoken of, and may be repeated there too.
        let shown = || lines.join("\n") + result.get("content").map_or("", Json::raw);
        if lines.iter().all(|line| line.is_empty()) {
            lines.push(structured.one_line());
        } else if !flags.json
            && hf_rpc::says_more(
                &structured.to_value().unwrap_or(structured.raw().into()),
                &shown(),
            )
        {
            left_out("a structured result that says more than the text", "--json shows it");
        }
    }
    if let Some(failure) = unsaved {
        // The call cannot be repeated for its text, and stdout must stay empty.
        let child_stderr = Some(lines.join("\n").into());
        return Err(Failure { child_stderr, ..failure.advising("the call itself succeeded") });
    }
    if flags.json {
        lines = vec![result.one_line()];
    }
    for line in lines.iter().filter(|line| !line.is_empty()) {
        out.line(line.strip_suffix('\n').unwrap_or(line));
    }
    Ok(())
}

/// Writes `STEM-N.EXTENSION` for the first N that is free. The server chooses no part of the path
/// but the extension's letters.
fn save(folder: &Path, stem: &str, base64: Json<'_>, media_type: &str) -> Result<PathBuf> {
    let encoded = base64.text().replace(['\r', '\n', '='], "");
    let bytes = STANDARD_NO_PAD
        .decode(encoded)
        .map_err(|why| Failure::bad_data("a binary part is not base64").quoting(why))?;
    let stem = stem.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let subtype =
        media_type.split(['/', '+', ';']).nth(1).map(|subtype| subtype.trim_start_matches("x-"));
    let is_plain = |subtype: &&str| {
        (1..=8).contains(&subtype.len()) && subtype.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    let extension = subtype.filter(is_plain).unwrap_or("bin");
    let write = || -> io::Result<PathBuf> {
        // Under another name until it is whole.
        let mode = Permissions::from_mode(0o666);
        let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
        file.as_file_mut().write_all(&bytes)?;
        let mut number = 0u64;
        loop {
            number += 1;
            let path = folder.join(format!("{stem}-{number}.{extension}"));
            match file.persist_noclobber(&path) {
                Ok(_) => return Ok(path),
                Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => file = taken.file,
                Err(failed) => return Err(failed.error),
            }
        }
    };
    write().map_err(|error| {
        let cause = format_args!("cannot write a file in {}: {error}", folder.display());
        Failure::new(Status::BadData, Code::WriteFailed, cause)
    })
}
