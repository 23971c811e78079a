//! `agent-task` beside the same job by hand: a worktree, the agent's own command, a check, a merge.

use hf_tests::{Project, Scratch};
use serde_json::json;

use crate::copies::project;
use crate::measure::{race, row, seconds, time};

const CHECK: &str = "grep -q right answer";
const START: &str = "echo wrong >answer; git add answer; git commit -qm Start; git tag start";

pub fn run(scratch: &Scratch) {
    for agent in ["codex", "claude"] {
        let script = format!("bench --inside-tasks {agent}");
        print!("{}", scratch.start_with_peer(agent, &script).finish().exits(0).stdout);
    }
}

/// The part that runs under the launcher.
pub fn run_inside(agent: &str) {
    for (sources, rounds) in [(200, 15), (20_000, 5)] {
        let project = project(sources);
        project.sh(START).exits(0);
        let [ours, theirs] = compare(&project, agent, rounds);
        row(
            &format!("a task for real `{agent}`, in {sources} sources"),
            &time(ours),
            &format!("by hand {}", time(theirs)),
            &crate::measure::speed(ours, theirs),
        );
    }
}

fn compare(project: &Project, agent: &str, rounds: usize) -> [f64; 2] {
    let steps =
        ["run cat answer", "run echo right >answer", "run git commit -qam Fix", "say Fixed."];
    // The launcher's home folder has the settings that lead to the scripted model.
    let settings = format!("cp -R '{}/.' ~", std::env::var("HOME").unwrap());
    project.sh(&format!("{settings}; echo 'play {}' >~/task", json!([steps]))).exits(0);
    let bare = match agent {
        "codex" => "codex exec --dangerously-bypass-approvals-and-sandbox",
        _ => "claude --allowedTools Bash -p",
    };
    let ours = format!("agent-task {agent} --prompt-file ~/task --check '{CHECK}'");
    let by_hand = format!(
        "git worktree add -qb fix ~/tree && (cd ~/tree && {bare} <~/task && {CHECK}) &&
        git merge -q fix && git worktree remove ~/tree && git branch -qd fix"
    );
    let time_of = |script: &str| {
        project.sh("git reset -q --hard start").exits(0);
        let elapsed = seconds(|| drop(project.sh(script).exits(0)));
        project.sh("git log -1 --format=%s; cat answer").prints("Fix\nright\n");
        elapsed
    };
    race(rounds, [&mut || time_of(&ours), &mut || time_of(&by_hand)])
}
