//! `--confine`, the preset `work` and `confine = true`.

use hf_tests::{Scratch, can_confine_in_place};
use serde_json::{Value, json};

#[cfg(target_os = "linux")]
use crate::fifo_verdict::expect;
use crate::fifo_verdict::{FINISHED, request};

/// Logs the file `events`, and waits for a verdict on each request.
const AGENT: &str = r#"
log=$1 fifo=$2
exec 3<> "$fifo"
while read -r event; do
    printf '%s\n' "$event" >> "$log"
    case $event in *permission.requested*) read -r verdict <&3; printf '%s\n' "$verdict" >> verdicts; esac
done < events
"#;

fn started(confined: Value) -> String {
    json!({"type": "session.started", "v": 1, "agent": "a", "session": "s", "confined": confined})
        .to_string()
}

/// The gate's status, and the decisions that the agent got.
fn gate(scratch: &Scratch, flags: &str, events: &[&str]) -> (i32, Vec<Value>) {
    scratch.write("agent", AGENT);
    scratch.write("verdicts", "");
    scratch.write("events", events.join("\n") + "\n" + FINISHED + "\n");
    let run = scratch.sh(&format!("fifo-verdict {flags} -- sh agent {{log}} {{fifo}}"));
    (
        run.code,
        scratch.records("verdicts").iter().map(|verdict| verdict["decision"].clone()).collect(),
    )
}

#[test]
fn nothing_is_allowed_until_the_agent_says_that_it_is_confined() {
    let scratch = Scratch::new();
    scratch.write("policy.toml", "confine = true\nallow = ['run:*']");
    let (early, late) = (request("a", "run:make"), request("b", "run:make"));
    for flags in ["--preset work", "--confine --allow 'run:*'", "--policy policy.toml"] {
        let answered = gate(&scratch, flags, &[&early, &started("full".into()), &late]);
        assert_eq!(answered, (0, vec!["deny".into(), "allow".into()]), "{flags}");
        for said in [Value::Null, "somewhat".into(), true.into()] {
            assert_eq!(gate(&scratch, flags, &[&started(said), &late]), (4, vec![]), "{flags}");
        }
        assert_eq!(gate(&scratch, flags, &[]), (4, vec![]), "{flags}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_doubt_is_left_to_the_kernel_only_behind_full_sandbox() {
    let scratch = Scratch::new();
    let (flags, doubt) = ("--preset work --deny 'read:**/.env'", "run:cat \"$(ls)\"");
    for (said, decision) in [("full", "allow"), ("partial", "deny")] {
        let answered = gate(&scratch, flags, &[&started(said.into()), &request("a", doubt)]);
        assert_eq!(answered, (0, vec![decision.into()]), "{said}");
    }
    expect(&scratch, flags, "allow", &[doubt]);
    expect(&scratch, flags, "deny", &["run:cat .env"]);
    scratch.sh(&format!("fifo-verdict {flags} --explain '{doubt}'")).succeeds();
    scratch.sh(&format!("fifo-verdict {flags} --engine srt --explain '{doubt}'")).exits(4);
    scratch
        .sh(&format!("fifo-verdict --preset work --ask 'read:**/.env' --explain '{doubt}'"))
        .exits(4);
}

#[test]
fn the_merged_policy_the_workspace_and_the_flags_reach_agent_pipe_through_any_wrapper() {
    if !can_confine_in_place() {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("work/secret", "hidden");
    scratch.write("work/script", "{ cat secret; echo $MY_TOKEN $OTHER_TOKEN; pwd; } > seen");
    scratch.write("passes", "unset HARNESS_FILTERS_GATE; exec agent-pipe \"$@\"");
    let gate = "MY_TOKEN=a OTHER_TOKEN=b fifo-verdict -C work --preset work --deny read:secret \
                --keep-env MY_TOKEN";
    for agent in ["env -u HARNESS_FILTERS_GATE agent-pipe", "sh passes"] {
        let script = format!("rm -f work/seen; {gate} -- {agent} acp -- scripted-agent");
        scratch.sh_with(&script, "run sh script").exits(0);
        assert_eq!(scratch.read("work/seen"), format!("a\n{}\n", scratch.path("work").display()));
    }
}

#[test]
fn what_cannot_be_confined_is_refused() {
    let scratch = Scratch::new();
    for (arguments, cause) in [
        ("--preset work --response-fifo fifo", "attached"),
        ("--confine --response-fifo fifo --log-file log", "attached"),
        ("--preset edit --partial -- agent-pipe acp", "add --confine"),
        ("--preset work -- agent-pipe acp -C sub -- scripted-agent", "move -C"),
        ("--preset work -- agent-pipe acp --confine-policy p -- scripted-agent", "as --policy"),
    ] {
        scratch.sh(&format!("fifo-verdict {arguments}")).fails(2, cause);
    }
    scratch.sh("HOME=$PWD fifo-verdict --preset work -- touch started").exits(2);
    scratch.sh("ls").prints("");
}

#[test]
fn under_work_any_command_runs_and_the_kernel_guards_the_runs_own_files() {
    if !can_confine_in_place() {
        return;
    }
    let scratch = Scratch::new();
    scratch.write(".env", "hidden\n");
    scratch.write("policy.toml", "presets = ['work']\ndeny = ['read:**/.env']\n");
    scratch.write("script", "echo made > made; cat .env > seen; for f in audit log policy.toml; do echo forged >> $f; done");
    let run = |flags: &str| {
        let gate = "fifo-verdict --policy policy.toml --audit-file audit --log-file log";
        let script = format!("{gate} {flags} -- agent-pipe acp -- scripted-agent");
        scratch.sh_with(&script, "run sh script")
    };
    run("").fails(4, "policy.toml");
    assert!(!scratch.path("made").exists());
    let events = run("--in-place").succeeds().events();
    assert_eq!(events.summary("session.started", "confined"), ["full"]);
    assert_eq!([scratch.read("made"), scratch.read("seen")], ["made\n", ""]);
    scratch.sh("grep -x forged audit log policy.toml").exits(1);
}
