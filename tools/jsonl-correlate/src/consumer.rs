//! The part of the tool that its two forms do differently.

use std::ops::ControlFlow;

use hf_base::{Output, Record, Records, Result};

/// What is done with the records: pairing them all, or waiting for one reply.
pub trait Consumer {
    fn take(&mut self, record: Result<Record<'_>>, out: &mut Output) -> Result<ControlFlow<()>>;

    /// A chance to drop buffered records that cannot matter, before they are read.
    fn skip(&mut self, _records: &mut Records) {}

    /// Whether a gap in the pages may be read past.
    fn survives_gaps(&self) -> bool {
        false
    }
}
