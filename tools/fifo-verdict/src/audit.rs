//! The audit file: one line for each verdict, written before the verdict is sent.

use std::path::Path;
use std::time::SystemTime;

use hf_base::{Failure, Output, Result};
use hf_policy::Verdict;
use serde::Serialize;

use crate::protocol::Request;

/// Who gave a verdict.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum By {
    Policy,
    Decider,
    Terminal,
    Timeout,
}

pub struct Audit {
    file: Option<Output>,
    /// After one record is lost, the file no longer tells the whole story, so the failure stays.
    failure: Option<Failure>,
}

impl Audit {
    pub fn open(path: Option<&Path>) -> Result<Self> {
        Ok(Audit { file: path.map(Output::append_private).transpose()?, failure: None })
    }

    pub fn record(&mut self, request: &Request, verdict: &Verdict, by: By) -> Result<()> {
        #[derive(Serialize)]
        struct Line<'a> {
            time: std::fmt::Arguments<'a>,
            #[serde(flatten)]
            request: &'a Request<'a>,
            #[serde(flatten)]
            verdict: &'a Verdict,
            by: By,
        }
        if let (Some(file), None) = (&mut self.file, &self.failure) {
            let time =
                humantime::format_rfc3339_millis(SystemTime::now().max(SystemTime::UNIX_EPOCH));
            let line = Line { time: format_args!("{time}"), request, verdict, by };
            let written = serde_json::to_writer(file.buffer(), &line).map_err(Failure::bad_data);
            file.push("\n");
            self.failure = written.and_then(|()| file.flush()).err();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }
}
