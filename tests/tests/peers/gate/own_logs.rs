//! What the real agents print by themselves, given to our readers by mistake.

use hf_tests::Scratch;

#[test]
#[ignore = "runs the real agents"]
fn each_agents_own_log_is_named() {
    for (peer, command, name) in [
        ("claude", "claude -p hi --output-format stream-json --verbose", "Claude Code's own"),
        ("codex", "codex exec --json --skip-git-repo-check hi", "codex exec --json"),
        ("gemini", "gemini --skip-trust -p hi --output-format stream-json", "Gemini CLI's own"),
        ("opencode", "opencode run --format json hi", "opencode run"),
        ("pi", "pi --mode json -p hi", "pi's own"),
    ] {
        let scratch = Scratch::new();
        let script = format!("{command} < /dev/null > own.jsonl && event-render own.jsonl");
        scratch.start_with_peer(peer, &script).finish().fails(6, name);
    }
}
