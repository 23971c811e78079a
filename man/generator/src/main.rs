//! Writes each tool's man page and completions into `man/`, from its flags and its `manual.roff`.

mod page;

use std::io;
use std::path::{Path, PathBuf};

use clap::Command;
use clap_complete::Shell;

fn tools() -> Vec<Command> {
    vec![
        agent_pipe::command(),
        agent_session::command(),
        agent_task::command(),
        event_render::command(),
        fifo_verdict::command(),
        guard_check::command(),
        jsonl_correlate::command(),
        mcp_call::command(),
        policy_draft::command(),
        policy_exec::command(),
        policy_hook::command(),
        result_validate::command(),
        rpc_pipe::command(),
        trace_replay::command(),
        work_copy::command(),
    ]
}

/// Each generated file, and what it should hold.
fn files() -> io::Result<Vec<(PathBuf, Vec<u8>)>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let rules = root.join("man/harness-filters.7");
    let with_codes = page::with_codes(&std::fs::read_to_string(&rules)?)?;
    let mut files = vec![(rules, with_codes.into())];
    for tool in tools() {
        let name = tool.get_name().to_owned();
        let prose = std::fs::read_to_string(root.join(format!("tools/{name}/manual.roff")))?;
        files
            .push((root.join(format!("man/{name}.1")), page::render(tool.clone(), &prose)?.into()));
        for (shell, file) in [
            (Shell::Bash, format!("{name}.bash")),
            (Shell::Zsh, format!("_{name}")),
            (Shell::Fish, format!("{name}.fish")),
        ] {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut tool.clone(), &name, &mut script);
            // For bash, clap_complete spells a name's dash in two ways, and then finds no verb.
            let script = String::from_utf8_lossy(&script)
                .replace(&name.replace('-', "__subcmd__"), &name.replace('-', "__"));
            files.push((root.join("man/completions").join(file), script.into()));
        }
    }
    Ok(files)
}

fn main() -> io::Result<()> {
    files()?.into_iter().try_for_each(|(path, content)| std::fs::write(path, content))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_committed_files_are_current() {
        for (path, content) in files().unwrap() {
            let is_current = std::fs::read(&path).is_ok_and(|committed| committed == content);
            assert!(is_current, "{} is stale: run `make man`", path.display());
        }
    }

    #[test]
    fn every_tool_has_a_page() {
        let folders = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tools"));
        assert_eq!(folders.unwrap().count(), tools().len());
    }

    #[test]
    fn help_fits_two_screens_and_ends_with_examples() {
        for tool in tools() {
            tool.clone().debug_assert();
            let help = tool
                .clone()
                .term_width(100)
                .try_get_matches_from(["", "-h"])
                .unwrap_err()
                .to_string();
            let examples = tool.get_after_help().unwrap().to_string();
            assert!(help.lines().count() <= 70, "{help}");
            assert!(examples.starts_with("Examples:\n"), "{examples}");
            assert!(
                help.trim_end().ends_with(examples.trim_end()),
                "an example was wrapped:\n{help}"
            );
        }
    }
}
