//! Whatever happens, what starts finishes once and `session.finished` is last. `Rig::finish`
//! checks that of every stream.

use std::sync::LazyLock;

use hf_base::Failure;
use hf_tests::events::breach;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::recordings::played;
use crate::replay::{Recording, names};

static RECORDINGS: LazyLock<Vec<Recording>> =
    LazyLock::new(|| names().iter().map(|name| Recording::load(name)).collect());

fn says_the_turn_ended(record: &Value) -> bool {
    let frame = &record["frame"];
    frame["method"] == "turn/completed"
        || frame["type"] == "result"
        || frame["result"]["stopReason"].is_string()
}

#[test]
fn an_agent_that_exits_0_after_any_frame_completes_only_what_it_said() {
    for recording in RECORDINGS.iter() {
        for cut in 0..=recording.records.len() {
            let (mut replay, heard) = (recording.begin(), &recording.records[..cut]);
            heard.iter().for_each(|record| replay.step(record));
            let was_busy = replay.rig.session.awaits_agent();
            replay.rig.exit(0, "");
            let events = replay.rig.finish();
            let completed =
                events.summary("turn.finished", "status").into_iter().filter(|s| s == "completed");
            let ends = heard.iter().filter(|record| says_the_turn_ended(record)).count();
            assert!(completed.count() <= ends, "{:?}", events.all());
            if was_busy && ends == 0 {
                assert_ne!(events.one("session.finished")["exit_code"], 0, "{:?}", events.all());
            }
        }
    }
}

#[derive(Clone, Debug)]
enum Mishap {
    Drop,
    Repeat(Index),
    /// Only the first bytes of the frame come.
    Truncate(Index),
    /// One value somewhere in the frame is of the wrong type.
    Garble(Vec<Index>, Value),
    Prompt,
    Steer,
    Interrupt,
    Decide(bool),
    Wait,
    Exit(i32),
    Signal,
}

fn mishap() -> impl Strategy<Value = Mishap> {
    let junk = prop::sample::select(vec![json!(null), json!(-1), json!(""), json!([]), json!({})]);
    let garble = (prop::collection::vec(any::<Index>(), 1..5), junk);
    prop_oneof![
        3 => any::<Index>().prop_map(Mishap::Repeat),
        2 => any::<Index>().prop_map(Mishap::Truncate),
        6 => garble.prop_map(|(path, junk)| Mishap::Garble(path, junk)),
        2 => any::<bool>().prop_map(Mishap::Decide),
        1 => prop::sample::select(vec![Mishap::Exit(0), Mishap::Exit(41), Mishap::Signal]),
        8 => prop::sample::select(vec![Mishap::Drop, Mishap::Prompt, Mishap::Steer, Mishap::Interrupt, Mishap::Wait]),
    ]
}

fn garble(value: &mut Value, path: &[Index], junk: &Value) {
    let mut inner: Vec<&mut Value> = match value {
        Value::Object(members) if !path.is_empty() && !members.is_empty() => {
            members.values_mut().collect()
        }
        Value::Array(items) if !path.is_empty() && !items.is_empty() => items.iter_mut().collect(),
        leaf => return *leaf = junk.clone(),
    };
    let chosen = path[0].index(inner.len());
    garble(inner[chosen], &path[1..], junk);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_recording_with_any_mishaps_gives_a_sound_stream(
        recording in any::<Index>(),
        mishaps in prop::collection::vec((any::<Index>(), mishap()), 1..8),
    ) {
        let recording = recording.get(&RECORDINGS);
        let mut replay = recording.begin();
        for (position, record) in recording.records.iter().enumerate() {
            let mut is_heard = true;
            for (_, mishap) in mishaps.iter().filter(|(at, _)| at.index(recording.records.len()) == position) {
                let line = replay.translate(&record["frame"]);
                is_heard &= !matches!(mishap, Mishap::Drop | Mishap::Truncate(_) | Mishap::Garble(..));
                match mishap {
                    Mishap::Drop => {}
                    Mishap::Repeat(which) => replay.step(which.get(&recording.records)),
                    Mishap::Truncate(at) => replay.rig.line(&line.as_bytes()[..at.index(line.len())]),
                    Mishap::Garble(path, junk) => {
                        let mut frame = line.parse().unwrap();
                        garble(&mut frame, path, junk);
                        replay.rig.frame(frame);
                    }
                    Mishap::Prompt => replay.rig.prompt("more"),
                    Mishap::Steer => replay.rig.steer("instead"),
                    Mishap::Interrupt => replay.rig.interrupt(),
                    Mishap::Decide(allow) => replay.rig.decide(if *allow { "allow" } else { "deny" }),
                    Mishap::Wait => replay.rig.wait(60),
                    Mishap::Exit(code) => replay.rig.exit(*code, ""),
                    Mishap::Signal => replay.rig.session.abort(Failure::signalled(15)),
                }
            }
            if is_heard {
                replay.step(record);
            }
        }
        replay.rig.finish();
    }
}

#[test]
fn the_check_itself_sees_any_missing_start_or_finish() {
    let sound = played("codex/command-accepted").all().to_vec();
    for (at, event) in sound.iter().enumerate().filter(|(_, event)| event["type"] != "notice") {
        let mut broken = sound.clone();
        broken.remove(at);
        (1..).zip(&mut broken).for_each(|(seq, event)| event["seq"] = json!(seq));
        assert!(breach(&broken).is_err(), "{event}");
    }
    let mut off_schema = sound;
    off_schema[0]["v"] = json!("1");
    assert!(breach(&off_schema).is_err());
}
