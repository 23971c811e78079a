//! `--choose`: from a typed answer to one of the caller's own words.
//!
//! No message here quotes the answer: a caller's stdout and stderr may be one stream.

use hf_base::{Failure, Json, Result};
use hf_query::{Document, Query};

/// So that 1 - 0.07 counts as 0.93.
const ROUNDING: f64 = 1e-12;

/// `--choose` with the flags that go with it.
pub struct Choice {
    pub query: Query,
    words: Vec<String>,
    min_confidence: Option<f64>,
    otherwise: Option<String>,
}

fn is_probability(number: &f64) -> bool {
    (0.0..=1.0).contains(number)
}

impl Choice {
    /// An empty word, or a confidence outside 0 to 1, is status 2.
    pub fn new(
        query: Query,
        words: Vec<String>,
        min_confidence: Option<f64>,
        otherwise: Option<String>,
    ) -> Result<Self> {
        let words: Vec<_> = words.iter().map(|word| word.trim().to_owned()).collect();
        if words.iter().any(String::is_empty) {
            return Err(Failure::usage("--among has an empty word"));
        }
        if min_confidence.is_some_and(|least| !is_probability(&least)) {
            return Err(Failure::usage("--min-confidence is a number from 0 to 1"));
        }
        Ok(Choice { query, words, min_confidence, otherwise })
    }

    /// The caller's word for the answer in `document`, or status 1.
    pub fn word(&self, document: &Document<'_>) -> Result<&str> {
        let about = |cause: String| Failure::check_failed(format_args!("{} {cause}", self.query));
        let (word, confidence) = self.read(document.select_one(&self.query)?).map_err(about)?;
        let doubt = match (self.min_confidence, confidence) {
            (Some(least), None) => format!("has no confidence, and {least} is required"),
            (Some(least), Some(own)) if own + ROUNDING < least => {
                format!("has confidence {}, below {least}", (own * 1e6).round() / 1e6)
            }
            _ => return Ok(word),
        };
        self.otherwise.as_deref().ok_or_else(|| about(doubt))
    }

    fn read(&self, answer: Json<'_>) -> Result<(&str, Option<f64>), String> {
        if answer.is_string() {
            return Ok((self.named(answer)?, None));
        }
        let [kind, choice, noul, score, confidence] =
            answer.members(["type", "choice", "noul", "score", "confidence"]);
        let confidence = confidence.and_then(Json::as_f64).filter(is_probability);
        let is = |name: &str| kind.is_none_or(|kind| kind.is(name));
        match (choice, noul, score) {
            (Some(key), _, _) if is("choice") => Ok((self.named(key)?, confidence)),
            (_, Some(yes), _) if is("noul") => self.yes_or_no(yes),
            (_, _, Some(score)) if is("score") => Ok((self.level(answer, score)?, confidence)),
            _ => Err("is neither a string nor a choice, noul or score answer".to_owned()),
        }
    }

    fn named(&self, key: Json<'_>) -> Result<&str, String> {
        let word = self.words.iter().find(|word| key.is(word)).map(String::as_str);
        word.ok_or_else(|| format!("is none of {}", self.words.join(", ")))
    }

    /// An even chance is no.
    fn yes_or_no(&self, probability: Json<'_>) -> Result<(&str, Option<f64>), String> {
        let [no, yes] = &self.words[..] else {
            return Err("is a noul answer, which takes two words: no, then yes".to_owned());
        };
        let p = probability.as_f64().filter(is_probability).ok_or("has no noul from 0 to 1")?;
        Ok((if p > 0.5 { yes } else { no }, Some(p.max(1.0 - p))))
    }

    fn level(&self, answer: Json<'_>, score: Json<'_>) -> Result<&str, String> {
        let count = self.words.len();
        let levels = answer.members(["legend", "probabilities"]).into_iter().flatten().next();
        let levels = levels.map(|levels| levels.entries().len()).filter(|&levels| levels > 0);
        if let Some(levels) = levels.filter(|&levels| levels != count) {
            return Err(format!("has {levels} levels, and --among has {count} words"));
        }
        let top = count.saturating_sub(1);
        let score = score.as_f64().filter(|score| (0.0..=top as f64).contains(score));
        let word = score.and_then(|score| self.words.get(score.round() as usize));
        word.map(String::as_str).ok_or_else(|| format!("has no score from 0 to {top}"))
    }
}
