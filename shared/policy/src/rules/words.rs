//! `run:` and `checked:` patterns, which match a command word by word.

use super::word::WordPattern;
use crate::arg::{Arg, ArgForm, Invocation};
use crate::shell::{self, Command, Connector, ScriptStep, ShellKind};
use crate::truth::Truth;

const MAX_WORDS: usize = 63;
const MAX_SPELLINGS: usize = 1024;
/// Programs, and options that mean the same to them.
const SYNONYMS: [(&[&str], &[&str]); 3] = [
    (&["rm", "cp"], &["-r", "-R", "--recursive"]),
    (&["chmod", "chown", "chgrp"], &["-R", "--recursive"]),
    (&["rm", "cp", "mv", "ln", "git"], &["-f", "--force"]),
];

/// One spelling for each way to read the rule's braces.
#[derive(Clone)]
pub struct WordPatterns(Vec<Spelling>);

#[derive(Clone)]
struct Spelling {
    words: Vec<WordPattern>,
    assignments: usize,
    /// Whether a last `*` lets further words follow.
    open: bool,
}

impl WordPatterns {
    /// Reads what follows `run:` or `checked:`.
    pub fn parse(text: &str, home: Option<&str>) -> Result<Self, &'static str> {
        const ONE_COMMAND: &str =
            "it must be the words of one command, with no list, pipe or redirection";
        let script = shell::parse(text, ShellKind::Bash, 0).map_err(|_| ONE_COMMAND)?;
        let [
            ScriptStep {
                command: Command::Simple { words, assignments },
                redirects,
                negated: false,
                link: Connector::Then,
            },
        ] = script.steps.as_slice()
        else {
            return Err(ONE_COMMAND);
        };
        let Some((last, leading)) = words.split_last() else { return Err(ONE_COMMAND) };
        if !redirects.is_empty() || !text.ends_with(last.source) {
            return Err(ONE_COMMAND);
        }
        let open = last.source == "*";
        let words = if open { leading } else { words };
        if words.len() > MAX_WORDS {
            return Err("it has more than 63 words");
        }
        let mut spellings = vec![Spelling { words: Vec::new(), assignments: *assignments, open }];
        for word in words {
            let mut choices = WordPattern::choices(word, home)?;
            if spellings.len() * choices.len() > MAX_SPELLINGS {
                return Err("its braces make more than 1024 commands");
            }
            let last = choices.pop();
            let mut others = Vec::new();
            for choice in choices {
                others.extend(spellings.iter().cloned().map(|mut spelling| {
                    spelling.words.push(choice.clone());
                    spelling
                }));
            }
            spellings.iter_mut().for_each(|spelling| spelling.words.extend(last.clone()));
            spellings.append(&mut others);
        }
        Ok(Self(spellings))
    }

    /// The rule, if `is_fit` holds for every program that it can name.
    pub fn of_programs(mut self, is_fit: impl Fn(&str) -> bool) -> Option<Self> {
        fn program(spelling: &Spelling) -> &str {
            spelling.words.get(spelling.assignments).map_or("", WordPattern::text)
        }
        // No program has braces in its name.
        self.0.retain(|spelling| !program(spelling).contains('{'));
        let fits = !self.0.is_empty() && self.0.iter().all(|spelling| is_fit(program(spelling)));
        fits.then_some(self)
    }

    /// Whether this is `*` alone.
    pub fn is_everything(&self) -> bool {
        self.0.iter().any(|spelling| spelling.open && spelling.words.is_empty())
    }

    /// Whether a further argument is enough to get past the rule.
    pub fn is_closed(&self) -> bool {
        self.0.iter().any(|spelling| !spelling.open && spelling.words.len() > spelling.assignments)
    }

    /// The strict match that allowing needs: each word in its place.
    pub fn matches_strictly(&self, call: Invocation) -> bool {
        self.0.iter().any(|spelling| spelling.matches_strictly(call))
    }

    /// The wide match that refusing takes: any path to the program, any prefixes, options before the
    /// subcommand, and the rule's own options in any order or cluster.
    pub fn matches_widely(&self, call: Invocation) -> Truth {
        self.0.iter().map(|spelling| spelling.matches_widely(call)).max().unwrap_or(Truth::No)
    }

    /// Whether the rule spells out a program, and `name` is it.
    pub fn names_program(&self, name: &str) -> bool {
        let mut programs = self.0.iter().filter_map(|it| it.words.get(it.assignments));
        programs.any(|program| !matches!(program, WordPattern::Any) && program.names_program(name))
    }
}

