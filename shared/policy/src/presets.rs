//! The built-in policies, and recognising them in a policy that a release printed.

use std::collections::BTreeSet;

use crate::error::PolicyError;
use crate::guards::{GIT_REASON, PATH_REASON};
use crate::policy::Policy;
use crate::rules::{GIT_FOLDER_RULE, List, Origin, RuleSource};

/// The names of the presets. Each holds the one before it.
pub const PRESETS: [&str; 3] = ["read-only", "edit", "work"];

const NAMES_IN_A_RULE: usize = 6;
/// Where Claude Code checks out the branches that it works on.
const WORKTREES: &str = ".claude/worktrees";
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
    match name {
        "read-only" => allow_bookkeeping(policy)?,
        "edit" => deny_agents_settings(policy)?,
        _ => {}
    }
    merge_tables(policy, name == "edit", name == "work")
}

fn allow_bookkeeping(policy: &mut Policy) -> Result<(), PolicyError> {
    // Braces keep a rule from a call of the same name that runs, reads, writes or fetches.
    let groups = hf_agents::ALL.iter().flat_map(|agent| agent.bookkeeping.chunks(NAMES_IN_A_RULE));
    for names in groups {
        let twin = names.first().filter(|_| names.len() == 1);
        let names = Vec::from_iter(names.iter().chain(twin).copied());
        policy.add(List::Allow, &format!("tool:{{{}}}", names.join(",")))?;
    }
    Ok(())
}

fn deny_agents_settings(policy: &mut Policy) -> Result<(), PolicyError> {
    let globs: BTreeSet<&str> = hf_agents::ALL.iter().flat_map(|it| it.obeyed).copied().collect();
    for glob in globs {
        let rule = |text: String, except| RuleSource {
            reason: Some(SETTINGS_REASON.into()),
            origin: Origin::Preset,
            except,
            ..RuleSource::new(text)
        };
        // An agent may keep its worktrees among its settings. Each has settings of its own.
        let folder =
            glob.strip_suffix("/**").filter(|folder| WORKTREES.starts_with(&format!("{folder}/")));
        let except = Vec::from_iter(folder.map(|_| format!("write:**/{WORKTREES}/**")));
        policy.rules.add(List::Deny, rule(format!("write:**/{glob}"), except))?;
        if folder.is_some() {
            policy
                .rules
                .add(List::Deny, rule(format!("write:**/{WORKTREES}/**/{glob}"), Vec::new()))?;
        }
    }
    Ok(())
}

impl Policy {
    /// Whether it holds a preset, by name or as it is printed. Each holds `read-only`.
    pub fn has_preset(&self) -> bool {
        let has = |text: &&str| self.rules.allow.iter().any(|rule| rule.text == *text);
        self.rules.has_guards() || ["read:**", "checked:git check-ignore *"].iter().all(has)
    }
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
