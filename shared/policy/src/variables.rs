//! Which of the environment's variables a command may not show without a rule.

/// A name that holds one of these is a secret's, whatever its value.
const SECRET_WORDS: [&str; 9] =
    ["AUTH", "COOKIE", "CREDENTIAL", "KEY", "PASS", "PRIVATE", "SECRET", "SESSION", "TOKEN"];
const HARMLESS: &str = "BASH_VERSION DISPLAY EDITOR HOSTNAME HOSTTYPE LANG LANGUAGE LOGNAME MACHTYPE OSTYPE \
                        PAGER TERM TERM_PROGRAM TZ USER VISUAL ZSH_VERSION";

/// Whether the variable could hold a secret, by its name or by its value in this process. The
/// agent's shell has the same variables, and perhaps more from its profile.
pub fn may_be_secret(name: &str) -> bool {
    let value = std::env::var_os(name);
    // A name in lower case is the script's own, unless the environment has it.
    if value.is_none() && name.contains(|c: char| c.is_ascii_lowercase()) {
        return false;
    }
    let capitals = name.to_ascii_uppercase();
    if SECRET_WORDS.iter().any(|word| capitals.contains(word)) || capitals.ends_with("_PWD") {
        return true;
    }
    let is_harmless = HARMLESS.split(' ').any(|known| known == name)
        || name.starts_with("LC_")
        || name.ends_with("PATH");
    !is_harmless && value.is_some_and(|value| !is_plain(&value.to_string_lossy()))
}

/// A number, a short word or a path.
fn is_plain(value: &str) -> bool {
    let is_all = |fits: fn(char) -> bool| value.chars().all(fits);
    (value.len() <= 10 && is_all(|c| c.is_ascii_digit() || c == '.'))
        || (value.len() <= 16 && is_all(|c| c.is_ascii_lowercase() || c == '-'))
        || (value.starts_with('/')
            && std::path::Path::new(value).parent().is_some_and(|it| it.exists()))
}

/// Each name after a `$` or `${` in the source of a word.
pub fn names_in(source: &str) -> impl Iterator<Item = &str> {
    source.split('$').skip(1).filter_map(|rest| {
        let rest = rest.trim_start_matches(['{', '#']);
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        rest.get(..end).filter(|name| name.starts_with(|c: char| !c.is_ascii_digit()))
    })
}
