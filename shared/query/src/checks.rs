//! `--require`, `--expect` and `--expect-json`.

use hf_base::{Failure, Json, Result, json, text};

use crate::{Args, Document, Query};

// The three checks and `--arg`, the same in every tool. A doc comment here would become the help.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct CheckFlags {
    /// QUERY must select something other than null or false
    #[arg(long, value_name = "QUERY")]
    require: Vec<String>,

    /// QUERY must select one value, which prints as TEXT
    #[arg(long, num_args = 2, value_names = ["QUERY", "TEXT"], allow_hyphen_values = true)]
    expect: Vec<String>,

    /// QUERY must select one value, equal to JSON
    #[arg(long, num_args = 2, value_names = ["QUERY", "JSON"], allow_hyphen_values = true)]
    expect_json: Vec<String>,

    /// Let :NAME in a query stand for the string TEXT
    #[arg(long, num_args = 2, value_names = ["NAME", "TEXT"], allow_hyphen_values = true)]
    arg: Vec<String>,
}

enum Wanted {
    Something,
    Text(String),
    Json { given: String, canonical: String },
}

/// The parsed checks.
pub struct Checks(Vec<(Query, Wanted)>);

impl CheckFlags {
    /// Parses the QUERY of `flag`, with the values of `--arg`. A bad one is status 2.
    pub fn query(&self, flag: &str, text: &str) -> Result<Query> {
        Query::parse(text, &Args::from_words(&self.arg)?)
            .map_err(|why| Failure::usage(why).at(format_args!("{flag} {text}")))
    }

    /// Parses every check. A bad one is status 2.
    pub fn into_checks(self) -> Result<Checks> {
        let query = |flag: &str, text: &str| self.query(flag, text);
        let mut checks = Vec::new();
        for text in &self.require {
            checks.push((query("--require", text)?, Wanted::Something));
        }
        for [text, wanted] in self.expect.as_chunks().0 {
            checks.push((query("--expect", text)?, Wanted::Text(wanted.clone())));
        }
        for [text, given] in self.expect_json.as_chunks().0 {
            let canonical = Json::parse(given).and_then(Json::canonical);
            let canonical = canonical.map_err(|why| Failure::usage(why).at("--expect-json"))?;
            let wanted = Wanted::Json { given: given.clone(), canonical };
            checks.push((query("--expect-json", text)?, wanted));
        }
        Ok(Checks(checks))
    }
}

impl Checks {
    /// Whether no check was asked for.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The query of each check.
    pub fn queries(&self) -> impl Iterator<Item = &Query> {
        self.0.iter().map(|(query, _)| query)
    }

    /// Fails with status 1 at the first check that does not hold.
    pub fn verify(&self, document: &Document<'_>) -> Result<()> {
        self.0.iter().try_for_each(|(query, wanted)| verify(document, query, wanted))
    }
}

fn verify(document: &Document<'_>, query: &Query, wanted: &Wanted) -> Result<()> {
    let differs = |found: Json<'_>, wanted: &str| {
        format!("{query} is {}, not {wanted}", text::excerpt(&found.one_line(), 200))
    };
    let complaint = match wanted {
        Wanted::Something => {
            let found = document.select(query)?;
            let holds = found.iter().any(|json| !json.is_null() && !json.is_false());
            let what = found.first().map_or("nothing", |json| json.raw());
            (!holds).then(|| format!("{query} is required, and selects {what}"))
        }
        Wanted::Text(text) => {
            let found = document.select_one(query)?;
            let printed = found.as_str().unwrap_or_else(|| found.one_line());
            (printed != *text).then(|| differs(found, &json::quote(text)))
        }
        Wanted::Json { given, canonical } => {
            let found = document.select_one(query)?;
            (found.canonical()? != *canonical).then(|| differs(found, given))
        }
    };
    complaint.map_or(Ok(()), |why| Err(Failure::check_failed(why)))
}
