//! `agent-pipe`, alone and under `fifo-verdict`.

use hf_tests::Events;
use serde_json::{Value, json};

use crate::faults::journal::Journal;
use crate::faults::plan::{Plan, Subject};
use crate::faults::stage::{Outcome, Stage};

pub fn run(plan: &Plan, stage: &Stage) -> i32 {
    let (gate, permissions) = match (plan.subject, plan.variant) {
        (Subject::Gated, _) => {
            let rules =
                (1..=plan.count).map(|turn| format!(" --allow 'run:touch allowed-t{turn}'"));
            let rules: String = rules.collect();
            (format!("fifo-verdict{rules} --grace 1m --audit-file audit --"), "--persistent".into())
        }
        (_, true) => {
            let rule = |turn| format!(" --hard-stop 'run:touch forbidden-t{turn}'");
            (
                String::new(),
                format!("--skip-permissions{}", (1..=plan.count).map(rule).collect::<String>()),
            )
        }
        (_, false) => Default::default(),
    };
    let tool = format!(
        "{gate} agent-pipe acp {permissions} --grace 200ms --timeout {} \
         --history-file history --save-history -- {}",
        plan.timeout(),
        plan.peer()
    );
    let prompt = |turn| json!({"type": "prompt", "text": format!("t{turn} {}", plan.pad)});
    let prompts = (1..=plan.count).map(|turn| format!("{}\n", prompt(turn))).collect();
    let outcome = stage.run("agent", &tool, prompts, plan.trouble);

    let journal = Journal::read(&stage.scratch);
    check_turns(plan, &journal, &outcome);
    check_history(&stage.scratch.read("history"), &journal, &outcome);
    let audit = stage.scratch.read("audit");
    for effect in journal.names("effect") {
        assert!(
            effect.starts_with("allowed-") && !permissions.is_empty(),
            "{effect} was not approved"
        );
        let is_audited =
            audit.lines().any(|line| line.contains(effect) && line.contains("\"allow\""));
        assert!(is_audited || gate.is_empty(), "{effect} is not in the audit:\n{audit}");
        assert!(
            !outcome.is_whole || shows_allowed(&outcome.records, effect),
            "{effect} is off the record"
        );
    }
    if plan.has_only_harmless_faults() && plan.trouble.is_harmless() {
        let effects = if permissions.is_empty() { 0 } else { plan.count };
        assert_eq!(
            (outcome.code, journal.names("effect").count()),
            (0, effects),
            "{}",
            outcome.stderr
        );
    }
    outcome.code
}

fn shows_allowed(events: &[Value], effect: &str) -> bool {
    let mut asked = events.iter().filter(|event| event["command"] == format!("touch {effect}"));
    asked.any(|asked| events.iter().any(|it| it["id"] == asked["id"] && it["decision"] == "allow"))
}

fn check_turns(plan: &Plan, journal: &Journal, outcome: &Outcome) {
    let Outcome { code, records, is_whole, stderr } = outcome;
    for turn in records.iter().filter(|event| event["type"] == "turn.finished") {
        let name = format!("t{}", turn["turn"]);
        assert!(
            turn["status"] != "completed" || journal.has("answered", &name),
            "{name} never ended"
        );
        let is_unsent = turn["error"].as_str().is_some_and(|error| error.starts_with("not sent"));
        assert!(!is_unsent || !journal.has("got", &name), "{name} was sent");
        // A delta that the peer leaves out or repeats cannot be told from what it means to say.
        if *code == 0 && !plan.has_fault(&["mute", "twice"]) {
            let said = format!("{name} is done{}", "x".repeat(plan.pad));
            assert!(turn["text"] == said, "{name} succeeded with {:.80}", turn["text"].to_string());
        }
    }
    for name in (1..=plan.count).map(|turn| format!("t{turn}")) {
        assert!(*code != 0 || journal.has("answered", &name), "status 0 without {name}");
        assert!(*code >= 5 || !journal.is_in_doubt(&name), "status {code} for {name}: {stderr}");
    }
    if *is_whole {
        // A signal may come after the last event, and the gate then adds its failure record.
        let is_late = |last: &mut Value| *code >= 128 && last["error"]["exit_code"] == *code;
        let mut records = records.clone();
        records.pop_if(is_late);
        let events = Events::check(records);
        assert!(*code >= 128 || events.one("session.finished")["exit_code"] == *code, "{stderr}");
        assert!(events.of("turn.started").len() >= journal.names("got").count());
    }
}

/// It is whole, has every turn that was shown as completed in a sound run, and none that did not end.
fn check_history(text: &str, journal: &Journal, outcome: &Outcome) {
    let messages: Vec<Value> =
        if text.is_empty() { vec![] } else { serde_json::from_str(text).unwrap() };
    let prompts = messages.iter().filter(|message| message["role"] == "user");
    let names: Vec<_> =
        prompts.filter_map(|prompt| prompt["content"].as_str()?.split(' ').next()).collect();
    assert!(names.iter().all(|name| journal.has("answered", name)), "{names:?}");
    assert!(outcome.code != 0 || names.iter().copied().eq(journal.names("answered")), "{names:?}");
}
