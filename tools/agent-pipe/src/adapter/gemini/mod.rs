//! Gemini CLI's stream-json. One process is one turn, and nothing can be sent once it starts.

mod frames;
mod launch;

use hf_base::{Json, Result};
use hf_calls::Subject;
use hf_events::{Level, MessageStatus, Reason, ToolCall, ToolFinished, ToolStatus, TurnStatus};

use super::reading::{Lenient, decode, reason_of, tree, unknown_session};
use super::{
    Adapter, AgentExit, Definition, HostSystem, Metering, Offer, Options, ProcessOrder, Prompt,
    Report, Reports, Steering, Support, TurnEnd,
};
use crate::{history, ids};
use frames::{Message, ToolResult, ToolUse, TurnResult};
use launch::GeminiSetup;

/// Gemini CLI cuts a longer prompt short, and goes on.
const MAX_PROMPT: usize = 8 << 20;
const EXIT_NO_KEY: i32 = 41;
const EXIT_BAD_INPUT: i32 = 42;

const ONLY_OVER_ACP: Support =
    Support::Refused("it can only over ACP: run `agent-pipe acp -- gemini --acp`");

/// `agent-pipe gemini`.
pub static DEFINITION: Definition = Definition {
    record: Some(&hf_agents::GEMINI),
    offer: Offer {
        system_prompt: Support::InPrompt,
        effort: Support::InPrompt,
        image: ONLY_OVER_ACP,
        add_dir: Support::Native,
        mcp_config: ONLY_OVER_ACP,
        schema: Support::InPrompt,
        history: Support::InPrompt,
        session_mode: ONLY_OVER_ACP,
        auth: ONLY_OVER_ACP,
        sandbox: Support::Refused("it is only for codex"),
        trust_workspace: Support::Native,
        asking: Support::Refused(
            "gemini cannot ask, so no hard stop could hold; use `agent-pipe acp -- gemini --acp`",
        ),
        tokens: Metering::AtTurnEnd,
        cost: Metering::Never,
    },
    start,
};

#[derive(Default)]
struct Turn {
    has_begun: bool,
    has_answered: bool,
    is_interrupted: bool,
    last_error: Option<String>,
    /// Held until the process has gone, since the next turn reads the session that it saves.
    result: Option<TurnResult>,
}

/// What Gemini CLI has stored under the session's id.
#[derive(Clone, Copy, PartialEq)]
enum Stored {
    Nothing,
    /// A first turn that did not complete leaves an id that can be neither resumed nor reused.
    Debris,
    Conversation,
}

struct Gemini {
    options: Options,
    start: GeminiSetup,
    session: String,
    stored: Stored,
    turn: Turn,
}

fn start(options: Options, host: &dyn HostSystem) -> Result<Box<dyn Adapter>> {
    let start = launch::prepare(&options, host)?;
    let (session, stored) = match start.resume.clone() {
        Some(session) => (session, Stored::Conversation),
        None => (ids::uuid(), Stored::Nothing),
    };
    Ok(Box::new(Gemini { options, start, session, stored, turn: Turn::default() }))
}

impl Gemini {
    fn judge(&self, turn: Turn, result: TurnResult) -> TurnEnd {
        let stats = result.stats.unwrap_or_default();
        let is_empty = !turn.has_answered && stats.total_tokens == Some(0) && !self.options.expand;
        let end = match (result.status.as_str(), result.error) {
            ("success", _) if !is_empty => TurnEnd::new(TurnStatus::Completed, None),
            _ if turn.is_interrupted => TurnEnd::new(TurnStatus::Interrupted, None),
            ("success", _) => {
                let error = "gemini gave no answer and used no tokens: the conversation is \
                             probably too long for the model";
                TurnEnd::failed(Reason::Context, error)
            }
            ("error", Some(error)) if error.kind == "FatalTurnLimitedError" => {
                TurnEnd::failed(Reason::MaxSteps, error.message)
            }
            ("error", Some(error)) if !error.message.is_empty() => {
                TurnEnd::failed(reason_of(&error.message), error.message)
            }
            // The reply was empty or blocked, and an `error` frame has said which.
            ("error", _) => {
                let error = turn.last_error.unwrap_or_else(|| "gemini gave no cause".into());
                let is_blocked = error.contains("blocked");
                TurnEnd::failed(if is_blocked { Reason::Refusal } else { Reason::Model }, error)
            }
            (other, _) => TurnEnd::new(
                TurnStatus::Unknown,
                Some(format!("gemini ended the turn as {other:?}")),
            ),
        };
        TurnEnd { usage: Some(stats.usage()), ..end }
    }

