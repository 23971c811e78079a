//! A held agent's private copy, over several turns with the user at work between them.

use hf_tests::{Project, Run, can_confine};
use serde_json::json;

use crate::agent_session::AGENT;

const CHECKOUT: &str = "git init -q -b main && mkdir node_modules && echo one >a && echo one >b && \
    echo node_modules >.gitignore && echo old >node_modules/dep && git add . && git commit -qm first";

/// Runs `scenario` beside the held agent `a`, with its copy at the workspace's path and at another.
fn on_each_system(scenario: impl Fn(&Project)) {
    if can_confine() {
        for system in ["", "without namespaces"] {
            let project = Project::new();
            eprintln!("on the system {system:?}");
            let start =
                format!("{system} agent-session start a --preset work --ask run:true -- {AGENT}");
            project.sh(&format!("{CHECKOUT} && {start}")).succeeds();
            scenario(&project);
            project.sh("agent-session stop a").succeeds();
            project.scratch.wait_until_no_process_is_left();
        }
    }
}

fn send(project: &Project, prompt: &str) -> Run {
    project.start("agent-session send a").feed(prompt.into()).finish()
}

/// As [`crate::agent_session::answer`], but stderr tells what was applied.
#[track_caller]
fn answer(run: Run, number: u64) -> String {
    crate::agent_session::turn(&run.exits(0), number).one("turn.finished")["text"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// Lets a turn that waits at a question end.
fn approve(project: &Project, asked: Run) -> Run {
    let id = asked.exits(75).last_record()["id"].take();
    project.sh(&format!("agent-session approve a {id} && agent-session wait a"))
}

#[test]
fn each_turn_sees_what_the_user_has_done_and_adds_to_it() {
    on_each_system(|project| {
        let look = "cat a node_modules/dep; ls; git status -sb; git log --format=%s -2";
        for (user, turn) in [
            ("echo edited >a", 1),
            ("echo renamed >a.new; mv a.new a; rm b; echo new >node_modules/dep", 2),
            ("git add -A; git commit -qm mine", 3),
            ("git switch -qc other; echo staged >a; git add a", 4),
            ("git worktree add -q ../beside main; git commit -qm more; git gc -q --prune=now", 5),
        ] {
            let outside = project.sh(&format!("{user}; {look}")).succeeds().stdout;
            let work = format!(
                "run {look}; echo {turn} >>log; git add log; git commit -qm turn-{turn} log"
            );
            assert_eq!(
                answer(send(project, &work), turn),
                format!("tool said: {}", outside.trim())
            );
            project.sh("git log --format=%s -1").prints(&format!("turn-{turn}\n"));
        }
        project
            .sh("cat log; git status -s; git fsck --no-dangling; git -C ../beside status -sb")
            .succeeds()
            .prints("1\n2\n3\n4\n5\n## main\n");
    });
}

#[test]
fn one_refusal_does_not_fail_the_later_turns() {
    on_each_system(|project| {
        let denied =
            send(project, "run echo kept >b; n=.mcp; echo {} >$n.json").fails(4, ".mcp.json");
        assert_eq!(crate::agent_session::turn(&denied, 1).one("turn.finished")["reason"], "policy");
        assert!(answer(send(project, "echo"), 2).contains(".mcp.json"));
        project.sh("cat b; test ! -e .mcp.json").succeeds().prints("kept\n");

        let asked = send(project, "run echo agent | tee a c\nrun true");
        project.sh("echo mine >a").succeeds();
        let conflict = approve(project, asked).fails(1, "work-copy branch");
        assert_eq!(
            crate::agent_session::turn(&conflict, 3).one("turn.finished")["reason"],
            "conflict"
        );
        assert!(!project.path("c").exists());
        assert_eq!(answer(send(project, "run cat a c"), 4), "tool said: mine\nagent");
        project.sh("cat a c").prints("mine\nagent\n");

        // What was set aside is not lost.
        let rows = project.sh("work-copy list --json").succeeds().records();
        let kept = rows.iter().filter(|row| row["state"] == "kept");
        let diffs: String =
            kept.map(|row| project.sh(&format!("work-copy diff {}", row["name"])).stdout).collect();
        assert!(diffs.contains("+++ b/a\n@@ -1 +1 @@\n-one\n+agent\n"), "{diffs}");
    });
}

#[test]
fn a_switch_of_branch_during_a_turn_is_a_conflict() {
    on_each_system(|project| {
        let asked = send(project, "run echo agent >a; git commit -qam agent\nrun true");
        project.sh("git switch -qc other").succeeds();
        let before = project.state();
        approve(project, asked).exits(1);
        assert_eq!(project.state(), before);
        assert_eq!(answer(send(project, "run git branch --show-current"), 2), "tool said: other");
    });
}

#[test]
fn a_failed_or_interrupted_turn_waits_in_the_copy_and_an_undone_one_stays_undone() {
    on_each_system(|project| {
        send(project, "run echo failed >a\nfail").fails(1, "work-copy apply");
        send(project, "run echo interrupted >b\nrun true").exits(75);
        project.sh("agent-session interrupt a; git status -s").succeeds().prints("");
        let mut third = send(project, "say done").fails(0, "applied 2 files").records();
        third.retain(|event| event["type"] == "turn.finished");
        let files =
            json!([{"path": "a", "status": "modified"}, {"path": "b", "status": "modified"}]);
        assert_eq!(third[0]["changes"]["files"], files);

        project.sh("cat a b; work-copy undo").exits(0).prints("failed\ninterrupted\n");
        assert_eq!(answer(send(project, "run cat a b"), 4), "tool said: one\none");
        project.sh("git status -s").prints("");
    });
}
