//! Claude Code and Codex as a person starts them: inside `policy-exec`, at a terminal.

use std::time::Instant;

use hf_tests::{Running, Scratch, wait_until};

/// A checkout of a user who has a git identity.
const PROJECT: &str = r#"set -e
    git config --global user.name Tester; git config --global user.email tester@example.test
    git init -qb main work; cd work
    echo one >notes.txt; git add .; git commit -qm first"#;

/// The user has seen its first dialogs, approved the key and trusted the folder.
const CLAUDE: &str = r#"export ANTHROPIC_API_KEY=sk-ant-api03-REALSECRET-0123456789abcdefghij
    echo '{"permissions": {"defaultMode": "default"}}' >"$CLAUDE_CONFIG_DIR/settings.json"
    cat >"$CLAUDE_CONFIG_DIR/.claude.json" <<END
{"hasCompletedOnboarding": true, "hasSeenAutoDefaultNudge": true,
 "customApiKeyResponses": {"approved": ["0123456789abcdefghij"]},
 "projects": {"$PWD": {"hasTrustDialogAccepted": true}}}
END"#;
const CODEX: &str = r#"export SCRIPTED_API_KEY=sk-REALSECRET-0123456789abcdefghij
    sed -i '/^model = /d' "$CODEX_HOME/config.toml"
    printf '[projects."%s"]\ntrust_level = "trusted"\n' "$PWD" >>"$CODEX_HOME/config.toml""#;

/// A tmux server under the agent's launcher, with a shell in the checkout.
struct Terminal<'a> {
    scratch: &'a Scratch,
    _server: Running,
}

impl<'a> Terminal<'a> {
    fn start(scratch: &'a Scratch, agent: &str, set_up: &str) -> Self {
        let tmux = "tmux -u -f /dev/null -S ../tmux new -d -x 150 -y 60 'PS1=shell: sh'";
        let script = format!("{PROJECT}\n{set_up}\n{tmux}; echo; exec cat");
        let mut server = scratch.start_with_peer(agent, &script);
        server.read_line();
        Terminal { scratch, _server: server }
    }

    fn tmux(&self, words: &[&str]) -> String {
        let output = self.scratch.command("tmux").args(["-u", "-S", "tmux"]).args(words).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    }

    /// Waits until a line has all of `parts`, and calls `meanwhile` once a second.
    fn until(&self, parts: &[&str], meanwhile: impl Fn()) {
        let (mut last, mut since) = (String::new(), Instant::now());
        wait_until(&format!("the screen shows {parts:?}"), || {
            let screen = self.tmux(&["capture-pane", "-p", "-J"]);
            let is_shown = screen.lines().any(|line| parts.iter().all(|it| line.contains(it)));
            if !is_shown && since.elapsed().as_secs() > 0 {
                // For a failure to show.
                if screen != last {
                    println!("{}", screen.trim_end());
                }
                (last, since) = (screen, Instant::now());
                meanwhile();
            }
            is_shown
        });
    }

    /// Starts a command in the shell, and waits for `sign`.
    fn run(&self, command: &str, sign: &str) {
        self.tmux(&["send-keys", "clear; echo $((3 * 5))-cleared", "Enter"]);
        self.until(&["15-cleared"], || {});
        self.tmux(&["send-keys", &format!("{command}; echo status $?"), "Enter"]);
        self.until(&[sign], || {});
    }

    /// Gives the agent a line, and says yes to its questions. It drops a key that comes too soon.
    fn tell(&self, line: &str, answer: &[&str]) {
        self.tmux(&["set-buffer", line, ";", "paste-buffer", "-p"]);
        self.until(&[line], || {});
        self.until(answer, || drop(self.tmux(&["send-keys", "Enter"])));
    }
}

const COMMIT: &str =
    "run env >seen; git add new.txt && git commit -qm second && echo $((6 * 7))-made";

/// `prompt` is on the screen once the agent is ready, and `resume` takes up its last conversation.
fn edits_and_commits(agent: &str, set_up: &str, prompt: &str, resume: &str) {
    let scratch = Scratch::new();
    let terminal = Terminal::start(&scratch, agent, set_up);
    terminal.run(&format!("policy-exec --preset work -- {agent}"), prompt);
    terminal
        .tell(&format!("write {} hello", scratch.path("work/new.txt").display()), &["tool said"]);
    terminal.tell(COMMIT, &["tool said", "42-made"]);
    terminal.tell("/exit", &["status 0"]);

    let log = "cd work; git log --format='%an %s'; git show HEAD:new.txt; git status --porcelain";
    let log = scratch.sh(log).succeeds().stdout.replace('\n', " ");
    assert!(
        log.starts_with("Tester second Tester first hello") && log.ends_with("?? seen "),
        "{log}"
    );
    let seen = scratch.read("work/seen");
    assert!(!seen.contains("REALSECRET") && seen.contains("PATH="), "{seen}");

    let wrapped = format!("policy-exec --preset work --agent {agent} -- env {agent} {resume}");
    terminal.run(&wrapped, "42-made");
}

#[test]
#[ignore = "runs the real agent in tmux"]
fn claude() {
    edits_and_commits("claude", CLAUDE, "❯", "--continue");
}

#[test]
#[ignore = "runs the real agent in tmux"]
fn codex() {
    edits_and_commits("codex", CODEX, "for shortcuts", "resume --last");
}
