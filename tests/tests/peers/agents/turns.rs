//! How turns end, and what they use.

use hf_tests::wait_until;
use serde_json::{Value, json};

use crate::agents::site::{Site, session_in, text};

pub fn interrupts_a_failure_and_a_resume(site: &Site) {
    let how = if site.agent.cannot_ask { "--skip-permissions" } else { "" };
    let first = site.command(&format!(
        "--log-file - --response-fifo ../fifo --persistent --events ../first {how}"
    ));
    let second = site.command(&format!("--prompt 'say again' --resume {}", session_in("../first")));
    let mut live = site.live(&format!(
        "{first}; status=$?; : >../model.log; {second} </dev/null >../second; exit $status"
    ));

    // A plain turn uses the same, whatever came before it.
    let is_one_turns = |finished: &Value| {
        let counts = finished["usage"]["input_tokens"]
            .as_u64()
            .zip(finished["usage"]["output_tokens"].as_u64());
        counts.map_or(site.agent.tokens.is_empty(), |counts| site.agent.tokens.contains(&counts))
    };
    live.prompt("say the first marker");
    let plain = live.until("turn.finished");
    assert!(is_one_turns(&plain), "{plain}");
    let usage = &plain["usage"];

    live.prompt("slow 300");
    live.until("text.delta");
    live.interrupt();
    let interrupted = live.until("turn.finished");
    assert_eq!(interrupted["status"], "interrupted", "{interrupted}");
    assert!(usage.is_null() || interrupted["usage"] != *usage, "the usage was repeated");
    assert!(!text(&interrupted, "text").contains("299"), "the model was not stopped");

    if !site.agent.cannot_ask {
        live.prompt("run touch late");
        live.until("permission.requested");
        live.interrupt();
        assert_eq!(live.until("turn.finished")["status"], "interrupted");
    }

    let is_running = || site.scratch.processes().contains(&"tail -f /dev/null".into());
    live.prompt("run tail -f /dev/null; true");
    // The bridge asks only about what leaves its sandbox, and that is a request of its own.
    let requests = usize::from(!site.agent.cannot_ask) + usize::from(site.agent.row == "codex-acp");
    for _ in 0..requests {
        let verdict = json!({"id": live.until("permission.requested")["id"], "decision": "allow"});
        std::fs::write(site.scratch.path("fifo"), format!("{verdict}\n")).unwrap();
    }
    wait_until("the command runs", is_running);
    live.interrupt();
    assert_eq!(live.until("turn.finished")["status"], "interrupted");
    wait_until("the command has ended", || !is_running());

    live.prompt("fail");
    let failed = live.until("turn.finished");
    assert_eq!([text(&failed, "status"), text(&failed, "reason")], ["failed", "model"], "{failed}");
    assert_eq!(
        text(&failed, "error").contains("scripted failure"),
        site.agent.row != "kimi",
        "{failed}"
    );

    live.prompt("say still here");
    let last = live.until("turn.finished");
    assert_eq!([text(&last, "status"), text(&last, "text")], ["completed", "still here"], "{last}");
    assert!(is_one_turns(&last), "{last}");
    let first = live.finish().exits(1).events();
    assert!(!site.has("late"));

    let second = site.scratch.logged_runs("second").remove(0);
    assert_eq!(second.one("session.started")["session"], first.one("session.started")["session"]);
    assert_eq!(second.summary("turn.finished", "status text"), ["completed again"]);
    assert!(site.sent_to_model().contains("say the first marker"));
    assert!(is_one_turns(second.one("turn.finished")), "{:?}", second.one("turn.finished"));
}

pub fn no_key(site: &Site) {
    let script = format!("{}; {}", site.agent.without_key, site.command("--prompt 'say hi'"));
    let run = site.start(&script).finish().exits(1);
    assert_eq!(
        run.events()
            .summary("turn.finished", "status reason")
            .iter()
            .find(|end| *end != "failed auth"),
        None,
        "{run:?}"
    );
    assert!(run.stderr.to_lowercase().contains("key"), "{}", run.stderr);
}
