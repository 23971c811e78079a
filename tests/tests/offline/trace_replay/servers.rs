//! Replaying servers, in each dialect.

use hf_tests::Scratch;

#[test]
fn each_dialect_gets_the_recorded_replies() {
    for dialect in ["harness", "jsonrpc", "mcp", "codex"] {
        let scratch = Scratch::new();
        let run = |tail| {
            scratch.sh_with(
                &format!("rpc-pipe --dialect {dialect} {tail}"),
                "effect {\"n\":1.50}\nother\n",
            )
        };
        let recorded = run("--trace t -- scripted-server").succeeds();
        run("-- trace-replay t").succeeds().prints(&recorded.stdout);
        assert_eq!(scratch.read("effects").lines().count(), 1);
    }
}

#[test]
fn ids_follow_the_live_run() {
    let scratch = Scratch::new();
    scratch.sh("echo 'a [1]' | rpc-pipe --dialect jsonrpc --trace t -- scripted-server").succeeds();
    let reply = scratch
        .sh(r#"echo '{"id":"mine","method":"a"}' | trace-replay t"#)
        .succeeds()
        .last_record();
    assert_eq!((&reply["id"], &reply["result"][0]), (&"mine".into(), &1.into()));
}

#[test]
fn another_method_or_an_early_end_is_status_1() {
    let scratch = Scratch::new();
    scratch
        .sh("printf 'a\\nb\\n' | rpc-pipe --dialect jsonrpc --trace t -- scripted-server")
        .succeeds();
    let sending = |methods| {
        scratch.sh(&format!(r#"printf '{{"id":1,"method":"%s"}}\n' {methods} | trace-replay t"#))
    };
    sending("a b").succeeds();
    sending("c").fails(1, "t: line 1: the trace has a, and the live run sent c").prints("");
    sending("a").fails(1, "the trace has b, and the live run ended");
    sending("a b c").fails(1, "no more calls, and the live run sent c");
}

#[test]
fn a_released_mcp_trace_plays_for_the_same_tool_alone() {
    let scratch = Scratch::new();
    let script = r#"rpc-pipe --dialect mcp -- trace-replay "$REPO"/tests/tests/offline/trace_replay/released/mcp.trace"#;
    let steps = |tool| format!("tools/call {{\"name\":\"{tool}\",\"arguments\":{{}}}}\nping\n");
    assert!(scratch.sh_with(script, steps("echo")).succeeds().stdout.contains("Echo: hi"));
    scratch
        .sh_with(script, steps("wipe"))
        .fails(5, "has tools/call echo, and the live run sent tools/call wipe");
}

#[test]
fn an_answer_to_the_server_must_be_the_recorded_one() {
    let scratch = Scratch::new();
    let run = |action, tail| {
        let hook = format!(r#"--on-request 'echo "{{\"action\":\"{action}\"}}"'"#);
        scratch.sh_with(
            &format!("rpc-pipe --dialect jsonrpc {hook} {tail}"),
            r#"ask {"method":"may"}"#,
        )
    };
    let recorded = run("accept", "--trace t -- scripted-server").succeeds();
    run("accept", "-- trace-replay t").succeeds().prints(&recorded.stdout);
    run("decline", "-- trace-replay t")
        .fails(5, r#"live run sent the answer {"action":"decline"}"#);
}

#[test]
fn plain_lines_play_in_a_held_process() {
    let scratch = Scratch::new();
    let run = |line, tail| {
        scratch.sh(&format!(
            "rpc-pipe open p --dialect none {tail} && echo {line} | rpc-pipe write p --close
             rpc-pipe wait p; rpc-pipe read p; rpc-pipe stop p"
        ))
    };
    let outcome = |run: hf_tests::Run| {
        let records = run.records();
        (records[0]["exit_code"].as_i64().unwrap(), records[1]["text"].as_str().unwrap().to_owned())
    };
    assert_eq!(outcome(run("hello", "--trace t -- tr a-z A-Z")), (0, "HELLO\n".into()));
    assert_eq!(outcome(run("hello", "-- trace-replay t")), (0, "HELLO\n".into()));
    assert_eq!(outcome(run("other", "-- trace-replay t")), (1, String::new()));
}

#[test]
fn a_language_server_is_framed_and_its_root_follows() {
    let scratch = Scratch::new();
    scratch.write(
        "t",
        r#"{"dir":"send","ms":0,"cwd":"/old dir","frame":{"id":0,"method":"initialize","params":{"rootUri":"file:///old%20dir"}}}
{"dir":"recv","ms":0,"frame":{"jsonrpc":"2.0","id":0,"result":{"capabilities":{}}}}
{"dir":"send","ms":0,"frame":{"method":"initialized","params":{}}}
{"dir":"send","ms":0,"frame":{"id":1,"method":"workspace/symbol"}}
{"dir":"recv","ms":0,"frame":{"jsonrpc":"2.0","id":1,"result":["file:///old%20dir/é.c"]}}
{"dir":"send","ms":0,"frame":{"id":2,"method":"shutdown"}}
{"dir":"recv","ms":0,"frame":{"jsonrpc":"2.0","id":2,"result":null}}
{"dir":"send","ms":0,"frame":{"method":"exit"}}
"#,
    );
    let run = scratch.sh("mkdir 'new dir'; cd 'new dir'; echo workspace/symbol | rpc-pipe --dialect lsp -- trace-replay ../t");
    assert_eq!(
        run.succeeds().last_record()["result"][0],
        format!("file://{}/new%20dir/é.c", scratch.root().display())
    );

    // A server that was too slow to answer `shutdown` did not fail the recorded run either.
    scratch.sh(r#"grep -v '"id":2,"result"' t >slow; ! cmp -s t slow"#).succeeds();
    scratch.sh("echo workspace/symbol | rpc-pipe --dialect lsp -- trace-replay slow").succeeds();
}
