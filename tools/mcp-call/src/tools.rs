//! A server's list of tools, read in place.

use std::borrow::Cow;

use hf_base::{Failure, Json, Output, Result, text};
use hf_rpc::Frame;

use crate::near;
use crate::schema::InputSchema;

/// The definitions on all pages, in the server's order.
pub struct Tools<'a>(Vec<Tool<'a>>);

/// One definition.
#[derive(Clone, Copy)]
pub struct Tool<'a>(Json<'a>);

impl<'a> Tools<'a> {
    /// From the replies to `tools/list`.
    pub fn read(pages: &'a [String]) -> Result<Self> {
        let mut tools = Vec::new();
        for page in pages {
            let list = Frame::parse(page)?.result.and_then(|result| result.get("tools"));
            let list = list.filter(|list| list.is_array()).ok_or_else(|| {
                Failure::bad_data("the reply to tools/list has no tools")
                    .quoting(text::excerpt(page, 200))
            })?;
            tools.extend(list.elements().into_iter().map(Tool));
        }
        Ok(Tools(tools))
    }

    /// Fails with status 2, and the near names.
    pub fn find(&self, name: &str) -> Result<Tool<'a>> {
        self.0.iter().copied().find(|tool| tool.name() == name).ok_or_else(|| {
            let names: Vec<_> = self.0.iter().map(|tool| tool.name()).collect();
            Failure::usage(format_args!("the server has no tool {name}"))
                .advising(near::advice(name, &names))
        })
    }

    /// One line for each.
    pub fn print(&self, as_json: bool, out: &mut Output) {
        for tool in &self.0 {
            out.line(&if as_json {
                tool.0.one_line()
            } else {
                text::one_line(&tool.summary()).into_owned().into()
            });
        }
    }
}

impl<'a> Tool<'a> {
    fn name(self) -> Cow<'a, str> {
        self.0.get("name").map(Json::text).unwrap_or_default()
    }

    /// Its `inputSchema`.
    pub fn schema(self) -> InputSchema<'a> {
        InputSchema::new(self.0.get("inputSchema"))
    }

    /// As in `add a=NUMBER [b=NUMBER]  # Adds two numbers`.
    fn summary(self) -> String {
        let (schema, mut line) = (self.schema(), self.name().into_owned());
        for (name, types) in schema.parameters() {
            let (open, close) = if schema.is_required(&name) { ("", "") } else { ("[", "]") };
            line += &format!(" {open}{name}={types}{close}");
        }
        let description = self.0.get("description").filter(|text| text.is_string()).map(Json::text);
        match description.as_deref().and_then(|text| text.trim().lines().next()) {
            Some(first) => format!("{line}  # {}", text::excerpt(first, 100)),
            None => line,
        }
    }
}
