//! Whether a sed, awk or jq script only filters its input. Each errs towards "no".

/// Whether a sed script opens no file and runs nothing.
pub fn sed_only_filters(script: &str) -> bool {
    sed_commands(script).is_some()
}

fn sed_commands(mut rest: &str) -> Option<()> {
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_ascii_digit() || " \t\n;,$!+~{}".contains(c));
        let mut chars = rest.chars();
        let Some(command) = chars.next() else { return Some(()) };
        rest = chars.as_str();
        match command {
            '/' => rest = after_delimiter(rest, '/', true)?.trim_start_matches('I'),
            's' | 'y' => {
                let delimiter = chars.next().filter(|c| "/|#,:@!%_~;=+".contains(*c))?;
                let replacement = after_delimiter(chars.as_str(), delimiter, command == 's')?;
                // What is left of a `w` or `e` flag is refused as a command.
                rest = after_delimiter(replacement, delimiter, false)?
                    .trim_start_matches(|c: char| c.is_ascii_digit() || "gpiImM".contains(c));
                rest.trim_start_matches([' ', '\t'])
                    .chars()
                    .next()
                    .is_none_or(|c| ";\n}".contains(c))
                    .then_some(())?;
            }
            // Their text runs to the end of the line, and on after a backslash.
            'a' | 'i' | 'c' => loop {
                let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
                rest = after;
                match line.bytes().rev().take_while(|byte| *byte == b'\\').count() {
                    0 => break,
                    1 if !after.is_empty() => {}
                    _ => return None,
                }
            },
            'p' | 'P' | 'd' | 'D' | 'q' | 'Q' | 'n' | 'N' | 'g' | 'G' | 'h' | 'H' | 'x' | 'l'
            | '=' => {}
            _ => return None,
        }
    }
}

/// The text after the closing delimiter. Versions of sed differ on a delimiter inside brackets.
pub fn after_delimiter(text: &str, delimiter: char, is_regex: bool) -> Option<&str> {
    let mut chars = text.chars();
    loop {
        match chars.next()? {
            '\n' => return None,
            '\\' => drop(chars.next()),
            '[' if is_regex => {
                let class = chars.as_str();
                let body = class.strip_prefix('^').unwrap_or(class);
                let mut body = body.strip_prefix(']').unwrap_or(body);
                while !body.starts_with(']') {
                    body = match body.strip_prefix("[:") {
                        Some(named) => named
                            .trim_start_matches(|c: char| c.is_ascii_lowercase())
                            .strip_prefix(":]")?,
                        None if body.starts_with("[.") || body.starts_with("[=") => return None,
                        None => body.strip_prefix(|_: char| true)?,
                    };
                }
                let inside = class.get(..class.len() - body.len())?;
                if inside.contains([delimiter, '\n']) {
                    return None;
                }
                chars = body.get(1..)?.chars();
            }
            c if c == delimiter => return Some(chars.as_str()),
            _ => {}
        }
    }
}

/// Whether an awk script opens no file and runs nothing.
pub fn awk_only_filters(script: &str) -> bool {
    const WAYS_OUT: [&str; 7] = ["system", "getline", "ARGV", "SYMTAB", "ENVIRON", "@", "\\\n"];
    // Only a print statement can redirect or pipe.
    let printing = script.split_once("print").map_or("", |(_, after)| after);
    !WAYS_OUT.iter().any(|way| script.contains(way))
        && !printing.replace("||", "").replace(">=", "").contains(['>', '|'])
}

/// Whether a jq filter loads no module, and shows no variable.
pub fn jq_only_filters(script: &str) -> bool {
    let script = script.replace("\"env", "\"").replace("\"ENV", "\"");
    let names = script.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '.'));
    let mut heads = names.filter_map(|name| name.split('.').next());
    !heads.any(|name| matches!(name, "import" | "include" | "modulemeta" | "env" | "ENV"))
}
