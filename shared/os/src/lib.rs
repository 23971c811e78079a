//! The operating-system boundary: every `unsafe` call of the workspace, behind
//! a safe function that works on Linux and on macOS.

#![allow(unsafe_code)]

pub mod changes;
pub mod descriptor;
pub mod process;
pub mod signal;
pub mod tree;
