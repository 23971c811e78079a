//! Files against `read:` and `write:` rules, and against the protected files.

use super::findings::{Denial, Lack};
use super::{Judge, Part, Screened, advice};
use crate::arg::{ArgForm, base_name, shorten};
use crate::disk::{self, Resolved};
use crate::effect::{Access, Touch, When};
use crate::pattern;
use crate::rules::path::PathGlobs;
use crate::rules::{List, Matcher, Origin, Protect, Protected, Rule};
use crate::search::{self, Search};
use crate::truth::Truth;

const REFUSING: [List; 3] = [List::HardStop, List::Deny, List::Ask];
const WRITE_IN_FULL: &str = "write the path out in full";
const NAME_THE_FILES: &str = "name the files themselves";

/// One access, and whether it needs an allow rule of its own.
#[derive(Clone, Copy)]
struct Use<'s> {
    access: Access,
    needs_rule: bool,
    search: Option<&'s Search>,
    /// Where the command runs, if that is known.
    directory: Option<&'s str>,
}

impl Use<'_> {
    /// The patterns of a rule that is about this kind of access.
    fn paths(self, matcher: &Matcher) -> Option<&PathGlobs> {
        match matcher {
            Matcher::Read(paths) if !self.access.writes() => Some(paths),
            Matcher::Write(paths) if self.access.writes() || self.access == Access::Mention => {
                Some(paths)
            }
            _ => None,
        }
    }

    fn describe(self, path: &str) -> String {
        let verb = match self.access {
            Access::Prune => "deleting under",
            access if access.is_mention() => "the argument",
            access if access.writes() => "writing",
            _ => "reading",
        };
        format!("{verb} `{}`", shorten(path))
    }

    fn part<'p>(self, describe: &'p dyn Fn() -> String) -> Part<'p> {
        Part { is_certain: !self.access.is_mention(), ..Part::new(describe) }
    }
}

impl Judge<'_, '_> {
    pub(super) fn touch(&mut self, touch: &Touch) {
        let (access, text) = (touch.access, &*touch.path.text);
        let needs_rule = !access.is_mention() && self.needs_rule(touch.by);
        let (search, directory) = (touch.search.as_deref(), touch.from.as_deref());
        let used = Use { access, needs_rule, search, directory };
        if access == Access::Enter
            || touch.when == When::Never
            || !(used.needs_rule || self.guards(used))
        {
            return;
        }
        match (touch.path.form, touch.start()) {
            (ArgForm::Stream, _) => return,
            (ArgForm::Literal, _) if is_free(text, access) => return,
            _ if text.len() >= disk::MAX_PATH => return self.unknown_path(text, used),
            (ArgForm::Literal, Some(from)) => self.literal_path(text, from, used),
            (ArgForm::Glob, Some(from)) => self.glob(text, from, used),
            (ArgForm::Found { links }, Some(from)) if !access.writes() => {
                self.found_under(text, from, links, used)
            }
            (ArgForm::Found { .. }, _) => return self.unknown_path("{}", used),
            (ArgForm::Literal | ArgForm::Glob, None) if access.is_mention() => {
                return self.mentioned_name(text, used);
            }
            _ => return self.unknown_path(text, used),
        }
        if touch.in_doubt {
            let describe = || {
                used.describe(text)
                    + ", which a move, removal or link in the same command could redirect,"
            };
            self.anywhere(&describe, "make that change in a command of its own", used);
        }
    }

    /// Whether any rule or protected file could refuse this kind of access.
    fn guards(&self, used: Use) -> bool {
        let protected = &self.rules.protected;
        self.rules.of(REFUSING).any(|(_, rule)| used.paths(&rule.matcher).is_some())
            || (used.access.writes() && !protected.is_empty())
            || (used.access == Access::Mention
                && protected.iter().any(|file| file.from == Protect::PossibleWrites))
    }

    fn glob(&mut self, glob: &str, from: &str, used: Use) {
        let Some(paths) = self.disk.expand(from, glob) else {
            return self.unknown_path(glob, used);
        };
        let spelled = disk::join(&pattern::escape(from), glob);
        let describe = || used.describe(glob);
        self.screen(used.part(&describe).if_unsure(NAME_THE_FILES), |rule, _| {
            // A name that is denied for writing wherever it is cannot be made first, so `rm *`
            // meets it only if it is there now.
            let loosely = matches!(rule.matcher, Matcher::Read(_));
            Truth::maybe(
                used.paths(&rule.matcher).is_some_and(|it| it.may_match_glob(&spelled, loosely)),
            )
        });
        paths.iter().for_each(|path| self.literal_path(path, from, used));
    }

