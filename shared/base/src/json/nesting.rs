//! The shape of JSON text: its brackets and blanks outside strings.

/// How deep a value may nest where it is parsed into a tree.
pub const MAX_DEPTH: usize = 128;

#[derive(Default)]
struct Strings {
    inside: bool,
    escaped: bool,
}

impl Strings {
    /// Takes the next byte, and says whether it belongs to a string, quotes included.
    #[inline]
    fn take(&mut self, byte: u8) -> bool {
        let was_inside = self.inside;
        if std::mem::take(&mut self.escaped) {
            return true;
        }
        match byte {
            b'"' => self.inside = !was_inside,
            b'\\' => self.escaped = was_inside,
            _ => {}
        }
        was_inside || self.inside
    }
}

/// Follows a value through the lines that it was printed on.
pub(crate) struct Nesting {
    depth: usize,
    last: u8,
}

impl Nesting {
    pub(crate) fn new() -> Self {
        Nesting { depth: 0, last: b':' }
    }

    /// False once the lines cannot be one value, as when a line that was cut
    /// short is followed by the next record.
    pub(crate) fn take_line(&mut self, line: &[u8]) -> bool {
        let mut strings = Strings::default();
        for &byte in line {
            if !strings.take(byte) {
                match byte {
                    b' ' | b'\t' | b'\r' => continue,
                    b'{' | b'[' if !b":,[".contains(&self.last) => return false,
                    b'{' | b'[' => self.depth += 1,
                    b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                    _ => {}
                }
            }
            self.last = byte;
        }
        !strings.inside && self.depth <= MAX_DEPTH
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.depth == 0
    }
}

pub(super) fn exceeds_depth(text: &str, limit: usize) -> bool {
    if memchr::memchr2_iter(b'{', b'[', text.as_bytes()).nth(limit).is_none() {
        return false;
    }
    let (mut strings, mut depth) = (Strings::default(), 0usize);
    text.bytes().filter(|&byte| !strings.take(byte)).any(|byte| {
        match byte {
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > limit
    })
}

pub(super) fn compact(text: &str) -> String {
    let mut strings = Strings::default();
    let is_kept = |&character: &char| {
        strings.take(u8::try_from(character).unwrap_or(b'?')) || !character.is_ascii_whitespace()
    };
    text.chars().filter(is_kept).collect()
}
