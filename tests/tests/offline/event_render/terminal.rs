//! On a pseudo-terminal.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::{Arc, Mutex};

use hf_tests::{Running, Scratch, Signal, wait_until};
use rustix::fs::OFlags;
use rustix::pty;
use serde_json::json;

use crate::event_render::{command, completed, delta, end, message, prompt, stream};

const LAST_WORD: &str = "[exited]";

struct Terminal {
    running: Running,
    shown: Arc<Mutex<Vec<u8>>>,
    device: File,
    _scratch: Scratch,
}

impl Terminal {
    /// Runs `script` with its stdout and stderr on a new terminal.
    fn start(script: &str) -> Self {
        let master = pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY).unwrap();
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
        let path = pty::ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
        let no_control = OFlags::NOCTTY.bits() as i32;
        let device = File::options().write(true).custom_flags(no_control).open(&path).unwrap();
        let shown = Arc::new(Mutex::new(Vec::new()));
        let (mut master, sink, mut buffer) = (File::from(master), Arc::clone(&shown), [0; 4096]);
        std::thread::spawn(move || {
            while let Ok(count @ 1..) = master.read(&mut buffer) {
                sink.lock().unwrap().extend(&buffer[..count]);
            }
        });
        let scratch = Scratch::new();
        let running = scratch.start(&format!("export TERM=xterm; exec >{path} 2>&1; {script}"));
        Terminal { running, shown, device, _scratch: scratch }
    }

    fn until(&self, text: &str) -> String {
        until(&self.shown, text)
    }

    fn finish(mut self, status: i32) -> String {
        self.running.finish().exits(status);
        std::io::Write::write_all(&mut self.device, LAST_WORD.as_bytes()).unwrap();
        until(&self.shown, LAST_WORD).replace(LAST_WORD, "")
    }
}

fn until(shown: &Mutex<Vec<u8>>, text: &str) -> String {
    let read = || String::from_utf8_lossy(&shown.lock().unwrap()).replace("\r\n", "\n");
    wait_until(&format!("the terminal shows {text:?}"), || read().contains(text));
    read()
}

fn show(script: &str, events: &[serde_json::Value]) -> String {
    let mut terminal = Terminal::start(script);
    terminal.running.send(stream(events));
    terminal.finish(0)
}

#[test]
fn text_streams_and_is_not_repeated() {
    let mut terminal = Terminal::start("event-render");
    terminal.running.send(stream(&[delta("Hel")]));
    terminal.until("Hel");
    terminal.running.send(stream(&[delta("lo"), message("Hello", "complete"), end(0)]));
    assert_eq!(terminal.finish(0), "Hello\n");
}

#[test]
fn abandoned_text_is_marked() {
    let shown = show("event-render", &[delta("void"), message("void", "abandoned"), end(0)]);
    assert!(shown.starts_with("void\n") && shown.contains("took that text back"), "{shown:?}");
}

#[test]
fn a_working_line_shows_and_is_erased_even_on_a_signal() {
    let mut terminal = Terminal::start("exec event-render");
    terminal.running.send(stream(&[prompt("p")]));
    terminal.until("working");
    terminal.running.send(stream(&[command("tool.started", "a", "make")]));
    terminal.until("running");
    terminal.running.signal(Signal::TERM);
    assert!(terminal.finish(143).ends_with("\r\x1b[Kevent-render: stopped by SIGTERM\n"));
}

#[test]
fn an_open_request_leaves_the_terminal_to_whoever_asks_unless_followed() {
    let asked = [
        prompt("p"),
        command("tool.started", "a", "make"),
        command("permission.requested", "a", "make"),
    ];
    let shown = show("cat >log; event-render log; :", &asked);
    assert!(!shown.contains("make"), "{shown:?}");

    let mut terminal = Terminal::start("cat >log; exec event-render --follow log");
    terminal.running.send(stream(&asked));
    terminal.running.close_stdin();
    assert!(terminal.until("waiting for permission").contains("make"));
}

#[test]
fn colour_follows_the_environment() {
    let events = [json!({"type": "notice", "level": "error", "message": "bad"}), end(0)];
    assert!(show("event-render", &events).contains("\x1b[31mbad\x1b[0m"));
    assert_eq!(show("NO_COLOR=1 event-render", &events), "✗ bad\n");
    assert_eq!(show("TERM=dumb event-render", &events), "✗ bad\n");
}

#[test]
fn a_redirected_answer_stays_plain_while_the_notes_are_on_the_terminal() {
    let events = [prompt("p"), delta("a"), message("a", "complete"), completed(), end(0)];
    let shown = show("event-render >answer; printf '<%s>' \"$(cat answer)\"", &events);
    assert!(shown.contains('❯') && shown.ends_with("<a>"), "{shown:?}");
}

#[test]
fn no_control_character_gets_through() {
    let evil = "\x1b]0;t\x07\x1b[2J\r\x08\u{9b}\u{202e}x";
    let shown = show(
        "TERM=dumb event-render --thinking",
        &[
            json!({"type": "session.started", "v": 1, "agent": evil, "session": evil, "model": evil}),
            prompt(evil),
            json!({"type": "thinking.delta", "message": "m", "text": evil}),
            delta(evil),
            message(evil, "complete"),
            message(evil, "complete"),
            command("permission.requested", "a", evil),
            json!({"type": "permission.resolved", "id": "a", "decision": "deny", "by": "fifo", "reason": evil}),
            json!({"type": "tool.finished", "call": evil, "status": "error", "output": evil}),
            json!({"type": "notice", "level": "info", "message": evil}),
            json!({"type": "turn.finished", "status": "interrupted", "text": "", "error": evil}),
            end(0),
        ],
    );
    assert!(shown.contains(r"\u{1b}[2J"));
    assert!(
        !shown.contains(|c: char| c == '\u{202e}' || (c.is_control() && c != '\n')),
        "{shown:?}"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn the_stage_before_leaves_a_failure_to_the_drawing() {
    // The agent has its prompt only once `event-render` has locked the pipe.
    let prompt = "{ while flock -n /proc/self/fd/3 true; do sleep 0.01; done; cat; }";
    let gate = "fifo-verdict -- agent-pipe acp -- scripted-agent";
    let mut terminal =
        Terminal::start(&format!("{{ exec 3>&1; {prompt} | {gate}; }} | event-render"));
    terminal.running.send("fail");
    let shown = terminal.finish(1);
    assert_eq!(shown.matches("scripted failure").count(), 1, "{shown}");
}
