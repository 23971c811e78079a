//! Answering the child's own requests, without holding up its other frames.

use std::collections::VecDeque;
use std::time::Instant;

use hf_base::flags::{Size, TimeLimit};
use hf_base::{Json, Poll, Source, earliest, has_passed, text};
use hf_child::{Child, ChildFlags, Departures, Ending, Launch};
use hf_rpc::Frame;

use crate::{Dialect, WireFlags, lsp};

const MOST_RUNNING: usize = 8;
const MOST_WAITING: usize = 1024;
const MOST_UNREAD: usize = 16 << 20;

const METHOD_NOT_FOUND: i32 = -32601;
const INTERNAL_ERROR: i32 = -32603;

/// One run of the `--on-request` command.
struct Hook {
    id: String,
    child: Child,
    output: Vec<u8>,
    deadline: Option<Instant>,
}

/// Runs `--on-request` for each request that it takes, and queues the answers.
pub struct Answerer {
    tool: &'static str,
    dialect: Dialect,
    script: Option<String>,
    timeout: TimeLimit,
    limit: Size,
    /// The id and the text of each request that waits for a free hook.
    waiting: VecDeque<(String, String)>,
    running: Vec<Hook>,
    /// Hooks that are done with, and are being cleared up.
    ending: Departures,
    answers: VecDeque<String>,
}

impl Answerer {
    /// Starts nothing yet.
    pub fn new(tool: &'static str, dialect: Dialect, flags: &WireFlags) -> Self {
        Answerer {
            tool,
            dialect,
            script: flags.on_request.clone(),
            timeout: flags.timeout,
            limit: flags.limit.max_record,
            waiting: VecDeque::new(),
            running: Vec::new(),
            ending: Departures::default(),
            answers: VecDeque::new(),
        }
    }

    /// Whether there is an `--on-request`.
    pub fn has_hook(&self) -> bool {
        self.script.is_some()
    }

    /// Whether the dialect itself has the answer.
    pub fn is_built_in(&self, request: &Frame<'_>) -> bool {
        self.dialect == Dialect::Mcp && request.method.is_some_and(|method| method.is("ping"))
    }

    /// Every request gets an answer, if only an error.
    pub fn take(&mut self, request: &Frame<'_>) {
        let id = request.id.map_or("null", Json::raw);
        if self.is_built_in(request) {
            self.answer(id, "{}");
        } else if !self.has_hook() {
            match (self.dialect, lsp::default_answer(request)) {
                (Dialect::Lsp, Some(result)) => self.answer(id, &result),
                _ => {
                    let message = format!("Method not found: {} has no --on-request", self.tool);
                    self.refuse(id, METHOD_NOT_FOUND, &message);
                }
            }
        } else if self.waiting.len() >= MOST_WAITING {
            self.refuse(id, INTERNAL_ERROR, "too many requests are waiting for --on-request");
        } else {
            self.waiting.push_back((id.to_owned(), request.text.to_owned()));
            self.start_waiting();
        }
    }

    /// For a request whose answer will never come from elsewhere.
    pub fn give_up(&mut self, id: &str) {
        self.refuse(id, INTERNAL_ERROR, "the caller left without answering");
    }

    /// The next frame to send to a child that has `backlog` bytes unread.
    /// One that asks and never reads gets none, or it would fill our memory.
    pub fn next_answer(&mut self, backlog: usize) -> Option<String> {
        if backlog > self.limit.0.max(MOST_UNREAD) {
            self.answers.clear();
        }
        self.answers.pop_front()
    }

    /// Whether [`next_answer`](Answerer::next_answer) has one.
    pub fn has_answers(&self) -> bool {
        !self.answers.is_empty()
    }

    /// Whether no request waits for its answer.
    pub fn is_idle(&self) -> bool {
        self.running.is_empty() && self.answers.is_empty()
    }

    /// Gives the first deadline among the hooks.
    pub fn watch(&mut self, poll: &mut Poll) -> Option<Instant> {
        self.running.iter_mut().for_each(|hook| hook.child.watch(poll, true));
        let ends = [self.ending.watch(poll)];
        earliest(self.running.iter().map(|hook| hook.deadline).chain(ends))
    }

    /// After the wait: collects what the hooks printed, and starts those that waited.
    pub fn pump(&mut self, poll: &Poll) {
        self.ending.pump(poll);
        for mut hook in std::mem::take(&mut self.running) {
            hook.child.pump(poll, |bytes| hook.output.extend_from_slice(bytes));
            let Some(outcome) = self.outcome(&mut hook) else {
                self.running.push(hook);
                continue;
            };
            match outcome {
                Ok(result) => self.answer(&hook.id, &result),
                Err(why) => self.refuse(&hook.id, INTERNAL_ERROR, &format!("--on-request {why}")),
            }
            let has_exited = hook.child.exit().is_some();
            self.ending.add(hook.child, if has_exited { Ending::Clean } else { Ending::Abrupt });
        }
        self.start_waiting();
    }

    fn outcome(&self, hook: &mut Hook) -> Option<Result<String, String>> {
        if hook.output.len() > self.limit.0 {
            return Some(Err(format!("printed more than {}", self.limit)));
        }
        let Some(exit) = hook.child.exit() else {
            return has_passed(hook.deadline)
                .then(|| Err(format!("took more than {}", self.timeout)));
        };
        if !exit.is_success() {
            return Some(Err(format!("{exit}: {}", text::excerpt(&hook.child.stderr_tail(), 500))));
        }
        let result = Source::into_text(std::mem::take(&mut hook.output))
            .and_then(|printed| Ok(Json::parse(&printed)?.one_line().into_owned()));
        Some(result.map_err(|failure| format!("printed no result: {failure}")))
    }

    fn start_waiting(&mut self) {
        while self.running.len() < MOST_RUNNING
            && let Some((id, request)) = self.waiting.pop_front()
        {
            let script = self.script.as_deref().unwrap_or_default();
            match Launch::hook(script, &request, ChildFlags::default()) {
                Ok(child) => {
                    self.running.push(Hook {
                        id,
                        child,
                        output: Vec::new(),
                        deadline: self.timeout.deadline(),
                    });
                }
                Err(failure) => self.refuse(&id, INTERNAL_ERROR, &failure.to_string()),
            }
        }
    }

    fn answer(&mut self, id: &str, result: &str) {
        self.answers.push_back(self.dialect.envelope().result(id, result));
    }

    fn refuse(&mut self, id: &str, code: i32, message: &str) {
        self.answers.push_back(self.dialect.envelope().error(id, code, message, None));
    }
}
