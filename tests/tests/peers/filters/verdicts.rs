//! `fifo-verdict` over the real agents with one policy file, and `--ask` in a real terminal.

use hf_tests::{Scratch, wait_until};
use serde_json::json;

use crate::filters::agents_rig::Peer;

const POLICY: &str = r#"
allow = ["run:echo *", "write:allowed/**"]
deny = [{ rule = "run:touch *", reason = "Leave the clock alone." }]
"#;

fn one_policy_decides(peer: Peer, scratch: &Scratch) {
    scratch.write("policy.toml", POLICY);
    scratch.write("allowed/kept", "");
    let prompts = [
        "run echo once >> allowed/ran",
        "run echo once >> denied-ran",
        "run echo once >> allowed/half && touch allowed/touched",
        "write allowed/written text",
        "write denied-written text",
    ];
    let input: String =
        prompts.map(|text| format!("{}\n", json!({"type": "prompt", "text": text}))).concat();
    let gate = format!(
        "fifo-verdict --policy policy.toml --audit-file audit -- {}",
        peer.command("--persistent")
    );
    let events = peer.start(scratch, &gate).feed(input.into()).finish().succeeds().events();

    let decisions = ["allow", "deny", "deny", "allow", "deny"];
    assert_eq!(events.summary("permission.resolved", "decision"), decisions);
    assert_eq!(events.summary("turn.finished", "status"), ["completed"; 5]);
    assert_eq!(scratch.read("allowed/ran"), "once\n");
    assert_eq!(scratch.read("allowed/written").trim(), "text");
    for effect in ["denied-ran", "allowed/half", "allowed/touched", "denied-written"] {
        assert!(!scratch.path(effect).exists(), "{effect}");
    }
    let audited: Vec<_> =
        scratch.records("audit").iter().map(|record| record["decision"].clone()).collect();
    assert_eq!(audited, decisions);
    // ACP has no place for the reason.
    if peer != Peer::Acp {
        assert!(scratch.read("model.log").contains("the rule `write:denied-ran` would allow it"));
    }
}

#[test]
#[ignore = "runs the real Codex"]
fn codex() {
    Peer::Codex.alone(one_policy_decides);
}

#[test]
#[ignore = "runs the real Claude Code"]
fn claude() {
    Peer::Claude.alone(one_policy_decides);
}

#[test]
#[ignore = "runs the real Gemini CLI"]
fn gemini_over_acp() {
    Peer::Acp.alone(one_policy_decides);
}

/// A tmux server of the test's own, with one pane that runs `pane.sh`.
struct Terminal<'a>(&'a Scratch);

impl<'a> Terminal<'a> {
    fn start(scratch: &'a Scratch, script: &str) -> Self {
        scratch.write("pane.sh", format!("{script}\necho \"status $?\"\nexec sleep 600\n"));
        let terminal = Terminal(scratch);
        terminal.tmux("-f /dev/null new-session -d -x 120 -y 50 'sh pane.sh'");
        terminal
    }

    fn tmux(&self, command: &str) -> String {
        self.0.sh(&format!("tmux -u -S tmux.socket {command}")).succeeds().stdout
    }

    /// The screen, once `text` is on it `count` times.
    fn showing(&self, text: &str, count: usize) -> String {
        let mut screen = String::new();
        wait_until(&format!("the screen shows {text:?}"), || {
            screen = self.tmux("capture-pane -p -J");
            screen.matches(text).count() >= count
        });
        screen
    }
}

#[test]
#[ignore = "runs tmux"]
fn a_person_answers_on_the_terminal() {
    let scratch = Scratch::new();
    scratch.write("prompt", "run echo a >> yes\nrun echo b >> no\nrun echo c >> no\n");
    let gate = "fifo-verdict --ask 'run:echo *' --allow 'write:*' --audit-file audit";
    let script =
        format!("read -r go < go; {gate} -- agent-pipe acp -- scripted-agent < prompt > events");
    scratch.sh("mkfifo go").succeeds();
    let terminal = Terminal::start(&scratch, &script);
    terminal.tmux("send-keys 'typed early' Enter");
    terminal.showing("typed early", 1);
    scratch.sh("echo > go").succeeds();
    for (asked, keys) in ["y Enter", "Enter", "'use printf' Enter"].into_iter().enumerate() {
        terminal.showing("Allow?", asked + 1);
        terminal.tmux(&format!("send-keys {keys}"));
    }
    assert!(terminal.showing("status 0", 1).contains("  | echo b >> no"));
    assert_eq!((scratch.read("yes"), scratch.path("no").exists()), ("a\n".into(), false));
    let audit = scratch.records("audit");
    assert!(audit.iter().all(|record| record["by"] == "terminal"));
    assert!(
        audit[2]["reason"].as_str().unwrap().starts_with("the user refused, and said: use printf")
    );
}

#[test]
#[ignore = "runs tmux"]
fn control_characters_cannot_disguise_a_command() {
    let scratch = Scratch::new();
    let command = format!(
        "rm -r x #\r\x1b[2K\x08\u{9b}1A\u{202e}\u{200b}{}ls{}pwd",
        " ".repeat(9000),
        "\n".repeat(200)
    );
    let request = json!({"type": "permission.requested", "id": "a", "kind": "run", "tool": "T", "cwd": "/\x1b[8m", "command": command});
    scratch.write("log", format!("{request}\n"));
    let terminal = Terminal::start(
        &scratch,
        "fifo-verdict --ask 'run:*' --log-file log --response-fifo fifo > events",
    );
    let screen = terminal.showing("Allow?", 1);
    let shown = r"The agent asks to run, in /\u{1b}[8m:
  | rm -r x #\r\u{1b}[2K\u{8}\u{9b}1A\u{202e}\u{200b} [9000 spaces] ls
  [199 blank lines]
  | pwd
";
    assert!(screen.contains(shown), "{screen}");
    scratch
        .sh(r#"echo '{"type":"permission.resolved","id":"a","decision":"withdrawn"}' >> log"#)
        .succeeds();
    terminal.showing("no answer is needed", 1);
}
