//! One spelling for each JSON value, so that equality is a comparison of text.

use std::collections::BTreeMap;

use super::editing::quote;
use super::value::Json;
use crate::Result;

impl Json<'_> {
    /// A text that two values share exactly when they are equal as JSON values:
    /// `1.0` is `1`, `"1"` is not, and no digit is rounded.
    pub fn canonical(self) -> Result<String> {
        self.check_depth()?;
        Ok(of(self))
    }
}

/// The caller has checked the depth.
fn of(json: Json<'_>) -> String {
    if json.is_object() {
        let members: BTreeMap<_, _> =
            json.entries().into_iter().map(|(k, v)| (of(k), of(v))).collect();
        let members: Vec<_> = members.iter().map(|(key, value)| format!("{key}:{value}")).collect();
        format!("{{{}}}", members.join(","))
    } else if json.is_array() {
        format!("[{}]", json.elements().into_iter().map(of).collect::<Vec<_>>().join(","))
    } else if json.is_number() {
        number(json.raw()).unwrap_or_else(|| json.raw().to_owned())
    } else {
        // Not `as_str`, which reads every half of a surrogate pair as the same character.
        let text = serde_json::from_str::<String>(json.raw());
        text.map_or_else(|_| json.raw().to_owned(), |text| quote(&text))
    }
}

/// Significant digits and a power of ten; an integer of ordinary size in full.
fn number(text: &str) -> Option<String> {
    let (sign, text) = text.strip_prefix('-').map_or(("", text), |text| ("-", text));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let significant = digits.trim_matches('0');
    if significant.is_empty() {
        return Some("0".into());
    }
    let trailing_zeros = digits.len() - digits.trim_end_matches('0').len();
    let shift = i64::try_from(trailing_zeros).ok()? - i64::try_from(fraction.len()).ok()?;
    let exponent = exponent.parse::<i64>().ok()?.checked_add(shift)?;
    Some(match usize::try_from(exponent) {
        Ok(zeros @ 0..=20) => format!("{sign}{significant}{}", "0".repeat(zeros)),
        _ => format!("{sign}{significant}e{exponent}"),
    })
}
