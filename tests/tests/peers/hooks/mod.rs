//! `policy-hook` inside the real agents, installed from `--print-settings`.

use hf_tests::{Running, Scratch, wait_until};
use serde_json::json;

const POLICY: &str = r#"
allow = ["run:touch *", "run:cd *", "write:**"]
ask = ["run:mkdir *"]
deny = [{ rule = "run:rm *", reason = "Keep the files." }, "write:locked/**"]
"#;

/// How one agent is set up and driven. The scripts run in the folder `work`.
struct Agent {
    name: &'static str,
    /// Puts `../hook.json` where the agent reads it.
    install: &'static str,
    /// Obeys each line of stdin with no terminal, and prints a line when it has.
    serve: &'static str,
    /// The directives that run `echo x >made` in the folder `locked`.
    in_locked: &'static [&'static str],
}

/// One process, so that a `cd` lasts. It runs only what the hook allows.
const CLAUDE: Agent = Agent {
    name: "claude",
    install: "cp ../hook.json ~/.claude/settings.json",
    serve: r#"claude -p --input-format stream-json --output-format stream-json --verbose \
        --permission-mode default | grep --line-buffered '"type":"result"'"#,
    in_locked: &["run cd locked", "run echo x >made", "run cd .."],
};

/// These two run whatever the hook does not stop.
const CODEX: Agent = Agent {
    name: "codex",
    install: "cp ../hook.json ~/.codex/hooks.json",
    serve: r#"while read -r prompt; do
        codex exec --dangerously-bypass-hook-trust -s danger-full-access "$prompt" </dev/null >>../said 2>&1; echo
        done"#,
    in_locked: &[r#"call exec_command {"cmd":"echo x >made","workdir":"locked"}"#],
};

const GEMINI: Agent = Agent {
    name: "gemini",
    install: r#"export GEMINI_CLI_TRUST_WORKSPACE=true GEMINI_CLI_NO_RELAUNCH=true
        mkdir .gemini; cp ../hook.json .gemini/settings.json"#,
    serve: r#"while read -r prompt; do gemini --yolo -p "$prompt" </dev/null >>../said 2>&1; echo; done"#,
    in_locked: &[r#"call run_shell_command {"command":"echo x >made","dir_path":"locked"}"#],
};

fn start(agent: &Agent, scratch: &Scratch, script: &str) -> Running {
    scratch.write("policy.toml", POLICY);
    scratch.write("work/locked/kept", "");
    let Agent { name, install, .. } = agent;
    let print =
        format!("policy-hook {name} --policy policy.toml --audit-file audit --print-settings");
    let setup = format!("set -e; {print} >hook.json; cd work; git init -q .; {install}; set +e");
    scratch.start_with_peer(name, &format!("{setup}\n{script}"))
}

fn a_day_of_calls(agent: &Agent) {
    let scratch = Scratch::new();
    let mut running = start(agent, &scratch, agent.serve);
    let mut obey = |prompt: &str| {
        let frame = json!({"type": "user", "message": {"role": "user", "content": prompt}});
        running.send_line(&if agent.name == "claude" { frame.to_string() } else { prompt.into() });
        running.read_line();
    };
    let has = |name: &str| scratch.path("work").join(name).exists();
    let model_was_told = |words: &str| scratch.read("model.log").contains(words);

    obey("run touch allowed");
    assert!(has("allowed"), "{}", scratch.read("said"));
    obey("run rm allowed");
    assert!(has("allowed") && model_was_told("Keep the files"));
    obey("write note.txt hello");
    obey("write locked/note.txt hello");
    assert!(has("note.txt") && !has("locked/note.txt"));
    agent.in_locked.iter().for_each(|prompt| obey(prompt));
    assert!(!has("locked/made") && !has("made"));
    // The other two can ask, and are asked in a terminal below.
    if agent.name == "codex" {
        obey("run mkdir asked");
        assert!(!has("asked") && model_was_told("Codex lets no hook ask"));
    }
    obey("run ln -s note.txt undecided");
    assert_eq!(has("undecided"), agent.name != "claude");

    scratch.write("policy.toml", "allow = [");
    obey("run touch unjudged");
    assert!(!has("unjudged") && model_was_told("policy-hook: "));
    running.finish().exits(0);
    scratch.write("policy.toml", POLICY);
    the_draft_allows_what_no_rule_decided_and_no_more(&scratch);
}

fn the_draft_allows_what_no_rule_decided_and_no_more(scratch: &Scratch) {
    let audit = scratch.records("audit");
    let is_ruled_out =
        |line: &&serde_json::Value| line["decision"] != "allow" && line["rule"].is_string();
    let (ruled_out, wanted): (Vec<_>, Vec<_>) = audit.iter().partition(is_ruled_out);
    assert!(
        ruled_out.len() >= 3 && wanted.iter().any(|line| line["decision"] == "ask"),
        "{audit:?}"
    );
    scratch.sh("policy-draft -C work --policy policy.toml audit >draft.toml").exits(0);
    let replay = |lines: &[&serde_json::Value]| {
        let input: String = lines.iter().map(|line| format!("{line}\n")).collect();
        let run = scratch.sh_with("fifo-verdict -C work --policy draft.toml --dry-run", input);
        run.records().iter().map(|verdict| verdict["decision"] == "allow").collect::<Vec<_>>()
    };
    assert_eq!(replay(&wanted), vec![true; wanted.len()], "{}", scratch.read("draft.toml"));
    assert_eq!(replay(&ruled_out), vec![false; ruled_out.len()]);
    let mut wider = (*wanted.last().unwrap()).clone();
    wider["command"] = json!("ln -s note.txt another");
    assert_eq!(replay(&[&wider]), [false]);
}

/// Starts the agent in a terminal with `run mkdir asked` as its first prompt, and says yes.
fn a_person_is_asked(agent: &Agent, setup: &str, command: &str, question: &str) {
    let scratch = Scratch::new();
    let tmux = |words: &str| scratch.sh(&format!("tmux -u -S tmux.socket {words}")).stdout;
    let script = format!(
        "{setup}
        SHELL=/bin/sh tmux -u -S ../tmux.socket -f /dev/null new-session -d -x 120 -y 50 \"{command} 'run mkdir asked'\"
        echo started; read -r end; tmux -S ../tmux.socket kill-server"
    );
    let mut running = start(agent, &scratch, &script);
    running.read_line();
    wait_until("the agent asks, and gives the rule", || {
        let screen = tmux("capture-pane -p -J");
        screen.contains(question) && screen.contains("needs approval under `run:mkdir *`")
    });
    assert!(!scratch.path("work/asked").exists());
    // A question ignores the keys of its first moments.
    wait_until("the command runs", || {
        tmux("send-keys Enter");
        scratch.path("work/asked").exists()
    });
    running.finish();
}

#[test]
#[ignore = "runs the real Claude Code"]
fn claude_obeys() {
    a_day_of_calls(&CLAUDE);
}

#[test]
#[ignore = "runs the real Codex"]
fn codex_obeys() {
    a_day_of_calls(&CODEX);
}

#[test]
#[ignore = "runs the real Gemini CLI"]
fn gemini_obeys() {
    a_day_of_calls(&GEMINI);
}

#[test]
#[ignore = "runs the real Claude Code"]
fn claude_asks_in_its_terminal() {
    let setup = r#"printf '{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":["dummy"]},
        "projects":{"%s":{"hasTrustDialogAccepted":true}}}' "$PWD" >~/.claude/.claude.json"#;
    a_person_is_asked(&CLAUDE, setup, "claude", "Do you want to proceed?");
}

#[test]
#[ignore = "runs the real Gemini CLI"]
fn gemini_asks_in_its_terminal_even_when_told_never_to() {
    a_person_is_asked(&GEMINI, "", "gemini --yolo -i", "Allow execution");
}

#[test]
#[ignore = "runs the real Codex"]
fn codex_runs_no_hook_that_has_not_been_trusted() {
    let scratch = Scratch::new();
    start(&CODEX, &scratch, "codex exec -s danger-full-access 'run rm locked/kept'")
        .finish()
        .exits(0);
    assert!(!scratch.path("work/locked/kept").exists() && !scratch.path("audit").exists());
}
