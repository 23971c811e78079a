//! `chat`, in tmux.

use hf_tests::{Scratch, machine_has, wait_until};

use crate::agent_session::tmux::{SHELL, Tmux};
use crate::agent_session::{AGENT, HOLD, answer, release, started, status, status_once};

/// Runs `scenario` at a chat with the held agent `a`.
fn chatting(rules: &str, scenario: impl FnOnce(&Scratch, &Tmux)) {
    if machine_has("tmux", "tmux -V") {
        let scratch = started(rules);
        let tmux = Tmux::open(&scratch, |script| scratch.start(script));
        tmux.enter("sh -c 'sh -c \"echo \\$\\$ >pid; exec agent-session chat a\"; echo status $?'");
        tmux.until_turns(0);
        scenario(&scratch, &tmux);
    }
}

fn prompts(scratch: &Scratch) -> Vec<String> {
    let events = scratch.sh("agent-session log a").records();
    events.iter().filter_map(|event| event["prompt"].as_str().map(String::from)).collect()
}

#[test]
fn lines_are_edited_recalled_and_pasted() {
    chatting("", |scratch, tmux| {
        tmux.press(&["ay wrong", "C-w", "é界 x", "BSpace", "Home", "s", "End", "fin", "Enter"]);
        tmux.until_turns(1);
        tmux.press(&["Up", " again", "Enter"]);
        tmux.until_turns(2);
        tmux.paste("say one\nsay two\n");
        tmux.until("› say one\n  say two\n");
        tmux.press(&["say", "M-Enter", "last", "Enter"]);
        tmux.until_turns(3);
        assert_eq!(
            prompts(scratch),
            ["say é界 fin", "say é界 fin again", "say one\nsay two\nsay\nlast"]
        );

        tmux.press(&["dropped", "C-c", "C-d"]);
        tmux.until("a is still there");
        tmux.enter("stty -a | grep -o ' icanon'; agent-session chat a");
        tmux.until_turns(4);
        tmux.press(&["Up", "Up", "Up", "Up", "Up"]);
        assert!(tmux.until("› say é界 fin again\n").contains("\n icanon\n"));
    });
}

#[test]
fn text_streams_above_the_line_that_is_being_typed() {
    chatting("", |_, tmux| {
        tmux.enter("slow 1000");
        tmux.press(&["a draft"]);
        let stream = "0 1 2 3 4 5 6 7 8 9 ";
        let text = tmux
            .until_it(|text| text.contains(stream) && text.contains("\n\n› a draft\n  working"));
        assert_eq!(text.matches("a draft").count(), 1, "{text}");
        tmux.press(&["C-c"]);
        tmux.until_it(|text| {
            text.contains("interrupted")
                && text
                    .ends_with("› a draft\n  Enter sends · /help lists the keys · Ctrl-D leaves\n")
        });

        let long = ["x".repeat(60), "y".repeat(75)];
        tmux.press(&[
            "C-u",
            &format!("say {}", long[0]),
            "M-Enter",
            "pause 100",
            "M-Enter",
            &format!("say {}", long[1]),
            "Enter",
        ]);
        let text = tmux.until_turns(1);
        // The first fills its row exactly: nothing is lost at the edge, and no row is left blank.
        assert!(
            ["", "\n"].iter().any(|wrap| text.contains(&format!("\n{}\n", long.join(wrap)))),
            "{text}"
        );
    });
}

#[test]
fn a_line_typed_during_a_turn_is_a_steer() {
    chatting("--allow 'run:cat *'", |scratch, tmux| {
        tmux.enter(HOLD);
        tmux.until("Enter steers");
        tmux.enter("say steered");
        tmux.until("» say steered · queued");
        release(scratch);
        assert!(tmux.until_turns(2).contains("\nsteered\n"));
    });
}

#[test]
fn keys_typed_before_a_question_do_not_answer_it() {
    chatting("", |scratch, tmux| {
        // While it is stopped, the keys and the question both arrive.
        scratch.sh("kill -STOP $(cat pid)").succeeds();
        scratch.sh("agent-session send a 'run touch made'").exits(75);
        tmux.press(&["y"]);
        scratch.sh("kill -CONT $(cat pid)").succeeds();
        assert!(tmux.until_asked().contains("\n  | touch made\n"));
        tmux.press(&["Enter"]);
        assert!(tmux.until_turns(1).contains("\n› y\n"), "the draft is kept");

        // So does Enter. The line is then a steer, or stays a draft.
        scratch.sh("kill -STOP $(cat pid)").succeeds();
        scratch.sh("agent-session send a 'run touch made'").exits(75);
        tmux.press(&["Enter"]);
        scratch.sh("kill -CONT $(cat pid)").succeeds();
        tmux.until_asked();
        assert_eq!(status(scratch)["state"], "asking");
        tmux.enter("use make");
        tmux.until("the user refused, and said: use make");
        assert!(!scratch.path("made").exists());
    });
}

