//! The agents that can be named.

use super::definition::Definition;
use super::offer::Offer;
use super::{acp, claude, codex, gemini, pi};

macro_rules! agents {
    ($($variant:ident = $name:literal => $definition:expr,)*) => {
        /// An agent, as the command line names it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
        pub enum Agent {
            $(#[value(name = $name)] $variant,)*
        }

        impl Agent {
            /// Every agent, in the manual's order.
            pub const ALL: &[Agent] = &[$(Agent::$variant),*];

            /// Its name on the command line and in `session.started`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Agent::$variant => $name,)*
                }
            }

            pub(crate) fn definition(self) -> &'static Definition {
                match self {
                    $(Agent::$variant => $definition,)*
                }
            }
        }
    };
}

agents! {
    Codex = "codex" => &codex::DEFINITION,
    Claude = "claude" => &claude::DEFINITION,
    Gemini = "gemini" => &gemini::DEFINITION,
    Opencode = "opencode" => acp::named!(opencode, OPENCODE),
    Qwen = "qwen" => acp::named!(qwen, QWEN),
    Copilot = "copilot" => acp::named!(copilot, COPILOT),
    Kimi = "kimi" => acp::named!(kimi, KIMI),
    Vibe = "vibe" => acp::named!(vibe, VIBE),
    Pi = "pi" => &pi::DEFINITION,
    Acp = "acp" => &acp::DEFINITION,
}

impl Agent {
    /// What is run when there is no COMMAND.
    pub fn program(self) -> Option<&'static str> {
        self.definition().record.map(|record| record.program)
    }

    /// How it serves each option.
    pub fn offer(self) -> &'static Offer {
        &self.definition().offer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_record_has_its_adapter() {
        let named = Agent::ALL.iter().filter(|agent| **agent != Agent::Acp);
        let records =
            named.map(|agent| (agent.name(), agent.definition().record.map(|it| it.name)));
        assert!(records.eq(hf_agents::ALL.iter().map(|it| (it.name, Some(it.name)))));
    }
}
