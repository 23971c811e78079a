//! One list of servers starts the same server under `mcp-call` and under `agent-pipe`.

use hf_tests::Scratch;
use serde_json::{Value, json};

/// The server notes its folder, its argument and `$V`.
const ENTRY: &str = r#""command": "sh", "args": ["-c", "printf '%s|%s|%s' \"$PWD\" \"$0\" \"$V\" >\"$SEEN\"; exec scripted-mcp", "ARG"]"#;

/// What the server `s` of `file` saw, known to be the same under both tools. `@` is the scratch folder.
#[track_caller]
fn seen(scratch: &Scratch, file: &str) -> String {
    let variables = "export WORD=word SEEN=$PWD/seen HOME=$PWD/home; unset V;";
    scratch.sh(&format!("{variables} mcp-call --config {file} --server s")).succeeds();
    let direct = scratch.read("seen");

    let run = scratch.sh(&format!(
        "{variables} agent-pipe acp -n -p setup --mcp-config {file} -- scripted-agent"
    ));
    let setup: Value = serde_json::from_str(&run.succeeds().stdout).unwrap();
    let server = &setup["session"]["mcpServers"][0];
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut command = scratch.command(text(&server["command"]));
    command.args(server["args"].as_array().unwrap().iter().map(text));
    let env = server["env"].as_array().unwrap().iter();
    command.envs(env.map(|pair| (text(&pair["name"]), text(&pair["value"]))));
    hf_tests::Running::spawn(command.env("SEEN", scratch.path("passed"))).finish().succeeds();
    assert_eq!(scratch.read("passed"), direct);
    direct.replace(scratch.root().to_str().unwrap(), "@")
}

#[test]
fn variables_are_filled_in_alike() {
    let scratch = Scratch::new();
    for (file, value, expected) in [
        (
            "mcp.json",
            json!("${WORD} ${env:WORD} ${UNSET:-x} $${WORD} ${"),
            "word word x ${WORD} ${",
        ),
        ("mcp.json", json!(8080), "8080"),
        ("mcp.json", json!("${workspaceFolder}${/}a ${userHome}"), "@/a @/home"),
        (
            "app/.vscode/mcp.json",
            json!("${workspaceFolder} ${workspaceFolderBasename}"),
            "@/app app",
        ),
        ("home/.cursor/mcp.json", json!("${workspaceFolder}"), "@"),
        ("plugin/.mcp.json", json!("${CLAUDE_PLUGIN_ROOT}"), "@/plugin"),
    ] {
        scratch
            .write(file, format!(r#"{{"mcpServers":{{"s":{{{ENTRY},"env":{{"V":{value}}}}}}}}}"#));
        assert_eq!(seen(&scratch, file), format!("@|ARG|{expected}"));
    }
}

#[test]
fn every_wrapper_and_none_may_have_comments_and_a_folder() {
    let scratch = Scratch::new();
    scratch.write("there/file", "");
    for shape in [r#"{"servers":LIST,"inputs":[]}"#, r#"{"mcp":{"servers":LIST}}"#, "LIST"] {
        let list =
            format!("{{ // it's ours\r\n\"s\": {{{ENTRY}, /* x */ \"cwd\": \"there\",}},\r\n}}");
        scratch.write("mcp.json", format!("\u{feff}{}", shape.replace("LIST", &list)));
        assert_eq!(seen(&scratch, "mcp.json"), "@/there|ARG|");
    }
}

#[test]
fn an_env_file_is_read_as_editors_read_it() {
    let scratch = Scratch::new();
    scratch.write("mcp.json", format!(r#"{{"s":{{{ENTRY},"envFile":"vars"}}}}"#));
    for (lines, expected) in [
        ("# note\r\n\r\nV=old\r\nexport V = a$b#c # note\r\n", "a$b#c"),
        (r#"V="a # \"b\"\nc" # note"#, "a # \"b\"\nc"),
        (r"V='a\n'", r"a\n"),
    ] {
        scratch.write("vars", lines);
        assert_eq!(seen(&scratch, "mcp.json"), format!("@|ARG|{expected}"));
    }
    scratch
        .write("mcp.json", format!(r#"{{"s":{{{ENTRY},"envFile":"vars","env":{{"V":"own"}}}}}}"#));
    assert_eq!(seen(&scratch, "mcp.json"), "@|ARG|own");
    scratch.write("vars", "A=1\nV=\"secret\nrest\"");
    let refused = scratch.sh("mcp-call --config mcp.json --server s").fails(2, "vars: line 2");
    assert!(!refused.stderr.contains("secret"));
}

#[test]
fn what_only_an_editor_can_fill_in_is_refused() {
    let scratch = Scratch::new();
    scratch.write(".mcp.json", r#"{"servers":{"s":{"command":"${input:key}"}}}"#);
    scratch.sh("mcp-call --server s").fails(2, "only an editor can ask for ${input:key}");
}
