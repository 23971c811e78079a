//! The built-in policies, and recognising them in a policy that a release printed.

use crate::error::PolicyError;
use crate::guards::{GIT_REASON, PATH_REASON};
use crate::policy::Policy;
use crate::rules::{GIT_FOLDER_RULE, Origin, RuleSource};

/// The names of the presets. Each holds the one before it.
pub const PRESETS: [&str; 3] = ["read-only", "edit", "work"];

const SETTINGS_REASON: &str = "An agent may not change its own settings.";

/// Merges the preset `name`.
pub fn merge(policy: &mut Policy, name: &str) -> Result<(), PolicyError> {
    let text = match name {
        "read-only" => include_str!("../presets/read-only.toml"),
        "edit" => include_str!("../presets/edit.toml"),
        "work" => include_str!("../presets/work.toml"),
        _ => {
            let why = format!("no preset `{name}`; there are read-only, edit and work");
            return Err(PolicyError(why));
        }
    };
    policy.merge_text(name, text)?;
    merge_tables(policy, name == "edit", name == "work")
}

/// Adds to a release's printout of `edit`, or of `work`, the denials that those have gained.
pub fn complete_printout(policy: &mut Policy, is_work: bool) -> Result<(), PolicyError> {
    merge_tables(policy, true, is_work)
}

fn merge_tables(policy: &mut Policy, obeyed: bool, hidden: bool) -> Result<(), PolicyError> {
    if obeyed {
        policy.merge_text("obeyed", include_str!("../presets/obeyed.toml"))?;
    }
    if hidden {
        policy.merge_text("hidden", include_str!("../presets/hidden.toml"))?;
    }
    Ok(())
}

/// The releases printed a preset's deny rule with no `builtin`, so its reason has to tell. Gives
/// such a rule its origin, and returns whether it is the guard on `.git`.
pub fn recognise_printed(rule: &mut RuleSource) -> bool {
    if rule.origin != Origin::User || !rule.except.is_empty() || !rule.text.starts_with("write:") {
        return false;
    }
    (rule.origin, rule.is_derived) = match rule.reason.as_deref() {
        Some("Use git itself to change the repository.") if rule.text == GIT_FOLDER_RULE => {
            rule.origin = Origin::Git;
            return true;
        }
        Some(SETTINGS_REASON) => (Origin::Preset, false),
        Some(GIT_REASON) => (Origin::Git, true),
        Some(PATH_REASON) => (Origin::Preset, true),
        _ => return false,
    };
    false
}
