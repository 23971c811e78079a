//! Copies of toolchains' settings, with only the values that cannot be secrets.

mod lines;
mod trees;

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use hf_base::{Result, files};

use super::Builder;
use super::private::resolve;
use super::toolchains::{
    Format, INSTALL_SETTINGS, MANAGED_INSTALLS, SEARCHED_UPWARD, Settings, TOOLCHAINS, Toolchain,
};
use crate::engine::cannot;
use crate::flags::Network;
use crate::layout::{Access, Entry};
use crate::plan::Plan;
use crate::{secrets, wildcard};

/// The keys that name the caller's proxy, which the inside cannot reach.
const PROXY_KEYS: &str =
    "proxy *.proxy *-proxy httpproxy httpsproxy proxy_servers* systemprop.*proxy*";
/// On the files that one git settings file includes, which may form a loop.
const MAX_INCLUDES: usize = 32;

/// Judges the values of one file, and remembers what it kept.
pub struct Filter<'a> {
    settings: &'a Settings,
    plan: &'a Plan,
    kept: Vec<(String, String)>,
    /// Whether a value that could be a secret was left out.
    lost_value: bool,
    /// Whether one could be in what is left out anyway, such as a comment.
    has_doubt: bool,
}

impl<'a> Filter<'a> {
    pub fn new(settings: &'a Settings, plan: &'a Plan) -> Self {
        Filter { settings, plan, kept: Vec::new(), lost_value: false, has_doubt: false }
    }

    /// What may go in of `value`, under `key` in the form `section.key`.
    pub fn value<'v>(&mut self, key: &str, value: &'v str) -> Option<Cow<'v, str>> {
        let key = key.to_ascii_lowercase();
        let name = key.rsplit('.').next().unwrap_or_default();
        let is_switch = ["true", "false"].contains(&value);
        let kept = if is_switch || self.plan.is_reference(value) {
            Some(value.into())
        } else {
            // A wildcard in the list does not vouch for a key such as `registry.token`.
            let is_known = wildcard::is_listed(self.settings.known, &key)
                && (!secrets::is_secret_name(name)
                    || self.settings.known.split(' ').any(|it| it == key));
            secrets::harmless_part(&key, value, is_known)
        };
        let is_whole = kept.as_deref() == Some(value);
        if self.drops(&key) {
            self.has_doubt |= !is_whole;
            return None;
        }
        self.lost_value |= !is_whole;
        let kept = kept?;
        self.kept.push((key, kept.to_string()));
        Some(kept)
    }

    /// Whether `key` is left out whatever its value is.
    fn drops(&self, key: &str) -> bool {
        wildcard::is_listed(self.settings.dropped, key)
            || (self.plan.network == Network::Proxy && wildcard::is_listed(PROXY_KEYS, key))
    }

    /// Comments are never copied, since old tokens are kept in them.
    fn comment(&mut self, text: &str) {
        let mut words = text.split(|c: char| !c.is_alphanumeric());
        self.has_doubt |= secrets::is_secret_name(text)
            || secrets::has_login(text)
            || !words.all(secrets::is_plain_word);
    }
}

/// A settings file, filtered.
pub struct SettingsFile {
    path: PathBuf,
    text: String,
    values: Vec<(String, String)>,
    lost_value: bool,
    /// Whether the real file can be shown as it is.
    is_clean: bool,
    searched_by: &'static str,
    /// The variable that can name its copy, though the caller has not set it.
    variable: Option<&'static str>,
}

impl SettingsFile {
    /// The last value of `key`.
    pub fn value_of(&self, key: &str) -> Option<&str> {
        self.values.iter().rev().find(|(own, _)| own == key).map(|(_, value)| &**value)
    }

    fn values_of(&self, keys: &str) -> impl Iterator<Item = &str> {
        let listed = self.values.iter().filter(move |(key, _)| wildcard::is_listed(keys, key));
        listed.map(|(_, value)| &**value)
    }
}

