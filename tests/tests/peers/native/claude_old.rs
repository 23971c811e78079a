//! Claude Code 2.1.87, which has the gaps that openclaude has by its source.

use hf_tests::{Live, Scratch};

use crate::native::{gate, play};

#[test]
#[ignore = "runs an old Claude Code"]
fn it_asks_about_reads_and_about_what_the_user_allows() {
    let scratch = Scratch::new();
    scratch.write("private.txt", "private marker");
    let script =
        format!("{} claude -- claude --allowedTools Bash,CronList", gate("--allow write:made"));
    let prompts = ["read private.txt", "run cat private.txt", "call CronList {}", "write made x"];
    let events = play(&scratch, "claude-old", &script, &prompts).exits(0).events();
    let verdicts = events.summary("permission.resolved", "decision");
    assert_eq!(verdicts, ["deny", "deny", "deny", "allow"]);
    assert!(!scratch.read("model.log").contains("private marker") && scratch.path("made").exists());
    let bare = format!("{} claude -- claude --bare", gate(""));
    play(&scratch, "claude-old", &bare, &prompts[..1]).fails(2, "cannot be made to ask");
}

#[test]
#[ignore = "runs an old Claude Code"]
fn a_prompt_stays_data_unless_expanded() {
    let scratch = Scratch::new();
    scratch.write("private.txt", "private marker");
    let prompts = ["/cost\nsay plain", "see @private.txt"];
    let events = play(&scratch, "claude-old", "agent-pipe claude", &prompts).exits(0).events();
    assert_eq!(events.of("turn.finished")[0]["text"], "plain");
    let sent = scratch.read("model.log");
    assert!(sent.contains("see @private.txt") && !sent.contains("private marker"));
    play(&scratch, "claude-old", "agent-pipe claude --expand", &prompts[1..]).exits(0);
    assert!(scratch.read("model.log").contains("private marker"));
}

#[test]
#[ignore = "runs an old Claude Code"]
fn an_interrupt_is_an_interrupt() {
    let scratch = Scratch::new();
    let script = "agent-pipe claude --log-file - --response-fifo fifo --persistent";
    let mut live = Live::new(scratch.start_with_peer("claude-old", script));
    for (prompt, moment) in [
        ("slow 300", "turn.started"),
        ("slow 300", "text.delta"),
        ("run touch made", "permission.requested"),
    ] {
        live.prompt(prompt);
        live.until(moment);
        live.interrupt();
        assert_eq!(live.until("turn.finished")["status"], "interrupted", "{moment}");
    }
    live.prompt("say still here");
    assert_eq!(live.finish().exits(0).events().of("turn.finished")[3]["text"], "still here");
    assert!(!scratch.path("made").exists());
}

#[test]
#[ignore = "runs an old Claude Code"]
fn a_schema_is_put_in_words() {
    let scratch = Scratch::new();
    scratch.write("schema.json", r#"{"type":"object"}"#);
    let script = "agent-pipe claude --schema schema.json --timeout 60s";
    let events = play(&scratch, "claude-old", script, &[r#"say {"a":7}"#]).exits(0).events();
    assert_eq!(events.one("turn.finished")["output"]["a"], 7);
    assert!(events.notices("without end"));
}
