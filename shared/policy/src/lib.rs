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
mod error;
mod file;
mod flags;
mod judge;
mod pattern;
mod policy;
mod presets;
mod programs;
mod request;
mod rules;
mod shell;
mod view;
mod walk;
mod workspace;

pub use disk::Disk;
pub use error::Error;
/// `--allow`, `--ask`, `--deny`, `--policy`, `--preset` and `-C`, to flatten into a tool's flags.
pub use flags::RuleFlags;
pub use pattern::escape_path;
pub use policy::Policy;
pub use programs::system_program;
pub use request::{Action, Decision, Judgement, Request, Verdict};
pub use rules::host::{HostPattern, canonical_host};
pub use rules::path::Shape;
pub use rules::{List, Protect, Walls};
pub use view::{HostRule, PathRule};
pub use workspace::Workspace;

/// The names of the presets, in the form that callers had before [`RuleFlags`].
pub const PRESETS: [(&str, ()); 3] = [("read-only", ()), ("edit", ()), ("work", ())];
