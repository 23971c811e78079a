//! The flags, checked against each other before anything is started.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hf_base::flags::{Size, TimeLimit};
use hf_base::{Failure, Result, files};
use hf_child::ChildFlags;
use hf_query::{Checks, Query};
use hf_schema::Schema;

use crate::choose::Choice;
use crate::flags::{Flags, Format};

/// What is printed of a sound value.
pub enum Print {
    Whole,
    One(Query),
    Word(Choice),
}

/// What to do, with every query parsed and the schema compiled.
pub struct Settings {
    pub command: Vec<OsString>,
    pub child: ChildFlags,
    pub timeout: TimeLimit,
    pub max_size: Size,
    pub max_record: Size,
    pub allow_empty: bool,
    pub turn: bool,
    pub reply: bool,
    pub format: Format,
    pub schema: Option<Schema>,
    pub checks: Checks,
    pub redact: Vec<Query>,
    pub print: Print,
    pub output: Option<PathBuf>,
}

impl Settings {
    /// Flags that do not go together are status 2.
    pub fn new(flags: Flags) -> Result<Self> {
        if flags.schema.as_deref().is_some_and(files::is_dash) && flags.command.is_empty() {
            return Err(Failure::usage("--schema - needs a COMMAND, since stdin is the input"));
        }
        let print = match (flags.get, flags.choose) {
            (Some(query), _) => Print::One(flags.checks.query("--get", &query)?),
            (_, Some(query)) => {
                let query = flags.checks.query("--choose", &query)?;
                Print::Word(Choice::new(query, flags.among, flags.min_confidence, flags.otherwise)?)
            }
            _ => Print::Whole,
        };
        let redact = flags.redact.iter().map(|query| flags.checks.query("--redact", query));
        let redact = redact.collect::<Result<_>>()?;
        let mut settings = Settings {
            command: flags.command,
            child: flags.child,
            timeout: flags.timeout,
            max_size: flags.max_size,
            max_record: flags.limit.max_record,
            allow_empty: flags.allow_empty,
            turn: flags.turn,
            reply: flags.reply,
            format: flags.format.unwrap_or(Format::Json),
            schema: flags.schema.as_deref().map(Schema::load).transpose()?,
            checks: flags.checks.into_checks()?,
            redact,
            print,
            output: flags.output.filter(|path| !files::is_dash(path)),
        };
        if flags.format.is_none()
            && settings.turn
            && !settings.looks_inside()
            && settings.redact.is_empty()
        {
            settings.format = Format::Text;
        }
        settings.check_text_has_meaning()?;
        settings.output.as_deref().map_or(Ok(()), check_target)?;
        Ok(settings)
    }

    /// Whether the caller has said what a sound value holds.
    pub fn looks_inside(&self) -> bool {
        self.schema.is_some() || !self.checks.is_empty() || !matches!(self.print, Print::Whole)
    }

    /// Those of the checks, and the one that selects what is printed.
    pub fn queries(&self) -> impl Iterator<Item = &Query> {
        let printed = match &self.print {
            Print::Whole => None,
            Print::One(query) | Print::Word(Choice { query, .. }) => Some(query),
        };
        self.checks.queries().chain(printed)
    }

    /// Whether validating can cost more than the size of the input explains.
    pub fn can_be_costly(&self) -> bool {
        self.schema.is_some() || self.queries().chain(&self.redact).any(Query::can_be_costly)
    }

    fn check_text_has_meaning(&self) -> Result<()> {
        let needs_json = self.reply
            || self.schema.is_some()
            || !self.redact.is_empty()
            || !self.queries().all(Query::is_root);
        if self.format == Format::Text && needs_json {
            return Err(Failure::usage(
                "--format text takes no --reply, --schema or --redact, and no query but `.`",
            ));
        }
        Ok(())
    }
}

/// A mistyped target is found before the work is done, not after.
fn check_target(path: &Path) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let cause = match folder {
        _ if path.is_dir() => "it is a directory".to_owned(),
        Some(folder) if !folder.is_dir() => format!("there is no directory {}", folder.display()),
        _ => return Ok(()),
    };
    Err(Failure::usage(format_args!("cannot write {}: {cause}", path.display())))
}
