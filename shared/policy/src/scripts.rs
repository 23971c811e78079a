//! What a command in a settings file runs: an agent's hook, or a filter of git's.
//!
//! The command's words are only searched, since its syntax may be any shell's.

use serde_json::Value;

use crate::arg::base_name;
use crate::disk::{self, Disk};

const INTERPRETERS: &str =
    ". bash bun dash deno ksh node perl php pwsh python ruby sh source ts-node tsx zsh";
const EXTENSIONS: &str = "bash cjs cts fish js mjs mts php pl ps1 py rb sh ts zsh";
/// Programs that take what they run from the project in the current folder.
const PROJECT_RUNNERS: &str =
    "bun bundle bunx cargo go hatch just make npm npx pdm pipenv pnpm poetry uv yarn";
/// The ways to say "the project's folder", besides each agent's own variable.
const HERE: [&str; 4] =
    ["$(git rev-parse --show-toplevel)", "`git rev-parse --show-toplevel`", "${PWD}", "$PWD"];
/// The members of an agent's settings that hold a command.
const COMMAND_KEYS: [&str; 6] =
    ["command", "bash", "powershell", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport"];

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

fn unversioned(program: &str) -> &str {
    match base_name(program) {
        "." => ".",
        name => name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'),
    }
}

/// The words of each simple command, and of those that a word with spaces in it may be.
fn commands(line: &str) -> Vec<Vec<String>> {
    let words = shlex::split(line)
        .unwrap_or_else(|| line.split([' ', '"', '\'']).map(String::from).collect());
    let mut all = vec![Vec::new()];
    let mut inner = Vec::new();
    for word in words {
        let follows_option =
            all.last().and_then(|it| it.last()).is_some_and(|it: &String| it.starts_with('-'));
        if word.contains(' ') && follows_option && word.len() < line.len() {
            inner.extend(commands(&word));
            continue;
        }
        for (at, piece) in word.split([';', '|', '&', '(', ')', '\n']).enumerate() {
            if at > 0 {
                all.push(Vec::new());
            }
            if let (Some(last), false) = (all.last_mut(), piece.is_empty()) {
                last.push(piece.to_owned());
            }
        }
    }
    all.extend(inner);
    all
}

/// The absolute path of each script that `line` names, when it runs in `folder`.
pub fn named_by(line: &str, folder: &str, disk: &mut Disk) -> Vec<String> {
    let variables = hf_agents::ALL.iter().filter_map(|it| it.hook.as_ref()?.project_variable);
    let spellings = variables
        .flat_map(|name| [format!("${{{name}}}"), format!("${{{name}:-.}}"), format!("${name}")]);
    let line = spellings
        .chain(HERE.map(String::from))
        .fold(line.to_owned(), |line, it| line.replace(&it, "."));
    let (mut here, mut scripts) = (folder.to_owned(), Vec::new());
    for words in commands(&line) {
        if let [cd, target] = &*words
            && cd == "cd"
        {
            here = disk::join(&here, target);
            continue;
        }
        let mut expects_script = false;
        let operands = words.iter().filter(|word| !word.starts_with('-') && !word.contains('='));
        for (at, word) in operands.take_while(|word| !word.contains('>')).enumerate() {
            let has_extension = word.rsplit_once('.').is_some_and(|(_, it)| listed(EXTENSIONS, it));
            let is_script = has_extension
                || (at == 0 && word.contains('/'))
                || (expects_script && (word.contains('/') || disk.exists(&here, word)));
            expects_script = listed(INTERPRETERS, unversioned(word));
            // `$PROJECT/x` has become `./x`, which need not start where a `cd` went.
            let starts = [&*here, folder]
                .into_iter()
                .filter(|_| is_script && !word.contains(['$', '*', '~']));
            for start in starts {
                let real = disk.resolve(start, word).filter(|real| !real.is_directory);
                scripts
                    .extend(real.into_iter().flat_map(|real| [disk::join(start, word), real.path]));
            }
        }
        // Python looks for a module in the current folder first.
        if let Some(module) = python_module(&words) {
            scripts.extend(
                [".py", ".pyc", "/__init__.py"]
                    .map(|end| disk::join(&here, &format!("{module}{end}"))),
            );
            scripts.push(disk::join(&here, &format!("{module}/__main__.py")));
        }
    }
    scripts.sort();
    scripts.dedup();
    scripts
}

/// The top-level name of the module in `python -m NAME`.
fn python_module(words: &[String]) -> Option<&str> {
    let after = words.iter().skip_while(|word| unversioned(word) != "python");
    let mut options = after.skip(1).skip_while(|word| *word != "-m" && word.starts_with('-'));
    options.next().filter(|word| *word == "-m")?;
    options.next()?.split('.').next()
}

/// What a command takes from the folder that it runs in, without naming it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reliance {
    #[default]
    Nothing,
    /// Any module that it imports, as `python -m` and `python -c` do.
    PythonModules,
    /// The project's manifest or its installed packages, as `npx` and `uv run` do.
    Project,
}

/// What `line` takes from the folder that it runs in.
pub fn reliance(line: &str) -> Reliance {
    let of = |words: Vec<String>| {
        let has = |list: &str| words.iter().any(|word| listed(list, word));
        let runs = |list: &str| words.iter().any(|word| listed(list, unversioned(word)));
        if runs(PROJECT_RUNNERS) || (runs("node") && has("-e -p -r --eval --require")) {
            Reliance::Project
        } else if runs("python")
            && !has("-I -P")
            && (has("-m -c") || words.iter().any(|it| it.starts_with("-m")))
        {
            Reliance::PythonModules
        } else {
            Reliance::Nothing
        }
    };
    commands(line).into_iter().map(of).max().unwrap_or_default()
}

/// The scripts that the agents' settings in `settings_folder` have them run in `folder`.
pub fn of_hooks(settings_folder: &str, folder: &str, disk: &mut Disk) -> Vec<String> {
    let mut lines = Vec::new();
    for name in hf_agents::ALL.iter().flat_map(|agent| agent.hook_files) {
        let is_there = name.split('/').next().is_some_and(|top| disk.exists(settings_folder, top));
        let files = if is_there { disk.expand(settings_folder, name) } else { None };
        for file in files.into_iter().flatten() {
            let text = disk.read(&disk::join(settings_folder, &file));
            if let Some(Ok(settings)) = text.map(|text| hf_agents::settings::parse(&file, &text)) {
                gather_commands(&settings, &mut lines);
            }
        }
    }
    lines.iter().flat_map(|line| named_by(line, folder, disk)).collect()
}

fn gather_commands(settings: &Value, lines: &mut Vec<String>) {
    match settings {
        Value::Array(items) => items.iter().for_each(|item| gather_commands(item, lines)),
        Value::Object(members) => {
            for (key, value) in members {
                // A project's own MCP server is its source code, and no hook.
                if matches!(&**key, "mcpServers" | "mcp_servers" | "mcp") {
                    continue;
                }
                let words = |value: &Value| {
                    let words = value.as_array().into_iter().flatten().filter_map(Value::as_str);
                    shlex::try_join(words).unwrap_or_default()
                };
                match value.as_str() {
                    Some(line) if COMMAND_KEYS.contains(&&**key) => {
                        lines.push(format!("{line} {}", words(&settings["args"])))
                    }
                    None if value.is_array() && matches!(&**key, "command" | "notify") => {
                        lines.push(words(value))
                    }
                    _ => gather_commands(value, lines),
                }
            }
        }
        _ => {}
    }
}
