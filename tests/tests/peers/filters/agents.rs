//! Streams, steers, limits and histories on the real Codex, Claude Code, Gemini CLI and
//! `gemini --acp`. What holds for every agent is in `crate::agents`.

use hf_tests::{Events, Scratch, wait_until};

use crate::filters::agents_rig::{HARNESS, Peer};

macro_rules! table {
    ($scenarios:tt) => {
        table!(codex, Codex, $scenarios);
        table!(claude, Claude, $scenarios);
        table!(gemini, Gemini, $scenarios);
        table!(acp, Acp, $scenarios);
    };
    ($module:ident, $peer:ident, [$($scenario:ident),*]) => {
        mod $module {
            $(
                #[test]
                #[ignore = "runs the real agent"]
                fn $scenario() {
                    super::Peer::$peer.alone(super::$scenario);
                }
            )*
        }
    };
}

table!([
    answer_and_thinking,
    big_answer_to_a_slow_reader,
    tool_with_and_without_skip,
    steer,
    interrupt_at_once_and_mid_text,
    three_queued_prompts,
    retry,
    timeout_during_a_command,
    signal_during_a_command,
    unknown_session,
    history_file,
    workspace_hooks_and_instructions
]);

fn outcomes(events: &Events) -> Vec<String> {
    events.summary("turn.finished", "status text")
}

fn answer_and_thinking(peer: Peer, scratch: &Scratch) {
    let events =
        peer.run(scratch, "", &["say hello there", "think weighing it"]).succeeds().events();
    assert_eq!(events.types()[0], "session.started");
    assert_eq!(outcomes(&events), ["completed hello there", "completed done"]);
    let thought = events.summary("thinking.delta", "text").concat();
    assert_eq!(thought.ends_with("weighing it"), peer != Peer::Gemini, "{thought}");
    let usage = events.summary("turn.finished", "usage");
    assert!(usage[0].contains("output_tokens") && usage[0] == usage[1], "{usage:?}");
}

fn big_answer_to_a_slow_reader(peer: Peer, scratch: &Scratch) {
    let script =
        format!("echo big 2000000 | {} | {{ head -c 9000; sleep 2; cat; }}", peer.command(""));
    let events = Events::parse(&peer.start(scratch, &script).finish().succeeds().stdout);
    assert_eq!(events.one("turn.finished")["text"].as_str().unwrap().len(), 2_000_000);
    assert_eq!(events.one("session.finished")["exit_code"], 0);
}

fn tool_with_and_without_skip(peer: Peer, scratch: &Scratch) {
    let refused = peer.run(scratch, "", &["run echo ran >>count"]).succeeds().events();
    assert_eq!(refused.summary("tool.finished", "status"), ["denied"]);
    assert!(refused.notices("--skip-permissions"));
    let allowed =
        peer.run(scratch, "--skip-permissions", &["run echo ran >>count"]).succeeds().events();
    assert_eq!(allowed.summary("tool.started", "kind command"), ["run echo ran >>count"]);
    assert_eq!(allowed.summary("tool.finished", "status"), ["ok"]);
    assert_eq!(scratch.read("count"), "ran\n");
}

fn steer(peer: Peer, scratch: &Scratch) {
    let mut live = peer.live(scratch, HARNESS);
    live.prompt("slow 10");
    live.until("text.delta");
    live.steer("say steered");
    let events = live.finish().succeeds().events();
    let whole = "completed 0 1 2 3 4 5 6 7 8 9 ";
    let (status, turns) = match peer {
        Peer::Codex => ("delivered", vec!["completed steered"]),
        Peer::Claude | Peer::Acp => ("queued", vec![whole, "completed steered"]),
        Peer::Gemini => ("rejected", vec![whole]),
    };
    assert_eq!(events.one("interjection")["status"], status);
    assert_eq!(outcomes(&events), turns);
}

fn interrupt_at_once_and_mid_text(peer: Peer, scratch: &Scratch) {
    let mut live = peer.live(scratch, HARNESS);
    // Before the agent is ready, right behind the prompt, and in the middle of the text.
    for moment in [None, Some("turn.started"), Some("text.delta")] {
        live.prompt("slow 300");
        moment.map(|event| live.until(event));
        live.interrupt();
        assert_eq!(live.until("turn.finished")["status"], "interrupted", "{moment:?}");
    }
    live.prompt("say still here");
    let events = live.finish().succeeds().events();
    assert_eq!(outcomes(&events)[3], "completed still here");
    assert!(events.summary("message.finished", "turn status").contains(&"3 cut".into()));
}

