use hf_tests::{Scratch, Signal};

use crate::agent_pipe::{harness, prompts, run};

#[test]
fn the_step_past_the_limit_is_not_allowed() {
    let scratch = Scratch::new();
    let input = prompts(&["run touch a", "run touch b\nrun touch c", "run touch d"]);
    let events =
        run(&scratch, "--skip-permissions --max-steps 2", input).fails(1, "--max-steps").events();
    assert_eq!(
        events.summary("turn.finished", "status reason"),
        ["completed -", "failed max_steps", "failed max_steps"]
    );
    scratch.sh("ls").prints("a\nb\n");
    run(&scratch, "--skip-permissions --max-steps 1", "run true").succeeds();
}

#[test]
fn tokens_count_over_the_run_and_end_a_persistent_one() {
    let scratch = Scratch::new();
    let mut live = harness(&scratch, "--persistent --max-total-tokens 30");
    live.prompt("say a");
    live.prompt("say b");
    let events = live.wait().fails(1, "used 30 tokens of 30").events();
    assert_eq!(events.summary("turn.finished", "reason"), ["-", "max_total_tokens"]);
}

#[test]
fn a_price_gives_a_cost_only_where_the_agent_has_none() {
    let cost = |prompt| {
        let events = run(&Scratch::new(), "--price 1000,1,2000", prompt).succeeds().events();
        events.one("turn.finished")["usage"]["cost_usd"].as_f64()
    };
    assert_eq!((cost("say a"), cost("cost 0.5")), (Some(0.02), Some(0.5)));
}

#[test]
fn a_cost_limit_holds_or_says_that_it_cannot() {
    for (flags, prompt, cause) in [
        ("--max-cost 0.25", "cost 0.5", "spent $0.5 of $0.25"),
        ("--max-cost 0.01 --price 1000,1,2000", "say a", "spent $0.02 of $0.01"),
        ("--max-cost 100", "say a", "--price"),
    ] {
        let events = run(&Scratch::new(), flags, prompt).fails(1, cause).events();
        assert_eq!(events.one("turn.finished")["reason"], "max_cost");
    }
    run(&Scratch::new(), "--max-cost 1", "cost 0.5").succeeds();
}

#[test]
fn the_deadline_ends_every_kind_of_wait() {
    let scratch = Scratch::new();
    for command in [
        "--prompt go acp -- scripted-agent",
        "acp -- scripted-agent",
        "--input jsonl acp -- scripted-agent",
        "-n --prompt hang acp -- scripted-agent",
        "-n --prompt go acp -- sleep 600",
    ] {
        let running = scratch.start(&format!("agent-pipe --deadline 300ms {command}"));
        running.wait().fails(124, "--deadline").events();
    }
    let stalled = "agent-pipe --deadline 300ms -n --prompt 'flood 100000' acp -- scripted-agent; echo $? >status";
    scratch
        .sh(&format!("({stalled}) | until [ -s status ]; do sleep 0.05; done; cat status"))
        .prints("124\n");
    scratch.assert_no_process_is_left();
}

#[test]
fn a_suspension_is_not_the_agents_silence() {
    let scratch = Scratch::new();
    let mut live = harness(&scratch, "--idle-timeout 2s");
    live.prompt("slow 3");
    live.until("text.delta");
    live.running.signal(Signal::STOP);
    std::thread::sleep(std::time::Duration::from_millis(2200));
    live.running.signal(Signal::CONT);
    live.finish().succeeds();
}
