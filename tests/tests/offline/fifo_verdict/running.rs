//! `fifo-verdict -- AGENT...`, over agent-pipe and the scripted agent.

use hf_tests::{Run, Scratch, Signal, wait_until};
use serde_json::json;

use crate::fifo_verdict::{FINISHED, STARTED};

const AGENT: &str = "agent-pipe acp -- scripted-agent";
const RULES: &str = "--allow 'run:echo *' --allow write:yes";
const PROMPT: &str = "run echo once >> yes\nrun echo once >> no\n";

fn decisions(run: &Run) -> Vec<String> {
    run.events().summary("permission.resolved", "decision")
}

#[test]
fn the_allowed_call_happens_once_and_the_denied_one_never() {
    let scratch = Scratch::new();
    let script =
        format!("mkdir tmp; TMPDIR=$PWD/tmp fifo-verdict {RULES} --audit-file audit -- {AGENT}");
    let run = scratch.sh_with(&script, PROMPT).succeeds();
    assert_eq!(decisions(&run), ["allow", "deny"]);
    assert_eq!((scratch.read("yes"), scratch.path("no").exists()), ("once\n".into(), false));
    let mut denial = scratch.records("audit").remove(1);
    assert!(run.stdout.contains(denial["id"].take().as_str().unwrap()));
    assert!(
        denial["time"].take().as_str().unwrap().ends_with('Z') && denial["tool"].take().is_string()
    );
    let expected = json!({
        "time": null, "id": null, "tool": null, "kind": "run", "cwd": scratch.root(), "command": "echo once >> no", "decision": "deny",
        "reason": "writing `no` is not allowed; the rule `write:no` would allow it", "cause": "default", "by": "policy",
    });
    assert_eq!(denial, expected);
    scratch.sh("ls -A tmp").prints("");
    scratch.assert_no_process_is_left();
}

#[test]
fn a_kept_log_is_what_was_printed_and_may_be_reused() {
    let scratch = Scratch::new();
    let script = format!("fifo-verdict {RULES} --log-file log -- {AGENT}");
    let printed = [(); 2].map(|()| scratch.sh_with(&script, PROMPT).succeeds().stdout);
    assert_eq!(
        (scratch.read("log"), scratch.read("yes")),
        (printed.concat(), "once\nonce\n".into())
    );
}

#[test]
fn fail_on_deny_shows_in_the_last_event() {
    let scratch = Scratch::new();
    let script = format!("fifo-verdict {RULES} --fail-on-deny -- {AGENT}");
    let last = scratch.sh_with(&script, PROMPT).fails(4, "1 request was denied").last_record();
    assert_eq!((&last["type"], &last["exit_code"]), (&"session.finished".into(), &4.into()));
    scratch.sh_with(&script, "run echo a").succeeds();
    scratch.sh_with(&script, "run rm a\nexit 0").exits(5);
    let stopped = "fifo-verdict --allow 'run:*' --fail-on-deny -- agent-pipe acp --hard-stop 'run:true' -- scripted-agent";
    scratch.sh_with(stopped, "run true").exits(4);
}

