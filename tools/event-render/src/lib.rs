//! Events in, readable text out.

mod feed;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::flags::RecordLimit;
use hf_base::{Output, Poll, Result, earliest, exit, signals};
use hf_events::{EventType, Reader, Scanned};
use hf_render::{Options, Renderer};

use feed::Feed;

const EXAMPLES: &str = "Examples:
  # Watch an agent work
  echo 'Fix the failing test' | fifo-verdict --preset edit -- agent-pipe codex | event-render

  # Keep only the answer
  agent-pipe claude < prompt.txt | event-render > answer.md

  # Watch another program's run from a second terminal
  event-render --follow --thinking run.log";

/// Show an agent's turns as they happen
///
/// The answer goes to stdout. Tools, permissions and notices go to stderr.
#[derive(clap::Parser)]
#[command(name = "event-render", version, after_help = EXAMPLES, max_term_width = 100)]
#[command(long_about = None)]
struct Flags {
    /// Events from agent-pipe or fifo-verdict [default: stdin]
    file: Option<PathBuf>,

    /// Follow FILE until its run finishes, skipping runs that had ended
    #[arg(short, long, requires = "file")]
    follow: bool,

    /// Show tools, permissions and notices even if stderr is not a terminal
    #[arg(short, long)]
    verbose: bool,

    /// Show the agent's reasoning too, on stderr
    #[arg(long)]
    thinking: bool,

    /// Accept empty input
    #[arg(long, conflicts_with = "follow")]
    allow_empty: bool,

    #[command(flatten)]
    limit: RecordLimit,
}

pub fn command() -> clap::Command {
    Flags::command()
}

pub fn main() -> ExitCode {
    let mut out = Output::stdout();
    let result = hf_base::flags::parse().and_then(|flags: Flags| {
        let options = Options {
            verbose: flags.verbose,
            thinking: flags.thinking,
            watches_from_afar: flags.follow,
        };
        let mut renderer = Renderer::new(options, &out);
        let result = run(&flags, &mut renderer, &mut out);
        renderer.close(&mut out);
        result.map_err(|failure| renderer.without_repeating(failure))
    });
    exit::flushing("event-render", &mut out, result)
}

fn run(flags: &Flags, renderer: &mut Renderer, out: &mut Output) -> Result<()> {
    let mut feed = Feed::open(flags.file.as_deref(), flags.follow, flags.limit.max_record)?;
    signals::catch()?;
    let (mut reader, mut poll) = (Reader::default(), Poll::new());
    let is_on_terminal = std::io::stdout().is_terminal();
    loop {
        while let Some(record) = feed.next_record() {
            let line = reader.read(record);
            reader.check()?;
            line.iter().for_each(|line| show(line, renderer, out));
            if flags.follow && reader.has_finished() {
                return reader.outcome();
            }
        }
        if feed.has_ended() {
            return if reader.is_empty() && flags.allow_empty { Ok(()) } else { reader.outcome() };
        }
        out.try_flush()?;
        let redraw = renderer.tick(out);
        out.try_flush()?;
        poll.clear();
        out.watch(&mut poll);
        // A gate takes it that what we have read past is on the screen, and asks below it.
        let wants_more = if is_on_terminal { out.is_flushed() } else { !out.is_backed_up() };
        let look_again = wants_more.then(|| feed.watch(&mut poll)).flatten();
        poll.wait(earliest([redraw, look_again]))?;
        if !(wants_more && feed.fill(&poll)?) {
            out.check_reader(&poll)?;
        }
    }
}

fn show(line: &Scanned<'_>, renderer: &mut Renderer, out: &mut Output) {
    let is_delta = matches!(line.event_type, EventType::TextDelta | EventType::ThinkingDelta);
    if (!is_delta || renderer.wants_deltas())
        && let Some(event) = line.event()
    {
        renderer.show(&event, if is_delta { None } else { line.time() }, out);
    }
}
