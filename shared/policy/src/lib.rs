//! Rules over shell commands, paths, hosts and tools.
//!
//! A [`Policy`] judges a [`Request`] and gives a [`Verdict`]. Matching has three values: to be
//! allowed, every part of a request must surely match a rule; to be denied, one part that may
//! match is enough. Nothing is run or written, and the file system is only looked at, to follow
//! links and globs.
//!
//! ```
//! use hf_policy::{Action, Decision, List, Policy, Request, Workspace};
//!
//! let mut policy = Policy::new(Workspace::new(".".as_ref())?);
//! policy.add(List::Allow, "run:make *")?;
//! let request = Request { tool: "Bash", cwd: None, action: Action::Run(Some("make && curl example.test")) };
//! assert_eq!(policy.judge(&request).decision, Decision::Deny);
//! assert!(policy.hard_stop(&request).is_none());
//! # Ok::<(), hf_policy::Error>(())
//! ```

mod arg;
mod disk;
mod file;
mod judge;
mod pattern;
mod policy;
mod programs;
mod request;
mod rules;
mod shell;
mod walk;

pub use disk::Disk;
pub use file::PRESETS;
pub use policy::{Error, List, Policy, Protect, Workspace};
pub use programs::system_program;
pub use request::{Action, Decision, Request, Verdict};
