//! Command lines that were meant for the agent itself, and what to type instead.

use clap::Parser;
use clap::error::{ContextKind, ErrorKind};
use hf_base::{Failure, Result, text};

use crate::adapter::Agent;
use crate::flags::Flags;

/// Flags of the agents' own command lines, and what stands for them here.
const OUR_WAY: [(&[&str], &str); 16] = [
    (
        &[
            "--dangerously-skip-permissions",
            "--dangerously-bypass-approvals-and-sandbox",
            "--yolo",
            "-y",
        ],
        "use --skip-permissions",
    ),
    (
        &[
            "--allowedTools",
            "--allowed-tools",
            "--full-auto",
            "--permission-mode",
            "--approval-mode",
        ],
        "allow calls by rule, as in `fifo-verdict --preset edit -- agent-pipe AGENT`",
    ),
    (
        &["--disallowedTools", "--disallowed-tools"],
        "use --hard-stop RULE, or fifo-verdict --deny RULE",
    ),
    (&["--output-format", "--json"], "--prompt TEXT writes JSON events, and -p TEXT writes text"),
    (
        &["--output-last-message", "-o"],
        "pipe the events to `result-validate --turn --format text -o FILE`",
    ),
    (&["--json-schema", "--output-schema"], "use --schema FILE"),
    (&["--system-prompt"], "use --append-system-prompt TEXT"),
    (&["--system-prompt-file"], "use --append-system-prompt-file FILE"),
    (&["--max-turns"], "use --max-steps N"),
    (&["--max-budget-usd"], "use --max-cost USD"),
    (&["--include-directories"], "use --add-dir DIR"),
    (
        &["--continue", "--last", "-r"],
        "use --resume SESSION, with the session of an earlier session.started",
    ),
    (&["--cd", "--cwd"], "use -C DIR"),
    (&["--skip-git-repo-check"], "leave it out: no checkout is needed"),
    (&["-m"], "use --model NAME"),
    (&["-i"], "use --image FILE"),
];

/// Parses the command line. A mistake that has a known remedy is given that.
pub fn parse() -> Result<Flags> {
    hf_base::flags::parse::<Flags>().map_err(|failure| explained().unwrap_or(failure))
}

fn explained() -> Option<Failure> {
    let error = Flags::try_parse().err()?;
    let names_agent = |agent: &&Agent| std::env::args_os().skip(1).any(|word| word == agent.name());
    let agent = Agent::ALL.iter().find(names_agent);
    if error.kind() == ErrorKind::InvalidValue && agent.is_none() {
        let value = error.get(ContextKind::InvalidValue)?.to_string();
        let names: Vec<&str> = Agent::ALL.iter().map(|agent| agent.name()).collect();
        return (error.get(ContextKind::InvalidArg)?.to_string() == "<AGENT>").then(|| {
            Failure::usage(format_args!("invalid value '{}' for AGENT", text::excerpt(&value, 40)))
                .advising(format_args!(
                    "name one of {}, as in `agent-pipe claude -p TEXT`",
                    names.join(", ")
                ))
        });
    }
    if error.kind() != ErrorKind::UnknownArgument {
        return None;
    }
    let word = error.get(ContextKind::InvalidArg)?.to_string();
    let failure =
        Failure::usage(format_args!("unexpected argument '{}'", text::excerpt(&word, 60)));
    if let Some((_, advice)) = OUR_WAY.iter().find(|(theirs, _)| theirs.contains(&word.as_str())) {
        return Some(failure.advising(advice));
    }
    let agent = *agent?;
    if !word.starts_with('-') {
        return Some(
            failure
                .advising("give a prompt with -p TEXT or --prompt TEXT; a command goes after --"),
        );
    }
    let near = error.get(ContextKind::SuggestedArg).map(|near| format!("did you mean '{near}'?"));
    Some(failure.advising(near.unwrap_or_default()).advising(where_native_flags_go(agent, &word)))
}

/// How to hand `flag` to the agent itself.
pub fn where_native_flags_go(agent: Agent, flag: &str) -> String {
    let program = agent.program();
    format!(
        "a flag of the agent's own follows its program, as in `agent-pipe {} -- {} {flag}`",
        agent.name(),
        program.unwrap_or("PROGRAM")
    )
}
