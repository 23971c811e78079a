//! `policy-exec` with real programs: toolchains inside the sandbox, srt, and older kernels.

#![cfg(target_os = "linux")]

#[allow(dead_code)]
#[path = "../../offline/policy_exec/site.rs"]
mod site;
#[allow(dead_code)]
#[path = "../../offline/policy_exec/table.rs"]
mod table;

mod company;
mod other_path;
mod published;
mod srt;
mod systems;
mod toolchains;
mod work;
