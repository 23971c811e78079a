//! Real agents in the background, and at the terminal.

use hf_tests::Scratch;

use crate::session::on;
use crate::session::tmux::{SHELL, Tmux};

on!(asks_dies_and_resumes: codex claude opencode);
fn asks_dies_and_resumes(scratch: &Scratch, agent: &str) {
    let script = format!(
        r#"set -e
        recipe() {{ AGENT={agent} PATIENCE=100s sh "$REPO"/docs/recipes/background.sh "$@"; }}
        member() {{ agent-session status a | sed "s/.*\"$1\":\"*\([^\",}}]*\).*/\1/"; }}
        recipe start a 'run sh make-it'
        recipe check a 2>/dev/null || echo "status $?"
        test ! -e made
        recipe approve a "$(member id)"
        recipe check a >/dev/null
        cat made
        agent-session send a --no-wait 'slow 500'
        agent-session interrupt a
        agent-session wait a >/dev/null 2>&1 || echo "status $?"
        kill "$(member pid)"
        agent-session log a --follow >/dev/null
        member state
        agent-session start a -- agent-pipe {agent} --resume "$(member session)"
        agent-session send a history | result-validate --turn
        agent-session stop a"#
    );
    scratch.write("make-it", "echo once >> made");
    let run = scratch.start_with_peer(agent, &script).finish().exits(0);
    let (before, prompts) = run.stdout.trim_end().rsplit_once('\n').unwrap();
    let expected = [
        r#"{"name":"a","turn":1}"#,
        "status 75",
        "once",
        r#"{"name":"a","turn":2}"#,
        "status 1",
        "ended",
    ];
    assert_eq!(before, expected.join("\n"));
    assert!(prompts.parse::<u64>().unwrap() >= 2, "the conversation goes on: {prompts}");
    scratch.wait_until_no_process_is_left();
}

on!(chats: codex claude);
fn chats(scratch: &Scratch, agent: &str) {
    let tmux = Tmux::open(scratch, |script| scratch.start_with_peer(agent, script));
    tmux.enter(&format!("agent-session chat -- agent-pipe {agent}"));
    tmux.until_turns(0);
    tmux.enter(&format!("write {}/notes.txt fresh words", scratch.root().display()));
    let question = tmux.until_asked();
    let shown = question.rsplit_once("agent-session: ").unwrap().1;
    assert!(shown.contains("fresh words\n") && shown.contains("notes.txt\n"), "{question}");
    tmux.enter("y");
    tmux.until_turns(1);
    assert_eq!(scratch.read("notes.txt").trim_end(), "fresh words");

    tmux.enter("slow 10");
    tmux.until("Enter steers");
    tmux.enter("say steered");
    tmux.until_it(|text| text.contains("\nsteered\n") && text.ends_with("Ctrl-D leaves\n"));
    tmux.enter("slow 500");
    tmux.until("Enter steers");
    tmux.press(&["C-c"]);
    tmux.until("interrupted");
    tmux.press(&["C-d"]);
    tmux.until_it(|text| text.contains("--resume ") && text.ends_with(&format!("{SHELL}\n")));
}

on!(is_confined: claude);
fn is_confined(scratch: &Scratch, agent: &str) {
    let script = format!(
        "set -e; agent-session start a --preset work -- agent-pipe {agent}
        agent-session send a 'run touch made; agent-session status a' | result-validate --turn
        agent-session stop a"
    );
    let said = scratch.start_with_peer(agent, &script).finish().exits(0).stdout;
    assert!(said.contains("agent-session: ") && !said.contains(r#""state""#), "{said}");
    assert!(scratch.path("made").exists());
}
