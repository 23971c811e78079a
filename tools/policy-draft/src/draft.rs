//! The policy that is printed: the given rules, the new ones, and comments.

use std::collections::HashMap;

use hf_base::{Failure, Result, text};
use hf_policy::{List, Policy, RuleFlags};

/// A policy in the making.
pub struct Draft {
    /// Kept by name, so that the draft stays short and follows later releases of them.
    presets: Vec<String>,
    /// Everything but the presets.
    policy: Policy,
    /// The comment beside a rule, by its list and its text.
    comments: HashMap<(List, String), String>,
    /// What the input called for, and the draft does not have.
    notes: Vec<String>,
}

impl Draft {
    /// Starts from the rules of the command line.
    pub fn new(rules: &RuleFlags) -> Result<Self> {
        let policy = RuleFlags { preset: Vec::new(), ..rules.clone() }.load()?;
        Ok(Draft {
            presets: rules.preset.clone(),
            policy,
            comments: HashMap::new(),
            notes: Vec::new(),
        })
    }

    /// The rules so far, presets included.
    pub fn whole(&self) -> Result<Policy> {
        let mut whole = self.policy.clone();
        self.presets.iter().try_for_each(|name| whole.add_preset(name)).map_err(Failure::usage)?;
        Ok(whole)
    }

    /// The rules so far, without the presets.
    pub fn policy(&mut self) -> &mut Policy {
        &mut self.policy
    }

    /// Fails with the reason why `rule` is no rule.
    pub fn add(&mut self, list: List, rule: &str, comment: &str) -> Result<(), String> {
        self.policy.add(list, rule).map_err(|error| error.to_string())?;
        self.comments.entry((list, rule.to_owned())).or_insert_with(|| comment.to_owned());
        Ok(())
    }

    /// Records something that is left out.
    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    /// What is left out, in the order that it was found.
    pub fn notes(&self) -> impl Iterator<Item = &String> {
        self.notes.iter()
    }

    /// Comments hold a model's words, so each is kept to its line.
    pub fn to_toml(&self) -> String {
        let mut toml =
            String::from("# Drafted by policy-draft. Read each rule before you use it.\n");
        toml.extend(self.notes.iter().map(|note| format!("# {}\n", text::one_line(note))));
        toml.push('\n');
        let comment = |list, rule: &str| self.comments.get(&(list, rule.to_owned())).cloned();
        toml + &self.policy.to_commented_toml(&self.presets, comment)
    }
}
