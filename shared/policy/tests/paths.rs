//! Naming, the query for walks, and a policy's printed and serialized forms.

use std::fs;
use std::path::Path;
use std::process::Command;

use hf_policy::{
    Action, Disk, FileAccess, List, Origin, Policy, PolicyDecision, Protect, Request, Workspace,
    WriteRefusal, WriteScope,
};

fn policy(root: &Path, text: &str) -> Policy {
    let mut policy = Policy::new(Workspace::new(root).unwrap());
    policy.add_file("policy", text).unwrap();
    policy
}

/// The policy, and what becomes of it when it is printed or handed over.
fn forms(root: &Path, text: &str) -> [Policy; 3] {
    let source = policy(root, text);
    let printed = policy(root, &source.to_toml());
    assert_eq!(printed.to_toml(), source.to_toml());
    let handed = serde_json::from_str(&serde_json::to_string(&source).unwrap()).unwrap();
    [source, printed, handed]
}

/// Whether `path` may be written, on which the gate and the query must agree.
fn writes(policy: &Policy, path: &str) -> bool {
    let is_allowed = allows(policy, Action::Write(&[path.to_owned()]));
    assert_eq!(policy.path_query().unwritable(path.as_ref()).is_none(), is_allowed, "{path}");
    is_allowed
}