    /// Why it left before it took the prompt. Only its stderr and its status say.
    fn refusal(&self, exit: &AgentExit) -> Option<Report> {
        let about_session = exit.stderr.lines().find(|line| line.starts_with("Error resuming"));
        match (exit.code?, about_session) {
            (EXIT_NO_KEY, _) => Some(Report::NeedsLogin(
                "gemini has no key: set GEMINI_API_KEY, or run `gemini` to sign in".into(),
            )),
            (EXIT_BAD_INPUT, Some(cause)) => {
                Some(Report::Refused(unknown_session(cause, &self.session)))
            }
            _ => None,
        }
    }
}

impl Adapter for Gemini {
    fn open(&mut self, out: &mut Reports) {
        out.push(Report::Ready { session: self.session.clone(), model: self.start.model.clone() });
        for warning in self.start.warnings.drain(..) {
            out.notice(Level::Warning, warning);
        }
    }

    fn prompt(&mut self, Prompt { text, images: _ }: Prompt<'_>, out: &mut Reports) {
        let mut input = if self.options.expand { text.to_owned() } else { escaped(text) };
        if input.len() != text.len() {
            let message = "added a space before a leading / or a backslash before each @, so that \
                           gemini does not act on them (--expand lets it)";
            out.notice(Level::Info, message);
        }
        if let Some(recap) = history::recap(&self.options.history) {
            input = format!("{recap}\n\n{input}");
        }
        if input.len() > MAX_PROMPT {
            let error = "not sent: gemini reads only the first 8 MiB of a prompt";
            return out.push(Report::TurnEnded(TurnEnd::failed(Reason::Context, error)));
        }
        if self.stored == Stored::Debris {
            out.follow_session(&mut self.session, &ids::uuid());
        }
        let naming = if self.stored == Stored::Conversation { "--resume" } else { "--session-id" };
        let mut launch = self.start.launch.clone();
        launch.add(&[&format!("{naming}={}", self.session)]);
        out.order(ProcessOrder::Launch(launch));
        out.order(ProcessOrder::Feed(input));
    }

    fn steer(&mut self, _text: &str, _out: &mut Reports) -> Steering {
        Steering::Impossible
    }

    fn interrupt(&mut self, out: &mut Reports) {
        self.turn.is_interrupted = true;
        out.order(ProcessOrder::Terminate);
    }

    fn frame(&mut self, frame: Json<'_>, out: &mut Reports) {
        match &*frame.get("type").map(Json::text).unwrap_or_default() {
            "init" => {
                self.turn.has_begun = true;
                out.follow_session(&mut self.session, tree(frame)["session_id"].text());
            }
            "message" => match decode(frame, "gemini's message", out) {
                Some(Message { role, .. }) if role != "assistant" => {}
                Some(late) if self.turn.result.is_some() => {
                    out.push(Report::LateText(late.content))
                }
                Some(message) => {
                    self.turn.has_answered = true;
                    out.push(Report::Text(message.content));
                }
                None => {}
            },
            "tool_use" if let Some(call) = decode(frame, "gemini's tool call", out) => {
                start_call(call, out);
            }
            "tool_result" if let Some(result) = decode(frame, "a tool's result", out) => {
                finish_call(result, self.turn.is_interrupted, out);
            }
            "error" => {
                let frame = tree(frame);
                let level =
                    if frame["severity"] == "error" { Level::Error } else { Level::Warning };
                self.turn.last_error = frame["message"].string();
                out.notice(level, frame["message"].text());
            }
            "result" => {
                self.turn.result = decode(frame, "gemini's result", out);
                out.order(ProcessOrder::Dismiss);
            }
            _ => {}
        }
    }

