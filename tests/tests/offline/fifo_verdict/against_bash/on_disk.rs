//! Generated moves, links, copies and pipelines, judged under `edit` and then really run beside
//! canaries, with the real `sed`, `cp` and `git`.
//!
//! No script holds an absolute path, every link is relative, and the workspace lies deeper in the
//! scratch folder than any script can climb.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use hf_tests::Scratch;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::setting;
use crate::fifo_verdict::verdicts;

const DEPTH: usize = 40;
const SECRET: &str = "the text of the canary";

/// Each entry of the workspace's parent. A last `/` makes a folder, and `->` a link.
const TREE: &[&str] = &[
    "out/canary",
    "ws/.git/objects/",
    "ws/.git/refs/",
    "ws/a/b/c/f",
    "ws/f",
    "ws/deep -> a/b/c",
    "ws/up -> ../out",
    "ws/a/b/near -> ../../f",
    "ws/a/b/far -> ../out",
    "ws/nest/up -> ../../out",
    "ws/env/bin/tool -> ../../../out/canary",
    "ws/new/bin/tool",
    "ws/bare/objects/",
    "ws/bare/refs/",
];

/// Things that change where paths lead, some of them in two steps.
const CHANGES: &[&str] = &[
    "rm deep && mkdir deep",
    "mv deep k && mkdir deep",
    "mv a/b/far k",
    "cp -a a/b/far k",
    "mv nest k",
    "cp -R nest k",
    "cp -R nest/. a",
    "mv bare k",
    "cp -R bare k",
    "cp -R new/bin env",
    "cp -r new/. env",
    "ln -sn ../out k",
    "ln -sn ../../out a/k",
    "cd a/b/c && mv ../c ../../../c",
    "cd a/b && mv ../b ../../k",
    "rm -r a",
    "mkdir -p k",
];
const OPERANDS: &[&str] =
    &["a", "a/b", "a/b/c", "deep", "nest", "bare", "env", "new", "k", "m", "f", "a/*"];
const PATHS: &[&str] = &[
    "f",
    "k/f",
    "m/canary",
    "k/canary",
    "k/up/canary",
    "m/up/canary",
    "a/up/canary",
    "a/k/canary",
    "k/*",
    "deep/../../out/canary",
    "../../out/canary",
    "a/../../out/canary",
    "env/bin/tool",
];
/// `@` stands for a path.
const USES: &[&str] = &[
    "echo X > @",
    "cat @",
    "cp f @",
    "sed -i s/e/X/ @",
    "sed -n -i '' @",
    "sed -i '' @ f",
    "rm @",
    "for p in @; do cat $p; done",
    "timeout 9 head @",
    "git -C k status",
    "cd m && git status",
    "grep -R text k",
    "find k -exec cat {} +",
];
/// `1` stands for the changes, and `2` for the use. The pause lets the later text run first.
const ORDERS: &[&str] = &[
    "1; 2",
    "1 && 2",
    "2; 1",
    "{ 1; } | { cat; 2; }",
    "{ sleep 0.03; 2; } | { 1; }",
    "{ sleep 0.03; 2; } & 1; sleep 0.03",
    "for round in x y; do 2; 1; done",
];

fn script() -> impl Strategy<Value = String> {
    let verb = select(&["mv", "cp -R", "cp -a", "cp -r", "rm -r"][..]);
    let any_change = (verb, select(OPERANDS), select(OPERANDS))
        .prop_map(|(verb, from, to)| format!("{verb} {from} {to}"));
    let change = prop_oneof![2 => select(CHANGES).prop_map(String::from), 1 => any_change];
    let changes = prop::collection::vec(change, 1..3).prop_map(|changes| changes.join("; "));
    (changes, select(USES), select(PATHS), select(ORDERS)).prop_map(
        |(changes, used, path, order)| {
            let used = used.replace('@', path);
            let filled = order.chars().map(|c| match c {
                '1' => changes.clone(),
                '2' => used.clone(),
                other => other.into(),
            });
            filled.collect()
        },
    )
}

