//! Options that an agent has no native form for: refused, or said to the model in words.

use hf_base::{Failure, Result};
use hf_events::Level;
use serde_json::Value;

use super::stream::Stream;
use crate::adapter::{Agent, Feature, Options, Support};

/// The words for each option that could be said, and which of them are.
#[derive(Default)]
pub(super) struct Emulation {
    sayable: Vec<(Feature, String)>,
    said: Vec<(Feature, String)>,
}

/// Whether the user asked for it. Images and hard stops are checked where they are given.
fn is_wanted(feature: Feature, options: &Options) -> bool {
    match feature {
        Feature::SystemPrompt => options.system_prompt.is_some(),
        Feature::Effort => options.effort.is_some(),
        Feature::AddDir => !options.add_dirs.is_empty(),
        Feature::McpConfig => !options.mcp_servers.is_empty(),
        Feature::Schema => options.schema.is_some(),
        Feature::History => !options.history.is_empty(),
        Feature::SessionMode => options.session_mode.is_some(),
        Feature::Auth => options.auth.is_some(),
        Feature::Sandbox => options.sandbox.is_some(),
        Feature::TrustWorkspace => options.trust_workspace,
        Feature::Image | Feature::Asking => false,
    }
}

/// Takes the option out of `options`, as words for the model.
fn take_words(feature: Feature, options: &mut Options) -> Option<String> {
    Some(match feature {
        Feature::SystemPrompt => format!(
            "Follow these instructions throughout this conversation, as you follow your system \
             prompt.\n<instructions>\n{}\n</instructions>",
            options.system_prompt.take()?
        ),
        Feature::Effort => {
            format!("Use this level of reasoning effort: {}.", options.effort.take()?)
        }
        Feature::AddDir if !options.add_dirs.is_empty() => format!(
            "Besides the working directory, you may work in these folders: {}",
            serde_json::json!(std::mem::take(&mut options.add_dirs))
        ),
        Feature::Schema => format!(
            "Your final answer must be one JSON value that fits this JSON Schema, with nothing \
             before or after it:\n{}",
            options.schema.take()?
        ),
        _ => return None,
    })
}

/// Whether a schema has a `$ref` to another file, which no agent could follow.
fn refers_elsewhere(schema: &Value) -> bool {
    match schema {
        Value::Object(members) => {
            schema["$ref"].as_str().is_some_and(|target| !target.starts_with('#'))
                || members.values().any(refers_elsewhere)
        }
        Value::Array(items) => items.iter().any(refers_elsewhere),
        _ => false,
    }
}

/// How `agent` serves `feature` with these options.
fn support(agent: Agent, feature: Feature, options: &Options) -> Support {
    match (feature, &options.schema) {
        (Feature::Schema, Some(schema)) if refers_elsewhere(&schema.to_value()) => {
            Support::InPrompt
        }
        _ => agent.offer().support(feature),
    }
}

/// Fails if `agent` refuses `feature`.
pub fn check_offered(agent: Agent, feature: Feature) -> Result<()> {
    match agent.offer().support(feature) {
        Support::Refused(why) => Err(Failure::usage(format_args!(
            "{} cannot take {}: {why}",
            agent.name(),
            feature.flag()
        ))),
        _ => Ok(()),
    }
}

/// Says that `feature` is emulated, if it is.
pub(super) fn announce(feature: Feature, support: Support, stream: &mut Stream) {
    if support == Support::InPrompt {
        let how = "it is given to the model as text beside the prompt";
        stream.notice(None, Level::Info, format!("{} is emulated: {how}", feature.flag()));
    }
}

impl Emulation {
    /// Refuses what the agent refuses, and takes over what is to be said in words.
    pub fn plan(agent: Agent, options: &mut Options, stream: &mut Stream) -> Result<Self> {
        let mut emulation = Emulation::default();
        // The history can be large, and is never said here.
        let history = std::mem::take(&mut options.history);
        let mut copy = options.clone();
        options.history = history;
        for &feature in Feature::ALL {
            if !is_wanted(feature, options) {
                continue;
            }
            check_offered(agent, feature)?;
            let support = support(agent, feature, options);
            announce(feature, support, stream);
            let (list, source) = match support {
                Support::InPrompt => (&mut emulation.said, &mut *options),
                _ => (&mut emulation.sayable, &mut copy),
            };
            list.extend(take_words(feature, source).map(|words| (feature, words)));
        }
        Ok(emulation)
    }

    /// Says `feature` from now on. False if it was not asked for, or is said already.
    pub fn take_over(&mut self, feature: Feature) -> bool {
        let before = self.said.len();
        self.said.extend(self.sayable.extract_if(.., |(sayable, _)| *sayable == feature));
        self.said.len() > before
    }

    /// `text` with the words around it. A command of the agent's must stay in front.
    pub fn around(&self, text: &str, is_command: bool) -> String {
        let (after, before): (Vec<_>, Vec<_>) =
            self.said.iter().partition(|(feature, _)| is_command || *feature == Feature::Schema);
        let (before, after) =
            (before.iter().map(|(_, words)| &**words), after.iter().map(|(_, words)| &**words));
        before.chain([text]).chain(after).collect::<Vec<_>>().join("\n\n")
    }

    /// The conversation now holds the instructions. The schema is said with every prompt.
    pub fn mark_heard(&mut self) {
        self.said.retain(|(feature, _)| *feature == Feature::Schema);
    }
}
