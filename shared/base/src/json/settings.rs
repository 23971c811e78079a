//! Settings files, which people edit by hand: JSON with comments and trailing commas.

use jsonc_parser::{ParseOptions, parse_to_serde_value};
use serde_json::Value;

use super::mending::mended;
use crate::{Failure, Result};

/// What editors call JSONC. Looser forms are more often slips than intent.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// The value of a settings file, which is `null` if it is empty. A mistake is status 2. It names
/// the line and quotes nothing, since such files hold keys.
pub fn parse_settings(text: &str) -> Result<Value> {
    parse_to_serde_value(&mended(text), &JSONC).map_err(|error| {
        let cause = error.kind().to_string().to_lowercase();
        let (line, column) = (error.line_display(), error.column_display());
        Failure::usage(format_args!("not valid JSON ({cause}, at line {line} column {column})"))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::parse_settings;

    #[test]
    fn comments_and_trailing_commas_are_passed_over() {
        let text = "// it's \"so\r\n{\"a\": [\"//x\", /* b */ \"\\ud83d\",],}";
        assert_eq!(parse_settings(text).unwrap(), json!({"a": ["//x", "\u{fffd}"]}));
        assert_eq!(parse_settings(" // nothing\n").unwrap(), json!(null));
    }

    #[test]
    fn a_mistake_names_its_line_and_quotes_nothing() {
        let message = parse_settings("{\n\"a\": \"key\"\n\"b\": 1}").unwrap_err().to_string();
        assert!(message.contains("expected comma, at line 2") && !message.contains("key"));
    }
}
