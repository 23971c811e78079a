use hf_tests::{Events, Live, Scratch};
use serde_json::json;

use crate::agent_pipe::run;

#[test]
fn a_turn_with_thinking_text_and_a_tool() {
    let prompt = "think hmm\nsay one moment\nrun echo hi\n";
    let events = run(&Scratch::new(), "--skip-permissions", prompt).succeeds().events();
    let expected = "session.started turn.started thinking.delta text.delta text.delta message.finished \
                    tool.started permission.requested permission.resolved tool.finished text.delta \
                    message.finished turn.finished session.finished";
    assert_eq!(events.types().join(" "), expected);
    assert_eq!(events.one("turn.started")["prompt"], prompt.trim_end());
    assert_eq!(events.summary("tool.finished", "status output"), ["ok hi\n"]);
    assert_eq!(events.summary("turn.finished", "status text"), ["completed tool said: hi"]);
    assert_eq!(
        events.one("turn.finished")["usage"],
        json!({"input_tokens": 10, "output_tokens": 5})
    );
}

#[test]
fn print_shows_the_answer_alone() {
    let scratch = Scratch::new();
    run(&scratch, "-n -p 'say hello there'", "").succeeds().prints("hello there\n");
    run(&scratch, "-p fail", "").fails(1, "scripted failure").prints("");
}

#[test]
fn the_status_follows_the_protocols_word() {
    for (prompt, code, status, cause) in [
        ("fail", 1, "failed", "turn 1 failed: scripted failure"),
        ("stop max_tokens", 1, "failed", "max_tokens"),
        ("stop whatever", 5, "unknown", "whatever"),
        (
            "say done\nexit 0",
            5,
            "unknown",
            "scripted-agent exited with status 0 before the turn ended",
        ),
    ] {
        let run = run(&Scratch::new(), "", prompt).fails(code, cause);
        assert_eq!(run.stderr.lines().count(), 1);
        assert_eq!(run.events().one("turn.finished")["status"], status);
    }
}

#[test]
fn events_leave_while_the_turn_runs() {
    let scratch = Scratch::new();
    let mut live = Live::new(scratch.start("agent-pipe acp -- scripted-agent"));
    live.prompt("say early\nhang");
    assert_eq!(live.until("text.delta")["text"], "early");
    live.interrupt();
    live.finish().fails(1, "turn 1 was interrupted").events();
}

#[test]
fn stray_output_and_half_a_surrogate_pair_lose_nothing() {
    let notice = r#"{"method":"session/update","params":{"sessionId":"scripted-x","update":{"sessionUpdate":"agent_message_chunk","content":{"text":"a\ud83d"}}}}"#;
    let prompt =
        format!("raw Loaded credentials.\nraw {{\"method\":\"new\"}}\nraw {notice}\nsay b");
    let events = run(&Scratch::new(), "--resume scripted-x", prompt).succeeds().events();
    assert!(events.notices("the agent printed: Loaded credentials."));
    assert_eq!(events.one("turn.finished")["text"], "a\u{fffd}b");
}

