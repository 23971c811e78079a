//! The verbs for private copies. All the work is `hf-copy`'s.

mod flags;
mod list;

use std::fs::File;
use std::io::{ErrorKind, IsTerminal, Read};
use std::path::Path;
use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::{Failure, Output, Result, exit, signals, text};
use hf_copy::{Kept, Outcome, Store};

use flags::{Flags, Verb};

const TOOL: &str = "work-copy";

/// The flags, for the manual and the completions.
pub fn command() -> clap::Command {
    Flags::command()
}

/// The whole tool.
pub fn main() -> ExitCode {
    let mut out = Output::stdout();
    let result = hf_base::flags::parse().and_then(|flags| run(flags, &mut out));
    exit::flushing(TOOL, &mut out, result)
}

fn run(flags: Flags, out: &mut Output) -> Result<()> {
    signals::catch()?;
    let directory = flags.directory.as_deref().unwrap_or(Path::new("."));
    let store = Store::find(directory)?;
    store.iter().try_for_each(Store::recover)?;
    let find = |name: &str| {
        let found = store.as_ref().map(|store| store.copy(name)).transpose()?.flatten();
        let missing = Failure::usage("this workspace has no copy of that name").quoting(name);
        found.ok_or_else(|| missing.advising("`work-copy list --all` shows every workspace's"))
    };
    match flags.verb {
        Verb::New { name, from, mut rules } => {
            if rules.is_empty() {
                rules.preset.push("work".into());
            }
            let warnings =
                hf_copy::create(TOOL, &rules.load_in(directory)?, &name, from.as_deref())?;
            warnings.iter().for_each(|warning| exit::warn(TOOL, warning));
            Ok(())
        }
        Verb::List { name: Some(name), json, .. } => {
            list::print(vec![find(&name)?], false, json, out)
        }
        Verb::List { name: None, all, json } => {
            let stores = if all { Store::all()? } else { store.into_iter().collect() };
            stores.iter().try_for_each(Store::recover)?;
            list::print(stores.iter().flat_map(Store::copies).collect(), all, json, out)
        }
        Verb::Diff { name, stat } => {
            let options: &[&str] =
                if stat { &["--stat=100", "--summary"] } else { &["-p", "--binary"] };
            let (patch, inexact) = find(&name)?.diff(options)?;
            for path in inexact {
                exit::warn(
                    TOOL,
                    &format!(
                        "{path} is compared with the workspace's, which changed during the run"
                    ),
                );
            }
            print_file(patch, out)
        }
        Verb::Apply { name, paths } => {
            let report = find(&name)?.apply(&paths)?;
            report.failure().map_or(Ok(()), Err)?;
            tell(&report.message().unwrap_or("there was nothing to apply".into()));
            Ok(())
        }
        Verb::Branch { name, branch, message } => {
            let (report, is_kept) = find(&name)?.branch(&branch, message.as_deref())?;
            report.failure().map_or(Ok(()), Err)?;
            let amount = report.amount().map(|amount| format!("with {amount}"));
            let kept =
                is_kept.then_some("the copy is kept, for what one branch cannot hold".into());
            let parts = [
                Some(format!(
                    "made the branch {branch} {}",
                    amount.unwrap_or("with no change".into())
                )),
                report.left_out_line(),
                kept,
            ];
            tell(&parts.into_iter().flatten().collect::<Vec<_>>().join("; "));
            Ok(())
        }
        Verb::Undo { name } => undo(match name {
            Some(name) => Some(find(&name)?),
            None => store.as_ref().map(Store::last_applied).transpose()?.flatten(),
        }),
        Verb::Mark { name } => find(&name)?.mark(),
        Verb::Rollback { name } => find(&name)?.roll_back(),
        Verb::Log { name, path: true } => {
            out.buffer()
                .extend([find(&name)?.log().as_os_str().as_encoded_bytes(), b"\n"].concat());
            Ok(())
        }
        Verb::Log { name, path: false } => match File::open(find(&name)?.log()) {
            Ok(log) => print_file(log, out),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(Failure::check_failed("no events are kept with that copy")
                    .advising("agent-task keeps them"))
            }
            Err(error) => Err(Failure::bad_data(error).at("cannot read the events")),
        },
        Verb::Drop { name } => find(&name)?.remove(),
    }
}

fn undo(copy: Option<Kept>) -> Result<()> {
    let nothing = || Failure::check_failed("there is no apply to take back");
    let copy = copy.ok_or_else(nothing)?;
    let report = copy.undo()?.ok_or_else(nothing)?;
    if let Outcome::Conflict(changed) = &report.outcome {
        let cause = format_args!(
            "nothing was taken back, since the workspace has changed after {}",
            copy.name()
        );
        return Err(Failure::new(hf_base::Status::No, hf_base::Code::Conflict, cause)
            .quoting(hf_copy::first_few(changed)));
    }
    tell(&format!(
        "took back {} of {}",
        report.amount().unwrap_or("the apply".into()),
        copy.name()
    ));
    Ok(())
}

fn tell(line: &str) {
    let mut stderr = Output::stderr();
    stderr.line(&format!("{TOOL}: {}", text::one_line(line)));
    // The work is done, whether or not that can be said.
    let _ = stderr.flush();
}

/// A patch holds what a run wrote, so a terminal gets it with its control characters spelled out.
fn print_file(mut file: File, out: &mut Output) -> Result<()> {
    let unreadable = |error| Failure::bad_data(error).at("cannot read what is to be printed");
    if std::io::stdout().is_terminal() {
        let mut content = Vec::new();
        file.read_to_end(&mut content).map_err(unreadable)?;
        out.push(&text::for_terminal(&String::from_utf8_lossy(&content)));
        return Ok(());
    }
    while (&mut file).take(1 << 20).read_to_end(out.buffer()).map_err(unreadable)? > 0 {
        out.flush()?;
    }
    Ok(())
}
