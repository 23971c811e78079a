//! What one seed stands for.

use hf_tests::{Dice, Signal};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// `rpc-pipe -- PEER`
    Filter,
    /// `rpc-pipe open`, and calls that overlap
    Held,
    /// `agent-pipe acp -- PEER`
    Agent,
    /// The same under `fifo-verdict`
    Gated,
}

/// What happens to the tool. A signal or a closed reader comes at the peer's cue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    None,
    /// Its output goes to a checking stage, without `pipefail`.
    NextStage,
    Signal(Signal),
    /// The signal comes once the reader has stopped reading.
    StalledReader(Signal),
    SlowReader,
    ClosedReader,
    /// No file grows past this many blocks of 512 bytes.
    FullDisk(usize),
}

/// The run must succeed in spite of these.
const HARMLESS: [&str; 5] =
    ["ignore-term", "close-stderr", "flood-stderr", "linger-attached", "linger-detached"];
/// The tool can see these, and so must end with no time limit.
const EVIDENT: [&str; 7] = ["exit-0", "exit-1", "crash", "half-exit", "garbage", "twice", "refuse"];
/// These may look like a peer that is still at work. A grandchild can hide a closed stdout.
const SILENT: [&str; 8] =
    ["hang", "mute", "half", "prompt", "wrong-id", "no-result", "close-stdin", "close-stdout"];

#[derive(Debug)]
pub struct Plan {
    pub seed: u64,
    pub subject: Subject,
    pub dialect: &'static str,
    /// Requests of each caller, or prompts.
    pub count: usize,
    pub window: usize,
    pub keeps_going: bool,
    /// Bytes of padding in each request and each answer.
    pub pad: usize,
    /// For a held process, whether the trouble is the holder's and not the first caller's.
    /// For an agent with no gate, whether it skips permissions.
    pub variant: bool,
    pub faults: Vec<(&'static str, usize)>,
    pub trouble: Trouble,
    pub cue: usize,
}

impl Plan {
    pub fn new(seed: u64) -> Plan {
        let mut dice = Dice(seed);
        let subject = dice.pick(&[Subject::Filter, Subject::Held, Subject::Agent, Subject::Gated]);
        let dialect = dice.pick(&["harness", "jsonrpc", "mcp"]);
        let count = dice.within(1..5);
        let (dialect, steps) = match subject {
            Subject::Filter => (dialect, 3 + 2 * count),
            Subject::Held => (dialect, 3 + 4 * count),
            Subject::Agent | Subject::Gated => ("acp", 4 + 9 * count),
        };
        let fault = |dice: &mut Dice| {
            let kinds = dice.pick(&[&HARMLESS[..], &EVIDENT, &SILENT]);
            (dice.pick(kinds), dice.within(0..steps))
        };
        let faults = (0..dice.within(0..4)).map(|_| fault(&mut dice)).collect();
        let signal = dice.pick(&[Signal::INT, Signal::TERM, Signal::KILL]);
        let blocks = dice.within(1..8);
        let trouble = dice.pick(&[
            Trouble::None,
            Trouble::NextStage,
            Trouble::Signal(signal),
            Trouble::Signal(signal),
            Trouble::StalledReader(signal),
            Trouble::SlowReader,
            Trouble::ClosedReader,
            Trouble::FullDisk(blocks),
        ]);
        let pad = match trouble {
            Trouble::SlowReader | Trouble::StalledReader(_) => 150_000,
            _ => dice.pick(&[0, 0, 0, 700, 700, 70_000]),
        };
        let (window, cue) = (dice.pick(&[1, 1, 2, 8]), dice.within(0..steps));
        let (keeps_going, variant) = (dice.one_in(3), dice.one_in(2));
        Plan {
            seed,
            subject,
            dialect,
            count,
            window,
            keeps_going,
            pad,
            variant,
            faults,
            trouble,
            cue,
        }
    }

    pub fn peer(&self) -> String {
        let faults = self.faults.iter().map(|(fault, step)| format!(" {fault}@{step}"));
        format!("faulty-peer {} cue@{}{}", self.dialect, self.cue, faults.collect::<String>())
    }

    /// A time limit is given only where nothing else would end the run.
    pub fn timeout(&self) -> &'static str {
        let is_cut_short = self.subject != Subject::Held
            && (self.signal().is_some() || self.trouble == Trouble::ClosedReader);
        let needs_limit = |&(fault, step): &(&str, usize)| {
            SILENT.contains(&fault) && !(is_cut_short && self.cue <= step)
        };
        if self.faults.iter().any(needs_limit) { "300ms" } else { "0" }
    }

    pub fn signal(&self) -> Option<Signal> {
        match self.trouble {
            Trouble::Signal(signal) | Trouble::StalledReader(signal) => Some(signal),
            _ => None,
        }
    }

    pub fn has_only_harmless_faults(&self) -> bool {
        self.faults.iter().all(|(fault, _)| HARMLESS.contains(fault))
    }

    pub fn has_fault(&self, names: &[&str]) -> bool {
        self.faults.iter().any(|(fault, _)| names.contains(fault))
    }
}

impl Trouble {
    /// Whether the tool can do all of its work.
    pub fn is_harmless(self) -> bool {
        matches!(self, Trouble::None | Trouble::NextStage | Trouble::SlowReader)
    }
}
