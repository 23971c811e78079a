//! `--log-denials`: an audit record for each path and host that the sandbox refuses or hides.

use std::sync::Mutex;

use hf_base::Json;
use hf_confine::{Additions, Plan, SandboxReport};
use hf_events::{By, RequestedCall, ToolKind};
use hf_gate::AuditFile;

use crate::{TOOL, say};

/// The log, which is given up at the first record that cannot be written.
pub struct DenialLog {
    plan: Plan,
    /// With the count of its records.
    file: Mutex<Option<(AuditFile, u64)>>,
}

impl DenialLog {
    /// Has the engine report the denials, for `file`.
    pub fn new(file: AuditFile, plan: &Plan, additions: &mut Additions) -> Self {
        additions.watch.denials = true;
        if !plan.capabilities().watches {
            let warning = "only hosts are logged, since this system cannot report refused paths";
            additions.warnings.push(warning.into());
        }
        DenialLog { plan: plan.clone(), file: Mutex::new(Some((file, 0))) }
    }

    /// Records `report`, if it is a denial.
    pub fn take(&self, report: &SandboxReport) {
        let (verdict, kind, paths, url) = match report {
            SandboxReport::Denied(denial) => {
                let kind = if denial.writes { ToolKind::Write } else { ToolKind::Read };
                let path = denial.path.to_string_lossy().into_owned();
                (self.plan.path_verdict(denial), kind, vec![path], None)
            }
            SandboxReport::Refused(refusal) if refusal.is_by_policy() => {
                let url = format!("https://{}:{}/", refusal.host, refusal.port);
                (self.plan.host_verdict(refusal), ToolKind::Fetch, Vec::new(), Some(url.into()))
            }
            _ => return,
        };
        let Ok(mut open) = self.file.lock() else { return };
        let Some((file, count)) = &mut *open else { return };
        *count += 1;
        let id = count.to_string();
        let Ok(id) = Json::parse(&id) else { return };
        let call = RequestedCall {
            id,
            tool: TOOL.into(),
            kind,
            cwd: None,
            command: None,
            paths,
            url,
            input: None,
        };
        if let Err(failure) = file.record(&call, &verdict, By::Policy) {
            say(&format!("no more denials are logged: {}", failure.cause()));
            *open = None;
        }
    }
}
