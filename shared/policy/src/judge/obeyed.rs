//! Writes to what a repository or an agent's hooks below the workspace's top would run.

use super::findings::Denial;
use super::{Judge, Part};
use crate::arg::shorten;
use crate::effect::Access;
use crate::rules::{Matcher, Rule};
use crate::truth::Truth;
use crate::{disk, guards, pattern, repository};

impl Judge<'_, '_> {
    /// A rule that denies writing a repository's `.git/config` covers what that points to as well,
    /// and the presets cover the scripts of hooks. Returns whether the part is refused.
    pub(super) fn screen_obeyed(&mut self, part: Part, path: &str, access: Access) -> bool {
        let rules = self.rules;
        let root = rules.workspace.root();
        let is_hit = |obeyed: &String| {
            disk::is_within(&pattern::comparable(path), &pattern::comparable(obeyed))
                || (access != Access::Write && disk::is_within(obeyed, path))
        };
        for folder in disk::ancestors(path).take_while(|it| disk::is_within(it, root)).skip(1) {
            if self.disk.exists(folder, ".git") {
                let config = disk::join(folder, ".git/config");
                let guards = |rule: &&Rule| {
                    matches!(rule.matcher, Matcher::Write(_)) && rule.names_path(&config)
                };
                if let Some(rule) = rules.hard_stop.iter().chain(&rules.deny).find(guards)
                    && repository::settings_of(folder, rules.workspace.home(), self.disk)
                        .paths
                        .iter()
                        .any(is_hit)
                {
                    let (part, text) = ((part.describe)(), shorten(&rule.text));
                    let reason = format!(
                        "{part} is denied by `{text}`, since git takes programs or settings from there"
                    );
                    self.findings.deny(Denial { truth: Truth::Yes, reason, rule: Some(rule) });
                    return true;
                }
            }
            let Some(guard) = rules.deny.iter().find(|rule| rule.guards_git_folder()) else {
                continue;
            };
            let is_named = |script: &String| {
                let mut allowed = rules
                    .allow
                    .iter()
                    .filter_map(|rule| match &rule.matcher {
                        Matcher::Write(paths) => Some(paths.globs()),
                        _ => None,
                    })
                    .flatten();
                allowed.any(|glob| glob.root == *script)
            };
            let scripts = guards::hook_scripts(folder, self.disk);
            if scripts.iter().any(|script| is_hit(script) && !is_named(script)) {
                let reason = format!("{} is denied: {}", (part.describe)(), guards::HOOK_REASON);
                self.findings.deny(Denial { truth: Truth::Yes, reason, rule: Some(guard) });
                return true;
            }
        }
        false
    }
}
