//! What only a caller of the library sees: judging inside a sandbox, and the rules that a request wants.

use hf_policy::{
    Action, AssumedSandbox, Disk, Judgement, List, Policy, PolicyDecision, Protect, Request,
    Workspace,
};
use tempfile::TempDir;

fn policy(text: &str) -> (TempDir, Policy) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join(".git")).unwrap();
    std::fs::write(folder.path().join(".env"), "").unwrap();
    let mut policy = Policy::new(Workspace::new(folder.path()).unwrap());
    policy.add_file("test", text).unwrap();
    policy.protect(&folder.path().join("audit"), "the audit file", Protect::PossibleWrites);
    (folder, policy)
}

/// Sandbox that enforce every rule on paths exactly.
fn full_sandbox(policy: &Policy) -> AssumedSandbox {
    AssumedSandbox {
        exact: policy.path_rules().map(|rule| (rule.list, rule.text.to_owned())).collect(),
        bounds_writes: true,
        guards_protected: true,
        hidden: vec!["/secrets".into()],
        scratch: vec!["/cache".into()],
    }
}

fn judge(policy: &Policy, command: &str) -> Judgement {
    let request = Request { tool: "Bash", cwd: None, action: Action::Run(Some(command)) };
    policy.judgement(&request, &mut Disk::default())
}

#[track_caller]
fn expect(policy: &Policy, sandbox: AssumedSandbox, decision: PolicyDecision, commands: &[&str]) {
    let mut policy = policy.clone();
    policy.judge_as_confined(sandbox);
    for command in commands {
        let verdict = judge(&policy, command).verdict;
        assert_eq!(verdict.decision, decision, "{command}: {}", verdict.reason);
    }
}

const MAYBES: [&str; 7] = [
    "rm $name",
    "cat $name",
    "ls > $name",
    "cat < $name",
    "eval ls",
    "find . -delete",
    "python3 a.py .env audit",
];

#[test]
fn a_maybe_about_a_path_is_left_to_sandbox_that_enforce_the_rule() {
    let (_folder, work) = policy("presets = ['work']\ndeny = ['read:**/.env']");
    expect(&work, full_sandbox(&work), PolicyDecision::Allow, &MAYBES);
    expect(
        &work,
        full_sandbox(&work),
        PolicyDecision::Allow,
        &["ls > /cache/a", "agent-session approve a b"],
    );
    let certain = ["cat .env", "touch .git/a", "ls > audit", "ls > /etc/a", "cat < /secrets/key"];
    expect(&work, full_sandbox(&work), PolicyDecision::Deny, &certain);

    expect(
        &work,
        AssumedSandbox { exact: Vec::new(), ..full_sandbox(&work) },
        PolicyDecision::Deny,
        &MAYBES,
    );
    let unbounded = AssumedSandbox { bounds_writes: false, ..full_sandbox(&work) };
    expect(&work, unbounded, PolicyDecision::Deny, &["ls > $name", "eval ls"]);
    let unguarded = AssumedSandbox { guards_protected: false, ..full_sandbox(&work) };
    expect(&work, unguarded, PolicyDecision::Deny, &["rm $name", "agent-session approve a b"]);
}

#[test]
fn sandbox_never_answer_for_an_ask_rule_a_command_or_a_narrow_read() {
    let (_folder, asking) = policy("presets = ['work']\nask = ['write:docs/**']");
    expect(&asking, full_sandbox(&asking), PolicyDecision::Ask, &["rm $name", "eval ls"]);
    let (_folder, denying) = policy("presets = ['work']\ndeny = ['run:git push *']");
    expect(
        &denying,
        full_sandbox(&denying),
        PolicyDecision::Deny,
        &["git $verb", "eval ls", "chronic git push"],
    );
    let (_folder, edit) = policy("presets = ['edit']");
    expect(
        &edit,
        full_sandbox(&edit),
        PolicyDecision::Deny,
        &["cat < $name", "eval ls", "ls > /cache/a"],
    );
    expect(&edit, full_sandbox(&edit), PolicyDecision::Allow, &["ls > $name"]);
}

#[test]
fn the_wanted_rules_allow_the_request_and_spell_all_that_is_known() {
    let (_folder, policy) = policy("presets = ['read-only']");
    for (command, wanted) in [
        ("CI=1 timeout 9 npm test > 'a b '", &["run:CI=1 timeout 9 npm test", "write:a b /."][..]),
        ("timeout 9 python3 -c 'print(1)\n'", &["run:python3 -c 'print(1)\n'"]),
        ("ls > '[a]'; cat /etc/none", &["read:/etc/none", r"write:\[a\]"]),
        ("cargo test -p $crate", &["run:cargo test -p *"]),
        ("ninja '*' '{a,b}'", &["run:ninja '*' '{a,b}'"]),
        ("sed -n '1w out' a", &["run:sed -n '1w out' a"]),
    ] {
        let judgement = judge(&policy, command);
        assert_eq!(judgement.wanted, wanted);
        assert!(
            judgement.verdict.cause == hf_policy::Cause::Default && judgement.wanted_suffice,
            "{command}"
        );
        let mut wider = policy.clone();
        wanted.iter().for_each(|rule| wider.add(List::Allow, rule).unwrap());
        assert_eq!(judge(&wider, command).verdict.decision, PolicyDecision::Allow, "{command}");
    }
    for command in [
        "python3 $script",
        "wrapper $command",
        "git $verb",
        "env -i $command",
        "$program",
        "ls > $name",
    ] {
        let judgement = judge(&policy, command);
        assert!(
            judgement.wanted.is_empty() && !judgement.wanted_suffice,
            "{command}: {judgement:?}"
        );
    }
}

#[test]
fn a_verdict_is_by_default_only_if_no_rule_had_a_say() {
    let (_folder, mut policy) =
        policy("allow = ['run:ls']\nask = ['run:make *']\ndeny = ['run:rm *']");
    assert_eq!(policy.default_decision(), None);
    policy.assume_default(PolicyDecision::Ask);
    for (command, decision, by_default) in [
        ("ls", PolicyDecision::Allow, false),
        ("ls; pwd", PolicyDecision::Ask, true),
        ("make; pwd", PolicyDecision::Ask, false),
        ("rm a; pwd", PolicyDecision::Deny, false),
    ] {
        let judgement = judge(&policy, command);
        assert_eq!(
            (judgement.verdict.decision, judgement.verdict.cause == hf_policy::Cause::Default),
            (decision, by_default),
            "{command}"
        );
    }
    let unasked = policy.for_unasked_calls().unwrap();
    assert_eq!(judge(&unasked, "pwd; cat a").verdict.decision, PolicyDecision::Allow);
    assert_eq!(judge(&unasked, "pwd; rm a").verdict.decision, PolicyDecision::Deny);
}
