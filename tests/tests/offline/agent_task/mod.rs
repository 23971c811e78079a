//! `agent-task` with the scripted agent, which obeys the lines of a prompt. A failed check's output
//! is in the next prompt, so a check that prints a directive scripts the next round.

mod account;
mod attempts;
mod endings;
mod rounds;

use hf_tests::{Project, Run, can_confine};

const AGENT: &str = "-- -- scripted-agent";

/// A repository whose `answer` is wrong, with uncommitted work beside it.
fn project() -> Option<Project> {
    can_confine().then(|| {
        let project = Project::new();
        let setup = "echo wrong >answer; echo dist >.gitignore; echo one >notes
            git init -qb main; git add .; git commit -qm Start; echo two >>notes; echo mine >draft";
        project.sh(setup).succeeds();
        project
    })
}

/// One job, with `prompt` on stdin.
#[track_caller]
fn task(project: &Project, flags: &str, prompt: &str) -> Run {
    project.start(&format!("exec agent-task {flags} {AGENT}")).feed(prompt.into()).finish()
}

/// The name of the workspace's only copy.
fn only_copy(project: &Project) -> String {
    let rows = project.sh("work-copy list --json").exits(0).records();
    assert_eq!(rows.len(), 2, "{rows:?}");
    rows[0]["name"].as_str().unwrap().to_owned()
}
