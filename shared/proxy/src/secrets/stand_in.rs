//! Making a stand-in that a program takes for the real secret, and knowing it again.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hf_base::{Failure, Result};
use serde::{Deserialize, Serialize};

/// So much of a secret always stays out of its stand-in.
const LEAST_HIDDEN: usize = 16;

/// The random end of a stand-in. It stays the same when the token is refreshed.
#[derive(Serialize, Deserialize, Clone)]
pub struct Marker(String);

impl Marker {
    pub fn new() -> Result<Self> {
        let mut random = [0; 16];
        getrandom::fill(&mut random)
            .map_err(|it| Failure::usage(it).at("cannot make a stand-in"))?;
        // Forty letters and digits, which are also base64 for a JWT's signature.
        Ok(Marker(format!("standin0{:032x}", u128::from_ne_bytes(random))))
    }

    /// Programs read a key's prefix, the claims of a JWT and a host that a token names, so those
    /// are kept.
    pub fn stand_in(&self, real: &str) -> String {
        let kept = unsigned_jwt(real).or_else(|| named_host(real)).unwrap_or_else(|| prefix(real));
        format!("{kept}{}", self.0)
    }

    /// Whether `word` is a stand-in with this marker.
    pub fn marks(&self, word: &str) -> bool {
        word.ends_with(&self.0)
    }
}

/// The header and the claims, with their dots.
fn unsigned_jwt(token: &str) -> Option<&str> {
    let [header, _, signature] = Vec::from_iter(token.split('.'))[..] else { return None };
    let header = BASE64_URL_SAFE_NO_PAD.decode(header.trim_end_matches('=')).ok()?;
    let is_signed = header.starts_with(b"{") && !signature.is_empty();
    token.strip_suffix(signature).filter(|_| is_signed)
}

/// The `name=host;` in a token that is a list of such pairs.
fn named_host(token: &str) -> Option<&str> {
    let is_name =
        |text: &str| text.bytes().all(|it| it.is_ascii_lowercase() || b".-".contains(&it));
    token.split_inclusive(';').find(|pair| {
        let pair = pair.strip_suffix(';').and_then(|pair| pair.split_once('='));
        pair.is_some_and(|(name, host)| {
            is_name(name) && is_name(host) && host.split('.').count() > 2
        })
    })
}

/// Up to three short words that name the kind of a key, as in `sk-ant-oat01-`.
fn prefix(key: &str) -> &str {
    let is_tag = |word: &&str| {
        let letters =
            word.trim_end_matches(['-', '_']).trim_end_matches(|c: char| c.is_ascii_digit());
        (2..=6).contains(&letters.len())
            && word.len() <= letters.len() + 3
            && letters.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    let mut length = 0;
    for word in key.split_inclusive(['-', '_']).take_while(is_tag).take(3) {
        let rest = &key[length + word.len()..];
        // The words of a passphrase are all secret.
        if rest.len() < LEAST_HIDDEN || !rest.contains(|c: char| c.is_numeric() || c.is_uppercase())
        {
            break;
        }
        length += word.len();
    }
    &key[..length]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stand_in_keeps_only_what_is_no_secret() {
        let marker = Marker::new().unwrap();
        for (real, kept) in [
            ("sk-ant-oat01-Xy12Xy12Xy12Xy12Xy12", "sk-ant-oat01-"),
            ("gho_Xy12Xy12Xy12Xy12Xy12", "gho_"),
            ("eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ.c2lnbmVk", "eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ."),
            ("550e8400-e29b-41d4-a716-446655440000", ""),
            ("horse-staple-battery-correct-again", ""),
            ("id=ab;at=api.a.test;mac=1:ab12", "at=api.a.test;"),
            ("ab-Short1", ""),
            ("one.two.three", ""),
        ] {
            let stand_in = marker.stand_in(real);
            assert_eq!(stand_in.strip_suffix(&marker.0), Some(kept), "{real}");
            assert!(marker.marks(&stand_in) && !Marker::new().unwrap().marks(&stand_in));
        }
    }
}
