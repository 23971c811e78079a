//! The records, one in each file.

mod claude;
mod codex;
mod copilot;
mod gemini;
mod kimi;
mod opencode;
mod pi;
mod qwen;
mod vibe;

pub use claude::CLAUDE;
pub use codex::CODEX;
pub use copilot::COPILOT;
pub use gemini::GEMINI;
pub use kimi::KIMI;
pub use opencode::OPENCODE;
pub use pi::PI;
pub use qwen::QWEN;
pub use vibe::VIBE;

/// Every agent, in the manual's order.
pub static ALL: &[&crate::Agent] =
    &[&CODEX, &CLAUDE, &GEMINI, &OPENCODE, &QWEN, &COPILOT, &KIMI, &VIBE, &PI];
