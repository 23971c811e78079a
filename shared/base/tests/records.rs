//! Records, however their bytes were cut into reads.

use hf_base::Records;
use hf_base::flags::Size;

/// Each record behind its line number, or the failure in its place.
fn read(pieces: &[&[u8]], limit: usize) -> Vec<String> {
    let (mut records, mut seen) = (Records::new(Size(limit), None), Vec::new());
    for piece in pieces.iter().map(Some).chain([None]) {
        match piece {
            Some(piece) => records.lines().push(piece),
            None => records.lines().close(),
        }
        while let Some(record) = records.next_record() {
            seen.push(
                record.map_or_else(
                    |failure| failure.to_string(),
                    |r| format!("{} {}", r.line, r.text),
                ),
            );
        }
    }
    assert!(records.is_finished());
    seen
}

#[track_caller]
fn assert_reads(input: &[u8], limit: usize, expected: &[&str]) {
    assert_eq!(read(&[input], limit), expected);
    assert_eq!(read(&input.chunks(1).collect::<Vec<_>>(), limit), expected, "byte by byte");
    for cut in 0..input.len() {
        assert_eq!(read(&[&input[..cut], &input[cut..]], limit), expected, "cut at {cut}");
    }
}

#[test]
fn only_a_newline_ends_a_line() {
    let input = "{\"a\":\"\u{2028}\"}\r\n\r\n \n{ \"b\" : 1 }";
    assert_reads(input.as_bytes(), 99, &["1 {\"a\":\"\u{2028}\"}", "4 { \"b\" : 1 }"]);
}

#[test]
fn json_over_several_lines_is_one_record() {
    let input = b"{\r\n \"a\": [\n{\"b\": \"} \\\" {\"},\n\n 1.10]\n}\n{\"c\": {}\n}\n{}\n";
    assert_reads(input, 99, &[r#"1 {"a":[{"b":"} \" {"},1.10]}"#, r#"7 {"c":{}}"#, "9 {}"]);
}

#[test]
fn a_line_that_was_cut_short_takes_no_neighbour_with_it() {
    for cut in [r#"{"id":1,"res"#, r#"{"id":1,"result":"#, r#"{"id":1,"#, "[INFO start"] {
        assert_reads(
            format!("{cut}\n{{}}\n{{}}\n").as_bytes(),
            99,
            &[&format!("1 {cut}"), "2 {}", "3 {}"],
        );
    }
    assert_reads(b"[1\n2]\n", 99, &["1 [1", "2 2]"]);
}

#[test]
fn a_line_past_the_limit_or_not_text_fails_alone() {
    let too_long = "line 2: longer than the limit of 4 bytes (--max-record)";
    let not_text = "line 3: not valid text: save it as UTF-8, or as UTF-16 with a BOM";
    assert_reads(b"1234\r\n1234567890\n\xff\n{}", 4, &["1 1234", too_long, not_text, "4 {}"]);
}

#[test]
fn an_unclosed_line_near_the_limit_reads_the_same_before_its_neighbour_has_come() {
    assert_reads(b"[{}\n{\"a\":1}\n", 8, &["1 [{}", "2 {\"a\":1}"]);
    assert_reads(b"[{}\r\n{}", 3, &["1 [{}", "2 {}"]);
    assert_reads(b"[12\r\n", 3, &["1 [12"]);
}
