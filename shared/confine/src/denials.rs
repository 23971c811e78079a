//! Why the sandbox refused a path or a host, in the terms of a gate's verdict.

use hf_policy::{Cause, Origin, PolicyDecision, PolicyVerdict, WriteRefusal};
use hf_proxy::Refusal;

use crate::plan::Plan;
use crate::report::Denial;

fn verdict(cause: Cause, rule: Option<&str>, reason: impl ToString) -> PolicyVerdict {
    let (reason, rule) = (reason.to_string(), rule.map(str::to_owned));
    PolicyVerdict { decision: PolicyDecision::Deny, reason, rule, cause }
}

impl Plan {
    /// The verdict that `denial` amounts to. Its cause is the default if a narrow rule is all that
    /// is lacking, and it is protected if such a rule would give away secrets or a whole home.
    pub fn path_verdict(&self, Denial { path, writes }: &Denial) -> PolicyVerdict {
        let rules = self.policy.path_query();
        let is_builtin = |text: &str| {
            self.policy.path_rules().any(|it| it.text == text && it.origin == Origin::Untracked)
        };
        let hiding = path.ancestors().find_map(|it| rules.hidden(it, it != path || it.is_dir()));
        if let Some(rule) = hiding.filter(|rule| !is_builtin(rule)) {
            return verdict(Cause::Rule, Some(rule), format_args!("denied by `{rule}`"));
        }
        match rules.unwritable(path).filter(|_| *writes) {
            Some(ref why @ WriteRefusal::Rule { ref text, .. }) => {
                return verdict(Cause::Rule, Some(text), why);
            }
            Some(why @ WriteRefusal::Protected(_)) => return verdict(Cause::Protected, None, why),
            Some(WriteRefusal::NotAllowed) | None => {}
        }
        let around = &self.around;
        let mut private = self.closed_stores.iter().chain(&around.held).chain(&around.run_folders);
        let holds_secrets = |store: &std::path::PathBuf| {
            path.starts_with(store) || (store.starts_with(path) && store.exists())
        };
        if private.any(holds_secrets) || around.homes.iter().any(|home| home.starts_with(path)) {
            verdict(Cause::Protected, None, "secrets are kept there")
        } else if *writes {
            verdict(Cause::Default, None, WriteRefusal::NotAllowed)
        } else {
            verdict(Cause::Default, None, "it is hidden, and no rule names it")
        }
    }

    /// The verdict that `refusal` amounts to.
    pub fn host_verdict(&self, refusal: &Refusal) -> PolicyVerdict {
        let rule = refusal.denying_rule();
        verdict(if rule.is_some() { Cause::Rule } else { Cause::Default }, rule, refusal)
    }
}
