//! The filters, each with the real programs that it is for.

mod agents;
mod agents_habits;
mod agents_rig;
mod fan_out;
mod servers;
mod signals;
mod verdicts;