impl Builder<'_> {
    /// The settings files of `toolchain` that exist, and those that they include.
    pub(super) fn read_settings(&mut self, toolchain: &Toolchain) -> Vec<SettingsFile> {
        let mut files: Vec<SettingsFile> = Vec::new();
        for settings in toolchain.settings {
            let mut paths = self.expand(settings.paths);
            for next in 0..MAX_INCLUDES {
                let Some(path) = paths.get(next).cloned() else { break };
                if files.iter().any(|file| file.path == path) {
                    continue;
                }
                let Some(file) = self.read_file(&path, settings) else { continue };
                let included = file.values_of("include.path includeif.*.path");
                let around = &self.plan.around;
                paths.extend(
                    included.map(|it| around.expand_home(it).unwrap_or(path.with_file_name(it))),
                );
                files.push(file);
            }
        }
        files
    }

    fn read_file(&mut self, path: &Path, settings: &Settings) -> Option<SettingsFile> {
        if !path.is_file()
            || self.is_projects(&resolve(path.parent()?).path)
            || self.is_denied(path)
        {
            return None;
        }
        // One that this user cannot read is not in force outside either.
        fs::File::open(path).ok()?;
        let mut filter = Filter::new(settings, self.plan);
        let filtered = files::read_text(path).ok().and_then(|text| match settings.format {
            Format::Lines | Format::Git => Some(lines::filter(&text, &mut filter)),
            Format::Toml => trees::filter_toml(&text, &mut filter),
            Format::Xml => trees::filter_xml(&text, &mut filter),
        });
        if filtered.is_none() {
            let warning = format!(
                "the settings in {} are left out, since they cannot be parsed",
                path.display()
            );
            self.additions.warnings.push(warning);
        }
        Some(SettingsFile {
            path: path.to_owned(),
            is_clean: filtered.is_some() && !filter.lost_value && !filter.has_doubt,
            text: filtered.unwrap_or_default(),
            values: filter.kept,
            lost_value: filter.lost_value,
            searched_by: settings.searched_by,
            variable: None,
        })
    }

    /// Puts `files` inside, with those of the installs that are shown.
    pub(super) fn place_settings(&mut self, mut files: Vec<SettingsFile>) -> Result<()> {
        let mut installs = std::mem::take(&mut self.installs);
        installs.retain(|install| install.is_dir());
        installs.sort();
        installs.dedup();
        for top in installs {
            let managed =
                MANAGED_INSTALLS.split(' ').flat_map(|pattern| wildcard::find(&top, pattern));
            for install in managed.chain([top.clone()]) {
                for (name, settings, variable) in INSTALL_SETTINGS {
                    let Some(file) = self.read_file(&install.join(name), settings) else {
                        continue;
                    };
                    let mut search_path = self.plan.around.paths("PATH").into_iter();
                    let is_in_use = search_path.any(|it| resolve(&it).path == install.join("bin"));
                    let variable =
                        variable.filter(|it| is_in_use && self.plan.around.path(it).is_none());
                    files.push(SettingsFile { variable, ..file });
                }
            }
        }
        for file in &files {
            self.place(file).map_err(|failure| failure.at(file.path.display()))?;
            let named = "core.excludesfile core.attributesfile *cainfo cafile *.cert";
            for path in file.values_of(named).filter_map(|it| self.plan.around.expand_home(it)) {
                self.show(&path);
            }
        }
        for (signs, path, text) in TOOLCHAINS.iter().flat_map(|toolchain| toolchain.appended) {
            if self.expand(signs).iter().any(|it| it.exists()) {
                self.append(path, text).map_err(cannot("write a toolchain's settings"))?;
            }
        }
        Ok(())
    }

    /// Without mounts a hidden file can be found, and a tool that looks for settings in each folder
    /// above its own would stop at it.
    pub(super) fn pass_over_closed_settings(&mut self) {
        if self.folder.capabilities.redirects {
            return;
        }
        let in_home = self.expand(SEARCHED_UPWARD).into_iter().filter(|it| it.exists());
        let in_home =
            in_home.filter_map(|it| Some(resolve(it.parent()?).path.join(it.file_name()?)));
        let mut absent = Vec::from_iter(in_home.chain(self.searched.drain(..)));
        absent
            .retain(|it| self.additions.tree.access_at(&resolve(it).path) == Some(Access::Hidden));
        self.additions.watch.absent = !absent.is_empty();
        self.additions.absent = absent;
    }

    fn place(&mut self, file: &SettingsFile) -> Result<()> {
        let redirects = self.folder.capabilities.redirects;
        let folder = resolve(file.path.parent().unwrap_or(&file.path));
        let path = folder.path.join(file.path.file_name().unwrap_or_default());
        let real = resolve(&path).path;
        if file.lost_value {
            self.additions.filtered_settings.push(file.path.clone());
        }
        let private = self.folder.private_place(&path, &self.additions);
        let on_disk = private.clone().unwrap_or_else(|| self.folder.unused_path());
        let is_exposed =
            !file.is_clean && !self.additions.is_closed(&real) && !self.is_projects(&real);
        if private.is_none() && !is_exposed && !self.additions.is_closed(&real) {
            return Ok(());
        }
        fs::write(&on_disk, &file.text).map_err(cannot("copy it"))?;
        self.folder.placed.borrow_mut().insert(on_disk.clone());
        self.folder.restore_links(&folder, &mut self.additions);
        if redirects {
            if is_exposed || private.is_none() {
                self.additions.add(&real, Entry::read_only().with_source(&on_disk));
            }
            return Ok(());
        }
        // Some tools look for settings in each folder above their own, and stop if one is refused.
        self.additions.add(&real, if file.is_clean { Entry::read_only() } else { Entry::hidden() });
        if !file.is_clean && !file.searched_by.is_empty() {
            let program = self.plan.programs.first().map(|it| it.to_string_lossy().into_owned());
            let mut signs = self.project_files().into_iter().chain(program);
            if signs.any(|it| wildcard::is_listed(file.searched_by, &it)) {
                self.searched.push(path);
            }
        }
        let naming = self.plan.around.variables.iter().filter(|(_, it)| Path::new(it) == file.path);
        let own = file.variable.filter(|_| !file.is_clean).map(OsStr::new);
        for name in naming.map(|(name, _)| &**name).chain(own) {
            self.additions.set(name, &on_disk);
            if private.is_none() {
                self.additions.add(&on_disk, Entry::read_only());
            }
        }
        Ok(())
    }

    fn append(&mut self, path: &str, text: &str) -> std::io::Result<()> {
        let Some(path) = self.expand(path).pop() else { return Ok(()) };
        let folder = resolve(path.parent().unwrap_or(&path)).path;
        let path = folder.join(path.file_name().unwrap_or_default());
        let Some(on_disk) = self.folder.private_place(&path, &self.additions) else {
            return Ok(());
        };
        let text = self.roots.iter().fold(text.to_owned(), |text, (name, root)| {
            text.replace(&format!("${name}"), &root.inside.to_string_lossy())
        });
        writeln!(fs::File::options().create(true).append(true).open(on_disk)?, "{text}")
    }
}
