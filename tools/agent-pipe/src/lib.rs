//! Run Codex, Claude Code, Gemini or an ACP agent as one event stream.
