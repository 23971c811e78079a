//! `policy-exec`, against canaries and servers that each test makes for itself.

#![cfg(target_os = "linux")]

mod agents;
mod appearing;
mod held;
mod inside;
mod logins;
mod ordinary;
mod partial;
mod plan;
mod process;
mod proxy;
mod rules;
mod site;
mod supervised;
mod table;
mod terminal;
mod ways_out;
