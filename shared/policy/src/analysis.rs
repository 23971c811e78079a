//! From a request of any kind to its list of effects.

use std::collections::BTreeSet;
use std::rc::Rc;

use hf_base::Json;
use hf_calls::ContentSearch;
use serde_json::Value;

use crate::arg::{Arg, ArgForm};
use crate::disk::{Disk, MAX_PATH};
use crate::effect::{Access, Effect, Touch};
use crate::request::{Action, Request};
use crate::search::{Search, Searcher};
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
        Action::Search(paths, input) => {
            let found = hf_calls::content_search(request.tool, input);
            let mut effects = named_paths(paths, Access::Read, cwd.clone(), workspace);
            if found.as_ref().is_some_and(|found| found.has_only_globs) {
                effects.extend(named_paths(&[".".into()], Access::MentionToReader, cwd, workspace));
            }
            let search = found.map(tool_search).map(Rc::new);
            for effect in &mut effects {
                if let Effect::Touch(touch) = effect {
                    touch.search.clone_from(&search);
                }
            }
            effects
        }
        Action::Arguments(input) => arguments(input, cwd, workspace),
        Action::Write(paths) => named_paths(paths, Access::Write, cwd, workspace),
        Action::Fetch(url) => vec![Effect::Fetch(url.map(String::from))],
        Action::Other => Vec::new(),
    }
}

fn tool_search(found: ContentSearch) -> Search {
    let glob = |glob: String| match glob.strip_prefix('!') {
        Some(excluded) => (false, excluded.to_owned()),
        None => (true, glob),
    };
    Search {
        searcher: Searcher::Tool,
        globs: found.globs.into_iter().map(glob).chain([(false, ".git".into())]).collect(),
        types: found.file_type.into_iter().map(|name| (true, name)).collect(),
        skips_ignored: !found.reads_ignored,
        ..Search::default()
    }
}

/// Any string in the input of a tool that is not known may be a path or an address.
fn arguments(input: Json<'_>, cwd: Option<String>, workspace: &Workspace) -> Vec<Effect> {
    let Ok(input) = serde_json::from_str::<Value>(input.raw()) else {
        return vec![Effect::Unknown { what: "the tool's input".into(), why: "it nests too deep" }];
    };
    let (mut unread, mut texts) = (vec![&input], BTreeSet::new());
    while let Some(value) = unread.pop() {
        match value {
            Value::String(text) => drop(texts.insert(text.trim())),
            Value::Array(items) => unread.extend(items),
            Value::Object(members) => {
                // A key may be a file's name, but is more often a word such as `path`.
                texts.extend(
                    members.keys().map(String::as_str).filter(|key| key.contains(['/', '.'])),
                );
                unread.extend(members.values());
            }
            _ => {}
        }
    }
    texts.retain(|text| !text.is_empty() && text.len() < MAX_PATH && !text.contains('\n'));
    let (addresses, paths): (Vec<&str>, _) =
        texts.into_iter().partition(|text| text.contains("://") && !text.starts_with("file://"));
    let paths =
        Vec::from_iter(paths.iter().map(|path| path.trim_start_matches("file://").to_owned()));
    let mut effects = named_paths(&paths, Access::Mention, cwd, workspace);
    // A WebSocket's address names a host in the same way.
    let on_web =
        |url: &str| url.strip_prefix("ws").map_or(url.to_owned(), |rest| format!("http{rest}"));
    effects.extend(addresses.into_iter().map(|url| Effect::Address(on_web(url))));
    effects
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
