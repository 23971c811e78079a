//! `--require`, `--expect` and `--expect-json`.

use hf_base::{Code, Failure, Json, Result, Status, json, text};

use crate::{Document, Query};

#[derive(clap::Args, Clone, Debug, Default)]
pub struct CheckFlags {
    /// QUERY must select something other than null or false
    #[arg(long, value_name = "QUERY")]
    require: Vec<Query>,

    /// QUERY must select one value, which prints as TEXT
    #[arg(long, num_args = 2, value_names = ["QUERY", "TEXT"], allow_hyphen_values = true)]
    expect: Vec<String>,

    /// QUERY must select one value, equal to JSON
    #[arg(long, num_args = 2, value_names = ["QUERY", "JSON"], allow_hyphen_values = true)]
    expect_json: Vec<String>,
}

enum Wanted {
    Something,
    Text(String),
    Json { given: String, canonical: String },
}

pub struct Checks(Vec<(Query, Wanted)>);

impl CheckFlags {
    pub fn into_checks(self) -> Result<Checks> {
        let query = |flag: &str, text: &str| {
            text.parse::<Query>()
                .map_err(|why| Failure::usage(format_args!("{flag} {text}: {why}")))
        };
        let mut checks: Vec<_> = self.require.into_iter().map(|q| (q, Wanted::Something)).collect();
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
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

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
    complaint.map_or(Ok(()), |why| Err(Failure::new(Status::No, Code::CheckFailed, why)))
}
