//! `run:` patterns, which match words and never characters.

use super::Truth;
use crate::arg::{Arg, Form, base_name};
use crate::shell::{self, Command, Dialect, Link, Piece, Step, Word};
use crate::workspace::Workspace;

const MAX_WORDS: usize = 63;

/// A simple command after expansion.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// The `NAME=value` prefixes, then the program and its arguments.
    pub words: &'a [Arg<'a>],
    pub assignments: usize,
}

impl<'a> Call<'a> {
    pub fn prefix(&self) -> &'a [Arg<'a>] {
        self.words.get(..self.assignments).unwrap_or_default()
    }

    pub fn argv(&self) -> &'a [Arg<'a>] {
        self.words.get(self.assignments..).unwrap_or_default()
    }
}

#[derive(Clone)]
pub struct Words {
    /// `None` is a `*` that is not last: any one word.
    words: Vec<Option<String>>,
    assignments: usize,
    /// Whether a last `*` lets further words follow.
    open: bool,
}

impl Words {
    pub fn parse(text: &str, workspace: &Workspace) -> Result<Self, &'static str> {
        const ONE_COMMAND: &str =
            "it must be the words of one command, with no list, pipe or redirection";
        let script = shell::parse(text, Dialect::Bash, 0).map_err(|_| ONE_COMMAND)?;
        let [
            Step {
                command: Command::Simple { words, assignments },
                redirects,
                negated: false,
                link: Link::Then,
            },
        ] = script.steps.as_slice()
        else {
            return Err(ONE_COMMAND);
        };
        if !redirects.is_empty() || words.last().is_none_or(|last| !text.ends_with(last.source)) {
            return Err(ONE_COMMAND);
        }
        let mut words =
            words.iter().map(|word| spelling(word, workspace)).collect::<Result<Vec<_>, _>>()?;
        let open = words.pop_if(|last| last.is_none()).is_some();
        if words.len() > MAX_WORDS {
            return Err("it has more than 63 words");
        }
        Ok(Self { words, assignments: *assignments, open })
    }

    pub fn program(&self) -> Option<&str> {
        self.words.get(self.assignments)?.as_deref()
    }

    /// The strict match that allowing needs: each word in its place.
    pub fn spells(&self, call: Call) -> bool {
        let counts = if self.open {
            call.words.len() >= self.words.len()
        } else {
            call.words.len() == self.words.len()
        };
        counts
            && self.words.iter().zip(call.words).all(|(word, arg)| match word {
                Some(word) => arg.is(word),
                None => !matches!(arg.form, Form::Glob | Form::Unknown),
            })
            && (self.words.is_empty() || self.assignments == call.assignments)
    }

    /// The wide match that refusing takes: any path to the program, any prefixes, options before the
    /// subcommand, and the rule's own options in any order or cluster.
    pub fn finds(&self, call: Call) -> Truth {
        let (prefix, argv) = self.words.split_at_checked(self.assignments).unwrap_or_default();
        let Some((program, wanted)) = argv.split_first() else {
            return prefix
                .iter()
                .flatten()
                .map(|word| has_prefix(call, word))
                .min()
                .unwrap_or(Truth::Yes);
        };
        let Some((name, args)) = call.argv().split_first() else { return Truth::No };
        let named = match (program, name.program()) {
            (None, _) => Truth::Yes,
            (Some(program), Some(name)) if cfg!(target_os = "macos") => {
                base_name(program).eq_ignore_ascii_case(name).into()
            }
            (Some(program), Some(name)) => (base_name(program) == name).into(),
            (Some(_), None) => return Truth::Maybe,
        };
        if named == Truth::No {
            return Truth::No;
        }
        let (options, operands): (Vec<_>, Vec<_>) = wanted
            .iter()
            .map(Option::as_deref)
            .partition(|word| word.is_some_and(|word| Arg::of(word).is_option()));
        let sequence = if self.has_operands(&operands, &options, args, false) {
            Truth::Yes
        } else {
            Truth::from(self.has_operands(&operands, &options, args, true)).min(Truth::Maybe)
        };
        let prefixes = prefix.iter().flatten().map(|word| has_prefix(call, word));
        options
            .iter()
            .flatten()
            .map(|option| has_option(args, option))
            .chain(prefixes)
            .fold(sequence, Truth::min)
    }

    /// Whether the operands come in order, passing over options and the word after each, which may
    /// be its value. With `guess`, an unknown word is whatever would make them.
    fn has_operands(
        &self,
        operands: &[Option<&str>],
        options: &[Option<&str>],
        args: &[Arg],
        guess: bool,
    ) -> bool {
        let done = 1_u64 << operands.len();
        let (mut states, mut after_option) = (1_u64, 0_u64);
        for arg in args {
            let guessed = guess && arg.form != Form::Literal;
            let mut next = after_option;
            for (at, operand) in operands.iter().enumerate() {
                let fits = operand
                    .is_none_or(|operand| arg.is(operand) || (guessed && arg.may_be(operand)));
                let reached =
                    if guessed && arg.form != Form::OneUnknown { states | next } else { states };
                next |= (reached >> at & 1 & u64::from(fits)) << (at + 1);
            }
            let option =
                arg.is_option() || (guessed && arg.is_unknown()) || arg.text.starts_with('+');
            // Without a last `*`, the rule is about a command that ends where it does.
            let passes = if self.open || !options.is_empty() || guessed { u64::MAX } else { !done };
            after_option = if option { states & passes & !done } else { 0 };
            states = next
                | if option {
                    states & passes
                } else {
                    states & done & if self.open { done } else { 0 }
                };
        }
        states & done != 0
    }
}