    fn literal_path(&mut self, text: &str, from: &str, used: Use) {
        let access = used.access;
        let Some(real) = self.disk.resolve(from, text) else {
            return self.unknown_path(text, used);
        };
        let spelled = disk::join(from, text);
        // `rm`, `mv` and `sed -i` act on a link itself, so its own place counts too.
        let link = if spelled == real.path { None } else { self.disk.entry_of(from, text) };
        let link = link.filter(|link| *link != real.path);
        let root = self.rules.workspace.root();
        let describe = || match spelled == real.path && (text.starts_with('/') || from == root) {
            true => used.describe(text),
            false => format!("{} (which leads to `{}`)", used.describe(text), shorten(&real.path)),
        };
        // `test` in `cargo test` is no file, however wide a rule is.
        let mere_word = access.is_mention() && !real.exists && !text.contains(['/', '.']);
        let part = used.part(&describe).if_unsure(NAME_THE_FILES);
        let rules = self.rules;
        let exact = rules.sandbox.as_ref().map_or(&[][..], |sandbox| &sandbox.exact);
        let asks = |rule: &Rule| rules.ask.iter().any(|it| std::ptr::eq(it, rule));
        let screened = self.screen(part, |rule, disk| match used.paths(&rule.matcher) {
            Some(paths) if mere_word && !paths.ends_in_a_name() => Truth::No,
            Some(_) if real.is_directory && rule.origin == Origin::Untracked => Truth::No,
            Some(_)
                if rule.names_path(&real.path)
                    || (spelled != real.path && rule.names_path(&spelled))
                    || link.as_ref().is_some_and(|link| rule.names_path(link)) =>
            {
                Truth::Yes
            }
            // The kernel stops it anyway, so the tree need not be searched.
            Some(_) if exact.iter().any(|(_, text)| *text == rule.text) && !asks(rule) => Truth::No,
            Some(paths) => Truth::maybe(reaches_under(rule, paths, &real, access, disk)),
            None => Truth::No,
        });
        let is_refused = matches!(screened, Screened::Denied(_))
            || self.screen_protected(part, |file| reach(file, &real, access))
            || (access.writes() && self.screen_obeyed(part, &real.path, access));
        if let Some(search) = used.search.filter(|_| real.is_directory && !is_refused) {
            match used.directory {
                Some(directory) => self.search(search, text, &real.path, directory),
                // Its globs start in a folder that we do not know, so they may pick any file.
                None if !search.globs.is_empty() => {
                    let all = Search { follows_links: search.follows_links, ..Search::default() };
                    self.search(&all, text, &real.path, from)
                }
                None => self.search(search, text, &real.path, from),
            }
        }
        if is_refused || !used.needs_rule {
            return;
        }
        if screened == Screened::Passed {
            self.allow_path(&describe, &real, used);
            if let Some(path) = link
                && access.writes()
            {
                let link = Resolved { path, exists: true, is_directory: false };
                self.allow_path(&|| used.describe(text), &link, used);
            }
        }
        if access == Access::ReadThroughLinks && real.is_directory {
            self.follow_links_under(text, &real.path, used);
        }
    }

    fn allow_path(&mut self, describe: &dyn Fn() -> String, real: &Resolved, used: Use) {
        let (root, access) = (self.rules.workspace.root(), used.access);
        let sandbox = self.rules.sandbox.as_ref();
        let is_among = |folders: &[std::path::PathBuf]| {
            folders.iter().any(|folder| std::path::Path::new(&real.path).starts_with(folder))
        };
        let is_hidden =
            !access.writes() && sandbox.is_some_and(|sandbox| is_among(&sandbox.hidden));
        let is_scratch =
            access.writes() && sandbox.is_some_and(|sandbox| is_among(&sandbox.scratch));
        let opens = |paths: &PathGlobs| {
            paths.matches(&real.path) || (is_scratch && paths.matches_tree("/tmp"))
        };
        if !is_hidden && self.allow(|matcher| used.paths(matcher).is_some_and(opens)) {
            return;
        }
        let why = if is_hidden {
            " is not allowed, since secrets are kept there"
        } else {
            " is not allowed"
        };
        self.findings.lack(
            || Lack::of_rule(describe() + why, &advice::path_rule(real, root, access, true)),
            || Some(advice::path_rule(real, root, access, false)),
        );
    }

    fn follow_links_under(&mut self, text: &str, directory: &str, used: Use) {
        let read = Use { access: Access::Read, search: None, ..used };
        match self.disk.links_under(directory) {
            Some(places) => {
                places.iter().skip(1).for_each(|place| self.literal_path(place, "/", read))
            }
            None => self.unknown_path(&format!("{text}/**"), read),
        }
    }

    /// Reading any of the files at or under `text`.
    fn found_under(&mut self, text: &str, from: &str, links: bool, used: Use) {
        let Some(real) = self.disk.resolve(from, text) else {
            return self.unknown_path(text, used);
        };
        let describe = || format!("reading what is found under `{}`", shorten(text));
        let screened = self.screen(used.part(&describe).if_unsure(NAME_THE_FILES), |rule, _| {
            let paths = used.paths(&rule.matcher);
            // A link that is found can lead to any file.
            Truth::maybe(paths.is_some_and(|it| {
                links || it.matches(&real.path) || it.may_match_under(&real.path)
            }))
        });
        if screened != Screened::Passed || !used.needs_rule {
            return;
        }
        let covers = |paths: &PathGlobs| match real.is_directory {
            true => paths.matches_tree(&real.path),
            false => paths.matches(&real.path),
        };
        if !self.allow(|matcher| used.paths(matcher).is_some_and(covers)) {
            let root = self.rules.workspace.root();
            self.lacks_rule(&describe, advice::path_rule(&real, root, used.access, true));
        } else if links {
            self.follow_links_under(text, &real.path, used);
        }
    }

