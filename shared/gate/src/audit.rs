//! The audit file: one line for each verdict, written before the verdict is sent.
//!
//! It is not locked. Each line is one appending write, so many hooks and gates can share a file.

use std::path::Path;
use std::time::SystemTime;

use hf_base::{Failure, Json, Output, Result};
use hf_events::{By, RequestedCall};
use hf_policy::PolicyVerdict;
use serde::Serialize;

/// Where verdicts are recorded. The default records nothing.
#[derive(Default)]
pub struct AuditFile {
    file: Option<Output>,
    /// After one record is lost, the file no longer tells the whole story, so the failure stays.
    failure: Option<Failure>,
}

impl AuditFile {
    /// Appends to `path`, which is made with mode 0600 if it is missing.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        Ok(AuditFile { file: path.map(Output::append_private).transpose()?, failure: None })
    }

    /// Returns once the line is written. If it fails, the call must not be allowed.
    pub fn record(&mut self, call: &RequestedCall, verdict: &PolicyVerdict, by: By) -> Result<()> {
        #[derive(Serialize)]
        struct Line<'a> {
            time: std::fmt::Arguments<'a>,
            #[serde(flatten)]
            call: &'a RequestedCall<'a>,
            /// Only where the verdict depends on it, so that it can be given again.
            #[serde(skip_serializing_if = "Option::is_none")]
            input: Option<Json<'a>>,
            #[serde(flatten)]
            verdict: &'a PolicyVerdict,
            by: By,
        }
        if let (Some(file), None) = (&mut self.file, &self.failure) {
            let time =
                humantime::format_rfc3339_millis(SystemTime::now().max(SystemTime::UNIX_EPOCH));
            let input = crate::request(call).action.input();
            let line = Line { time: format_args!("{time}"), call, input, verdict, by };
            let written = serde_json::to_writer(file.buffer(), &line).map_err(Failure::bad_data);
            file.push("\n");
            self.failure = written.and_then(|()| file.flush()).err();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }
}
