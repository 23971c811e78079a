//! Several attempts, and several jobs, at once.

use serde_json::Value;

use crate::agent_task::{AGENT, project, task};

fn outcomes(account: &Value) -> Vec<&str> {
    account["attempts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["outcome"].as_str().unwrap())
        .collect()
}

#[test]
fn the_first_to_pass_becomes_a_branch_with_none_of_the_users_work() {
    let Some(project) = project() else { return };
    let look = "git status --short; git rev-parse --abbrev-ref HEAD; cat answer";
    let before = project.sh(look).stdout;
    let flags =
        "acp,acp --attempts 2 -j 2 --check 'grep -q right answer' --branch fix --summary json";
    let prompt = "Mend the answer\nrun git commit -q --allow-empty -m Explore\nwrite answer right";
    let account = task(&project, flags, prompt).exits(0).last_record();
    assert!(
        outcomes(&account).contains(&"passed") && outcomes(&account)[2..] == ["skipped"; 2],
        "{account}"
    );
    project.sh(look).prints(&before);
    let branch = "git log --format=%s fix; git diff --name-only main fix";
    project.sh(branch).prints("Mend the answer\nExplore\nStart\nanswer\n");
    project.scratch.assert_no_process_is_left();
}

#[test]
fn the_others_are_stopped_and_kept() {
    let Some(project) = project() else { return };
    // A server of the test's own lets the first agent that calls go on, and only once the other has called.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let flags = format!("acp,acp --check true --allow fetch:127.0.0.1:{port} --summary json");
    let prompt = format!("write answer right\nrun bash -c 'cat </dev/tcp/127.0.0.1/{port}'");
    let running = project.start(&format!("agent-task {flags} {AGENT}")).feed(prompt.into());
    let [first, _second] = [(); 2].map(|()| listener.accept().unwrap());
    drop(first);
    let account = running.finish().fails(0, "is kept").last_record();
    let loser = outcomes(&account).iter().position(|outcome| *outcome == "stopped").unwrap();
    let diff = project.sh(&format!("work-copy diff {}", account["attempts"][loser]["name"]));
    assert!(diff.exits(0).stdout.contains("+right"));
    project.scratch.assert_no_process_is_left();
}

#[test]
fn with_keep_every_attempt_finishes_and_none_is_applied() {
    let Some(project) = project() else { return };
    let before = project.state();
    let account =
        task(&project, "acp --attempts 3 -j 1 --keep --summary json", "write answer right");
    let account = account.exits(0).last_record();
    assert_eq!((outcomes(&account), project.state()), (vec!["passed"; 3], before));
    project
        .sh(&format!("work-copy apply {} && cat answer", account["attempts"][2]["name"]))
        .prints("right");
}

#[test]
fn twenty_tasks_under_make_each_arrive_and_are_listed() {
    let Some(project) = project() else { return };
    let recipe = format!("agent-task acp 'write $@ done' -n --check 'test -s $@' {AGENT}");
    project.sh(&format!("cat >~/Makefile <<'END'\ntask-%:\n\t{recipe}\nEND")).succeeds();
    project.sh("make -sj -f ~/Makefile $(seq -f task-%g 20)").exits(0);
    project.sh("cat task-*").prints(&"done".repeat(20));
    let rows = project.sh("work-copy list --json").exits(0).records();
    for number in 1..=20 {
        let row =
            rows.iter().find(|row| row["prompt"] == format!("write task-{number} done")).unwrap();
        assert!(row["state"] == "applied" && row["agent"] == "acp" && row["files"] == 1, "{row}");
    }
}
