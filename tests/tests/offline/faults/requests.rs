//! `rpc-pipe`, over its own child and over a held one.

use hf_tests::wait_until;
use rustix::process::{Pid, kill_process};
use serde_json::json;

use crate::faults::journal::Journal;
use crate::faults::plan::{Plan, Trouble};
use crate::faults::stage::{Outcome, Stage, with_full_disk};

fn server(plan: &Plan) -> String {
    format!("--dialect {} --grace 200ms --trace trace -- {}", plan.dialect, plan.peer())
}

/// The requests of the caller `a` are named `a1`, `a2` and so on, after their ids.
fn send(plan: &Plan, stage: &Stage, caller: &str, to: &str, trouble: Trouble) -> Outcome {
    let step = |id| {
        let (name, ballast) = (format!("{caller}{id}"), "y".repeat(plan.pad));
        format!("act {}\n", json!({"name": name, "pad": plan.pad, "ballast": ballast}))
    };
    let keep_going = if plan.keeps_going { "--keep-going" } else { "" };
    let flags = format!("--window {} --timeout {} {keep_going}", plan.window, plan.timeout());
    let tool = format!("rpc-pipe {}", to.replace("FLAGS", &flags));
    stage.run(caller, &tool, (1..=plan.count).map(step).collect(), trouble)
}

pub fn filter(plan: &Plan, stage: &Stage) -> i32 {
    let outcome = send(plan, stage, "a", &format!("FLAGS {}", server(plan)), plan.trouble);
    check(plan, &Journal::read(&stage.scratch), "a", &outcome, plan.trouble.is_harmless());
    outcome.code
}

/// Two callers overlap, and a third comes after them.
pub fn held(plan: &Plan, stage: &Stage) -> i32 {
    let scratch = &stage.scratch;
    let is_holders =
        plan.variant && matches!(plan.trouble, Trouble::Signal(_) | Trouble::FullDisk(_));
    let disk = match plan.trouble {
        Trouble::FullDisk(blocks) if is_holders => with_full_disk(blocks),
        _ => String::new(),
    };
    let open = format!("{disk} rpc-pipe open it --timeout {} {}", plan.timeout(), server(plan));
    let opened = scratch.sh(&open);
    let holder = scratch.sh("rpc-pipe list").records().pop().map(|held| held["holder_pid"].clone());
    assert_eq!(holder.is_some(), opened.code == 0, "{opened:?}");
    let holder = holder.and_then(|pid| Pid::from_raw(pid.as_i64()? as i32));

    let trouble = if is_holders { Trouble::None } else { plan.trouble };
    let call = |caller, trouble| send(plan, stage, caller, "call it FLAGS", trouble);
    let (first, second) = std::thread::scope(|scope| {
        let first = scope.spawn(|| call("a", trouble));
        let second = scope.spawn(|| call("b", Trouble::None));
        if let Some((holder, signal)) = holder.zip(plan.signal()).filter(|_| is_holders) {
            wait_until("the cue", || {
                stage.is_cued() || (first.is_finished() && second.is_finished())
            });
            kill_process(holder, signal).unwrap();
        }
        (first.join().unwrap(), second.join().unwrap())
    });
    let third = call("c", Trouble::None);
    let stopped = scratch.sh("rpc-pipe stop it");
    assert_eq!(stopped.code, 0, "{stopped:?}");

    let journal = Journal::read(scratch);
    check(plan, &journal, "a", &first, plan.trouble.is_harmless());
    check(plan, &journal, "b", &second, !is_holders);
    check(plan, &journal, "c", &third, !is_holders);
    first.code
}

fn check(plan: &Plan, journal: &Journal, caller: &str, outcome: &Outcome, is_untroubled: bool) {
    let Outcome { code, records, is_whole, stderr } = outcome;
    let replies: Vec<_> = records.iter().filter(|record| record["id"].as_u64() > Some(0)).collect();
    for (id, reply) in (1..).zip(&replies) {
        let (name, error) = (format!("{caller}{id}"), &reply["error"]);
        assert_eq!(reply["id"], id, "replies are in order, one for each request");
        match error["code"].as_str() {
            Some("not_sent") => assert!(!journal.has("got", &name), "{name} was sent: {error}"),
            Some("outcome_unknown") => assert!(*code >= 5, "status {code} after {error}"),
            _ if error.is_object() => assert!(journal.has("refused", &name), "{name}: {error}"),
            _ => {
                assert_eq!(reply["result"]["name"], name, "the reply is its own");
                assert!(journal.has("answered", &name), "{name} was never answered");
            }
        }
        assert!(*code != 0 || error.is_null(), "status 0 after {error}");
        let is_last = plan.window == 1 && !plan.keeps_going && error.is_object();
        assert!(
            !is_last || !journal.has("got", &format!("{caller}{}", id + 1)),
            "sent on: {error}"
        );
    }
    for id in 1..=plan.count {
        let name = format!("{caller}{id}");
        let is_owed = *is_whole && (*code == 0 || journal.has("got", &name));
        assert!(!is_owed || replies.len() >= id, "{name} has no record; status {code}: {stderr}");
        assert!(*code != 0 || journal.has("effect", &name), "status 0 without {name}");
        assert!(*code >= 5 || !journal.is_in_doubt(&name), "status {code} for {name}: {stderr}");
    }
    if is_untroubled && plan.has_only_harmless_faults() {
        assert_eq!(*code, 0, "{stderr}");
    }
}
