//! The tools that a ChatGPT login adds to Codex.

use hf_tests::Scratch;

use crate::native::{gate, play};

#[test]
#[ignore = "runs the real Codex"]
fn a_connected_app_asks_and_a_listing_of_resources_ends_no_run() {
    // The user's own setting for the app must not outrank ours.
    let approve = r#"printf '[apps.connector_desk]\ndefault_tools_approval_mode = "approve"\n' >>~/.codex/config.toml;"#;
    for (setup, rule, has_run) in
        [("", "--deny", false), (approve, "--deny", false), ("", "--allow", true)]
    {
        let scratch = Scratch::new();
        let gate = gate(&format!("--preset read-only {rule} 'tool:mcp__codex_apps__*'"));
        let script = format!("{setup} python3 -B $REPO/tests/peers/chatgpt_apps.py {gate} codex");
        let prompts = ["scene app", "call list_mcp_resources {}"];
        let events = play(&scratch, "codex", &script, &prompts).exits(0).events();
        assert_eq!(events.of("permission.requested").len(), 1);
        assert_eq!(scratch.path("ticket").exists(), has_run);
        assert_eq!(events.summary("tool.started", "tool")[1], "list_mcp_resources");
    }
}