fn has_prefix(call: Call, assignment: &str) -> Truth {
    let same_name = call
        .prefix()
        .iter()
        .filter(|arg| shell::assigned_name(&arg.text) == shell::assigned_name(assignment));
    same_name
        .map(|arg| if arg.is_unknown() { Truth::Maybe } else { arg.is(assignment).into() })
        .max()
        .unwrap_or(Truth::No)
}

fn has_option(args: &[Arg], option: &str) -> Truth {
    let given = || args.iter().filter(|arg| arg.is_option()).map(|arg| &*arg.text);
    let found = given().any(|text| text == option)
        || if option.starts_with("--") {
            given().any(|text| text.split('=').next() == Some(option))
        } else {
            let clusters = || given().filter(|text| !text.starts_with("--"));
            option.chars().skip(1).all(|letter| clusters().any(|cluster| cluster.contains(letter)))
        };
    // Most programs take any unambiguous beginning of a long option.
    let abbreviated =
        || given().any(|text| text.len() > 2 && text.starts_with("--") && option.starts_with(text));
    match found {
        true => Truth::Yes,
        false if abbreviated() || args.iter().any(Arg::is_unknown) => Truth::Maybe,
        false => Truth::No,
    }
}

fn spelling(word: &Word, workspace: &Workspace) -> Result<Option<String>, &'static str> {
    if word.source == "*" {
        return Ok(None);
    }
    let mut text = String::from(if word.pieces.is_empty() { word.source } else { "" });
    for piece in &word.pieces {
        match piece {
            Piece::Bare(bare) if bare.contains('*') => {
                return Err(
                    "`*` stands for whole words, so put a space before it, or quote it to mean the character",
                );
            }
            Piece::Bare(bare) => text.push_str(bare),
            Piece::Quoted(quoted) => text.push_str(quoted),
            _ => return Err("it cannot hold a variable or a substitution"),
        }
    }
    if let Some(home) =
        workspace.home.as_ref().filter(|_| word.source == "~" || word.source.starts_with("~/"))
    {
        text.replace_range(..1, home);
    }
    Ok(Some(text))
}
