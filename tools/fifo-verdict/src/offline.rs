//! `--explain`, `--dry-run` and `--print-policy`: what is printed and goes nowhere.

use std::path::PathBuf;

use hf_base::{Code, Failure, Input, Json, Output, Result, Status, exit, json};
use hf_events::{RequestedCall, ToolKind};
use hf_gate::{By, Judge, LineMeaning};
use hf_policy::{Disk, Policy, PolicyDecision, PolicyVerdict};
use serde::Serialize;

use crate::settings::{Settings, TOOL};

const ACCEPTED: &str = "a log of agent-pipe's events, or an --audit-file";

/// Prints the merged rules, and warns of those that are likely to miss.
pub fn print_policy(policy: &Policy, out: &mut Output) {
    policy.warnings().iter().for_each(|warning| exit::warn(TOOL, warning));
    out.push_text(&policy.to_toml());
}

/// Prints the verdict on `KIND:TEXT`, and fails with 4 unless it allows.
pub fn explain(policy: Policy, settings: &Settings, request: &str, out: &mut Output) -> Result<()> {
    let (tool, text) = request.split_once(':').unwrap_or_default();
    let (id, tool, kind) = (Json::parse("null")?, tool.into(), ToolKind::Other);
    let blank = RequestedCall {
        id,
        tool,
        kind,
        cwd: None,
        command: None,
        paths: Vec::new(),
        url: None,
        input: None,
    };
    let call = match &*blank.tool {
        "run" => RequestedCall { kind: ToolKind::Run, command: Some(text.into()), ..blank },
        "read" => RequestedCall { kind: ToolKind::Read, paths: vec![text.into()], ..blank },
        "write" => RequestedCall { kind: ToolKind::Write, paths: vec![text.into()], ..blank },
        "fetch" => RequestedCall { kind: ToolKind::Fetch, url: Some(text.into()), ..blank },
        "tool" => RequestedCall { tool: text.into(), ..blank },
        _ => {
            return Err(Failure::usage(
                "--explain takes run:COMMAND, read:PATH, write:PATH, fetch:URL or tool:NAME",
            ));
        }
    };
    policy.warnings().iter().for_each(|warning| exit::warn(TOOL, warning));
    let judge = Judge::new(policy, &settings.gate)?.assuming_sandbox();
    let verdict = judge.asked(&call, &mut Disk::default());
    print(&verdict, out);
    match verdict.decision {
        PolicyDecision::Allow => Ok(()),
        _ => Err(Failure::new(Status::Blocked, Code::Denied, verdict.reason).shown()),
    }
}

/// Prints the verdict on each request in `files`, or on stdin if there are none.
pub fn dry_run(
    policy: Policy,
    settings: &Settings,
    files: &[PathBuf],
    out: &mut Output,
) -> Result<()> {
    let judge = Judge::new(policy, &settings.gate)?.assuming_sandbox();
    // Nothing runs, so the file system is taken to stand still.
    let mut disk = Disk::default();
    let (mut has_line, mut denials) = (false, 0);
    for mut input in Input::open_all(files, settings.max_record)? {
        let format = settings.format.clone();
        has_line |=
            hf_gate::read_recorded(TOOL, ACCEPTED, &mut input, format, out, |line, out| {
                let mut show = |call: &RequestedCall, verdict: PolicyVerdict, by| {
                    denials += usize::from(verdict.decision != PolicyDecision::Allow);
                    print(&Replayed::new(call, &verdict, by), out);
                };
                match &line.message {
                    LineMeaning::Audited(call) if was_unasked(line.text) => {
                        show(call, judge.unasked(call, &mut disk), Some(By::Unasked))
                    }
                    LineMeaning::Request(call) | LineMeaning::Audited(call) => {
                        show(call, judge.asked(call, &mut disk), None)
                    }
                    LineMeaning::Unasked(unasked) => {
                        let call = unasked.call()?;
                        show(&call, unasked.verdict(&call, &judge, &mut disk), Some(By::Unasked))
                    }
                    _ => {}
                }
                Ok(false)
            })?;
    }
    match denials {
        _ if !has_line && !settings.allow_empty => Err(Failure::empty_input()),
        1.. if settings.fail_on_deny => Err(hf_gate::denied(denials)),
        _ => Ok(()),
    }
}

fn was_unasked(audit_record: &str) -> bool {
    json::members(audit_record, ["by"]).is_ok_and(|[by]| by.is_some_and(|by| by.is("unasked")))
}

/// A line of `--dry-run`.
#[derive(Serialize)]
struct Replayed<'a> {
    id: Json<'a>,
    #[serde(flatten)]
    verdict: &'a PolicyVerdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    by: Option<By>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    paths: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<&'a str>,
}

impl<'a> Replayed<'a> {
    fn new(call: &'a RequestedCall, verdict: &'a PolicyVerdict, by: Option<By>) -> Self {
        let (command, paths, url) = (call.command.as_deref(), &call.paths[..], call.url.as_deref());
        let has_no_subject = command.is_none() && paths.is_empty() && url.is_none();
        let tool = has_no_subject.then_some(&*call.tool);
        Replayed { id: call.id, verdict, by, tool, command, paths, url }
    }
}

fn print(record: &impl Serialize, out: &mut Output) {
    // These records hold only strings, which always serialize.
    out.line(&serde_json::to_string(record).unwrap_or_default());
}
