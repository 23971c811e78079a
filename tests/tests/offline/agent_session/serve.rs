//! `serve`, spoken to frame by frame, and through `agent-pipe acp`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use hf_tests::{Running, Scratch, Signal, wait_until};
use serde_json::{Value, json};

use crate::agent_session::AGENT;

/// One pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

struct Client {
    server: Running,
    calls: u64,
    /// The frames that have been read and not taken.
    frames: Vec<Value>,
}

impl Client {
    fn start(scratch: &Scratch, rest: &str) -> Client {
        let server = scratch.start(&format!("exec agent-session serve {rest}"));
        let mut client = Client { server, calls: 0, frames: Vec::new() };
        assert_eq!(
            client.ask("initialize", json!({"protocolVersion": 1}))["result"]["protocolVersion"],
            1
        );
        client
    }

    fn send(&mut self, frame: Value) {
        self.server.send_line(&frame.to_string());
    }

    fn call(&mut self, method: &str, params: Value) -> u64 {
        self.calls += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.calls, "method": method, "params": params}));
        self.calls
    }

    fn take(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            match self.frames.iter().position(&is_wanted) {
                Some(at) => return self.frames.remove(at),
                None => self.frames.push(self.server.read_record()),
            }
        }
    }

    fn reply(&mut self, id: u64) -> Value {
        self.take(|frame| frame["id"] == id && frame.get("method").is_none())
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.call(method, params);
        self.reply(id)
    }

    fn open(&mut self, scratch: &Scratch, folder: &str) -> Value {
        std::fs::create_dir_all(scratch.path(folder)).unwrap();
        let params = json!({"cwd": scratch.path(folder), "mcpServers": []});
        self.ask("session/new", params)["result"]["sessionId"].take()
    }

    fn prompt(&mut self, session: &Value, text: &str) -> u64 {
        self.call(
            "session/prompt",
            json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]}),
        )
    }

    fn turn(&mut self, session: &Value, text: &str) -> Value {
        let id = self.prompt(session, text);
        self.reply(id)
    }

    fn question(&mut self) -> Value {
        self.take(|frame| frame["method"] == "session/request_permission")
    }

    fn choose(&mut self, question: &Value, option: &str) {
        let outcome = json!({"outcome": {"outcome": "selected", "optionId": option}});
        self.send(json!({"jsonrpc": "2.0", "id": question["id"], "result": outcome}));
    }

    /// Takes the text of the chunks of one `kind` that have been read.
    fn text(&mut self, session: &Value, kind: &str) -> String {
        let is_chunk = |frame: &mut Value| {
            frame["params"]["sessionId"] == *session
                && frame["params"]["update"]["sessionUpdate"] == kind
        };
        let chunks = self.frames.extract_if(.., is_chunk);
        chunks
            .map(|chunk| chunk["params"]["update"]["content"]["text"].as_str().unwrap().to_owned())
            .collect()
    }

    fn said(&mut self, session: &Value) -> String {
        self.text(session, "agent_message_chunk")
    }
}

#[test]
fn sessions_run_at_once_each_in_its_own_folder_and_workspace() {
    let scratch = Scratch::new();
    let mut client = Client::start(&scratch, &format!("--allow 'write:**' -- {AGENT}"));
    let (one, two) = (client.open(&scratch, "one"), client.open(&scratch, "two"));
    let asking = client.prompt(&one, "write ../two/theirs x");
    let question = client.question();
    assert_eq!(question["params"]["sessionId"], one);
    assert_eq!(
        client.turn(&two, "think hm\nwrite own x\nsay done")["result"]["stopReason"],
        "end_turn"
    );
    assert_eq!([client.text(&two, "agent_thought_chunk"), client.said(&two)], ["hm", "done"]);
    client.choose(&question, "deny");
    client.reply(asking);
    assert_eq!(["two/own", "two/theirs"].map(|name| scratch.path(name).exists()), [true, false]);

    assert_eq!(client.ask("session/close", json!({"sessionId": one}))["result"], json!({}));
    assert_eq!(client.turn(&one, "hello")["error"]["code"], -32002);
    client.prompt(&two, "hang");
    client.server.finish().succeeds();
    scratch.assert_no_process_is_left();
}

