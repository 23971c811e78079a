//! What several adapters read in the same way.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hf_base::Json;
use hf_events::Reason;
use serde::Deserialize;
use serde_json::Value;

use super::host::HostSystem;
use super::report::{Report, Reports};

/// Reads a frame that decides something. If it cannot be read, the session is reported as lost.
pub fn decode<'a, T: Deserialize<'a>>(json: Json<'a>, what: &str, out: &mut Reports) -> Option<T> {
    let lose = |error| out.push(Report::Lost(format!("cannot read {what}: {error}")));
    serde_json::from_str(json.raw()).map_err(lose).ok()
}

/// A value as a tree, for what is read leniently. Numbers may lose digits.
pub fn tree(json: Json<'_>) -> Value {
    json.to_value().unwrap_or_default()
}

/// Reads frames leniently: a member that is missing or of another type is empty.
pub trait Lenient {
    fn text(&self) -> &str;
    fn string(&self) -> Option<String>;
    fn items(&self) -> &[Value];
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn string(&self) -> Option<String> {
        self.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }
}

/// An argument vector as one shell command. `None` unless every word is a string.
pub fn shell_line(words: &[Value]) -> Option<String> {
    let words: Vec<&str> = words.iter().map(Value::as_str).collect::<Option<_>>()?;
    shlex::try_join(words).ok().filter(|line| !line.is_empty())
}

/// The script of the quoted words `bash -lc SCRIPT`. A shell outside the system's folders could be any
/// program, and `sh` reads a script differently, so those stay in the command for a policy to see.
pub fn without_wrapper(command: &str) -> String {
    let is_shell = |path: &str| matches!(hf_policy::system_program(path), Some("bash" | "zsh"));
    match shlex::split(command).as_deref() {
        Some([shell, flag, script]) if is_shell(shell) && (flag == "-lc" || flag == "-c") => {
            script.clone()
        }
        _ => command.to_owned(),
    }
}

/// The message for a `--resume` that the agent refused for `cause`.
pub fn unknown_session(cause: &str, session: &str) -> String {
    format!(
        "cannot resume {session}: {}; give the \"session\" of an earlier session.started from \
         the same agent and directory, or leave out --resume",
        cause.trim_end_matches('.')
    )
}

/// What a running total of cost grew by, without the noise of the subtraction.
pub fn cost_since(before: Option<f64>, now: Option<f64>) -> Option<f64> {
    Some(hf_events::Usage::round_cost(now? - before?))
        .filter(|cost| cost.is_finite() && *cost >= 0.0)
}

/// The folders from the top of the Git checkout down to `cwd`; outside a checkout, `cwd` alone.
pub fn project_folders(cwd: &str, host: &dyn HostSystem) -> Vec<String> {
    let ancestors = || Path::new(cwd).ancestors();
    let depth = ancestors().position(|folder| host.exists(&folder.join(".git"))).unwrap_or(0);
    let mut folders: Vec<String> =
        ancestors().take(depth + 1).map(|folder| folder.display().to_string()).collect();
    folders.reverse();
    folders
}

/// Where one of the agent's own files is, if it is started in `cwd`.
pub fn path_of(place: hf_agents::Place, cwd: &str, host: &dyn HostSystem) -> Option<PathBuf> {
    place.path(|name| Some(Path::new(cwd).join(host.variable(name).filter(|it| !it.is_empty())?)))
}

/// A count of seconds since 1970 as a time. `None` past the year 9999, which RFC 3339 cannot write.
pub fn time_at(seconds: &Value) -> Option<SystemTime> {
    let seconds = seconds.as_u64().filter(|&seconds| seconds < 253_402_300_800)?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds))
}

/// Names and their values, as a JSON object.
pub fn object_of(pairs: &[(String, String)]) -> Value {
    pairs.iter().cloned().collect()
}

/// The first number in `text` that has a dot in it, as in `2.1.87 (Claude Code)`.
pub fn version_in(text: &str) -> Option<String> {
    let runs = text.split(|character: char| !character.is_ascii_digit() && character != '.');
    runs.map(|run| run.trim_matches('.')).find(|run| run.contains('.')).map(str::to_owned)
}

/// Whether version `one` comes before `other`. False if either has no number.
pub fn is_older(one: &str, other: &str) -> bool {
    let parts = |text: &str| -> Option<Vec<u64>> {
        version_in(text)?.split('.').map(|part| part.parse().ok()).collect()
    };
    parts(one).zip(parts(other)).is_some_and(|(one, other)| one < other)
}

/// Which kind of failure an error's words describe, for an agent that gives no code.
pub fn reason_of(error: &str) -> Reason {
    const SIGNS: [(Reason, &[&str]); 6] = [
        (Reason::MaxCost, &["reached maximum budget"]),
        (
            Reason::Context,
            &["context length", "context window", "prompt is too long", "too many tokens"],
        ),
        (
            Reason::RateLimit,
            &[
                "429",
                "rate limit",
                "too many requests",
                "quota",
                "usage limit",
                "resource exhausted",
            ],
        ),
        (Reason::Auth, &["401", "403", "unauthorized", "authentication", "api key", "logged in"]),
        (Reason::Refusal, &["refusal", "content filter", "content policy", "usage policy"]),
        (
            Reason::Model,
            &["400", "404", "500", "502", "503", "504", "529", "api error", "overloaded"],
        ),
    ];
    let words = error.to_lowercase().replace(|character: char| !character.is_alphanumeric(), " ");
    let words = format!(" {words} ");
    let is_shown = |signs: &[&str]| signs.iter().any(|sign| words.contains(&format!(" {sign} ")));
    SIGNS.iter().find(|(_, signs)| is_shown(signs)).map_or(Reason::Other, |(reason, _)| *reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_by_number() {
        assert_eq!(version_in("codex_cli_rs/0.142.4 (Debian 12)").as_deref(), Some("0.142.4"));
        assert!(is_older("2.1.87 (Claude Code)", "2.1.252"));
        assert!(!is_older("v2.10.0", "2.9.9") && !is_older("unknown", "1.0"));
    }

    #[test]
    fn a_reason_rests_on_whole_words() {
        assert_eq!(reason_of("HTTP 400: context_length_exceeded"), Reason::Context);
        assert_eq!(reason_of("status 429"), Reason::RateLimit);
        assert_eq!(reason_of("port 14290 is closed"), Reason::Other);
    }
}
