//! The tools against real programs. Each test is ignored, and `make test-peers` runs them.

mod agents;
mod agents_habits;
mod agents_rig;
mod fan_out;
mod servers;
mod signals;
mod verdicts;
