//! Decoding and cutting into records give the same result for any size of read.
#![no_main]

use hf_base::flags::Size;
use hf_base::{Decoding, Records};

fn read(bytes: &[u8], piece: usize, limit: usize, as_steps: bool) -> Vec<Result<String, String>> {
    let (mut records, mut decoding) = (Records::new(Size(limit), None), Decoding::default());
    if as_steps {
        records.find_json_with(rpc_pipe::Step::json_start);
    }
    let mut found = Vec::new();
    for piece in bytes.chunks(piece).chain([&[][..]]) {
        let text = records.lines().tail();
        let start = text.len();
        text.extend(piece);
        decoding.apply(text, start, piece.is_empty());
        if piece.is_empty() {
            records.lines().close();
        }
        while let Some(record) = records.next_record() {
            let record = record.map(|record| format!("{} {}", record.line, record.text));
            found.push(record.map_err(|failure| failure.to_string()));
        }
    }
    assert!(records.is_finished());
    found
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [piece, limit, bytes @ ..] = data else { return };
    let (as_steps, limit) = (piece & 0x80 != 0, usize::from(*limit) + 1);
    let whole = read(bytes, usize::MAX, limit, as_steps);
    assert_eq!(read(bytes, usize::from(piece % 8) + 1, limit, as_steps), whole);
    assert!(whole.iter().flatten().all(|record| !record.contains('\n')));
});
