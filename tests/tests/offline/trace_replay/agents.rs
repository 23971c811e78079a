//! Replaying agents: recorded just now, and by the first release from the real ones.

use hf_tests::{Run, Scratch};
use serde_json::json;

const RELEASED: &str = r#""$REPO"/tests/tests/offline/trace_replay/released"#;
/// The rules that those traces were recorded under, in /tmp/workspace.
const RULES: &str = "--preset edit --allow 'run:touch *' --deny 'run:rm *'";
const PROMPTS: [&str; 3] = ["run touch made.txt", "run rm made.txt", "write note.txt hello"];

fn prompts(texts: &[&str]) -> String {
    texts.iter().map(|text| format!("{}\n", json!({"type": "prompt", "text": text}))).collect()
}

fn gated(scratch: &Scratch, rules: &str, agent: &str, texts: &[&str]) -> Run {
    let script = format!("fifo-verdict {rules} -- agent-pipe --persistent {agent}");
    scratch.sh_with(&script, prompts(texts))
}

#[test]
fn released_traces_play_several_turns_in_another_folder_and_touch_nothing() {
    for agent in ["claude", "codex", "acp"] {
        let scratch = Scratch::new();
        let replay = format!("{agent} -- trace-replay {RELEASED}/{agent}.trace");
        let run = gated(&scratch, RULES, &replay, &PROMPTS).exits(0);
        let events = run.events();
        assert_eq!(events.summary("permission.resolved", "decision"), ["allow", "deny", "allow"]);
        assert_eq!(events.summary("turn.finished", "status"), ["completed"; 3], "{agent}");
        assert_eq!(
            events.of("permission.requested")[2]["paths"],
            json!([scratch.path("note.txt")])
        );
        assert!(!events.notices("goes on as session"), "{}", run.stdout);
        assert_eq!(scratch.root().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn another_verdict_is_named_and_fails_the_run() {
    let verdicts = [("claude", r#""deny""#), ("codex", "decline"), ("acp", "cancel")];
    for (agent, recorded) in verdicts {
        let replay = format!("{agent} -- trace-replay {RELEASED}/{agent}.trace");
        let run = gated(&Scratch::new(), "--preset edit --allow 'run:*'", &replay, &PROMPTS);
        let run = run.fails(5, &format!("{agent}.trace: line "));
        let (trace, live) = run.stderr.split_once(", and the live run sent the answer").unwrap();
        assert!(trace.contains(recorded) && !live.contains(recorded), "{}", run.stderr);
        assert_eq!(run.events().summary("turn.finished", "status")[..2], ["completed", "unknown"]);
    }
}

#[test]
fn a_turn_too_many_is_never_answered() {
    let replay = format!("claude -- trace-replay {RELEASED}/claude.trace");
    let run = gated(&Scratch::new(), RULES, &replay, &[&PROMPTS[..], &["more"]].concat());
    run.fails(5, "the trace has no more calls, and the live run sent user");
}

#[test]
fn each_process_of_gemini_plays_the_turn_that_has_its_prompt() {
    let (scratch, script) =
        (Scratch::new(), format!("agent-pipe gemini -- trace-replay {RELEASED}/gemini.trace"));
    let events =
        scratch.sh_with(&script, prompts(&["say one", "first line\nsay two"])).exits(0).events();
    assert_eq!(events.summary("turn.finished", "text"), ["one", "two"]);
    assert!(!events.notices("goes on as session"));
    scratch
        .sh_with(&script, prompts(&["say one", "say three"]))
        .fails(5, "no turn of the trace has this prompt");
}

#[test]
fn open_requests_may_be_answered_in_another_order() {
    let scratch = Scratch::new();
    let prompt = ["together\nrun echo a\nrun echo b"];
    let slow = |word| format!("--ask 'run:echo {word}' --allow 'run:echo *' --decider true");
    gated(&scratch, &slow("a"), "acp --trace t -- scripted-agent", &prompt).exits(0);
    gated(&scratch, &slow("b"), "acp -- trace-replay t", &prompt).exits(0);
}

#[test]
fn an_agent_that_died_dies_again_and_a_missing_interrupt_is_not_waited_for() {
    let scratch = Scratch::new();
    scratch.sh("echo 'exit 3' | agent-pipe acp --trace died -- scripted-agent").exits(5);
    scratch
        .sh("echo x | agent-pipe acp -- trace-replay died")
        .fails(5, "no reply to session/prompt");

    scratch
        .sh("echo hang | agent-pipe acp --idle-timeout 1s --trace cut -- scripted-agent")
        .exits(124);
    scratch
        .sh("echo x | agent-pipe acp -- trace-replay --timeout 50ms cut")
        .fails(5, "the trace has session/cancel, and the live run sent nothing for 50ms");
}

#[test]
fn the_recipe_records_once_and_then_needs_no_agent() {
    let scratch = Scratch::new();
    let recipe = |mode| {
        format!(
            r#"PATH=$PWD/bin:$PATH sh "$REPO"/docs/recipes/offline-test.sh {mode} claude 'run touch made'"#
        )
    };
    scratch.write("policy.toml", "allow = ['run:touch *']");
    scratch
        .sh(&format!("sed '/\"type\":\"result\"/q' {RELEASED}/claude.trace > first-turn"))
        .succeeds();
    scratch.write_program("claude", r#"exec trace-replay first-turn "$@""#);
    let recorded = scratch.sh(&recipe("record")).exits(0).stdout;
    scratch.sh("rm -r bin first-turn").succeeds();
    scratch.sh(&recipe("replay")).exits(0).prints(&recorded);
    scratch.write("policy.toml", "allow = ['run:ls']");
    scratch.sh(&recipe("replay")).fails(5, "and the live run sent the answer");
}

#[test]
fn a_new_denial_is_named_though_its_reason_goes_first() {
    let replay = format!("codex -- trace-replay {RELEASED}/codex.trace");
    gated(&Scratch::new(), "--deny 'run:touch *'", &replay, &PROMPTS)
        .fails(5, r#"the live run sent the answer {"decision":"decline"}"#);
}
