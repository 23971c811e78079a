//! The tools against real programs. Each test is ignored, and `make test-peers` runs them.

mod agents;
mod filters;
mod gate;
mod hooks;
mod native;
mod options;
mod readme;
mod sandbox;
mod servers;
mod session;
mod task;
