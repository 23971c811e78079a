//! A signal or the deadline ends each slow step, and a slow copy shows progress.

use hf_tests::{Signal, machine_has};

use crate::work_copy::{COPIES, Place, REPOSITORY};

/// It takes no room, and long to copy.
const HUGE: &str = "truncate -s 9G huge";

/// Sends TERM to `command` once `condition` holds, in which `$pid` is its process.
#[track_caller]
fn terminate(place: &Place, command: &str, condition: &str) {
    let run = place.start(&format!("exec {command}"));
    place.sh(&format!("pid={}; until {condition}; do sleep 0.01; done", run.pid())).exits(0);
    run.signal(Signal::TERM);
    run.finish().exits(143);
}

#[test]
fn a_signal_ends_the_copying_and_leaves_no_copy() {
    for command in ["work-copy new try", "policy-exec --preset work --copy try -- true"] {
        let Some(place) = Place::new(&format!("{REPOSITORY}; {HUGE}")) else { return };
        terminate(&place, command, &format!("[ -e {COPIES}/*/trees/1/tree/project/huge ]"));
        place.sh(&format!("work-copy list; find {COPIES} -name huge")).prints("0 copies, 0 KiB\n");
    }
}

#[test]
fn the_deadline_ends_the_copying() {
    let Some(place) = Place::new(&format!("{REPOSITORY}; {HUGE}")) else { return };
    let agent = "agent-pipe acp -n --deadline 300ms --prompt 'say hi' -- scripted-agent";
    place.sh(&format!("fifo-verdict --preset work -- {agent}")).exits(124);
    place.sh(&format!("work-copy list; find {COPIES} -name huge")).prints("0 copies, 0 KiB\n");
}

#[test]
fn a_signal_ends_the_search_for_changes_and_the_copy_is_kept() {
    let Some(place) = Place::new(REPOSITORY) else { return };
    let command = format!("policy-exec --preset work --copy try -- sh -c 'touch x; {HUGE}'");
    terminate(&place, &command, &format!("[ -d {COPIES}/*/copies/try/blobs ]"));
    let rest = "work-copy apply try; ls";
    place.sh(&format!("rm {COPIES}/*/trees/1/tree/project/huge; {rest}")).prints("src\nx\n");
}

#[test]
fn a_signal_ends_an_apply_that_waits_for_git_or_for_its_turn() {
    let Some(place) = Place::new(REPOSITORY) else { return };
    let before = place.state();
    place.in_copy("try", "echo new > src/a; git commit -qam work").exits(0);
    let git =
        r#"case $* in *unpack-objects*) touch ~/waiting; exec sleep 600; esac; exec $REAL "$@""#;
    place.project.scratch.write_program("git", git);
    let bin = place.project.scratch.path("bin");
    let slow =
        format!("env REAL=$(command -v git) PATH={}:$PATH work-copy apply try", bin.display());
    terminate(&place, &slow, "[ -e ~/waiting ]");

    let mut holder = place.start(&format!("flock {COPIES}/*/lock sh -c 'echo held; read go'"));
    holder.read_line();
    terminate(
        &place,
        "work-copy apply try",
        "ls -l /proc/$pid/fd | grep -q 'copies/[0-9a-f]*/lock'",
    );
    holder.send_line("go");
    holder.finish().exits(0);
    assert_eq!(place.state(), before);
}

#[test]
fn a_slow_copy_shows_progress() {
    let has_strace = |_: &Place| machine_has("strace", "strace -o /dev/null true");
    let Some(place) = Place::new("big src").filter(has_strace) else { return };
    let slowly =
        "strace -o /dev/null -e trace=utimensat -e inject=utimensat:delay_exit=30000:when=1..200";
    place.sh(&format!("{slowly} work-copy new try")).fails(0, " of 301 files");
}
