//! Every agent on a private copy: it edits, fails, is resumed, and commits.

use serde_json::json;

use crate::agents::site::{Site, session_in, text};

const CHECKOUT: &str = "cd work; git config user.name Tester; git config user.email t@example.test
    echo one >a; git add .; git commit -qm first";

pub fn commits_after_a_failed_turn(site: &Site) {
    fail_and_resume(site, "");
}

/// Most agents file a conversation under their folder's path, which in Docker is the copy's own.
pub fn commits_at_another_path(site: &Site) {
    fail_and_resume(site, "$REPO/tests/systems/like-docker --same-network");
}

fn fail_and_resume(site: &Site, system: &str) {
    site.scratch.sh(CHECKOUT).succeeds();
    site.scratch.write("work.toml", "presets = [\"work\"]\n");
    // The model chooses its list by the number of prompts, so a lost conversation fails again.
    let play = json!([
        ["run echo half >a", "fail"],
        ["run echo whole >>a; git commit -qam agent; pwd", "say done"],
        ["run cat a", "say done"],
    ]);
    let confined = |flags: &str| {
        if site.agent.cannot_ask {
            let flags = format!("--skip-permissions --confine-policy ../work.toml {flags}");
            format!("{system} {}", site.command(&flags))
        } else {
            format!("{system} fifo-verdict --preset work -- {}", site.command(flags))
        }
    };
    let resume = |flags: &str, events: &str| {
        confined(&format!("{flags} --prompt 'Go on' --resume {}", session_in(events)))
    };
    let mut script = format!(
        "{} >../first; echo status $?; git status -s; echo mine >b; {} >../second",
        confined(&format!("--prompt 'play {play}'")),
        resume("", "../first"),
    );
    if !system.is_empty() {
        // While the copy `held` is kept, the next one cannot have the path that the first had.
        script += &format!(
            " && {system} policy-exec --preset work --copy held -- touch c &&
            {{ {0} >../third || {{ [ $? = 2 ] && work-copy drop held && {0} >../third; }}; }}",
            resume("", "../second")
        );
    }
    let run = site.start(&script).finish().exits(0).prints("status 1\n");

    let [first, second] = ["first", "second"].map(|name| site.scratch.logged_runs(name).remove(0));
    let copy = text(first.one("session.started"), "copy");
    assert!(run.stderr.contains(&format!("work-copy apply {copy}")), "{}", run.stderr);
    assert_eq!(second.one("session.started")["copy"], copy);
    let files = json!([{"path": "a", "status": "modified"}]);
    for (events, is_applied) in [(&first, false), (&second, true)] {
        let changes = &events.one("turn.finished")["changes"];
        assert_eq!((&changes["applied"], &changes["files"]), (&json!(is_applied), &files));
    }
    assert_eq!(second.one("turn.finished")["changes"]["commits"][0]["subject"], "agent");
    let workspace = format!("{}/work", site.scratch.root().display());
    let output = text(second.one("tool.finished"), "output");
    // Over ACP, Gemini folds its output to a terminal's width, which cuts a copy's long path.
    let is_folded = site.agent.row == "gemini --acp" && !system.is_empty();
    assert!(is_folded || output.split_whitespace().any(|word| word == workspace), "{output}");
    let look = "cd work; git log --format=%s; git show HEAD:a; git status -s";
    site.scratch.sh(look).succeeds().prints("agent\nfirst\nhalf\nwhole\n?? b\n");

    if !system.is_empty() {
        let is_tied = ["opencode", "vibe"].contains(&site.agent.row);
        assert_eq!(
            run.stderr.contains("only at the path where it began"),
            is_tied,
            "{}",
            run.stderr
        );
        let third = site.scratch.logged_runs("third").remove(0);
        assert!(text(third.one("tool.finished"), "output").contains("whole"));
    }
}
