//! The open tool calls of a session, and the requests to allow them.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use hf_events::{Raw, ToolCall, ToolFinished, ToolKind, ToolStatus};
use serde_json::json;

use super::call::AcpCall;
use super::frames::{CallStatus, CallUpdate, PermissionParams};
use super::profile::CallWays;
use crate::adapter::{CallFolder, PermissionRequest, Reply, Report, Reports, Token, rpc};

/// How long a request waits for the update that has its call's whole input.
const INPUT_WAIT: Duration = Duration::from_secs(5);

/// Past this many open calls, none is held back, so that the session's own limit sees them all.
const MAX_HELD: usize = 256;

/// Which name a tool goes by, where the protocol's `name` is missing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// The one that the profile finds.
    Own,
    /// Its ACP kind, so that a rule written for plain `acp` holds for every agent. A tool of no
    /// particular kind still goes by its own name.
    ByKind,
}

/// A request that has had no answer.
struct Open {
    token: Token,
    call: String,
    /// It has not been reported yet, because its call is not fully described.
    is_held: bool,
}

/// The open calls and requests.
pub struct Calls {
    ways: &'static CallWays,
    naming: Naming,
    servers: Vec<String>,
    open: HashMap<String, AcpCall>,
    /// The ids of the calls that ended most recently.
    ended: VecDeque<String>,
    requests: Vec<Open>,
    /// Some command may have left the agent's shell in another folder.
    shell_has_moved: bool,
}

impl Calls {
    /// With no call open.
    pub fn new(ways: &'static CallWays, naming: Naming, servers: Vec<String>) -> Calls {
        Calls {
            ways,
            naming,
            servers,
            open: HashMap::new(),
            ended: VecDeque::new(),
            requests: Vec::new(),
            shell_has_moved: false,
        }
    }

    /// Whether an update is about a call that is over. One about a call that was never announced
    /// is the first news of it.
    pub fn has_ended(&self, id: &str) -> bool {
        !self.open.contains_key(id) && self.ended.iter().any(|ended| ended == id)
    }

    fn remember_end(&mut self, id: String) {
        self.ended.truncate(MAX_HELD);
        self.ended.push_front(id);
    }

    /// Whether a permission request is unanswered.
    pub fn has_requests(&self) -> bool {
        !self.requests.is_empty()
    }

    /// Takes a `tool_call` or a `tool_call_update`. True if it ends the call.
    pub fn update(&mut self, update: CallUpdate, is_cancelled: bool, out: &mut Reports) -> bool {
        let id = update.tool_call_id.clone();
        let was_announced = self.open.contains_key(&id);
        let mut call = self.open.remove(&id).unwrap_or_else(|| AcpCall::new(&id, self.ways));
        call.update(update);
        let (described, is_over) = (self.describe(&call), call.is_over());
        let is_whole = call.status != CallStatus::Pending || !self.ways.asks_early;
        if is_over || (is_whole && call.is_known(&described)) || self.open.len() >= MAX_HELD {
            self.start(&call, out);
        }
        if is_over {
            self.cancel_held(|request| request.call == id, out);
            self.remember_end(id);
            self.shell_has_moved |= may_move_shell(&described);
            let mut outcome = self.outcome(&call, described, is_cancelled);
            if self.ways.announces_first && !was_announced && call.status == CallStatus::Failed {
                outcome.asked = Some(true);
            }
            out.push(Report::ToolFinished(outcome));
        } else {
            self.open.insert(id.clone(), call);
            if is_whole {
                self.release(|request| request.call == id, out);
            }
        }
        is_over
    }

    fn start(&self, call: &AcpCall, out: &mut Reports) {
        let described = self.describe(call);
        let (id, folder) = (described.call.clone(), self.folder(call, &described));
        out.push(Report::ToolStarted(described));
        out.push(Report::CallFolder { call: id, folder });
    }

    fn outcome(&self, call: &AcpCall, described: ToolCall, is_cancelled: bool) -> ToolFinished {
        let output = call.output();
        let exit_code =
            if described.kind == ToolKind::Run { call.exit_code(&output) } else { None };
        let status = match call.status {
            CallStatus::Failed => ToolStatus::Error,
            CallStatus::Completed if exit_code.is_some_and(|code| code != 0) => ToolStatus::Error,
            // Agents report a command that they cancelled as completed.
            CallStatus::Completed if !is_cancelled => ToolStatus::Ok,
            _ => ToolStatus::Unknown,
        };
        let has_failed = call.status == CallStatus::Failed;
        let was_refused = (has_failed || described.kind == ToolKind::Other)
            && exit_code.is_none()
            && self.ways.refusals.iter().any(|words| output.starts_with(words));
        let failed_a_check = has_failed
            && self.ways.checks_first
            && matches!(described.kind, ToolKind::Read | ToolKind::Write);
        let had_no_effect = was_refused || failed_a_check || call.is_bookkeeping(&described);
        ToolFinished {
            call: described.call,
            status,
            output: Some(output),
            exit_code,
            asked: had_no_effect.then_some(true),
            ..ToolFinished::default()
        }
    }

    fn describe(&self, call: &AcpCall) -> ToolCall {
        let mut described = call.describe();
        if let Some(name) = call.found_name()
            && (self.naming == Naming::Own || described.kind == ToolKind::Other)
        {
            described.tool = self.renamed(name);
        }
        described
    }