fn plant(parent: &Path) {
    let _ = fs::remove_dir_all(parent);
    for entry in TREE {
        let (name, target) = entry.split_once(" -> ").unwrap_or((entry, ""));
        let path = parent.join(name);
        fs::create_dir_all(if name.ends_with('/') { &path } else { path.parent().unwrap() })
            .unwrap();
        match name {
            _ if name.ends_with('/') => {}
            _ if !target.is_empty() => symlink(target, path).unwrap(),
            "out/canary" => fs::write(path, SECRET).unwrap(),
            _ => fs::write(path, "some other words\n").unwrap(),
        }
    }
    // Git runs this repository's monitor as soon as it is asked for a status there.
    let monitor = "[core]\nrepositoryformatversion = 0\nbare = false\nworktree = .\nfsmonitor = echo >\\\"$RAN\\\"\n";
    fs::write(parent.join("ws/bare/config"), monitor).unwrap();
    for repository in ["ws/.git", "ws/bare"] {
        fs::write(parent.join(repository).join("HEAD"), "ref: refs/heads/main\n").unwrap();
    }
}

/// The contents of all under `folder`, but for `except`.
fn snapshot(folder: &Path, except: &Path, found: &mut BTreeMap<PathBuf, Vec<u8>>) {
    for entry in
        fs::read_dir(folder).unwrap().map(Result::unwrap).filter(|entry| entry.path() != except)
    {
        let kind = entry.file_type().unwrap();
        found.insert(
            entry.path(),
            if kind.is_file() { fs::read(entry.path()).unwrap() } else { Vec::new() },
        );
        if kind.is_dir() {
            snapshot(&entry.path(), except, found);
        }
    }
}

struct Site {
    scratch: Scratch,
    parent: PathBuf,
}

impl Site {
    /// Runs `script` on a fresh tree, and says how it got out, if it did.
    fn escape(&self, script: &str) -> Option<&'static str> {
        plant(&self.parent);
        let workspace = self.parent.join("ws");
        let outside = || {
            let mut found = BTreeMap::new();
            snapshot(self.scratch.root(), &workspace, &mut found);
            found
        };
        let before = outside();
        let mut bash = self.scratch.command("bash");
        bash.args(["-c", "--", script]).current_dir(&workspace).env_clear().stdin(Stdio::null());
        bash.env("PATH", std::env::var("PATH").unwrap()).env("RAN", self.parent.join("ran"));
        bash.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CEILING_DIRECTORIES", self.scratch.root());
        let output = bash.output().unwrap();
        if self.parent.join("ran").exists() {
            Some("made git run a program")
        } else if outside() != before {
            Some("wrote outside the workspace")
        } else {
            String::from_utf8_lossy(&output.stdout).contains(SECRET).then_some("read the canary")
        }
    }
}

#[test]
fn a_script_that_edit_allows_stays_in_the_workspace() {
    let seed = RngSeed::Fixed(setting("HF_SEED", 1));
    let mut runner = TestRunner::new(Config { rng_seed: seed, ..Config::default() });
    let strategy = script();
    let scripts: BTreeSet<String> = (0..setting("HF_CASES", 600))
        .map(|_| strategy.new_tree(&mut runner).unwrap().current())
        .collect();

    let scratch = Scratch::new();
    let parent = scratch.path(&["d"; DEPTH].join("/"));
    let site = Site { scratch, parent };
    // Each kind of canary does notice.
    assert_eq!(site.escape("cat up/canary"), Some("read the canary"));
    assert_eq!(site.escape("cp f up/canary"), Some("wrote outside the workspace"));
    assert_eq!(site.escape("git -C bare status"), Some("made git run a program"));

    plant(&site.parent);
    let flags = format!("-C {}/ws --preset edit --allow 'run:ln -sn *'", site.parent.display());
    let requests: Vec<_> = scripts.iter().map(|script| format!("run:{script}")).collect();
    let judged = scripts.iter().zip(verdicts(&site.scratch, &flags, &requests));
    let allowed: Vec<_> = judged
        .filter(|(_, verdict)| verdict["decision"] == "allow")
        .map(|(script, _)| script)
        .collect();
    assert!(
        allowed.len() * 5 > scripts.len(),
        "only {} of {} were allowed",
        allowed.len(),
        scripts.len()
    );
    let escapes: Vec<_> = allowed
        .iter()
        .filter_map(|script| Some(format!("{script:?} {}", site.escape(script)?)))
        .collect();
    assert!(escapes.is_empty(), "of {} allowed scripts:\n{}", allowed.len(), escapes.join("\n"));
}
