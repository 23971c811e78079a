//! Starts child processes, and makes sure that they end.
