//! One attempt, from its prompt through its rounds to its delivery.

use serde_json::json;

use crate::agent_task::{AGENT, only_copy, project, task};

const CHECK: &str = "--check 'grep -q right answer'";

#[test]
fn a_change_that_passes_is_applied_without_what_the_check_wrote_and_can_be_undone() {
    let Some(project) = project() else { return };
    let before = project.state();
    let check =
        "--check 'echo x >litter; echo x >>notes; git commit -qam Check; grep -q right answer'";
    let run = task(
        &project,
        &format!("acp {check}"),
        "run echo right >answer; git commit -qm Fix answer\nsay Fixed.",
    );
    run.fails(0, "work-copy undo").prints("Fixed.\n");
    let look = "cat answer notes; git log --format=%s; git status --short";
    project.sh(look).prints("right\none\ntwo\nFix\nStart\n M notes\n?? draft\n");
    project.sh("work-copy undo").exits(0);
    assert_eq!(project.state(), before);
    project.scratch.assert_no_process_is_left();
}

#[test]
fn a_failed_check_goes_back_to_the_same_conversation() {
    let Some(project) = project() else { return };
    let check =
        "--check 'grep -q right answer || { echo write answer right >&2; echo history; exit 3; }'";
    let account = task(&project, &format!("acp {check} --summary json"), "write answer close")
        .exits(0)
        .last_record();
    assert_eq!((&account["attempts"][0]["rounds"], &account["answer"]), (&json!(2), &json!("2")));
    project.sh("cat answer").prints("right");
    let log = project.sh(&format!("work-copy log {}", only_copy(&project))).exits(0).records();
    assert_eq!(log.iter().filter(|event| event["type"] == "turn.finished").count(), 2);
}

#[test]
fn what_the_sandbox_withheld_from_the_check_is_told_once() {
    let Some(project) = project() else { return };
    let run = task(&project, "acp --check false", "write answer right").fails(1, "in round 3");
    assert_eq!(run.stderr.matches("withheld").count(), 1, "{}", run.stderr);
}

#[test]
fn an_attempt_that_does_not_pass_leaves_the_checkout_as_it_was() {
    for (flags, prompt, status, reason) in [
        (CHECK, "run git clean -fdq; echo no >answer; git commit -qam No", 1, "check"),
        ("", "write answer right\nfail", 1, "model"),
        ("", "write answer right\nexit 0", 5, "run_failed"),
        ("--check true", "run mkdir dist; echo built >dist/a", 1, "empty"),
        (
            "--deny write:notes",
            "run echo right >answer; n=notes; sh -c 'echo x >>$0' $n",
            4,
            "policy",
        ),
    ] {
        let Some(project) = project() else { return };
        let before = project.state();
        let run = task(&project, &format!("acp {flags} --summary json"), prompt);
        let account =
            run.fails(status, &format!("work-copy diff {}", only_copy(&project))).last_record();
        assert_eq!(project.state(), before, "{prompt}");
        assert_eq!(
            (&account["attempts"][0]["reason"], &account["winner"]),
            (&json!(reason), &json!(null))
        );
    }
}

#[test]
fn an_empty_change_passes_only_if_that_is_allowed() {
    let Some(project) = project() else { return };
    task(&project, "acp", "say Nothing to do.").exits(1).prints("");
    task(&project, "acp --allow-empty", "say Nothing to do.").exits(0).prints("Nothing to do.\n");
}

#[test]
fn a_budget_is_for_all_the_rounds() {
    let Some(project) = project() else { return };
    let line = "run date >>dates";
    let flags =
        format!("acp --max-steps 2 --rounds 9 --check 'echo \"{line}\"; false' --summary json");
    let attempt = &task(&project, &flags, line).exits(1).last_record()["attempts"][0];
    assert_eq!((&attempt["reason"], &attempt["rounds"]), (&json!("max_steps"), &json!(2)));
}

#[test]
fn after_a_rate_limit_it_resumes_and_repeats_no_effect() {
    let Some(project) = project() else { return };
    let prompt = "run echo once >>effects\nfail HTTP 429";
    task(&project, "acp --rounds 1 --check true", prompt).fails(0, "rate limit");
    project.sh("cat effects").prints("once\n");
}

#[test]
fn a_preset_of_the_users_takes_the_place_of_work() {
    let Some(project) = project() else { return };
    project.sh(r#"echo 'presets = ["edit"]' >~/policy.toml"#).succeeds();
    for rules in ["--preset edit", "--policy ~/policy.toml"] {
        task(&project, &format!("acp {rules}"), "run perl -e 'open F, q(>ran)'")
            .fails(1, "changed nothing");
    }
}

#[test]
fn the_task_is_text_from_every_source_and_an_earlier_failure_is_none() {
    let Some(project) = project() else { return };
    let sources = "--prompt-file ~/task --allow-empty";
    let script = format!(
        "echo '{{log}} {{fifo}}' >~/task; echo echo | agent-task acp 'x --resume y' {sources} {AGENT}"
    );
    // Without namespaces, a last paragraph tells where the copy is.
    let echoed = project.sh(&script).exits(0).stdout;
    assert_eq!(
        echoed.split("\n[The project ").next(),
        Some("x --resume y\n\n{log} {fifo}\n\necho\n")
    );
    let copies = project.sh("work-copy list --json").records().len();
    let job = "agent-task acp 'write answer x'";
    project.sh(&format!("echo ping | rpc-pipe -- sh -c 'read x' | {job} {AGENT}")).exits(5);
    project.sh(&format!("false | {job} --require-stdin {AGENT}")).exits(6);
    assert_eq!(project.sh("work-copy list --json").records().len(), copies);
    project.sh(&format!("false | {job} {AGENT}")).fails(0, "--require-stdin");
}

#[test]
fn a_mistake_is_refused_before_any_work() {
    let Some(project) = project() else { return };
    for (flags, cause) in [
        ("acp,acp", "--check"),
        ("'Fix it'", "agents come before"),
        ("acp --check ' '", "empty check"),
        ("acp --branch main", "exists"),
        ("acp --branch a..b", "not a valid"),
        ("acp --allow nonsense", "nonsense"),
        ("acp --policy -", "must be a file"),
        ("acp --in-place", "--in-place"),
        ("nobody", "nobody"),
    ] {
        task(&project, flags, "write answer right").fails(2, cause);
    }
    assert_eq!(project.sh("work-copy list --json").last_record()["copies"], 0);
}
