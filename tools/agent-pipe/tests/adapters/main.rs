//! The adapters and the session, driven with no process: by recordings of the real programs, and
//! by frames for what a recording cannot show.

mod acp;
mod acp_options;
mod acp_profiles;
mod claude;
mod codex;
mod gemini;
mod lifecycle;
mod native_flags;
mod pi;
mod recordings;
mod replay;
mod rig;
mod session;
