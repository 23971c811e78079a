//! Gemini CLI's stream-json. One process is one turn, and nothing can be sent once it starts.

use hf_events::{
    Level, MessageStatus, ToolCall, ToolFinished, ToolKind, ToolStatus, TurnStatus, Usage,
};
use serde_json::Value;

use super::reading::tree;
use super::reading::{Lenient, search_paths, unknown_session};
use super::{Adapter, Exit, Launch, Options, Order, Report, Reports, Steering};
use super::{Definition, Metering, Needs, Offer, Prompt, Support};
use crate::{history, ids};
use hf_base::Json;

/// Gemini CLI cuts a longer prompt short, and goes on.
const MAX_PROMPT: usize = 8 << 20;
const EXIT_NO_KEY: i32 = 41;
const EXIT_BAD_INPUT: i32 = 42;

const NOT_OFFERED: Support = Support::Refused("this adapter does not pass it on");

pub static DEFINITION: Definition = Definition {
    program: "gemini",
    offer: Offer {
        system_prompt: Support::InPrompt,
        effort: NOT_OFFERED,
        image: NOT_OFFERED,
        add_dir: NOT_OFFERED,
        mcp_config: NOT_OFFERED,
        schema: Support::InPrompt,
        history: Support::InPrompt,
        session_mode: NOT_OFFERED,
        auth: NOT_OFFERED,
        sandbox: Support::Refused("it is only for codex"),
        trust_workspace: Support::Native,
        asking: Support::Refused(
            "gemini cannot ask, so no hard stop could hold; use `agent-pipe acp -- gemini --acp`",
        ),
        tokens: Metering::AtTurnEnd,
        cost: Metering::Never,
    },
    needs: |_, _| Ok(Needs::default()),
    start: |options, _| Ok(Box::new(Gemini::new(options))),
};

#[derive(Default)]
struct Turn {
    began: bool,
    answered: bool,
    interrupted: bool,
    last_error: Option<String>,
    /// Held until the process has gone, since the next turn reads the session that it saves.
    result: Option<Value>,
}

pub struct Gemini {
    options: Options,
    session: String,
    resumable: bool,
    /// A first turn that did not complete leaves an id that can be neither resumed nor reused.
    spoiled: bool,
    turn: Turn,
}

impl Gemini {
    pub fn new(options: Options) -> Self {
        let session = options.resume.clone().unwrap_or_else(ids::uuid);
        let resumable = options.resume.is_some();
        Gemini { options, session, resumable, spoiled: false, turn: Turn::default() }
    }

    fn launch(&self) -> Launch {
        let mut launch = Launch { stdout_to_file: true, ..Launch::default() };
        let approval = if self.options.skip_permissions { "yolo" } else { "default" };
        launch.add(&[
            "--output-format",
            "stream-json",
            "--approval-mode",
            approval,
            "--skip-trust",
        ]);
        let naming = if self.resumable { "--resume" } else { "--session-id" };
        launch.add(&[&format!("{naming}={}", self.session)]);
        if let Some(model) = &self.options.model {
            launch.add(&[&format!("--model={model}")]);
        }
        // `--skip-trust` lets it run; this decides on the folder's hooks and servers.
        let trust = if self.options.trust_workspace { "true" } else { "false" };
        launch.set("GEMINI_CLI_TRUST_WORKSPACE", trust);
        launch.set("GEMINI_CLI_NO_RELAUNCH", "true");
        launch
    }

    fn judge(&self, turn: Turn, result: &Value) -> (TurnStatus, Option<String>) {
        let empty = !turn.answered && result["stats"]["total_tokens"] == 0 && !self.options.expand;
        match result["status"].text() {
            "success" if !empty => (TurnStatus::Completed, None),
            _ if turn.interrupted => (TurnStatus::Interrupted, None),
            "success" => {
                let error = "gemini gave no answer and used no tokens: the conversation is \
                             probably too long for the model";
                (TurnStatus::Failed, Some(error.into()))
            }
            "error" => {
                (TurnStatus::Failed, result["error"]["message"].string().or(turn.last_error))
            }
            other => (TurnStatus::Unknown, Some(format!("gemini ended the turn as {other:?}"))),
        }
    }

    /// Why it left before it took the prompt. Only its stderr and its status say.
    fn refusal(&self, exit: &Exit) -> Option<String> {
        let about_session = exit.stderr.lines().find(|line| line.starts_with("Error resuming"));
        match (exit.code?, about_session) {
            (EXIT_NO_KEY, _) => {
                Some("gemini has no key: set GEMINI_API_KEY, or run `gemini` to sign in".into())
            }
            (EXIT_BAD_INPUT, Some(cause)) => Some(unknown_session(cause, &self.session)),
            _ => None,
        }
    }
}

impl Adapter for Gemini {
    fn open(&mut self, out: &mut Reports) {
        out.push(Report::Ready {
            session: self.session.clone(),
            model: self.options.model.clone(),
        });
    }

