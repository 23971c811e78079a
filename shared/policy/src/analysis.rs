//! From a request of any kind to its list of effects.

use std::rc::Rc;

use crate::arg::{Arg, ArgForm};
use crate::disk::Disk;
use crate::effect::{Access, Effect, Touch};
use crate::request::{Action, Request};
use crate::walk;
use crate::workspace::Workspace;

/// All that `request` would do.
pub fn effects(request: &Request, workspace: &Workspace, disk: &mut Disk) -> Vec<Effect> {
    disk.begin_request();
    let root = workspace.root();
    let cwd = match request.cwd {
        Some(cwd) if cwd != root => disk.resolve(root, cwd).map(|real| real.path),
        _ => Some(root.to_owned()),
    };
    match request.action {
        Action::Run(Some(script)) if !script.trim().is_empty() => {
            walk::effects(script, cwd, workspace, disk)
        }
        Action::Run(_) => {
            let why = "it does not say which command it runs";
            vec![Effect::Unknown { what: "the request".into(), why }]
        }
        Action::Read(paths) => named_paths(paths, Access::Read, cwd, workspace),
        Action::Write(paths) => named_paths(paths, Access::Write, cwd, workspace),
        Action::Fetch(url) => vec![Effect::Fetch(url.map(String::from))],
        Action::Other => Vec::new(),
    }
}

/// The paths of a file tool's request.
fn named_paths(
    paths: &[String],
    access: Access,
    cwd: Option<String>,
    workspace: &Workspace,
) -> Vec<Effect> {
    let mut words = Vec::new();
    if paths.is_empty() || paths.iter().any(String::is_empty) {
        words.push(Arg::new("a file that the request does not name", ArgForm::Unknown));
    }
    for path in paths.iter().filter(|path| !path.is_empty()) {
        words.push(Arg::of(path));
        // Agents differ on whether their file tools expand `~`.
        if let Some(rest) = path.strip_prefix('~')
            && (rest.is_empty() || rest.starts_with('/'))
        {
            let expanded = workspace.home().map(|home| Arg::of(format!("{home}{rest}")));
            words.push(expanded.unwrap_or(Arg::new(path, ArgForm::Unknown)));
        }
    }
    let from = cwd.map(Rc::from);
    words.iter().map(|path| Effect::Touch(Touch::new(None, path, from.clone(), access))).collect()
}
