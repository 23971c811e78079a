use agent_pipe::adapter::{Agent, Options, ProcessOrder};
use serde_json::json;

use crate::rig::{Rig, options, rules};

fn prompted(options: Options, text: &str) -> Rig {
    let mut rig = Rig::new(Agent::Gemini, options, rules());
    rig.prompt(text);
    rig
}

fn end_turn(rig: &mut Rig, status: &str, tokens: u64) {
    rig.frame(json!({"type": "init"}));
    rig.frame(json!({"type": "result", "status": status, "stats": {"total_tokens": tokens}}));
    rig.exit(0, "");
}

fn naming(rig: &Rig) -> Vec<String> {
    let arguments = rig.launches().into_iter().flat_map(|launch| launch.arguments.clone());
    arguments
        .filter(|word| word.starts_with("--session-id=") || word.starts_with("--resume="))
        .collect()
}

#[test]
fn success_with_no_answer_and_no_tokens_is_a_failure() {
    let mut rig = prompted(options(), "go");
    end_turn(&mut rig, "success", 0);
    let turn = rig.finish().summary("turn.finished", "status error").remove(0);
    assert!(turn.starts_with("failed") && turn.contains("too long"), "{turn}");
}

#[test]
fn a_blocked_reply_takes_its_cause_from_the_error_frame() {
    let mut rig = prompted(options(), "go");
    rig.frame(json!({"type": "error", "severity": "error", "message": "blocked"}));
    end_turn(&mut rig, "error", 9);
    assert_eq!(rig.finish().summary("turn.finished", "status error"), ["failed blocked"]);
}

#[test]
fn with_no_result_the_status_and_stderr_give_the_cause() {
    for (code, stderr, outcome) in [
        (41, "", "1 gemini has no key: set GEMINI_API_KEY"),
        (42, "noise\nError resuming session: none", "1 cannot resume"),
        (0, "", "5 it exited with status 0 before the turn ended"),
    ] {
        let mut rig = prompted(options(), "go");
        rig.exit(code, stderr);
        let closing = rig.finish().summary("session.finished", "exit_code error").remove(0);
        assert!(closing.starts_with(outcome), "{closing}");
    }
}

#[test]
fn a_later_turn_resumes_unless_the_first_one_failed() {
    let mut rig = prompted(options(), "one");
    for status in ["error", "success", "error"] {
        end_turn(&mut rig, status, 9);
        rig.prompt("more");
    }
    let naming = naming(&rig);
    let second = naming[1].strip_prefix("--session-id=").unwrap();
    assert_ne!(naming[0], naming[1]);
    assert_eq!(naming[2..], [format!("--resume={second}"), format!("--resume={second}")]);
    assert!(rig.finish().notices(second));
}

#[test]
fn commands_and_file_names_are_escaped_unless_expanded() {
    for (text, expand, fed) in [
        ("/init", false, " /init"),
        (r"see @a.txt, a@b.c and \@c", false, r"see \@a.txt, a\@b.c and \@c"),
        ("@@ -1 +1 @ a/b", false, r"\@@ -1 +1 @ a/b"),
        ("plain", false, "plain"),
        ("/init @a", true, "/init @a"),
    ] {
        let rig = prompted(Options { expand, ..options() }, text);
        assert_eq!(rig.orders[1], ProcessOrder::Feed(fed.into()));
        assert_eq!(rig.finish().notices("does not act on them"), text != fed);
    }
}

#[test]
fn a_prompt_that_gemini_would_cut_short_is_not_sent() {
    let rig = prompted(Options { expand: true, ..options() }, &"x".repeat((8 << 20) + 1));
    assert!(rig.orders.is_empty());
    assert_eq!(rig.events.last().unwrap()["status"], "failed");
}
