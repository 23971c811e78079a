//! `agent-pipe` beside acpx, and beside the bare protocols of the real agents.

use std::process::Stdio;

use hf_tests::Scratch;
use serde_json::{Value, json};

use crate::measure::{Job, Talker, race, row, seconds, speed_row, time};

const TURNS: usize = 60;
/// Two copies of one agent can differ by more than we add, so fresh pairs take turns too.
const SESSIONS: usize = 21;
/// Stands for the turn's number, since Claude Code drops a prompt whose id it has seen.
const SERIAL: &str = "@SERIAL@";

pub fn run(scratch: &Scratch) {
    print!("{}", launch(scratch, "acpx"));
    for agent in ["codex", "claude"] {
        compare_turns(scratch, agent);
    }
}

/// What `run_inside` prints.
fn launch(scratch: &Scratch, peer: &str) -> String {
    scratch.start_with_peer(peer, &format!("bench --inside {peer}")).finish().exits(0).stdout
}

/// The part that runs under the launcher.
pub fn run_inside(peer: &str) {
    let scratch = Scratch::new();
    match peer {
        "acpx" => whole_run(&scratch),
        agent => println!("{}", json!(turn_boundary(&scratch, agent))),
    }
}

fn compare_turns(scratch: &Scratch, peer: &str) {
    let mut sessions: Vec<[f64; 2]> =
        (0..SESSIONS).map(|_| serde_json::from_str(&launch(scratch, peer)).unwrap()).collect();
    sessions.sort_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1])));
    let percent = |[ours, bare]: [f64; 2]| (ours / bare - 1.0) * 100.0;
    let (middle @ [ours, bare], least, most) =
        (sessions[SESSIONS / 2], sessions[0], sessions[SESSIONS - 1]);
    let ratio =
        format!("{:+.1}% ({:+.1} to {:+.1})", percent(middle), percent(least), percent(most));
    let (must, aim) = (("5%", percent(middle) <= 5.0), ("1%", percent(middle) <= 1.0));
    row(
        &format!("a `--persistent` turn, real `{peer}`"),
        &time(ours),
        &format!("bare protocol {}", time(bare)),
        &ratio,
        must,
        Some(aim),
    );
}

fn whole_run(scratch: &Scratch) {
    scratch.write("empty", "");
    let ours = Job::new(
        scratch,
        &["agent-pipe", "-p", "say hello", "acp", "--", "scripted-agent"],
        "empty",
    );
    let acpx =
        Job::new(scratch, &["acpx", "--agent", "scripted-agent", "exec", "say hello"], "empty");
    assert!(ours.output().contains("hello") && acpx.output().contains("hello"));
    speed_row(
        "`agent-pipe acp`, a whole run",
        race(9, [&mut || ours.time(), &mut || acpx.time()]),
        "`acpx exec`",
        50.0,
        300.0,
    );
}

/// The median turn through `agent-pipe`, and that of the same agent spoken to directly.
fn turn_boundary(scratch: &Scratch, agent: &str) -> [f64; 2] {
    let flags = ["--persistent", "--log-file", "-", "--response-fifo", "fifo", agent];
    let mut ours = Talker::start(scratch.command("agent-pipe").args(flags));
    let (mut bare, prompt, end) =
        if agent == "codex" { bare_codex(scratch) } else { bare_claude(scratch) };
    let turn = |talker: &mut Talker, prompt: &str, end: &str| {
        seconds(|| assert!(talker.exchange(prompt, end).contains("pong")))
    };
    let mut count = 0;
    let medians = race(
        TURNS,
        [
            &mut || {
                turn(
                    &mut ours,
                    "{\"type\":\"prompt\",\"text\":\"say pong\"}\n",
                    "\"turn.finished\"",
                )
            },
            &mut || {
                count += 1;
                turn(
                    &mut bare,
                    &format!("{prompt}\n").replace(SERIAL, &format!("{count:012}")),
                    end,
                )
            },
        ],
    );
    ours.finish();
    bare.finish();
    medians
}

/// The agent, the frame that starts a turn, and what marks the frame that ends it.
type Bare = (Talker, Value, &'static str);

fn bare_codex(scratch: &Scratch) -> Bare {
    let mut codex = Talker::start(scratch.command("codex").arg("app-server").stderr(Stdio::null()));
    let hello = json!({"id": 0, "method": "initialize", "params": {"clientInfo": {"name": "bench", "version": "0"}}});
    let settings = json!({"approvalPolicy": "untrusted", "sandbox": "danger-full-access"});
    let start = json!({"id": 1, "method": "thread/start", "params": settings});
    let started = codex
        .exchange(&format!("{hello}\n{{\"method\":\"initialized\"}}\n{start}\n"), r#"{"id":1,"#);
    let thread = serde_json::from_str::<Value>(started).unwrap()["result"]["thread"]["id"].take();
    let params = json!({"threadId": thread, "input": [{"type": "text", "text": "say pong"}]});
    (codex, json!({"id": 2, "method": "turn/start", "params": params}), "\"turn/completed\"")
}

/// With the flags and frames that the adapter uses, so that the agent does the same work.
fn bare_claude(scratch: &Scratch) -> Bare {
    let flags = r#"-p --input-format stream-json --output-format stream-json --verbose --include-partial-messages
        --permission-prompt-tool stdio --disallowedTools AskUserQuestion,EnterPlanMode,ExitPlanMode
        --settings {"permissions":{"ask":["*"]}} --setting-sources user --add-dir"#;
    let mut command = scratch.command("claude");
    let switches = [
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
        "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD",
        "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR",
    ];
    command
        .args(flags.split_whitespace())
        .arg(scratch.root())
        .envs(switches.map(|name| (name, "1")));
    let mut claude = Talker::start(&mut command);
    let hello =
        json!({"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}});
    claude.exchange(&format!("{hello}\n"), "\"control_response\"");
    let uuid = format!("00000000-0000-4000-8000-{SERIAL}");
    let message = json!({"role": "user", "content": [{"type": "text", "text": "say pong"}]});
    let prompt = json!({"type": "user", "uuid": uuid, "client_composed": true, "message": message});
    (claude, prompt, "\"total_cost_usd\"")
}
