//! `rpc-pipe call`: the engine over a holder, which stands for a child of the caller's own.

use hf_base::{Failure, Json, Output, Result};
use hf_engine::held::HolderLink;
use hf_engine::{Dialect, Outcome, Replies, Settings, Step, StepRunner, is_method};

use crate::flags::{CallFlags, TOOL};

/// Sends the one step, or those on stdin, and leaves the child running.
pub fn run(flags: CallFlags, out: &mut Output) -> Result<()> {
    let CallFlags { name, method, json, steps, wire } = flags;
    let only_step = method.map(|method| one_step(&method, json.as_deref())).transpose()?;
    if only_step.is_none() {
        steps.check_stdin()?;
    }
    let settings = Settings::new(TOOL, steps, wire)?;
    let mut link = HolderLink::call(&name, &settings, settings.interests())?;
    // With nothing held, every step fails as unsent, under flags that any dialect may have.
    let dialect = link.dialect().unwrap_or(Dialect::Mcp);
    if dialect == Dialect::None {
        return Err(Failure::usage(format_args!("{name} is held with --dialect none"))
            .advising("use write, read and watch"));
    }
    settings.check(dialect)?;
    let mut engine = StepRunner::new(settings, dialect, Replies::Printed(out));
    if engine.run(&mut link, only_step) == Outcome::Finished && engine.needs_confirmation() {
        let first_unsent = link.finish(engine.settings().next_deadline());
        engine.confirm(first_unsent);
    }
    engine.verdict()
}

fn one_step(method: &str, json: Option<&str>) -> Result<String> {
    if !is_method(method.strip_prefix('!').map_or(method, str::trim_start)) {
        return Err(Failure::usage(format_args!("{method:?} is not a METHOD"))
            .advising("give the JSON as the next argument, or steps on stdin"));
    }
    let params = json.map(|json| Step::parse_params(json).map(Json::one_line)).transpose()?;
    Ok(format!("{method} {}", params.unwrap_or_default()))
}
