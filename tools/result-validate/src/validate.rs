//! From the gathered text to the text to print, or to the first reason not to.

use std::borrow::Cow;

use hf_base::{Code, Failure, Json, Records, Result, Status, json};
use hf_query::Document;
use hf_rpc::{Bare, Receipts, ReplyReader, printed};

use crate::flags::Format;
use crate::settings::{Print, Settings};
use crate::upstream;

/// What to print for `text`, if it is sound.
pub fn validate(text: String, settings: &Settings) -> Result<String> {
    if text.trim().is_empty() {
        return accept_empty(settings).map(|()| text);
    }
    let text = if settings.reply { without_notifications(text)? } else { text };
    let mut validator = Validator { settings, judge: ReplyReader::new(Receipts::Failures) };
    let is_fenced = settings.turn && settings.format != Format::Text;
    let body = if is_fenced { hf_schema::unfence(&text)? } else { &text };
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

/// Leaves their lines blank, so that the others keep their numbers.
fn without_notifications(text: String) -> Result<String> {
    if !text.contains("method") {
        return Ok(text);
    }
    let lines = text.split_inclusive('\n');
    let is_passed_over = |line: &str| line.starts_with('{') && upstream::is_notification(line);
    let rest: String = lines.map(|line| if is_passed_over(line) { "\n" } else { line }).collect();
    match rest.trim().is_empty() {
        true => Err(Failure::bad_data("not an RPC reply: there are only notifications")),
        false => Ok(rest),
    }
}

fn accept_empty(settings: &Settings) -> Result<()> {
    let needs_value = settings.looks_inside() || settings.reply || !settings.redact.is_empty();
    if settings.allow_empty && needs_value && settings.format != Format::Jsonl {
        return Err(Failure::check_failed("the result is empty, so there is no value to check"));
    }
    let cause = match settings.command.first() {
        _ if settings.allow_empty => return Ok(()),
        _ if settings.turn => "the events hold no answer".to_owned(),
        Some(program) => format!("{} printed nothing, though it exited with 0", program.display()),
        None => return Err(Failure::empty_input()),
    };
    Err(Failure::new(
        Status::BadData,
        Code::EmptyInput,
        format_args!("{cause} (--allow-empty accepts it)"),
    ))
}

struct Validator<'a> {
    settings: &'a Settings,
    judge: ReplyReader,
}

/// Each method gives the text to print, or `None` if that is the input as it stands.
impl Validator<'_> {
    fn one_value(&mut self, text: &str) -> Result<Option<String>> {
        let limit = self.settings.max_record;
        if text.trim().len() > limit.0 {
            let message = format_args!("longer than the limit of {limit} (--max-record)");
            return Err(Failure::new(Status::BadData, Code::TooLarge, message));
        }
        let value = self.parse(text).map_err(|failure| {
            let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
            if Json::parse(first).is_ok_and(|json| json.is_object() || json.is_array())
                && failure.code == Code::BadData
            {
                failure.advising("for one value on each line, use --format jsonl")
            } else if !self.settings.turn && !first.trim_start().starts_with(['{', '[']) {
                failure.advising("for a bare string, use --format text")
            } else {
                failure
            }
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
    fn plain_text(&self, text: &str) -> Result<Option<String>> {
        if !self.settings.turn {
            printed::failure_in_text(text).map_or(Ok(()), Err)?;
        }
        if !self.settings.looks_inside() {
            return Ok(None);
        }
        Ok(self.check(Json::parse(&json::quote(text.trim()))?)?.map(|printed| printed + "\n"))
    }

    fn parse<'a>(&self, text: &'a str) -> Result<Json<'a>> {
        let value = Json::parse(text).map_err(|failure| match self.settings.redact.is_empty() {
            true => failure,
            false => failure.without_excerpt(),
        })?;
        value.check_depth().map(|()| value)
    }

    fn value(&mut self, value: Json<'_>) -> Result<Option<String>> {
        let settings = self.settings;
        if settings.turn {
            return self.check(value);
        }
        Failure::from_record(value.raw()).map_or(Ok(()), Err)?;
        if settings.reply {
            let result = self.unwrap_reply(value)?;
            return self.check(result);
        }
        match printed::failed_reply(value, &mut self.judge) {
            None => self.check(value),
            Some(_) if settings.looks_inside() && printed::may_be_data(value) => self.check(value),
            // An unknown outcome must not shrink to a failed check.
            Some(failed) if settings.queries().any(upstream::asks_about_failure) => {
                self.check(value).map_err(|own| match own.status.worst(failed.status) {
                    status if status == own.status => own,
                    _ => failed,
                })
            }
            Some(failed) => Err(failed),
        }
    }

    fn check(&self, value: Json<'_>) -> Result<Option<String>> {
        let settings = self.settings;
        let document = Document::new(value);
        let redacted = match settings.redact.is_empty() {
            true => None,
            false => Some(document.replace(&settings.redact, r#""[redacted]""#)?),
        };
        let visible = redacted.as_deref().map(Json::parse).transpose()?.map(Document::new);
        if let Some(schema) = &settings.schema {
            if visible.is_some() { schema.verify_secret(value)? } else { schema.verify(value)? }
        }
        settings.checks.verify(&document).map_err(|failure| match &visible {
            Some(_) => Failure::check_failed(
                "a check does not hold; run it without --redact to see the value",
            ),
            None => failure,
        })?;
        let shown = visible.as_ref().unwrap_or(&document);
        Ok(match &settings.print {
            Print::Word(choice) => Some(choice.word(shown)?.to_owned()),
            Print::One(query) => Some(printable(shown.select_one(query)?).into_owned()),
            Print::Whole if settings.reply || visible.is_some() => {
                Some(shown.json().raw().to_owned())
            }
            Print::Whole => None,
        })
    }

    fn unwrap_reply<'a>(&mut self, value: Json<'a>) -> Result<Json<'a>> {
        let bare = Bare::of(value);
        bare.map_or(Ok(()), |bare| self.judge.bare(&bare).1)?;
        bare.filter(|bare| bare.frame.method.is_none())
            .and_then(|bare| bare.frame.result)
            .ok_or_else(|| Failure::bad_data("not an RPC reply: it has no result and no error"))
    }
}

fn printable(value: Json<'_>) -> Cow<'_, str> {
    value.as_str().unwrap_or_else(|| value.one_line())
}
