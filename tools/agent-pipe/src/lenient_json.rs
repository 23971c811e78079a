//! JSON as JavaScript writes it, where a string may hold half of a surrogate pair.

use serde_json::Value;

/// A half on its own becomes U+FFFD, where a strict reader would lose the whole value.
pub fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(bytes).or_else(|_| serde_json::from_slice(&mended(bytes)))
}

fn mended(bytes: &[u8]) -> Vec<u8> {
    let unit = |at: usize| {
        let hex = bytes.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(std::str::from_utf8(hex).ok()?, 16).ok()
    };
    let mut mended = bytes.to_vec();
    let mut at = 0;
    while at < bytes.len() {
        at += match (bytes[at], unit(at)) {
            (_, Some(0xd800..=0xdbff)) if matches!(unit(at + 6), Some(0xdc00..=0xdfff)) => 12,
            (_, Some(0xd800..=0xdfff)) => {
                mended[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            (b'\\', _) => 2,
            _ => 1,
        };
    }
    mended
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_lone_halves_are_replaced() {
        let value = super::parse(br#""\ud83d \ud83d\ude00 \\ud83d \ude00\ud83d""#).unwrap();
        assert_eq!(value, "\u{fffd} \u{1f600} \\ud83d \u{fffd}\u{fffd}");
    }
}
