//! Flag parsing, and the DURATION and SIZE values.

use std::fmt::{self, Display};
use std::str::FromStr;
use std::time::{Duration, Instant};

use clap::error::{ContextKind, ErrorKind};

use crate::{Failure, Result};

/// Parses the command line. `--help` and `--version` exit here; a mistake is a
/// one-line failure, so that the tool can still write its closing record.
pub fn parse<Flags: clap::Parser>() -> Result<Flags> {
    Flags::try_parse().map_err(usage_failure)
}

fn usage_failure(mut error: clap::Error) -> Failure {
    if matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) {
        error.exit();
    }
    let mut hint = "";
    let takes_command =
        error.get(ContextKind::Usage).is_some_and(|usage| usage.to_string().contains("-- "));
    if error.kind() == ErrorKind::UnknownArgument && takes_command {
        // Clap's own tip is to put the unknown flag after `--`, where it would be run.
        error.remove(ContextKind::Suggested);
        let argument = error.get(ContextKind::InvalidArg);
        if argument.is_some_and(|argument| !argument.to_string().starts_with('-')) {
            hint = "; a command goes after --, and input comes on stdin";
        }
    }
    let rendered = error.render().to_string();
    let paragraphs = rendered
        .trim_start_matches("error: ")
        .split("\n\n")
        .take_while(|part| !part.starts_with("Usage:") && !part.starts_with("For more"))
        .map(|part| part.split_whitespace().collect::<Vec<_>>().join(" "));
    let cause = paragraphs.collect::<Vec<_>>().join("; ");
    Failure::usage(format_args!("{cause}{hint} (see --help)"))
}

/// `--max-record`, the same in every tool.
#[derive(clap::Args, Clone, Copy, Debug)]
pub struct RecordLimit {
    /// Refuse a record longer than this
    #[arg(long, value_name = "SIZE", default_value = "64MiB")]
    pub max_record: Size,
}

/// A DURATION: `500ms`, `15s`, `2m` or bare seconds. Zero is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TimeLimit(pub Option<Duration>);

impl TimeLimit {
    /// When the limit runs out, counted from now.
    pub fn deadline(self) -> Option<Instant> {
        self.0.and_then(|limit| Instant::now().checked_add(limit))
    }
}

impl FromStr for TimeLimit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let duration = match text.parse::<f64>() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => humantime::parse_duration(text).ok(),
        };
        let duration = duration.ok_or("expected a duration such as 500ms, 15s or 2m")?;
        Ok(TimeLimit(Some(duration).filter(|duration| !duration.is_zero())))
    }
}

impl Display for TimeLimit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0.unwrap_or_default()).fmt(formatter)
    }
}

/// Reads a USD.
pub fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount > 0.0);
    amount.ok_or("expected an amount of dollars above zero, such as 0.50")
}

/// A SIZE: bytes, or `64KiB`, `1MiB`, `1GiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub usize);

const UNITS: [(&str, usize); 4] = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10), ("", 1)];

impl Size {
    /// The default of `--max-record`.
    pub const MAX_RECORD: Size = Size(64 << 20);
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        UNITS
            .iter()
            .find_map(|(unit, bytes)| {
                text.strip_suffix(unit)?.trim_end().parse::<usize>().ok()?.checked_mul(*bytes)
            })
            .filter(|&bytes| bytes > 0)
            .map(Size)
            .ok_or("expected a size above zero, such as 4096, 64KiB or 1MiB")
    }
}

impl Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match UNITS[..3].iter().find(|(_, bytes)| self.0.is_multiple_of(*bytes)) {
            Some((unit, bytes)) => write!(formatter, "{} {unit}", self.0 / bytes),
            None => write!(formatter, "{} bytes", self.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations() {
        for (text, millis) in [("500ms", 500), ("15s", 15_000), ("2m", 120_000), ("1.5", 1500)] {
            assert_eq!(text.parse(), Ok(TimeLimit(Some(Duration::from_millis(millis)))));
        }
        for text in ["0", "0s"] {
            assert_eq!(text.parse(), Ok(TimeLimit(None)));
        }
        for text in ["", "-1", "nan", "inf", "soon"] {
            assert!(text.parse::<TimeLimit>().is_err(), "{text}");
        }
        assert_eq!(TimeLimit(Some(Duration::MAX)).deadline(), None);
    }

    #[test]
    fn sizes() {
        for (text, bytes) in [("17", 17), ("64KiB", 65_536), ("1MiB", 1 << 20)] {
            assert_eq!(text.parse(), Ok(Size(bytes)));
        }
        for text in ["0", "1MB", "-1", "99999999999999999GiB"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
        assert_eq!([Size(1 << 20), Size(1000)].map(|s| s.to_string()), ["1 MiB", "1000 bytes"]);
    }
}
