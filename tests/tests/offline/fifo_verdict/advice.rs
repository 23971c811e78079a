//! What the gate says about a command line or a policy that will not do what was meant.

use hf_tests::Scratch;

use crate::fifo_verdict::{STARTED, request};

#[test]
fn print_under_the_gate_says_what_to_type() {
    let scratch = Scratch::new();
    for flag in ["-p hi", "-phi", "--print=hi"] {
        let script = format!("fifo-verdict -- agent-pipe acp {flag} -- scripted-agent");
        scratch.sh(&script).fails(2, "write --prompt in place of -p");
    }
    let other = "fifo-verdict -- agent-pipe acp -- sh -c scripted-agent -p";
    scratch.sh_with(other, "say hi").succeeds();
}

#[test]
fn an_agent_outside_the_workspace_gets_a_warning() {
    let scratch = Scratch::new();
    scratch.sh("mkdir in out in/deep; ln -s in link").succeeds();
    let run = |ours: &str, its: &str| {
        let script = format!("fifo-verdict -C {ours} -- agent-pipe acp -C {its} -- scripted-agent");
        scratch.sh_with(&script, "say hi")
    };
    run("in", "out").fails(0, "outside the workspace");
    run("in", "in/deep").succeeds();
    run("link", "in").succeeds();
    run("in", "link").succeeds();
}

#[test]
fn a_rule_that_is_likely_to_miss_gets_a_warning() {
    let scratch = Scratch::new();
    scratch.sh("mkdir docs").succeeds();
    for form in ["--print-policy", "--explain run:ls"] {
        let run =
            |rule: &str| scratch.sh(&format!("fifo-verdict --allow run:ls --deny '{rule}' {form}"));
        run("write:docs").fails(0, "write:docs/**");
        run("run:git push").fails(0, "run:git push *");
        run("run:git push *").succeeds();
    }
}

#[test]
fn a_printed_policy_has_a_default_only_if_one_was_set() {
    let scratch = Scratch::new();
    assert!(!scratch.sh("fifo-verdict --print-policy").succeeds().stdout.contains("default"));
    let printed = scratch.sh_with("fifo-verdict --policy - --print-policy", "default = 'deny'");
    assert!(printed.succeeds().stdout.starts_with("default = \"deny\"\n"));
}

#[test]
fn a_dry_run_reads_files_and_repeats_what_was_asked() {
    let scratch = Scratch::new();
    scratch.write("one", format!("{STARTED}\n{}\n", request("a", "run:ls -l")));
    let rest = ["write:x,y", "fetch:https://example.test/", "tool:Plan"];
    scratch.write("two", rest.map(|asked| request("b", asked) + "\n").concat());
    let records =
        scratch.sh_with("fifo-verdict --policy - --dry-run one two", "").succeeds().records();
    assert_eq!(records[0]["command"], "ls -l");
    assert_eq!(records[1]["paths"], serde_json::json!(["x", "y"]));
    assert_eq!([&records[2]["url"], &records[3]["tool"]], ["https://example.test/", "Plan"]);
    scratch.write("other", "{\"a\":1}\n");
    scratch.sh("fifo-verdict --dry-run one other").fails(6, "no event and no audit record");
    scratch.sh("fifo-verdict --dry-run missing").fails(2, "cannot open missing");
    scratch.sh("fifo-verdict agent-pipe acp").fails(2, "a command goes after --");
}
