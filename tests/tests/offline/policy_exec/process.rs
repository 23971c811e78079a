//! The tool as a stand-in for its command: streams, statuses and signals.

use hf_tests::{Signal, can_confine};

use crate::policy_exec::site::Site;

#[test]
fn the_streams_and_the_status_are_the_commands() {
    if !can_confine() {
        return;
    }
    let site = Site::new();
    site.sh("echo in | policy-exec -- sh -c 'cat; echo err >/dev/stderr; exit 42'")
        .fails(42, "err")
        .prints("in\n");
    site.sh("policy-exec -- sh -c 'echo out >/dev/stdout' >../out/f; cat ../out/f")
        .succeeds()
        .prints("out\n");
    site.sh("policy-exec -- no-such-program").fails(127, "no-such-program: command not found");
    site.sh("policy-exec -- ../out/canary").fails(126, "cannot run");
    site.sh("policy-exec -- yes | head -n 1").succeeds().prints("y\n");
    assert_eq!(
        site.sh("exec policy-exec -- sh -c 'kill -USR2 $$'").signal,
        Some(Signal::USR2.as_raw())
    );
    site.sh(r#"perl -e '$SIG{CHLD} = "IGNORE"; exec @ARGV' policy-exec -- false"#).exits(1);
}

#[test]
fn a_stream_that_the_command_closes_is_closed() {
    if can_confine() {
        let script = "mkfifo ../f; policy-exec -- sh -c 'exec >&-; exec sleep 600' >../f & cat ../f; kill $!";
        Site::new().sh(script).succeeds();
    }
}

#[test]
fn signals_are_passed_on() {
    if !can_confine() {
        return;
    }
    let site = Site::new();
    let listener = r#"$| = 1; $SIG{$_} = sub { print "@_\n" } for qw(HUP INT QUIT USR1); print "ready\n"; select undef, undef, undef, 0.05 while 1"#;
    let mut run =
        site.start(&format!("exec env --default-signal policy-exec -- perl -e '{listener}'"));
    run.read_line();
    for (signal, name) in
        [(Signal::HUP, "HUP"), (Signal::INT, "INT"), (Signal::QUIT, "QUIT"), (Signal::USR1, "USR1")]
    {
        run.signal(signal);
        assert_eq!(run.read_line(), name);
    }
    run.signal(Signal::TERM);
    assert_eq!(run.wait().signal, Some(Signal::TERM.as_raw()));
}

#[test]
fn a_signal_that_the_caller_ignores_stays_ignored() {
    if can_confine() {
        Site::new().sh("nohup policy-exec -- sh -c 'kill -HUP $$; echo alive'").prints("alive\n");
    }
}

#[test]
fn kill_leaves_no_process_mount_or_folder() {
    if !crate::policy_exec::site::has_sandbox() {
        return;
    }
    let site = Site::new();
    site.sh("mkdir -p ../tmp a/.git; touch a/.env").succeeds();
    let state = || site.sh("find $SITE | sort; grep -F $SITE /proc/self/mountinfo").stdout;
    let before = state();
    let mut run = site.start(
        "TMPDIR=$SITE/tmp exec policy-exec --preset edit --deny 'read:**/.env' -- \
             sh -c 'trap \"\" TERM HUP; mktemp -d; setsid sleep 600 & echo ready; sleep 600'",
    );
    run.read_line();
    assert_eq!(run.read_line(), "ready");
    run.signal(Signal::KILL);
    run.wait();
    site.scratch.wait_until_no_process_is_left();
    assert_eq!(state(), before);
}
