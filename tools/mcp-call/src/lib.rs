//! Call one tool of an MCP server, or list its tools.
//!
//! A call is two exchanges on the engine of `rpc-pipe`. The tools are listed first, because the
//! schema types the arguments and shows a misspelt name before anything is run. Nothing is
//! printed until the outcome is known.

mod arguments;
mod config;
mod flags;
mod near;
mod result;
mod schema;
mod tools;

use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::{Code, Failure, Output, Result, Status, exit, json, signals};
use hf_child::Launch;
use hf_engine::held::{HolderLink, Interests};
use hf_engine::{Dialect, Link, Outcome, Replies, Server, Settings, StepFlags, StepRunner};
use hf_held::Name;

use arguments::Argument;
use flags::{Flags, TOOL};
use tools::Tools;

/// The command line, for the manual and the completions.
pub fn command() -> clap::Command {
    Flags::command()
}

/// The whole program.
pub fn main() -> ExitCode {
    let mut out = Output::stdout();
    let result = run(&mut out);
    exit::flushing(TOOL, &mut out, result)
}

fn run(out: &mut Output) -> Result<()> {
    let flags: Flags = hf_base::flags::parse()?;
    signals::catch()?;
    let settings = settings(&flags)?;
    let limit = flags.wire.limit.max_record;
    let arguments = Argument::parse_all(&flags.arguments, limit)?;
    let task = Task { flags: &flags, arguments };
    let replies = match &flags.held {
        Some(name) => task.on_held(name, settings),
        None => task.on_own_server(settings),
    }?;
    match &flags.tool {
        Some(_) => result::print(replies.last().map_or("", String::as_str), &flags, out),
        None => Tools::read(&replies).map(|tools| tools.print(flags.json, out)),
    }
}

fn settings(flags: &Flags) -> Result<Settings> {
    let (progress, deadline) = (flags.progress, flags.deadline);
    let steps =
        StepFlags { window: 1, all_pages: true, progress, deadline, ..StepFlags::default() };
    Settings::new(TOOL, steps, flags.wire.clone())
}

/// A list that never came has had no effect, so it leaves no outcome unknown.
fn as_unsent(failure: Failure) -> Failure {
    if failure.code != Code::OutcomeUnknown {
        return failure;
    }
    let status = if failure.status == Status::Unknown { Status::No } else { failure.status };
    failure.with_status(status).without_advice().at("tools/list").advising("no tool was called")
}

/// Status 2 promises that no call was sent. A server's error can claim it all the same, by
/// passing on a failure record of its own.
fn as_sent(failure: Failure) -> Failure {
    if failure.status != Status::Usage {
        return failure;
    }
    Failure { status: Status::No, code: Code::ErrorReply, ..failure }
}

/// What the command line asks of the server.
struct Task<'a> {
    flags: &'a Flags,
    arguments: Vec<Argument>,
}

impl Task<'_> {
    fn on_own_server(&self, settings: Settings) -> Result<Vec<String>> {
        let flags = self.flags;
        let launch = match (&flags.server, flags.command.first()) {
            (Some(name), _) => config::launch(name, flags.config.as_deref(), flags.child)?,
            (None, Some(_)) => Launch::new(&flags.command, flags.child)?,
            (None, None) => {
                return Err(match flags.tool.as_deref().filter(|word| hf_engine::is_url(word)) {
                    Some(url) => hf_engine::needs_bridge(url),
                    None => Failure::usage("no server was named")
                        .advising("give -- COMMAND, --held NAME or --server NAME"),
                });
            }
        };
        let mut server =
            Server::start(TOOL, launch, Dialect::Mcp, flags.protocol.clone(), &flags.wire)?;
        let mut engine = StepRunner::new(settings, Dialect::Mcp, Replies::Kept(Vec::new()));
        let (outcome, mut replies) = self.exchange(&mut engine, &mut server);
        let closed = engine.close(&mut server, outcome);
        // A server that has answered has said what is wrong, and its stderr is only its log.
        if let Err(failure) = &mut replies
            && !matches!(failure.code, Code::Usage | Code::ErrorReply | Code::Blocked)
        {
            *failure = server.child().explain(failure.clone());
        }
        replies.and_then(|replies| closed.map(|()| replies))
    }

    fn on_held(&self, name: &Name, settings: Settings) -> Result<Vec<String>> {
        let attempt = |settings: Settings, cached_tools| {
            let mut link = HolderLink::call(
                name,
                &settings,
                Interests { cached_tools, ..settings.interests() },
            )?;
            if let Some(other) = link.dialect().filter(|dialect| *dialect != Dialect::Mcp) {
                let cause = format_args!("{name} is held with --dialect {other}, and not mcp");
                return Err(Failure::usage(cause));
            }
            let mut engine = StepRunner::new(settings, Dialect::Mcp, Replies::Kept(Vec::new()));
            Ok(self.exchange(&mut engine, &mut link).1)
        };
        let takes_copy = self.flags.tool.is_some();
        match attempt(settings, takes_copy)? {
            // The call was not sent, and it may be the holder's copy of the list that is wrong.
            Err(misfit) if misfit.code == Code::Usage && takes_copy => {
                attempt(self::settings(self.flags)?, false)?
            }
            replies => replies,
        }
    }

    /// Gives the reply to the call, or the pages of the list.
    fn exchange(
        &self,
        engine: &mut StepRunner<'_>,
        link: &mut impl Link,
    ) -> (Outcome, Result<Vec<String>>) {
        let outcome = engine.ask(link, "tools/list", None);
        let pages = engine.verdict().map(|()| engine.take_kept()).map_err(as_unsent);
        let (Some(name), Ok(listed)) = (&self.flags.tool, &pages) else { return (outcome, pages) };
        let params = match self.params(name, listed) {
            Ok(params) => params,
            Err(misfit) => return (outcome, Err(misfit)),
        };
        let outcome = engine.ask(link, "tools/call", Some(params));
        let replies = engine.take_kept();
        let verdict = engine
            .verdict()
            .map_err(|failure| result::in_full(as_sent(failure), replies.last()).at(name));
        (outcome, verdict.map(|()| replies))
    }

    fn params(&self, name: &str, pages: &[String]) -> Result<String> {
        let tool = Tools::read(pages)?.find(name)?;
        let arguments =
            arguments::object(&self.arguments, &tool.schema()).map_err(|why| why.at(name))?;
        if let Some(folder) = &self.flags.save {
            result::prepare(folder)?;
        }
        Ok(format!(r#"{{"name":{},"arguments":{arguments}}}"#, json::quote(name)))
    }
}