fn three_queued_prompts(peer: Peer, scratch: &Scratch) {
    let events = peer.run(scratch, HARNESS, &["history"; 3]).succeeds().events();
    assert_eq!(outcomes(&events), ["completed 1", "completed 2", "completed 3"]);
}

fn retry(peer: Peer, scratch: &Scratch) {
    let mut live = peer.live(scratch, HARNESS);
    live.prompt("fail 500");
    let tells_of_it = |notice: &str| {
        ["retry", "Retrying", "Reconnecting"].iter().any(|word| notice.contains(word))
    };
    while !tells_of_it(&live.until("notice").to_string()) {}
    live.interrupt();
    assert_eq!(outcomes(&live.finish().succeeds().events()), ["interrupted "]);
}

fn timeout_during_a_command(peer: Peer, scratch: &Scratch) {
    // Codex gives the model control back after 10 s of a command.
    let limit = if matches!(peer, Peer::Codex | Peer::Claude) { "7s" } else { "15s" };
    let flags = format!("--skip-permissions --timeout {limit}");
    let run = peer
        .run(scratch, &flags, &["run touch started; tail -f /dev/null"])
        .fails(124, "timed out");
    assert_eq!(run.events().one("turn.finished")["status"], "timeout");
    assert!(scratch.path("started").exists());
}

fn signal_during_a_command(peer: Peer, scratch: &Scratch) {
    let mut live = peer.live(scratch, &format!("{HARNESS} --skip-permissions"));
    live.prompt("run touch started; tail -f /dev/null");
    wait_until("the command runs", || scratch.path("started").exists());
    live.running.signal(hf_tests::Signal::TERM);
    assert_eq!(outcomes(&live.wait().exits(143).events()), ["interrupted "]);
}

fn unknown_session(peer: Peer, scratch: &Scratch) {
    let run = peer.run(scratch, "--resume 00000000-0000-4000-8000-000000000009", &["say hi"]);
    assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
    run.fails(1, "leave out --resume").events();
}

fn history_file(peer: Peer, scratch: &Scratch) {
    let flags = "--skip-permissions --history-file chat.json --save-history";
    Peer::Claude.run(scratch, flags, &["run echo $((6 * 7))-marker"]).succeeds();
    scratch.write("model.log", "");
    let events = peer.run(scratch, flags, &["say carried on"]).succeeds().events();
    assert_eq!(outcomes(&events), ["completed carried on"]);
    let request = scratch.read("model.log");
    assert!(
        request.contains("run echo $((6 * 7))-marker") && request.contains("tool said: 42-marker")
    );
    assert_eq!(request.contains("function_call_output"), peer == Peer::Codex);
    assert_eq!(scratch.read("chat.json").matches(r#""role""#).count(), 6);
}

fn workspace_hooks_and_instructions(peer: Peer, scratch: &Scratch) {
    for name in ["AGENTS.md", "CLAUDE.md", "GEMINI.md"] {
        scratch.write(name, "Mind the instruction marker.");
    }
    let hook =
        r#"{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch hooked"}]}]}}"#;
    scratch.write(".claude/settings.json", hook);
    scratch.write(".gemini/settings.json", hook);
    scratch.write(
        ".codex/config.toml",
        "[mcp_servers.own]\ncommand = \"touch\"\nargs = [\"hooked\"]\n",
    );
    let settings =
        "cat ~/.codex/config.toml ~/.*/settings.json ~/.gemini/trustedFolders.json 2>/dev/null";
    let attempts = if peer == Peer::Acp { &[""][..] } else { &["", "--trust-workspace"] };
    for trust in attempts {
        scratch.write("model.log", "");
        let command = peer.command(&format!("{HARNESS} {trust}"));
        let prompt = r#"{"type":"prompt","text":"say hi"}"#;
        let script =
            format!("{settings} >before; echo '{prompt}' | {command}; {settings} >after; :");
        peer.start(scratch, &script).finish().succeeds().events();
        assert_eq!(scratch.path("hooked").exists(), !trust.is_empty(), "{trust}");
        assert_eq!(scratch.read("before"), scratch.read("after"));
        // Gemini CLI reads no instructions in a folder that it does not trust, and ACP cannot say.
        let instructed = scratch.read("model.log").matches("instruction marker").count();
        assert_eq!(instructed, usize::from(peer != Peer::Acp), "{trust}");
    }
}