#[test]
fn a_question_shows_the_change_and_nothing_is_drawn_over_it() {
    chatting("--allow 'run:echo *'", |scratch, tmux| {
        scratch.write("prompt", "together\nwrite notes new\x1b[2Jtext\nrun touch done");
        scratch.sh("agent-session send a < prompt").exits(75);
        let question = tmux.until_asked();
        assert!(question.contains("\n  | + new\\u{1b}[2Jtext\n"), "{question}");
        // The agent works on, with the other call.
        let other = status_once(scratch, |status| status["requests"][1].is_object())["requests"][1]
            ["id"]
            .take();
        scratch.sh(&format!("agent-session approve a {other}")).succeeds();
        wait_until("that has finished", || {
            scratch.sh("agent-session log a").stdout.contains("tool.finished")
        });
        tmux.press(&["C-l", "y"]);
        assert_eq!(tmux.until("refuse] y\n"), question.replace("refuse]\n", "refuse] y\n"));
        tmux.press(&["Enter"]);
        tmux.until_turns(1);
        assert_eq!(scratch.read("notes"), "new\x1b[2Jtext");
    });
}

#[test]
fn a_question_that_is_settled_elsewhere_or_interrupted_goes_away() {
    chatting("", |scratch, tmux| {
        tmux.enter("run touch one");
        tmux.until_asked();
        scratch
            .sh(&format!("agent-session deny a {}", status(scratch)["requests"][0]["id"]))
            .succeeds();
        assert!(tmux.until_turns(1).contains("needs no answer any more"));
        tmux.enter("run touch two");
        tmux.until_asked();
        tmux.press(&["y", "C-c"]);
        tmux.until("interrupted");
        assert!(!scratch.path("one").exists() && !scratch.path("two").exists());
        assert_eq!(answer(scratch.sh("agent-session send a history"), 3), "3");
        tmux.enter("exit 3");
        assert!(tmux.until("status 5\n").contains("--resume scripted-"));
    });
}

#[test]
fn a_new_agent_ends_with_its_chat() {
    let scratch = Scratch::new();
    scratch.sh(&format!("agent-session chat -- {AGENT}")).fails(2, "needs a terminal").prints("");
    scratch.sh("agent-session chat a --preset edit").fails(2, "cannot be used with");
    if !machine_has("tmux", "tmux -V") {
        return;
    }
    let tmux = Tmux::open(&scratch, |script| scratch.start(script));
    let is_gone = || !scratch.processes().concat().contains("scripted-agent");
    tmux.enter(&format!("agent-session chat -- {AGENT}"));
    tmux.until_turns(0);
    tmux.enter("say hello");
    tmux.until_turns(1);
    tmux.press(&["C-z"]);
    tmux.until_it(|text| text.ends_with(&format!("{SHELL}\n")));
    tmux.enter("fg");
    tmux.until_turns(1);
    tmux.press(&["C-d"]);
    tmux.until_it(|text| {
        text.contains("--resume scripted-") && text.ends_with(&format!("{SHELL}\n"))
    });
    wait_until("the agent has gone", is_gone);

    tmux.enter(&format!("sh -c 'echo $$ >pid; exec agent-session chat -- {AGENT}'"));
    tmux.until_turns(1);
    scratch.sh("kill -KILL $(cat pid)").succeeds();
    wait_until("the agent has gone", is_gone);
    assert_eq!(scratch.path("held").read_dir().unwrap().count(), 0);
}

#[test]
fn help_lists_the_keys_and_a_lasting_answer_allows_only_that_call() {
    chatting("--audit-file audit", |scratch, tmux| {
        tmux.enter("/help");
        tmux.until("interrupts the turn, or else clears");
        tmux.enter("run echo x >> made");
        assert!(tmux.until_asked().contains("allow this for the rest of the conversation"));
        tmux.press(&["a", "Enter"]);
        assert!(tmux.until_turns(1).contains("→ allowed by you\n"));
        scratch.sh("agent-session send a 'run echo x >> made'").succeeds();
        scratch.sh("agent-session send a 'run echo y >> made'").exits(75);
        assert_eq!((scratch.read("made"), prompts(scratch).len()), ("x\nx\n".into(), 3));
        let audited = scratch.records("audit");
        assert_eq!(Vec::from_iter(audited.iter().map(|record| &record["by"])), ["terminal"; 2]);
    });
}

#[test]
fn a_turn_that_the_user_interrupts_is_applied() {
    if hf_tests::can_confine() && machine_has("tmux", "tmux -V") {
        let scratch = Scratch::new();
        let tmux = Tmux::open(&scratch, |script| scratch.start(script));
        tmux.enter(&format!("mkdir w; cd w; agent-session chat --preset work -- {AGENT}"));
        tmux.until_turns(0);
        tmux.press(&["run echo x >made", "M-Enter", "slow 1000", "Enter"]);
        tmux.until("0 1 ");
        assert_eq!(scratch.read("w/made"), "");
        tmux.press(&["C-c"]);
        assert!(tmux.until("interrupted").contains("applied 1 file"));
        assert_eq!(scratch.read("w/made"), "x\n");
    }
}
