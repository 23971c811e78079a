//! The settings that install the hook in an agent.

use std::path::Path;

use hf_base::{Failure, Result};
use hf_policy::RuleFlags;
use serde_json::{Value, json};

use crate::agent::HookedAgent;
use crate::flags::Flags;

/// The agent's settings, with these flags in the hook's command.
pub fn of(flags: &Flags) -> Result<Value> {
    // The agents go on after any status but 2, such as the shell's 127 for a missing program.
    let command = format!("{} || exit 2", command_line(flags)?);
    let mut hook = json!({"type": "command", "command": command});
    if flags.agent != HookedAgent::Gemini {
        hook["onFailure"] = json!("block");
    }
    Ok(json!({"hooks": {flags.agent.event(): [{"matcher": ".*", "hooks": [hook]}]}}))
}

/// Every path is made absolute, since the hook will run in other folders than this one.
fn command_line(flags: &Flags) -> Result<String> {
    let RuleFlags { allow, ask, deny, policy, preset, directory } = &flags.rules;
    let program = std::env::current_exe()
        .map_err(|error| Failure::usage(format_args!("cannot find my own program: {error}")))?;
    let mut words = vec![absolute(&program)?, flags.agent.name().to_owned()];
    for (flag, values) in
        [("--preset", preset), ("--allow", allow), ("--ask", ask), ("--deny", deny)]
    {
        words.extend(values.iter().flat_map(|value| [flag.to_owned(), value.clone()]));
    }
    let paths = [
        ("--policy", policy.as_slice()),
        ("-C", directory.as_slice()),
        ("--audit-file", flags.audit_file.as_slice()),
    ];
    for (flag, paths) in paths {
        for path in paths {
            words.extend([flag.to_owned(), absolute(path)?]);
        }
    }
    shlex::try_join(words.iter().map(String::as_str)).map_err(Failure::usage)
}

fn absolute(path: &Path) -> Result<String> {
    let text = std::path::absolute(path).ok().and_then(|path| path.to_str().map(str::to_owned));
    text.ok_or_else(|| Failure::usage(format_args!("{} has no path in UTF-8", path.display())))
}
