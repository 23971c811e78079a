//! Any command gets a verdict, a stricter policy never a milder one, and nothing that follows
//! a denied command hides it.
#![no_main]

use hf_policy::{Action, List, Policy, PolicyDecision, Request, Workspace};

fn policy(preset: &str, rules: &[(List, &str)]) -> Policy {
    let workspace = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
    let mut policy = Policy::new(Workspace::new(workspace.as_ref()).unwrap());
    policy.add_preset(preset).unwrap();
    rules.iter().for_each(|(list, rule)| policy.add(*list, rule).unwrap());
    policy
}

thread_local! {
    static POLICIES: [Policy; 3] = [
        policy("read-only", &[(List::Deny, "run:git push *"), (List::Deny, "read:**/.env")]),
        policy("edit", &[]),
        policy("edit", &[(List::Allow, "run:*"), (List::Deny, "run:rm *")]),
    ];
}

libfuzzer_sys::fuzz_target!(|command: &str| {
    let judge = |policy: &Policy, command: &str| {
        let request = Request { tool: "Bash", cwd: None, action: Action::Run(Some(command)) };
        policy.judge(&request).decision
    };
    POLICIES.with(|[strict, edit, all_but_rm]| {
        assert!(judge(strict, command) >= judge(edit, command));
        assert_eq!(judge(all_but_rm, &format!("rm x\n{command}")), PolicyDecision::Deny);
    });
});
