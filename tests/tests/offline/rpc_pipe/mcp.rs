//! The mcp dialect: revisions, `input_required`, cancelling, progress and pages.

use hf_tests::{Run, Scratch, Signal, wait_until};
use serde_json::{Value, json};

use crate::rpc_pipe::{failures, sent};

/// Runs `steps` in the filter form, and then on a held server, and checks both runs.
fn both_ways(habits: &str, flags: &str, steps: &str, check: impl Fn(Run, &Scratch)) {
    let server = format!("--dialect mcp --trace trace -- scripted-mcp {habits}");
    for script in [
        format!("rpc-pipe {flags} {server}"),
        format!("rpc-pipe open s {server} </dev/null && rpc-pipe call s {flags}"),
    ] {
        let scratch = Scratch::new();
        check(scratch.sh_with(&script, steps), &scratch);
    }
}

fn call(tool: &str, arguments: Value) -> String {
    format!("tools/call {}\n", json!({"name": tool, "arguments": arguments}))
}

fn frames(scratch: &Scratch, method: &str) -> Vec<Value> {
    let all = sent(scratch).into_iter().map(|frame| serde_json::from_str::<Value>(&frame).unwrap());
    all.filter(|frame| frame["method"] == method).collect()
}

#[test]
fn a_server_of_each_revision_is_reached() {
    for habits in
        ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "stateless", "stateless curt"]
    {
        both_ways(habits, "", &call("echo", json!({"a": 1})), |run, scratch| {
            assert_eq!(run.succeeds().last_record()["result"]["content"][0]["text"], r#"{"a":1}"#);
            let has_session = !habits.contains("stateless");
            assert_eq!(
                frames(scratch, "notifications/initialized").len(),
                usize::from(has_session)
            );
        });
    }
}

