//! Sets off another program's text in Markdown, so that none of it is markup.
//!
//! GitHub's renderer knows no code span of more than 80 backticks, and takes any fence for one of
//! at most 255. So a delimiter cannot simply be longer than whatever the text holds.

use hf_base::text;

/// Too short to hold a run of every length that a span may have.
const LONGEST_LINE: usize = 3000;
const LONGEST_SPAN: usize = 80;
const LONGEST_FENCE: usize = 255;

fn backtick_runs(text: &str) -> impl Iterator<Item = usize> {
    text.split(|character| character != '`').map(str::len)
}

/// `text` on one line, as a code span. A long one is cut.
pub fn span(text: &str) -> String {
    let line = &*text::one_line(&text::excerpt(text, LONGEST_LINE)).into_owned();
    // Only a run of the delimiter's own length ends a span, so a shorter one will do too.
    let longer = backtick_runs(line).max().unwrap_or(0) + 1;
    let is_free =
        |length: &usize| *length <= LONGEST_SPAN && backtick_runs(line).all(|run| run != *length);
    let length = [longer].into_iter().chain(1..=LONGEST_SPAN).find(is_free).unwrap_or(longer);
    let ticks = "`".repeat(length);
    let pad = if line.contains('`') || line.is_empty() { " " } else { "" };
    format!("{ticks}{pad}{line}{pad}{ticks}")
}

/// As [`span`], for a cell of a table, which a bar would end even there.
pub fn cell(text: &str) -> String {
    span(text).replace('|', "\\|")
}

/// `text` as a code block, with no final newline. A blank line must come before it, and no list.
pub fn block(text: &str) -> String {
    let text = &*text::for_terminal(text);
    let length = backtick_runs(text).max().unwrap_or(0).max(2) + 1;
    if length > LONGEST_FENCE {
        return text.lines().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n");
    }
    let fence = "`".repeat(length);
    format!("{fence}text\n{text}\n{fence}")
}
