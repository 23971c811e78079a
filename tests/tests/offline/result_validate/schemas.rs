//! `--schema`.

use std::io::ErrorKind;
use std::net::TcpListener;

use hf_tests::{Run, Scratch};

const REVIEW: &str = r#"{"required":["notes"],"properties":{"notes":{"items":{"properties":{"line":{"type":"integer"}}}}}}"#;

fn against(schema: impl AsRef<[u8]>, flags: &str, input: &str) -> Run {
    let scratch = Scratch::new();
    scratch.write("my schemas/main.json", schema);
    scratch.write("my schemas/review.json", REVIEW);
    scratch.sh_with(&format!("result-validate --schema 'my schemas/main.json' {flags}"), input)
}

#[test]
fn a_failure_names_the_place() {
    against(REVIEW, "", r#"{"notes":[{"line":1}]}"#).succeeds();
    against(REVIEW, "", "{}").fails(1, r#"at the top: "notes" is a required property"#);
    let bad = r#"{"notes":[{"line":1},{"line":"two"}]}"#;
    against(REVIEW, "", bad)
        .fails(1, r#"at /notes/1/line: "two" is not of type "integer""#)
        .prints("");
    against(REVIEW, "--redact ..line", bad).fails(1, "the value is not of type");
    against(REVIEW, "--format jsonl", "{\"notes\":[]}\n{}\n").fails(1, "line 2");
}

#[test]
fn a_schema_may_be_saved_by_windows_and_refer_to_its_neighbour() {
    let schema = "\u{feff}{\r\n\"$ref\": \"review.json\"\r\n}";
    against(schema, "", r#"{"notes":[]}"#).succeeds();
    against(schema, "", "{}").exits(1);
}

#[test]
fn an_unusable_schema_is_2() {
    against("{", "", "1").fails(2, "main.json: not valid JSON");
    against(r#"{"type":"integr"}"#, "", "1").fails(2, "not a usable schema, at /type");
    against(r#"{"$ref":"absent.json"}"#, "", "1").fails(2, "absent.json");
}

#[test]
fn a_schema_that_refers_to_itself_forever_does_not_crash() {
    let run = against(r##"{"allOf":[{"$ref":"#"},{"type":"string"}]}"##, "", "1");
    assert!(matches!(run.code, 1 | 2), "{run:?}");
}

#[test]
fn a_remote_ref_is_never_fetched() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let schema = format!(r#"{{"$ref":"http://{}/schema.json"}}"#, server.local_addr().unwrap());
    against(schema, "", "1").fails(2, "never fetched");
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_repeated_key_passes_no_schema() {
    let scratch = Scratch::new();
    scratch.write("schema", r#"{"additionalProperties":{"properties":{"ok":{"const":true}}}}"#);
    let check = |value: &str| scratch.sh_with("result-validate --schema schema", value);
    check(r#"{"a":{"ok":true},"b\":":{"ok":true,"c":"\\"}}"#).succeeds();
    check(r#"{"a":{"ok":false,"\u006fk":true}}"#).fails(1, "the same key twice").prints("");
    let agent = r#"agent-pipe acp -n --schema schema -p 'say {"a":1,"a":2}' -- scripted-agent"#;
    scratch.sh(&agent.replace(r#""a":1"#, r#""b":1"#)).exits(0);
    scratch.sh(agent).fails(1, "does not fit the schema");
}