    fn renamed(&self, name: &str) -> String {
        let rename = |&(from, to): &(&str, &str)| {
            let replace = |server: &str| {
                Some(to.replace("{}", server) + name.strip_prefix(&from.replace("{}", server))?)
            };
            if from.contains("{}") {
                self.servers.iter().find_map(|server| replace(server))
            } else {
                replace("")
            }
        };
        self.ways.renames.iter().find_map(rename).unwrap_or_else(|| name.into())
    }

    fn folder(&self, call: &AcpCall, described: &ToolCall) -> CallFolder {
        if described.kind != ToolKind::Run {
            return CallFolder::Session;
        }
        let is_half_told = self.ways.asks_early && call.status == CallStatus::Pending;
        let may_be_elsewhere = is_half_told || (self.shell_has_moved && !self.ways.fresh_shell);
        call.stated_folder().unwrap_or(if may_be_elsewhere {
            CallFolder::Unknown
        } else {
            CallFolder::Session
        })
    }

    /// Takes a `session/request_permission`.
    pub fn ask(&mut self, id: Raw, params: PermissionParams, out: &mut Reports) {
        // An "always" would answer later requests that nobody has seen.
        let [allow, reject] = ["allow_once", "reject_once"].map(|kind| {
            params.options.iter().find(|option| option.kind == kind).map(|option| &option.option_id)
        });
        let token = Token::new(id.json(), json!({"allow": allow, "reject": reject}));
        let call_id = params.tool_call.tool_call_id.clone();
        let was_announced = self.open.contains_key(&call_id);
        let call =
            self.open.entry(call_id.clone()).or_insert_with(|| AcpCall::new(&call_id, self.ways));
        call.learn(params.tool_call, true);
        let is_early = self.ways.asks_early && was_announced && call.status == CallStatus::Pending;
        self.requests.push(Open { token, call: call_id.clone(), is_held: true });
        if is_early && self.requests.len() < MAX_HELD {
            out.push(Report::Timer(INPUT_WAIT));
        } else {
            self.release(|request| request.call == call_id, out);
        }
    }

    /// Reports the requests that are still waiting for their input, with what is known.
    pub fn release_all(&mut self, out: &mut Reports) {
        self.release(|_| true, out);
    }

    fn release(&mut self, is_due: impl Fn(&Open) -> bool, out: &mut Reports) {
        for request in self.requests.iter().filter(|request| request.is_held && is_due(request)) {
            let Some(call) = self.open.get(&request.call) else { continue };
            let described = self.describe(call);
            let leaves_sandbox = described.kind == ToolKind::Run
                && (self.ways.asks_to_leave || hf_calls::leaves_sandbox(described.input.json()));
            out.push(Report::Permission(PermissionRequest {
                leaves_sandbox,
                token: request.token.clone(),
                cwd: self.folder(call, &described),
                call: described,
                grantable: request.token.memo["allow"].is_string(),
            }));
        }
        self.requests
            .iter_mut()
            .filter(|request| is_due(request))
            .for_each(|request| request.is_held = false);
    }

    fn cancel_held(&mut self, is_due: impl Fn(&Open) -> bool, out: &mut Reports) {
        for request in self.requests.extract_if(.., |request| request.is_held && is_due(request)) {
            out.send(answer(&request.token, Reply::Cancel));
        }
    }

    /// Gives a request its one answer.
    pub fn answer(&mut self, token: &Token, reply: Reply, out: &mut Reports) {
        if let Some(at) = self.requests.iter().position(|request| request.token.id == token.id) {
            self.requests.remove(at);
        }
        out.send(answer(token, reply));
    }

    /// The agent has cancelled a request, which is still owed its one answer.
    pub fn withdraw(&mut self, id: &Raw, out: &mut Reports) {
        for request in self.requests.extract_if(.., |request| request.token.id == *id) {
            out.push(Report::Withdrawn(id.clone()));
            out.send(answer(&request.token, Reply::Cancel));
        }
    }

    /// The turn is over. A call that was held back for its input is still shown.
    pub fn close(&mut self, out: &mut Reports) {
        self.cancel_held(|_| true, out);
        let mut open: Vec<(String, AcpCall)> = self.open.drain().collect();
        open.sort_by(|(one, _), (other, _)| one.cmp(other));
        for (id, call) in open {
            self.start(&call, out);
            self.remember_end(id.clone());
            // The model was cut off while it wrote the input, so there was nothing to run.
            let described = call.describe();
            if !call.is_known(&described)
                && (call.status == CallStatus::Pending || self.ways.input_in_content)
            {
                let status = ToolStatus::Unknown;
                out.push(Report::ToolFinished(ToolFinished {
                    call: id,
                    status,
                    asked: Some(true),
                    ..ToolFinished::default()
                }));
            }
        }
    }
}

/// Whether a call that has ended could have changed a lasting shell's folder.
fn may_move_shell(call: &ToolCall) -> bool {
    let moves = |word: &str| matches!(word, "cd" | "pushd" | "popd" | "source" | "eval");
    let has_move =
        |command: &str| command.split(|character: char| !character.is_alphanumeric()).any(moves);
    call.kind == ToolKind::Run && call.command.as_deref().is_none_or(has_move)
}

fn answer(token: &Token, reply: Reply) -> Raw {
    let option = match reply {
        Reply::Allow => token.memo["allow"].as_str(),
        Reply::Deny(_) => token.memo["reject"].as_str(),
        Reply::Cancel => None,
    };
    let outcome = match option {
        Some(option) => json!({"outcome": "selected", "optionId": option}),
        None => json!({"outcome": "cancelled"}),
    };
    rpc::result(&token.id, json!({"outcome": outcome}))
}
