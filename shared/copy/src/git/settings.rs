//! Which of git's settings go into a copy, and which a new repository may have to come out.

use std::path::{Path, PathBuf};

use hf_base::Result;

use super::repository::Repository;
use super::run::{line, records};

/// None of these can hold a secret or name a program. `*` is any subsection, or any key.
const PASSED: &str = "user.name user.email author.* committer.* init.defaultbranch \
    core.autocrlf core.eol core.safecrlf core.ignorecase core.filemode core.symlinks \
    core.precomposeunicode core.quotepath core.whitespace core.abbrev core.commentchar \
    pull.rebase pull.ff push.default merge.ff merge.conflictstyle rebase.autostash \
    rebase.autosquash rebase.updaterefs diff.renames diff.algorithm commit.cleanup \
    branch.*.remote branch.*.merge branch.*.rebase remote.*.url remote.*.fetch remote.*.promisor \
    remote.*.partialclonefilter submodule.active submodule.*.url submodule.*.active";

/// What `git init` and `git clone` write.
const INITIAL: &str = "core.repositoryformatversion core.filemode core.bare core.logallrefupdates \
    core.ignorecase core.precomposeunicode core.symlinks extensions.objectformat \
    extensions.refstorage remote.*.url remote.*.fetch remote.*.tagopt remote.*.mirror \
    branch.*.remote branch.*.merge";

/// The settings that hold in a repository, of every scope, the weakest first.
pub struct Settings(Vec<(String, String)>);

impl Settings {
    pub fn of(repository: &Repository) -> Result<Settings> {
        let listing = repository.git().run(&["config", "-z", "--list", "--show-scope"])?;
        let mut fields = records(&listing).map(line);
        let mut settings = Vec::new();
        while let (Some(scope), Some(setting)) = (fields.next(), fields.next()) {
            let (key, value) = setting.split_once('\n').unwrap_or((&setting, "true"));
            // That one is our own, which keeps the hooks from running outside.
            if !(scope == "command" && key == "core.hookspath") {
                settings.push((key.to_owned(), value.to_owned()));
            }
        }
        Ok(Settings(settings))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|(name, _)| name == key).map(|(_, value)| &**value)
    }

    /// Whether files with this `filter` attribute go through a program on their way in.
    pub fn has_filter(&self, name: &str) -> bool {
        ["clean", "process"].iter().any(|key| self.get(&format!("filter.{name}.{key}")).is_some())
    }

    pub fn is_partial_clone(&self) -> bool {
        self.0.iter().any(|(key, _)| key == "extensions.partialclone" || key.ends_with(".promisor"))
    }

    /// The user's file that `key` names, or else git's default for it, and then the repository's.
    pub fn rule_files(&self, repository: &Repository, key: &str, names: [&str; 2]) -> Vec<u8> {
        let variable = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let in_home = |rest: &str| Some(variable("HOME")?.join(rest));
        let global = match self.get(key) {
            Some(path) => {
                path.strip_prefix("~/").map_or(Some(repository.top.path().join(path)), in_home)
            }
            None => (variable("XDG_CONFIG_HOME").or_else(|| in_home(".config")))
                .map(|folder| folder.join("git").join(names[0])),
        };
        let files =
            global.into_iter().chain([repository.common.path().join("info").join(names[1])]);
        let contents =
            files.filter(|file| file.is_file()).filter_map(|file| std::fs::read(file).ok());
        super::run::joined(contents, b'\n')
    }

    pub fn excludes(&self, repository: &Repository) -> Vec<u8> {
        self.rule_files(repository, "core.excludesfile", ["ignore", "exclude"])
    }

    pub fn attributes(&self, repository: &Repository) -> Vec<u8> {
        self.rule_files(repository, "core.attributesfile", ["attributes", "attributes"])
    }

    /// The text of the settings that may go into a copy.
    pub fn harmless(&self) -> String {
        let mut text = String::new();
        for (key, value) in &self.0 {
            let is_plain_alias = key.starts_with("alias.") && !value.contains(['!', ':', '=']);
            let is_own_hooks = key == "core.hookspath"
                && Path::new(value).is_relative()
                && !value.starts_with('~');
            if is_listed(PASSED, key) || is_plain_alias || is_own_hooks {
                let is_address = key.ends_with(".url") || key.ends_with(".remote");
                let value = if is_address { without_login(value) } else { value.clone() };
                // A partial clone can name a remote by its address.
                if !key.contains("://") {
                    text += &setting(key, &value);
                }
            }
        }
        text
    }
}

fn is_listed(list: &str, key: &str) -> bool {
    list.split(' ').any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => key.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == key,
    })
}

/// `url` without a user, a password or a query. An SSH address keeps its user, which is no secret.
fn without_login(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let rest = match rest.rsplit_once('@') {
        Some((login, rest)) if scheme != "ssh" || login.contains(':') => rest,
        _ => rest,
    };
    format!("{scheme}://{}", rest.split(['?', '#']).next().unwrap_or_default())
}

/// One setting, as the text of a file.
pub fn setting(key: &str, value: &str) -> String {
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    };
    let (section, name) = key.rsplit_once('.').unwrap_or((key, ""));
    let header = match section.split_once('.') {
        Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
        None => section.to_owned(),
    };
    format!("[{header}]\n\t{name} = {}\n", quoted(value))
}

/// Whether `text` has only what `git init` or `git clone` write, in the form that they write it.
pub fn is_initial(text: &str) -> bool {
    let mut section = String::new();
    let is_word = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_plain = |text: &str| !text.contains(|c: char| c.is_control() || "\\\"[]".contains(c));
    text.split_terminator('\n').all(|line| {
        if let Some(header) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            let named = header.strip_suffix('"').and_then(|rest| rest.split_once(" \""));
            let (name, subsection) = named.unwrap_or((header, ""));
            section = if named.is_some() { format!("{name}.*") } else { name.to_owned() };
            return is_word(name) && is_plain(subsection);
        }
        line.strip_prefix('\t').and_then(|rest| rest.split_once(" = ")).is_some_and(
            |(name, value)| {
                let key = format!("{section}.{}", name.to_ascii_lowercase());
                // `helper::address` names a program.
                INITIAL.split(' ').any(|known| known == key)
                    && is_plain(value)
                    && !value.contains("::")
            },
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_loses_its_login() {
        assert_eq!(without_login("https://u:p%40@h/r.git?t=1"), "https://h/r.git");
        assert_eq!(without_login("https://token@h/r"), "https://h/r");
        assert_eq!(without_login("ssh://git@h/r"), "ssh://git@h/r");
        assert_eq!(without_login("git@h:r"), "git@h:r");
    }

    #[test]
    fn only_what_init_and_clone_write_is_initial() {
        assert!(is_initial("[core]\n\tbare = false\n[remote \"origin\"]\n\turl = /a/b\n"));
        for text in [
            "[core]\n\tfsmonitor = x\n",
            "[core] fsmonitor = x\n",
            "[core]\n\tbare = false\r\tfsmonitor = x\n",
            "[remote \"a\"] [core] fsmonitor = \"x\"]\n",
            "[remote \"a\"]\n\turl = ext::sh\n",
            "[include]\n\tpath = x\n",
        ] {
            assert!(!is_initial(text), "{text}");
        }
    }
}
