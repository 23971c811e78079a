//! The gate and the readers of events, beside real programs.

mod own_logs;
mod terminal;
