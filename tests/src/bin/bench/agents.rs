//! `agent-pipe` beside acpx, and beside the real agents' bare protocols.

use std::process::Stdio;

use hf_tests::Scratch;
use serde_json::{Value, json};

use crate::measure::{Job, Talker, race, row, seconds, speed_row, time};

const TURNS: usize = 40;
/// Two copies of one agent can differ by more than we add, so fresh pairs take turns too.
const SESSIONS: usize = 7;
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
    row(
        &format!("a `--persistent` turn, real `{peer}`"),
        &time(ours),
        &format!("bare protocol {}", time(bare)),
        &ratio,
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
    );
}

/// The median turn through `agent-pipe`, and that of the same agent spoken to directly.
fn turn_boundary(scratch: &Scratch, agent: &str) -> [f64; 2] {
    let flags = ["--persistent", "--log-file", "-", "--response-fifo", "fifo", agent];
    let (mut command, mut frames) = (scratch.command("agent-pipe"), Vec::new());
    if agent == "claude" {
        frames = claudes_frames(scratch);
        command.env("PATH", path_that_notes_launches(scratch));
    }
    let mut ours = Talker::start(command.args(flags));
    ours.exchange("", "\"session.started\"");
    let (mut bare, prompt, end) =
        if agent == "codex" { bare_codex(scratch) } else { bare_claude(scratch, &frames) };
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

/// Puts a `claude` on the returned `PATH` that notes how it was started, and becomes the real one.
fn path_that_notes_launches(scratch: &Scratch) -> String {
    let real = scratch.sh("command -v claude").succeeds().stdout;
    let notes = r#"printf '%s\0' "$@" >arguments; env -0 >environment"#;
    scratch.write_program("claude", &format!("{notes}; exec {} \"$@\"", real.trim()));
    format!("{}:{}", scratch.path("bin").display(), std::env::var("PATH").unwrap())
}

/// The frames that the adapter sends for one turn.
fn claudes_frames(scratch: &Scratch) -> Vec<Value> {
    let flags = "--log-file - --response-fifo fifo --trace trace -n --prompt 'say pong'";
    scratch.sh(&format!("agent-pipe {flags} claude")).exits(0);
    let sent = scratch.records("trace").into_iter().filter(|record| record["dir"] == "send");
    sent.map(|mut record| record["frame"].take()).collect()
}

/// With the arguments and environment of the one that `agent-pipe` runs now, and with its
/// `frames`, so that the agent does the same work.
fn bare_claude(scratch: &Scratch, frames: &[Value]) -> Bare {
    let (arguments, environment) = (scratch.read("arguments"), scratch.read("environment"));
    let arguments =
        arguments.split_terminator('\0').filter(|word| !word.starts_with("--session-id"));
    let variables = environment.split_terminator('\0').filter_map(|pair| pair.split_once('='));
    let mut command = scratch.command("claude");
    command.args(arguments).envs(variables.filter(|(name, _)| *name != "PATH"));
    let mut claude = Talker::start(&mut command);
    let at = frames.iter().position(|frame| frame["type"] == "user").unwrap();
    for request in &frames[..at] {
        claude.exchange(&format!("{request}\n"), "\"control_response\"");
    }
    let mut prompt = frames[at].clone();
    prompt["uuid"] = json!(format!("00000000-0000-4000-8000-{SERIAL}"));
    (claude, prompt, "\"total_cost_usd\"")
}
