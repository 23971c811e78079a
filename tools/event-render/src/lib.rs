//! Events in, readable text out.

mod feed;
mod view;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::flags::RecordLimit;
use hf_base::{Failure, Output, Poll, Result, earliest, exit, signals};
use hf_events::Reader;
use hf_render::{RenderOptions, Renderer, Summary, SummaryLayout};

use feed::Feed;
use view::View;

const TOOL: &str = "event-render";

const EXAMPLES: &str = "Examples:
  # Watch an agent work
  fifo-verdict --preset edit -- agent-pipe codex --prompt 'Fix the failing test' | event-render

  # Watch another program's run from a second terminal
  event-render --follow --thinking run.log

  # Put what several runs did on a CI job's page
  event-render --summary markdown logs/*.jsonl >> \"$GITHUB_STEP_SUMMARY\"";

/// Show an agent's turns as they happen
///
/// The answer goes to stdout. Tools, permissions and notices go to stderr.
#[derive(clap::Parser)]
#[command(name = "event-render", version, after_help = EXAMPLES, max_term_width = 100)]
#[command(long_about = None)]
struct Flags {
    /// Events from agent-pipe or fifo-verdict; --summary takes several [default: stdin]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Follow FILE until its run finishes, skipping runs that had ended
    #[arg(short, long, requires = "files")]
    follow: bool,

    /// Show tools, permissions and notices even if stderr is not a terminal
    #[arg(short, long)]
    verbose: bool,

    /// Show the agent's reasoning too, on stderr
    #[arg(long)]
    thinking: bool,

    /// Print only an account of each run: status, cost, commands, files and denials
    #[arg(long, value_name = "FORM", conflicts_with_all = ["verbose", "thinking"])]
    summary: Option<SummaryForm>,

    /// Accept empty input
    #[arg(long, conflicts_with = "follow")]
    allow_empty: bool,

    #[command(flatten)]
    limit: RecordLimit,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SummaryForm {
    Text,
    Markdown,
    Json,
}

/// The flags, for the manual and the completions.
pub fn command() -> clap::Command {
    Flags::command()
}

/// The whole tool.
pub fn main() -> ExitCode {
    let mut out = Output::stdout();
    let result = hf_base::flags::parse().and_then(|flags: Flags| {
        signals::catch()?;
        run(&flags, &mut out)
    });
    exit::flushing(TOOL, &mut out, result)
}

fn run(flags: &Flags, out: &mut Output) -> Result<()> {
    let has_several = flags.files.len() > 1;
    if has_several && (flags.summary.is_none() || flags.follow) {
        return Err(Failure::usage("only --summary without --follow takes several files"));
    }
    let stdin = flags.files.is_empty().then(|| Path::new("-"));
    let (mut view, mut worst) = (view(flags, out), None);
    for path in flags.files.iter().map(PathBuf::as_path).chain(stdin) {
        let mut reader = Reader::default();
        view.begin(path);
        let read = match Feed::open(path, flags.follow, flags.limit.max_record) {
            Ok(mut feed) => read(flags, &mut feed, &mut reader, &mut view, out),
            Err(failure) if has_several => Err(failure),
            Err(failure) => return Err(failure),
        };
        match view.end(read, &reader, flags.allow_empty, out) {
            Err(failure) if failure.signal.is_some() || !has_several => worst = Some(failure),
            Err(failure) => failure.at(path.display()).keep_worst(&mut worst),
            Ok(()) => {}
        }
        if let Some(stopped) = worst.take_if(|failure| failure.signal.is_some()) {
            return Err(stopped);
        }
    }
    view.show_totals(has_several, out);
    worst.map_or(Ok(()), Err)
}

fn view(flags: &Flags, out: &Output) -> View {
    let form = match flags.summary {
        Some(SummaryForm::Text) => SummaryLayout::Text,
        Some(SummaryForm::Markdown) => SummaryLayout::Markdown,
        Some(SummaryForm::Json) => SummaryLayout::Json,
        None => {
            if flags.files.iter().all(|path| hf_base::files::is_dash(path)) {
                hf_events::telling::draw_for_writer();
            }
            let (verbose, thinking) = (flags.verbose, flags.thinking);
            let options = RenderOptions { verbose, thinking, asked_elsewhere: flags.follow };
            return View::Live(Box::new(Renderer::new(options, out)));
        }
    };
    View::Summary { summary: Box::new(Summary::new(form)), follows: flags.follow }
}

/// Returns at the end of the input, or of the run that is followed.
fn read(
    flags: &Flags,
    feed: &mut Feed,
    reader: &mut Reader,
    view: &mut View,
    out: &mut Output,
) -> Result<()> {
    let (mut poll, is_on_terminal) = (Poll::new(), std::io::stdout().is_terminal());
    loop {
        while let Some(record) = feed.next_record() {
            let line = reader.read(record);
            reader.check()?;
            line.iter().for_each(|line| view.show(line, reader, out));
            if flags.follow && reader.has_finished() {
                return Ok(());
            }
        }
        if feed.has_ended() {
            return Ok(());
        }
        out.try_flush()?;
        let redraw = view.tick(out);
        out.try_flush()?;
        poll.clear();
        out.watch(&mut poll);
        // A gate takes it that what we have read past is on the screen, and asks below it.
        let wants_more = if is_on_terminal { out.is_flushed() } else { !out.is_backed_up() };
        let next_check = wants_more.then(|| feed.watch(&mut poll)).flatten();
        poll.wait(earliest([redraw, next_check]))?;
        if !(wants_more && feed.fill(&poll)?) {
            out.check_reader(&poll)?;
        }
    }
}
