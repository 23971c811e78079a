//! What several adapters read in the same way.

use serde_json::Value;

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

/// The places that a search reads: its folder, and any pattern that leads out of that.
pub fn search_paths<'a>(
    folder: &Value,
    patterns: impl IntoIterator<Item = &'a Value>,
) -> Vec<String> {
    let folder = folder.string().unwrap_or_else(|| ".".into());
    let leaving = patterns.into_iter().map(Value::text).filter_map(|pattern| {
        if pattern.starts_with(['/', '~']) {
            Some(pattern.to_owned())
        } else {
            pattern.contains("..").then(|| format!("{folder}/{pattern}"))
        }
    });
    std::iter::once(folder.clone()).chain(leaving).collect()
}

pub fn unknown_session(cause: &str, session: &str) -> String {
    format!(
        "cannot resume {session}: {}; give the \"session\" of an earlier session.started from \
         the same agent and directory, or leave out --resume",
        cause.trim_end_matches('.')
    )
}

/// What a running total of cost grew by, without the noise of the subtraction.
pub fn cost_since(before: Option<f64>, now: Option<f64>) -> Option<f64> {
    Some(((now? - before?) * 1e9).round() / 1e9).filter(|cost| cost.is_finite() && *cost >= 0.0)
}
