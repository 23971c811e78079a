//! Programs that run another: `env`, `sudo`, `xargs`, the shells and their like.

use super::act::{Act, Acts, mention};
use super::options::{Item, ProgramOptions, Scanner, listed};
use crate::arg::{Arg, ArgForm, base_name};
use crate::effect::{Access, Role};
use crate::shell::{self, ShellKind};

const SYSTEM_DIRECTORIES: [&str; 5] =
    ["", "/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/"];
const UNKNOWN_SCRIPT: &str = "its script is not known before it runs";
const UNCLEAR: &str = "it is not clear which command it runs";

/// A wrapper's options, and how many operands of its own come before the command.
fn wrapper(name: &str) -> Option<(ProgramOptions, usize)> {
    let (short, long, operands) = match name {
        "env" => ("0iC:u:v", "chdir= ignore-environment null unset=", 0),
        "sudo" => (
            "AbD:Eg:HiknPp:sSu:",
            "chdir= group= login non-interactive preserve-env set-home shell user=",
            0,
        ),
        "doas" => ("nu:", "", 0),
        "timeout" | "gtimeout" => {
            ("fk:ps:v", "foreground kill-after= preserve-status signal= verbose", 1)
        }
        "nice" => ("0123456789n:", "adjustment=", 0),
        "ionice" => ("c:n:t", "class= classdata=", 0),
        "time" => ("af:lo:pqv", "append format= output= portability verbose", 0),
        "command" => ("pvV", "", 0),
        "exec" => ("a:cl", "", 0),
        "setsid" => ("cfw", "ctty fork wait", 0),
        "stdbuf" => ("e:i:o:", "error= input= output=", 0),
        "caffeinate" => ("dimst:uw:", "", 0),
        "strace" | "ltrace" => ("ce:fo:qs:tTvy", "", 0),
        "flock" => ("E:nosuw:x", "close exclusive nonblock shared timeout= wait=", 1),
        "taskset" => ("ac", "cpu-list", 1),
        "chrt" => ("bfior", "", 1),
        "chroot" => ("", "", 1),
        "watch" => ("bcdegn:tx", "color differences exec interval=", 0),
        "xargs" => (
            "0a:d:E:I:i::J:L:n:oP:prs:tx",
            "arg-file= delimiter= max-args= max-procs= no-run-if-empty null replace verbose",
            0,
        ),
        "nohup" | "builtin" | "busybox" | "toybox" | "unbuffer" | "noglob" | "nocorrect"
        | "unshare" | "nsenter" | "pkexec" | "fakeroot" => ("", "", 0),
        _ => return None,
    };
    Some((ProgramOptions { short, long }, operands))
}

fn dialect(shell: &str) -> Option<ShellKind> {
    match shell {
        "bash" | "zsh" => Some(ShellKind::Bash),
        "sh" | "dash" | "ash" | "ksh" | "mksh" => Some(ShellKind::Posix),
        _ => None,
    }
}

/// Whether the program is a shell whose scripts can be read.
pub fn is_shell(name: &str) -> bool {
    dialect(name).is_some()
}

/// Whether the wrapper adds nothing of consequence to the command that it runs.
pub fn is_understood(name: &str) -> bool {
    matches!(name, "timeout" | "gtimeout" | "time" | "nice" | "env" | "xargs")
}

/// The name of a program that is found through `PATH`, or in one of the system's folders.
pub fn system_program(path: &str) -> Option<&str> {
    let name = base_name(path);
    SYSTEM_DIRECTORIES.contains(&path.strip_suffix(name)?).then_some(name)
}

/// The script of a system shell that is given nothing else of consequence.
pub fn plain_shell_script<'a>(argv: &'a [Arg<'a>]) -> Option<(&'a str, ShellKind)> {
    let (program, args) = argv.split_first()?;
    let dialect = dialect(system_program(program.literal()?)?)?;
    let start = ShellStart::read(args);
    let script = start.operands.first()?.literal()?;
    (start.has_script && start.is_plain).then_some((script, dialect))
}

/// The script of any shell that is given one with `-c`.
pub fn any_shell_script<'a>(argv: &'a [Arg<'a>]) -> Option<(&'a str, ShellKind)> {
    let (program, args) = argv.split_first()?;
    let dialect = dialect(program.program()?)?;
    let start = ShellStart::read(args);
    start.has_script.then_some((start.operands.first()?.literal()?, dialect))
}

