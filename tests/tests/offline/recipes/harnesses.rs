//! The recipes for guarded harnesses and servers.

use hf_tests::{Scratch, wait_until};
use serde_json::json;

use crate::recipes::pi_bash::{Call, call};
use crate::recipes::{make, shells};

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
        assert_eq!(step("click Save", 0), "");
        assert_eq!(step("expect Saved", 0), "");
        assert_eq!(step("click Save", 0), "");
        step("click Flaky", 5);
        step("stop", 0);
        assert_eq!(scratch.read("effects"), "Save\nSave\nFlaky\n");
        scratch.wait_until_no_process_is_left();
    }
}

#[test]
fn a_label_stays_text_and_one_that_shows_late_is_waited_for() {
    let scratch = Scratch::new();
    // Save has another label, and Saved is hidden from the first three looks that would show it.
    let edit = r#"hidden=0; while read -r l; do
        case $l in *'"Saved"'*) [ $((hidden += 1)) -gt 3 ] || l=$(echo "$l" | sed s/Saved/Saving/) ;; esac
        echo "$l" | sed "s/\"Save\"/\"Don't Save\"/"; done"#;
    scratch.write_program(
        "macos-harness",
        &format!(r#"practice-server "$@" --effects effects | ({edit})"#),
    );
    call(&scratch, "sh", "guarded-calls.sh observe Demo", 0);
    call(&scratch, "sh", r#"guarded-calls.sh click "Don't Save""#, 0);
    call(&scratch, "sh", "guarded-calls.sh expect Saved", 0);
    call(&scratch, "sh", r#"guarded-calls.sh expect "Don't Save""#, 0);
    let crafted = call(&scratch, "WAIT=1s sh", r#"guarded-calls.sh expect "x' || @.id || '""#, 124);
    assert!(crafted.contains("--wait"), "{crafted}");
    assert_eq!(scratch.read("effects"), "Save\n");
}

#[test]
fn workflows_in_two_folders_have_a_server_each() {
    let scratch = with_harnesses();
    let script = r#"PATH=$PWD/bin:$PATH; mkdir a b; step() { (cd "$1"; shift; sh "$REPO/docs/recipes/guarded-calls.sh" "$@"); }
        step a observe One && step b observe Two && step b stop && step a click Save"#;
    scratch.sh(script).succeeds();
    assert_eq!(scratch.read("a/effects"), "Save\n");
}

#[test]
fn a_call_that_is_killed_on_its_timeout_leaves_the_server_usable() {
    for shell in shells() {
        let scratch = Scratch::new();
        // The act, which is the third request, does not get through until the test lets it.
        let gate = r#"for n in 1 2; do read -r l; echo "$l"; done; read -r l; : > arrived; read -r go < go; echo "$l"; exec cat"#;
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
    let scratch = Scratch::new();
    // The first act names an observation that never was.
    let spoil = r#"read -r l; echo "$l"; read -r l; echo "$l" | sed 's/Id": *"/&0/'; exec cat"#;
    scratch.write_program(
        "macos-harness",
        &format!(r#"({spoil}) | practice-server "$@" --effects effects | tee said"#),
    );
    make(&scratch, "guarded.mk", "").succeeds();
    assert_eq!(scratch.read("said").matches("stale").count(), 1);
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
    scratch.sh("rpc-pipe list").succeeds().prints("");
}

#[test]
fn a_browser_snippet_is_validated_and_its_receipt_checked() {
    for shell in shells() {
        let scratch = with_harnesses();
        for (snippet, status) in [
            (r#"return await act("Save")"#, 0),
            (r#"await act("Save");"#, 5),
            (r#"return await act("Gone")"#, 3),
            (r#"return await act("Allow")"#, 4),
            (r#"return await act("Flaky")"#, 5),
            ("return await evaluate()", 1),
            ("throw new Error()", 5),
        ] {
            scratch.write("snippet.js", snippet);
            call(&scratch, shell, "browser-act.sh snippet.js", status);
        }
        scratch.sh("practice-browser --status").succeeds();
        scratch.write_program(
            "browser-harness-js",
            "echo 'curl: (52) Empty reply from server' >&2; exit 52",
        );
        assert!(call(&scratch, shell, "browser-act.sh snippet.js", 5).contains("Empty reply"));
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
fn the_smoke_test_finds_a_tool_on_any_page_and_fails_a_server_that_chatters() {
    for shell in shells() {
        let scratch = Scratch::new();
        scratch.write_program("chatty", "echo Listening; exec scripted-mcp");
        for words in ["echo {} scripted-mcp", "slow {} scripted-mcp stateless"] {
            assert!(
                call(&scratch, shell, &format!("mcp-smoke.sh {words}"), 0).ends_with(" works\n")
            );
        }
        call(&scratch, shell, "mcp-smoke.sh late {} scripted-mcp", 1);
        assert!(call(&scratch, shell, "mcp-smoke.sh echo {} chatty", 6).contains("Listening"));
    }
}