fn request(action: Action<'_>) -> Request<'_> {
    Request { tool: "File", cwd: None, action }
}

fn allows(policy: &Policy, action: Action) -> bool {
    policy.judge(&request(action)).decision == PolicyDecision::Allow
}

fn sh(root: &Path, script: &str) {
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(root).env("HOME", root).env("GIT_CONFIG_NOSYSTEM", "1");
    assert!(shell.status().unwrap().success(), "{script}");
}

#[test]
fn naming_lifts_a_presets_denial_and_no_other() {
    let folder = tempfile::tempdir().unwrap();
    sh(folder.path(), "git init -q; git config core.hooksPath hooks");
    let text = r#"presets = ["edit"]
        allow = ["write:.claude/commands/*.md", "write:{.envrc,src/**}", "write:**/.npmrc",
                 "write:.git/config", "write:hooks/**", "write:.vscode/**"]
        deny = ["write:.vscode/tasks.json"]"#;
    for policy in forms(folder.path(), text) {
        for path in [".claude/commands/a.md", ".envrc", ".vscode/launch.json", "src/a"] {
            assert!(writes(&policy, path), "{path}");
        }
        for path in [
            ".claude/commands/a.sh",
            ".claude/settings.json",
            "src/.envrc",
            ".npmrc",
            ".git/config",
            "hooks/pre-commit",
            ".vscode/tasks.json",
            ".vscode/.envrc",
        ] {
            assert!(!writes(&policy, path), "{path}");
        }
    }
}

#[test]
fn a_users_copy_of_a_presets_rule_is_not_lifted() {
    let folder = tempfile::tempdir().unwrap();
    let text = r#"presets = ["work"]
        allow = ["read:.env"]
        deny = ["read:**/{.env,.env.*}", "write:**/.git/**"]"#;
    for policy in forms(folder.path(), text) {
        assert!(policy.path_query().hidden(".env".as_ref(), false).is_some());
        assert!(!policy.may_change_git());
    }
    assert!(policy(folder.path(), r#"presets = ["work"]"#).may_change_git());
}

#[test]
fn a_rule_names_what_its_fixed_beginning_lies_in() {
    let folder = tempfile::tempdir().unwrap();
    let text = r#"presets = ["work"]
        allow = ["write:dist/*.js", "write:src/**", "write:*.log", "read:/opt/keys/known"]"#;
    let policy = policy(folder.path(), text);
    let names =
        |place: &str, path: &str| policy.names(FileAccess::Write, place.as_ref(), path.as_ref());
    assert!(names("dist", "dist/a.js"));
    assert!(
        !names("dist", "dist/a.css")
            && !names("src/cache", "src/cache/a")
            && !names("a.log", "a.log")
    );
    let named =
        |access| Vec::from_iter(policy.naming(access, "/".as_ref()).map(|it| it.root.clone()));
    assert_eq!(named(FileAccess::Read), ["/opt/keys/known"]);
    assert_eq!(named(FileAccess::Write).len(), 2);
}

#[test]
fn work_hides_the_env_files_that_git_does_not_track() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    sh(
        root,
        "git init -q; mkdir -p api py/.env; touch .env .env.local .env.example api/.env api/.env.test; git add .env.example api/.env.test",
    );
    for policy in forms(root, "presets = ['work']\nallow = ['read:.env.local']") {
        for (path, is_hidden) in [
            (".env", true),
            ("api/.env", true),
            (".env.local", false),
            (".env.example", false),
            ("api/.env.test", false),
            ("py/.env", false),
            ("py/.env/bin/python", false),
        ] {
            let hidden = policy.path_query().hidden(path.as_ref(), root.join(path).is_dir());
            assert_eq!(hidden.is_some(), is_hidden, "{path}");
            let reads = allows(&policy, Action::Read(&[path.to_owned()]));
            assert_eq!(reads, !is_hidden, "{path}");
        }
    }
}

#[test]
fn a_hidden_tree_is_skipped_only_if_nothing_in_it_is_shown() {
    let folder = tempfile::tempdir().unwrap();
    let text = r#"deny = ["read:a/**", { rule = "read:b/**", except = ["read:b/open"] }]"#;
    let policy = policy(folder.path(), text);
    let query = policy.path_query();
    assert!(query.hides_tree("a".as_ref()) && !query.hides_tree("b".as_ref()));
    assert_eq!(query.hidden("b/shut".as_ref(), false), Some("read:b/**"));
    assert_eq!(query.hidden("b/open".as_ref(), false), None);
}

#[test]
fn the_hooks_of_a_nested_repository_are_guarded() {
    let folder = tempfile::tempdir().unwrap();
    sh(folder.path(), "git init -q lib; git -C lib config core.hooksPath .githooks");
    let policy = policy(folder.path(), "presets = ['edit']\nallow = ['write:lib/.githooks/**']");
    assert!(!writes(&policy, "lib/.githooks/pre-commit") && writes(&policy, "lib/a"));
    let hooks = format!("{}/lib/.githooks", policy.workspace().root());
    assert_eq!(policy.path_query().obeyed_from("lib".as_ref()), [hooks]);
}

#[test]
fn the_scope_of_writing_leaves_out_the_runs_own_tmp() {
    let folder = tempfile::tempdir().unwrap();
    for (text, scope) in [
        ("presets = ['read-only']\nallow = ['write:/tmp/**']", WriteScope::Nothing),
        ("allow = ['write:src/**']", WriteScope::Part),
        ("allow = ['write:**/*.md']", WriteScope::Part),
        ("presets = ['edit']", WriteScope::Whole),
    ] {
        assert_eq!(policy(folder.path(), text).write_scope(), scope, "{text}");
    }
}

#[test]
fn what_a_release_printed_means_what_its_presets_do() {
    let folder = tempfile::tempdir().unwrap();
    let text = r#"confine = true
        allow = ["write:**", "write:.claude/notes.md"]
        deny = [
          { rule = "write:**/.git/**", reason = "Use git itself to change the repository." },
          { rule = "write:**/{.claude,.codex,.gemini,.agents}/**", reason = "An agent may not change its own settings." },
        ]"#;
    for policy in forms(folder.path(), text) {
        assert!(policy.may_change_git() && writes(&policy, ".claude/notes.md"));
        assert!(!writes(&policy, ".claude/settings.json") && !writes(&policy, ".envrc"));
        assert!(policy.path_query().hidden(".env".as_ref(), false).is_some());
        let refusal = policy.path_query().unwritable(".git/config".as_ref());
        assert!(matches!(refusal, Some(WriteRefusal::Rule { origin: Origin::Git, .. })));
    }
}

#[test]
fn secrets_open_their_hosts_and_confine() {
    let folder = tempfile::tempdir().unwrap();
    let text = r#"secrets = { A = "a.test", B = ["*.b.test", "localhost:81"] }"#;
    for policy in forms(folder.path(), text) {
        let secrets = Vec::from_iter(policy.secrets().iter().map(|it| (&*it.name, it.port)));
        assert_eq!(secrets, [("A", None), ("B", None), ("B", Some(81))]);
        assert!(policy.confines() && policy.host_rules().any(|rule| rule.matches("x.b.test", 443)));
    }
    for bad in ["A = '*'", "A = 'https://a.test'", "'A=B' = 'a.test'", "A = 1", "A = []"] {
        let mut policy = policy(folder.path(), "");
        assert!(policy.add_file("p", &format!("secrets = {{ {bad} }}")).is_err(), "{bad}");
    }
}

#[test]
fn a_policy_that_was_handed_over_reads_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().canonicalize().unwrap().join("p.toml");
    fs::write(&file, "allow = ['write:**']").unwrap();
    let mut source = policy(folder.path(), "");
    source.read_file(&file).unwrap();
    source.protect(&file, "the policy file", Protect::PossibleWrites);
    let data = serde_json::to_string(&source).unwrap();
    fs::write(&file, "broken").unwrap();
    let handed: Policy = serde_json::from_str(&data).unwrap();
    assert!(writes(&handed, "a") && !writes(&handed, "p.toml"));
    assert_eq!(handed.files(), [file]);
}

#[test]
fn a_copys_links_are_followed_in_the_place_of_the_workspaces() {
    let (workspace, copy) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    sh(copy.path(), "ln -s locked near; ln -s \"$PWD/locked\" far");
    let mut policy = policy(workspace.path(), "allow = ['write:**']");
    policy.add(List::Deny, "write:locked").unwrap();
    let real = copy.path().canonicalize().unwrap();
    for link in ["near", "far"] {
        let mut disk = Disk::showing(policy.workspace().root(), real.to_str().unwrap());
        let paths = [link.to_owned()];
        let request = request(Action::Write(&paths));
        assert!(allows(&policy, request.action));
        assert_eq!(policy.judge_on(&request, &mut disk).rule.as_deref(), Some("write:locked"));
    }
}
