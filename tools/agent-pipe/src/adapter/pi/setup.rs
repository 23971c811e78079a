//! How pi is started.

use hf_base::{Failure, Result};

use crate::adapter::acp::launch::flag_among;
use crate::adapter::acp::setup_file;
use crate::adapter::{AgentLaunch, HostSystem, Metering, Offer, Options, Support, Transport};

/// How Pi serves each option.
pub const OFFER: Offer = Offer {
    system_prompt: Support::Native,
    effort: Support::Native,
    image: Support::Native,
    add_dir: Support::InPrompt,
    mcp_config: Support::Native,
    schema: Support::InPrompt,
    history: Support::InPrompt,
    session_mode: Support::Refused("it has no session modes"),
    auth: Support::Refused("sign in with pi auth, or set an API key"),
    sandbox: Support::Refused("it is Codex's; see --confine-policy"),
    trust_workspace: Support::Native,
    asking: Support::Native,
    tokens: Metering::DuringTurn,
    cost: Metering::DuringTurn,
};

const EFFORTS: [&str; 7] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

/// The changes to Pi's command that `options` call for.
pub fn launch(options: &Options, host: &dyn HostSystem) -> Result<AgentLaunch> {
    // What is not used here goes into the setup file or the prompt, or is the session's to serve.
    let Options {
        words,
        model,
        resume,
        trust_workspace,
        effort,
        mcp_servers,
        cwd: _,
        program: _,
        history: _,
        ask_always: _,
        limits: _,
        leaving_sandbox: _,
        skip_permissions: _,
        expand: _,
        sandbox: _,
        confined: _,
        system_prompt: _,
        add_dirs: _,
        schema: _,
        session_mode: _,
        auth: _,
    } = options;
    if let Some(flag) = flag_among(words, &["--mode", "--print", "-p"]) {
        return Err(Failure::usage(format_args!(
            "pi is run with --mode rpc, which {flag} would undo"
        ))
        .advising("leave it out"));
    }
    if let Some(server) =
        mcp_servers.iter().find(|server| matches!(server.transport, Transport::Sse { .. }))
    {
        return Err(Failure::usage(format_args!(
            "pi takes no sse server, which {} in --mcp-config is",
            server.name
        )));
    }
    if let Some(effort) = effort.as_deref().filter(|effort| !EFFORTS.contains(effort)) {
        let advice = format!("it offers {}", EFFORTS.join(", "));
        return Err(Failure::usage(format_args!("pi has no effort {effort}")).advising(advice));
    }
    let mut launch = AgentLaunch::default();
    setup_file::add(options, host, &mut launch)?;
    launch.add(&[
        "--mode",
        "rpc",
        "--extension",
        &host.private_file("agent-pipe.js", include_str!("extension.js"))?,
    ]);
    for (flag, value) in [("--model", model), ("--session", resume), ("--thinking", effort)] {
        if let Some(value) = value {
            launch.add(&[flag, value]);
        }
    }
    if *trust_workspace {
        launch.add(&["--approve"]);
    }
    Ok(launch)
}
