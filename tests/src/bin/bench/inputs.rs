//! The streams: lines of 200 bytes, of which one in ten is what the tool is after.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;

use hf_tests::Scratch;

pub const LINE: usize = 200;
pub const LINES_IN_100_MB: usize = 100_000_000 / LINE;

/// Gives line `n` of a stream that has `count` of them.
pub type Stream = fn(n: usize, count: usize) -> String;

/// `line` with its `~` grown into words, to fill the line.
fn padded(line: String) -> String {
    const WORDS: &str = "the quick brown fox jumps over the lazy dog and then it does so again ";
    let padding: String = WORDS.chars().cycle().take(LINE.saturating_sub(line.len())).collect();
    line.replace('~', &padding) + "\n"
}

fn frame(n: usize) -> String {
    let (id, item) = (n / 10 + 1, n % 977);
    match n % 10 {
        9 => format!(r#"{{"id":{id},"result":{{"status":"executed","reason":"~"}}}}"#),
        _ => format!(
            r#"{{"method":"item/delta","params":{{"threadId":"t-1","itemId":"m-{item}","delta":"~"}}}}"#
        ),
    }
}

pub fn frames(n: usize, _: usize) -> String {
    padded(frame(n))
}

pub fn trace(n: usize, _: usize) -> String {
    padded(match n % 10 {
        0 => format!(
            r#"{{"dir":"send","ms":{n},"frame":{{"id":{},"method":"act","args":{{"text":"~"}}}}}}"#,
            n / 10 + 1
        ),
        _ => format!(r#"{{"dir":"recv","ms":{n},"frame":{}}}"#, frame(n)),
    })
}

pub fn steps(_: usize, _: usize) -> String {
    padded(r#"act {"text":"~"}"#.into())
}

/// One turn, in which one event in ten is a permission request, each for another command.
pub fn events(n: usize, count: usize) -> String {
    let (request, message) = (n / 10, n / 10 + 1);
    let (kind, members) = match (n, count - n, n % 10) {
        (0, ..) => ("session.started", r#""v":1,"agent":"acp","session":"~""#.into()),
        (1, ..) => ("turn.started", r#""prompt":"~""#.into()),
        (_, 2, _) => ("turn.finished", r#""status":"completed","text":"~""#.into()),
        (_, 1, _) => ("session.finished", r#""exit_code":0"#.into()),
        (.., 2) => {
            let program = if request % 2 == 0 { "cargo test" } else { "git push" };
            let call = format!(
                r#""call":"c{request}","tool":"Bash","kind":"run","command":"{program} t{request}""#
            );
            (
                "permission.requested",
                format!(r#""id":"r{request}","cwd":"/",{call},"input":{{"why":"~"}}"#),
            )
        }
        (.., 3) => (
            "permission.resolved",
            format!(r#""id":"r{request}","decision":"deny","by":"fifo","reason":"~""#),
        ),
        (.., 7) => (
            "message.finished",
            format!(r#""message":"m{message}","status":"complete","text":"~""#),
        ),
        _ => ("text.delta", format!(r#""message":"m{}","text":"~""#, (n + 2) / 10 + 1)),
    };
    padded(format!(
        r#"{{"type":"{kind}","seq":{},"time":"2026-01-01T00:00:00Z","turn":1,{members}}}"#,
        n + 1
    ))
}

pub fn pour(stream: Stream, lines: Range<usize>, count: usize, into: impl Write) {
    let mut out = BufWriter::with_capacity(1 << 16, into);
    lines.for_each(|n| out.write_all(stream(n, count).as_bytes()).unwrap());
    out.flush().unwrap();
}

pub fn save(scratch: &Scratch, name: &str, stream: Stream, count: usize) {
    let file = File::create(scratch.path(name)).unwrap();
    pour(stream, 0..count, count, &file);
    // So that writing it back does not fall into someone's time.
    file.sync_all().unwrap();
}
