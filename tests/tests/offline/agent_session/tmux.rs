//! A real terminal, to type at and to look at.

use std::time::{Duration, Instant};

use hf_tests::{Running, Scratch};

/// The shell's prompt.
pub const SHELL: &str = "shell>";

/// One window of 60 by 20, with a shell in it.
pub struct Tmux<'a> {
    scratch: &'a Scratch,
    _server: Running,
}

impl<'a> Tmux<'a> {
    /// `start` runs a script, and so sets the environment of all that runs in the window.
    pub fn open(scratch: &'a Scratch, start: impl FnOnce(&str) -> Running) -> Self {
        let window = format!("env PS1='{SHELL} ' ENV= sh -i");
        let mut server = start(&format!(
            "tmux -u -f /dev/null -S tmux new -d -x 60 -y 20 {window} && echo && exec cat"
        ));
        server.read_line();
        let tmux = Tmux { scratch, _server: server };
        tmux.until(SHELL);
        tmux
    }

    fn run(&self, words: &[&str]) -> String {
        let output =
            self.scratch.command("tmux").args(["-u", "-S", "tmux"]).args(words).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Presses keys, by tmux's names for them. A word that names none is typed.
    pub fn press(&self, keys: &[&str]) {
        self.run(&[&["send-keys"], keys].concat());
    }

    /// Types a line, and Enter.
    pub fn enter(&self, line: &str) {
        self.press(&[line, "Enter"]);
    }

    /// Pastes, as a terminal does.
    pub fn paste(&self, text: &str) {
        self.run(&["set-buffer", text, ";", "paste-buffer", "-p"]);
    }

    /// The scrollback and the screen, with wrapped lines joined.
    pub fn text(&self) -> String {
        let text = self.run(&["capture-pane", "-p", "-J", "-S", "-"]);
        text.trim_end().lines().map(|line| format!("{}\n", line.trim_end())).collect()
    }

    /// Waits until the text holds `words`.
    #[track_caller]
    pub fn until(&self, words: &str) -> String {
        self.until_it(|text| text.contains(words))
    }

    /// Waits until the text is as `holds` wants it.
    #[track_caller]
    pub fn until_it(&self, holds: impl Fn(&str) -> bool) -> String {
        let started = Instant::now();
        loop {
            let text = self.text();
            if holds(&text) {
                return text;
            }
            assert!(started.elapsed() < Duration::from_secs(60), "the terminal stays at:\n{text}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Waits until `count` turns have completed, and the chat is idle.
    #[track_caller]
    pub fn until_turns(&self, count: usize) -> String {
        self.until_it(|text| {
            text.matches("✓ completed").count() == count && text.ends_with("Ctrl-D leaves\n")
        })
    }

    /// Waits until a question takes an answer.
    #[track_caller]
    pub fn until_asked(&self) -> String {
        self.until_it(|text| text.ends_with("or a reason to refuse]\n"))
    }
}
