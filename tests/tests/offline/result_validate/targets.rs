//! Where the result goes: `-o`, and a terminal.

use std::os::unix::fs::MetadataExt;

use hf_tests::{Scratch, Signal, machine_has};

#[test]
fn a_descriptor_is_written_through() {
    let scratch = Scratch::new();
    scratch.write("log", "precious\n");
    scratch.sh("echo 1 | result-validate -o /dev/stdout >>log").succeeds();
    scratch.sh("echo 2 | result-validate -o /dev/fd/3 3>>log").succeeds();
    assert_eq!(scratch.read("log"), "precious\n1\n2\n");
}

#[test]
fn a_dangling_link_is_followed() {
    let scratch = Scratch::new();
    scratch.sh("mkdir d; ln -s real d/link; echo 1 | result-validate -o d/link").succeeds();
    assert!(scratch.path("d/link").is_symlink());
    assert_eq!(scratch.read("d/real"), "1\n");
    scratch.sh("ln -s loop loop; echo 1 | result-validate -o loop").fails(6, "symbolic links");
}

#[test]
fn a_replaced_file_keeps_its_owner() {
    if !machine_has("a test run by root", r#"test "$(id -u)" = 0"#) {
        return;
    }
    let scratch = Scratch::new();
    scratch
        .sh("echo 0 >f; chown 54321:54322 f; chmod 640 f; echo 1 | result-validate -o f")
        .succeeds();
    let file = scratch.path("f").metadata().unwrap();
    assert_eq!((file.uid(), file.gid(), file.mode() & 0o777), (54321, 54322, 0o640));
    assert_eq!(scratch.read("f"), "1\n");
}

#[test]
fn a_fifo_gets_the_result_once_it_has_a_reader() {
    Scratch::new()
        .sh("mkfifo f; echo 1 | result-validate -o f & cat f; wait $!")
        .succeeds()
        .prints("1\n");
}

#[test]
fn the_wait_for_a_fifo_can_be_ended() {
    let scratch = Scratch::new();
    scratch.sh("mkfifo f; echo 1 >in").succeeds();
    scratch.sh("result-validate --timeout 100ms -o f <in").fails(124, "--timeout");
    scratch.sh("result-validate --timeout 100ms --schema f <in").fails(124, "--timeout");
    let mut running = scratch.start("exec result-validate -o f");
    running.send("\n".repeat(200_000) + "1");
    running.close_stdin();
    running.signal(Signal::TERM);
    assert_eq!(running.wait().signal, Some(15));
}

#[test]
fn the_end_of_a_named_fifo_is_seen() {
    let script = "mkfifo f; echo 1 >f & result-validate <f; echo '{}' >f & echo 2 | result-validate --schema f";
    Scratch::new().sh(script).succeeds().prints("1\n2\n");
}

#[test]
fn only_a_terminal_gets_control_characters_spelled_out() {
    if !machine_has("util-linux's script", "script -qec true /dev/null") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("in", r#"{"t":"a\u001b]0;TITLE\u0007\u009b2J\n\tb"}"#);
    let tool = "result-validate --get .t <in";
    scratch.sh(tool).prints("a\u{1b}]0;TITLE\u{7}\u{9b}2J\n\tb\n");
    scratch
        .sh(&format!("script -qec '{tool}' /dev/null"))
        .prints("a\\u001b]0;TITLE\\u0007\\u009b2J\r\n\tb\r\n");
}
