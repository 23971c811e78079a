//! `trace-replay`, in the place of agents and of servers.

mod agents;
mod servers;

use hf_tests::Scratch;

#[test]
fn what_is_no_single_run_of_a_trace_is_refused() {
    let scratch = Scratch::new();
    scratch.sh("trace-replay missing").fails(2, "cannot open missing").prints("");
    scratch.sh("trace-replay -").fails(2, "must be a file");
    scratch.sh(": > empty; trace-replay empty").fails(6, "empty");
    scratch.sh("echo hi | agent-pipe acp -- scripted-agent > log").succeeds();
    scratch.sh("trace-replay log").fails(6, "not a record of a trace");

    scratch
        .sh("for m in one two; do echo $m | rpc-pipe --trace t -- scripted-server; done")
        .succeeds();
    scratch.sh("trace-replay t").fails(2, "t holds 2 run(s)");
    scratch.sh("trace-replay --run 3 t").fails(2, "--run 1 to 2");
    scratch.sh("echo two | rpc-pipe -- trace-replay --run 2 t").succeeds();
    scratch.sh(r#"for n in 1 2; do cat "$REPO"/tests/tests/offline/trace_replay/released/claude.trace; done > old"#);
    scratch.sh("trace-replay old").fails(2, "old holds 2 run(s)");
}

#[test]
fn the_words_after_the_trace_are_not_ours() {
    let scratch = Scratch::new();
    scratch
        .write("t", r#"{"dir":"recv","ms":0,"cwd":"/w","version":"9.9 (Agent)","text":"hello"}"#);
    scratch.sh("trace-replay t --help --run 7 -- -x").succeeds().prints("hello\n");
    scratch.sh("trace-replay t --version").succeeds().prints("9.9 (Agent)\n");
}

#[test]
fn a_live_run_that_ends_early_fails() {
    let scratch = Scratch::new();
    let prompt = r#"{"type":"prompt","text":"say a"}"#;
    for (tool, child, step) in [
        ("rpc-pipe", "scripted-server", "m"),
        ("rpc-pipe --dialect mcp", "scripted-mcp", "tools/list"),
        ("agent-pipe acp", "scripted-agent", prompt),
    ] {
        let twice = format!("{step}\n{step}\n");
        scratch.sh_with(&format!("rm -f t; {tool} --trace t -- {child}"), &*twice).succeeds();
        let replay = format!("{tool} -- trace-replay t");
        scratch.sh_with(&replay, twice).succeeds();
        scratch.sh_with(&replay, step).fails(1, "and the live run ended");
    }
}
