//! The bytes that a terminal sends, as keys.

const ESCAPE: u8 = 0x1b;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

/// A change to the text that is being typed.
#[derive(Debug, PartialEq)]
pub enum Edit {
    /// Typed or pasted.
    Insert(String),
    Move(Motion),
    /// Removes what the motion would pass over.
    Remove(Motion),
    /// The line above, or else the prompt before.
    Up,
    Down,
}

/// Where the cursor may go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Motion {
    Left,
    Right,
    WordLeft,
    WordRight,
    LineStart,
    LineEnd,
}

/// One press, or one paste.
#[derive(Debug, PartialEq)]
pub enum Key {
    Edit(Edit),
    Enter,
    Interrupt,
    EndOfInput,
    Suspend,
    ClearScreen,
}

/// Keeps the start of a key whose end has not come yet.
#[derive(Default)]
pub struct KeyDecoder {
    unread: Vec<u8>,
}

impl KeyDecoder {
    /// The keys that are whole once `bytes` have come.
    pub fn keys(&mut self, bytes: &[u8]) -> Vec<Key> {
        // A sequence comes in one piece, so this was the Escape key, which does nothing.
        if self.unread == [ESCAPE] && !bytes.starts_with(b"[") {
            self.unread.clear();
        }
        self.unread.extend_from_slice(bytes);
        let (mut keys, mut done) = (Vec::new(), 0);
        while let Some((length, key)) = decode(&self.unread[done..]) {
            keys.extend(key);
            done += length;
        }
        self.unread.drain(..done);
        keys
    }
}

/// The length of the first key, and the key if it means anything. `None` until it is whole.
fn decode(bytes: &[u8]) -> Option<(usize, Option<Key>)> {
    use Edit::{Down, Insert, Move, Remove, Up};
    use Motion::{Left, LineEnd, LineStart, Right, WordLeft, WordRight};
    let edit = |length, edit| Some((length, Some(Key::Edit(edit))));
    if let Some(rest) = bytes.strip_prefix(PASTE_START) {
        let end = memchr::memmem::find(rest, PASTE_END)?;
        let pasted =
            String::from_utf8_lossy(&rest[..end]).replace("\r\n", "\n").replace('\r', "\n");
        return edit(PASTE_START.len() + end + PASTE_END.len(), Insert(pasted));
    }
    match bytes {
        [] | [ESCAPE] => None,
        [ESCAPE, b'[' | b'O', rest @ ..] => {
            let end = rest.iter().position(|byte| !(b' '..=b'?').contains(byte))?;
            let length = end + 3;
            match &rest[..=end] {
                b"A" => edit(length, Up),
                b"B" => edit(length, Down),
                b"C" => edit(length, Move(Right)),
                b"D" => edit(length, Move(Left)),
                b"1;5C" | b"1;3C" => edit(length, Move(WordRight)),
                b"1;5D" | b"1;3D" => edit(length, Move(WordLeft)),
                b"H" | b"1~" | b"7~" => edit(length, Move(LineStart)),
                b"F" | b"4~" | b"8~" => edit(length, Move(LineEnd)),
                b"3~" => edit(length, Remove(Right)),
                _ => Some((length, None)),
            }
        }
        [ESCAPE, b'\r' | b'\n', ..] => edit(2, Insert("\n".into())),
        [ESCAPE, b'b', ..] => edit(2, Move(WordLeft)),
        [ESCAPE, b'f', ..] => edit(2, Move(WordRight)),
        [ESCAPE, b'd', ..] => edit(2, Remove(WordRight)),
        [ESCAPE, 0x7f, ..] => edit(2, Remove(WordLeft)),
        [ESCAPE, ..] => Some((1, None)),
        // Nobody types on within the same read: this terminal pastes without saying so.
        [b'\r', b'\n', _, ..] => edit(2, Insert("\n".into())),
        [b'\r', b'\n'] => Some((2, Some(Key::Enter))),
        [b'\r' | b'\n', b'\t' | b'\r' | b'\n' | b' '.., ..] => edit(1, Insert("\n".into())),
        [b'\r' | b'\n', ..] => Some((1, Some(Key::Enter))),
        [0x7f, ..] => edit(1, Remove(Left)),
        [control @ ..b' ', ..] => match control + b'@' {
            b'A' => edit(1, Move(LineStart)),
            b'B' => edit(1, Move(Left)),
            b'C' => Some((1, Some(Key::Interrupt))),
            b'D' => Some((1, Some(Key::EndOfInput))),
            b'E' => edit(1, Move(LineEnd)),
            b'F' => edit(1, Move(Right)),
            b'H' => edit(1, Remove(Left)),
            b'I' => edit(1, Insert("\t".into())),
            b'K' => edit(1, Remove(LineEnd)),
            b'L' => Some((1, Some(Key::ClearScreen))),
            b'N' => edit(1, Down),
            b'P' => edit(1, Up),
            b'U' => edit(1, Remove(LineStart)),
            b'W' => edit(1, Remove(WordLeft)),
            b'Z' => Some((1, Some(Key::Suspend))),
            _ => Some((1, None)),
        },
        _ => {
            let end = bytes.iter().position(u8::is_ascii_control).unwrap_or(bytes.len());
            match std::str::from_utf8(&bytes[..end]) {
                Ok(text) => edit(end, Insert(text.into())),
                Err(cut) if cut.valid_up_to() > 0 => decode(&bytes[..cut.valid_up_to()]),
                Err(cut) if cut.error_len().is_none() && end == bytes.len() => None,
                Err(_) => edit(1, Insert(char::REPLACEMENT_CHARACTER.into())),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn insert(text: &str) -> Key {
        Key::Edit(Edit::Insert(text.into()))
    }

    #[test]
    fn a_key_may_be_cut_anywhere() {
        let bytes = "é\x1b[1;5D\x1b[200~a\r\nb\x03\x1b[201~\r".as_bytes();
        for cut in 0..bytes.len() {
            let mut keyboard = KeyDecoder::default();
            let keys: Vec<_> = [&bytes[..cut], &bytes[cut..]]
                .iter()
                .flat_map(|part| keyboard.keys(part))
                .collect();
            let word_left = Key::Edit(Edit::Move(Motion::WordLeft));
            assert_eq!(keys, [insert("é"), word_left, insert("a\nb\x03"), Key::Enter], "{cut}");
        }
    }

    #[test]
    fn lines_that_come_together_are_one_prompt() {
        assert_eq!(
            KeyDecoder::default().keys(b"a\rb\r"),
            [insert("a"), insert("\n"), insert("b"), Key::Enter]
        );
    }
}
