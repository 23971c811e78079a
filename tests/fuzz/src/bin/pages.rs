//! Any records as pages; and true pages of a known stream, cut anywhere, which never give a
//! line that the stream did not have.
#![no_main]

use std::ops::ControlFlow;

use hf_base::flags::Size;
use hf_base::{Json, Output, Record, Result};
use jsonl_correlate::{Consumer, PageJoiner};
use serde_json::json;

#[derive(Default)]
struct Objects(Vec<String>);

impl Consumer for Objects {
    fn take(&mut self, record: Result<Record<'_>>, _: &mut Output) -> Result<ControlFlow<()>> {
        let text = record.ok().map(|record| record.text);
        let object = text.filter(|text| Json::parse(text).is_ok_and(Json::is_object));
        self.0.extend(object.map(String::from));
        Ok(ControlFlow::Continue(()))
    }

    fn survives_gaps(&self) -> bool {
        true
    }
}

/// The objects in the pages, and whether the pages were whole.
fn read(records: impl Iterator<Item = String>) -> (Vec<String>, bool) {
    let (mut pages, mut objects) = (PageJoiner::new(Size(256)), Objects::default());
    let mut out = Output::stdout();
    for text in records {
        let _ = pages.take(&Record { line: 1, text: &text, file: None }, &mut objects, &mut out);
    }
    (objects.0, pages.why_incomplete().is_none())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    read(String::from_utf8_lossy(data).lines().map(String::from));

    let lines: Vec<String> = (10..26).map(|id| format!(r#"{{"id":{id},"result":{id}}}"#)).collect();
    let stream = lines.join("\n") + "\n";
    let page = |from: usize, to: usize| {
        let (from, to) = (from.min(stream.len()), to.min(stream.len()));
        json!({"offset": from, "next": to, "text": stream[from..to], "eof": to == stream.len()})
    };
    let cuts = data.as_chunks().0.iter().take(16);
    let pages = cuts.map(|&[from, size]| page(from.into(), usize::from(from) + usize::from(size)));
    let (found, is_whole) =
        read([page(0, 0)].into_iter().chain(pages).map(|page| page.to_string()));
    assert!(found.iter().all(|line| lines.contains(line)) && found.is_sorted_by(|a, b| a < b));
    assert!(!is_whole || found == lines);
});
