//! The seccomp supervisor and the reaper. `without namespaces` gives the engine that needs both.

use hf_tests::{Signal, can_confine, machine_has};

use crate::policy_exec::site::{Site, has_sandbox};

const SANDBOX: &str = "without namespaces policy-exec --preset work";

#[test]
fn a_kill_to_the_tool_or_to_its_group_ends_all_that_was_inside() {
    if !can_confine() {
        return;
    }
    for to_group in [false, true] {
        let site = Site::new();
        let daemon = "setsid sh -c \"echo ready; exec sleep 600\" & wait";
        let mut run = site.start(&format!("exec {SANDBOX} --keep-env 'HF_*' -- sh -c '{daemon}'"));
        run.read_line();
        assert!(site.scratch.processes().iter().any(|it| it.contains("sleep 600")));
        if to_group {
            run.signal_group(Signal::KILL)
        } else {
            run.signal(Signal::KILL)
        }
        site.scratch.wait_until_no_process_is_left();
    }
}

#[test]
fn the_command_cannot_end_its_reaper() {
    if can_confine() {
        let script = format!("{SANDBOX} -- sh -c 'kill -KILL $PPID 2>/dev/null || echo refused'");
        Site::new().sh(&script).succeeds().prints("refused\n");
    }
}

#[test]
fn once_the_supervisor_is_dead_the_calls_fail() {
    if can_confine() {
        let script = format!(
            "mkfifo ../out/go; exec 3<>../out/go
             {SANDBOX} -- sh -c 'exec 4<&0; (read _ <&4; chmod +x ../out/canary 2>&1) & echo $PPID; wait' <&3 |
             {{ read -r reaper; kill -KILL $reaper; while [ -e /proc/$reaper ]; do sleep 0.01; done
                echo >&3; grep -c 'not implemented'; }}; [ ! -x ../out/canary ]"
        );
        Site::new().sh(&script).exits(0).prints("1\n");
    }
}

#[test]
fn shared_memory_that_is_left_goes_with_the_run() {
    if can_confine() {
        let script = format!(
            r#"set -- $({SANDBOX} -- sh -c 'mktemp /dev/shm/hf-XXXXXX; perl -e "print 0 + shmget 0, 9, 0600"')
               echo $#; [ ! -e "$1" ] && ! perl -e "exit !shmread $2, \$_, 0, 1""#
        );
        Site::new().sh(&script).succeeds().prints("2\n");
    }
}

#[test]
fn the_proxy_serves_the_sandbox_and_no_other_process() {
    if can_confine() {
        let ask = "curl -s -o /dev/null -w %{http_code}, a.test";
        let script = format!(
            "mkfifo ../out/go; exec 3<>../out/go
             {SANDBOX} -- sh -c '{ask}; echo \" $http_proxy\"; read _' <&3 |
             {{ read -r inside proxy; echo $inside; {ask} --noproxy '' -x $proxy; echo >&3; }}"
        );
        Site::new().sh(&script).exits(0).prints("403,\n000,");
    }
}

#[test]
fn a_denied_file_that_is_replaced_from_outside_is_hidden_again() {
    if has_sandbox() {
        let script = "echo old >private; mkfifo ../out/go; exec 3<>../out/go
            policy-exec --preset work --deny read:private -- sh -c '
                echo; read _; while cat private >/dev/null 2>&1; do sleep 0.01; done; echo hidden' <&3 |
            { read _; echo new >next; mv next private; echo >&3; cat; }; cat private";
        Site::new().sh(script).succeeds().prints("hidden\nnew\n");
    }
}

#[test]
fn a_denied_path_that_goes_from_outside_stops_no_start_and_cannot_be_planted() {
    if has_sandbox() {
        let script = r#"perl -e 'until (-e "../out/done") { mkdir $_ for qw(a a/.claude); rmdir $_ for qw(a/.claude a) }' &
            for try in $(seq 40); do policy-exec --preset edit -- echo ran; done | grep -c ran; : >../out/done; wait
            mkdir -p a/.claude; echo old >.mcp.json; mkfifo ../out/go; exec 3<>../out/go
            policy-exec --preset edit -- sh -c 'echo; read _; mkdir -p b/.claude; echo new >b/.claude/settings.json
                mv b a; mv a/.claude/settings.json .mcp.json' <&3 |
            { read _; rm -r a; echo >&3; cat; }; cat .mcp.json; ls -A a"#;
        Site::new().sh(script).prints("40\nold\n.claude.denied-1\n");
    }
}

#[test]
fn more_paths_can_be_denied_than_there_are_descriptors() {
    if has_sandbox() {
        let script = "seq -f %g.snap 300 | xargs touch; ulimit -n 100
            policy-exec --preset edit --deny 'write:*.snap' -- sh -c 'for it in *.snap; do echo >$it; done 2>/dev/null; echo >other'
            cat *.snap other";
        Site::new().sh(script).succeeds().prints("\n");
    }
}

#[test]
fn more_folders_can_be_pinned_than_there_are_descriptors() {
    if has_sandbox() {
        let script = "for it in $(seq 300); do mkdir -p a/$it; : >a/$it/x.snap; done; ulimit -n 100
            policy-exec --preset edit --deny 'write:**/*.snap' -- sh -c 'for it in a/* a; do mv $it $it.moved; done 2>/dev/null; mkdir b; mv b b.moved'
            find . -name '*.moved'";
        Site::new().sh(script).succeeds().prints("./b.moved\n");
    }
}

#[test]
fn a_signal_ends_the_making_of_mounts_and_the_command_never_starts() {
    if has_sandbox() && machine_has("strace", "strace -o /dev/null true") {
        // Init is stopped at its first mount, so only the signal can end the wait for it.
        let script = r#"strace -f -o ../trace -e trace=move_mount -e inject=move_mount:signal=STOP:when=1 \
                sh -c 'echo $$ >../pid; exec policy-exec --preset edit -- touch started' & tracer=$!
            until grep -qs stopped ../trace; do kill -0 $tracer || exit; sleep 0.01; done
            kill -TERM $(cat ../pid); wait $tracer; echo $?; ls"#;
        Site::new().sh(script).prints("143\n");
    }
}

#[test]
fn the_self_test_has_a_row_for_each_way_and_fails_if_one_is_open() {
    if has_sandbox() {
        let run = Site::new().sh("without landlock policy-exec --self-test --partial").exits(1);
        assert_eq!(run.stdout.lines().count(), crate::policy_exec::table::WAYS.len());
        let others = Vec::from_iter(run.stdout.lines().filter(|row| !row.starts_with("holds ")));
        assert_eq!(others, ["OPEN     a FIFO outside"]);
        Site::new().sh("without landlock policy-exec --self-test").fails(125, "has no Landlock");
    }
}
