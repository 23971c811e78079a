//! How an agent serves each option: natively, emulated with a notice, or not at all.
//!
//! [`Offer`] has no default, so a new option does not compile until every agent has answered for
//! it. The session's refusals and notices and the manual's table all come from these answers.

/// One agent's answer for one option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Native,
    /// It is said to the model in words, beside the prompt.
    InPrompt,
    /// The text says why, or what to do instead.
    Refused(&'static str),
}

/// When an agent reports a figure that a budget needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metering {
    DuringTurn,
    /// So a limit can be overshot by a whole turn.
    AtTurnEnd,
    Never,
}

macro_rules! features {
    ($($variant:ident, $field:ident = $flag:literal;)*) => {
        /// An option that agents serve in different ways.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature {
            $(#[doc = $flag] $variant,)*
        }

        /// One agent's answers.
        #[derive(Clone, Copy, Debug)]
        pub struct Offer {
            $(#[doc = $flag] pub $field: Support,)*
            pub tokens: Metering,
            pub cost: Metering,
        }

        impl Feature {
            /// Every feature, in the manual's order.
            pub const ALL: &[Feature] = &[$(Feature::$variant),*];

            /// The flag that asks for it.
            pub fn flag(self) -> &'static str {
                match self {
                    $(Feature::$variant => $flag,)*
                }
            }
        }

        impl Offer {
            /// The answer for `feature`.
            pub fn support(&self, feature: Feature) -> Support {
                match feature {
                    $(Feature::$variant => self.$field,)*
                }
            }
        }
    };
}

features! {
    SystemPrompt, system_prompt = "--append-system-prompt";
    Effort, effort = "--effort";
    Image, image = "--image";
    AddDir, add_dir = "--add-dir";
    McpConfig, mcp_config = "--mcp-config";
    Schema, schema = "--schema";
    History, history = "--history-file";
    SessionMode, session_mode = "--session-mode";
    Auth, auth = "--auth";
    Sandbox, sandbox = "--sandbox";
    TrustWorkspace, trust_workspace = "--trust-workspace";
    Asking, asking = "--hard-stop";
}
