//! Codex's own sandbox, in a thread that asks about every command.
//!
//! There Codex takes an approval as leave to go outside: it runs a blocked command again without
//! the sandbox, and the request for a command that the model wants outside looks like any other.
//! It does neither where the permission profile denies reading `/`. So we derive a profile that
//! denies `/` and grants each entry in it, and is otherwise the user's own.

use std::path::Path;

use hf_base::{Json, Result};
use hf_events::LeavingSandbox;
use serde_json::{Map, Value, json};

use super::frames::Approval;
use super::launch::NO_SANDBOX;
use crate::adapter::reading::Lenient;
use crate::adapter::{HostSystem, Options, Report, Reports};

/// The name of the derived profile.
pub const PROFILE: &str = "agent-pipe";
pub const REMEDY: &str = "give the gate --allow tool:leave-sandbox, or --confine to use our sandbox \
                          in its place; with no gate, give --sandbox danger-full-access";

/// What programs print when the sandbox stops them.
const BLOCKED: [&str; 5] = [
    "Read-only file system",
    "Operation not permitted",
    "bwrap: ",
    "Could not resolve host",
    "Temporary failure in name resolution",
];
const MAX_PARENTS: usize = 16;

/// Where the commands of a thread run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Containment {
    /// As Codex's own settings say: it is not asked about every command, or it has no sandbox.
    Unchanged,
    /// In its sandbox, whatever is approved.
    Held,
    /// In its sandbox, unless the model asks to leave. Every request is allowed anyway.
    UntilAsked,
    /// Outside it, and so each needs leave.
    Outside,
}

/// The sandbox of one thread.
pub struct Sandbox {
    pub containment: Containment,
    leaving: LeavingSandbox,
    has_warned: bool,
    /// The entries of `/`.
    top: Vec<String>,
    /// A file that nothing needs to read.
    spare_file: Option<String>,
}

impl Sandbox {
    /// Looks at this machine. [`contain`] decides the rest.
    pub fn new(options: &Options, host: &dyn HostSystem) -> Result<Sandbox> {
        let entries = host.list(Path::new("/")).into_iter();
        let top = entries.filter_map(|path| path.into_os_string().into_string().ok());
        // Codex mounts the first two itself, and would take the others for globs.
        let top = top
            .filter(|it| !matches!(&**it, "/proc" | "/dev") && !it.contains(['*', '?', '[', ']']));
        let spare_file = asks_for_steps(options).then(|| host.private_file("unreadable", ""));
        Ok(Sandbox {
            containment: Containment::Unchanged,
            leaving: options.leaving_sandbox,
            has_warned: false,
            top: top.collect(),
            spare_file: spare_file.transpose()?,
        })
    }

    /// Whether a command needs a second request, for leave to run outside.
    pub fn needs_leave(&mut self, asked: &Approval, out: &mut Reports) -> bool {
        if self.containment == Containment::Outside || !asked.additional_permissions.is_null() {
            return true;
        }
        // A rule that asks gives a reason too, which begins with the command.
        let wants_out = asked.reason.as_ref().is_some_and(|reason| !reason.starts_with('`'));
        if !wants_out || self.containment != Containment::Held {
            return false;
        }
        self.warn("codex asked to run a command outside its sandbox, which it cannot do here", out);
        // Leave could not be honoured, so it is asked for only where the answer is a denial.
        self.leaving == LeavingSandbox::Denied
    }

    /// Tells of the remedy if an item is a command that the sandbox seems to have stopped.
    pub fn check_item(&mut self, item: Json<'_>, out: &mut Reports) {
        let [kind, status, output] = item.members(["type", "status", "aggregatedOutput"]);
        let has_failed = kind.is_some_and(|it| it.is("commandExecution"))
            && status.is_some_and(|it| it.is("failed"));
        // Where Codex itself sees that, it gives neither the output nor the exit status.
        let is_blocked = || match output.and_then(Json::as_str) {
            Some(output) => BLOCKED.iter().any(|sign| output.contains(sign)),
            None => item.get("exitCode").is_none_or(Json::is_null),
        };
        if self.containment == Containment::Held && has_failed && is_blocked() {
            self.warn("codex's own sandbox seems to have stopped a command", out);
        }
    }

