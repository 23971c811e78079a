//! What a tool call of Claude Code, Codex or Gemini CLI acts on.
//!
//! An agent describes a call by a tool's name and its input, both in its stream and to a hook.
//! `agent-pipe` and `policy-hook` turn that pair into a [`Subject`] here, so that one policy
//! gives one verdict in both. What the input does not plainly say is left out, and no rule allows
//! a call whose subject is missing.
//!
//! ```
//! use hf_base::Json;
//! use hf_events::ToolKind;
//!
//! let subject = hf_calls::claude("Edit", Json::parse(r#"{"file_path":"a.rs"}"#)?);
//! assert_eq!((subject.kind, subject.paths), (ToolKind::Write, vec!["a.rs".to_owned()]));
//! # Ok::<(), hf_base::Failure>(())
//! ```

mod address;
mod patch;
mod search;
mod subject;
mod tools;

pub use address::only_address;
pub use patch::patch_paths;
pub use search::{ContentSearch, content_search, search_paths};
pub use subject::Subject;
pub use tools::{claude, codex, gemini, leaves_sandbox, mcp_tool, without_namespace};
