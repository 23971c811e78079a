//! Jobs that are cut short, and a winner that cannot be delivered.

use std::io::Read;
use std::net::{TcpListener, TcpStream};

use hf_tests::{Project, Running, Signal};

use crate::agent_task::{AGENT, only_copy, project};

/// Starts a job whose check litters and then waits, until the connection that this gives is closed.
fn start_checking(project: &Project) -> (Running, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let check =
        format!("touch litter; setsid sleep 999 & bash -c \"cat </dev/tcp/127.0.0.1/{port}\"");
    let flags = format!("--check '{check}' --allow fetch:127.0.0.1:{port}");
    let running =
        project.start(&format!("exec agent-task acp 'write answer right' -n {flags} {AGENT}"));
    (running, listener.accept().unwrap().0)
}

#[test]
fn a_signal_leaves_no_process_an_untouched_workspace_and_the_agents_work() {
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let Some(project) = project() else { return };
        let before = project.state();
        let (running, mut check) = start_checking(&project);
        running.signal(signal);
        assert_eq!(running.finish().signal, Some(signal.as_raw()));
        let _ = check.read(&mut [0]);
        project.scratch.wait_until_no_process_is_left();
        assert_eq!(project.state(), before);
        let apply = format!("work-copy apply {} && cat answer && ls", only_copy(&project));
        project.sh(&apply).exits(0).prints("rightanswer\ndraft\nnotes\n");
    }
}

#[test]
fn the_deadline_ends_an_agent_or_a_check_that_hangs() {
    for (prompt, check) in [("freeze", "true"), ("write answer right", "trap \"\" TERM; sleep 999")]
    {
        let Some(project) = project() else { return };
        let before = project.state();
        let job = format!("agent-task acp '{prompt}' -n --deadline 2s --check '{check}' {AGENT}");
        project.sh(&job).fails(124, "--deadline");
        assert_eq!(project.state(), before);
        project.scratch.assert_no_process_is_left();
    }
}

#[test]
fn a_winner_that_conflicts_with_the_user_is_kept() {
    let Some(project) = project() else { return };
    let (running, check) = start_checking(&project);
    project.sh("echo mine >answer").succeeds();
    drop(check);
    running.finish().fails(1, "was not delivered").prints("");
    project
        .sh(&format!(
            "cat answer; work-copy branch {} fix && git show fix:answer",
            only_copy(&project)
        ))
        .prints("mine\nright");
}
