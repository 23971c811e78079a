//! `--mapping`: where another program's harness mode keeps what the gate needs.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use hf_base::{Code, Failure, Json, Result, Status, files, json};
use hf_events::{RequestedCall, ToolKind, request_id};
use hf_gate::{ForeignFormat, LineMeaning};
use hf_query::{Document, Query, fill_template};
use serde::Deserialize;

/// The mapping file, with its queries and templates parsed.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Mapping {
    request: Test,
    resolved: Option<Test>,
    end: Option<Test>,
    id: Selector,
    tool: Option<Selector>,
    command: Option<Selector>,
    paths: Option<Selector>,
    url: Option<Selector>,
    cwd: Option<Selector>,
    exit_code: Option<Selector>,
    /// The kind of each tool, by its name.
    #[serde(default)]
    kinds: HashMap<String, Kind>,
    allow: Template,
    deny: Template,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Selector(Query);

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map(Selector)
    }
}

/// Holds if the query selects a value that prints as `equals`, or without that, any but null and false.
#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = r#"a table such as { query = ".type", equals = "approval" }"#
)]
struct Test {
    query: Selector,
    equals: Option<String>,
}

/// As `ToolKind`, but a misspelling is refused.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Run,
    Read,
    Write,
    Fetch,
    Other,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Template(String);

impl TryFrom<String> for Template {
    type Error = Failure;

    fn try_from(text: String) -> Result<Self> {
        let template = Json::parse(&text)?;
        fill_template(template, |query| {
            match query.to_string().trim_start_matches('$').split(['.', '[']).nth(1) {
                Some("id" | "reason" | "request") => Ok(String::new()),
                _ => Err(Failure::usage(format_args!(
                    "@get {query}: a template has .id, .reason and .request"
                ))),
            }
        })?;
        Ok(Template(template.compact()))
    }
}

impl Mapping {
    /// Any fault is a usage failure that names its line.
    pub fn load(path: &Path) -> Result<Self> {
        let text = files::read_text(path)?;
        let mapping: Mapping = toml::from_str(&text).map_err(|error| {
            let before = text.get(..error.span().unwrap_or_default().start).unwrap_or_default();
            Failure::usage(format_args!(
                "line {}: {}",
                before.matches('\n').count() + 1,
                error.message()
            ))
            .at(path.display())
        })?;
        if mapping.allow.0 == mapping.deny.0 {
            return Err(
                Failure::usage("the allow and deny templates are the same").at(path.display())
            );
        }
        Ok(mapping)
    }

    fn request<'a>(&self, line: &Document<'a>) -> Result<RequestedCall<'a>> {
        let all = |selector: &Option<Selector>| select(selector.as_ref(), line);
        let (command, paths, url) = (all(&self.command)?, all(&self.paths)?, all(&self.url)?);
        let tool = only(&all(&self.tool)?).and_then(Json::as_str).unwrap_or_default();
        let kind = match self.kinds.get(&*tool) {
            Some(Kind::Run) => ToolKind::Run,
            Some(Kind::Read) => ToolKind::Read,
            Some(Kind::Write) => ToolKind::Write,
            Some(Kind::Fetch) => ToolKind::Fetch,
            Some(Kind::Other) => ToolKind::Other,
            None => {
                RequestedCall::implied_kind(!command.is_empty(), !paths.is_empty(), !url.is_empty())
            }
        };
        Ok(RequestedCall {
            input: None,
            id: request_id(only(&select(Some(&self.id), line)?))?,
            tool,
            kind,
            cwd: RequestedCall::folder(all(&self.cwd)?.first().copied()),
            command: only(&command).and_then(script),
            paths: RequestedCall::path_list(paths),
            url: only(&url).and_then(Json::as_str),
        })
    }
}

impl ForeignFormat for Mapping {
    fn marks_end(&self) -> bool {
        self.end.is_some()
    }

    fn read<'a>(&self, line: Json<'a>) -> Result<LineMeaning<'a>> {
        let line = Document::new(line);
        if holds(Some(&self.request), &line)? {
            return self.request(&line).map(LineMeaning::Request);
        }
        if holds(self.resolved.as_ref(), &line)? {
            let id = only(&select(Some(&self.id), &line)?);
            return Ok(
                id.map_or(LineMeaning::Other, |id| LineMeaning::Resolved { id, denied: false })
            );
        }
        if !holds(self.end.as_ref(), &line)? {
            return Ok(LineMeaning::Other);
        }
        let status = match only(&select(self.exit_code.as_ref(), &line)?).and_then(Json::as_i64) {
            Some(code) => Status::from_code(code),
            None if self.exit_code.is_some() => Status::Unknown,
            None => Status::Success,
        };
        let cause = format_args!("the run ended with status {}", status.code());
        Ok(LineMeaning::End(
            (!status.is_success()).then(|| Failure::new(status, Code::AgentFailed, cause)),
        ))
    }

    fn verdict(&self, request: &str, id: Json, allows: bool, reason: &str) -> Result<String> {
        let values =
            format!(r#"{{"id":{id},"reason":{},"request":{request}}}"#, json::quote(reason));
        let values = Document::new(Json::parse(&values)?);
        let template = Json::parse(if allows { &self.allow.0 } else { &self.deny.0 })?;
        fill_template(template, |query| Ok(values.select_one(query)?.compact()))
    }
}

fn select<'a>(selector: Option<&Selector>, line: &Document<'a>) -> Result<Vec<Json<'a>>> {
    let mut values = selector.map_or(Ok(Vec::new()), |Selector(query)| line.select(query))?;
    values.retain(|value| !value.is_null());
    Ok(values)
}

fn only<'a>(values: &[Json<'a>]) -> Option<Json<'a>> {
    match values {
        [value] => Some(*value),
        _ => None,
    }
}

fn holds(test: Option<&Test>, line: &Document) -> Result<bool> {
    let Some(Test { query, equals }) = test else { return Ok(false) };
    let fits =
        |value: &Json| equals.as_ref().map_or(!value.is_false(), |wanted| value.text() == *wanted);
    Ok(select(Some(query), line)?.iter().any(fits))
}

/// A command is a script, or an array of words that are run as they stand.
fn script(command: Json<'_>) -> Option<Cow<'_, str>> {
    if !command.is_array() {
        return command.as_str();
    }
    let words = command
        .elements()
        .into_iter()
        .map(|word| Some(format!("'{}'", word.as_str()?.replace('\'', r"'\''"))));
    Some(words.collect::<Option<Vec<_>>>()?.join(" ").into())
}
