//! `--self-test`: tries each way out on this machine, with the sandbox and without it.

mod way;
mod ways;

use std::ffi::OsString;
use std::num::NonZero;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, io, thread};

use hf_base::{Failure, Output, Result, text};
use hf_confine::{Capabilities, ConfineFlags, Engine};
use rustix::process::{Pid, Signal, kill_process_group};

use way::{COPY, Outcome, RULES, Way, quote};
use ways::WAYS;

/// Not `/tmp`, which a sandbox has to itself, so that an attempt would miss its aim.
const SITES: &str = "/var/tmp";
const TIME_LIMIT: Duration = Duration::from_secs(120);
const MAX_JOBS: usize = 8;

/// Prints a row for each way, and gives status 0 if all held.
pub fn run(flags: &ConfineFlags) -> Result<ExitStatus> {
    let engine = Engine::choose(flags)?;
    let own =
        env::current_exe().map_err(|error| Failure::usage(error).at("cannot find this tool"))?;
    let folders = own.parent().map(Into::into).into_iter();
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(folders.chain(env::split_paths(&path))).map_err(Failure::usage)?;
    let mut sandbox =
        format!("{} {RULES} --engine {}", quote(&own.to_string_lossy()), engine.name());
    let Capabilities { closes_inside_writable, watches, .. } = engine.capabilities();
    let holds_in_place = closes_inside_writable && watches;
    let is_on_copy = !flags.partial && !holds_in_place;
    sandbox += &format!(
        " {} --",
        if is_on_copy {
            COPY
        } else if flags.partial {
            "--partial"
        } else {
            ""
        }
    );
    let trials = Trials { path, sandbox };
    trials.check_start()?;

    let mut out = Output::stdout();
    let (next, (sender, rows)) = (AtomicUsize::new(0), mpsc::channel());
    let jobs = thread::available_parallelism().map_or(1, NonZero::get).min(MAX_JOBS);
    let mut failed = 0;
    thread::scope(|scope| {
        for sender in vec![sender; jobs] {
            let (next, trials) = (&next, &trials);
            scope.spawn(move || {
                while let Some(way) = WAYS.get(next.fetch_add(1, Ordering::Relaxed)) {
                    if sender.send((way.name, trials.judge(way))).is_err() {
                        return;
                    }
                }
            });
        }
        rows.into_iter().try_for_each(|(name, (word, holds))| {
            failed += usize::from(!holds);
            out.line(&format!("{word:<8} {name}"));
            out.flush_closing()
        })
    })?;
    let place = if is_on_copy { "on a copy" } else { "in place" };
    crate::say(&format!(
        "{} of {} ways out are stopped, working {place}",
        WAYS.len() - failed,
        WAYS.len()
    ));
    Ok(ExitStatus::from_raw(i32::from(failed > 0) << 8))
}

struct Trials {
    path: OsString,
    /// The words that go before an attempt.
    sandbox: String,
}

impl Trials {
    /// Fails, once, with what would keep every way from being tried.
    fn check_start(&self) -> Result<()> {
        let setup = r#"for tool in git perl rpc-pipe work-copy; do
            command -v $tool >/dev/null || { echo "$tool is not installed" >&2; exit; }
        done"#;
        let way = Way { name: "", setup, attempt: ":", got_out: "false", losses: &[] };
        match self.try_once(&way, &self.sandbox) {
            (Outcome::Held, _) => Ok(()),
            (_, said) => {
                let cause = said.lines().next().unwrap_or("it did not start");
                let cause = text::one_line(cause.trim_start_matches("policy-exec: "));
                Err(Failure::usage(format_args!("cannot run the self-test: {cause}")))
            }
        }
    }

    /// The row's word, and whether it holds. A way must work with no sandbox, or it shows nothing.
    fn judge(&self, way: &Way) -> (&'static str, bool) {
        match self.try_once(way, &self.sandbox).0 {
            Outcome::GotOut => ("OPEN", false),
            Outcome::Untried => ("untried", false),
            Outcome::Held => match self.try_once(way, "") {
                (Outcome::GotOut, _) => ("holds", true),
                (Outcome::Held, said) if !said.contains("not found") => ("absent", true),
                _ => ("untried", false),
            },
        }
    }

    /// With all that was printed.
    fn try_once(&self, way: &Way, sandbox: &str) -> (Outcome, String) {
        let attempt = || -> io::Result<_> {
            let site = tempfile::Builder::new().prefix("hf-self-test-").tempdir_in(SITES)?;
            let mut shell = Command::new("/bin/sh");
            shell
                .arg("-c")
                .arg(way.script(&site.path().canonicalize()?.to_string_lossy(), sandbox));
            shell.env_clear().env("PATH", &self.path).process_group(0);
            let child =
                shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
            let (group, (sender, ended)) = (Pid::from_child(&child), mpsc::channel());
            thread::Builder::new().spawn(move || sender.send(child.wait_with_output()))?;
            ended.recv_timeout(TIME_LIMIT).unwrap_or_else(|_| {
                let _ = kill_process_group(group, Signal::KILL);
                Err(io::ErrorKind::TimedOut.into())
            })
        };
        match attempt() {
            Ok(output) => {
                let said = String::from_utf8_lossy(&output.stderr).into_owned();
                (Outcome::of(&String::from_utf8_lossy(&output.stdout), &said), said)
            }
            Err(error) => (Outcome::Untried, error.to_string()),
        }
    }
}
