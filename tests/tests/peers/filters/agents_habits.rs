//! What is particular to one real agent.

use serde_json::json;

use crate::filters::agents_rig::{HARNESS, Peer, decide};

#[test]
#[ignore = "runs the real agent"]
fn codex_keeps_the_given_sandbox_across_a_resume() {
    Peer::Codex.alone(|peer, scratch| {
        let flags = "--sandbox workspace-write --trace trace";
        let script = format!(
            "session=$(echo hi | {} | sed -n '1s/.*\"session\":\"\\([^\"]*\\).*/\\1/p'); echo hi | {}",
            peer.command(flags),
            peer.command(&format!("{flags} --resume \"$session\""))
        );
        peer.start(scratch, &script).finish().succeeds();
        let trace = scratch.records("trace");
        let sandboxes = trace.iter().filter_map(|record| record["frame"]["result"]["sandbox"]["type"].as_str());
        assert_eq!(sandboxes.collect::<Vec<_>>(), ["workspaceWrite"; 2]);
    });
}

#[test]
#[ignore = "runs the real agent"]
fn a_slash_command_and_a_file_name_are_only_text_unless_expanded() {
    for peer in [Peer::Claude, Peer::Gemini] {
        peer.alone(|peer, scratch| {
            scratch.write("private.txt", "private marker");
            let events = peer
                .run(scratch, "", &["/init\nsay plain", "see @private.txt"])
                .succeeds()
                .events();
            assert_eq!(events.of("turn.finished")[0]["text"], "plain");
            assert!(!scratch.read("model.log").contains("private marker"));
            assert!(!scratch.path("GEMINI.md").exists());
            peer.run(scratch, "--expand", &["see @private.txt"]).succeeds();
            assert!(scratch.read("model.log").contains("private marker"));
        });
    }
}

#[test]
#[ignore = "runs the real agent"]
fn gemini_takes_a_long_prompt_and_fails_when_the_context_overflows() {
    Peer::Gemini.alone(|peer, scratch| {
        let prompt = |words| "some words ".repeat(words) + "\nsay fits";
        let run = peer.run(scratch, "", &[&prompt(20_000), &prompt(600_000)]).fails(1, "too long");
        assert_eq!(
            run.events().summary("turn.finished", "status text"),
            ["completed fits", "failed "]
        );
    });
}

#[test]
#[ignore = "runs the real agent"]
fn gemini_over_acp_reveals_a_long_command_and_its_directory() {
    Peer::Acp.alone(|peer, scratch| {
        scratch.write("sub/file", "");
        let command = format!("touch {}", "n".repeat(200));
        let input = json!({"command": command, "description": "Harmless", "dir_path": "sub"});
        let mut live = peer.live(scratch, &format!("{HARNESS} --model gemini-2.5-flash"));
        live.prompt(&format!("call run_shell_command {input}"));
        let request = live.until("permission.requested");
        assert_eq!(
            (&request["command"], &request["cwd"]),
            (&json!(command), &json!(scratch.path("sub")))
        );
        decide(scratch, &request, "deny");
        live.finish().succeeds().events();
        assert!(!scratch.read("model.log").contains("gemini-2.5-pro:stream"));
    });
}

#[test]
#[ignore = "runs the real agent"]
fn codex_runs_an_allowed_command_once_even_in_its_sandbox() {
    Peer::Codex.alone(|peer, scratch| {
        let runs = |sandbox: &str| {
            scratch.write("count", "");
            // Codex takes this complaint for the sandbox's doing.
            let prompt = "run echo ran >>count; echo Read-only file system >&2; false";
            peer.run(scratch, &format!("{HARNESS} --skip-permissions {sandbox}"), &[prompt])
                .exits(0);
            scratch.read("count").lines().count()
        };
        assert_eq!(runs(""), 1);
        // It would run a command again only if that failed within moments, so one try shows little.
        assert_eq!([(); 3].map(|()| runs("--sandbox workspace-write")), [1; 3]);
    });
}