#[test]
fn only_the_clients_plain_yes_allows_and_only_once() {
    let scratch = Scratch::new();
    let mut client = Client::start(&scratch, &format!("--audit-file audit -- {AGENT}"));
    let session = client.open(&scratch, ".");
    let turn = client.prompt(&session, "run echo 1 >> ran");
    let first = client.question();
    let call = &first["params"]["toolCall"];
    assert_eq!([&call["kind"], &call["rawInput"]["command"]], ["execute", "echo 1 >> ran"]);
    client.choose(&first, "allow");
    client.reply(turn);

    for refusal in [
        json!({"result": {"outcome": {"outcome": "selected", "optionId": "always"}}}),
        json!({"result": {"outcome": {"outcome": "cancelled", "optionId": "allow"}}}),
        json!({"result": true}),
        json!({"error": {"code": -32603, "message": "no"}, "result": {"outcome": {"outcome": "selected", "optionId": "allow"}}}),
    ] {
        let turn = client.prompt(&session, "run echo 2 >> ran");
        let (mut frame, question) = (refusal, client.question());
        client.choose(&first, "allow");
        frame["id"] = question["id"].clone();
        client.send(frame);
        client.choose(&question, "allow");
        client.reply(turn);
    }
    assert_eq!(scratch.read("ran"), "1\n");
    let verdicts: Vec<_> = scratch
        .records("audit")
        .iter()
        .map(|line| format!("{} {}", line["decision"], line["by"]))
        .collect();
    assert_eq!(verdicts[..2], [r#""allow" "client""#, r#""deny" "client""#]);
}

#[test]
fn a_clients_approval_lifts_no_deny_and_no_hard_stop() {
    let scratch = Scratch::new();
    let rest = "--deny 'run:touch denied' -- agent-pipe acp --hard-stop 'run:touch stopped' -- scripted-agent";
    let mut client = Client::start(&scratch, rest);
    let session = client.open(&scratch, ".");
    let turn = client.prompt(&session, "run touch denied\nrun touch stopped\nrun touch asked");
    let question = client.question();
    assert_eq!(question["params"]["toolCall"]["title"], "touch asked");
    (0..4).for_each(|id| client.choose(&json!({"id": id}), "allow"));
    client.reply(turn);
    assert_eq!(
        ["denied", "stopped", "asked"].map(|name| scratch.path(name).exists()),
        [false, false, true]
    );
}

#[test]
fn a_cancel_ends_the_turn_its_question_and_the_queue() {
    let scratch = Scratch::new();
    let mut client = Client::start(&scratch, &format!("-- {AGENT}"));
    let session = client.open(&scratch, ".");
    let turns = [client.prompt(&session, "run touch made"), client.prompt(&session, "say queued")];
    let question = client.question();
    client.send(
        json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": session}}),
    );
    client.choose(&question, "allow");
    for turn in turns {
        assert_eq!(client.reply(turn)["result"]["stopReason"], "cancelled");
    }
    assert_eq!(client.turn(&session, "history")["result"]["usage"]["totalTokens"], 15);
    assert_eq!(client.said(&session), "2");
    assert!(!scratch.path("made").exists());
}

#[test]
fn a_turn_that_did_not_complete_is_an_error() {
    let scratch = Scratch::new();
    let mut client = Client::start(&scratch, &format!("-- {AGENT}"));
    let (session, other) = (client.open(&scratch, "."), client.open(&scratch, "."));
    for (prompt, status) in [("fail", "failed"), ("exit 3", "unknown")] {
        let reply = client.turn(&session, prompt);
        assert_eq!(
            (reply.get("result"), &reply["error"]["data"]["status"]),
            (None, &json!(status)),
            "{reply}"
        );
    }
    let after = client.turn(&session, "hello");
    assert!(
        after["error"]["message"].as_str().unwrap().contains("exited with status 3"),
        "{after}"
    );
    assert_eq!(client.turn(&other, "hello")["result"]["stopReason"], "end_turn");

    let mut broken = Client::start(&scratch, "-- agent-pipe acp -- nonesuch");
    let refusal = broken.ask("session/new", json!({"cwd": scratch.root(), "mcpServers": []}));
    assert!(refusal["error"]["message"].as_str().unwrap().contains("nonesuch: command not found"));
}

#[test]
fn images_context_and_mcp_servers_reach_the_agent() {
    let scratch = Scratch::new();
    let mut client = Client::start(&scratch, &format!("-- {AGENT}"));
    let server = json!({"name": "fs", "command": "/bin/cat", "args": ["${HOME}", "$${x}"], "env": [{"name": "TOKEN", "value": "s3cret"}]});
    let opened = client.ask("session/new", json!({"cwd": scratch.root(), "mcpServers": [server]}));
    let session = &opened["result"]["sessionId"];
    assert!(!scratch.processes().concat().contains("s3cret"));

    let image = |data| json!({"type": "image", "mimeType": "image/png", "data": data});
    let text = |text| json!({"type": "text", "text": text});
    let mut send = |prompt| {
        (
            client.ask("session/prompt", json!({"sessionId": session, "prompt": prompt})),
            client.said(session),
        )
    };
    let (_, setup) = send(json!([text("setup"), image(PNG)]));
    assert!(
        setup.contains(PNG) && setup.contains(r#"["${HOME}","$${x}"]"#) && setup.contains("s3cret"),
        "{setup}"
    );
    let resource = json!({"type": "resource", "resource": {"uri": "file:///a", "text": "inside"}});
    let (_, echoed) = send(json!([text("echo\nsee "), resource]));
    assert_eq!(echoed, "echo\nsee file:///a\n\n<context uri=\"file:///a\">\ninside\n</context>");

    for unusable in [
        json!([image("bm8gaW1hZ2U=")]),
        json!([{"type": "audio", "data": "", "mimeType": "audio/wav"}]),
        json!([]),
    ] {
        assert_eq!(send(unusable).0["error"]["code"], -32602);
    }
    assert_eq!(send(json!([text("history")])).1, "3");
}

#[test]
fn a_bad_frame_gets_an_error_and_the_server_goes_on() {
    let scratch = Scratch::new();
    let mut client = Client::start(&scratch, &format!("-- {AGENT}"));
    for (line, code) in [("{nonsense", -32700), ("[1]", -32600), ("{}", -32600)] {
        client.server.send_line(line);
        assert_eq!(client.take(|frame| frame["id"].is_null())["error"]["code"], code);
    }
    let http =
        json!([{"type": "http", "name": "web", "url": "http://example.test", "headers": []}]);
    for (method, params, code) in [
        ("session/load", json!({}), -32601),
        ("session/new", json!({"cwd": "."}), -32602),
        ("session/new", json!({"cwd": scratch.root(), "mcpServers": http}), -32602),
        ("session/new", json!({"cwd": scratch.root(), "additionalDirectories": ["/"]}), -32602),
        ("session/prompt", json!([]), -32602),
    ] {
        assert_eq!(client.ask(method, params)["error"]["code"], code, "{method}");
    }
    client
        .server
        .send_line(r#"{"jsonrpc":"2.0","id":12345678901234567890123,"method":"initialize"}"#);
    assert!(client.server.read_line().contains(r#""id":12345678901234567890123,"#));
    scratch.sh("agent-session serve --allow nonsense -- true").fails(2, "nonsense").prints("");
}

#[test]
fn agent_pipe_reads_back_what_was_served() {
    let scratch = Scratch::new();
    let script = format!(
        "fifo-verdict --allow 'run:echo *' -- agent-pipe acp --persistent -- agent-session serve -- {AGENT}"
    );
    let prompts = ["think hm\nrun echo hi", "write file x", "fail"];
    let lines: String =
        prompts.map(|text| format!("{}\n", json!({"type": "prompt", "text": text}))).concat();
    let served = scratch.sh_with(&script, lines.clone()).exits(1).events();
    let direct =
        "fifo-verdict --allow 'run:echo *' -- agent-pipe acp --persistent -- scripted-agent";
    let direct = scratch.sh_with(direct, lines).exits(1).events();
    for (kind, members) in [
        ("thinking.delta", "text"),
        ("permission.requested", "kind command paths"),
        ("permission.resolved", "decision"),
        ("tool.finished", "status"),
        ("turn.finished", "status text usage"),
    ] {
        assert_eq!(served.summary(kind, members), direct.summary(kind, members), "{kind}");
    }
    assert_eq!(served.summary("turn.finished", "status"), ["completed", "completed", "failed"]);
    scratch.assert_no_process_is_left();
}

#[test]
fn a_socket_is_private_and_each_client_has_only_its_own_sessions() {
    let scratch = Scratch::new();
    let command = format!("umask 0; exec agent-session serve --socket door -- {AGENT}");
    let server = scratch.start(&command);
    wait_until("it listens", || UnixStream::connect(scratch.path("door")).is_ok());
    assert_eq!(scratch.path("door").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    scratch.sh(&command).fails(2, "cannot listen");
    scratch.sh(&format!("echo kept > file; {}", command.replace("door", "file"))).exits(2);
    assert_eq!(scratch.read("file"), "kept\n");

    let ask = |mut socket: &UnixStream, method: &str, params: Value| -> Value {
        writeln!(
            socket,
            "{}",
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        )
        .unwrap();
        serde_json::from_str(&BufReader::new(socket).lines().next().unwrap().unwrap()).unwrap()
    };
    let [one, two] = [(); 2].map(|()| UnixStream::connect(scratch.path("door")).unwrap());
    let new = json!({"cwd": scratch.root(), "mcpServers": []});
    assert_eq!(ask(&one, "session/new", new.clone())["error"]["code"], -32600);
    for socket in [&one, &two] {
        ask(socket, "initialize", json!({"protocolVersion": 1}));
    }
    let session = ask(&one, "session/new", new.clone())["result"]["sessionId"].take();
    let prompt = json!({"sessionId": session, "prompt": [{"type": "text", "text": "hello"}]});
    assert_eq!(ask(&two, "session/prompt", prompt)["error"]["code"], -32002);
    drop(one);
    wait_until("its agent has gone", || scratch.processes().len() == 1);

    assert!(ask(&two, "session/new", new)["result"]["sessionId"].is_string());
    server.signal(Signal::TERM);
    server.wait().exits(143);
    scratch.assert_no_process_is_left();
    assert!(!scratch.path("door").exists());
}

#[test]
fn the_protocols_own_stop_reasons_are_used() {
    let scratch = Scratch::new();
    let mut client = Client::start(&scratch, &format!("-- {AGENT}"));
    let session = client.open(&scratch, ".");
    for reason in ["refusal", "max_tokens", "max_turn_requests"] {
        let result = &client.turn(&session, &format!("stop {reason}"))["result"];
        assert_eq!(result["stopReason"], reason);
        assert_eq!(result["_meta"]["agent-session"]["status"], "failed");
    }
}

/// `scripted-agent`, with `edit` applied to what it says.
fn edited(scratch: &Scratch, edit: &str) -> Client {
    scratch.write("agent", format!("scripted-agent | sed -u -E '{edit}'"));
    Client::start(scratch, "-- agent-pipe acp -- sh agent")
}

#[test]
fn a_cancelled_prompt_is_cancelled_though_the_agent_calls_it_an_error() {
    let scratch = Scratch::new();
    let mut client = edited(
        &scratch,
        r#"/"cancelled"/s/"result":.*/"error":{"code":-32603,"message":"aborted"}}/"#,
    );
    let session = client.open(&scratch, ".");
    let prompt = client.prompt(&session, "say x\nhang");
    client.take(|frame| frame["method"] == "session/update");
    client.send(json!({"method": "session/cancel", "params": {"sessionId": session}}));
    assert_eq!(client.reply(prompt)["result"]["stopReason"], "cancelled");
    client.server.finish().fails(0, "aborted");
}

#[test]
fn a_missing_login_has_the_protocols_code() {
    let scratch = Scratch::new();
    let refusal = r#"s/"result":.*/"error":{"code":-32000,"message":"Authentication required"}}/"#;
    let mut client = edited(&scratch, &format!("/stopReason/{refusal}"));
    let session = client.open(&scratch, ".");
    assert_eq!(client.turn(&session, "hello")["error"]["code"], -32000);

    let mut client = edited(&scratch, &format!("/\"result\":.\"sessionId\"/{refusal}"));
    let params = json!({"cwd": scratch.root(), "mcpServers": []});
    assert_eq!(client.ask("session/new", params)["error"]["code"], -32000);
}

#[test]
fn a_write_has_its_diff_from_the_question_to_the_end() {
    let scratch = Scratch::new();
    let path = scratch.write("file", "old");
    let mut client = Client::start(&scratch, &format!("-- {AGENT}"));
    let session = client.open(&scratch, ".");
    let prompt = client.prompt(&session, "write file new");
    let question = client.question();
    let diff = question["params"]["toolCall"]["content"][0].clone();
    client.choose(&question, "allow");
    client.reply(prompt);
    assert_eq!(
        diff,
        json!({"type": "diff", "path": path, "oldText": "old", "newText": scratch.read("file")})
    );
    let end = client.take(|frame| frame["params"]["update"]["status"] == "completed");
    assert_eq!(end["params"]["update"]["content"][0], diff);
}

#[test]
fn each_confined_session_has_a_copy_and_a_cancelled_turn_is_applied() {
    if !hf_tests::can_confine() {
        return;
    }
    let scratch = Scratch::new();
    let mut client = Client::start(&scratch, &format!("--preset work --ask run:true -- {AGENT}"));
    let [first, second] = [(); 2].map(|()| client.open(&scratch, "work"));
    let cancelled = client.prompt(&first, "run echo first >a\nrun true");
    client.question();
    assert_eq!(client.turn(&second, "run ls >b")["result"]["stopReason"], "end_turn");
    assert_eq!([scratch.read("work/a"), scratch.read("work/b")], ["", "b\n"]);
    client.send(
        json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": first}}),
    );
    assert_eq!(client.reply(cancelled)["result"]["stopReason"], "cancelled");
    assert_eq!(scratch.read("work/a"), "first\n");

    // A session that is closed in the middle of a turn was not interrupted by the user.
    client.prompt(&first, "run echo later >a\nrun true");
    client.question();
    client.ask("session/close", json!({"sessionId": first}));
    assert_eq!(scratch.read("work/a"), "first\n");
    let denied = client.turn(&second, "run n=.mcp; echo {} >$n.json");
    assert_eq!(denied["error"]["data"]["reason"], "policy");
}