    fn prompt(&mut self, Prompt { text, .. }: Prompt<'_>, out: &mut Reports) {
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
            return out.fail_turn("not sent: gemini reads only the first 8 MiB of a prompt");
        }
        if std::mem::take(&mut self.spoiled) {
            out.follow_session(&mut self.session, &ids::uuid());
        }
        out.order(Order::Launch(self.launch()));
        out.order(Order::Feed(input));
    }

    fn steer(&mut self, _text: &str, _out: &mut Reports) -> Steering {
        Steering::Impossible
    }

    fn interrupt(&mut self, out: &mut Reports) {
        self.turn.interrupted = true;
        out.order(Order::Terminate);
    }

    fn frame(&mut self, frame: Json<'_>, out: &mut Reports) {
        let frame = tree(frame);
        match frame["type"].text() {
            "init" => {
                self.turn.began = true;
                out.follow_session(&mut self.session, frame["session_id"].text());
            }
            "message" if frame["role"] == "assistant" => {
                self.turn.answered = true;
                out.push(Report::Text(frame["content"].text().into()));
            }
            "tool_use" => {
                out.end_message(MessageStatus::Complete);
                out.push(Report::ToolStarted(call(&frame)));
            }
            "tool_result" => finish_call(&frame, self.turn.interrupted, out),
            "error" => {
                let level =
                    if frame["severity"] == "error" { Level::Error } else { Level::Warning };
                self.turn.last_error = frame["message"].string();
                out.notice(level, frame["message"].text());
            }
            "result" => {
                self.turn.result = Some(frame);
                out.order(Order::Dismiss);
            }
            _ => {}
        }
    }

    fn stderr_line(&mut self, line: &str, out: &mut Reports) {
        // No frame tells of a retry.
        if line.contains("Retrying") {
            out.notice(Level::Warning, hf_base::text::excerpt(line, 300));
        }
    }

    fn exited(&mut self, exit: &Exit, out: &mut Reports) -> bool {
        let mut turn = std::mem::take(&mut self.turn);
        let (status, error, usage) = match turn.result.take() {
            Some(result) => {
                let (status, error) = self.judge(turn, &result);
                (status, error, Some(tokens(&result["stats"])))
            }
            None if turn.interrupted => (TurnStatus::Interrupted, None, None),
            None if !turn.began
                && let Some(refusal) = self.refusal(exit) =>
            {
                out.push(Report::Refused(refusal));
                return true;
            }
            None => return false,
        };
        if status == TurnStatus::Completed {
            self.resumable = true;
            self.options.history = Vec::new();
        }
        self.spoiled = !self.resumable;
        out.end_turn(status, error, usage);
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

fn call(frame: &Value) -> ToolCall {
    let (tool, input) = (frame["tool_name"].text(), &frame["parameters"]);
    let file = || input["file_path"].string().into_iter().collect();
    let (kind, paths) = match tool {
        "run_shell_command" => (ToolKind::Run, Vec::new()),
        "web_fetch" => (ToolKind::Fetch, Vec::new()),
        "read_file" => (ToolKind::Read, file()),
        "list_directory" | "glob" | "grep_search" => {
            (ToolKind::Read, search_paths(&input["dir_path"], []))
        }
        "write_file" | "replace" => (ToolKind::Write, file()),
        _ => (ToolKind::Other, Vec::new()),
    };
    ToolCall {
        call: frame["tool_id"].text().into(),
        tool: tool.into(),
        kind,
        input: input.clone().into(),
        command: input["command"].string().filter(|_| kind == ToolKind::Run),
        url: input["url"].string().filter(|_| kind == ToolKind::Fetch),
        paths,
    }
}

fn finish_call(frame: &Value, interrupted: bool, out: &mut Reports) {
    let status = match (frame["status"].text(), frame["error"]["type"].text()) {
        // A command that was cancelled is a "success" too.
        ("success", _) if interrupted => ToolStatus::Unknown,
        ("success", _) => ToolStatus::Ok,
        ("error", "tool_not_registered" | "policy_violation") => ToolStatus::Denied,
        ("error", _) => ToolStatus::Error,
        _ => ToolStatus::Unknown,
    };
    let output = frame["output"].string().or_else(|| frame["error"]["message"].string());
    let call = frame["tool_id"].text().into();
    out.push(Report::ToolFinished(ToolFinished {
        call,
        status,
        output,
        ..ToolFinished::default()
    }));
    if status == ToolStatus::Denied {
        let message =
            "gemini refused a tool: it has write and shell tools only with --skip-permissions";
        out.notice(Level::Warning, message);
    }
}

fn tokens(stats: &Value) -> Usage {
    Usage {
        input_tokens: stats["input_tokens"].as_u64(),
        output_tokens: stats["output_tokens"].as_u64(),
        cached_tokens: stats["cached"].as_u64(),
        cost_usd: None,
    }
}
