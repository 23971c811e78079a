//! `--explain` and `--dry-run`: verdicts that are printed and go nowhere.

use std::ops::ControlFlow;

use hf_base::{Code, Failure, Input, Json, Output, Result, Status};
use hf_policy::{Action, Decision, Disk, Request, Verdict};
use memchr::memmem::Finder;
use serde::Serialize;

use crate::protocol::{Message, Protocol};
use crate::settings::Settings;
use crate::stream;

pub fn explain(settings: &Settings, request: &str, out: &mut Output) -> Result<()> {
    let (kind, text) = request.split_once(':').unwrap_or_default();
    let paths = [text.to_owned()];
    let (tool, action) = match kind {
        "run" => (kind, Action::Run(Some(text))),
        "read" => (kind, Action::Read(&paths)),
        "write" => (kind, Action::Write(&paths)),
        "fetch" => (kind, Action::Fetch(Some(text))),
        "tool" => (text, Action::Other),
        _ => {
            return Err(Failure::usage(
                "--explain takes run:COMMAND, read:PATH, write:PATH, fetch:URL or tool:NAME",
            ));
        }
    };
    let verdict = settings.policy.judge(&Request { tool, cwd: None, action });
    print(None, &verdict, out);
    match verdict.decision {
        Decision::Allow => Ok(()),
        _ => Err(Failure::new(Status::Blocked, Code::Denied, verdict.reason).shown()),
    }
}

pub fn dry_run(settings: &Settings, out: &mut Output) -> Result<()> {
    // Nothing runs, so the file system is taken to stand still.
    let mut disk = Disk::default();
    let (mut is_empty, mut denials) = (true, 0);
    let request_type =
        matches!(settings.protocol, Protocol::Events).then(|| Finder::new("permission.requested"));
    let _ = Input::stdin(settings.max_record).for_each(out, None, |record, out| {
        let record = record?;
        is_empty = false;
        if request_type.as_ref().is_some_and(|name| is_another_event(record.text, name)) {
            return Ok(ControlFlow::Continue(()));
        }
        match settings.protocol.read(record.text).map_err(|failure| record.locate(failure))?.0 {
            Message::Request(request) => {
                let verdict = settings.policy.judge_on(&request.for_policy(), &mut disk);
                denials += usize::from(verdict.decision != Decision::Allow);
                print(Some(request.id), &verdict, out);
            }
            Message::Failed(failure) => return Err(failure),
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    })?;
    match denials {
        _ if is_empty && !settings.allow_empty => Err(Failure::empty_input()),
        1.. if settings.fail_on_deny => Err(stream::denied(denials)),
        _ => Ok(()),
    }
}

/// Whether `line` has the outline of an event and cannot hold a request, not even behind a
/// torn line. Only the live gate has a use for the other events.
#[inline]
fn is_another_event(line: &str, request_type: &Finder<'_>) -> bool {
    let Some(rest) = line.strip_prefix(r#"{"type":""#) else { return false };
    let is_plain_type = rest.bytes().find(|&byte| byte == b'"' || byte == b'\\') == Some(b'"');
    is_plain_type && line.ends_with('}') && request_type.find(line.as_bytes()).is_none()
}

fn print(id: Option<Json>, verdict: &Verdict, out: &mut Output) {
    #[derive(Serialize)]
    struct Line<'a> {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<Json<'a>>,
        #[serde(flatten)]
        verdict: &'a Verdict,
    }
    // Strings always serialize, and a Vec takes every byte.
    let _ = serde_json::to_writer(out.buffer(), &Line { id, verdict });
    out.push("\n");
}
