//! Rules over shell commands, paths, hosts and tools.
//!
//! A [`Policy`] judges a [`Request`] and gives a [`PolicyVerdict`]. Matching has three values: to be
//! allowed, every part of a request must surely match a rule; to be denied, one part that may
//! match is enough. Nothing is written, and the file system is only looked at, to follow links,
//! globs and searches. The one program that is run is `git ls-files`.
//!
//! A command goes through four stages, and each knows nothing of the next. `shell` parses it.
//! `walk`, with what `programs` knows of arguments, turns it into a list of effects. `changes` looks
//! at the whole list, and marks the paths that one effect could redirect for another. `judge` holds the
//! list against the `rules`.
//!
//! ```
//! use hf_policy::{Action, List, Policy, PolicyDecision, Request, Workspace};
//!
//! let mut policy = Policy::new(Workspace::new(".".as_ref())?);
//! policy.add(List::Allow, "run:make *")?;
//! let request = Request { tool: "Bash", cwd: None, action: Action::Run(Some("make && curl example.test")) };
//! assert_eq!(policy.judge(&request).decision, PolicyDecision::Deny);
//! assert!(policy.hard_stop(&request).is_none());
//! # Ok::<(), hf_policy::PolicyError>(())
//! ```

mod analysis;
mod arg;
mod changes;
mod disk;
mod effect;
mod error;
mod file;
mod flags;
mod guards;
mod handover;
mod judge;
mod naming;
mod path_query;
mod pattern;
mod policy;
mod presets;
mod print;
mod programs;
mod repository;
mod request;
mod rules;
mod scripts;
mod search;
mod secret;
mod shell;
mod truth;
mod variables;
mod view;
mod walk;
mod warnings;
mod workspace;

pub use disk::Disk;
pub use error::PolicyError;
/// `--allow`, `--ask`, `--deny`, `--policy`, `--preset` and `-C`, to flatten into a tool's flags.
pub use flags::RuleFlags;
pub use hf_events::Cause;
pub use naming::{FileAccess, WriteScope};
pub use path_query::{PathQuery, WriteRefusal};
pub use pattern::{NamePattern, escape_path, fold};
pub use policy::Policy;
pub use presets::PRESETS;
pub use programs::system_program;
pub use repository::{is_repository, tracked};
pub use request::{Action, Judgement, PolicyDecision, PolicyVerdict, Request};
pub use rules::host::{HostPattern, address_of, canonical_host};
pub use rules::path::{Glob, Part};
pub use rules::{AssumedSandbox, List, Origin, Protect};
pub use secret::Secret;
pub use view::{HostRule, PathRule};
pub use workspace::Workspace;
