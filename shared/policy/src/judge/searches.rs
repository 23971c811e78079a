//! Recursive searches against the rules that deny or ask about reading.

use super::Judge;
use super::findings::Denial;
use crate::arg::shorten;
use crate::disk;
use crate::rules::{List, Matcher};
use crate::search::{MAX_SEARCHED, Search, TooLarge};
use crate::truth::Truth;

impl Judge<'_, '_> {
    /// A search of the resolved `folder`, which a command in `from` spells as `text`.
    pub(super) fn search(&mut self, search: &Search, text: &str, folder: &str, from: &str) {
        let rules = self.rules;
        for lists in [[List::HardStop, List::Deny].as_slice(), &[List::Ask]] {
            let listed = lists.iter().flat_map(|list| rules.of([*list]));
            // In a sandbox the search runs, and the file is not there for it.
            let in_reach = listed.filter(|(list, rule)| {
                matches!(&rule.matcher, Matcher::Read(paths) if search.follows_links || paths.may_match_under(folder))
                    && !self.kernel_enforces(*list, rule)
            });
            let in_reach: Vec<_> = in_reach.map(|(_, rule)| rule).collect();
            let Some(&first) = in_reach.first() else { continue };
            let rule_for = |path: &str| in_reach.iter().copied().find(|rule| rule.names_path(path));
            let found =
                search.first_denied(folder, from, self.disk, |path| rule_for(path).is_some());
            let searching = format!("searching `{}`", shorten(text));
            let (truth, rule, part, remedy) = match found {
                Ok(None) => continue,
                Ok(Some(file)) => {
                    let shown = disk::under(&file, rules.workspace.root()).unwrap_or(&file);
                    let part = format!("{searching} would read `{}`, which", shorten(shown));
                    (Truth::Yes, rule_for(&file).unwrap_or(first), part, search.remedy(&file, from))
                }
                Err(TooLarge) => {
                    let part =
                        format!("{searching}, with over {MAX_SEARCHED} entries, may read what");
                    (Truth::Maybe, first, part, "search a smaller folder".into())
                }
            };
            if lists == [List::Ask] {
                self.findings.ask(rule, || part);
            } else {
                let reason = format!("{part} is denied by `{}`; {remedy}", shorten(&rule.text));
                return self.findings.deny(Denial { truth, reason, rule: Some(rule) });
            }
        }
    }
}
