//! `--mapping`, on an agent whose fields have other names.

use hf_tests::Scratch;
use serde_json::json;

const MAPPING: &str = r#"request = { query = ".event", equals = "approval" }
end = { query = ".done" }
exit-code = ".done.code"
id = ".ticket"
tool = ".action.name"
command = ".action.args.cmd"
paths = ".action.args.files[*].name"
kinds = { shell = "run", view = "read" }
allow = '{"answer": {"to": {"@get": ".id"}, "go": true}}'
deny = '{"answer": {"to": {"@get": ".id"}, "go": false, "why": {"@get": ".reason"}, "of": {"@get": ".request.action.name"}}}'
"#;

/// Asks each line of stdin, keeps the answers, and touches a file for each yes.
const AGENT: &str = r#"exec 3<>"$2"
ticket=0
while read -r action; do
    ticket=$((ticket + 1))
    printf '{"event":"approval","ticket":%s,"action":%s}\n' $ticket "$action" >>"$1"
    read -r answer <&3
    printf '%s\n' "$answer" >>answers
    case $answer in *'"go":true'*) touch "did-$ticket" ;; esac
done
echo "{\"done\":{\"code\":${CODE:-0}}}" >>"$1"
"#;

const ACTIONS: &str = r#"{"name":"shell","args":{"cmd":"ls"}}
{"name":"shell","args":{"cmd":"ls; rm x"}}
{"name":"shell","args":{"cmd":["ls","; rm x"]}}
{"name":"shell","args":{}}
{"name":"view","args":{"files":[{"name":"a"}]}}
{"name":"patch","args":{"files":[{"name":"src/a"},{"name":"a"}]}}
{"name":"plan"}
"#;

const GATE: &str = "fifo-verdict --mapping m.toml --allow 'run:ls *' --allow 'read:**' --allow 'write:src/**' --allow 'tool:*'";

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("m.toml", MAPPING);
    scratch.write("agent", AGENT);
    scratch.write("actions", ACTIONS);
    scratch
}

#[test]
fn another_agent_is_run_and_answered_in_its_own_words() {
    let scratch = scratch();
    let run = scratch.sh(&format!("{GATE} -- sh agent {{log}} {{fifo}} < actions")).succeeds();
    assert_eq!(run.last_record(), json!({"done": {"code": 0}}));
    scratch.sh("echo did-*").prints("did-1 did-3 did-5 did-7\n");
    let why = "`rm x` is not allowed; the rule `run:rm *` would allow it";
    let answers = scratch.records("answers");
    assert_eq!(
        answers[..2],
        [
            json!({"answer": {"to": 1, "go": true}}),
            json!({"answer": {"to": 2, "go": false, "why": why, "of": "shell"}})
        ]
    );
    let failed = scratch
        .sh(&format!("{GATE} --fail-on-deny -- sh agent {{log}} {{fifo}} < actions"))
        .exits(4);
    assert_eq!(failed.last_record()["error"]["exit_code"], 4);
}

#[test]
fn its_ended_runs_are_skipped_and_its_status_is_passed_on() {
    let scratch = scratch();
    scratch.write("log", "{\"event\":\"approval\",\"ticket\":1}\n{\"done\":{\"code\":0}}\n");
    let gate = scratch.start(&format!("{GATE} --log-file log --response-fifo fifo"));
    hf_tests::wait_until("the gate is ready", || scratch.path("fifo").exists());
    scratch.sh("head -n 1 actions | CODE=3 sh agent log fifo").succeeds();
    gate.finish().exits(3);
    scratch.sh("echo did-*").prints("did-1\n");
}

#[test]
fn a_bad_mapping_is_refused_with_its_line() {
    let scratch = scratch();
    for (from, to, cause) in [
        ("tool =", "tol =", "line 5: unknown field `tol`"),
        ("[*]", "[]", "line 7: not a JSONPath query"),
        ("\"run\"", "\"exec\"", "line 8: unknown variant"),
        ("true}}", "true}", "line 9: not valid JSON"),
        ("\".reason\"", "\".why\"", "line 10: @get .why"),
        ("id = \".ticket\"\n", "", "missing field `id`"),
    ] {
        scratch.write("m.toml", MAPPING.replace(from, to));
        scratch.sh(&format!("{GATE} --dry-run")).fails(2, cause);
    }
}
