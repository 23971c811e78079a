//! Rules that a web page, a chat or Windows has changed so that they look right and match nothing.

/// Why a rule that denies or asks would miss what it seems to say, if it would.
pub fn damage(rule: &str) -> Option<String> {
    let (kind, pattern) = rule.split_once(':')?;
    let pattern = pattern.trim();
    let is_path = matches!(kind, "read" | "write");
    if kind != "run"
        && pattern.len() > 1
        && ['"', '\'', '`']
            .iter()
            .any(|quote| pattern.starts_with(*quote) && pattern.ends_with(*quote))
    {
        return Some("its quotes would be part of the name; leave them out".into());
    }
    let (mut quote, mut previous) = (None, '/');
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match c {
            '"' | '\'' if kind == "run" && quote.is_none_or(|open| open == c) => {
                quote = quote.xor(Some(c))
            }
            _ if quote.is_some() => {}
            '\\' => {
                let next = chars.next();
                if let Some(why) = stray_backslash(is_path, previous, next, chars.as_str()) {
                    return Some(why.into());
                }
            }
            _ => {
                if let Some((what, plain)) = lookalike(c, !is_path && previous == ' ') {
                    return Some(format!(
                        "it holds {what} (U+{:04X}), so it would match nothing; {plain}, or put a \
                         backslash before it if it is meant",
                        u32::from(c)
                    ));
                }
            }
        }
        previous = c;
    }
    None
}

fn stray_backslash(
    is_path: bool,
    previous: char,
    next: Option<char>,
    rest: &str,
) -> Option<&'static str> {
    const SEPARATOR: &str = "a backslash only quotes the next character; separate folders with /";
    const WILDCARD: &str = "a backslash makes its * an ordinary character; write * or /*, or [*] \
                            for a name that holds one";
    match next {
        None => Some(SEPARATOR),
        Some('*') if is_path => {
            (previous == '/' || rest.is_empty() || rest.starts_with(['*', '\\', '/', '.']))
                .then_some(WILDCARD)
        }
        Some('*') if rest.is_empty() && previous != ' ' => Some(WILDCARD),
        Some('*') if rest.is_empty() => {
            Some("a backslash makes its * an ordinary word; write *, or '*' for that word")
        }
        Some('.') if is_path && previous != '/' && previous != '*' => Some(SEPARATOR),
        Some(c) if c.is_alphanumeric() && (is_path || previous != '/') => Some(SEPARATOR),
        _ => None,
    }
}

/// What the character is, and what to type instead.
fn lookalike(c: char, begins_word: bool) -> Option<(&'static str, &'static str)> {
    match c {
        _ if c.is_ascii() => None,
        _ if c.is_whitespace() => Some(("a no-break or other special space", "type a plain space")),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{feff}' => {
            Some(("an invisible character", "type the rule again"))
        }
        '\u{2018}'..='\u{201f}' => Some(("a curly quote", "type a straight one")),
        '\u{2010}'..='\u{2015}' | '\u{2212}' if begins_word => Some(("a dash", "type - or --")),
        '\u{2011}' => Some(("a no-break hyphen", "type -")),
        '\u{2217}' | '\u{ff0a}' => Some(("a look-alike of *", "type *")),
        _ => None,
    }
}
