//! The adapters and the session, driven with no process: by recordings of the real programs, and
//! by frames for what a recording cannot show.

mod acp;
mod claude;
mod codex;
mod gemini;
mod lifecycle;
mod recordings;
mod replay;
mod rig;
mod session;