#[test]
fn a_revision_that_is_unknown_or_not_the_pinned_one_is_refused() {
    for (flags, habits, cause) in [
        ("", "2031-01-01", r#"unknown revision: "2031-01-01""#),
        ("--protocol 2025-11-25", "2024-11-05", "another revision than --protocol 2025-11-25"),
        ("--protocol 2025-11-25", "stateless", r#"it offers ["2026-07-28"]"#),
        ("--protocol 2026-07-28", "", "Method not found"),
    ] {
        for verb in ["", "open s"] {
            let scratch = Scratch::new();
            let script = format!(
                "rpc-pipe {verb} --dialect mcp --trace trace {flags} -- scripted-mcp {habits}"
            );
            assert!(
                scratch.sh_with(&script, "tools/list").fails(1, cause).last_record()["error"]
                    .is_object()
            );
            assert_eq!(sent(&scratch).len(), 1);
        }
    }
}

#[test]
fn a_pinned_stateless_revision_needs_no_initialize_and_keeps_the_steps_own_meta() {
    let scratch = Scratch::new();
    let script =
        "rpc-pipe --dialect mcp --protocol 2026-07-28 --trace trace -- scripted-mcp stateless";
    scratch.sh_with(script, r#"tools/list {"_meta":{"mine":1.10}}"#).succeeds();
    assert_eq!(frames(&scratch, "server/discover")[0]["id"], 0);
    assert!(
        sent(&scratch)[1]
            .contains(r#""_meta":{"mine":1.10,"io.modelcontextprotocol/protocolVersion""#)
    );
}

#[test]
fn input_required_is_answered_and_the_call_goes_on_under_its_first_id() {
    let hook = "--on-request 'result-validate --get .method | sed s/.*/\\\"\\&\\\"/'";
    both_ways("stateless", hook, &call("ask", json!({"rounds": 2})), |run, scratch| {
        assert_eq!(
            run.succeeds().records().iter().map(|reply| &reply["id"]).collect::<Vec<_>>(),
            [1]
        );
        let calls = frames(scratch, "tools/call");
        let [first, second, third] = &calls[..] else { panic!("{calls:?}") };
        assert!(first["id"] != second["id"] && second["id"] != third["id"]);
        assert_eq!(third["params"]["requestState"], "2");
        assert_eq!(
            third["params"]["inputResponses"],
            json!({"q1": "elicitation/create", "roots": "roots/list"})
        );
        assert!(
            first["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"]["elicitation"]
                .is_object()
        );
        assert_eq!(sent(scratch).len(), 5, "no answer reaches the server as a frame of its own");
    });
}

#[test]
fn a_call_that_gets_no_input_or_never_enough_is_blocked() {
    for (flags, cause, calls) in [
        ("", "needs more input: Sure?; --on-request", 1),
        ("--on-request 'echo no >&2; exit 3'", "--on-request exited with status 3: no", 1),
        ("--on-request 'echo {}'", "after 10 rounds", 11),
    ] {
        both_ways("stateless", flags, &call("ask", json!({"rounds": 99})), |run, scratch| {
            let run = run.fails(4, cause);
            assert_eq!(run.records().len(), 1);
            scratch.sh_with("result-validate --reply", run.stdout).exits(4);
            assert_eq!(frames(scratch, "tools/call").len(), calls);
        });
    }
}

#[test]
fn a_call_that_lacks_one_answer_waits_for_no_other() {
    let flags = "--timeout 0 --on-request 'grep -q roots/list && exit 1; exec sleep 1000'";
    both_ways("stateless", flags, &call("ask", json!({"rounds": 1})), |run, scratch| {
        run.fails(4, "got none");
        assert_eq!(frames(scratch, "tools/call").len(), 1);
        assert!(!scratch.processes().concat().contains("sleep"), "the other hook is ended");
    });
}

#[test]
fn a_call_handed_back_with_only_a_state_goes_on_without_a_hook() {
    both_ways("stateless", "", &call("defer", json!({"rounds": 2})), |run, scratch| {
        assert_eq!(run.succeeds().records().len(), 1);
        let calls = frames(scratch, "tools/call");
        let states: Vec<_> = calls.iter().map(|call| &call["params"]["requestState"]).collect();
        assert_eq!(json!(states), json!([null, "1", "2"]));
        assert!(calls.iter().all(|call| call["params"].get("inputResponses").is_none()));
    });
    for (step, cause, calls) in [
        (call("defer", json!({"rounds": 99})), "after 10 rounds", 11),
        (call("give", json!({"result": {"resultType": "input_required"}})), "more input", 1),
    ] {
        both_ways("stateless", "", &step, |run, scratch| {
            run.fails(4, cause);
            assert_eq!(frames(scratch, "tools/call").len(), calls);
        });
    }
}

#[test]
fn a_question_goes_to_the_hook_of_the_call_that_caused_it() {
    let scratch = Scratch::new();
    scratch.sh("rpc-pipe open s --dialect mcp --trace trace --on-request 'echo 1' -- scripted-mcp stateless").succeeds();
    let _other =
        scratch.start(r#"rpc-pipe call s --on-request 'echo 3' tools/call '{"name":"silent"}'"#);
    wait_until("the other call is open", || scratch.read("trace").contains("silent"));
    for (flags, answer) in [("", 1), ("--on-request 'echo 2'", 2)] {
        scratch
            .sh_with(&format!("rpc-pipe call s {flags}"), call("ask", json!({"rounds": 1})))
            .succeeds();
        assert_eq!(
            frames(&scratch, "tools/call").pop().unwrap()["params"]["inputResponses"]["q0"],
            answer
        );
    }
}

#[test]
fn a_hook_that_a_session_cannot_use_is_told_what_to_add() {
    let script = "rpc-pipe open s --dialect mcp -- scripted-mcp && rpc-pipe call s --on-request cat tools/list";
    Scratch::new().sh(script).fails(0, "add --on-request false to open");
}

#[test]
fn a_call_that_times_out_or_loses_its_caller_is_cancelled() {
    let is_cancelled = |scratch: &Scratch| {
        wait_until("it is cancelled", || scratch.read("trace").contains("notifications/cancelled"));
        let cancelled = frames(scratch, "notifications/cancelled");
        assert_eq!(cancelled[0]["params"]["requestId"], frames(scratch, "tools/call")[0]["id"]);
    };
    both_ways("", "--timeout 2s", &call("silent", json!({})), |run, scratch| {
        assert_eq!(failures(&run), ["1 outcome_unknown 124"]);
        is_cancelled(scratch);
    });
    let scratch = Scratch::new();
    scratch.sh("rpc-pipe open s --dialect mcp --trace trace -- scripted-mcp; rpc-pipe call s tools/list").succeeds();
    let caller = scratch.start(r#"exec rpc-pipe call s tools/call '{"name":"silent"}'"#);
    wait_until("the call is open", || !frames(&scratch, "tools/call").is_empty());
    caller.signal(Signal::KILL);
    is_cancelled(&scratch);
}

#[test]
fn progress_is_shown_and_restarts_the_timeout() {
    let steps = call("slow", json!({"steps": 10, "ms": 250}));
    both_ways("", "--progress --timeout 2s", &steps, |run, _| {
        let run = run.fails(0, "rpc-pipe: id 1 (line 1): progress 10/10: busy\n");
        assert_eq!(run.records().len(), 1);
    });
}

#[test]
fn progress_never_extends_the_deadline() {
    let steps = call("slow", json!({"steps": 1000, "ms": 100}));
    both_ways("", "--progress --deadline 1s", &steps, |run, _| drop(run.fails(124, "--deadline")));
}

#[test]
fn all_pages_are_printed_and_a_name_stands_for_the_whole_list() {
    let steps = "all = tools/list\n".to_owned()
        + &call(
            "echo",
            json!([{"@get": ".all.result.tools[0].name"}, {"@get": ".all.result.tools[-1].name"}]),
        );
    both_ways("stateless", "--all-pages", &steps, |run, _| {
        let replies = run.succeeds().records();
        assert_eq!(replies.iter().map(|reply| &reply["id"]).collect::<Vec<_>>(), [1, 2, 3]);
        assert_eq!(replies[2]["result"]["content"][0]["text"], r#"["echo","grow"]"#);
    });
    both_ways("circling", "--all-pages", "tools/list", |run, _| {
        assert_eq!(failures(&run.fails(6, "repeats a cursor")), ["null bad_data 6"]);
    });
    both_ways(
        "",
        "--all-pages",
        &call("give", json!({"result": {"nextCursor": "c"}})),
        |run, scratch| {
            run.succeeds();
            assert_eq!(frames(scratch, "tools/call").len(), 1, "a call is never sent again");
        },
    );
}

#[test]
fn a_failure_that_only_this_dialect_reads_reaches_the_next_stage() {
    for (result, status) in [
        (json!({"resultType": "later"}), 5),
        (json!({"task": {"taskId": "t", "status": "failed"}}), 1),
    ] {
        both_ways("", "", &call("give", json!({"result": result})), |run, scratch| {
            scratch.sh_with("result-validate --reply", run.exits(status).stdout).exits(status);
        });
    }
}

#[test]
fn steps_that_are_likely_mistakes_get_a_hint() {
    let run = |steps| Scratch::new().sh_with("rpc-pipe --dialect mcp -- scripted-mcp", steps);
    run(r#"{"method":"tools/call"}"#)
        .fails(0, "line 1: this is sent as a notification and looks like a request");
    run("notifications/initialized").fails(0, "write ! METHOD JSON");
    run(r#"{"id":1,"method":"m","params":{"@get":".a"}}"#)
        .fails(0, "write METHOD JSON to fill it in");
    run(r#"m {"a":"@get .a"}"#).fails(0, "inside a string is only text");
    run(r#"m {"a":@get .a}"#).fails(6, r#"as {"@get":QUERY}"#);
    Scratch::new()
        .sh("rpc-pipe --dialect mcp -- http://localhost/mcp")
        .fails(2, "mcp-remote http://localhost/mcp");
}
