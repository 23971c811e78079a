//! The agent event stream, control lines and verdicts.
