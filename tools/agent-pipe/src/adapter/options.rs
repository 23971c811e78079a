//! What the user wants of the agent.

use hf_events::{LeavingSandbox, Raw};
use hf_mcp_config::Transport;
use serde_json::Value;

/// How the agent is to be set up.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The working directory, as an absolute path.
    pub cwd: String,
    /// The first word of COMMAND, or the agent's usual program.
    pub program: String,
    /// COMMAND, after its program.
    pub words: Vec<String>,
    pub model: Option<String>,
    pub resume: Option<String>,
    /// The conversation to start from, as OpenAI messages.
    pub history: Vec<Value>,
    /// Make the agent ask about every call that it can.
    pub ask_always: bool,
    pub skip_permissions: bool,
    pub trust_workspace: bool,
    /// Let the agent act on a leading `/` and on `@file`.
    pub expand: bool,
    /// The mode of the agent's own sandbox.
    pub sandbox: Option<String>,
    /// The agent runs inside our sandbox.
    pub confined: bool,
    /// Text to add to the system prompt.
    pub system_prompt: Option<String>,
    /// `low`, `medium`, `high`, or the agent's own word.
    pub effort: Option<String>,
    /// More folders to work in, as absolute paths.
    pub add_dirs: Vec<String>,
    /// These may hold secrets, so they never go into an argument.
    pub mcp_servers: Vec<McpServer>,
    /// The JSON Schema that the answer must fit.
    pub schema: Option<Raw>,
    pub session_mode: Option<String>,
    /// The way to authenticate.
    pub auth: Option<String>,
    /// What the gate says to a call that would leave the agent's own sandbox.
    pub leaving_sandbox: LeavingSandbox,
    pub limits: Limits,
}

/// The budgets that an agent can hold to itself. The session still counts them, and ends the run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// How many tool calls may run.
    pub steps: Option<u64>,
    /// In US dollars.
    pub cost: Option<f64>,
}

/// A server of `--mcp-config`, with its variables expanded.
#[derive(Clone, Debug, PartialEq)]
pub struct McpServer {
    /// Letters, digits, `_` and `-`.
    pub name: String,
    pub transport: Transport,
}

/// One message for the agent.
#[derive(Clone, Copy, Debug)]
pub struct Prompt<'a> {
    pub text: &'a str,
    pub images: &'a [Image],
}

/// An image whose format has been recognised.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    /// Its absolute path. Empty if it came inside a control line.
    pub path: String,
    pub media_type: &'static str,
    pub base64: String,
}

impl Image {
    /// The image as a `data:` URL.
    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}
