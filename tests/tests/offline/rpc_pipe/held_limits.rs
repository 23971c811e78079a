//! A holder under strain: many callers, children that will not go, and another folder.

use hf_tests::{Scratch, wait_until};

#[test]
fn callers_past_the_limit_of_descriptors_wait_their_turn() {
    let scratch = Scratch::new();
    scratch.sh("ulimit -n 64; rpc-pipe open s --trace trace -- sh -c 'until [ -e go ]; do sleep 0.05; done; exec scripted-server'").succeeds();
    let callers = "for n in $(seq 70); do rpc-pipe call s m & done; touch go; wait";
    assert_eq!(scratch.sh(callers).succeeds().records().len(), 70);
    assert_eq!(scratch.sh("rpc-pipe list").last_record()["state"], "running");
}

#[test]
fn a_holder_that_does_not_answer_is_not_waited_for_past_a_time_limit() {
    let scratch = Scratch::new();
    let holder =
        scratch.sh("rpc-pipe open s -- scripted-server; rpc-pipe list").last_record()["holder_pid"]
            .clone();
    scratch.sh(&format!("kill -STOP {holder}")).succeeds();
    scratch.sh("rpc-pipe read s --wait 100ms").fails(124, "does not answer");
    scratch.sh("rpc-pipe open s --timeout 100ms -- scripted-server").fails(124, "does not answer");
}

#[test]
fn a_holder_answers_while_its_child_is_being_ended() {
    let scratch = Scratch::new();
    scratch.write("server", "cat; touch closed; until [ -e go ]; do sleep 0.05; done");
    scratch.sh("rpc-pipe open s --grace 0 -- sh server").succeeds();
    let stop = scratch.start("rpc-pipe stop s");
    wait_until("its stdin is closed", || scratch.path("closed").exists());
    assert_eq!(scratch.sh("rpc-pipe list").succeeds().last_record()["state"], "running");
    let again = scratch.start("rpc-pipe open s --grace 0 -- sh server");
    scratch.write("go", "");
    stop.finish().succeeds();
    again.finish().succeeds();
    assert_eq!(scratch.sh("rpc-pipe list").last_record()["state"], "running");
}

#[test]
fn open_from_another_folder_is_refused_if_a_path_would_mean_another_file() {
    let scratch = Scratch::new();
    scratch.write("a/data", "");
    scratch.write("b/other", "");
    for (name, word, status, said) in [
        ("dot", ".", 2, "where . means another path"),
        ("first", "data", 2, "where data means"),
        ("second", "--file=other", 2, "where --file=other means"),
        ("none", "/", 0, "warning: none: it was opened in"),
    ] {
        let open = format!("rpc-pipe open {name} --dialect none -- sh -c cat {word}");
        scratch.sh(&format!("cd a; {open} && {open}")).succeeds();
        scratch.sh(&format!("cd b; {open}")).fails(status, said);
    }
    assert_eq!(
        scratch.sh("rpc-pipe list").last_record()["cwd"],
        scratch.path("a").to_str().unwrap()
    );
}

#[test]
fn ending_a_stuck_hook_holds_up_no_reply() {
    let scratch = Scratch::new();
    // It outlasts TERM, so it is there until the KILL that comes a second later.
    scratch.write("hook", "trap '' TERM; echo $$ >pid; exec sleep 1000");
    let flags = "--dialect jsonrpc --timeout 1s --on-request 'exec sh hook'";
    scratch.sh(&format!("rpc-pipe open s {flags} -- scripted-server")).succeeds();
    let is_alive = || scratch.sh("kill -0 $(cat pid)").code == 0;
    // A loop that waited for the hook would fail every try. A slow machine may fail some.
    wait_until("two replies come while the hook is still being ended", || {
        let run = scratch.sh_with("rpc-pipe call s", "ask {\"method\":\"q\"}\necho").succeeds();
        let outlived_them = is_alive();
        let [refused, _] = &run.records()[..] else { panic!("{}", run.stdout) };
        assert_eq!(refused["result"]["error"]["message"], "--on-request took more than 1s");
        outlived_them
    });
    wait_until("the hook is killed", || !is_alive());
}
