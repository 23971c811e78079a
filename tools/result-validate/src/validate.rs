//! From the gathered text to the text to print, or to the first reason not to.

use std::borrow::Cow;

use hf_base::{Failure, Json, Records, Result, Status, json};
use hf_query::Document;
use hf_rpc::{Bare, Judge, Kind, Receipts};

use crate::flags::Format;
use crate::settings::{Print, Settings};
use crate::{check_failed, turn};

pub fn validate(text: String, settings: &Settings) -> Result<String> {
    if text.trim().is_empty() {
        return accept_empty(settings).map(|()| text);
    }
    let mut validator = Validator { settings, judge: Judge::new(Receipts::Failures) };
    let is_fenced = settings.turn && settings.format != Format::Text;
    let body = if is_fenced { turn::unfence(&text)? } else { &text };
    let changed = match settings.format {
        Format::Json => validator.one_value(body),
        Format::Jsonl => validator.each_line(body),
        Format::Text => validator.plain_text(body),
    };
    let changed = changed.map_err(|failure| match failure.status {
        Status::BadData if settings.turn => failure.at("the turn's answer"),
        _ => failure,
    })?;
    Ok(match changed {
        Some(changed) => changed,
        None if is_fenced => format!("{}\n", body.trim()),
        None if settings.turn && !text.ends_with('\n') => text + "\n",
        None => text,
    })
}

fn accept_empty(settings: &Settings) -> Result<()> {
    let needs_value = settings.looks_inside() || settings.reply || !settings.redact.is_empty();
    if settings.allow_empty && needs_value && settings.format != Format::Jsonl {
        return Err(check_failed("the result is empty, so there is no value to check"));
    }
    let cause = match settings.command.first() {
        _ if settings.allow_empty => return Ok(()),
        _ if settings.turn => "the events hold no answer".to_owned(),
        Some(program) => format!("{} printed nothing, though it exited with 0", program.display()),
        None => return Err(Failure::empty_input()),
    };
    Err(Failure::new(
        Status::BadData,
        "empty_input",
        format_args!("{cause} (--allow-empty accepts it)"),
    ))
}

struct Validator<'a> {
    settings: &'a Settings,
    judge: Judge,
}

/// Each method gives the text to print, or `None` if that is the input as it stands.
impl Validator<'_> {
    fn one_value(&mut self, text: &str) -> Result<Option<String>> {
        let value = self.parse(text).map_err(|mut failure| {
            let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
            if Json::parse(first).is_ok_and(|json| json.is_object() || json.is_array())
                && failure.code == "bad_data"
            {
                failure.message.push_str("; for one value on each line, use --format jsonl");
            } else if !self.settings.turn && !first.trim_start().starts_with(['{', '[']) {
                failure.message.push_str("; for a bare string, use --format text");
            }
            failure
        })?;
        Ok(self.value(value)?.map(|printed| printed + "\n"))
    }

    /// Every line's format is checked before any line's content counts.
    fn each_line(&mut self, text: &str) -> Result<Option<String>> {
        let mut records = Records::new(self.settings.max_record, None);
        records.lines().push(text.as_bytes());
        records.lines().close();
        let (mut printed, mut worst) = (None::<String>, None);
        while let Some(record) = records.next_record() {
            let record = record?;
            let value = self.parse(record.text).map_err(|failure| record.locate(failure))?;
            match self.value(value) {
                Ok(Some(line)) => printed.get_or_insert_default().extend([&line, "\n"]),
                Ok(None) => {}
                Err(failure) => record.locate(failure).keep_worst(&mut worst),
            }
        }
        worst.map_or(Ok(printed), |worst| Err(self.judge.settle(worst)))
    }

    /// To a query, text is one string, without the blanks around it.
    fn plain_text(&mut self, text: &str) -> Result<Option<String>> {
        if !self.settings.looks_inside() {
            return Ok(None);
        }
        Ok(self.value(Json::parse(&json::quote(text.trim()))?)?.map(|printed| printed + "\n"))
    }

    fn parse<'a>(&self, text: &'a str) -> Result<Json<'a>> {
        let value =
            Json::parse(text).map_err(|failure| match failure.message.split_once("): ") {
                // The excerpt that follows may hold what was to be redacted.
                Some((cause, _)) if !self.settings.redact.is_empty() => {
                    Failure::bad_data(format_args!("{cause})"))
                }
                _ => failure,
            })?;
        value.check_depth().map(|()| value)
    }

    fn value(&mut self, value: Json<'_>) -> Result<Option<String>> {
        let settings = self.settings;
        if !settings.turn {
            Failure::from_record(value.raw()).map_or(Ok(()), Err)?;
        }
        let document = Document::new(self.unwrap_reply(value)?);
        let redacted = match settings.redact.is_empty() {
            true => None,
            false => Some(document.replace(&settings.redact, r#""[redacted]""#)?),
        };
        let visible = redacted.as_deref().map(Json::parse).transpose()?.map(Document::new);
        if let Some(schema) = &settings.schema {
            schema.verify(&document, visible.is_some())?;
        }
        settings.checks.verify(&document).map_err(|failure| match &visible {
            Some(_) => {
                check_failed("a check does not hold; run it without --redact to see the value")
            }
            None => failure,
        })?;
        let shown = visible.as_ref().unwrap_or(&document);
        Ok(match &settings.print {
            Print::Word(choice) => Some(choice.word(shown)?.to_owned()),
            Print::One(query) => Some(printable(shown.select_one(query)?)?.into_owned()),
            Print::Whole if settings.reply || visible.is_some() => {
                Some(shown.json().raw().to_owned())
            }
            Print::Whole => None,
        })
    }

    /// With `--reply`, the result. Without it, a failed reply still fails, unless the
    /// caller's own checks say what is wanted of it.
    fn unwrap_reply<'a>(&mut self, value: Json<'a>) -> Result<Json<'a>> {
        let settings = self.settings;
        if !settings.reply && (settings.turn || settings.looks_inside()) {
            return Ok(value);
        }
        let bare = Bare::of(value);
        if let Some(bare) = bare.filter(|bare| settings.reply || bare.frame.kind() == Kind::Reply) {
            self.judge.bare(&bare).1?;
        }
        if !settings.reply {
            return Ok(value);
        }
        bare.and_then(|bare| bare.frame.result.filter(|_| bare.frame.method.is_none()))
            .ok_or_else(|| Failure::bad_data("not an RPC reply: it has no result and no error"))
    }
}

fn printable(value: Json<'_>) -> Result<Cow<'_, str>> {
    if !value.is_string() {
        return Ok(value.one_line());
    }
    value
        .as_str()
        .ok_or_else(|| Failure::bad_data("the string has half a surrogate pair, so it is not text"))
}
