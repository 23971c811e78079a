//! `--follow`.

use std::io::Write;

use hf_tests::Scratch;

use crate::event_render::{completed, end, message, prompt, stream};

fn append(scratch: &Scratch, text: &str) {
    let log = std::fs::File::options().append(true).create(true).open(scratch.path("log"));
    log.unwrap().write_all(text.as_bytes()).unwrap();
}

#[test]
fn it_skips_ended_runs_and_ends_with_the_current_one() {
    let scratch = Scratch::new();
    append(&scratch, &stream(&[prompt("p"), message("old", "complete"), end(1)]));
    let current =
        stream(&[prompt("p"), message("one", "complete"), message("two", "complete"), end(4)]);
    let (written, rest) = current.split_at(current.find("two").unwrap());
    append(&scratch, written);
    let mut running = scratch.start("event-render --follow log");
    assert_eq!(running.read_line(), "one");
    append(&scratch, rest);
    running.wait().exits(4).prints("two\n");
}

#[test]
fn the_log_may_come_later_and_a_killed_run_gives_way_to_the_next() {
    let scratch = Scratch::new();
    let mut running = scratch.start("event-render --follow log");
    append(&scratch, &stream(&[prompt("p"), message("first", "complete")]));
    assert_eq!(running.read_line(), "first");
    append(&scratch, "{\"type\":\"text.de\n");
    append(&scratch, &stream(&[prompt("p"), message("second", "complete"), completed(), end(0)]));
    running.wait().succeeds().prints("second\n");
}

#[test]
fn it_needs_a_file() {
    for arguments in ["", "-", "."] {
        Scratch::new().sh(&format!("event-render --follow {arguments}")).exits(2);
    }
}
