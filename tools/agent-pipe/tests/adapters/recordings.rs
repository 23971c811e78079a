//! What each recording of a real program comes to.

use hf_tests::Events;

use crate::replay::{Recording, names};

/// The recording; each turn's status and the start of its text; each call's status.
const OUTCOMES: &[(&str, &[&str], &[&str])] = &[
    ("claude/ask-rule", &["completed tool said: hi"], &["ok"]),
    ("claude/background-task", &["completed tool said: Command running"], &["ok"]),
    ("claude/eof-during-approval", &["completed tool said:"], &["denied"]),
    ("claude/hook-ask", &["completed tool said: hi"], &["ok"]),
    ("claude/interrupt", &["interrupted 0 ", "completed still here"], &[]),
    ("claude/interrupt-during-approval", &["interrupted "], &["denied"]),
    ("claude/interrupt-during-tool", &["interrupted "], &["error"]),
    // These recorded prompts were sent early and merged, so the last one has no result of its own.
    ("claude/mid-turn-during-text", &["completed 0 1 2 3 4", "completed third", "unknown "], &[]),
    ("claude/mid-turn-during-tool", &["completed ", "unknown "], &["ok"]),
    ("claude/mid-turn-priority-later", &["completed tool said:", "completed second"], &["ok"]),
    ("claude/model-failure", &["failed "], &[]),
    ("claude/plain", &["completed hello there"], &[]),
    ("claude/resume-first", &["completed first"], &[]),
    ("claude/resume-second", &["completed 2"], &[]),
    ("claude/resume-unknown", &[], &[]),
    ("claude/stream-cut-retried", &["completed whole answer"], &[]),
    ("claude/stream-error-fallback", &["completed whole answer"], &[]),
    ("claude/thinking", &["completed done thinking"], &[]),
    ("claude/tool-allowed", &["completed tool said: made"], &["ok"]),
    ("claude/tool-auto-approved", &["completed tool said: hi"], &["ok"]),
    ("claude/tool-denied", &["completed tool said: not today"], &["denied"]),
    ("claude/tool-no-channel", &["completed tool said:"], &["error"]),
    ("claude/two-turns", &["completed first", "completed 2"], &[]),
    ("claude/write-allowed", &["completed tool said:"], &["ok"]),
    ("codex/before-initialize", &[], &[]),
    ("codex/command-accepted", &["completed tool said: it's 2"], &["ok"]),
    ("codex/command-cancelled", &["interrupted "], &["denied"]),
    ("codex/command-declined", &["completed tool said: exec_command failed"], &["denied"]),
    ("codex/command-escalated", &["completed tool said:"], &["ok"]),
    ("codex/file-change-accepted", &["completed tool said: Success"], &["ok"]),
    ("codex/file-change-declined", &["completed tool said:"], &["denied"]),
    ("codex/interrupt", &["interrupted 0 "], &[]),
    ("codex/interrupt-during-approval", &["interrupted "], &["denied"]),
    ("codex/model-failure", &["failed "], &[]),
    ("codex/model-retry", &["failed "], &[]),
    ("codex/plain-turn", &["completed hello there world"], &[]),
    ("codex/reasoning", &["completed done"], &[]),
    ("codex/resume", &["completed 3"], &[]),
    ("codex/steer", &["completed steered"], &[]),
    ("codex/two-turns", &["completed first", "completed 2"], &[]),
    ("codex/unknown-method", &[], &[]),
    ("gemini/acp-cancel", &["interrupted 0 ", "completed "], &[]),
    (
        "gemini/acp-cancel-permission-pending",
        &["interrupted ", "completed still here"],
        &["denied"],
    ),
    ("gemini/acp-load", &["completed 3"], &[]),
    ("gemini/acp-model-failure", &["failed ", "completed still here"], &[]),
    ("gemini/acp-permission-allowed", &["completed tool said:"], &["ok"]),
    ("gemini/acp-permission-rejected", &["completed tool said:"], &["denied"]),
    ("gemini/acp-permission-write", &["completed tool said: Successfully"], &["ok"]),
    ("gemini/acp-plain", &["completed hello there world"], &[]),
    ("gemini/acp-two-turns", &["completed done", "completed 2"], &[]),
    ("gemini/model-failure", &["failed "], &[]),
    ("gemini/plain", &["completed hello there world"], &[]),
    ("gemini/resume", &["completed 2"], &[]),
    ("gemini/sigterm", &["failed 0 "], &[]),
    ("gemini/thinking", &["completed done"], &[]),
    ("gemini/tool-default-mode", &["completed tool said:"], &["denied"]),
    ("gemini/tool-exit-status", &["completed tool said:"], &["ok"]),
    ("gemini/tool-policy-allowed", &["completed tool said:"], &["ok"]),
    ("gemini/tool-policy-denied", &["completed tool said:"], &["denied"]),
    ("gemini/tool-write", &["completed tool said: Successfully"], &["ok"]),
    ("gemini/tool-yolo", &["completed tool said:"], &["ok"]),
];

