//! As much of a tool's `inputSchema` as it takes to type a word of the command line.
//!
//! Nothing is validated here: that is the server's business.

use std::borrow::Cow;
use std::fmt::{self, Display};

use hf_base::{Json, json, text};

/// How many subschemas one parameter may lead to, since `$ref` can go round in a circle.
const MOST_VISITS: usize = 64;
/// The keywords that let an object have members which `properties` does not name.
const OPENERS: [&str; 7] = [
    "additionalProperties",
    "unevaluatedProperties",
    "patternProperties",
    "allOf",
    "anyOf",
    "oneOf",
    "if",
];

/// A tool's parameters.
pub struct InputSchema<'a> {
    root: Option<Json<'a>>,
    /// The root, or what it refers to.
    object: Option<Json<'a>>,
}

/// What a parameter may be. With neither names nor choices, it may be anything.
#[derive(Default)]
pub struct Types<'a> {
    /// Such as `string` and `null`.
    names: Vec<Cow<'a, str>>,
    /// The values of `enum` and `const`.
    choices: Vec<Json<'a>>,
}

impl<'a> InputSchema<'a> {
    /// Without a schema, a tool takes any parameter, as a string.
    pub fn new(root: Option<Json<'a>>) -> Self {
        let schema = InputSchema { root, object: root };
        InputSchema { root, object: root.and_then(|root| schema.referent(root)).or(root) }
    }

    fn member(&self, key: &str) -> Option<Json<'a>> {
        self.object?.get(key)
    }

    /// What a `$ref` within this schema points to.
    fn referent(&self, schema: Json<'a>) -> Option<Json<'a>> {
        let pointer = schema.get("$ref")?.as_str()?;
        pointer.strip_prefix("#/")?.split('/').try_fold(self.root?, |within, key| {
            let key = key.replace("~1", "/").replace("~0", "~");
            within.get(&key).or_else(|| within.elements().get(key.parse::<usize>().ok()?).copied())
        })
    }

    /// The `properties`, in their order.
    pub fn parameters(&self) -> Vec<(Cow<'a, str>, Types<'a>)> {
        let properties = self.member("properties").map(Json::entries).unwrap_or_default();
        properties.into_iter().map(|(name, schema)| (name.text(), self.types(schema))).collect()
    }

    /// Whether `required` names it.
    pub fn is_required(&self, name: &str) -> bool {
        self.member("required").is_some_and(|names| names.elements().iter().any(|own| own.is(name)))
    }

    /// `None` if the tool has no such parameter. Servers drop an unknown one in silence, so a
    /// schema with `properties` has to say that it takes more.
    pub fn parameter(&self, name: &str) -> Option<Types<'a>> {
        let Some(properties) = self.member("properties") else {
            return (!self.member("additionalProperties").is_some_and(Json::is_false))
                .then(|| self.other_types());
        };
        if let Some(schema) = properties.get(name) {
            return Some(self.types(schema));
        }
        let is_open =
            OPENERS.iter().any(|key| self.member(key).is_some_and(|value| !value.is_false()));
        is_open.then(|| self.other_types())
    }

    fn other_types(&self) -> Types<'a> {
        self.member("additionalProperties").map(|schema| self.types(schema)).unwrap_or_default()
    }

    fn types(&self, schema: Json<'a>) -> Types<'a> {
        let (mut types, mut pending) = (Types::default(), vec![schema]);
        for _ in 0..MOST_VISITS {
            let Some(schema) = pending.pop() else { break };
            let [name, choices, only, lists @ ..] =
                schema.members(["type", "enum", "const", "anyOf", "oneOf", "allOf"]);
            if choices.or(only).is_some() {
                types.choices.extend(choices.into_iter().flat_map(Json::elements).chain(only));
            } else {
                let names = name
                    .into_iter()
                    .flat_map(|name| if name.is_array() { name.elements() } else { vec![name] });
                types.names.extend(names.filter_map(Json::as_str));
            }
            pending.extend(lists.into_iter().flatten().flat_map(Json::elements).rev());
            pending.extend(self.referent(schema));
        }
        types
    }
}

impl Types<'_> {
    /// `word` as JSON of one of these types, if it can be read so. Where a string is allowed it
    /// is one, so that `007` or `true` is never changed behind the user's back.
    pub fn read(&self, word: &str) -> Option<String> {
        let allows = |name: &str| self.names.iter().any(|own| own == name);
        let is_any = self.names.is_empty() && self.choices.is_empty();
        if is_any || allows("string") || self.choices.iter().any(|choice| choice.is(word)) {
            return Some(json::quote(word));
        }
        let value = Json::parse(word).ok()?;
        let fits = match value.raw().as_bytes().first()? {
            b'"' => false,
            b'{' => allows("object"),
            b'[' => allows("array"),
            b't' | b'f' => allows("boolean"),
            b'n' => allows("null"),
            _ => {
                allows("number")
                    || (allows("integer") && value.as_f64().is_some_and(|n| n.fract() == 0.0))
            }
        };
        let is_choice =
            || self.choices.iter().any(|choice| choice.canonical().ok() == value.canonical().ok());
        (fits || is_choice()).then(|| value.one_line().into_owned())
    }
}

/// As in `NUMBER|NULL` or `red|green`.
impl Display for Types<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let choices = self.choices.iter().map(|choice| choice.text().into_owned());
        let mut words: Vec<_> =
            choices.chain(self.names.iter().map(|name| name.to_uppercase())).collect();
        words.dedup();
        let words = if words.is_empty() { "ANY".to_owned() } else { words.join("|") };
        formatter.write_str(&text::excerpt(&words, 100))
    }
}
