//! The recipes, in which only the agent's name changes.

use hf_tests::{Run, Scratch};
use serde_json::{Value, json};

fn run(scratch: &Scratch, agent: &str, script: &str) -> Run {
    scratch.start_with_peer(agent, &format!("git init -q work; cd work; {script}")).finish()
}

/// What makes the scripted model give `review`. Claude Code has its model answer through a tool.
fn answering(agent: &str, review: &Value) -> String {
    format!("{} {review}", if agent == "claude" { "call StructuredOutput" } else { "say" })
}

pub fn a_parallel_review(scratch: &Scratch, agent: &str) {
    let review = json!({"verdict": "revise", "findings": ["No test."]});
    for name in ["a", "b"] {
        scratch.write(&format!("work/{name}.diff"), answering(agent, &review));
    }
    run(scratch, agent, &format!(r#"make -s -j2 -f "$REPO/docs/recipes/review.mk" AGENT={agent}"#))
        .exits(0);
    assert_eq!(scratch.records("work/b.review.json"), [review]);
    assert!(scratch.read("model.log").contains("You review diffs."));
    let summary = scratch.read("work/summary.md");
    assert!(summary.matches(agent).count() >= 2 && summary.contains('#'), "{summary}");
}

pub fn an_implement_and_review_loop(scratch: &Scratch, agent: &str) {
    // A model obeys the last directive that it is given. The author's is the task, and the
    // reviewer's is a line of the diff, which an external diff program puts there.
    let approval = answering(agent, &json!({"verdict": "approve", "findings": []}));
    scratch.write("approval", format!("\n{approval}\n"));
    scratch.write_program("differ", &format!("cat \"$5\" {}", scratch.path("approval").display()));
    let made = scratch.path("work/made");
    let script = format!(
        r#"GIT_EXTERNAL_DIFF=../bin/differ AUTHOR={agent} REVIEWER={agent} \
           sh "$REPO/docs/recipes/pair.sh" 'write {} implemented'"#,
        made.display()
    );
    run(scratch, agent, &script).exits(0);
    assert_eq!(scratch.read("work/made").trim(), "implemented");
    assert!(scratch.read("model.log").contains("Review this change."));
}