#[track_caller]
pub fn played(name: &str) -> Events {
    Recording::load(name).play().finish()
}

#[test]
fn every_recording_has_its_outcome() {
    assert_eq!(OUTCOMES.iter().map(|(name, ..)| *name).collect::<Vec<_>>(), names());
    let mut wrong = Vec::new();
    for (name, turns, calls) in OUTCOMES {
        let events = played(name);
        let seen = (
            events.summary("turn.finished", "status text"),
            events.summary("tool.finished", "status"),
        );
        let same_turns =
            seen.0.len() == turns.len() && seen.0.iter().zip(*turns).all(|(a, b)| a.starts_with(b));
        if !same_turns || seen.1 != *calls {
            wrong.push(format!("{name}: {seen:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn thinking_is_apart_from_the_answer() {
    for (name, thought) in [
        ("codex/reasoning", "weighing the options"),
        ("claude/thinking", "let me see"),
        ("gemini/acp-two-turns", "**Thinking**\nweighing the options"),
    ] {
        assert_eq!(played(name).summary("thinking.delta", "text").concat(), thought);
    }
}

#[test]
fn a_failure_names_its_cause() {
    for (name, error) in [
        ("codex/model-failure", "scripted failure"),
        ("claude/model-failure", "API Error: 400 scripted failure"),
        ("gemini/model-failure", "[API Error: scripted failure]"),
        ("gemini/acp-model-failure", "scripted failure"),
    ] {
        let events = played(name);
        assert_eq!(events.summary("turn.finished", "error text")[0], format!("{error} "));
        assert_eq!(events.one("session.finished")["exit_code"], 1);
    }
}

#[test]
fn a_retry_is_a_notice() {
    assert!(played("codex/model-retry").notices("Reconnecting... 5/5: We’re currently"));
    assert!(played("claude/stream-cut-retried").notices("retry 1 of 10 in 529 ms"));
    assert!(played("claude/model-failure").notices("Switched to Opus 5.5"));
}

#[test]
fn a_request_shows_its_command_or_its_paths() {
    for (name, shown) in [
        ("codex/command-accepted", r#"run echo "it's $((1+1))" > a.txt; cat a.txt -"#),
        ("claude/tool-denied", "run touch made.txt -"),
        ("gemini/acp-permission-allowed", "run echo hi | tee out.txt -"),
        ("codex/file-change-accepted", r#"write - ["/workspace/note.txt"]"#),
        ("claude/write-allowed", r#"write - ["/workspace/note.txt"]"#),
        ("gemini/acp-permission-write", r#"write - ["/workspace/note.txt"]"#),
    ] {
        let asked = played(name).summary("permission.requested", "cwd kind command paths");
        assert_eq!(asked, [format!("/workspace {shown}")]);
    }
}

#[test]
fn an_interrupt_withdraws_the_open_request() {
    for name in [
        "codex/interrupt-during-approval",
        "claude/interrupt-during-approval",
        "gemini/acp-cancel-permission-pending",
    ] {
        assert_eq!(played(name).summary("permission.resolved", "decision by"), ["withdrawn agent"]);
    }
}

#[test]
fn an_interrupted_message_is_cut() {
    for name in ["codex/interrupt", "codex/steer", "claude/interrupt", "gemini/acp-cancel"] {
        assert_eq!(played(name).summary("message.finished", "status")[0], "cut", "{name}");
    }
}

#[test]
fn an_unknown_frame_changes_nothing() {
    let strangers = [r#"{"type":"new"}"#, r#"{"method":"new/thing"}"#, r#"{"id":99,"result":1}"#];
    for name in ["codex/command-accepted", "claude/tool-allowed", "gemini/acp-permission-allowed"] {
        let recording = Recording::load(name);
        let mut replay = recording.begin();
        for record in &recording.records {
            strangers.iter().for_each(|line| replay.rig.line(line.as_bytes()));
            replay.step(record);
        }
        assert_eq!(replay.rig.finish().types(), played(name).types());
    }
}
