//! `agent-session` beside a bare turn, `cat`, and acpx's named sessions.

use hf_tests::Scratch;

use crate::measure::{Job, Talker, race, row, seconds, speed_row, time};

const AGENT: &str = "agent-pipe acp -- scripted-agent";
const TURNS: usize = 10_000;

pub fn run(scratch: &Scratch) {
    print!(
        "{}",
        scratch.start_with_peer("acpx", "bench --inside-sessions").finish().exits(0).stdout
    );
}

/// The part that runs under the launcher.
pub fn run_inside() {
    let scratch = Scratch::new();
    scratch.write("empty", "");
    scratch.sh(&format!("agent-session start a -- {AGENT}")).succeeds();
    let send = Job::new(&scratch, &["agent-session", "send", "a", "say pong"], "empty");
    let status = Job::new(&scratch, &["agent-session", "status", "a"], "empty");
    assert!(send.output().contains(r#""text":"pong""#) && status.output().contains("idle"));

    added_to_a_turn(&scratch, &send);
    let cat = Job::new(&scratch, &["cat"], "empty");
    speed_row(
        "`agent-session status`",
        race(501, [&mut || status.time(), &mut || cat.time()]),
        "`cat`",
    );
    beside_acpx(&scratch, &send);
    memory(&scratch, &send);
    scratch.sh("agent-session stop a").succeeds();
}

fn added_to_a_turn(scratch: &Scratch, send: &Job) {
    let flags = "--persistent --log-file - --response-fifo fifo acp -- scripted-agent";
    let mut bare = Talker::start(scratch.command("agent-pipe").args(flags.split(' ')));
    let prompt = "{\"type\":\"prompt\",\"text\":\"say pong\"}\n";
    let mut turn =
        || seconds(|| assert!(bare.exchange(prompt, "\"turn.finished\"").contains("pong")));
    let [ours, alone] = race(501, [&mut || send.time(), &mut turn]);
    bare.finish();
    let peer = format!("a turn of `agent-pipe --persistent` {}", time(alone));
    row(
        "`agent-session send`, a whole call",
        &time(ours),
        &peer,
        &format!("adds {}", time(ours - alone)),
    );
}

fn beside_acpx(scratch: &Scratch, send: &Job) {
    let acpx = |words: &[&str]| {
        Job::new(scratch, &[&["acpx", "--agent", "scripted-agent"], words].concat(), "empty")
    };
    acpx(&["sessions", "new", "--name", "a"]).output();
    // Its first prompt starts the process that then holds the agent.
    let prompt = acpx(&["prompt", "-s", "a", "say pong"]);
    assert!(prompt.output().contains("pong"));
    let times = race(15, [&mut || send.time(), &mut || prompt.time()]);
    speed_row("`agent-session send`, a whole call", times, "`acpx prompt -s`");
    acpx(&["sessions", "close", "a"]).output();
}

fn memory(scratch: &Scratch, send: &Job) {
    let pid = scratch.sh("agent-session status a").succeeds().last_record()["pid"].take();
    let peak_mib = || {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        kib.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
    };
    let before = peak_mib();
    for _ in 0..TURNS {
        send.time();
    }
    let after = peak_mib();
    let (ours, earlier) =
        (format!("{after:.1} MiB after 10,000 more turns"), format!("{before:.1} MiB before"));
    row(
        "peak memory: a host of `agent-session`",
        &ours,
        &earlier,
        &format!("{:.2}×", after / before),
    );
}
