//! The command line, as it is typed.

use std::ffi::OsString;

use hf_confine::ConfineFlags;
use hf_policy::RuleFlags;

const EXAMPLES: &str = r#"Examples:
  # Run the tests, which can change the workspace and nothing else
  policy-exec --preset edit -- cargo test

  # Install packages from one host, with the project's secrets out of sight
  policy-exec --preset work --allow fetch:npm.example.com -- npm ci

  # Find the rules that a command lacks
  policy-exec --preset work --log-denials denials.jsonl -- make test
  policy-draft --preset work denials.jsonl > policy.toml

  # Work with an agent by hand, which sees no key and nothing of the home folder
  policy-exec --preset work -- claude

  # See what a policy would open
  policy-exec --policy team.toml --print-plan | jq .writable"#;

/// Run a command inside the sandbox that a policy builds
///
/// The kernel holds COMMAND, and all that it starts, to the read:, write: and fetch: rules.
/// The status is COMMAND's; 4 if a denied path appeared; 125 if this tool failed.
#[derive(clap::Parser)]
#[command(name = "policy-exec", version, after_help = EXAMPLES, max_term_width = 100)]
#[command(long_about = None)]
pub struct Flags {
    #[command(flatten)]
    pub rules: RuleFlags,

    #[command(flatten)]
    pub sandbox: ConfineFlags,

    /// Append an audit record for each path and host that is refused or hidden
    #[arg(long, value_name = "FILE")]
    pub log_denials: Option<std::path::PathBuf>,

    /// COMMAND is a wrapper around this agent, and needs its settings, logins and conversations
    #[arg(long, value_name = "NAME", value_parser = agent_names(), hide_possible_values = true)]
    pub agent: Option<String>,

    /// Print what would be enforced as JSON, and run nothing
    #[arg(long, conflicts_with = "copy")]
    pub print_plan: bool,

    /// Try the ways out of the sandbox on this machine, and print a row for each
    #[arg(long, conflicts_with_all = ["command", "print_plan"])]
    pub self_test: bool,

    /// The program to run, and its arguments
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
}

fn agent_names() -> clap::builder::PossibleValuesParser {
    clap::builder::PossibleValuesParser::new(hf_agents::ALL.iter().map(|agent| agent.name))
}