    fn warn(&mut self, what: &str, out: &mut Reports) {
        if !std::mem::replace(&mut self.has_warned, true) {
            out.push(Report::SandboxWarning(format!("{what}; {REMEDY}")));
        }
    }
}

/// Whether Codex is made to ask only so that the call past `--max-steps` can be refused.
pub fn asks_for_steps(options: &Options) -> bool {
    options.limits.steps.is_some() && options.skip_permissions && !options.ask_always
}

/// Sets the sandbox of a thread whose every command is asked about, and may be allowed.
pub fn contain(
    params: &mut Value,
    options: &Options,
    config: &Value,
    sandbox: &Sandbox,
) -> Containment {
    let profile = config["default_permissions"].as_str().filter(|_| options.sandbox.is_none());
    let mode = options.sandbox.as_deref().or(config["sandbox_mode"].as_str());
    let parent = match (profile, mode) {
        (Some(name), _) => name,
        (None, Some("read-only")) => ":read-only",
        (None, Some(NO_SANDBOX)) => ":danger-full-access",
        (None, _) => ":workspace",
    };
    let may_leave = options.sandbox.is_none() && !asks_for_steps(options);
    let (root, own_paths) = inherited(parent, config);
    let off = match options.leaving_sandbox {
        _ if options.confined || parent == ":danger-full-access" => Some(Containment::Unchanged),
        // Every request to leave would be allowed.
        _ if may_leave && options.skip_permissions => Some(Containment::Unchanged),
        LeavingSandbox::ByRequest if may_leave => Some(Containment::Outside),
        _ => None,
    };
    if let Some(containment) = off {
        params["sandbox"] = json!(NO_SANDBOX);
        return containment;
    }
    let mut paths = Map::new();
    let spare_file = sandbox.spare_file.as_ref().filter(|_| config["approval_policy"] != "never");
    if let Some(file) = spare_file {
        // Any denial keeps it from running a command twice.
        paths.insert(file.clone(), json!("deny"));
    } else {
        paths.extend([(":root".into(), json!("deny")), (":minimal".into(), json!("read"))]);
        let entries = sandbox.top.iter().filter(|path| !own_paths.contains(&&***path));
        paths.extend(entries.filter_map(|path| Some((path.clone(), json!(root?)))));
    }
    let containment =
        if spare_file.is_some() { Containment::UntilAsked } else { Containment::Held };
    let mut derived = json!({"extends": parent});
    if profile.is_none() && parent == ":workspace" {
        let settings = &config["sandbox_workspace_write"];
        let roots = settings["writable_roots"].items().iter().filter_map(Value::string);
        paths.extend(roots.map(|root| (root, json!("write"))));
        for (key, path) in
            [("exclude_slash_tmp", ":slash_tmp"), ("exclude_tmpdir_env_var", ":tmpdir")]
        {
            paths.extend((settings[key] == true).then(|| (path.to_owned(), json!("read"))));
        }
        derived["network"] = json!({"enabled": settings["network_access"] == true});
    }
    derived["filesystem"] = Value::Object(paths);
    params["config"]["permissions"][PROFILE] = derived;
    params["permissions"] = json!(PROFILE);
    if let Some(params) = params.as_object_mut() {
        params.remove("sandbox");
    }
    containment
}

/// The access to `/` that a profile grants, if any, and the paths that it has entries for.
fn inherited<'a>(mut name: &'a str, config: &'a Value) -> (Option<&'a str>, Vec<&'a str>) {
    let (mut root, mut paths) = (None, Vec::new());
    for _ in 0..MAX_PARENTS {
        if name.starts_with(':') {
            root = root.or(Some("read"));
            break;
        }
        let profile = &config["permissions"][name];
        let entries = &profile["filesystem"];
        root = root.or(entries[":root"].as_str()).or(entries["/"].as_str());
        paths.extend(entries.as_object().into_iter().flatten().map(|(path, _)| &**path));
        let Some(parent) = profile["extends"].as_str() else { break };
        name = parent;
    }
    (root.filter(|access| matches!(*access, "read" | "write")), paths)
}
