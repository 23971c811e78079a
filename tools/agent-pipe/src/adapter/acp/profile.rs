//! What sets one ACP agent apart from the next, as data.
//!
//! The protocol leaves open whether an agent asks, where a call keeps its command, and how a
//! failure shows. A profile answers that for one agent, and the adapter has no branch on a name.
//! [`Profile::UNKNOWN`] holds the answers that are safe for any agent, and each profile in
//! `profiles/` states only where it differs. A *pointer* is a JSON Pointer.

use super::settings::Place;
use crate::adapter::{Metering, Offer, Support};

/// One agent's ways.
#[derive(Debug)]
pub struct Profile {
    /// Its usual program, by which it is also recognised after `--`.
    pub program: &'static str,
    /// What makes the program speak ACP.
    pub arguments: &'static [&'static str],
    /// Its `agentInfo.name`, by which it is recognised in the handshake.
    pub agent_name: &'static str,
    /// The oldest version that the tests have run.
    pub tested: Option<&'static str>,
    /// A plugin of ours, as a file name and its text. It is given a [`setup_file`](super::setup_file).
    pub script: Option<(&'static str, &'static str)>,
    /// What every launch needs.
    pub always: &'static [LaunchChange],
    /// What a launch inside a sandbox needs.
    pub confined: &'static [LaunchChange],
    /// Words on its stderr when it has died at the start because another copy was starting too.
    pub start_clashes: &'static [&'static str],
    /// What makes it ask.
    pub asking: AskingSetup,
    /// What keeps a project's hooks and servers from running without `--trust-workspace`.
    pub distrust: Distrust,
    /// What carries each option.
    pub carriers: Carriers,
    /// How it describes a tool call.
    pub calls: CallWays,
    /// How it answers and ends a turn.
    pub turns: TurnWays,
    /// Where it counts tokens.
    pub usage: UsageWays,
}

/// A change to the launch. In any text, `{}` stands for the option's value, or else for the path
/// of the profile's script.
#[derive(Debug)]
pub enum LaunchChange {
    /// Further arguments.
    Arguments(&'static [&'static str]),
    /// A variable and its value.
    Variable(&'static str, &'static str),
    /// A variable and its value, unless the user has set it.
    Fallback(&'static str, &'static str),
    /// JSON, merged over what the variable holds.
    Merge {
        variable: &'static str,
        json: &'static str,
        /// Files, each with a pointer, whose settings the variable outranks. Where one of them
        /// forbids something, `json` leaves it alone.
        outranks: &'static [(Place, &'static str)],
    },
    /// JSON, merged over a copy of the file that the variable names.
    MergeFile {
        variable: &'static str,
        /// The file that the agent reads when the variable is not set.
        usual: &'static str,
        json: &'static str,
        /// A variable for a file that the agent would look for beside that one, and its name.
        neighbour: (&'static str, &'static str),
    },
}

/// How an agent is made to ask about every call that it can.
#[derive(Debug)]
pub struct AskingSetup {
    /// What the launch needs for it.
    pub launch: &'static [LaunchChange],
    /// JSON for the `_meta` of the request that opens the session.
    pub session_meta: Option<&'static str>,
    /// The modes in which it asks less than it could.
    pub lax_modes: &'static [&'static str],
    /// The mode that takes the place of a lax one. A stricter mode is left as it is.
    pub mode: &'static str,
    /// The agent's own flags that turn asking off.
    pub lax_flags: &'static [&'static str],
    /// The agent's own variables that turn asking off.
    pub lax_variables: &'static [&'static str],
    /// Why it cannot be made to ask about anything.
    pub impossible: Option<&'static str>,
    /// What it does unasked all the same.
    pub gaps: Option<&'static str>,
}

/// What is done about a project's own settings when it is not trusted.
#[derive(Debug)]
pub enum Distrust {
    /// Nothing: the agent keeps its own list of trusted folders.
    ByAgent,
    /// The launch turns them off.
    Launch(&'static [LaunchChange]),
    /// They cannot be turned off without losing their restrictions, so the run is refused if the
    /// file has a member at one of these pointers.
    Refuse { file: Place, runs: &'static [&'static str] },
}

/// What carries an option to the agent.
#[derive(Clone, Copy, Debug)]
pub enum Carrier {
    /// The protocol, as far as the handshake offers it.
    Protocol,
    /// The launch. With no change, the profile's script finds it in the setup file.
    Launch(&'static [LaunchChange]),
    /// Words before the prompt.
    Words,
}

/// The carrier of each option that has a choice of them.
#[derive(Clone, Copy, Debug)]
pub struct Carriers {
    /// `--model`.
    pub model: Carrier,
    /// `--effort`.
    pub effort: Carrier,
    /// `--append-system-prompt`.
    pub system_prompt: Carrier,
    /// Each `--add-dir`.
    pub add_dir: Carrier,
    /// `--mcp-config`. The value for a launch is the path of a private file.
    pub mcp_config: Carrier,
    /// A model or effort that is chosen through the protocol is written to the user's settings.
    pub saves_choices: bool,
    /// `authenticate` replaces the user's saved way of signing in.
    pub saves_login: bool,
}

/// Where a call's command is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandAt {
    /// `command` in the input.
    Input,
    /// `command` in the input, followed by the words in `args`.
    InputAndArgs,
    /// The title, where there is no input.
    Title,
}