#[test]
#[cfg(target_os = "linux")]
fn nothing_is_allowed_without_its_audit_record() {
    let scratch = Scratch::new();
    let script = format!("fifo-verdict {RULES} --audit-file /dev/full -- {AGENT}");
    let run = scratch
        .sh_with(&script, "run echo a > yes\nrun echo b > yes")
        .fails(6, "could not be audited");
    assert_eq!(
        (decisions(&run), &run.last_record()["exit_code"]),
        (vec!["deny".into(); 2], &6.into())
    );
    assert!(!scratch.path("yes").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn an_ask_with_nobody_to_ask_is_denied() {
    let scratch = Scratch::new();
    let run = scratch
        .sh_with(&format!("setsid -w fifo-verdict --ask 'run:*' -- {AGENT}"), "run touch no")
        .succeeds();
    assert!(run.stdout.contains("there is no terminal or --decider to ask"), "{}", run.stdout);
    assert_eq!(decisions(&run), ["deny"]);
}

#[test]
fn when_the_gate_is_stopped_nothing_proceeds_and_nothing_is_left() {
    for signal in [Signal::KILL, Signal::TERM] {
        let scratch = Scratch::new();
        let script = format!(
            "TMPDIR=$PWD exec fifo-verdict --ask 'run:*' --decider 'touch asked; sleep 600' -- {AGENT}"
        );
        let gate = scratch.start(&script).feed("run touch no".into());
        wait_until("the request is open", || scratch.path("asked").exists());
        gate.signal(signal);
        let run = gate.wait();
        assert_eq!(run.signal, Some(signal.as_raw()));
        if signal == Signal::TERM {
            assert_eq!(
                (&run.last_record()["type"], &run.last_record()["exit_code"]),
                (&"session.finished".into(), &143.into())
            );
        }
        scratch.wait_until_no_process_is_left();
        assert!(!scratch.path("no").exists());
    }
}

#[test]
fn a_closed_stdout_ends_the_run_quietly() {
    let scratch = Scratch::new();
    scratch.sh_with(&format!("fifo-verdict -- {AGENT} | head -n 1"), "hang").succeeds();
    scratch.assert_no_process_is_left();
}

#[test]
fn a_flood_passes_whole_through_a_slow_reader() {
    let scratch = Scratch::new();
    let script = format!(
        "fifo-verdict {RULES} --log-file log -- {AGENT} | while IFS= read -r line; do printf '%s\\n' \"$line\"; done > out; cmp out log"
    );
    scratch.sh_with(&script, "flood 6000\nrun echo a > yes").succeeds();
    assert_eq!(scratch.read("yes"), "a\n");
}

#[test]
fn the_channel_goes_before_the_first_dashes_or_in_its_placeholders() {
    let scratch = Scratch::new();
    scratch.write("agent", r#"echo "$@" | sed 's|/[^ ]*/||g' > words"#);
    for (given, expected) in [
        ("a -- b -- c", "a --log-file events.jsonl --response-fifo verdicts -- b -- c\n"),
        ("a", "a --log-file events.jsonl --response-fifo verdicts\n"),
        ("--out={log} {fifo} -- b", "--out=events.jsonl verdicts -- b\n"),
    ] {
        scratch.sh(&format!("fifo-verdict -- sh agent {given}")).exits(5);
        assert_eq!(scratch.read("words"), expected);
    }
}

#[test]
fn no_success_is_reported_that_the_log_and_the_exit_do_not_both_show() {
    let scratch = Scratch::new();
    scratch.write("started", format!("{STARTED}\n"));
    scratch.write("whole", format!("{STARTED}\n{FINISHED}\n"));
    scratch.write("failed", FINISHED.replace(":0", ":124"));
    for (agent, code, cause) in [
        ("cat started > $0", 5, "does not show that the run finished"),
        ("cat started > $0; kill -KILL $$", 137, "SIGKILL"),
        ("cat whole > $0; echo last words >&2; exit 3", 3, "last words"),
        ("cat failed > $0", 124, "status 124"),
    ] {
        let last = scratch
            .sh(&format!("fifo-verdict -- sh -c '{agent}' {{log}} {{fifo}}"))
            .fails(code, cause)
            .last_record();
        assert_eq!((&last["type"], &last["exit_code"]), (&"session.finished".into(), &code.into()));
    }
    assert_eq!(
        scratch.sh("fifo-verdict -- no-such-agent").fails(127, "not found").last_record()["error"]
            ["exit_code"],
        127
    );
    scratch.sh("fifo-verdict -- agent-pipe acp --no-such-flag").fails(2, "--no-such-flag");
}

#[test]
fn an_attached_gate_ends_when_agent_pipe_is_killed() {
    let scratch = Scratch::new();
    let mut gate = scratch
        .start(&format!("fifo-verdict {RULES} --response-fifo fifo --log-file log --grace 50ms"));
    let mut agent = scratch.start(
        "exec agent-pipe acp --persistent --log-file log --response-fifo fifo -- scripted-agent",
    );
    agent.send_line(&json!({"type": "prompt", "text": PROMPT}).to_string());
    while gate.read_record()["type"] != "turn.finished" {}
    agent.signal(Signal::KILL);
    gate.finish().exits(5);
    assert_eq!(scratch.read("yes"), "once\n");
}

#[test]
fn the_agents_failure_is_told_once_with_its_stderr() {
    let scratch = Scratch::new();
    let script = "fifo-verdict -- agent-pipe acp -- sh -c 'echo boom >&2; exit 3'";
    let told = "fifo-verdict: sh exited with status 3 before it was ready\n  | boom\n";
    assert_eq!(scratch.sh_with(script, "hi").exits(1).stderr, told);
    let failed = scratch.sh_with(&format!("fifo-verdict -- {AGENT}"), "fail").exits(1);
    assert_eq!(failed.stderr, "fifo-verdict: turn 1 failed: scripted failure\n");
}

#[test]
fn a_prompt_is_text_whatever_flag_or_placeholder_it_spells() {
    let scratch = Scratch::new();
    let prompts = [
        "-pthread",
        "-C",
        "--skip-permissions",
        "--",
        "say {log}",
        "run touch no\nsay {log} {fifo}",
    ];
    for wrapper in ["", "env -u HARNESS_FILTERS_GATE"] {
        for prompt in prompts {
            let agent = format!("agent-pipe acp -n --prompt='{prompt}' -- scripted-agent");
            let agent = if prompt == "--" { agent } else { agent.replace("t='", "t '") };
            let run = scratch.sh(&format!("fifo-verdict -- {wrapper} {agent}")).succeeds();
            assert_eq!(run.events().summary("turn.started", "prompt"), [prompt]);
            assert_eq!(decisions(&run).len(), usize::from(prompt.starts_with("run")));
        }
    }
    assert!(!scratch.path("no").exists());
}

#[test]
fn an_agent_pipe_that_a_gate_started_never_runs_ungated() {
    let scratch = Scratch::new();
    // The script takes none of the flags that it is given.
    let gated = |flags: &str| {
        scratch.write("agent", format!("agent-pipe acp {flags} -- scripted-agent"));
        scratch.sh_with("fifo-verdict --audit-file audit -- sh agent", "run touch no")
    };
    gated("").succeeds();
    gated("--log-file '{log}' --response-fifo '{fifo}'").succeeds();
    assert_eq!(scratch.records("audit").len(), 2);
    gated("--skip-permissions").fails(2, "would never ask");
    gated("--log-file log --response-fifo fifo").fails(2, "give --log-file to the gate");
    let orphan =
        "HARNESS_FILTERS_GATE=gone/verdicts agent-pipe acp --skip-permissions -- scripted-agent";
    scratch.sh_with(orphan, "run touch no").fails(2, "cannot reach the gate");
    assert!(!scratch.path("no").exists());
}

#[test]
fn a_verdicts_grounds_are_data_in_the_events_and_the_audit_file() {
    let scratch = Scratch::new();
    let rules = "--allow 'run:echo *' --deny 'run:rm *' --ask run:true --decider false";
    let script = format!("fifo-verdict {rules} --audit-file audit -- {AGENT}");
    let prompt = "run echo\nrun rm would allow\nrun ls\nrun true\nrun echo > audit";
    let run = scratch.sh_with(&script, prompt).succeeds();
    let expected = [
        json!({"cause": "rule", "rule": "run:echo *", "by": "policy"}),
        json!({"cause": "rule", "rule": "run:rm *", "by": "policy"}),
        json!({"cause": "default", "by": "policy"}),
        json!({"cause": "rule", "rule": "run:true", "by": "decider"}),
        json!({"cause": "protected", "by": "policy"}),
    ];
    let mut logged = run.records();
    logged.retain(|event| event["type"] == "permission.resolved");
    assert!(logged.iter().map(|event| &event["grounds"]).eq(&expected), "{logged:?}");
    let audited = scratch.records("audit");
    assert!(audited.iter().map(|it| &it["cause"]).eq(expected.iter().map(|it| &it["cause"])));
}

#[test]
fn a_pipeline_tells_a_failure_once_on_each_stderr() {
    let scratch = Scratch::new();
    let gate = format!("fifo-verdict -- {AGENT}");
    for (script, cause) in [
        (format!("{gate} | event-render"), "scripted failure"),
        (format!("{gate} 2>/dev/null | event-render"), "scripted failure"),
        (format!("{gate} 2>/dev/null >log; event-render log"), "scripted failure"),
        (format!("{AGENT} | result-validate --turn"), "scripted failure"),
        ("fifo-verdict --allow nonsense -- true | event-render".into(), "nonsense"),
    ] {
        let run = scratch.sh_with(&script, "fail");
        let told = run.stderr.lines().filter(|line| line.contains(cause)).count();
        assert!(run.code != 0 && told == 1, "{script}: {}", run.stderr);
    }
}
