//! The address in a request that is written as prose.

/// The first address in `text`, if all of its addresses are on one server.
///
/// Gemini CLI fetches each word of a `web_fetch` prompt that holds `://`. A call has room for one
/// address, so one that names several servers names none, and a rule can only refuse it.
pub fn only_address(text: &str) -> Option<String> {
    // JavaScript counts the byte order mark as white space.
    let words = text.split(|character: char| character.is_whitespace() || character == '\u{feff}');
    let mut addresses = words.filter(|word| word.contains("://"));
    let first = addresses.next()?;
    addresses.all(|other| server(other) == server(first)).then(|| first.to_owned())
}

/// The scheme and the authority.
fn server(address: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = address.split_once("://")?;
    let authority = rest.split(['/', '?', '#']).next().filter(|name| !name.is_empty());
    Some((scheme, authority.unwrap_or(rest)))
}
