//! The fan-out recipe under the real GNU parallel, over a real ssh to an sshd of the test's own.

use hf_tests::{Project, Run, Scratch};

const NAMES: [&str; 4] = ["a", "b c", "d", "e"];

/// `before` runs on the host as each agent starts.
fn fan_out(shell: &str, hosts: &str, before: &str) -> (Scratch, Run) {
    let scratch = Scratch::new();
    scratch.write_program(
        "agent",
        &format!("echo >> \"$HOME/starts\"\n{before}\nexec scripted-agent"),
    );
    for name in NAMES {
        scratch.write(&format!("{name}.diff"), "say {\"verdict\":\"approve\",\"findings\":[]}\n");
    }
    scratch.write("failing.diff", "fail\n");
    let run = scratch.sh(&format!(
        r#"PATH=$PWD/bin:$PATH HOME=$PWD AGENT='acp -- agent' "$REPO/tests/peers/with-sshd" {shell} "$REPO/docs/recipes/fan-out.sh" '{hosts}' *.diff"#
    ));
    (scratch, run)
}

#[test]
#[ignore = "needs GNU parallel, sshd and rsync"]
fn a_host_that_is_down_costs_no_review_and_a_failed_one_is_named() {
    for (shell, hosts) in [("dash", "down one"), ("bash", "one two")] {
        let (scratch, run) = fan_out(shell, hosts, "");
        run.fails(1, "failing.diff was not reviewed");
        scratch.sh("ls *.json").prints(&NAMES.map(|name| format!("{name}.review.json\n")).concat());
        assert_eq!(scratch.records("a.review.json")[0]["verdict"], "approve");
        assert_eq!(scratch.read("remote/starts").len(), 5, "each review was started once");
        let log = scratch.read("fan-out.log");
        assert!(hosts.split(' ').all(|host| log.contains(&format!("\t{host}\t"))), "{log}");
    }
}

#[test]
#[ignore = "needs GNU parallel, sshd and rsync"]
fn a_job_that_loses_its_connection_is_not_sent_elsewhere() {
    // The first agent ends the sshd process that serves its own login.
    let cut = r#"if mkdir "$HOME/cut" 2>/dev/null; then kill -KILL "$SESSION"; exit 1; fi"#;
    let (scratch, run) = fan_out("sh", "one two", cut);
    assert_eq!(run.stderr.matches("was not reviewed").count(), 2, "{}", run.stderr);
    assert_eq!(scratch.read("remote/starts").len(), 5);
}

#[test]
#[ignore = "needs GNU parallel, sshd and rsync"]
fn with_every_host_down_each_file_is_named() {
    let (_, run) = fan_out("sh", "down", "");
    run.fails(5, "b c.diff was not reviewed");
}

#[test]
#[ignore = "needs GNU parallel, sshd and rsync"]
fn tasks_come_back_as_branches_and_a_failed_one_is_named() {
    let project = Project::new();
    let script = r#"git init -qb main; echo wrong >answer; git add .; git commit -qm Start
        echo 'write answer right' >~/one.task; echo 'write answer wrong again' >~/bad.task
        echo 'run echo right >answer; git commit -qam Two' >~/two.task
        mkdir remote; cp ~/.gitconfig remote
        CHECK='grep -q right answer' AGENT='acp -- scripted-agent' "$REPO/tests/peers/with-sshd" \
            sh "$REPO/docs/recipes/fan-out.sh" 'one down two' ~/*.task"#;
    project.sh(script).fails(1, "bad.task was not done");
    let branches =
        "git branch --format='%(refname:short) %(subject)'; git show task/one:answer; cat answer";
    project
        .sh(branches)
        .prints("main Start\ntask/one write answer right\ntask/two Two\nrightwrong\n");
}
