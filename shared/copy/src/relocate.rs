//! Pointing a copy that has another path at itself, so that no test can run the original's code.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use crate::dir::Kind;
use crate::manifest::Class;
use crate::name::Name;
use crate::survey::Node;

/// A larger file is no script or record.
pub const MAX_TEXT: u64 = 1 << 20;

pub struct Relocation {
    pub workspace: PathBuf,
    pub copy: PathBuf,
}

impl Relocation {
    /// Whether an ignored file is one in which installers write the project's path.
    pub fn concerns(path: &Name) -> bool {
        let name = path.last();
        let folder = path.parts().nth_back(1).unwrap_or_default();
        matches!(folder, b"bin" | b".bin")
            || matches!(
                name,
                b"pyvenv.cfg" | b"direct_url.json" | b".modules.yaml" | b"package_config.json"
            )
            || [&b".pth"[..], b".egg-link"].iter().any(|ending| name.ends_with(ending))
            || (name.starts_with(b"__editable__") || name.starts_with(b"_editable_"))
                && name.ends_with(b".py")
    }

    /// `content` with the copy's path for the workspace's. A program's bytes stay as they are.
    pub fn text(&self, content: Vec<u8>) -> Vec<u8> {
        if content.contains(&0) {
            return content;
        }
        let [old, new] =
            [&self.workspace, &self.copy].map(|path| path.as_os_str().as_encoded_bytes());
        let continues =
            |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.+".contains(byte) || *byte > 127;
        let (mut text, mut rest) = (Vec::with_capacity(content.len()), &content[..]);
        while let Some((&first, tail)) = rest.split_first() {
            match rest.strip_prefix(old) {
                Some(after)
                    if !after.first().is_some_and(continues)
                        && !text.last().is_some_and(continues) =>
                {
                    text.extend_from_slice(new);
                    rest = after;
                }
                _ => {
                    text.push(first);
                    rest = tail;
                }
            }
        }
        text
    }

    /// The target that the link at `path` needs in the copy, if it is another.
    pub fn link(&self, path: &Name, target: &Name) -> Option<Name> {
        let mut end = path.parent().under(&self.workspace);
        let mut leaves = target.path().is_absolute();
        for part in target.path().components() {
            match part {
                Component::ParentDir => _ = end.pop(),
                Component::CurDir => {}
                other => end.push(other),
            }
            leaves |= !end.starts_with(&self.workspace);
        }
        let moved = match end.strip_prefix(&self.workspace) {
            Ok(inner) => Name::of(inner).under(&self.copy),
            Err(_) if target.path().is_absolute() => return None,
            Err(_) => end,
        };
        leaves.then(|| Name::of(&moved))
    }

    /// The target that a link of the run's needs in the workspace.
    pub fn link_back(&self, target: Name) -> Name {
        match target.path().strip_prefix(&self.copy) {
            Ok(inner) => Name::of(&Name::of(inner).under(&self.workspace)),
            Err(_) => target,
        }
    }
}

/// Drops cargo's records of the workspace's own packages. It would call them fresh, though their
/// tests name the original's binaries.
pub fn drop_cargo_records(root: &mut Node, workspace: &Path) {
    let mut packages = BTreeSet::new();
    root.each(&Name::default(), &mut |path, node| {
        if node.class == Class::Source
            && node.stat.kind == Kind::File
            && node.name.bytes() == b"Cargo.toml"
        {
            let text = std::fs::read_to_string(path.under(workspace)).unwrap_or_default();
            let pairs = text.lines().filter_map(|line| line.split_once('='));
            let names = pairs.filter(|(key, _)| matches!(key.trim(), "name" | "package.name"));
            packages.extend(
                names.filter_map(|(_, value)| Some(value.split(['"', '\'']).nth(1)?.to_owned())),
            );
        }
    });
    fn prune(node: &mut Node, packages: &BTreeSet<String>) {
        if node.class == Class::Ignored && node.name.bytes() == b".fingerprint" {
            let is_own = |record: &Node| {
                record.name.text().rsplit_once('-').is_some_and(|(name, _)| packages.contains(name))
            };
            node.children =
                std::mem::take(&mut node.children).into_iter().filter(|it| !is_own(it)).collect();
        }
        node.children.iter_mut().for_each(|child| prune(child, packages));
    }
    if !packages.is_empty() {
        prune(root, &packages);
    }
}
