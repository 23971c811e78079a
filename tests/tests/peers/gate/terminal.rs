//! The gate on a real terminal, in tmux.

use hf_tests::{Scratch, wait_until};
use serde_json::json;

const PROMPT: &str = "Allow? [y/N, or a reason to refuse]";

/// A tmux server of the test's own, with an interactive shell in its one pane.
struct Terminal(Scratch);

impl Terminal {
    fn start() -> Self {
        let terminal = Terminal(Scratch::new());
        terminal.tmux("-f /dev/null new-session -d -x 100 -y 24 'PS1=ready: bash --norc'");
        terminal.ending_in("ready:");
        terminal
    }

    fn tmux(&self, command: &str) -> String {
        self.0.sh(&format!("tmux -u -S tmux.socket {command}")).succeeds().stdout
    }

    fn enter(&self, line: &str) {
        self.0.write("keys", format!("{line}\r"));
        self.tmux("load-buffer keys \\; paste-buffer");
    }

    fn screen(&self) -> String {
        self.tmux("capture-pane -p -J").trim_end().to_owned()
    }

    /// The screen, once `text` is the last thing on it.
    #[track_caller]
    fn ending_in(&self, text: &str) -> String {
        let mut screen = String::new();
        wait_until(&format!("the screen ends in {text:?}"), || {
            screen = self.screen();
            screen.ends_with(text)
        });
        screen
    }

    fn append(&self, events: &[serde_json::Value]) {
        let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
        self.0.sh_with("cat >> log", lines).succeeds();
    }

    fn wait_for_verdicts(&self, count: usize) {
        wait_until("the verdict is audited", || self.0.read("audit").lines().count() == count);
    }
}

fn request(id: &str, command: &str) -> serde_json::Value {
    json!({"type": "permission.requested", "id": id, "call": id, "tool": "T", "kind": "run", "cwd": "/", "command": command})
}

fn text(text: &str) -> serde_json::Value {
    json!({"type": "text.delta", "message": "m", "text": text})
}

#[test]
#[ignore = "runs tmux"]
fn a_question_stays_the_last_thing_on_the_screen() {
    let terminal = Terminal::start();
    terminal.enter(
        "fifo-verdict --ask 'run:touch *' --allow run:ls --audit-file audit --log-file log --response-fifo fifo \
         | event-render",
    );
    let (flood, later) = (text(&"before\n".repeat(50_000)), text(&"later\n".repeat(40)));
    let turn = json!({"type": "turn.started", "prompt": "p"});
    terminal.append(&[turn, flood, request("a", "touch ASKED"), later.clone()]);
    terminal.ending_in(PROMPT);
    // Once this request has its verdict, the gate has read the text in front of it.
    terminal.append(&[later, request("b", "ls"), request("c", "touch NEXT")]);
    terminal.wait_for_verdicts(1);
    let screen = terminal.screen();
    assert!(
        screen.ends_with(&format!("  | touch ASKED\n{PROMPT}")) && !screen.contains("later"),
        "{screen}"
    );
    terminal.enter("y");
    terminal.ending_in(&format!("  | touch NEXT\n{PROMPT}"));
    terminal.enter("n");
    terminal.ending_in("later");
    let audit = terminal.0.records("audit");
    assert_eq!([&audit[1]["decision"], &audit[2]["decision"]], ["allow", "deny"]);
}

#[test]
#[ignore = "runs tmux"]
fn one_process_reads_the_keyboard_and_a_stopped_job_reads_nothing() {
    let terminal = Terminal::start();
    let prompt = |text: &str| json!({"type": "prompt", "text": text}).to_string();
    terminal.enter(
        "fifo-verdict --ask 'run:*' --audit-file audit -- agent-pipe acp --persistent -- scripted-agent > events",
    );
    terminal.enter(&prompt("run touch allowed"));
    terminal.ending_in(PROMPT);
    terminal.tmux("send-keys C-z");
    terminal.ending_in("ready:");
    for file in ["a", "b", "c", "d"] {
        terminal.enter(&format!("touch {file}"));
        wait_until("the shell has the line", || terminal.0.path(file).exists());
    }
    terminal.enter("fg");
    terminal.ending_in(&format!("  | touch allowed\n{PROMPT}"));
    terminal.enter("y");
    wait_until("the turn ends", || terminal.0.read("events").contains("turn.finished"));
    terminal.enter(&prompt("say again"));
    terminal.tmux("send-keys C-d");
    terminal.ending_in("ready:");
    let events = terminal.0.records("events");
    assert!(
        terminal.0.path("allowed").exists() && events.iter().any(|event| event["text"] == "again")
    );
    assert_eq!(events.last().unwrap()["exit_code"], 0);
}

#[test]
#[ignore = "runs tmux"]
fn an_agent_that_takes_its_prompt_from_a_flag_leaves_the_keyboard_to_the_next_stage() {
    let terminal = Terminal::start();
    terminal.enter(
        "fifo-verdict -- agent-pipe acp --prompt hang -- scripted-agent | { read -r event; touch begun; \
         head -n 3 < /dev/tty > typed; }",
    );
    wait_until("the run has begun", || terminal.0.path("begun").exists());
    ["a", "b", "c"].iter().for_each(|line| terminal.enter(line));
    terminal.ending_in("ready:");
    assert_eq!(terminal.0.read("typed"), "a\nb\nc\n");
}