    /// No frame tells of these.
    fn stderr_line(&mut self, line: &str, out: &mut Reports) {
        if line.starts_with("Unknown arguments: session-id") {
            let cause = "this gemini is too old to take --session-id; update it (0.72.0 is \
                         tested), or run `agent-pipe acp -- gemini --acp`";
            out.push(Report::Unsupported(cause.into()));
        } else if line.contains("Retrying") || line.starts_with("MCP issues detected") {
            out.notice(Level::Warning, hf_base::text::excerpt(line, 300));
        }
    }

    fn exited(&mut self, exit: &AgentExit, out: &mut Reports) -> bool {
        let mut turn = std::mem::take(&mut self.turn);
        let mut end = match turn.result.take() {
            Some(result) => self.judge(turn, result),
            None if turn.is_interrupted => TurnEnd::new(TurnStatus::Interrupted, None),
            None if !turn.has_begun
                && let Some(refusal) = self.refusal(exit) =>
            {
                out.push(refusal);
                return true;
            }
            None => return false,
        };
        // It exits with the HTTP status of a failed request, of which only one byte survives.
        if end.status == TurnStatus::Failed {
            match exit.code {
                Some(code) if code == 401 % 256 || code == 403 % 256 => {
                    end.reason = Some(Reason::Auth)
                }
                Some(code) if code == 429 % 256 => end.reason = Some(Reason::RateLimit),
                _ => {}
            }
        }
        if end.status == TurnStatus::Completed {
            self.stored = Stored::Conversation;
            self.options.history = Vec::new();
        } else if self.stored == Stored::Nothing {
            self.stored = Stored::Debris;
        }
        out.push(Report::TurnEnded(end));
        true
    }

    fn unasked(&self) -> Option<&str> {
        Some(
            "gemini cannot ask, so no verdict applies; it has write and shell tools only with \
             --skip-permissions. `agent-pipe acp -- gemini --acp` can ask",
        )
    }
}

/// Gemini CLI runs a leading `/command` and sends the file named by `@path`.
fn escaped(text: &str) -> String {
    let mut escaped = String::from(if text.starts_with('/') { " " } else { "" });
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let names_a_path =
            character == '@' && characters.peek().is_some_and(|c| !c.is_ascii_whitespace());
        if names_a_path && !escaped.ends_with('\\') {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

fn start_call(ToolUse { tool_id, tool_name: tool, parameters: input }: ToolUse, out: &mut Reports) {
    let Subject { kind, command, folder, paths, url } = hf_calls::gemini(&tool, input.json());
    out.end_message(MessageStatus::Complete);
    let call = tool_id.clone();
    out.push(Report::ToolStarted(ToolCall { call, tool, kind, input, command, paths, url }));
    out.push(Report::CallFolder { call: tool_id, folder: folder.into() });
}

fn finish_call(result: ToolResult, is_interrupted: bool, out: &mut Reports) {
    let error = result.error.unwrap_or_default();
    let status = match (result.status.as_str(), error.kind.as_str()) {
        // A command that was cancelled is a "success" too.
        ("success", _) if is_interrupted => ToolStatus::Unknown,
        ("success", _) => ToolStatus::Ok,
        ("error", "tool_not_registered" | "policy_violation") => ToolStatus::Denied,
        ("error", _) => ToolStatus::Error,
        _ => ToolStatus::Unknown,
    };
    out.push(Report::ToolFinished(ToolFinished {
        call: result.tool_id,
        status,
        output: Some(result.output.filter(|text| !text.is_empty()).unwrap_or(error.message)),
        asked: (error.kind == "invalid_tool_params").then_some(true),
        ..ToolFinished::default()
    }));
    if status == ToolStatus::Denied {
        let message =
            "gemini refused a tool: it has write and shell tools only with --skip-permissions";
        out.notice(Level::Warning, message);
    }
}
