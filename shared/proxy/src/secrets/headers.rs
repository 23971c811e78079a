//! Swapping a stand-in in the headers that carry credentials.
//!
//! Only a whole credential is swapped, and in no other header or text: a host may repeat those.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::{HeaderMap, HeaderValue};

/// How the names of such headers end.
const CREDENTIAL_NAMES: [&str; 8] = [
    "authorization",
    "api-key",
    "apikey",
    "subscription-key",
    "token",
    "-art-api",
    "-auth",
    "-secret",
];

/// What went out in one request: each real credential, and the stand-in that it replaced.
#[derive(Default)]
pub struct Swaps(Vec<(String, String)>);

/// Replaces each credential for which `real_of` knows the real one.
pub fn swap_in(
    headers: &mut HeaderMap,
    real_of: impl Fn(&str) -> Result<Option<String>, String>,
) -> Result<Swaps, String> {
    let mut swaps = Swaps::default();
    for (name, value) in headers.iter_mut() {
        let is_credential = CREDENTIAL_NAMES.iter().any(|end| name.as_str().ends_with(end));
        let Some(text) = value.to_str().ok().filter(|_| is_credential) else { continue };
        let (scheme, word) = text.split_at(text.rfind(' ').map_or(0, |at| at + 1));
        let real = match real_of(word)? {
            None if scheme.eq_ignore_ascii_case("basic ") => real_pair(word, &real_of)?,
            real => real,
        };
        if let Some(real) = real {
            let swapped = HeaderValue::try_from(format!("{scheme}{real}"));
            swaps.0.push((real, word.to_owned()));
            *value = swapped.map_err(|_| "the real key has a character that no header can hold")?;
            value.set_sensitive(true);
        }
    }
    Ok(swaps)
}

/// A token is the password of a Basic login, or its name.
fn real_pair(
    encoded: &str,
    real_of: impl Fn(&str) -> Result<Option<String>, String>,
) -> Result<Option<String>, String> {
    let pair = BASE64_STANDARD.decode(encoded).ok().and_then(|it| String::from_utf8(it).ok());
    let Some((name, password)) = pair.as_ref().and_then(|it| it.split_once(':')) else {
        return Ok(None);
    };
    Ok(match (real_of(name)?, real_of(password)?) {
        (None, None) => None,
        (one, other) => Some(BASE64_STANDARD.encode(
            [one.as_deref().unwrap_or(name), other.as_deref().unwrap_or(password)].join(":"),
        )),
    })
}

impl Swaps {
    /// Puts the stand-ins back where the headers of the answer repeat a credential.
    pub fn swap_out(&self, headers: &mut HeaderMap) {
        for (real, stand_in) in &self.0 {
            for value in headers.values_mut() {
                let text = String::from_utf8_lossy(value.as_bytes());
                // A short key, such as the placeholder for a local model, could be any word.
                if real.len() >= 8
                    && text.contains(real)
                    && let Ok(masked) = HeaderValue::try_from(text.replace(real, stand_in))
                {
                    *value = masked;
                }
            }
        }
    }
}
