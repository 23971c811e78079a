//! What each agent's tools are taken to act on.

use hf_base::Json;
use hf_calls::{Subject, claude, codex, gemini, only_address, patch_paths};

fn names(paths: &[&str]) -> Vec<String> {
    paths.iter().map(|&path| path.to_owned()).collect()
}

#[test]
fn each_tool_has_its_subject() {
    type Agent = fn(&str, Json<'_>) -> Subject;
    let ls = Subject::run(Some("ls".into()));
    let rows: [(Agent, &str, &str, Subject); 20] = [
        (claude, "Bash", r#"{"command":"ls"}"#, ls.clone()),
        (claude, "Bash", r#"{"command":"rm x","command":"ls"}"#, ls.clone()),
        (claude, "Bash", r#"{"command":["ls"]}"#, Subject::run(None)),
        (claude, "PowerShell", r#"{"command":"ls"}"#, Subject::run(None)),
        (claude, "Glob", r#"{"pattern":"../*"}"#, Subject::read(names(&[".", "./../*"]))),
        (
            claude,
            "Grep",
            r#"{"path":"src","glob":"/etc/*"}"#,
            Subject::read(names(&["src", "/etc/*"])),
        ),
        (claude, "Grep", r#"{"path":["/etc"]}"#, Subject::read(None)),
        (claude, "Read", r#"{"file_path":" /a"}"#, Subject::read(names(&[" /a", "/a"]))),
        (gemini, "read_file", r#"{"file_path":"@a"}"#, Subject::read(names(&["@a", "a"]))),
        (gemini, "read_file", r#"{"file_path":"%2eenv"}"#, Subject::read(None)),
        (claude, "Grep", r#"{"glob":".env"}"#, Subject::read(names(&[".", "./.env"]))),
        (claude, "Write", "7", Subject::write(None)),
        (claude, "mcp__s__Bash", r#"{"command":"ls"}"#, Subject::default()),
        (codex, "Bash", r#"{"command":"ls"}"#, ls.clone()),
        (
            codex,
            "apply_patch",
            r#"{"command":"*** Delete File: a"}"#,
            Subject::write(names(&["a"])),
        ),
        (codex, "apply_patch", r#"{"command":"ls"}"#, Subject::write(None)),
        (
            gemini,
            "run_shell_command",
            r#"{"command":"ls","dir_path":"sub"}"#,
            Subject { folder: Some("sub".into()), ..ls },
        ),
        (gemini, "run_shell_command", r#"{"command":"ls","dir_path":["/"]}"#, Subject::run(None)),
        (gemini, "read_many_files", r#"{"include":["a",1]}"#, Subject::read(None)),
        (
            gemini,
            "web_fetch",
            r#"{"prompt":"Sum up https://a.test/x please"}"#,
            Subject::fetch(Some("https://a.test/x".into())),
        ),
    ];
    for (agent, tool, input, subject) in rows {
        assert_eq!(agent(tool, Json::parse(input).unwrap()), subject, "{tool} {input}");
    }
}

#[test]
fn a_patch_names_every_file_and_none_of_its_content() {
    let patch = "*** Begin Patch\r\n*** Add File: new file\r\n+*** Add File: content\n  \
                 *** Update File: old\n*** Move to:  ../moved\n@@\n-a\n+b\n*** Delete File: old\n\
                 *** End Patch";
    assert_eq!(patch_paths(patch), [" ../moved", "../moved", "new file", "old"]);
}

#[test]
fn a_prompt_that_names_two_servers_names_no_address() {
    for (prompt, address) in [
        ("https://a.test/1 and https://a.test?2", Some("https://a.test/1")),
        ("https://a.test/1\u{feff}https://b.test", None),
        ("https://a.test https://a.test@b.test", None),
        ("https:///a.test https:///b.test", None),
        ("look at a.test", None),
    ] {
        assert_eq!(only_address(prompt).as_deref(), address, "{prompt}");
    }
}
