//! Flags, checked against each other and against the files that they name.

use std::ffi::OsString;
use std::path::Path;

use hf_base::{Failure, Result, deadline, files};
use hf_policy::Policy;

use crate::adapter::{Image, Limits, Options};
use crate::flags::Flags;
use crate::hard_stop::HardStops;
use crate::history::{self, Recorder};
use crate::mcp_config::McpConfig;
use crate::program::AgentProgram;
use crate::secrets::Secrets;
use crate::session::{Approver, Budget, Lifetime, RunRules};
use crate::{combinations, image, sandbox, schema, workspace};

/// All that the flags ask for, known to be usable.
pub struct Settings {
    pub program: AgentProgram,
    pub options: Options,
    pub rules: RunRules,
    pub hard_stops: HardStops,
    pub confine_policy: Option<Policy>,
    /// For the first prompt.
    pub images: Vec<Image>,
    pub secrets: Secrets,
    pub warnings: Vec<String>,
    pub recorder: Option<Recorder>,
}

impl Settings {
    /// Fails with status 2.
    pub fn new(flags: &Flags) -> Result<Self> {
        combinations::check(flags)?;
        let cwd = workspace::directory(flags.directory.as_deref().unwrap_or(Path::new(".")))?;
        let hard_stops = HardStops::load(flags, Path::new(&cwd))?;
        let confine_policy = sandbox::policy(flags, Path::new(&cwd))?;
        let (schema, check) = flags.schema.as_deref().map(schema::load).transpose()?.unzip();
        let images = flags.image.iter().map(|path| image::load(path)).collect::<Result<_>>()?;
        let McpConfig { servers, secrets, warnings } =
            McpConfig::load(&flags.mcp_config, Path::new(&cwd))?;
        let (history, recorder) = match flags.history_file.as_deref() {
            None => (Vec::new(), None),
            Some(path) => {
                let saves = flags.save_history || flags.persistent;
                let recorder =
                    saves.then(|| Recorder::claim(path, confine_policy.is_some())).transpose()?;
                (history::load(path)?, recorder)
            }
        };
        let argv = argv(flags);
        let mut words = argv.iter().map(|word| word.to_string_lossy().into_owned());
        let options = Options {
            cwd: cwd.clone(),
            program: words.next().unwrap_or_default(),
            words: words.collect(),
            model: flags.model.clone(),
            resume: flags.resume.clone(),
            // A session that is resumed has its conversation already.
            history: if flags.resume.is_some() { Vec::new() } else { history },
            ask_always: flags.response_fifo.is_some() || flags.has_hard_stops(),
            skip_permissions: flags.skip_permissions,
            trust_workspace: flags.trust_workspace,
            expand: flags.expand,
            sandbox: flags.sandbox.clone(),
            confined: confine_policy.is_some(),
            system_prompt: system_prompt(flags)?,
            effort: flags.effort.clone(),
            add_dirs: flags
                .add_dir
                .iter()
                .map(|path| workspace::directory(path))
                .collect::<Result<_>>()?,
            mcp_servers: servers,
            schema,
            session_mode: flags.session_mode.clone(),
            auth: flags.auth.clone(),
            leaving_sandbox: flags
                .hand_over
                .as_ref()
                .map(|gate| gate.leaving_sandbox)
                .unwrap_or_default(),
            limits: Limits { steps: flags.max_steps, cost: flags.max_cost },
        };
        let program = AgentProgram::new(argv, cwd.into(), flags.child, flags.limit.max_record);
        let rules = RunRules { schema: check, ..rules(flags) };
        Ok(Settings {
            program,
            options,
            rules,
            hard_stops,
            confine_policy,
            images,
            secrets,
            warnings,
            recorder,
        })
    }
}

fn rules(flags: &Flags) -> RunRules {
    let is_harness = flags.response_fifo.is_some();
    RunRules {
        lifetime: match (flags.persistent, is_harness) {
            (true, _) => Lifetime::Persistent,
            (false, true) => Lifetime::Harness,
            (false, false) => Lifetime::Filter,
        },
        allow_empty: flags.allow_empty || flags.persistent,
        approver: match (flags.skip_permissions, is_harness) {
            (true, _) => Approver::Skip,
            (false, true) => Approver::Fifo,
            (false, false) => Approver::Nobody,
        },
        awaits_judgement: flags.await_judgement,
        schema_retries: flags.schema_retries,
        budget: Budget {
            max_steps: flags.max_steps,
            max_total_tokens: flags.max_total_tokens,
            max_cost: flags.max_cost,
            price: flags.price,
        },
        load_image: Some(image::from_source),
        deadline: deadline::of_run(),
        timeout: flags.timeout.unwrap_or_default(),
        idle_timeout: flags.idle_timeout.unwrap_or_default(),
        ask_timeout: flags.ask_timeout.unwrap_or_default(),
        grace: flags.child.grace,
        max_message: Some(flags.limit.max_record),
        ..RunRules::default()
    }
}

/// The texts and then the files, with a blank line between them.
fn system_prompt(flags: &Flags) -> Result<Option<String>> {
    let mut parts = flags.append_system_prompt.clone();
    for path in &flags.append_system_prompt_file {
        parts.push(files::read_text(path)?.trim_end().to_owned());
    }
    if parts.iter().any(|part| part.trim().is_empty()) {
        return Err(Failure::usage("the text to add to the system prompt is empty"));
    }
    Ok((!parts.is_empty()).then(|| parts.join("\n\n")))
}

fn argv(flags: &Flags) -> Vec<OsString> {
    let mut argv = flags.command.clone();
    match argv.first_mut() {
        None => argv.extend(flags.agent.program().map(Into::into)),
        // A path means what it meant where it was typed, not under -C.
        Some(program)
            if program.as_encoded_bytes().contains(&b'/') && flags.directory.is_some() =>
        {
            *program = std::path::absolute(&program).map_or(program.clone(), Into::into);
        }
        Some(_) => {}
    }
    argv
}
