//! The agents that are known. Each file is data, and none has logic.

mod claude_bridge;
mod codex_bridge;
pub mod copilot;
mod gemini;
pub mod kimi;
pub mod opencode;
mod pi_bridge;
pub mod qwen;
pub mod vibe;

use std::path::Path;

use super::profile::Profile;

static ALL: &[&Profile] = &[
    &claude_bridge::PROFILE,
    &codex_bridge::PROFILE,
    &copilot::PROFILE,
    &gemini::PROFILE,
    &kimi::PROFILE,
    &opencode::PROFILE,
    &pi_bridge::PROFILE,
    &qwen::PROFILE,
    &vibe::PROFILE,
];

/// The profile of the agent whose program this is, in any folder.
pub fn by_program(program: &str) -> Option<&'static Profile> {
    let name = Path::new(program).file_name()?;
    ALL.iter().copied().find(|profile| name == profile.program)
}

/// The profile of the agent that gives this name in its handshake.
pub fn by_agent_name(name: &str) -> Option<&'static Profile> {
    ALL.iter().copied().find(|profile| name == profile.agent_name)
}
