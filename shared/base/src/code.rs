//! The `code` of a failure record. Scripts branch on these, so a spelling never changes.

macro_rules! codes {
    ($($variant:ident = $spelling:literal: $meaning:literal,)*) => {
        /// Which kind of thing went wrong. `harness-filters(7)` lists them all.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum Code {
            $(#[doc = $meaning] #[serde(rename = $spelling)] $variant,)*
        }

        impl Code {
            /// Every code, in the order of their spellings.
            pub const ALL: &[Code] = &[$(Code::$variant),*];

            /// The code as a failure record spells it.
            pub fn spelling(self) -> &'static str {
                match self {
                    $(Code::$variant => $spelling,)*
                }
            }

            /// The sentence that the manual has for it.
            pub fn meaning(self) -> &'static str {
                match self {
                    $(Code::$variant => $meaning,)*
                }
            }
        }
    };
}

codes! {
    AgentEnded = "agent_ended": "The agent's process ended while it was still needed.",
    AgentFailed = "agent_failed": "The agent behind a gate failed, and its events do not say why.",
    BadData = "bad_data": "The input is malformed.",
    Blocked = "blocked": "A guarded harness refused an act or an observation.",
    Breach = "breach": "An audited trace breaks a rule of the guarded protocol.",
    CannotRun = "cannot_run": "A command exists and cannot be started.",
    CheckFailed = "check_failed": "A check or a schema does not hold.",
    ChildFailed = "child_failed": "A server answered everything, and then ended badly.",
    CommandFailed = "command_failed": "COMMAND ended with a status other than 0.",
    Conflict = "conflict": "The workspace has changed where a private copy has, so nothing was applied.",
    CutShort = "cut_short": "The input ends inside a record.",
    Denied = "denied": "A policy or a hard stop refused a call.",
    EmptyInput = "empty_input": "There was no input.",
    ErrorReply = "error_reply": "A reply reports an error.",
    Gap = "gap": "Pages of a log do not join up.",
    HeldProcess = "held_process": "A held process failed, or cannot be reached.",
    Interrupted = "interrupted": "A signal stopped the tool.",
    NeedsLogin = "needs_login": "The agent would not start without a login.",
    NoRequestId = "no_request_id": "A permission request has no id to answer.",
    NotFound = "not_found": "A command was not found.",
    NotSent = "not_sent": "A request never reached the child.",
    NotYet = "not_yet": "What is waited for has not come yet.",
    Orphan = "orphan": "A reply answers no request.",
    OutcomeUnknown = "outcome_unknown": "Something was sent, and no valid answer came.",
    Refused = "refused": "The agent refused to start a session.",
    RunFailed = "run_failed": "An event stream ends in a failed session.",
    Stale = "stale": "A handle was stale.",
    Stopped = "stopped": "A held process was told to stop.",
    System = "system": "A system call failed.",
    Timeout = "timeout": "A time limit ran out.",
    TooDeep = "too_deep": "JSON is nested past the limit.",
    TooLarge = "too_large": "A record, a message or a computation is past its limit.",
    TooSlow = "too_slow": "A caller of a held process does not read its replies.",
    TurnFailed = "turn_failed": "A turn did not complete.",
    Unverified = "unverified": "An act was executed, and its own check failed.",
    UpstreamFailed = "upstream_failed": "An earlier stage wrote a failure record.",
    Usage = "usage": "A flag or a file cannot be used, and nothing was started.",
    WriteFailed = "write_failed": "Output cannot be written.",
}

impl Code {
    /// The code with this spelling, if this release has one.
    pub fn from_spelling(spelling: &str) -> Option<Code> {
        Code::ALL.iter().copied().find(|code| code.spelling() == spelling)
    }
}
