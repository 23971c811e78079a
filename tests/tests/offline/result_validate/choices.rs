//! `--choose`.

use crate::result_validate::validate;

const JEV: &str = r#"{"model":"jev-1.13.0","answers":{
    "saved":{"type":"noul","noul":0.9},
    "lost":{"type":"noul","noul":0.07},
    "even":{"type":"noul","noul":0.5},
    "next":{"type":"choice","choice":"stop","confidence":0.6,"probabilities":{"stop":0.2,"look":0.8}},
    "risk":{"type":"score","score":1.6,"confidence":0.7,"legend":{"0":"a","1":"b","2":"c"}},
    "word":"look"
}}"#;

#[test]
fn each_type_of_answer_becomes_the_callers_word() {
    for (flags, word) in [
        ("next --among look,stop", "stop"),
        ("next --among look,stop --min-confidence 0.6", "stop"),
        ("saved --among no,yes --min-confidence 0.9", "yes"),
        ("lost --among no,yes --min-confidence 0.93", "no"),
        ("even --among no,yes", "no"),
        ("risk --among low,mid,high", "high"),
        ("word --among 'stop, look'", "look"),
    ] {
        validate(&format!("--choose .answers.{flags}"), JEV).exits(0).prints(&format!("{word}\n"));
    }
    validate("--format text --choose . --among yes,no", "no\n").prints("no\n");
}

#[test]
fn a_low_or_missing_confidence_gives_the_fallback_or_fails() {
    for flags in [
        "next --among look,stop",
        "saved --among no,yes",
        "risk --among a,b,c",
        "word --among look",
    ] {
        let flags = format!("--choose .answers.{flags} --min-confidence 0.95");
        validate(&flags, JEV).fails(1, "confidence");
        validate(&format!("{flags} --otherwise ask"), JEV).prints("ask\n");
    }
}

#[test]
fn an_answer_that_does_not_fit_the_words_fails_despite_a_fallback() {
    for (answer, cause) in [
        (r#""$(touch pwned)""#, "is none of a, b"),
        (r#"{"type":"choice","choice":"$(touch pwned)","confidence":0.1}"#, "is none of"),
        (r#"{"type":"noul","noul":1.5}"#, "no noul from 0 to 1"),
        (r#"{"type":"noul","choice":"a"}"#, "neither"),
        (r#"{"type":"score","score":1.2}"#, "no score from 0 to 1"),
        (r#"{"type":"score","score":-0.1}"#, "no score"),
        (r#"{"type":"score","score":1,"legend":{"0":0,"1":0,"2":0}}"#, "3 levels"),
        ("true", "neither"),
    ] {
        let run = validate("--choose . --among a,b --min-confidence 0.5 --otherwise c", answer);
        assert!(!run.fails(1, cause).stderr.contains("pwned"));
    }
    validate("--choose .answers.saved --among a,b,c", JEV).fails(1, "two words");
}
