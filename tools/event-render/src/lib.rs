//! Show an agent event stream as readable text.
