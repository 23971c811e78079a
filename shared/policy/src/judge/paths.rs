//! Files against `read:` and `write:` rules, and against the protected files.

use super::Judge;
use crate::arg::{Arg, Form, base_name, shorten};
use crate::disk::{self, Resolved};
use crate::pattern;
use crate::request::{Decision, Verdict};
use crate::rules::path::Paths;
use crate::rules::{Matcher, Truth};
use crate::rules::{Protect, Protected};

/// What a command does to a path.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// Reads it, and whatever the links under it lead to.
    ReadThroughLinks,
    Write,
    /// Removes or replaces it, with everything under it.
    WriteTree,
    /// Might remove anything under it.
    Prune,
    /// Names it to a program that could do anything with it.
    Mention,
    /// Names it to a program that at most reads it.
    MentionToReader,
}

impl Access {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::WriteTree | Self::Prune)
    }

    fn is_mention(self) -> bool {
        matches!(self, Self::Mention | Self::MentionToReader)
    }

    fn paths(self, matcher: &Matcher) -> Option<&Paths> {
        match matcher {
            Matcher::Read(paths) if !self.writes() => Some(paths),
            Matcher::Write(paths) if self.writes() || self == Self::Mention => Some(paths),
            _ => None,
        }
    }

    fn describe(self, path: &str) -> String {
        let verb = if self.is_mention() {
            "the argument"
        } else if self.writes() {
            "writing"
        } else {
            "reading"
        };
        format!("{verb} `{}`", shorten(path))
    }
}