struct ShellStart<'a> {
    has_script: bool,
    reads_stdin: bool,
    is_plain: bool,
    operands: &'a [Arg<'a>],
}

impl<'a> ShellStart<'a> {
    fn read(args: &'a [Arg<'a>]) -> Self {
        let mut start =
            Self { has_script: false, reads_stdin: false, is_plain: true, operands: args };
        while let Some(option) = start
            .operands
            .first()
            .and_then(Arg::literal)
            .filter(|text| text.starts_with(['-', '+']))
        {
            start.operands.split_off_first();
            let values = match option {
                "--" | "-" => break,
                "--login" | "--noprofile" | "--norc" => 0,
                long if long.starts_with("--") => {
                    start.is_plain = false;
                    usize::from(listed("--rcfile --init-file", long))
                }
                letters => {
                    start.has_script |= letters.contains('c');
                    start.reads_stdin |= letters.contains('s');
                    start.is_plain &= letters
                        .strip_prefix('-')
                        .is_some_and(|rest| rest.chars().all(|c| "celoux".contains(c)));
                    letters.matches(['o', 'O']).count()
                }
            };
            for _ in 0..values {
                start.is_plain &=
                    start.operands.split_off_first().is_some_and(|value| value.is("pipefail"));
            }
        }
        start
    }
}

/// Returns whether `name` runs other commands.
pub fn acts<'a>(name: &str, args: &'a [Arg<'a>], acts: &mut Acts<'a>) -> bool {
    if let Some((options, operands)) = wrapper(name) {
        if wrap(name, options, operands, args, acts).is_none() {
            acts.push(Act::Unknown(UNCLEAR));
        }
        return true;
    }
    match (dialect(name), name) {
        (Some(_), _) if matches!(args, [only] if only.is("--version")) => {}
        (Some(dialect), _) => {
            let start = ShellStart::read(args);
            acts.extend((!start.is_plain).then_some(Act::Assign(None)));
            match start.operands.first().and_then(Arg::literal) {
                Some(script) if start.has_script => acts.push(Act::Script(script.into(), dialect)),
                Some(file) if !start.reads_stdin && is_stored(file) => {
                    return run_file(args, args.len() - start.operands.len(), acts);
                }
                _ => acts.push(Act::Unknown(UNKNOWN_SCRIPT)),
            }
        }
        (_, "source" | ".") => match args.first().and_then(Arg::literal) {
            Some(file) if is_stored(file) => return run_file(args, 0, acts),
            _ => acts.push(Act::Unknown(UNKNOWN_SCRIPT)),
        },
        (_, "su" | "runuser" | "script" | "parallel" | "fish" | "csh" | "tcsh") => {
            acts.push(Act::Unknown(UNCLEAR))
        }
        _ => return false,
    }
    mention(args, Access::Mention, acts);
    true
}

/// The argument at `file` is a script, which is read, and which could do anything with the others.
fn run_file<'a>(args: &'a [Arg<'a>], file: usize, acts: &mut Acts<'a>) -> bool {
    acts.extend([Act::Anything, Act::Is(Role::MayRunArguments(file))]);
    acts.extend(args.iter().enumerate().map(|(at, arg)| {
        Act::Touch(
            arg.borrowed(),
            if at == file { Access::MentionToReader } else { Access::Mention },
        )
    }));
    true
}

