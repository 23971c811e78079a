//! How the user has set an agent up: its variables, its command line and its settings.
//!
//! A project's settings are left out. Whoever wrote the project must not choose where a key goes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hf_base::{Result, files};
use serde_json::Value;

use crate::{Agent, Place, SettingsFile, Variables, settings};

/// The settings from one source.
#[derive(Clone, Debug)]
pub struct Layer {
    pub settings: Value,
    pub variables: Variables,
    /// The record's entry for it, if it is one of the usual files.
    pub file: Option<&'static SettingsFile>,
    /// The path of another file, as the command line or a variable gives it.
    pub given_as: Option<String>,
    /// Whether `settings` are no longer those of the file.
    pub is_changed: bool,
}

impl Layer {
    pub(crate) fn given(settings: Value) -> Layer {
        Layer {
            settings,
            variables: Variables::None,
            file: None,
            given_as: None,
            is_changed: false,
        }
    }

    fn variable(&self, name: &str) -> Option<String> {
        match self.settings.pointer(self.variables.pointer()?)?.get(name)? {
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        }
    }
}

/// What an agent would find if it were started here.
#[derive(Debug, Default)]
pub struct Setup {
    pub environment: BTreeMap<String, String>,
    /// Its command line.
    pub words: Vec<String>,
    /// Its working directory.
    pub directory: PathBuf,
    /// The strongest first.
    pub layers: Vec<Layer>,
}

impl Setup {
    /// Adds the settings of `agent`. A file that cannot be read is status 2.
    pub fn with_settings_of(mut self, agent: &Agent) -> Result<Setup> {
        self.layers = (agent.given_settings)(&self)?;
        for file in agent.settings {
            let Some(path) = self.path(file.place).filter(|path| path.is_file()) else { continue };
            let (settings, variables) = (read(&path)?, file.variables);
            self.layers.push(Layer { variables, file: Some(file), ..Layer::given(settings) });
        }
        Ok(self)
    }

    /// Changes the settings so that our sandbox stands in the place of the agent's own.
    pub fn turn_off_sandbox_of(&mut self, agent: &Agent) {
        let Some((place, member, value)) = (agent.sandbox_off)(self) else { return };
        let file = agent.settings.iter().find(|file| file.place == place);
        let is_own = |layer: &Layer| layer.file.is_some_and(|file| file.place == place);
        if !self.layers.iter().any(is_own) {
            self.layers.push(Layer { file, ..Layer::given(Value::Null) });
        }
        for layer in self.layers.iter_mut() {
            if is_own(layer) || layer.settings.get(member).is_some() {
                layer.settings[member] = value.into();
                layer.is_changed = true;
            }
        }
    }

    /// Where `place` is.
    pub fn path(&self, place: Place) -> Option<PathBuf> {
        place.path(|name| {
            let value = self.environment.get(name).filter(|value| !value.is_empty())?;
            Some(self.directory.join(value))
        })
    }

    /// Each value that a variable is given, the strongest first.
    pub fn values(&self, name: &str) -> Vec<String> {
        let of = |overrides: bool| {
            let layers = self.layers.iter();
            layers
                .filter(move |it| matches!(it.variables, Variables::Override(_)) == overrides)
                .filter_map(|layer| layer.variable(name))
        };
        of(true).chain(self.environment.get(name).cloned()).chain(of(false)).collect()
    }

    /// A variable as the agent would see it, unless it is empty.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.values(name).into_iter().next().filter(|value| !value.is_empty())
    }

    /// The JSON in a login file, or `null`. The agent itself takes a broken one for none.
    pub fn stored(&self, place: Place) -> Value {
        self.path(place).and_then(|path| read(&path).ok()).unwrap_or_default()
    }

    pub(crate) fn variable_or(&self, name: &str, usual: &str) -> String {
        self.variable(name).unwrap_or_else(|| usual.into())
    }

    pub(crate) fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.variable(name).is_some())
    }

    pub(crate) fn is_on(&self, name: &str) -> bool {
        let value = self.variable_or(name, "").to_lowercase();
        ["1", "true", "yes", "on"].contains(&value.trim())
    }

    /// The value at `pointer` in each layer that has one.
    pub(crate) fn settings(&self, pointer: &str) -> Vec<&Value> {
        self.layers.iter().filter_map(|layer| layer.settings.pointer(pointer)).collect()
    }

    /// The text at `pointer` in each layer that has one.
    pub(crate) fn texts(&self, pointer: &str) -> Vec<&str> {
        let texts = self.settings(pointer).into_iter().filter_map(Value::as_str);
        texts.filter(|text| !text.is_empty()).collect()
    }

    /// The strongest text at `pointer`.
    pub(crate) fn text(&self, pointer: &str) -> Option<&str> {
        self.texts(pointer).first().copied()
    }

    /// The members of the table at `pointer`, in every layer.
    pub(crate) fn members(&self, pointer: &str) -> Vec<(&String, &Value)> {
        self.settings(pointer).into_iter().filter_map(Value::as_object).flatten().collect()
    }

    /// The values of a flag on the command line, the last first.
    pub(crate) fn flag(&self, spellings: &[&str]) -> Vec<&str> {
        let value_at = |at: usize| match self.words[at].split_once('=') {
            Some((flag, value)) if spellings.contains(&flag) => Some(value),
            _ if spellings.contains(&self.words[at].as_str()) => Some(&**self.words.get(at + 1)?),
            _ => None,
        };
        (0..self.words.len()).rev().filter_map(value_at).collect()
    }

    /// The settings in the file that the user has named as `path`, if there is one.
    pub(crate) fn given_file(&self, path: &str) -> Result<Option<Layer>> {
        let real = self.directory.join(path);
        let settings = real.is_file().then(|| read(&real)).transpose()?;
        Ok(settings.map(|it| Layer { given_as: Some(path.into()), ..Layer::given(it) }))
    }

    /// The text of a file, or nothing.
    pub(crate) fn file_text(&self, place: Place) -> String {
        self.path(place).and_then(|path| files::read_text(&path).ok()).unwrap_or_default()
    }
}

fn read(path: &Path) -> Result<Value> {
    settings::parse(&path.display().to_string(), &files::read_text(path)?)
}

/// For an agent that takes no settings from its command line.
pub(crate) fn none_given(_: &Setup) -> Result<Vec<Layer>> {
    Ok(Vec::new())
}

/// A member's name as a part of a JSON Pointer.
pub(crate) fn escaped(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}
