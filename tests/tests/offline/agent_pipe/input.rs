use hf_tests::Scratch;

use crate::agent_pipe::{prompts, run};

fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

#[track_caller]
fn prompts_seen(flags: &str, stdin: impl Into<Vec<u8>>) -> Vec<String> {
    run(&Scratch::new(), flags, stdin).succeeds().events().summary("turn.started", "prompt")
}

#[test]
fn a_prompt_reads_the_same_however_it_was_saved() {
    let forms = [
        "one é\n\ntwo".into(),
        "\u{feff}one é\r\n\r\ntwo\r\n".into(),
        utf16("one é\r\n\r\ntwo\r\n"),
    ];
    for saved in forms {
        assert_eq!(prompts_seen("", saved), ["one é\n\ntwo"]);
    }
    assert_eq!(prompts_seen("", "-a\r\n+a\n end\n"), ["-a\r\n+a\n end"]);
    run(&Scratch::new(), "", b"caf\xe9".to_vec())
        .fails(6, "stdin: line 1: not valid text")
        .events();
}

#[test]
fn control_lines_read_the_same_however_they_were_saved() {
    let pretty = "\r\n{\r\n  \"type\": \"prompt\",\r\n  \"text\": \"a\"\r\n}\r\n{\"type\":\"prompt\",\"text\":\"b\"}";
    for saved in [prompts(&["a", "b"]).into_bytes(), pretty.into(), utf16(pretty)] {
        assert_eq!(prompts_seen("", saved), ["a", "b"]);
    }
}

#[test]
fn other_json_is_a_prompt_and_input_pins_the_choice() {
    let (data, control) = (r#"{"type":"object"}"#, prompts(&["a"]));
    assert_eq!(prompts_seen("", data), [data]);
    assert_eq!(prompts_seen("--input text", control.as_str()), [control.trim_end()]);
    run(&Scratch::new(), "--input jsonl", "hello").fails(6, "line 1: not a control line").events();
}

#[test]
fn prompt_files_are_joined_and_leave_stdin_alone() {
    let scratch = Scratch::new();
    scratch.write("a", "first\n");
    scratch.write("b", "second\n");
    let left_open =
        scratch.start("agent-pipe --prompt-file a --prompt-file b acp -- scripted-agent");
    assert_eq!(
        left_open.wait().succeeds().events().one("turn.started")["prompt"],
        "first\n\nsecond"
    );
    let with_stdin = run(&scratch, "--prompt-file - --prompt-file a", "piped").succeeds();
    assert_eq!(with_stdin.events().one("turn.started")["prompt"], "piped\n\nfirst");
    run(&scratch, "--prompt-file none", "").fails(2, "cannot open none").events();
}

#[test]
fn print_appends_stdin_unless_told_not_to() {
    let scratch = Scratch::new();
    run(&scratch, "-p echo", "data\n").succeeds().prints("echo\n\ndata\n");
    scratch.start("agent-pipe -n -p echo acp -- scripted-agent").wait().succeeds().prints("echo\n");
}

#[test]
fn print_says_that_it_waits_for_a_silent_stdin() {
    let scratch = Scratch::new();
    let mut running = scratch.start("agent-pipe -p echo acp -- scripted-agent");
    assert!(running.read_stderr_line().contains("waiting for stdin"));
    running.send("late");
    running.finish().succeeds().prints("echo\n\nlate\n");
}

#[test]
fn empty_input_starts_nothing() {
    let scratch = Scratch::new();
    scratch.sh_with("agent-pipe acp -- touch started", " \n").fails(6, "empty").events();
    scratch.sh("agent-pipe --allow-empty acp -- touch started").succeeds().events();
    assert!(!scratch.path("started").exists());
    run(&scratch, "--input jsonl", "").fails(6, "no prompt").events();
    run(&scratch, "--input jsonl --allow-empty", "").succeeds().events();
}

#[test]
fn an_earlier_stages_failure_is_passed_on_and_not_to_a_model() {
    let record = r#"{"id":null,"error":{"code":"timeout","message":"late","source":"rpc-pipe","exit_code":124}}"#;
    let events = run(&Scratch::new(), "", format!("{{}}\n{record}\n"))
        .fails(124, "rpc-pipe failed: late")
        .events();
    assert_eq!(events.types(), ["session.finished"]);
}
