//! The commands that a file of Codex's rules forbids.
//!
//! Such a file is a Starlark program, but nearly always a plain list of calls like
//! `prefix_rule(pattern = ["git", ["push", "reset"]], decision = "forbidden")`. Only that form is
//! read, and the caller is told if the word `forbidden` stands anywhere else.

/// Alternatives multiply, and each rule costs time on every request.
const MAX_RULES: usize = 256;

/// What a file forbids.
pub struct Forbidden {
    /// As `run:` rules.
    pub rules: Vec<String>,
    /// False if the file may forbid more.
    pub is_complete: bool,
}

#[derive(PartialEq)]
enum Token<'a> {
    Text(&'a str),
    Name(&'a str),
    Mark(char),
}

/// Reads the text of a `.rules` file.
pub fn forbidden(source: &str) -> Forbidden {
    let tokens = tokens(source);
    let is_forbidden = |token: &&Token| **token == Token::Text("forbidden");
    let mut found = Forbidden { rules: Vec::new(), is_complete: true };
    for call in tokens.split(|token| *token == Token::Name("prefix_rule")) {
        let mentions = call.iter().filter(is_forbidden).count();
        let arguments = call.split(|token| *token == Token::Mark(')')).next().unwrap_or_default();
        let decides = argument(arguments, "decision").first().is_some_and(|t| is_forbidden(&t));
        let prefixes = if decides { prefixes(argument(arguments, "pattern")) } else { None };
        found.is_complete &= mentions == usize::from(prefixes.is_some());
        found.rules.extend(prefixes.into_iter().flatten().map(|words| format!("run:{words}*")));
    }
    found
}

/// The tokens from the value of the argument `name` on.
fn argument<'t, 'a>(arguments: &'t [Token<'a>], name: &str) -> &'t [Token<'a>] {
    let at = arguments.windows(2).position(|pair| pair == [Token::Name(name), Token::Mark('=')]);
    at.and_then(|at| arguments.get(at + 2..)).unwrap_or_default()
}

/// Each run of words that the pattern stands for, quoted, with a space after every word.
fn prefixes(pattern: &[Token]) -> Option<Vec<String>> {
    let mut tokens = pattern.strip_prefix(&[Token::Mark('[')])?.iter();
    let mut prefixes = vec![String::new()];
    while prefixes.len() <= MAX_RULES {
        let choices: Vec<&Token> = match tokens.next()? {
            Token::Mark(',') => continue,
            Token::Mark(']') if prefixes.iter().all(String::is_empty) => return None,
            Token::Mark(']') => {
                let is_whole = matches!(tokens.next(), None | Some(Token::Mark(',')));
                return is_whole.then_some(prefixes);
            }
            Token::Mark('[') => tokens.by_ref().take_while(|t| **t != Token::Mark(']')).collect(),
            word => vec![word],
        };
        let mut longer = Vec::new();
        for choice in choices.into_iter().filter(|token| **token != Token::Mark(',')) {
            match choice {
                Token::Text(word) if !word.is_empty() && !word.contains(['\\', '\'', '\n']) => {
                    let is_bare = word.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
                    let quote = if is_bare { "" } else { "'" };
                    longer.extend(
                        prefixes.iter().map(|start| format!("{start}{quote}{word}{quote} ")),
                    );
                }
                _ => return None,
            }
        }
        prefixes = longer;
    }
    None
}

fn tokens(mut source: &str) -> Vec<Token<'_>> {
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    let mut tokens = Vec::new();
    while let Some(first) = source.chars().next() {
        let after_first = &source[first.len_utf8()..];
        source = match first {
            '#' => after_first.split_once('\n').map_or("", |(_, rest)| rest),
            '"' | '\'' => {
                let mut is_escaped = false;
                let ends = |character: char| {
                    let ends = character == first && !is_escaped;
                    is_escaped = character == '\\' && !is_escaped;
                    ends
                };
                let (text, rest) = after_first.split_once(ends).unwrap_or((after_first, ""));
                tokens.push(Token::Text(text));
                rest
            }
            _ if is_in_name(first) => {
                let rest = source.trim_start_matches(is_in_name);
                tokens.push(Token::Name(&source[..source.len() - rest.len()]));
                rest
            }
            _ if first.is_whitespace() => after_first,
            _ => {
                tokens.push(Token::Mark(first));
                after_first
            }
        };
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::forbidden;

    #[test]
    fn plain_prohibitions_are_read() {
        let found = forbidden(
            r#"# prefix_rule(pattern=["a"], decision="forbidden")
            prefix_rule(pattern = ["ls"], decision = "allow")
            prefix_rule(
                justification = "Say \"no\" (please)",
                decision = 'forbidden',
                pattern = ["git", ["push", "a *"],],
            )"#,
        );
        assert_eq!(found.rules, ["run:git push *", "run:git 'a *' *"]);
        assert!(found.is_complete);
    }

    #[test]
    fn any_other_prohibition_is_owned_up_to() {
        for source in [
            r#"prefix_rule(pattern=[tool], decision="forbidden")"#,
            r#"prefix_rule(pattern=["a"] + rest, decision="forbidden")"#,
            r#"prefix_rule(pattern=[], decision="forbidden")"#,
            r#"NO = "forbidden"; prefix_rule(pattern=["a"], decision=NO)"#,
            r#"network_rule(host="a.test", decision="forbidden")"#,
        ] {
            let found = forbidden(source);
            assert!(found.rules.is_empty() && !found.is_complete, "{source}");
        }
    }
}
