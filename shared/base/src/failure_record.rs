//! A failure as one line of JSON, which carries its status to the next stage.

use crate::{Code, Failure, Json, Status, exit, json};

impl Failure {
    /// Names the request that it concerns.
    pub fn with_id(self, id: Option<Json<'_>>) -> Self {
        Failure { id: id.map(|id| id.raw().into()), ..self }
    }

    /// The failure record, without a newline.
    pub fn record(&self, tool: &str) -> String {
        self.record_told_on(tool, None)
    }

    pub(crate) fn record_told_on(&self, tool: &str, mark: Option<String>) -> String {
        let told = mark.map(|mark| format!(r#","told":"{mark}""#)).unwrap_or_default();
        format!(
            r#"{{"id":{},"error":{{"code":{},"message":{},"source":{},"exit_code":{}{told}}}}}"#,
            self.id.as_deref().unwrap_or("null"),
            json::quote(self.code.spelling()),
            json::quote(&self.to_string()),
            json::quote(tool),
            self.status.code(),
        )
    }

    /// Takes an earlier stage's `told`, and notes if that is our own stderr.
    pub fn told_on(self, mark: Option<Json<'_>>) -> Self {
        let told = mark.is_some_and(|mark| exit::own_mark().is_some_and(|own| mark.is(&own)));
        Failure { told, ..self }
    }

    /// Reads a line that may be any text. `None` unless it is a failure record.
    pub fn from_record(line: &str) -> Option<Failure> {
        let [error] = line.contains("exit_code").then(|| json::members(line, ["error"]).ok())??;
        Failure::from_error_member(error?)
    }

    /// Reads the `error` member of a record. `None` unless it is a failure record's.
    pub fn from_error_member(error: Json<'_>) -> Option<Failure> {
        let [message, source, exit_code, told] =
            error.members(["message", "source", "exit_code", "told"]);
        let (source, exit_code) = (source?.as_str()?, exit_code?);
        let status = Status::from_code(exit_code.as_i64().filter(|&code| code != 0).unwrap_or(1));
        let message = message.map(Json::text).unwrap_or_default();
        let failed = Failure::new(status, Code::UpstreamFailed, format_args!("{source} failed"));
        Some(failed.quoting(message).told_on(told))
    }
}
