//! The gate: an agent's events go in, and one verdict for each permission request comes out.
//!
//! A [`Protocol`] says what each line means, a [`Judge`] holds a call against the policy, and the
//! [`AuditFile`] records a verdict before it is sent. A [`Gate`] joins these to the response FIFO and
//! passes the events on. What the policy leaves open becomes a [`Question`], and how that is asked
//! is up to the host. A [`GatedAgent`] is a gate together with the process that it started.
//!
//! Nothing here blocks, apart from the start and the end of an agent: a host calls `watch`, waits
//! in its own `Poll`, and calls `pump`.

mod agent;
mod audit;
mod closing;
mod fifo;
mod flags;
mod gate;
mod hand_over;
mod judge;
mod protocol;
mod question;
mod recorded;
mod requests;
mod spelling;
mod unasked;
mod words;

pub use agent::{GatedAgent, GatedAgentSetup};
pub use audit::AuditFile;
pub use closing::denied;
pub use fifo::FifoWriter;
pub use flags::GateFlags;
pub use gate::Gate;
pub use hand_over::{GATE_FLAG, GATE_VARIABLE, HandOver, HandOverReply, Hosting, SandboxOrder};
pub use hf_events::By;
pub use judge::{Judge, request};
pub use protocol::{ForeignFormat, GateLine, LineMeaning, Protocol};
pub use question::{Answer, PROMPT, Question, wording};
pub use recorded::read_recorded;
pub use unasked::Unasked;
pub use words::AgentCommand;