impl Judge<'_> {
    /// The paths of a file tool's request.
    pub fn named_paths(&mut self, paths: &[String], cwd: Option<&str>, writes: bool) {
        let access = if writes { Access::Write } else { Access::Read };
        if paths.is_empty() || paths.iter().any(String::is_empty) {
            self.unknown_path("a file that the request does not name", access, true);
        }
        for path in paths {
            self.path(&Arg::of(path), cwd, access, true);
            // Agents differ on whether their file tools expand `~`.
            if let Some(rest) =
                path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'))
            {
                match &self.policy.workspace.home {
                    Some(home) => self.path(&Arg::of(format!("{home}{rest}")), cwd, access, true),
                    None => self.unknown_path(path, access, true),
                }
            }
        }
    }

    /// Whether any rule or protected file could refuse this kind of access.
    pub fn guards(&self, access: Access) -> bool {
        let policy = self.policy;
        let mut refusing = policy.hard_stop.iter().chain(&policy.deny).chain(&policy.ask);
        refusing.any(|rule| access.paths(&rule.matcher).is_some())
            || (access.writes() && !policy.protected.is_empty())
            || (access == Access::Mention
                && policy.protected.iter().any(|file| file.from == Protect::PossibleWrites))
    }

    /// One word as a path from `cwd`, which is resolved, or `None` if it cannot be known.
    pub fn path(&mut self, arg: &Arg, cwd: Option<&str>, access: Access, needs_rule: bool) {
        if !needs_rule && !self.guards(access) {
            return;
        }
        let from = if arg.text.starts_with('/') { Some("/") } else { cwd };
        match (arg.form, from) {
            (Form::Stream, _) => {}
            _ if arg.text.len() >= disk::MAX_PATH => {
                self.unknown_path(&arg.text, access, needs_rule)
            }
            (Form::Literal, _) if is_free(&arg.text, access) => {}
            (Form::Literal, Some(from)) => self.literal_path(&arg.text, from, access, needs_rule),
            (Form::Glob, Some(from)) => {
                let spelled = disk::join(&pattern::escape(from), &arg.text);
                self.screen(&|| access.describe(&arg.text), |matcher, _| {
                    Truth::from(
                        access.paths(matcher).is_some_and(|paths| paths.may_match_glob(&spelled)),
                    )
                    .min(Truth::Maybe)
                });
                match self.disk.expand(from, &arg.text) {
                    Some(paths) => paths
                        .iter()
                        .for_each(|path| self.literal_path(path, from, access, needs_rule)),
                    None => self.unknown_path(&arg.text, access, needs_rule),
                }
            }
            (Form::Literal | Form::Glob, None) if access.is_mention() => {
                self.mentioned_name(&arg.text, access)
            }
            _ => self.unknown_path(&arg.text, access, needs_rule),
        }
    }

    fn literal_path(&mut self, text: &str, from: &str, access: Access, needs_rule: bool) {
        let Some(real) = self.disk.resolve(from, text) else {
            return self.unknown_path(text, access, needs_rule);
        };
        let spelled = disk::join(from, text);
        let root = &self.policy.workspace.root;
        let part = || match spelled == real.path && (text.starts_with('/') || from == root) {
            true => access.describe(text),
            false => {
                format!("{} (which leads to `{}`)", access.describe(text), shorten(&real.path))
            }
        };
        // `test` in `cargo test` is no file, however wide a rule is.
        let mere_word = access.is_mention() && !real.exists && !text.contains(['/', '.']);
        let whole_tree = matches!(access, Access::WriteTree | Access::Prune) && real.is_directory;
        let asked = self.screen(&part, |matcher, disk| match access.paths(matcher) {
            Some(paths) if mere_word && !paths.ends_in_a_name() => Truth::No,
            Some(paths)
                if paths.matches(&real.path)
                    || (spelled != real.path && paths.matches(&spelled)) =>
            {
                Truth::Yes
            }
            Some(paths) if whole_tree && paths.reaches_under(&real.path, disk) => Truth::Maybe,
            _ => Truth::No,
        });
        self.screen_protected(&part, |file| reach(file, &real, access));
        if !needs_rule {
            return;
        }
        if !asked
            && !self.allow(|matcher| {
                access.paths(matcher).is_some_and(|paths| paths.matches(&real.path))
            })
        {
            self.wants_rule(&part, || suggestion(&real, root, access));
        }
        // `rm`, `mv` and `sed -i` act on a link itself, so its own place must be writable too.
        if access.writes()
            && !asked
            && spelled != real.path
            && let Some(link) = self.place_of_link(text, from, &real)
            && !self.allow(|matcher| {
                access.paths(matcher).is_some_and(|paths| paths.matches(&link.path))
            })
        {
            self.wants_rule(&|| access.describe(text), || suggestion(&link, root, access));
        }
        if access == Access::ReadThroughLinks && real.is_directory {
            match self.disk.links_under(&real.path) {
                Some(targets) => targets
                    .iter()
                    .for_each(|target| self.literal_path(target, "/", Access::Read, true)),
                None => self.unknown_path(&format!("{text}/**"), access, true),
            }
        }
    }

    fn place_of_link(&mut self, text: &str, from: &str, target: &Resolved) -> Option<Resolved> {
        let (folder, name) =
            text.split_at_checked(text.trim_end_matches('/').rfind('/').map_or(0, |at| at + 1))?;
        let path = disk::join(&self.disk.resolve(from, folder)?.path, name);
        (path != target.path).then_some(Resolved { path, exists: true, is_directory: false })
    }

    /// An argument in a directory that cannot be known may be any file of that name.
    fn mentioned_name(&mut self, text: &str, access: Access) {
        let name = base_name(text);
        let part = || format!("{}, after a `cd` that cannot be followed,", access.describe(text));
        let maybe = |holds| Truth::from(holds).min(Truth::Maybe);
        self.screen(&part, |matcher, _| {
            maybe(access.paths(matcher).is_some_and(|paths| paths.may_match_name(name)))
        });
        self.screen_protected(&part, |file| {
            maybe(access == Access::Mention && base_name(&file.path) == name)
        });
    }

    pub fn unknown_path(&mut self, text: &str, access: Access, needs_rule: bool) {
        // Any program can be handed any name; only arguments that spell one are held against it.
        if access.is_mention() {
            return;
        }
        let part =
            || format!("{}, whose place cannot be known before it runs,", access.describe(text));
        self.screen(
            &part,
            |matcher, _| if access.paths(matcher).is_some() { Truth::Maybe } else { Truth::No },
        );
        if access.writes() {
            self.may_write_protected(&part);
        }
        if needs_rule {
            self.uncovered(|| {
                format!("{} is not allowed by any rule; write the path out in full", part())
            });
        }
    }

    pub(super) fn may_write_protected(&mut self, part: &dyn Fn() -> String) {
        self.screen_protected(part, |_| Truth::Maybe);
    }

    fn screen_protected(
        &mut self,
        part: &dyn Fn() -> String,
        writes: impl Fn(&Protected) -> Truth,
    ) {
        for file in &self.policy.protected {
            let (truth, verb) = match writes(file) {
                Truth::Maybe if file.from == Protect::DefiniteWrites => continue,
                Truth::Maybe => (Truth::Maybe, "may change"),
                truth => (truth, "would change"),
            };
            let reason = || format!("{} {verb} {}, which is never writable", part(), file.what);
            self.deny(truth, || Verdict { decision: Decision::Deny, reason: reason(), rule: None });
        }
    }
}

fn is_free(path: &str, access: Access) -> bool {
    match path {
        "/dev/null" | "/dev/stdout" | "/dev/stderr" => {
            matches!(access, Access::Write) || !access.writes()
        }
        "/dev/stdin" => !access.writes(),
        _ => false,
    }
}

fn reach(file: &Protected, target: &Resolved, access: Access) -> Truth {
    let same = file.path == target.path
        || (cfg!(target_os = "macos") && file.path.eq_ignore_ascii_case(&target.path));
    match access {
        Access::Write => same.into(),
        Access::WriteTree => (same || disk::is_within(&file.path, &target.path)).into(),
        Access::Prune if disk::is_within(&file.path, &target.path) => Truth::Maybe,
        Access::Mention if same => Truth::Maybe,
        _ => Truth::No,
    }
}

fn suggestion(target: &Resolved, root: &str, access: Access) -> String {
    let kind = if access.writes() { "write" } else { "read" };
    let path = pattern::escape(disk::under(&target.path, root).unwrap_or(&target.path));
    match (target.is_directory, path.trim_end_matches('/')) {
        (true, "") if path.is_empty() => format!("{kind}:**"),
        (true, directory) => format!("{kind}:{directory}/**"),
        (false, _) => format!("{kind}:{path}"),
    }
}
