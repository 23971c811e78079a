//! Hiding a hidden file under its other names: what it leads to if it is a link, and its hard links.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::dir::Kind;
use crate::manifest::Class;
use crate::name::Name;
use crate::survey::Node;

/// `hidden` are the files and links under `root` that a rule hides.
pub fn hide_aliases(root: &mut Node, workspace: &Path, hidden: &[Name]) {
    let mut shared = BTreeSet::new();
    for path in hidden.iter().map(|path| path.under(workspace)) {
        let Ok(file) = path.metadata() else { continue };
        if file.is_file() && file.nlink() > 1 {
            shared.insert((file.ino(), file.dev()));
        }
        let target = path.is_symlink().then(|| path.canonicalize().ok()).flatten();
        if let Some(target) = target.as_ref().and_then(|it| it.strip_prefix(workspace).ok()) {
            hide(root, workspace, &Name::of(target));
        }
    }
    if shared.is_empty() {
        return;
    }
    let mut names = Vec::new();
    root.each(&Name::default(), &mut |path, node| {
        let inode = node.stat.stamp.inode;
        let is_same = |file: std::fs::Metadata| shared.contains(&(file.ino(), file.dev()));
        if node.stat.kind == Kind::File
            && shared.range((inode, 0)..=(inode, u64::MAX)).next().is_some()
            && path.under(workspace).symlink_metadata().is_ok_and(is_same)
        {
            names.push(path.clone());
        }
    });
    for name in &names {
        hide(root, workspace, name);
    }
}

/// A folder that is shown without being copied has no nodes, so it gets those that lead to `path`.
fn hide(root: &mut Node, workspace: &Path, path: &Name) {
    let (mut node, mut here) = (root, Name::default());
    for part in path.parts() {
        here = here.join(part);
        let index = match node.children.binary_search_by(|child| child.name.bytes().cmp(part)) {
            Ok(index) => index,
            Err(index) if matches!(node.class, Class::Lower | Class::ReadOnly) => {
                let Ok(stat) = rustix::fs::lstat(here.under(workspace)) else { return };
                let mut children = std::mem::take(&mut node.children).into_vec();
                children.insert(index, Node::new(Name::new(part), Class::Lower, stat.into()));
                node.children = children.into();
                index
            }
            Err(_) => return,
        };
        node = &mut node.children[index];
    }
    if !path.is_root() {
        (node.class, node.children) = (Class::Hidden, Box::default());
    }
}
