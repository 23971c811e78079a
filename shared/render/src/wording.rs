//! The words and figures of the notes.

use std::time::Duration;

use hf_base::text;
use hf_events::{Confined, Decider, ToolCall, ToolKind, Usage};

/// The most characters of a command, a prompt or a line of output that a note shows.
const WIDTH: usize = 160;

/// What a call does, and to what.
pub fn title(call: &ToolCall) -> (String, String) {
    let paths = (!call.paths.is_empty()).then(|| call.paths.join(" "));
    let (verb, object) = match call.kind {
        ToolKind::Run => ("run", call.command.clone()),
        ToolKind::Read => ("read", paths),
        ToolKind::Write => ("write", paths),
        ToolKind::Fetch => ("fetch", call.url.clone()),
        ToolKind::Other => ("", None),
    };
    match object {
        Some(object) => (verb.to_owned(), brief(&object)),
        None if call.input.json().entries().is_empty() => (brief(&call.tool), String::new()),
        None => (brief(&call.tool), brief(&call.input.to_string())),
    }
}

/// The start of the first line, and how many lines follow it.
pub(crate) fn brief(whole: &str) -> String {
    let mut lines = whole.trim().lines();
    let first = text::excerpt(lines.next().unwrap_or_default(), WIDTH);
    match lines.count() {
        0 => first.into_owned(),
        more => format!("{first} (+{})", count_lines(more)),
    }
}

pub(crate) fn count_lines(count: usize) -> String {
    format!("{count} line{}", if count == 1 { "" } else { "s" })
}

/// The last `count` lines that are not blank, without their colours.
pub(crate) fn tail(output: &str, count: usize) -> Vec<String> {
    let last = output.lines().rev().filter(|line| !line.trim().is_empty()).take(count);
    // A progress bar redraws its line after each carriage return.
    let drawn = last.filter_map(|line| line.trim_end().rsplit('\r').next());
    let plain = drawn.map(|line| text::without_colour(line).replace('\t', "    "));
    let mut lines: Vec<_> = plain.map(|line| text::excerpt(&line, WIDTH).into_owned()).collect();
    lines.reverse();
    lines
}

pub(crate) fn decider(by: Decider) -> &'static str {
    match by {
        Decider::Skip => " (--skip-permissions)",
        Decider::HardStop => " by a hard stop",
        Decider::Agent => " by the agent",
        Decider::Fifo | Decider::Default | Decider::Timeout => "",
    }
}

pub(crate) fn sandbox(confined: Confined) -> String {
    if confined == Confined::Full { "confined" } else { "partly confined" }.into()
}

/// A length of time, as `850ms`, `4.2s` or `3m 05s`.
pub fn duration(elapsed: Duration) -> String {
    match elapsed.as_secs() {
        0 => format!("{}ms", elapsed.as_millis()),
        seconds @ 1..60 => format!("{seconds}.{}s", elapsed.subsec_millis() / 100),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// Dollars, with four decimals below one.
pub fn cost(dollars: f64) -> String {
    format!("${dollars:.*}", if dollars < 1.0 { 4 } else { 2 })
}

fn tokens(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        1000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.2}M", count as f64 / 1e6),
    }
}

/// The figures that the agent gave.
pub(crate) fn usage(usage: Usage) -> [Option<String>; 3] {
    let cached = usage.cached_tokens.filter(|&count| count > 0);
    let cached = cached.map(|count| format!(" ({} cached)", tokens(count))).unwrap_or_default();
    [
        usage.input_tokens.map(|count| format!("{} in{cached}", tokens(count))),
        usage.output_tokens.map(|count| format!("{} out", tokens(count))),
        usage.cost_usd.map(cost),
    ]
}

/// Each detail that is there, after a separator.
pub fn details(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().map(|part| format!(" · {part}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_change_unit_without_rounding_past_it() {
        let shown = [999, 59_999, 60_000, 3_660_000].map(|ms| duration(Duration::from_millis(ms)));
        assert_eq!(shown, ["999ms", "59.9s", "1m 00s", "1h 01m"]);
        assert_eq!([999, 1000, 999_949, 999_950].map(tokens), ["999", "1.0k", "999.9k", "1.00M"]);
    }

    #[test]
    fn a_tail_is_what_a_terminal_would_have_shown_last() {
        assert_eq!(tail("a\n\x1b[31mb\x1b[0m\n\n1%\r99%\r\n", 2), ["b", "99%"]);
    }
}
