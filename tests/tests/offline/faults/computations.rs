//! Small schemas and queries that would take hours or gigabytes.

use hf_tests::{Scratch, Signal, wait_until};
use serde_json::json;

/// Each level of the document is tried against three branches.
fn branching(levels: usize) -> Scratch {
    let branch = |op: &str| json!({"type": "object", "properties": {"args": {"items": {"$ref": "#"}}, "op": {"const": op}}});
    let schema =
        json!({"oneOf": [branch("and"), branch("or"), branch("not"), {"type": "boolean"}]});
    let document = (0..levels).fold(json!(5), |inner, _| json!({"args": [inner], "op": "not"}));
    let scratch = Scratch::new();
    scratch.write("schema", schema.to_string());
    scratch.write("in", document.to_string());
    scratch
}

/// A query that visits 10^12 nodes of `in`, and keeps none.
fn endless_query(scratch: &Scratch, document: impl Fn(String) -> String) -> &'static str {
    scratch.write("in", document(json!(vec![0; 1000]).to_string()));
    "'.a[?count($.a[?count($.a[?count($.a[?@==1])>0])>0])>0]'"
}

#[test]
fn a_misfit_is_a_misfit_though_its_place_costs_too_much() {
    branching(12).sh("result-validate --schema schema <in").fails(1, "does not fit the schema");
}

#[test]
fn a_query_that_multiplies_its_nodes_meets_a_limit() {
    let scratch = Scratch::new();
    scratch.write(
        "in",
        format!(r#"{{"observationId":"o","a":{}0{}}}"#, "[".repeat(40), "]".repeat(40)),
    );
    let query = format!("'.a{}'", "[0,0,0,0]".repeat(30));
    for tool in ["result-validate", "guard-check"] {
        scratch.sh(&format!("{tool} --require {query} <in")).fails(6, "limit of 256 MiB");
    }
}

#[test]
fn a_time_limit_ends_a_computation() {
    let scratch = Scratch::new();
    let query = endless_query(&scratch, |numbers| format!(r#"{{"a":{numbers}}}"#));
    for tool in [
        format!("result-validate --require {query}"),
        format!("jsonl-correlate --request-key {query} --response-key .b"),
    ] {
        scratch.sh(&format!("{tool} --timeout 200ms <in")).fails(124, "--timeout");
        scratch.assert_no_process_is_left();
    }
}

#[test]
fn a_signal_ends_a_computation_and_kill_leaves_none_running() {
    let scratch = Scratch::new();
    let query =
        endless_query(&scratch, |numbers| format!(r#"{{"observationId":"o","a":{numbers}}}"#));
    for signal in [Signal::TERM, Signal::KILL] {
        let running = scratch.start(&format!("exec guard-check -q --require {query} <in"));
        wait_until("it computes in a copy", || scratch.processes().len() == 2);
        running.signal(signal);
        assert_eq!(running.wait().signal, Some(signal.as_raw()));
        scratch.wait_until_no_process_is_left();
    }
}
