//! The recipes for guarded harnesses and servers.

use hf_tests::{Scratch, wait_until};
use serde_json::json;

use crate::pi_bash::{Call, call};
use crate::{make, shells};

fn with_harnesses() -> Scratch {
    let scratch = Scratch::new();
    scratch.write_program("macos-harness", r#"exec practice-server "$@" --effects effects"#);
    scratch.write_program("browser-harness-js", r#"exec practice-browser "$@""#);
    scratch
}

#[test]
fn a_guarded_workflow_spans_separate_calls() {
    for shell in shells() {
        let scratch = with_harnesses();
        let step = |words: &str, status| {
            call(&scratch, shell, &format!("guarded-calls.sh {words}"), status)
        };
        assert!(step("observe Demo", 0).contains(r#""label":"Save""#));
        assert_eq!(step("click Save", 0), "{\"id\":1,\"result\":{\"status\":\"executed\"}}\n");
        assert!(step("click Save", 3).contains("observe again"));
        assert_eq!(step("expect Saved", 0), "");
        step("expect Printed", 1);
        step("observe Demo", 0);
        step("click Flaky", 5);
        step("stop", 0);
        assert_eq!(scratch.read("effects"), "Save\nFlaky\n");
        scratch.wait_until_no_process_is_left();
    }
}

#[test]
fn a_call_that_is_killed_on_its_timeout_leaves_the_server_usable() {
    for shell in shells() {
        let scratch = Scratch::new();
        // The second request does not get through until the test lets it.
        let gate =
            r#"read -r l; echo "$l"; read -r l; : > arrived; read -r go < go; echo "$l"; exec cat"#;
        scratch.write_program(
            "macos-harness",
            &format!(r#"mkfifo go; ({gate}) | practice-server "$@" --effects effects"#),
        );
        call(&scratch, shell, "guarded-calls.sh observe Demo", 0);
        let click = Call::start(&scratch, shell, "guarded-calls.sh click Save");
        wait_until("the act is on its way", || scratch.path("arrived").exists());
        click.time_out();
        scratch.write("go", "\n");
        assert!(call(&scratch, shell, "guarded-calls.sh observe Demo", 0).contains("Saved"));
        assert_eq!(scratch.read("effects"), "Save\n");
    }
}

#[test]
fn make_observes_again_on_stale_and_on_nothing_else() {
    let scratch = with_harnesses();
    make(&scratch, "guarded.mk", "observe").succeeds();
    scratch.sh(r#"rpc-pipe call ui observe '{"scope":{"app":"com.apple.TextEdit"}}'"#).succeeds();
    assert!(make(&scratch, "guarded.mk", "-o observe").exits(0).stderr.contains("stale"));
    assert_eq!(scratch.read("effects"), "Save\n");
    scratch.wait_until_no_process_is_left();

    let scratch = Scratch::new();
    let unconfirmed = r#"while read -r l; do echo "$l" | sed s/executed/outcome_unknown/; done"#;
    scratch.write_program(
        "macos-harness",
        &format!(r#"practice-server "$@" --effects effects | {unconfirmed}"#),
    );
    make(&scratch, "guarded.mk", "").fails(2, "never replay");
    assert_eq!(scratch.read("effects"), "Save\n");
}

#[test]
fn a_browser_snippet_is_validated_and_its_receipt_checked() {
    for shell in shells() {
        let scratch = with_harnesses();
        for (snippet, status) in [
            (r#"return await act("Save")"#, 0),
            (r#"await act("Save");"#, 6),
            (r#"return await act("Gone")"#, 3),
            (r#"return await act("Allow")"#, 4),
            (r#"return await act("Flaky")"#, 5),
            ("return await evaluate()", 1),
            ("throw new Error()", 1),
        ] {
            scratch.write("snippet.js", snippet);
            call(&scratch, shell, "browser-act.sh snippet.js", status);
        }
        scratch.sh("practice-browser --status").succeeds();
    }
}

#[test]
fn a_typed_decision_takes_a_branch_of_ours() {
    for shell in shells() {
        let scratch = Scratch::new();
        let decide = |choice: &str, confidence: f64, status| {
            let answer = json!({"answers": {"next": {"type": "choice", "choice": choice, "confidence": confidence}}});
            scratch.write("answer.json", answer.to_string());
            call(&scratch, shell, "decision.sh answer.json", status)
        };
        assert_eq!(decide("stop", 0.9, 0), "Done.\n");
        assert_eq!(decide("look", 0.6, 0), "Too unsure: a person decides.\n");
        decide("$(touch ran)", 0.9, 1);
        assert!(!scratch.path("ran").exists());
    }
}

#[test]
fn a_reply_is_read_out_of_fabrics_pages() {
    let page = |offset: usize, text: &str| {
        let (bytes, next) = (text.len(), offset + text.len());
        json!({"id": "s-1", "stream": "stdout", "offset": offset, "bytes": bytes, "omittedBytes": 0, "text": text, "next": next, "eof": false})
    };
    for shell in shells() {
        let scratch = Scratch::new();
        let first = page(0, r#"{"id":1,"res"#);
        scratch.write("pages", format!("{first}\n"));
        call(&scratch, shell, "fabric-reply.sh 1 pages", 75);
        scratch.write("pages", format!("{first}\n{}\n", page(12, "ult\":{\"n\":1.0}}\n")));
        assert_eq!(call(&scratch, shell, "fabric-reply.sh 1 pages", 0), "{\"n\":1.0}\n");
    }
}

#[test]
fn the_smoke_test_fails_a_server_that_chatters() {
    let server = r#"while read -r l; do case $l in
        *tools/list*) echo '{"id":2,"result":{"tools":[{"name":"echo"}]}}' ;;
        *) echo "$l" | scripted-server ;; esac; done"#;
    for shell in shells() {
        let scratch = Scratch::new();
        scratch.write_program("quiet", server);
        scratch.write_program("chatty", "echo Listening; exec quiet");
        assert_eq!(call(&scratch, shell, "mcp-smoke.sh echo {} quiet", 0), "echo works\n");
        assert!(call(&scratch, shell, "mcp-smoke.sh echo {} chatty", 6).contains("Listening"));
    }
}