#[test]
fn a_frame_that_cannot_be_used_ends_the_wait_at_once() {
    for (frame, status, cause) in [
        (r#"{"jsonrpc":"2.0","meth"#, 6, "broken frame"),
        (r#"{"jsonrpc":"2.0","id":null,"error":{"message":"Parse error"}}"#, 5, "Parse error"),
        (r#"{"jsonrpc":"2.0","id":3}"#, 5, "no result and no error"),
    ] {
        let run = run(&Scratch::new(), "", format!("raw {frame}\nhang")).fails(status, cause);
        assert_eq!(run.events().one("turn.finished")["status"], "unknown");
    }
}

#[test]
fn a_reply_that_can_be_read_is_read() {
    for reply in [
        r#"{"id":3.0,"result":{"stopReason":"end_turn"}}"#,
        r#"[{"id":3,"result":{"stopReason":"end_turn"}}]"#,
        r#"{"id":3,"result":{"stopReason":"end_turn","speed":NaN}}"#,
        "\u{feff}{\"id\":3,\"result\":{\"stopReason\":\"end_turn\"}}",
        "\x1b]0;busy\x07{\"id\":3,\"result\":{\"stopReason\":\"end_turn\"}}",
    ] {
        let run = run(&Scratch::new(), "", format!("say whole\nraw {reply}\nhang")).succeeds();
        assert_eq!(run.events().one("turn.finished")["text"], "whole");
    }
}

#[test]
fn a_turn_in_which_nothing_happened_is_no_success() {
    let run = run(&Scratch::new(), "", "stop end_turn").fails(1, "no text, no tool call");
    assert_eq!(run.events().summary("turn.finished", "status reason"), ["failed model"]);
}

#[test]
fn a_frame_behind_output_without_a_newline_is_no_success() {
    let scratch = Scratch::new();
    run(&scratch, "", r#"raw Loading...{"jsonrpc":"2.0","method":"session/update"}"#)
        .fails(6, "broken frame");
    run(&scratch, "", r#"raw settings: {"theme":"dark"}"#).succeeds();
}

#[test]
fn limits_are_named() {
    let scratch = Scratch::new();
    run(&scratch, "--max-record 1KiB", "flood 1000").fails(6, "message is longer").events();
    run(&scratch, "--max-record 1KiB", "big 2000").fails(6, "1 KiB (--max-record)").events();
    run(&scratch, "", format!("raw {{\"id\":{}{}}}", "[".repeat(9999), "]".repeat(9999)))
        .fails(6, "128 levels")
        .events();
}

#[test]
fn resume_continues_and_an_unknown_session_says_what_to_do() {
    let scratch = Scratch::new();
    let events = run(&scratch, "--resume scripted-7 --model m", "history").succeeds().events();
    assert_eq!(events.summary("session.started", "session model"), ["scripted-7 m"]);
    assert_eq!(events.summary("text.delta", "text"), ["2"]);
    let unknown =
        run(&scratch, "--resume nope", "history").fails(1, "cannot resume nope: Session not found");
    assert_eq!(unknown.events().types(), ["session.finished"]);
}

#[test]
fn a_leading_slash_or_dollar_is_not_sent_to_an_acp_agent_unless_expanded() {
    let scratch = Scratch::new();
    for prompt in ["/about", " $about"] {
        run(&scratch, "--trace trace", prompt).fails(1, "--expand").events();
        assert!(!scratch.read("trace").contains("about"));
    }
    run(&scratch, "--expand", "/about").succeeds();
}

#[test]
fn the_trace_has_both_directions_and_is_private() {
    let scratch = Scratch::new();
    run(&scratch, "--trace trace", "say hi").succeeds();
    let directions: Vec<_> =
        scratch.records("trace").iter().map(|record| record["dir"].clone()).collect();
    assert_eq!(directions, ["send", "recv", "send", "recv", "send", "recv", "recv"]);
    assert!(scratch.sh("ls -l trace").stdout.starts_with("-rw-------"));
}

#[test]
fn the_agent_works_in_the_given_directory_and_paths_stay_ours() {
    let scratch = Scratch::new();
    scratch.write("sub/here", "inside");
    scratch.write("agent", "#!/bin/sh\nexec scripted-agent\n");
    let script =
        "chmod +x agent; agent-pipe -C sub --trace trace --skip-permissions acp -- ./agent";
    let events = scratch.sh_with(script, "run cat here").succeeds().events();
    assert_eq!(events.one("turn.finished")["text"], "tool said: inside");
    assert_eq!(events.one("permission.requested")["cwd"], json!(scratch.path("sub")));
    assert!(scratch.path("trace").exists());
}

/// Stands in for Gemini CLI, which drops what does not fit a pipe.
const GEMINI: &str = r#"
test -f /dev/fd/1 || exit 0
prompt=$(cat)
echo '{"type":"init"}'
echo 'Attempt 1 failed with status 500. Retrying with backoff...' >&2
printf '{"type":"message","role":"assistant","content":"%s"}\n' "$prompt"
echo '{"type":"result","status":"success"}'
"#;

#[test]
fn gemini_writes_to_a_file_and_takes_a_long_prompt_on_stdin() {
    let (scratch, prompt) = (Scratch::new(), "x".repeat(2 << 20));
    scratch.write("gemini.sh", GEMINI);
    let run =
        scratch.sh_with("agent-pipe gemini -- sh gemini.sh | cat", prompt.as_str()).succeeds();
    let events = Events::parse(&run.stdout);
    assert!(events.one("turn.finished")["text"] == prompt);
    assert!(events.notices("Retrying with backoff"));
}

#[test]
fn an_acp_tools_raw_output_is_its_output_and_a_question_is_not() {
    let scratch = Scratch::new();
    let content = |text: &str| serde_json::json!([{"type": "content", "content": {"type": "text", "text": text}}]);
    let question = serde_json::json!({"id": "q", "method": "session/request_permission", "params": {
        "toolCall": {"toolCallId": "a", "kind": "execute", "rawInput": {"command": "date"}, "content": content("May I?")},
        "options": [{"optionId": "yes", "name": "Yes", "kind": "allow_once"}],
    }});
    for (text, raw, expected) in [
        (None, r#"{"stdout":"Tuesday","exit_code":0}"#, "Tuesday"),
        (None, r#"{"rows":[7]}"#, r#"{"rows":[7]}"#),
        (None, "null", ""),
        (Some("[image]"), "null", "[image]"),
        (Some("1 row"), r#"{"rows":[7]}"#, "1 row\n{\"rows\":[7]}"),
        (Some("```\nTuesday\n```"), r#""Tuesday""#, "```\nTuesday\n```"),
    ] {
        let content = match text {
            Some("[image]") => {
                serde_json::json!([{"type": "content", "content": {"type": "image", "data": ""}}])
            }
            text => text.map(content).unwrap_or_default(),
        };
        let update = format!(
            r#"{{"method":"session/update","params":{{"update":{{"sessionUpdate":"tool_call_update","toolCallId":"a","status":"completed","content":{content},"rawOutput":{raw}}}}}}}"#
        );
        let prompt = format!("raw {question}\npause 300\nraw {update}\nsay done");
        let events =
            scratch.sh_with("agent-pipe acp --skip-permissions -- scripted-agent", prompt).events();
        assert_eq!(events.one("tool.finished")["output"].as_str().unwrap_or_default(), expected);
    }
}

#[test]
fn a_comment_in_geminis_settings_drops_no_exclusion() {
    let scratch = Scratch::new();
    scratch.write(
        ".gemini/settings.json",
        "{ // no shell\n\"tools\":{\"exclude\":[\"run_shell_command\"]}}",
    );
    scratch.write_program(
        "gemini",
        r#"for word; do case $word in --admin-policy=*) cat "${word#*=}" ;; esac; done >policy"#,
    );
    scratch.sh("HOME=$PWD/home agent-pipe gemini -n --prompt go --skip-permissions -- bin/gemini");
    assert!(scratch.read("policy").contains("run_shell_command"));
}
