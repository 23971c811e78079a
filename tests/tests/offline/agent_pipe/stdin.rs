//! One stage feeding the next.

use hf_tests::Scratch;

use crate::agent_pipe::run;

const NEXT: &str = "agent-pipe acp --prompt Go --require-stdin -- touch started";

#[test]
fn no_kind_of_failure_starts_the_next_agent() {
    let scratch = Scratch::new();
    for (stage, status) in [
        ("true", 6),
        ("echo fail | agent-pipe acp -- scripted-agent", 1),
        ("echo fail | agent-pipe acp -- scripted-agent | result-validate --turn", 6),
        ("echo ok | agent-pipe acp -- scripted-agent | sed '$d'", 5),
        (r#"printf '%s\n' '{"id":1,"error":{"code":1,"message":"no"}}' '{"id":2,"result":1}'"#, 1),
    ] {
        scratch.sh(&format!("{stage} | {NEXT}")).exits(status).events();
    }
    scratch.sh(&format!("{NEXT} </dev/null")).fails(6, "stdin is empty");
    scratch.sh("echo x | agent-pipe acp --bogus | agent-pipe acp -- touch started").exits(2);
    assert!(!scratch.path("started").exists());
}

#[test]
fn required_stdin_joins_any_prompt() {
    let scratch = Scratch::new();
    scratch.write("task", "first");
    for flags in ["--prompt first", "--prompt-file task"] {
        let run = run(&scratch, &format!("{flags} --require-stdin"), "second").succeeds();
        assert_eq!(run.events().one("turn.started")["prompt"], "first\n\nsecond");
    }
}

#[test]
fn an_empty_pipe_and_unread_data_each_get_a_warning() {
    let scratch = Scratch::new();
    scratch.write("task", "say a");
    let warns =
        |flags, stdin, words| run(&scratch, flags, stdin).succeeds().events().notices(words);
    assert!(warns("--prompt a", "", "empty pipe"));
    assert!(!warns("--prompt a -n", "", "empty pipe"));
    assert!(!warns("--prompt-file task", "", "not read"));
    for (flags, is_warned) in [("", true), ("-n", false)] {
        let script = format!(
            "{{ echo data; : >sent; }} | {{ until [ -e sent ]; do sleep 0.01; done; rm sent; \
             agent-pipe acp {flags} --prompt-file task -- scripted-agent; }}"
        );
        assert_eq!(scratch.sh(&script).succeeds().events().notices("not read"), is_warned);
    }
}

#[test]
fn prompt_is_the_first_turn_of_a_persistent_run() {
    let scratch = Scratch::new();
    let mut live = crate::agent_pipe::harness(&scratch, "--persistent --prompt 'say a'");
    live.prompt("say b");
    assert_eq!(live.finish().succeeds().events().summary("turn.finished", "text"), ["a", "b"]);
}
