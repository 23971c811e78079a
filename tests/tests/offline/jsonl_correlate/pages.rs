//! `--pages`.

use hf_tests::Scratch;
use proptest::prelude::*;
use serde_json::json;

use crate::jsonl_correlate::{correlate, seeded, summary};

const OUTPUT: &str = "{\"id\":1,\"result\":\"één\"}\n{\"id\":2,\"result\":\"two\"}\n";
const SECOND: &str = "{\"id\":2,\"result\":\"two\"}\n";
const END: usize = OUTPUT.len();

/// Bytes `start..next` of the output, as Fabric gives them.
fn page(start: usize, next: usize) -> String {
    let text = String::from_utf8_lossy(&OUTPUT.as_bytes()[start..next]);
    json!({
        "id": "s-01ab", "stream": "stdout", "offset": start, "bytes": next - start,
        "omittedBytes": 0, "text": text, "next": next, "eof": false, "state": "running",
    })
    .to_string()
}

fn with(page: String, member: &str, value: impl Into<serde_json::Value>) -> String {
    let mut page: serde_json::Value = serde_json::from_str(&page).unwrap();
    page[member] = value.into();
    page.to_string()
}

#[test]
fn a_reply_that_is_not_there_yet_is_75_until_the_stream_ends() {
    correlate("--pages --id 2", &[page(0, 30)]).fails(75, "from offset 30");
    correlate("--pages --id 2", &[page(0, 0)]).exits(75);
    correlate("--pages --id 2", &[with(page(0, 30), "eof", true)]).exits(5);
    correlate("--pages --id 2", &[with(page(0, END - 1), "eof", true)]).succeeds().prints(SECOND);
    correlate("--pages --id 2", &[""]).fails(6, "no page");
}

#[test]
fn pages_of_stderr_are_ignored() {
    let noise = with(page(0, 15), "stream", "stderr");
    correlate("--pages --id 2", &[page(0, 30), noise, page(30, END)]).succeeds().prints(SECOND);
}

#[test]
fn nothing_is_joined_across_a_gap() {
    // Joined, these would be a sound reply 1 with the result of reply 2.
    let pages = [page(0, 8), page(34, END)];
    correlate("--pages --id 1", &pages).fails(6, "bytes 8 to 34 are missing");
    correlate("--pages --skip-invalid", &pages).fails(6, "gap");
    correlate("--pages --id 2", &[page(0, 8), page(10, END)]).succeeds().prints(SECOND);
}

#[test]
fn omitted_bytes_are_a_gap_and_a_late_start_is_not() {
    correlate("--pages --id 1", &[page(10, END)]).exits(75);
    let lossy = with(page(10, END), "omittedBytes", 10);
    correlate("--pages --id 1", &[&lossy]).fails(6, "bytes 0 to 10");
    correlate("--pages --id 1", &[with(lossy.clone(), "offset", 0)]).fails(6, "bytes 0 to 10");
    correlate("--pages --id 3", &[page(0, 12), lossy]).exits(75);
}

#[test]
fn a_line_with_a_character_cut_in_two_is_refused_and_the_next_is_kept() {
    let pages = [page(0, 19), page(19, END)];
    correlate("--pages", &pages).fails(6, "line 1: not UTF-8");
    correlate("--pages --id 2", &pages).succeeds().prints(SECOND);
}

#[test]
fn what_is_not_one_streams_pages_in_order_is_refused() {
    correlate("--pages --id 2", &[SECOND]).fails(6, "line 1: not a page");
    correlate("--pages --id 2", &[page(0, 30), with(page(30, END), "id", "s-2")])
        .fails(6, "another session");
    correlate("--pages --id 2", &[page(30, END), page(0, 30)]).fails(6, "in order");
    correlate("--pages --id 2", &[with(page(0, 30), "next", 3)]).fails(6, "not a page");
}

#[test]
fn a_held_process_is_read_page_by_page() {
    let scratch = Scratch::new();
    scratch.write(
        "requests",
        "{\"id\":1,\"method\":\"observe\",\"args\":{\"scope\":{\"app\":\"Demo\"}}}\n",
    );
    let run = scratch.sh("rpc-pipe open ui --dialect none -- practice-server serve --app Demo &&
        rpc-pipe write ui --close <requests && rpc-pipe wait ui >/dev/null &&
        rpc-pipe read ui --max 100 >pages && rpc-pipe read ui --offset 90 >>pages &&
        jsonl-correlate --pages --requests requests pages");
    assert_eq!(summary(&run.succeeds()), ["1 ok"]);
    scratch
        .sh("rpc-pipe stop ui; rpc-pipe read ui 2>/dev/null | jsonl-correlate --pages --id 1")
        .fails(1, "rpc-pipe failed");
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_cutting_and_any_overlap_gives_the_same_replies(
        steps in prop::collection::vec((0..12usize, 0..20usize), 0..8)
    ) {
        let (mut pages, mut next) = (Vec::new(), 0usize);
        for (overlap, length) in steps.into_iter().chain([(0, 2 * END)]) {
            let start = OUTPUT.floor_char_boundary(next.saturating_sub(overlap));
            next = OUTPUT.floor_char_boundary(start + length);
            pages.push(page(start, next));
        }
        correlate("--pages --id 1", &pages).succeeds().prints(OUTPUT.strip_suffix(SECOND).unwrap());
        prop_assert_eq!(summary(&correlate("--pages", &pages)), ["1 orphan", "2 orphan", "exit 6"]);
    }
}
