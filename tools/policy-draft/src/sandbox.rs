//! The records of `policy-exec --log-denials`, and the rules that they call for.
//!
//! A gate's judgement does not help here: `read:/**` allows every path and yet shows no hidden one,
//! and `fetch:*` opens no private address. The sandbox needs a rule that names what it refused.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hf_base::{Result, json};
use hf_events::{RequestedCall, ToolKind};
use hf_policy::{FileAccess, List, Policy, address_of, escape_path};

use crate::draft::Draft;

/// The `tool` of such a record.
pub const TOOL: &str = "policy-exec";

/// What the sandbox refused for want of a rule.
#[derive(Default)]
pub struct Denials {
    /// Each path, and whether it was to be written.
    paths: BTreeSet<(bool, PathBuf)>,
    hosts: BTreeSet<(String, u16)>,
    notes: BTreeSet<String>,
}

impl Denials {
    /// Takes one `record`, which holds `call`.
    pub fn take(&mut self, call: &RequestedCall, record: &str) -> Result<()> {
        let [cause, reason] = json::members(record, ["cause", "reason"])?;
        if !cause.is_some_and(|cause| cause.is("default")) {
            let subject = call.url.as_deref().map_or(call.paths.join(" "), str::to_owned);
            let reason = reason.and_then(|it| it.as_str()).unwrap_or_default();
            self.notes.insert(format!("left out: {subject}: {reason}"));
            return Ok(());
        }
        self.hosts.extend(call.url.as_deref().and_then(address_of));
        let writes = call.kind == ToolKind::Write;
        for path in call.paths.iter().map(Path::new).filter(|path| path.is_absolute()) {
            // The sandbox can open only what exists, so a new name takes the folder that holds it.
            let existing = path.ancestors().find(|it| !writes || it.exists()).unwrap_or(path);
            self.paths.insert((writes, existing.to_owned()));
        }
        Ok(())
    }

    /// Adds a rule for each that `policy` does not name yet.
    pub fn add_to(mut self, policy: &Policy, draft: &mut Draft) {
        let (query, workspace) = (policy.path_query(), policy.workspace());
        let home = workspace.home().and_then(|home| Path::new(home).canonicalize().ok());
        let mut rules = Vec::new();
        for (writes, path) in &self.paths {
            let (kind, access) =
                if *writes { ("write", FileAccess::Write) } else { ("read", FileAccess::Read) };
            let mut above = path.ancestors().skip(1);
            let is_implied = above.any(|it| {
                self.paths.contains(&(*writes, it.to_owned())) && !is_too_wide(it, &home)
            });
            if is_implied
                || policy.names(access, path, path)
                || (*writes && query.unwritable(path).is_none() && !path.starts_with("/tmp"))
            {
                continue;
            }
            if is_too_wide(path, &home) {
                self.notes.insert(format!("no narrow rule allows {kind}:{}", path.display()));
                continue;
            }
            let glob = |path: &Path| escape_path(&path.to_string_lossy());
            let in_home = home.as_ref().and_then(|home| path.strip_prefix(home).ok());
            let spelled = match (path.strip_prefix(workspace.root()), in_home) {
                (Ok(rest), _) if rest == Path::new("") => ".".to_owned(),
                (Ok(rest), _) => glob(rest),
                (_, Some(rest)) => format!("~/{}", glob(rest)),
                _ => glob(path),
            };
            let rule = if path.is_dir() { format!("{spelled}/**") } else { spelled };
            rules.push(format!(
                "{kind}:{}",
                rule.strip_prefix("./*").map_or(rule.clone(), |rest| format!("*{rest}"))
            ));
        }
        for (host, port) in &self.hosts {
            let mut matching = policy.host_rules().filter(|rule| rule.matches(host, *port));
            if matching.any(|rule| {
                rule.list != List::Ask && (rule.list != List::Allow || !rule.text.contains('*'))
            }) {
                continue;
            }
            let is_usual = [80, 443].contains(port) && !is_loopback(host);
            rules.push(if is_usual {
                format!("fetch:{host}")
            } else {
                format!("fetch:{host}:{port}")
            });
        }
        for rule in rules {
            if let Err(why) = draft.add(List::Allow, &rule, "the sandbox refused it") {
                draft.note(format!("left out: {why}"));
            }
        }
        self.notes.into_iter().for_each(|note| draft.note(note));
    }
}

/// Whether `path` is the home folder, one above it, or one at the top of the system.
fn is_too_wide(path: &Path, home: &Option<PathBuf>) -> bool {
    let is_top = path.iter().count() <= 2 && path.is_dir();
    is_top || home.as_ref().is_some_and(|home| home.starts_with(path))
}

/// A rule for this machine opens nothing without a port.
fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host.rsplit('.').next() == Some("localhost") || address.is_ok_and(|it| it.is_loopback())
}
