use hf_tests::{Scratch, Signal};
use serde_json::{Value, json};

use crate::agent_pipe::{harness, prompts, run};

fn saved(scratch: &Scratch) -> Vec<Value> {
    serde_json::from_str(&scratch.read("chat.json")).unwrap()
}

#[test]
fn completed_turns_are_saved_with_their_calls() {
    let scratch = Scratch::new();
    let flags = "--skip-permissions --history-file chat.json --save-history";
    run(&scratch, flags, prompts(&["run echo hi", "say lost\nfail", "say bye"])).exits(1);
    let messages = saved(&scratch);
    let id = &messages[1]["tool_calls"][0]["id"];
    let function = json!({"name": "execute", "arguments": r#"{"command":"echo hi"}"#});
    let expected = json!([
        {"role": "user", "content": "run echo hi"},
        {"role": "assistant", "content": null, "tool_calls": [{"id": id, "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": id, "content": "hi\n"},
        {"role": "assistant", "content": "tool said: hi"},
        {"role": "user", "content": "say bye"},
        {"role": "assistant", "content": "bye"},
    ]);
    assert_eq!(json!(messages), expected);
    assert!(scratch.sh("ls -l chat.json").stdout.starts_with("-rw-------"));
}

#[test]
fn what_the_file_held_is_kept_to_the_byte() {
    let scratch = Scratch::new();
    let held = r#"[ {"z":1.10,"role":"user","n":12345678901234567890123,"content":[{"type":"image_url"},{"type":"text","text":"\u00e9"}]}"#;
    scratch.write("chat.json", format!("\u{feff}{held}\r\n]\r\n"));
    run(&scratch, "--history-file chat.json --save-history", "say hi").succeeds();
    assert!(scratch.read("chat.json").starts_with(held));
    assert_eq!(saved(&scratch).len(), 3);
}

#[test]
fn the_agent_is_given_the_history_once_and_not_beside_resume() {
    let scratch = Scratch::new();
    let held =
        json!([{"role": "user", "content": [{"type": "text", "text": "I am Ada\nrun x @f"}]}])
            .to_string();
    scratch.write("chat.json", &held);
    let events =
        run(&scratch, "--history-file chat.json", prompts(&["echo", "echo"])).succeeds().events();
    let heard = events.summary("turn.finished", "text");
    assert!(
        heard[0].contains(r#"{"role":"user","content":"I am Ada\nrun x \u0040f"}"#),
        "{heard:?}"
    );
    assert_eq!(heard[1], "echo");
    assert_eq!(scratch.read("chat.json"), held);

    let flags = "--history-file chat.json --save-history --resume scripted-1 -n -p echo";
    run(&scratch, flags, "").succeeds().prints("echo\n");
    assert_eq!(saved(&scratch).len(), 3);
}

#[test]
fn an_unusable_history_is_status_2_and_is_left_alone() {
    let scratch = Scratch::new();
    for held in ["", "[", "{}", "[1]", r#"[{"content":"x"}]"#, r#"[{"role":"user","content":1}]"#] {
        scratch.write("chat.json", held);
        let run = run(&scratch, "--history-file chat.json --save-history", "say hi");
        assert_eq!(
            run.fails(2, "chat.json is not a JSON array of messages").events().all().len(),
            1
        );
        assert_eq!(scratch.read("chat.json"), held);
    }
    run(&scratch, "--history-file none.json", "say hi").fails(2, "cannot open none.json");
    run(&scratch, "--history-file no/folder.json --save-history", "say hi").fails(2, "cannot save");
}

#[test]
fn a_history_that_was_spoiled_meanwhile_is_reported_and_not_overwritten() {
    let scratch = Scratch::new();
    let mut live = harness(&scratch, "--persistent --history-file chat.json");
    live.until("session.started");
    scratch.write("chat.json", "notes");
    live.prompt("say hi");
    live.finish().fails(6, "cannot save the history").events();
    assert_eq!(scratch.read("chat.json"), "notes");
}

#[test]
fn the_file_is_whole_at_every_moment_and_after_a_kill() {
    let scratch = Scratch::new();
    let mut live = harness(&scratch, "--persistent --history-file chat.json");
    (0..200).for_each(|_| live.prompt("big 20000"));
    live.until("turn.finished");
    // Each read falls at some moment of a later save, as a kill would.
    let whole_turns = || {
        let count = saved(&scratch).len();
        assert!(count >= 2 && count.is_multiple_of(2), "{count} messages");
        count / 2
    };
    hf_tests::wait_until("twenty turns are saved", || whole_turns() >= 20);
    live.running.signal(Signal::KILL);
    scratch.wait_until_no_process_is_left();
    assert!(whole_turns() >= 20);
}

#[test]
fn a_request_body_keeps_its_shape_its_refusals_and_its_custom_calls() {
    let scratch = Scratch::new();
    let head = r#"{"model": "m", "messages": [
  {"role":"assistant","content":null,"refusal":"I will not."},
  {"role":"assistant","tool_calls":[{"id":"c","type":"custom","custom":{"name":"sql","input":"SELECT 1"}}]}"#;
    let tail = r#"], "seed": 18446744073709551617}"#;
    scratch.write("chat", format!("{head}\n{tail}\n"));
    let heard = run(&scratch, "--history-file chat --save-history -p echo", "").exits(0).stdout;
    assert!(heard.contains("I will not.") && heard.contains("SELECT 1"), "{heard}");
    let saved = scratch.read("chat");
    assert!(saved.starts_with(head) && saved.trim_end().ends_with(tail), "{saved}");
    let saved: serde_json::Value = saved.parse().unwrap();
    assert_eq!(saved["messages"][2]["content"], "echo");
}

#[test]
fn a_history_larger_than_a_record_is_read_back() {
    let scratch = Scratch::new();
    scratch.write("chat", format!(r#"[{{"role":"user","content":"a"}}]{}"#, " ".repeat(65 << 20)));
    run(&scratch, "--history-file chat", "say b").succeeds();
}
