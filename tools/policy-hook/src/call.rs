//! The call that an agent describes on the hook's stdin.

use std::borrow::Cow;
use std::path::Path;

use hf_base::{Failure, Json, Result};
use hf_calls::Subject;
use hf_events::RequestedCall;

use crate::agent::HookedAgent;

/// Reads `text` as `agent`'s description of a call that is about to run.
///
/// `spare_id` stands for the call's id where the agent gives none, as Gemini CLI does not.
pub fn read<'a>(
    agent: HookedAgent,
    text: &'a str,
    spare_id: Json<'a>,
) -> Result<RequestedCall<'a>> {
    if text.trim().is_empty() {
        return Err(Failure::bad_data("stdin holds no call")
            .advising("an agent runs this command; --print-settings prints what installs it"));
    }
    let [event, tool, input, cwd, id, server] = Json::parse(text)?.members([
        "hook_event_name",
        "tool_name",
        "tool_input",
        "cwd",
        "tool_use_id",
        "mcp_context",
    ]);
    if let Some(event) = event.filter(|event| !event.is(agent.event())) {
        let cause = format!("the event is {event}, and not {}'s {}", agent.name(), agent.event());
        return Err(Failure::bad_data(cause).advising("install it as --print-settings shows"));
    }
    let (tool, cwd) = (required(tool, "tool_name")?, required(cwd, "cwd")?);
    let input = input.unwrap_or(Json::parse("null")?);
    let (tool, subject) = match (agent, server.filter(|server| server.is_object())) {
        (HookedAgent::Gemini, Some(server)) => (server_tool(server)?.into(), Subject::default()),
        (HookedAgent::Gemini, None) => (tool.clone(), gemini_subject(&tool, input, &cwd)),
        (HookedAgent::Claude, _) => (tool.clone(), hf_calls::claude(&tool, input)),
        (HookedAgent::Codex, _) => (tool.clone(), hf_calls::codex(&tool, input)),
    };
    let Subject { kind, command, folder, paths, url } = subject;
    let cwd = match folder {
        Some(folder) => Path::new(&*cwd).join(folder).to_string_lossy().into_owned().into(),
        None => cwd,
    };
    let (command, url) = (command.map(Cow::Owned), url.map(Cow::Owned));
    let id = id.filter(|id| id.is_string()).unwrap_or(spare_id);
    Ok(RequestedCall { id, tool, kind, cwd: Some(cwd), command, url, paths, input: Some(input) })
}

fn required<'a>(member: Option<Json<'a>>, name: &str) -> Result<Cow<'a, str>> {
    let text = member.and_then(Json::as_str).filter(|text| !text.is_empty());
    text.ok_or_else(|| Failure::bad_data(format_args!("the call has no text for \"{name}\"")))
}

/// Gemini CLI's own name for a server's tool does not show where the server's name ends.
fn server_tool(context: Json<'_>) -> Result<String> {
    let [server, tool] = context.members(["server_name", "tool_name"]);
    Ok(hf_calls::mcp_tool(&required(server, "server_name")?, &required(tool, "tool_name")?))
}

fn gemini_subject(tool: &str, input: Json<'_>, cwd: &str) -> Subject {
    let subject = hf_calls::gemini(tool, input);
    // Told to edit a relative path that does not exist, it searches the workspace for that name.
    let edits = tool == "replace" && !input.get("old_string").is_some_and(|old| old.is(""));
    let is_sought = |path: &String| !path.starts_with('/') && !Path::new(cwd).join(path).exists();
    if edits && subject.paths.iter().all(is_sought) { Subject::write(None) } else { subject }
}