/// The command in `uv run git push` and its like. These programs have too many options to tell
/// where it begins after one, so only the plain form is seen.
pub fn delegated<'a>(name: &str, args: &'a [Arg<'a>]) -> Option<Act<'a>> {
    let verb: &[&str] = match name {
        "uv" | "poetry" | "pipenv" | "pdm" => &["run"],
        "bundle" | "npm" | "pnpm" | "yarn" => &["exec"],
        "git" if args.first()?.is("bisect") => &["bisect", "run"],
        "git" => &["submodule", "foreach"],
        _ => return None,
    };
    let (given, rest) = args.split_at_checked(verb.len())?;
    given.iter().zip(verb).all(|(arg, word)| arg.is(word)).then_some(())?;
    let skipped = rest.iter().take_while(|arg| arg.is("--") || arg.is("--recursive")).count();
    match rest.get(skipped..)? {
        [script] if name == "git" => Some(Act::Script(script.literal()?.into(), ShellKind::Posix)),
        words if words.first()?.literal()?.starts_with('-') => None,
        words => Some(Act::Run { words: words.into(), assignments: 0 }),
    }
}

/// A script in a file is a program like any other. One from a pipe is this command's own making.
fn is_stored(file: &str) -> bool {
    !file.split('/').any(|name| matches!(name, "stdin" | "fd"))
}

fn wrap<'a>(
    name: &str,
    options: ProgramOptions,
    own: usize,
    args: &'a [Arg<'a>],
    acts: &mut Acts<'a>,
) -> Option<()> {
    if !is_understood(name) {
        acts.extend([Act::Anything, Act::Unchecked("it runs another program".into())]);
    }
    let prints_environment = || Act::Unchecked("it prints the environment".into());
    let mut scanner = Scanner::new(options, args);
    let (mut placeholder, mut through_shell) = (None, name == "watch");
    let operands = loop {
        match scanner.next() {
            None if through_shell => return None,
            None => {
                acts.extend((name == "env").then(prints_environment));
                return Some(());
            }
            Some(Item::Strange(arg))
                if name != "env" || shell::assigned_name(&arg.text).is_none() =>
            {
                return None;
            }
            Some(Item::Operand(_) | Item::Strange(_)) => {
                break args.get(args.len() - scanner.rest().len() - 1..)?;
            }
            Some(Item::Option { name: option, value }) => match (name, option, value) {
                ("command", "v" | "V", _) => return Some(()),
                ("sudo", "s" | "i" | "shell" | "login", _) => through_shell = true,
                ("xargs", "I" | "i" | "J" | "replace", value) => {
                    placeholder = Some(value.map_or(Some("{}".to_owned()), |value| {
                        value.literal().map(String::from)
                    })?);
                }
                ("env", "C" | "chdir", Some(directory))
                | ("sudo", "D" | "chdir", Some(directory)) => {
                    acts.extend([Act::Enter(directory), Act::Touch(Arg::of("."), Access::Read)]);
                }
                (.., Some(value)) if value.is_pattern() => return None,
                ("env", "i" | "u" | "ignore-environment" | "unset", _) => {
                    acts.push(Act::Unchecked("it removes variables".into()))
                }
                ("time", "o" | "output", Some(file)) => acts.push(Act::Touch(file, Access::Write)),
                ("xargs", "a" | "arg-file", Some(file)) => {
                    acts.push(Act::Touch(file, Access::Read))
                }
                (.., value) => acts.extend(value.map(|value| Act::Touch(value, Access::Mention))),
            },
        }
    };
    let (own, command) = operands.split_at_checked(own)?;
    let command =
        command.get(usize::from(command.first().is_some_and(|first| first.is("--")))..)?;
    if own.iter().any(Arg::may_spread)
        || command.first().is_some_and(|first| first.text.starts_with('-'))
    {
        return None;
    }
    mention(own, Access::Mention, acts);
    let is_setting = |arg: &&Arg| {
        arg.form != ArgForm::Unknown
            && arg.text.contains('=')
            && (arg.literal().is_some() || shell::assigned_name(&arg.text).is_some())
    };
    let assignments = command.iter().take_while(is_setting).count();
    if name == "env" && assignments == command.len() {
        acts.push(prints_environment());
    }
    // Of the understood wrappers, `env` and the shell's own `time` take settings. To the others, and
    // to `time` if it was quoted, such a word is a program, which a `/` would let it find.
    let has_path =
        command.iter().take(assignments).any(|arg| arg.literal().is_none_or(|it| it.contains('/')));
    if assignments > 0 && name != "env" && (name != "time" || has_path) {
        acts.push(Act::Unchecked("its command begins with a setting".into()));
    }
    let run = match name {
        _ if through_shell => {
            let words = command.iter().map(Arg::literal).collect::<Option<Vec<_>>>()?;
            acts.push(Act::Script(words.join(" ").into(), ShellKind::Posix));
            Act::Run { words: command.into(), assignments }
        }
        "xargs" => {
            let mut words: Vec<_> = command
                .iter()
                .map(|arg| substituted(arg, placeholder.as_deref().unwrap_or("\0")))
                .collect();
            words.push(Arg::new("...", ArgForm::Unknown));
            Act::Run { words: words.into(), assignments: 0 }
        }
        _ => Act::Run { words: command.into(), assignments },
    };
    acts.push(run);
    Some(())
}

/// An argument of `xargs` or `find -exec`, in which `placeholder` stands for a name found later.
pub fn substituted<'a>(arg: &'a Arg, placeholder: &str) -> Arg<'a> {
    if arg.text.contains(placeholder) {
        Arg::new(&*arg.text, ArgForm::Unknown)
    } else {
        arg.borrowed()
    }
}
