//! The denials that no verdict and no flag lifts.

use std::path::Path;

use hf_base::{Failure, Result, files};
use hf_events::ToolCall;
use hf_policy::{Action, List, Policy, Protect, Request, Workspace};

use crate::flags::Flags;
use crate::session::HardStop;
use crate::settings::own_files;

pub fn load(flags: &Flags, cwd: &Path) -> Result<HardStop> {
    let mut policy = Policy::new(Workspace::new(cwd).map_err(Failure::usage)?);
    for rule in &flags.hard_stop {
        policy.add(List::HardStop, rule).map_err(Failure::usage)?;
    }
    for path in &flags.hard_stop_file {
        let name = path.display().to_string();
        policy.add_hard_stop_file(&name, &files::read_text(path)?).map_err(Failure::usage)?;
    }
    for (path, what) in own_files(flags) {
        policy.protect(path, what, Protect::DefiniteWrites);
    }
    Ok(Box::new(move |call, cwd| policy.hard_stop(&request(call, cwd)).map(|denial| denial.reason)))
}

fn request<'a>(call: &'a ToolCall, cwd: &'a str) -> Request<'a> {
    let action = Action::of(call.kind, call.command.as_deref(), &call.paths, call.url.as_deref());
    Request { tool: &call.tool, cwd: Some(cwd), action }
}