    /// An argument in a directory that cannot be known may be any file of that name.
    fn mentioned_name(&mut self, text: &str, used: Use) {
        let name = base_name(text);
        let describe = || used.describe(text) + ", after a `cd` that cannot be followed,";
        let part = used.part(&describe).if_unsure("write the directory out in full");
        self.screen(part, |rule, _| {
            Truth::maybe(used.paths(&rule.matcher).is_some_and(|paths| paths.may_match_name(name)))
        });
        self.screen_protected(part, |file| {
            Truth::maybe(used.access == Access::Mention && base_name(&file.path) == name)
        });
    }

    fn unknown_path(&mut self, text: &str, used: Use) {
        let describe = || used.describe(text) + ", whose place cannot be known before it runs,";
        self.anywhere(&describe, WRITE_IN_FULL, used);
    }

    /// An access that could be to any path.
    fn anywhere(&mut self, describe: &dyn Fn() -> String, advice: &'static str, used: Use) {
        // Any program can be handed any name; only arguments that spell one are held against it.
        if used.access.is_mention() {
            return;
        }
        let part = Part::new(describe).if_unsure(advice);
        let screened =
            self.screen(part, |rule, _| Truth::maybe(used.paths(&rule.matcher).is_some()));
        let is_refused = matches!(screened, Screened::Denied(_))
            || (used.access.writes() && self.screen_protected(part, |_| Truth::Maybe));
        if is_refused || !used.needs_rule {
            return;
        }
        // The kernel stops a write that no rule allows, but only a read that a rule denies.
        let is_left_to_kernel = self.rules.sandbox.as_ref().is_some_and(|sandbox| {
            self.allow(|matcher| match used.paths(matcher) {
                Some(_) if used.access.writes() => sandbox.bounds_writes,
                paths => paths.is_some_and(|paths| paths.matches_tree("/")),
            })
        });
        if !is_left_to_kernel {
            self.lacks_any_rule(describe, advice);
        }
    }

    /// Returns whether the part is refused for what it may do to a protected file.
    pub(super) fn screen_protected(
        &mut self,
        part: Part,
        writes: impl Fn(&Protected) -> Truth,
    ) -> bool {
        let is_guarded =
            self.rules.sandbox.as_ref().is_some_and(|sandbox| sandbox.guards_protected);
        let reached =
            self.rules.protected.iter().map(|file| (writes(file), file)).filter(|(truth, file)| {
                *truth == Truth::Yes
                    || (*truth == Truth::Maybe
                        && file.from == Protect::PossibleWrites
                        && !is_guarded)
            });
        let Some((truth, file)) = reached.min_by_key(|(truth, _)| std::cmp::Reverse(*truth)) else {
            return false;
        };
        let verb = if truth == Truth::Yes { "would change" } else { "may change" };
        let reason = format!("{} {verb} {}, which is never writable", (part.describe)(), file.what);
        self.findings.deny(Denial { truth, reason, rule: None });
        true
    }
}

/// Whether an access to a whole tree could reach something under it that `rule` names.
fn reaches_under(
    rule: &Rule,
    paths: &PathGlobs,
    real: &Resolved,
    access: Access,
    disk: &mut disk::Disk,
) -> bool {
    // A preset's names guard against planting, not against loss, and installed packages are full
    // of them. So for those only the nearest place is tried.
    let is_thorough = rule.origin != Origin::Preset && paths.may_match_under(&real.path);
    let mut holds_a_match = || {
        let is_denied = |path: &str| rule.names_path(path);
        real.is_directory
            && (paths.reaches_top_of(&real.path, is_denied, disk)
                || (is_thorough && search::holds(&real.path, disk, is_denied).unwrap_or(true)))
    };
    let reaches = match access {
        Access::Remove | Access::Prune => holds_a_match(),
        Access::Receive => paths.depends_on(&real.path) || holds_a_match(),
        // Under another name it would be out of the rule's reach.
        Access::Carry => real.is_directory && paths.depends_on(&real.path),
        _ => false,
    };
    reaches && !rule.excepts(|it| it.paths().is_some_and(|paths| paths.matches_tree(&real.path)))
}

fn is_free(path: &str, access: Access) -> bool {
    match path {
        "/dev/null" | "/dev/stdout" | "/dev/stderr" => access == Access::Write || !access.writes(),
        "/dev/stdin" => !access.writes(),
        _ => false,
    }
}

fn reach(file: &Protected, target: &Resolved, access: Access) -> Truth {
    let (file, target) = (pattern::comparable(&file.path), pattern::comparable(&target.path));
    match access {
        Access::Write => (file == target).into(),
        Access::Remove | Access::Receive => disk::is_within(&file, &target).into(),
        Access::Prune => Truth::maybe(disk::is_within(&file, &target)),
        Access::Mention => Truth::maybe(file == target),
        _ => Truth::No,
    }
}
