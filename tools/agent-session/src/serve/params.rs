//! What an ACP client asks for, and the same in the terms of harness mode.
//!
//! What we have not declared is refused, and never dropped.

use std::path::PathBuf;

use hf_base::Json;
use hf_events::{Control, ImageSource};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::rpc::RpcError;

/// The version of ACP that is spoken.
const PROTOCOL_VERSION: u32 = 1;

/// The `params` of `session/new`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NewSession {
    pub cwd: PathBuf,
    #[serde(default)]
    mcp_servers: Vec<McpServer>,
    additional_directories: Option<Vec<Value>>,
    system_prompt: Option<Value>,
}

#[derive(Deserialize)]
struct McpServer {
    name: String,
    /// Missing for the transports other than stdio.
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: Vec<Variable>,
}

#[derive(Deserialize)]
struct Variable {
    name: String,
    value: String,
}

/// The `params` of a method that only names a session.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InSession {
    pub session_id: String,
}

/// The `params` of `session/prompt`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PromptParams {
    pub session_id: String,
    prompt: Vec<Block>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text { text: String },
    Image { data: String },
    ResourceLink { uri: String },
    Resource { resource: Resource },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resource {
    uri: String,
    text: Option<String>,
    blob: Option<String>,
    mime_type: Option<String>,
}

/// Reads the `params` of a frame.
pub fn read<T: DeserializeOwned>(params: Option<Json<'_>>) -> Result<T, RpcError> {
    let params = params.filter(|params| params.is_object());
    let params = params.ok_or_else(|| RpcError::invalid("params must be an object"))?;
    serde_json::from_str(&hf_base::json::mended(params.raw())).map_err(RpcError::invalid)
}

/// The result of `initialize`.
pub fn introduction() -> Value {
    json!({
        "protocolVersion": PROTOCOL_VERSION,
        "agentInfo": {"name": crate::flags::TOOL, "version": env!("CARGO_PKG_VERSION")},
        "agentCapabilities": {
            "loadSession": false,
            "promptCapabilities": {"image": true, "audio": false, "embeddedContext": true},
            "mcpCapabilities": {"http": false, "sse": false},
            "sessionCapabilities": {"close": {}},
        },
        "authMethods": [],
    })
}

impl NewSession {
    /// Fails on what cannot be honoured.
    pub fn check(&self) -> Result<(), RpcError> {
        if !self.cwd.is_absolute() || !self.cwd.is_dir() {
            return Err(RpcError::invalid(format_args!(
                "cwd is not the absolute path of a folder: {}",
                self.cwd.display()
            )));
        }
        if self.additional_directories.as_ref().is_some_and(|folders| !folders.is_empty()) {
            return Err(RpcError::invalid(
                "additionalDirectories is not supported; give AGENT --add-dir",
            ));
        }
        if self.system_prompt.is_some() {
            return Err(RpcError::invalid(
                "systemPrompt is not supported; give AGENT --append-system-prompt",
            ));
        }
        Ok(())
    }

    /// The client's MCP servers as a file for `--mcp-config`, if it has any.
    pub fn mcp_config(&self) -> Result<Option<String>, RpcError> {
        // In that file `${NAME}` would stand for a variable.
        let literal = |text: &String| Value::from(text.replace("${", "$${"));
        let mut servers = Map::new();
        for McpServer { name, command, args, env } in &self.mcp_servers {
            let command = command.as_ref().ok_or_else(|| {
                RpcError::invalid(format_args!(
                    "the MCP server {name} has no command, and only stdio is supported"
                ))
            })?;
            let args: Vec<Value> = args.iter().map(literal).collect();
            let env: Map<_, _> =
                env.iter().map(|entry| (entry.name.clone(), literal(&entry.value))).collect();
            let server = json!({"command": literal(command), "args": args, "env": env});
            if servers.insert(name.clone(), server).is_some() {
                return Err(RpcError::invalid(format_args!("two MCP servers are called {name}")));
            }
        }
        Ok((!servers.is_empty()).then(|| json!({"mcpServers": servers}).to_string()))
    }
}

impl PromptParams {
    /// The prompt as one text with its images. A link stands where it was, as its URI, and the
    /// text of a resource follows at the end.
    pub fn into_control(self) -> Result<Control, RpcError> {
        let (mut text, mut attachments, mut images) = (String::new(), String::new(), Vec::new());
        for block in self.prompt {
            let piece = match block {
                Block::Text { text } => text,
                Block::ResourceLink { uri } => uri,
                Block::Image { data } => {
                    images.push(ImageSource::Inline { data });
                    continue;
                }
                Block::Resource { resource: Resource { uri, text: Some(content), .. } } => {
                    attachments +=
                        &format!("\n\n<context uri={}>\n{content}\n</context>", Value::from(&*uri));
                    uri
                }
                Block::Resource {
                    resource: Resource { uri, blob: Some(data), mime_type: Some(kind), .. },
                } if kind.starts_with("image/") => {
                    images.push(ImageSource::Inline { data });
                    uri
                }
                Block::Resource { resource } => {
                    return Err(RpcError::invalid(format_args!(
                        "{} is neither text nor an image",
                        resource.uri
                    )));
                }
            };
            let is_apart = text.is_empty()
                || text.ends_with(char::is_whitespace)
                || piece.starts_with(char::is_whitespace);
            text.extend([if is_apart { "" } else { "\n" }, &piece]);
        }
        match (text.trim().is_empty(), images.is_empty()) {
            (true, true) => Err(RpcError::invalid("the prompt is empty")),
            // A control line needs text.
            (true, false) => Ok(Control::Prompt { text: "[image]".into(), images }),
            (false, _) => Ok(Control::Prompt { text: text + &attachments, images }),
        }
    }
}
