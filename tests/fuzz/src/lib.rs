//! Plays any bytes to an adapter as a recording, through the rig of agent-pipe's own tests.

#[allow(unused)]
#[path = "../../../tools/agent-pipe/tests/adapters"]
mod adapters {
    pub mod claude;
    pub mod recordings;
    pub mod replay;
    pub mod rig;
}

use adapters::{claude, recordings, replay, rig};
use agent_pipe::adapter::Agent;
use serde_json::Value;

/// A line is a trace record, a word for what else may happen, or the agent's own output.
/// The stream must keep its promises, and allow no more than was allowed.
pub fn play(agent: Agent, data: &[u8]) {
    let lines: Vec<&[u8]> = data.split(|&byte| byte == b'\n').collect();
    let record = |line: &&[u8]| serde_json::from_slice::<Value>(line).unwrap_or_default();
    let recording = replay::Recording { agent, records: lines.iter().map(record).collect() };
    let mut replay = recording.begin();
    let allowed = |events: &[Value]| events.iter().any(|event| event["decision"] == "allow");
    for (line, record) in lines.iter().zip(&recording.records) {
        let before = replay.rig.events.len();
        match *line {
            b"" => {}
            b"prompt" => replay.rig.prompt("more"),
            b"steer" => replay.rig.steer("instead"),
            b"interrupt" => replay.rig.interrupt(),
            b"deny" => replay.rig.decide("deny"),
            b"wait" => replay.rig.wait(60),
            b"exit" => replay.rig.exit(0, ""),
            _ if record["frame"].is_object() => replay.step(record),
            _ => replay.rig.line(line),
        }
        assert!(record["dir"] == "send" || !allowed(&replay.rig.events[before..]));
    }
    replay.rig.finish();
}
