//! The operating-system boundary: every `unsafe` call of the workspace, behind
//! a safe function that works on Linux and on macOS.

#![allow(unsafe_code)]

pub mod changes;
pub mod confine;
pub mod descriptor;
pub mod memory;
#[cfg(target_os = "linux")]
pub mod on_behalf;
#[cfg(target_os = "linux")]
pub mod probe;
pub mod process;
#[cfg(target_os = "linux")]
pub mod seccomp;
pub mod signal;
pub mod tree;
pub mod wait;
