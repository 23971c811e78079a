//! Finding the value in a model's answer.

use hf_base::{Failure, Result};

/// What is inside the text's one Markdown code fence, or else the text.
pub fn unfence(text: &str) -> Result<&str> {
    let is_fence =
        |line: &str| ["```", "~~~"].iter().any(|mark| line.trim_start().starts_with(mark));
    let lines = text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end - line.len()..*end, line))
    });
    let fences: Vec<_> =
        lines.filter(|(_, line)| is_fence(line)).map(|(span, _)| span).take(3).collect();
    let cause = match &fences[..] {
        [] => return Ok(text),
        [opening, closing] => match text[opening.end..closing.start].trim() {
            "" => "the answer's code fence is empty",
            inside => return Ok(inside),
        },
        [_] => "the answer has a code fence that is never closed",
        _ => "the answer has more than one code fence",
    };
    Err(Failure::bad_data(cause))
}
