//! `write`, `read`, `watch` and `wait`.

use hf_tests::Scratch;
use serde_json::json;

fn holding(arguments: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.sh(&format!("rpc-pipe open s --dialect none {arguments}")).succeeds();
    scratch
}

#[test]
fn lines_go_in_whole_and_pages_come_out() {
    let scratch = holding("-- cat");
    let empty = json!({"offset":0,"next":0,"bytes":0,"omittedBytes":0,"text":"","eof":false});
    assert_eq!(
        scratch.sh("rpc-pipe read s; rpc-pipe read s --wait 50ms").succeeds().records(),
        [empty.clone(), empty]
    );
    let reader = scratch.start("rpc-pipe read s --wait 0 --max 2");
    scratch.sh_with("rpc-pipe write s", "\u{feff}aé\r\n\nlast").succeeds().prints("");
    assert_eq!(reader.finish().succeeds().last_record()["text"], "a");
    scratch.sh("rpc-pipe write s").fails(6, "empty");
    scratch.sh("rpc-pipe write s --close && rpc-pipe wait s").succeeds();
    let rest =
        json!({"offset":1,"next":10,"bytes":9,"omittedBytes":0,"text":"é\n\nlast\n","eof":true});
    assert_eq!(scratch.sh("rpc-pipe read s --offset 1").succeeds().last_record(), rest);
    scratch.sh("echo more | rpc-pipe write s").fails(1, "exited with status 0");
}

#[test]
fn a_child_that_exits_on_the_last_line_has_got_them_all() {
    let scratch = holding("-- sh -c 'read line'");
    scratch.sh("{ echo quit; rpc-pipe wait s > ended; } | rpc-pipe write s --close").succeeds();
    scratch.sh("echo late | rpc-pipe write s").fails(1, "did not get all of the lines");
}

#[test]
fn overlapping_writers_never_mix_their_lines() {
    let scratch = holding("-- sh -c 'cat > got'");
    let line = |letter: &str| letter.repeat(200_000);
    let writers = ["a", "b", "c"]
        .map(|l| scratch.start("rpc-pipe write s").feed(format!("{}\n", line(l)).repeat(4).into()));
    writers.into_iter().for_each(|writer| drop(writer.finish().succeeds()));
    scratch.sh("rpc-pipe write s --close; rpc-pipe wait s").succeeds();
    let got = scratch.read("got");
    assert!(got.lines().count() == 12 && got.lines().all(|got| got == line(&got[..1])));
}

#[test]
fn a_writer_whose_input_fails_does_not_close_the_child() {
    let scratch = holding("-- cat");
    scratch
        .sh_with("rpc-pipe write s --close", &b"good\n\xff\n"[..])
        .fails(6, "line 2: not valid text");
    scratch.sh("echo still | rpc-pipe write s && rpc-pipe watch s --literal still").succeeds();
    assert_eq!(scratch.sh("rpc-pipe read s").last_record()["text"], "good\nstill\n");
}

#[test]
fn watch_gives_each_matching_line_in_turn_and_stops_nothing() {
    let scratch = holding("-- cat");
    let watcher = scratch.start("rpc-pipe watch s --literal 'a.c'");
    scratch.sh_with("rpc-pipe write s", "abc\n1 a.c\n2 a.c\n").succeeds();
    assert_eq!(
        watcher.finish().succeeds().last_record(),
        json!({"line":"1 a.c","next":10,"omittedBytes":0})
    );
    assert_eq!(
        scratch.sh("rpc-pipe watch s --literal a.c --offset 10").last_record()["line"],
        "2 a.c"
    );
    for verb in ["watch s --literal A.C", "wait s"] {
        let run =
            scratch.sh(&format!("rpc-pipe {verb} --timeout 100ms")).fails(124, "rpc-pipe: s: ");
        assert_eq!(run.last_record()["error"]["exit_code"], 124);
    }
    let watcher = scratch.start("rpc-pipe watch s --literal never");
    scratch.sh("rpc-pipe write s --close").succeeds();
    watcher.finish().fails(1, "exited with status 0; it printed no such line");
}

#[test]
fn a_program_that_prints_and_exits_at_once_can_still_be_read() {
    let scratch = holding("-- sh -c 'printf bye; exit 7'");
    assert_eq!(scratch.sh("rpc-pipe wait s").succeeds().last_record()["exit_code"], 7);
    assert_eq!(scratch.sh("rpc-pipe watch s --literal y").succeeds().last_record()["line"], "bye");
}

#[test]
fn loss_is_counted_to_the_byte() {
    let scratch = Scratch::new();
    scratch.write("text", "é".repeat(100_000) + "\n");
    let run = scratch.sh("rpc-pipe open s --dialect none --keep 10 -- cat text && rpc-pipe wait s && rpc-pipe read s --offset 2");
    let page = json!({"offset":199_992,"next":200_001,"bytes":9,"omittedBytes":199_990,"text":"éééé\n","eof":true});
    assert_eq!(run.succeeds().last_record(), page);
}

#[test]
#[cfg(target_os = "linux")]
fn endless_output_costs_the_holder_only_its_window() {
    let scratch = holding("-- cat /dev/zero");
    hf_tests::wait_until("200 MB have passed", || {
        scratch.sh("rpc-pipe read s --max 1").succeeds().last_record()["omittedBytes"].as_u64()
            > Some(200_000_000)
    });
    let pid = &scratch.sh("rpc-pipe list").last_record()["holder_pid"];
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let heap = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    assert!(heap.trim_end_matches("kB").trim().parse::<u64>().unwrap() < 5000, "{heap}");
}

#[test]
fn pages_go_through_jsonl_correlate() {
    let scratch = holding("-- scripted-server");
    scratch
        .sh_with(
            "rpc-pipe write s --close && rpc-pipe wait s",
            r#"{"id":4,"method":"m","params":"ééé"}"#,
        )
        .succeeds();
    let pages = "for n in 0 9 18 26; do rpc-pipe read s --offset $n --max 10; done";
    let run = scratch.sh(&format!("{pages} | jsonl-correlate --pages --id 4"));
    assert_eq!(run.succeeds().last_record()["result"], "ééé");
    scratch
        .sh("rpc-pipe read gone | jsonl-correlate --pages --id 4")
        .fails(1, "no process is held as gone");
}

#[test]
fn a_terminal_gets_the_childs_control_characters_spelled_out() {
    if !hf_tests::machine_has("util-linux's script", "script -qec true /dev/null") {
        return;
    }
    let scratch = Scratch::new();
    // JSON itself escapes the first two, and not DEL or the one-character CSI.
    let line = "a\u{1b}]0;T\u{7}\u{7f}\u{9b}2J";
    scratch.write("output", format!("{line}\n"));
    scratch.sh("rpc-pipe open s --dialect none -- cat output && rpc-pipe wait s").succeeds();
    for (verb, member) in [("read s", "text"), ("watch s --literal a", "line")] {
        let run = scratch.sh(&format!("script -qec 'rpc-pipe {verb}' /dev/null")).succeeds();
        assert!(run.stdout.contains(r"a\u001b]0;T\u0007\u007f\u009b2J"), "{:?}", run.stdout);
        assert_eq!(run.last_record()[member].as_str().unwrap().trim_end(), line);
    }
}
