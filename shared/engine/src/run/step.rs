//! The syntax of a step.

use bstr::ByteSlice;
use hf_base::{Failure, Json, Result, json, text};
use hf_rpc::Frame;

/// One line of the input.
#[derive(Debug)]
pub enum Step<'a> {
    /// `# ...`
    Comment,
    /// A JSON object, to send as it is.
    Object { frame: Frame<'a>, has_version: bool },
    /// `[NAME =] METHOD [JSON]`
    Shorthand { name: Option<&'a str>, method: &'a str, params: Option<Json<'a>> },
    /// `! METHOD [JSON]`
    Notification { method: &'a str, params: Option<Json<'a>> },
}

/// Whether a step or a flag can give this name to a value.
pub fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Whether shorthand can spell this method.
pub fn is_method(text: &str) -> bool {
    let is_stray = |letter: char| {
        letter.is_whitespace() || letter.is_control() || "{}[]\"'`,=#\u{feff}".contains(letter)
    };
    !text.is_empty() && !text.contains(is_stray)
}

impl<'a> Step<'a> {
    /// Fails with status 6, or as the failure record that `line` is.
    pub fn parse(line: &'a str) -> Result<Self> {
        let text = line.trim_start();
        if text.starts_with('#') {
            // The steps behind it would be dropped with the comment.
            if text.trim_end().contains('\r') {
                return Err(
                    Failure::bad_data("a lone CR ends no line").advising("save it with LF or CRLF")
                );
            }
            return Ok(Step::Comment);
        }
        if text.starts_with(['{', '[']) {
            let [id, method, result, error, ok, version] =
                json::members(line, ["id", "method", "result", "error", "ok", "jsonrpc"])?;
            if let Some(upstream) = error.and_then(Failure::from_error_member) {
                return Err(upstream);
            }
            let frame = Frame::from_members(line, [id, method, result, error, ok]);
            return Ok(Step::Object { frame, has_version: version.is_some() });
        }
        let (name, call) = match text.split_once('=') {
            Some((name, call)) if is_name(name.trim_end()) => {
                (Some(name.trim_end()), call.trim_start())
            }
            _ => (None, text),
        };
        let (is_notification, call) = match call.strip_prefix('!') {
            Some(rest) => (true, rest.trim_start()),
            None => (false, call),
        };
        let method_end = call.find(|letter: char| letter.is_whitespace() || letter == '{');
        let (method, params) = call.split_at(method_end.unwrap_or(call.len()));
        let params = Some(params.trim()).filter(|params| !params.is_empty());
        if !is_method(method)
            || method.starts_with('!')
            || params.is_some_and(|params| params.starts_with('='))
        {
            let forms = "expected a JSON object, [NAME =] METHOD [JSON] or ! METHOD [JSON], \
                         where NAME is letters, digits and _";
            return Err(Failure::bad_data(forms).quoting(text::excerpt(text, 60)));
        }
        match (is_notification, name, params.map(Step::parse_params).transpose()?) {
            (false, name, params) => Ok(Step::Shorthand { name, method, params }),
            (true, None, params) => Ok(Step::Notification { method, params }),
            (true, Some(_), _) => Err(Failure::bad_data("a notification has no reply to name")),
        }
    }

    /// Reads the JSON behind a method.
    pub fn parse_params(text: &'a str) -> Result<Json<'a>> {
        let hint = r#"a query goes in the place of a value, as {"@get":QUERY}"#;
        Json::parse(text).map_err(|why| why.advising(if text.contains("@get") { hint } else { "" }))
    }

    /// Where a line's JSON begins, so that it may go on in the next lines.
    pub fn json_start(line: &[u8]) -> Option<usize> {
        let is_comment = line.trim_ascii_start().starts_with(b"#");
        if is_comment { None } else { line.find_byteset("{[") }
    }

    /// Whether it is the user's own handshake.
    pub fn is_initialize(&self) -> bool {
        match self {
            Step::Comment | Step::Notification { .. } => false,
            Step::Object { frame, .. } => {
                frame.method.is_some_and(|method| method.is("initialize"))
            }
            Step::Shorthand { method, .. } => *method == "initialize",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shorthand_has_three_parts() {
        for (line, expected) in [
            ("tools/list", (None, "tools/list", None)),
            (r#"a_1=m{"x":"="}"#, (Some("a_1"), "m", Some(r#"{"x":"="}"#))),
            (" look =\tobserve  [1] ", (Some("look"), "observe", Some("[1]"))),
            (r#"$/m {"a":"b=c"}"#, (None, "$/m", Some(r#"{"a":"b=c"}"#))),
        ] {
            let Ok(Step::Shorthand { name, method, params }) = Step::parse(line) else {
                panic!("{line}")
            };
            assert_eq!((name, method, params.map(Json::raw)), expected);
        }
    }

    #[test]
    fn what_is_no_step_is_bad_data() {
        for line in [
            "}",
            "a =",
            "!",
            "a = ! m",
            "my-name = observe",
            "x = {}",
            "m {",
            "m {} {}",
            "[{}]",
            "\"m\"",
            "two words",
            "```json",
            "# note\rm",
        ] {
            assert_eq!(Step::parse(line).unwrap_err().status.code(), 6, "{line}");
        }
    }
}
