//! From logs and audit files.

use hf_tests::Scratch;
use serde_json::json;

use crate::policy_draft::{expect, rules};

const AGENT: &str = "agent-pipe acp -- scripted-agent";

#[test]
fn a_days_refusals_give_a_policy_that_replays_them_and_nothing_wider() {
    let scratch = Scratch::new();
    let day = "run ls\nrun make test\nrun make test && npm run lint > out.txt\nrun make test";
    let gate =
        format!("fifo-verdict --preset read-only --audit-file audit --log-file log -- {AGENT}");
    scratch.sh_with(&gate, day).succeeds();
    for input in ["audit", "log", "< audit"] {
        let draft =
            scratch.sh(&format!("policy-draft --preset read-only {input}")).succeeds().stdout;
        let expected = [
            r#""run:make test",  # 3 requests"#,
            r#""run:npm run lint",  # 1 request"#,
            r#""write:out.txt",  # 1 request"#,
        ];
        assert_eq!(rules(&draft), expected, "{input}");
        scratch.write("draft.toml", draft);
    }
    scratch.sh("fifo-verdict --policy draft.toml --dry-run --fail-on-deny audit log").succeeds();
    expect(
        &scratch,
        "deny",
        &["run:make install", "run:make test x", "run:npm run x", "write:other"],
    );
    scratch.sh("policy-draft audit").fails(0, "1 request allowed by rules that were not given");
}

#[test]
fn what_a_rule_or_a_person_refused_is_never_drafted() {
    let scratch = Scratch::new();
    scratch.write("asking.toml", "default = 'ask'\ndeny = ['run:git push *']");
    let gate = "fifo-verdict --policy asking.toml --decider 'grep -q true' --audit-file audit --log-file log -- \
         agent-pipe acp --hard-stop 'run:sudo *' -- scripted-agent";
    scratch
        .sh_with(
            gate,
            "run git push\nrun git push would allow\nrun make clean\nrun sudo ls\nrun true",
        )
        .succeeds();
    for input in ["audit", "log"] {
        let run =
            scratch.sh(&format!("policy-draft {input}")).fails(0, "a person or a decider refused");
        assert_eq!(rules(&run.stdout), [r#""run:true",  # 1 request"#], "{input}");
    }
}

fn left_to_the_agent(command: &str) -> String {
    let record = json!({
        "id": "a", "tool": "Bash", "kind": "run", "command": command,
        "decision": "ask", "reason": "", "by": "policy",
    });
    format!("{record}\n")
}

#[test]
fn no_rule_amounts_to_every_command_and_a_models_words_stay_words() {
    let scratch = Scratch::new();
    let commands = [
        "env *",
        "python3 $script",
        "$program x",
        "timeout 5 $x",
        "echo '*' '{a,b}' \"it's\"",
        "$x\n]\nallow = ['run:*']",
    ];
    let audit: String = commands.map(left_to_the_agent).concat();
    let run = scratch.sh_with("policy-draft", audit).fails(0, "no narrow rule allows `$program x`");
    scratch.write("draft.toml", run.stdout);
    expect(&scratch, "allow", &[&format!("run:{}", commands[4])]);
    let wider = [
        "run:env rm x",
        "run:python3 x.py",
        "run:rm x",
        "run:timeout 5 rm",
        "run:echo x a \"it's\"",
    ];
    expect(&scratch, "deny", &wider);
}

#[test]
fn given_rules_are_kept_and_still_deny() {
    let scratch = Scratch::new();
    scratch.write("audit", left_to_the_agent("git push") + &left_to_the_agent("make"));
    scratch.sh("policy-draft --preset edit --deny 'run:git push *' audit > draft.toml").exits(0);
    assert!(scratch.read("draft.toml").contains("presets = [\"edit\"]\n"));
    expect(&scratch, "allow", &["run:make", "write:x"]);
    expect(&scratch, "deny", &["run:git push"]);
}

#[test]
fn a_failure_leaves_nothing_that_loads_as_a_policy() {
    let scratch = Scratch::new();
    scratch.sh("policy-draft").fails(6, "empty");
    scratch.sh("policy-draft --allow-empty").succeeds();
    scratch.sh_with("policy-draft", "{\"a\":1}").fails(6, "no event and no audit record");
    scratch.sh_with("policy-draft", "{\"model\":\"x\"}").fails(6, "settings with `permissions`");
    scratch
        .sh("policy-draft missing 2>/dev/null | fifo-verdict --policy - --explain run:ls")
        .exits(2);
}
