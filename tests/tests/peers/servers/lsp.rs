//! The lsp dialect on pyright, with text that is not ASCII.

use hf_tests::Scratch;
use serde_json::{Value, json};

use crate::servers::run;

const SOURCE: &str = "def größe() -> int:\n    return 1\n\n\nnaïve: str = len(\"😀\") + größe()\n";
const SERVER: &str = "--dialect lsp --trace trace -- pyright-langserver --stdio";
const VALUES: &str = r#"--rawfile text a.py --arg uri "file://$PWD/a.py""#;
const DIAGNOSTICS: &str = "--notifications --until textDocument/publishDiagnostics";

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.py", SOURCE);
    let document = json!({"uri": {"@get": ".uri"}, "languageId": "python", "version": 1, "text": {"@get": ".text"}});
    scratch
        .write("open", format!("! textDocument/didOpen {}\n", json!({"textDocument": document})));
    let uri = json!({"uri": {"@get": ".uri"}});
    // Columns count UTF-16 units, of which the emoji is two.
    let call = json!({"textDocument": uri, "position": {"line": 4, "character": 26}});
    let symbols = json!({"textDocument": uri});
    scratch.write(
        "ask",
        format!("textDocument/documentSymbol {symbols}\ntextDocument/definition {call}\n"),
    );
    scratch
}

#[track_caller]
fn check(scratch: &Scratch) {
    let replies = scratch.records("replies");
    let names: Vec<&Value> =
        replies[0]["result"].as_array().unwrap().iter().map(|symbol| &symbol["name"]).collect();
    assert_eq!(names, ["größe", "naïve"]);
    assert_eq!(replies[1]["result"][0]["range"]["start"], json!({"line": 0, "character": 4}));
    let diagnostic =
        scratch.records("diagnostics").pop().unwrap()["params"]["diagnostics"][0].clone();
    assert_eq!(diagnostic["code"], "reportAssignmentType");
    assert_eq!(diagnostic["range"]["end"], json!({"line": 4, "character": 32}));
    let trace = scratch.records("trace");
    let last_sent = trace.iter().rfind(|record| record["dir"] == "send").unwrap();
    assert_eq!(last_sent["frame"]["method"], "exit");
}

#[test]
#[ignore = "needs npm"]
fn pyright_answers_one_run() {
    let scratch = project();
    let script = format!(
        "cat open ask | rpc-pipe --strict --grace 30s {VALUES} {SERVER} > replies
         rpc-pipe {VALUES} {DIAGNOSTICS} {SERVER} < open > diagnostics"
    );
    run(&scratch, "pyright", &script).succeeds();
    check(&scratch);
}

#[test]
#[ignore = "needs npm"]
fn pyright_is_held_across_calls() {
    let scratch = project();
    let script = format!(
        "rpc-pipe open py {SERVER}
         rpc-pipe call py {VALUES} {DIAGNOSTICS} < open > diagnostics
         rpc-pipe call py {VALUES} < ask > replies
         rpc-pipe stop py"
    );
    run(&scratch, "pyright", &script).succeeds();
    check(&scratch);
}

#[test]
#[ignore = "needs npm"]
fn pyright_under_another_dialect_is_recognised() {
    let script =
        "echo initialize | rpc-pipe --dialect jsonrpc --timeout 0 -- pyright-langserver --stdio";
    run(&Scratch::new(), "pyright", script).fails(5, "use --dialect lsp");
}
