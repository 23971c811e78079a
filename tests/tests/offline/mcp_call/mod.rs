//! `mcp-call` against the scripted MCP server.

mod config;

use hf_tests::{Run, Scratch, machine_has};
use serde_json::{Value, json};

#[track_caller]
fn call(scratch: &Scratch, words: &str) -> Run {
    scratch.sh(&format!("rm -f trace; mcp-call --trace trace {words} -- scripted-mcp"))
}

/// Has the server answer with `result`.
#[track_caller]
fn giving(scratch: &Scratch, flags: &str, result: Value) -> Run {
    call(scratch, &format!("{flags} give result:='{result}'"))
}

#[test]
fn every_tool_on_every_page_is_listed_with_its_parameters() {
    let scratch = Scratch::new();
    let echo = "echo text=STRING [count=INTEGER|NULL] [on=BOOLEAN] [list=ARRAY] [size=s|2] [loop=ANY]  # Says it back";
    call(&scratch, "").succeeds().prints(&format!("{echo}\ngive\nask\nslow\nsilent\ngrow\n"));
    assert_eq!(call(&scratch, "--json").succeeds().records()[5]["name"], "grow");
    scratch.sh("mcp-call -- scripted-mcp circling").fails(6, "repeats a cursor").prints("");
}

#[test]
fn arguments_are_typed_as_the_schema_says() {
    let scratch = Scratch::new();
    scratch.write("file", "é\n");
    for (words, sent) in [
        (
            "text=007 count=3 on=true 'list=[1, 2]' size=2",
            json!({"text": "007", "count": 3, "on": true, "list": [1, 2], "size": 2}),
        ),
        (
            "text=a=b@c count=null size=s loop=1",
            json!({"text": "a=b@c", "count": null, "size": "s", "loop": "1"}),
        ),
        ("text@file count@- <<END\n4\nEND\n#", json!({"text": "é\n", "count": 4})),
        (r#"text:='{"@get":".x"}' on:=1"#, json!({"text": {"@get": ".x"}, "on": 1})),
    ] {
        let run = scratch
            .sh(&format!("f() {{ mcp-call echo \"$@\" -- scripted-mcp stateless; }}; f {words}"));
        assert_eq!(run.succeeds().last_record(), sent);
    }
}

#[test]
fn a_mistake_is_named_and_no_call_is_sent() {
    let scratch = Scratch::new();
    for (words, cause) in [
        ("ecko", "no tool ecko; did you mean echo?"),
        ("zzz", "it has echo, give, ask"),
        ("echo txet=a", "no parameter txet; did you mean text?"),
        ("echo count=1.5", "count takes INTEGER|NULL"),
        ("echo on=yes", "on takes BOOLEAN"),
        ("echo size=l", "size takes s|2"),
        ("echo text", "an ARG is"),
        ("echo text=a text=b", "given twice"),
        ("echo text:={", "not valid JSON"),
        ("echo text@absent", "cannot open absent"),
        ("--save /dev/null/x echo", "cannot make the folder"),
    ] {
        call(&scratch, words).fails(2, cause).prints("");
        assert!(!scratch.read("trace").contains("tools/call"), "{words}");
    }
    scratch.sh("mcp-call echo").fails(2, "no server was named");
    scratch.sh("mcp-call http://localhost/mcp").fails(2, "mcp-remote http://localhost/mcp");
    scratch
        .sh("guard-check </dev/null 2>/dev/null | mcp-call echo text@- -- scripted-mcp")
        .fails(5, "guard-check failed");
}

#[test]
fn text_is_printed_and_binary_parts_are_saved() {
    let scratch = Scratch::new();
    let result = json!({"content": [
        {"type": "text", "text": "one\n"},
        {"type": "image", "data": "aGk=", "mimeType": "image/png"},
        {"type": "resource", "resource": {"uri": "x:/../a", "blob": "eW8", "mimeType": "a/../../b"}},
        {"type": "resource", "resource": {"uri": "x:b", "text": "two"}},
        {"type": "resource_link", "uri": "x:c"},
    ]});
    giving(&scratch, "", result.clone())
        .fails(0, "image/png; --save DIR keeps it")
        .prints("one\ntwo\nx:c\n");
    scratch.write("out/give-1.png", "mine");
    giving(&scratch, "--save out", result.clone())
        .succeeds()
        .prints("one\nout/give-2.png\nout/give-1.bin\ntwo\nx:c\n");
    assert_eq!(
        ["1.png", "2.png", "1.bin"].map(|name| scratch.read(&format!("out/give-{name}"))),
        ["mine", "hi", "yo"]
    );
    assert_eq!(giving(&scratch, "--json", result.clone()).succeeds().records(), [result]);
    giving(&scratch, "", json!({"content": [], "structuredContent": {"n": 1}}))
        .succeeds()
        .prints("{\"n\":1}\n");
}

#[test]
fn a_failure_has_its_status_and_leaves_stdout_empty() {
    let scratch = Scratch::new();
    let error = |text: &str| json!({"isError": true, "content": [{"type": "text", "text": text}]});
    for (result, status, cause) in [
        (error("no such file"), 1, "mcp-call: give: the tool reported an error: no such file\n"),
        (error("one\ntwo"), 1, "  | one\n  | two\n"),
        (json!({"resultType": "later", "content": []}), 5, "unknown resultType"),
        (json!({}), 5, "has no content"),
        (json!(null), 5, "has no content"),
        (json!({"content": null, "structuredContent": null}), 5, "has no content"),
        (json!({"task": {"taskId": "t", "status": "working"}}), 5, "has no content"),
        (json!({"content": [], "isError": "true"}), 5, "neither true nor false"),
    ] {
        for flags in ["", "--json"] {
            giving(&scratch, flags, result.clone()).fails(status, cause).prints("");
        }
    }
    call(&scratch, "ask rounds:=1").fails(4, "--on-request").prints("");
    call(&scratch, "--on-request 'echo {}' ask rounds:=1").succeeds();
    call(&scratch, "--timeout 2s silent").fails(124, "never replay").prints("");
    assert!(scratch.read("trace").contains("notifications/cancelled"));
    scratch.sh("mcp-call echo -- sh -c 'echo no key >&2'").fails(1, "  | no key").prints("");
    scratch
        .sh(r#"mcp-call echo -- sh -c 'head -n 1 | scripted-mcp; read l; read l'"#)
        .fails(1, "no tool was called");
    scratch.sh("mcp-call --held absent echo").fails(1, "no process is held as absent");
    scratch.assert_no_process_is_left();
}

#[test]
fn a_held_server_lists_its_tools_once_until_they_change() {
    let scratch = Scratch::new();
    scratch.sh("rpc-pipe open s --dialect mcp --trace trace -- scripted-mcp").succeeds();
    let pages_after = |words: &str| {
        scratch.sh(&format!("mcp-call --held s {words}")).succeeds();
        scratch.read("trace").matches(r#""method":"tools/list""#).count()
    };
    assert_eq!(["echo text=a", "echo text=b", "grow"].map(pages_after), [2, 2, 2]);
    assert_eq!(pages_after("late"), 4, "a tool that came unannounced is found");
    assert_eq!(["late", "grow announce:=true", "late"].map(pages_after), [6, 6, 8]);
    scratch
        .sh("rpc-pipe open other -- scripted-server; mcp-call --held other")
        .fails(2, "and not mcp");
}

#[test]
fn a_server_is_started_from_its_entry_in_the_configuration() {
    let scratch = Scratch::new();
    let script = r#"echo "$0 $GIVEN" > started; exec scripted-mcp"#;
    let servers = json!({
        "local": {"command": "sh", "args": ["-c", script, "${WORD}"], "env": {"GIVEN": "${UNSET:-b}"}, "cwd": "there"},
        "remote": {"type": "http", "url": "https://example.invalid/mcp?key=secret"},
        "odd": {"command": "sh", "env": "secret"},
    });
    scratch.write(".mcp.json", json!({"mcpServers": servers}).to_string());
    scratch.write("there/started", "");
    scratch
        .sh("WORD='a $b' mcp-call --server local echo text=hi")
        .succeeds()
        .prints("{\"text\":\"hi\"}\n");
    assert_eq!(scratch.read("there/started"), "a $b b\n");
    for (flags, cause) in [
        ("local", "the variable WORD is not set"),
        ("locl", "did you mean local?"),
        ("remote", "mcp-remote URL"),
        ("odd", "env an object of strings"),
        ("local --config absent", "cannot open absent"),
    ] {
        assert!(
            !scratch
                .sh(&format!("mcp-call --server {flags}"))
                .fails(2, cause)
                .stderr
                .contains("secret")
        );
    }
}

#[test]
fn a_call_that_was_sent_never_ends_with_status_2() {
    let scratch = Scratch::new();
    let error = r#""error":{"code":"usage","message":"m","source":"rpc-pipe","exit_code":2}"#;
    scratch.write("server", format!(r#"scripted-mcp | sed -u 's/"result":"refuse"/{error}/'"#));
    let call = "mcp-call --held s give result=refuse";
    scratch
        .sh(&format!("rpc-pipe open s --dialect mcp --trace trace -- sh server && {call}"))
        .fails(1, "rpc-pipe failed: m");
    assert_eq!(scratch.read("trace").matches("tools/call").count(), 1);
}

#[test]
fn a_terminal_gets_the_servers_control_characters_spelled_out() {
    if !machine_has("util-linux's script", "script -qec true /dev/null") {
        return;
    }
    let scratch = Scratch::new();
    let text = "a\u{1b}]0;T\u{7}\u{9b}2J";
    let saying = |text: &str| json!([{"type": "text", "text": text}]);
    for (flags, result) in [
        ("", json!({"content": saying(text)})),
        ("--json", json!({"content": saying(text)})),
        ("", json!({"content": [], "structuredContent": {"t": text}})),
        ("", json!({"content": [{"type": text}]})),
        ("", json!({"content": saying(text), "isError": true})),
        ("", json!({"content": saying(&format!("one\n{text}")), "isError": true})),
    ] {
        scratch.write("call", format!("mcp-call {flags} give result:='{result}' -- scripted-mcp"));
        let shown = scratch.sh("script -qec 'sh call' /dev/null").stdout;
        let is_inert = !shown.contains(['\u{1b}', '\u{7}', '\u{9b}']);
        assert!(is_inert && shown.contains("2J"), "{result}: {shown:?}");
    }
    giving(&scratch, "", json!({"content": saying(text)})).prints(&format!("{text}\n"));
}

#[test]
fn a_structured_result_that_says_more_than_the_text_is_not_dropped_in_silence() {
    let scratch = Scratch::new();
    let result = |text: &str, data: Value| json!({"content": [{"type": "text", "text": text}], "structuredContent": data});
    let items = json!({"items": ["a \"b\"", 2.5, null]});
    giving(&scratch, "", result("2 items", items.clone()))
        .fails(0, "--json shows it")
        .prints("2 items\n");
    giving(&scratch, "--json", result("2 items", items.clone())).succeeds();
    giving(&scratch, "", result(&format!("{items:#}"), items.clone())).succeeds();
    giving(&scratch, "", result("a\nb", json!({"result": "a\nb"}))).succeeds();
    let mut failed = result("it failed", json!({"code": "E42"}));
    failed["isError"] = true.into();
    giving(&scratch, "", failed).fails(1, "E42");
}