/// Where a tool's name is, if not in `name`.
#[derive(Clone, Copy, Debug)]
pub enum NameAt {
    /// The agent does not say.
    Nowhere,
    /// The title that announces the call.
    FirstTitle,
    /// The call's id, up to this separator.
    IdBefore(&'static str),
    /// At this pointer in `_meta`.
    Meta(&'static str),
}

/// Where a command's exit status is.
#[derive(Clone, Copy, Debug)]
pub enum ExitAt {
    /// At this pointer in `rawOutput`.
    Output(&'static str),
    /// At this pointer in `_meta`.
    Meta(&'static str),
    /// After these words, at the start of the output of a call that failed.
    FirstLine(&'static str),
    /// After these words, in the last line of the output of a call that failed.
    LastLine(&'static str),
}

/// How an agent describes its tool calls.
#[derive(Debug)]
pub struct CallWays {
    /// Where the command is.
    pub command: CommandAt,
    /// The members of the input that name a command's folder.
    pub folder: &'static [&'static str],
    /// A note in the content, `[in FOLDER] (why)`, names a command's folder.
    pub folder_in_note: bool,
    /// A `cd` does not last until the next command.
    pub fresh_shell: bool,
    /// A search with no input stays within the session's folder.
    pub searches_workspace: bool,
    /// Where the tool's name is.
    pub name: NameAt,
    /// Beginnings of names to replace. `{}` stands for a server of `--mcp-config`.
    pub renames: &'static [(&'static str, &'static str)],
    /// Tools that make calls which are never shown, and so count as an unknown command.
    pub opaque: &'static [&'static str],
    /// Until a request, the input is streamed as JSON text in the content.
    pub input_in_content: bool,
    /// A request may come before the `in_progress` update that has the whole input.
    pub asks_early: bool,
    /// It asks about a command only in order to run it outside its own sandbox.
    pub asks_to_leave: bool,
    /// Pointers in `rawOutput` to the tool's own output, which outranks the content.
    pub output: &'static [&'static str],
    /// Pointers in `_meta` to a further piece of a command's output.
    pub output_pieces: &'static [&'static str],
    /// Where the exit status may be.
    pub exit: &'static [ExitAt],
    /// A call that ends without having been announced was refused by the agent itself.
    pub announces_first: bool,
    /// It checks a read or a write before it asks, so one that fails unasked has had no effect.
    pub checks_first: bool,
    /// For an agent that names no tools: sets of members, any of which marks the input of a tool
    /// that only keeps the agent's own books, or whose own calls are shown.
    pub bookkeeping: &'static [&'static [&'static str]],
    /// How the error begins when the agent itself has refused to make the call.
    pub refusals: &'static [&'static str],
}

/// Whether text can follow the reply that ends a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trailing {
    /// It has not been seen to.
    Never,
    /// It is known to, so the turn is kept open a moment longer.
    Expected,
    /// Nothing is known, so the next prompt waits a moment, and such text fails the run.
    Possible,
}

/// How an agent answers and ends its turns.
#[derive(Debug)]
pub struct TurnWays {
    /// Whether text can follow the end of a turn.
    pub trailing: Trailing,
    /// How the agent's own words begin, where they come before any of the model's.
    pub banners: &'static [&'static str],
    /// How a piece of text begins that is the agent's own remark, unless more text follows it.
    pub remarks: &'static [&'static str],
    /// How such a remark begins that tells of a failure, if it is the last thing in the turn.
    pub failure_remark: Option<&'static str>,
    /// A pointer in an update, and the value there that says that the turn has failed.
    pub failure_sign: Option<(&'static str, &'static str)>,
    /// A turn that went well always ends in text. It is all that tells one from a failed one.
    pub ends_in_text: bool,
    /// How a thought begins that is really the news of a retry.
    pub retry_thought: Option<&'static str>,
    /// A pointer in an update that is there when the text is a subagent's.
    pub subagent: Option<&'static str>,
    /// It sends the model any file that a prompt names as `@PATH`, and shows no call.
    pub reads_mentions: bool,
    /// How a line of stderr begins that is worth a notice.
    pub stderr_warnings: &'static [&'static str],
    /// A cancel breaks the session while a request is open, so the call is rejected first.
    pub rejects_before_cancel: bool,
}

/// Where an agent counts tokens, besides the reply that ends a turn.
#[derive(Debug)]
pub struct UsageWays {
    /// When tokens are known.
    pub tokens: Metering,
    /// When the cost is known.
    pub cost: Metering,
    /// The counts in replies, and at `progress`, are totals for the session.
    pub running_total: bool,
    /// A pointer in a notification's `params` to counts that come during the turn.
    pub progress: Option<&'static str>,
    /// A pointer in the reply to a list, by model, that has the subagents' tokens too.
    pub by_model: Option<&'static str>,
    /// The keys that lead to its own limit on the cost, in the request that opens the session.
    pub cost_limit: Option<&'static [&'static str]>,
}

