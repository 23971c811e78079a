//! The recipes for agents, on the scripted one.

use hf_tests::Scratch;
use serde_json::{Value, json};

use crate::recipes::pi_bash::call;
use crate::recipes::{make, shells};

const AGENT: &str = "acp -- scripted-agent";

#[test]
fn make_reviews_in_parallel_and_a_failed_review_leaves_no_target() {
    let scratch = Scratch::new();
    let review = json!({"verdict": "revise", "findings": ["No test."]});
    for name in ["a", "b", "c", "d"] {
        scratch.write(&format!("{name}.diff"), format!("say {review}\n"));
    }
    scratch.write("failed.diff", format!("say {review}\nfail\n"));
    scratch.write("cut.diff", format!("say {review}\nexit 0\n"));
    scratch.write("misfit.diff", "say {\"verdict\":\"fine\",\"findings\":[]}\n");
    make(&scratch, "review.mk", &format!("-j4 -k AGENT='{AGENT}'")).fails(2, "does not fit");
    scratch.sh("ls *.json").prints("a.review.json\nb.review.json\nc.review.json\nd.review.json\n");
    assert_eq!(scratch.records("c.review.json"), [review]);
    assert!(!scratch.path("summary.md").exists());
    scratch.sh("rm failed.diff cut.diff misfit.diff").succeeds();
    make(&scratch, "review.mk", "AGENT=never-started").exits(0);
    assert_eq!(scratch.read("summary.md").matches("scripted-").count(), 4);
}

#[test]
fn a_host_script_answers_steers_and_interrupts() {
    for shell in shells() {
        let scratch = Scratch::new();
        scratch.write("notes", "read me\n");
        let prompt = json!({"type": "prompt", "text": "read notes\nrun touch a\nrun touch b\nrun touch c\nhang"});
        scratch.write("prompt.json", format!("{prompt}\n"));
        let text = call(&scratch, shell, &format!("embed.sh prompt.json --trace trace {AGENT}"), 0);
        assert_eq!(text, "turn 1: interrupted\nturn 2: completed\n");
        assert!(
            scratch.read("trace").contains("read me")
                && scratch.read("trace").contains("Go on without")
        );
        assert!(["a", "b", "c"].iter().all(|name| !scratch.path(name).exists()));
        scratch.wait_until_no_process_is_left();
    }
}

#[test]
fn a_conversation_is_handed_from_one_agent_to_another() {
    for shell in shells() {
        let scratch = Scratch::new();
        let agents = format!("FIRST='{AGENT}' SECOND='--trace second {AGENT}' {shell}");
        assert!(
            call(&scratch, &agents, "handoff.sh 'say Use a queue.'", 0)
                .starts_with("Use a queue.\n")
        );
        assert!(scratch.read("second").contains("Use a queue."));
        let chat: Vec<Value> = serde_json::from_str(&scratch.read("chat.json")).unwrap();
        let roles: Vec<_> = chat.iter().map(|message| &message["role"]).collect();
        assert_eq!(roles, ["user", "assistant", "user", "assistant"]);
    }
}

#[test]
fn two_agents_implement_and_review_until_the_review_approves() {
    let agents = format!("AUTHOR='--trace ../author {AGENT}' REVIEWER='{AGENT}'");
    // The reviewer obeys the task's last line too, and may not write.
    for (verdict, status, rounds) in [("approve", 0, 1), ("revise", 1, 3)] {
        let scratch = Scratch::new();
        let review = json!({"verdict": verdict, "findings": ["No test."]});
        scratch.write("task", format!("write made it\nsay {review}"));
        let pair = format!(r#"{agents} sh "$REPO/docs/recipes/pair.sh" "$(cat ../task)""#);
        scratch.sh(&format!("git init -q tree && cd tree && {pair}")).exits(status);
        assert_eq!(scratch.read("tree/made"), "it");
        assert_eq!(scratch.read("author").matches("session/prompt").count(), rounds);
        assert_eq!(scratch.read("author").contains("Mend what"), rounds > 1);
    }
}