impl Spelling {
    fn matches_strictly(&self, call: Invocation) -> bool {
        let counts = if self.open {
            call.words.len() >= self.words.len()
        } else {
            call.words.len() == self.words.len()
        };
        counts
            && self.words.iter().zip(call.words).all(|(word, arg)| word.matches_strictly(arg))
            && (self.words.is_empty() || self.assignments == call.assignments)
    }

    fn matches_widely(&self, call: Invocation) -> Truth {
        let (prefix, argv) = self.words.split_at_checked(self.assignments).unwrap_or_default();
        let prefixes = prefix.iter().map(|word| has_prefix(call, word));
        let Some((program, wanted)) = argv.split_first() else {
            return prefixes.min().unwrap_or(Truth::Yes);
        };
        let Some((name, args)) = call.argv().split_first() else { return Truth::No };
        match name.program() {
            Some(name) if !program.names_program(name) => return Truth::No,
            None if !matches!(program, WordPattern::Any) => return Truth::Maybe,
            _ => {}
        }
        let (options, operands): (Vec<_>, Vec<_>) =
            wanted.iter().partition(|word| word.is_option());
        let has = |guess| self.has_operands(&operands, !options.is_empty(), args, guess);
        let sequence = if has(false) { Truth::Yes } else { Truth::maybe(has(true)) };
        options
            .iter()
            .map(|option| has_option(name.program().unwrap_or_default(), args, option))
            .chain(prefixes)
            .fold(sequence, Truth::min)
    }

    /// Whether the operands come in order, passing over options and the word after each, which may
    /// be its value. With `guess`, an unknown word is whatever would make them.
    fn has_operands(
        &self,
        operands: &[&WordPattern],
        has_options: bool,
        args: &[Arg],
        guess: bool,
    ) -> bool {
        let done = 1_u64 << operands.len();
        let (mut states, mut after_option) = (1_u64, 0_u64);
        for arg in args {
            let guessed = guess && arg.form != ArgForm::Literal;
            let mut next = after_option;
            for (at, operand) in operands.iter().enumerate() {
                let fits = operand.is(arg) || (guessed && operand.may_be(arg));
                let reached =
                    if guessed && arg.form != ArgForm::OneUnknown { states | next } else { states };
                next |= (reached >> at & 1 & u64::from(fits)) << (at + 1);
            }
            let option =
                arg.is_option() || (guessed && arg.is_unknown()) || arg.text.starts_with('+');
            // Without a last `*`, the rule is about a command that ends where it does.
            let passes = if self.open || has_options || guessed { u64::MAX } else { !done };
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

fn has_prefix(call: Invocation, assignment: &WordPattern) -> Truth {
    let name = shell::assigned_name(assignment.text());
    let same_name = call.prefix().iter().filter(|arg| shell::assigned_name(&arg.text) == name);
    same_name
        .map(|arg| if arg.is_unknown() { Truth::Maybe } else { assignment.is(arg).into() })
        .max()
        .unwrap_or(Truth::No)
}

/// Whether `args` hold the option `word`. A cluster needs each of its letters, in any spelling.
fn has_option(program: &str, args: &[Arg], word: &WordPattern) -> Truth {
    let given = || args.iter().filter(|arg| arg.is_option()).map(|arg| &*arg.text);
    if given().any(|text| word.is(&Arg::of(text))) {
        return Truth::Yes;
    }
    let in_any_spelling = |option: &str| {
        let synonyms = SYNONYMS
            .iter()
            .filter(|(programs, options)| programs.contains(&program) && options.contains(&option))
            .flat_map(|(_, options)| options.iter().copied());
        let pairs =
            synonyms.chain([option]).flat_map(|it| given().map(move |text| gives_option(text, it)));
        pairs.max().unwrap_or(Truth::No)
    };
    let found = match word.text() {
        long if long.starts_with("--") => in_any_spelling(long),
        cluster => {
            let each = cluster.chars().skip(1).map(|letter| in_any_spelling(&format!("-{letter}")));
            each.min().unwrap_or(Truth::Yes)
        }
    };
    found.max(Truth::maybe(args.iter().any(Arg::is_unknown)))
}

/// Whether the argument `text` gives `option`, which is one letter or one long option.
fn gives_option(text: &str, option: &str) -> Truth {
    match (text.starts_with("--"), option.starts_with("--")) {
        (true, true) if text.split('=').next() == Some(option) => Truth::Yes,
        // Most programs take any unambiguous beginning of a long option.
        (true, true) => Truth::maybe(text.len() > 2 && option.starts_with(text)),
        (false, false) => option.get(1..).is_some_and(|letter| text.contains(letter)).into(),
        _ => Truth::No,
    }
}