impl Profile {
    /// An agent of which nothing is known.
    pub const UNKNOWN: Profile = Profile {
        program: "",
        arguments: &[],
        agent_name: "",
        tested: None,
        script: None,
        always: &[],
        confined: &[],
        start_clashes: &[],
        asking: AskingSetup::UNKNOWN,
        distrust: Distrust::ByAgent,
        carriers: Carriers::PROTOCOL,
        calls: CallWays::UNKNOWN,
        turns: TurnWays { trailing: Trailing::Possible, ..TurnWays::ORDERLY },
        usage: UsageWays::IN_REPLY,
    };

    /// The options that the agent takes.
    pub const fn offer(&self) -> Offer {
        Offer {
            system_prompt: self.carriers.system_prompt.support(),
            effort: self.carriers.effort.support(),
            image: Support::Native,
            add_dir: self.carriers.add_dir.support(),
            mcp_config: self.carriers.mcp_config.support(),
            schema: Support::InPrompt,
            history: Support::InPrompt,
            session_mode: Support::Native,
            auth: if self.carriers.saves_login {
                Support::Refused(SAVES_LOGIN)
            } else {
                Support::Native
            },
            sandbox: Support::Refused("it is Codex's; see --confine-policy"),
            trust_workspace: match self.distrust {
                Distrust::ByAgent => {
                    Support::Refused("the agent decides for itself which folders it trusts")
                }
                Distrust::Launch(_) | Distrust::Refuse { .. } => Support::Native,
            },
            asking: Support::Native,
            tokens: self.usage.tokens,
            cost: self.usage.cost,
        }
    }
}

/// Why `--auth` is refused where [`Carriers::saves_login`] holds.
pub const SAVES_LOGIN: &str = "the agent would replace your saved way of signing in";

impl Carrier {
    const fn support(self) -> Support {
        match self {
            Carrier::Protocol | Carrier::Launch(_) => Support::Native,
            Carrier::Words => Support::InPrompt,
        }
    }
}

impl AskingSetup {
    /// Nothing is known to make it ask.
    pub const UNKNOWN: AskingSetup = AskingSetup {
        launch: &[],
        session_meta: None,
        lax_modes: &[],
        mode: "",
        lax_flags: &[],
        lax_variables: &[],
        impossible: None,
        gaps: Some("an ACP agent chooses what to ask about; the rest is judged after it has run"),
    };
}

impl Carriers {
    /// Everything goes through the protocol.
    pub const PROTOCOL: Carriers = Carriers {
        model: Carrier::Protocol,
        effort: Carrier::Protocol,
        system_prompt: Carrier::Protocol,
        add_dir: Carrier::Protocol,
        mcp_config: Carrier::Protocol,
        saves_choices: false,
        saves_login: false,
    };
}

impl CallWays {
    /// The spellings that agents have in common.
    pub const UNKNOWN: CallWays = CallWays {
        command: CommandAt::InputAndArgs,
        folder: &[
            "cwd",
            "workdir",
            "directory",
            "dir_path",
            "working_directory",
            "workingDirectory",
        ],
        folder_in_note: false,
        fresh_shell: false,
        searches_workspace: false,
        name: NameAt::Nowhere,
        renames: &[],
        opaque: &[],
        input_in_content: false,
        asks_early: false,
        asks_to_leave: false,
        output: &[],
        output_pieces: &["/terminal_output/data", "/terminal_output_delta/data"],
        exit: &[
            ExitAt::Output("/exit_code"),
            ExitAt::Output("/exitCode"),
            ExitAt::Meta("/terminal_exit/exit_code"),
        ],
        announces_first: false,
        checks_first: false,
        bookkeeping: &[],
        refusals: &[],
    };

    /// Each command is one string, and starts afresh in the session's folder.
    pub const PLAIN_SHELL: CallWays =
        CallWays { command: CommandAt::Input, folder: &[], fresh_shell: true, ..CallWays::UNKNOWN };
}

impl TurnWays {
    /// All text is the model's, and a failure is an error.
    pub const ORDERLY: TurnWays = TurnWays {
        trailing: Trailing::Never,
        banners: &[],
        remarks: &[],
        failure_remark: None,
        failure_sign: None,
        ends_in_text: false,
        retry_thought: None,
        subagent: None,
        reads_mentions: false,
        stderr_warnings: &[],
        rejects_before_cancel: false,
    };
}

impl UsageWays {
    /// The reply to a prompt counts that turn, as the protocol has it.
    pub const IN_REPLY: UsageWays = UsageWays {
        tokens: Metering::AtTurnEnd,
        cost: Metering::AtTurnEnd,
        running_total: false,
        progress: None,
        by_model: None,
        cost_limit: None,
    };
}
