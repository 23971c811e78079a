//! The newest part of a child's output, and the pages and lines that are cut from it.

use hf_base::{Failure, Result, json};
use memchr::{memchr, memmem, memrchr};

/// Offsets count bytes since the child started.
pub struct Window {
    /// A little more than `keep`, so that it is moved seldom.
    bytes: Vec<u8>,
    start: u64,
    keep: usize,
    pub has_ended: bool,
}

/// The search for a literal, which goes on as output comes.
pub struct Search {
    literal: String,
    /// The start of the first line that has not been searched.
    line: u64,
    /// From `line` to here there is no newline.
    examined: u64,
    omitted: u64,
}

impl Window {
    /// Keeps the newest `keep` bytes.
    pub fn new(keep: usize) -> Self {
        Window { bytes: Vec::new(), start: 0, keep, has_ended: false }
    }

    /// Appends output.
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Apart from `push`, so that a search in between misses nothing.
    pub fn trim(&mut self) {
        let excess = self.bytes.len().saturating_sub(self.keep);
        if excess > self.keep / 4 {
            self.bytes.drain(..excess);
            self.start += excess as u64;
        }
    }

    /// The offset of the next byte to come.
    pub fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    fn first_kept(&self) -> u64 {
        self.end().saturating_sub(self.keep as u64)
    }

    fn from(&self, offset: u64) -> &[u8] {
        let index = usize::try_from(offset.saturating_sub(self.start)).unwrap_or(usize::MAX);
        self.bytes.get(index..).unwrap_or_default()
    }

    /// The page at `offset`, and whether it tells anything new. It holds whole
    /// characters only: bytes that are none count as omitted, as lost ones do.
    pub fn page(&self, offset: u64, max: usize) -> (String, bool) {
        let mut begin = offset.max(self.first_kept());
        let text = loop {
            let rest = self.from(begin);
            // Enough to finish the character at the limit.
            let part = &rest[..rest.len().min(max.saturating_add(3))];
            let Err(error) = std::str::from_utf8(part) else { break part };
            match (error.valid_up_to(), error.error_len()) {
                (0, Some(undecodable)) => begin += undecodable as u64,
                (0, None) if self.has_ended => begin += part.len() as u64,
                (valid, _) => break &part[..valid],
            }
        };
        let text = std::str::from_utf8(text).unwrap_or_default();
        // One character at least, or a small --max would never get past a wide one.
        let text = &text[..text.floor_char_boundary(max).max(text.ceil_char_boundary(1))];
        let (bytes, omitted, next) = (text.len(), begin - offset, begin + text.len() as u64);
        let eof = self.has_ended && next >= self.end();
        let text = json::quote(text);
        let page = format!(
            r#"{{"offset":{begin},"next":{next},"bytes":{bytes},"omittedBytes":{omitted},"text":{text},"eof":{eof}}}"#
        );
        (page, next > offset || eof)
    }

    /// Begins a search at `offset`, or at the oldest byte that is kept.
    pub fn search(&self, literal: String, offset: u64) -> Search {
        let line = offset.max(self.first_kept());
        Search { literal, line, examined: line, omitted: line - offset }
    }

    /// The record of the first whole line that has the literal, if one has come.
    pub fn find(&self, search: &mut Search) -> Option<Result<String>> {
        search.omitted += self.start.saturating_sub(search.line);
        search.line = search.line.max(self.start);
        let fresh = search.examined.max(search.line);
        search.examined = self.end().max(fresh);
        let whole = match self.has_ended {
            true => self.from(search.line).len(),
            false => (fresh - search.line) as usize + memrchr(b'\n', self.from(fresh))? + 1,
        };
        let lines = &self.from(search.line)[..whole];
        if lines.is_empty() {
            return None;
        }
        let Some(hit) = memmem::find(lines, search.literal.as_bytes()) else {
            search.line += whole as u64;
            return None;
        };
        let mut begin = memrchr(b'\n', &lines[..hit]).map_or(0, |newline| newline + 1);
        if begin == 0 {
            // The rest of a character whose start was lost.
            begin = lines[..hit].iter().take_while(|&&byte| byte & 0xc0 == 0x80).count();
            search.omitted += begin as u64;
        }
        let end = memchr(b'\n', &lines[hit..]).map_or(whole, |newline| hit + newline + 1);
        let (next, omitted) = (search.line + end as u64, search.omitted);
        Some(match std::str::from_utf8(&lines[begin..end]) {
            Ok(line) => {
                let line = line.strip_suffix('\n').unwrap_or(line);
                let line = json::quote(line.strip_suffix('\r').unwrap_or(line));
                Ok(format!(r#"{{"line":{line},"next":{next},"omittedBytes":{omitted}}}"#))
            }
            Err(_) => Err(Failure::bad_data("the matching line is not UTF-8")
                .advising(format_args!("--offset {next} goes past it"))),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn page(window: &Window, offset: u64, max: usize) -> Value {
        serde_json::from_str(&window.page(offset, max).0).unwrap()
    }

    #[test]
    fn pages_of_any_size_hold_whole_characters_and_account_for_every_byte() {
        let output = "aé€😀\n".repeat(9);
        for (keep, max) in (1..30).chain([1000]).flat_map(|keep| (1..8).map(move |max| (keep, max)))
        {
            let mut window = Window::new(keep);
            for byte in output.bytes() {
                window.push(&[byte]);
                window.trim();
            }
            window.has_ended = true;
            let (mut text, mut omitted, mut offset) = (String::new(), 0, 0);
            loop {
                let page = page(&window, offset, max);
                text += page["text"].as_str().unwrap();
                omitted += page["omittedBytes"].as_u64().unwrap() as usize;
                offset = page["next"].as_u64().unwrap();
                if page["eof"] == true {
                    break;
                }
            }
            assert_eq!(omitted, output.ceil_char_boundary(output.len().saturating_sub(keep)));
            assert_eq!(text, output[omitted..]);
        }
    }

    #[test]
    fn half_a_character_waits_and_bytes_that_are_none_are_omitted() {
        let mut window = Window::new(100);
        window.push(b"a\xffb\xc3");
        assert_eq!(page(&window, 0, 9)["text"], "a");
        let expected =
            json!({"offset":2,"next":3,"bytes":1,"omittedBytes":1,"text":"b","eof":false});
        assert_eq!(page(&window, 1, 9), expected);
        assert!(!window.page(3, 9).1);
        window.push(b"\xa9");
        assert_eq!(page(&window, 3, 9)["text"], "é");
        assert_eq!(page(&window, u64::MAX, 9)["bytes"], 0);
    }

    #[test]
    fn a_search_finds_a_line_that_comes_in_pieces_through_a_small_window() {
        let mut window = Window::new(16);
        let mut search = window.search("needle".into(), 0);
        let found = b"one\ntwo and three\na needle\r\nneedle 2\n".iter().find_map(|&byte| {
            window.push(&[byte]);
            let found = window.find(&mut search);
            window.trim();
            found
        });
        assert_eq!(found.unwrap().unwrap(), r#"{"line":"a needle","next":28,"omittedBytes":0}"#);
    }
}
