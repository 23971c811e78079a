//! What one turn has used, however the agent counts it.

use hf_events::Usage;
use serde_json::Value;

use super::profile::UsageWays;
use crate::adapter::reading::{Lenient, cost_since};

/// The counts of a session.
pub struct Meter {
    ways: &'static UsageWays,
    /// Where counts are running totals: the session's so far. Otherwise the turn's.
    counted: Usage,
    /// The running totals when the turn began.
    before: Usage,
    /// The session's running cost in US dollars, and what it was when the turn began.
    cost: Option<f64>,
    cost_before: Option<f64>,
}

impl Meter {
    /// What a resumed session has cost is unknown until the agent says.
    pub fn new(ways: &'static UsageWays, is_resumed: bool) -> Meter {
        let cost = if is_resumed { None } else { Some(0.0) };
        Meter {
            ways,
            counted: Usage::default(),
            before: Usage::default(),
            cost: None,
            cost_before: cost,
        }
    }

    /// Notes the totals from which the new turn is counted.
    pub fn begin_turn(&mut self) {
        self.cost_before = self.cost.or(self.cost_before);
        if !self.ways.running_total {
            self.counted = Usage::default();
        }
        self.before = self.counted;
    }

    /// Takes a `usage_update`.
    pub fn update(&mut self, update: &Value) {
        if update["cost"]["currency"] == "USD" {
            self.cost = update["cost"]["amount"].as_f64();
        }
    }

    /// Takes the counts that the profile finds in a notification.
    pub fn progress(&mut self, counts: &Value) {
        let counts = read(counts);
        if counts != Usage::default() {
            self.counted = if self.ways.running_total { counts } else { self.counted.plus(counts) };
        }
    }

    /// Takes the reply that ends a turn, whose `usage` is given apart.
    pub fn end_turn(&mut self, usage: &Value, reply: &Value) {
        let by_model = self
            .ways
            .by_model
            .and_then(|pointer| reply.pointer(pointer))
            .map_or(&[][..], Lenient::items);
        let by_model = by_model.iter().map(|model| read(&model["token_count"])).reduce(Usage::plus);
        let replied = by_model.unwrap_or_else(|| read(usage));
        // Counts that came during the turn cover all of it, which a reply may not.
        let has_progress = self.ways.progress.is_some() && self.counted != self.before;
        if replied != Usage::default() && !has_progress {
            self.counted = replied;
        }
    }

    /// What this turn has used so far, if anything is known.
    pub fn turn(&self) -> Option<Usage> {
        let since =
            |now: Option<u64>, before: Option<u64>| Some(now?.saturating_sub(before.unwrap_or(0)));
        let counted = if self.counted == self.before { Usage::default() } else { self.counted };
        // An agent that has no price for its model says that it is free.
        let cost =
            counted.cost_usd.or(cost_since(self.cost_before, self.cost)).filter(|cost| *cost > 0.0);
        let usage = Usage {
            input_tokens: since(counted.input_tokens, self.before.input_tokens),
            output_tokens: since(counted.output_tokens, self.before.output_tokens),
            cached_tokens: since(counted.cached_tokens, self.before.cached_tokens),
            cost_usd: cost_since(Some(0.0), cost),
        };
        let is_something =
            [usage.input_tokens, usage.output_tokens].iter().flatten().any(|count| *count > 0);
        (is_something || cost.is_some()).then_some(usage)
    }
}

/// Counts in any of the spellings that agents use.
fn read(counts: &Value) -> Usage {
    let count = |keys: &[&str]| keys.iter().find_map(|key| counts[key].as_u64());
    let input = count(&["inputTokens", "promptTokens"]);
    let output = count(&["outputTokens", "completionTokens"]);
    let cached = count(&["cachedReadTokens", "cachedInputTokens", "cachedTokens"]);
    let add = |parts: &[Option<u64>]| {
        parts.iter().flatten().fold(0_u64, |sum, part| sum.saturating_add(*part))
    };
    // Agents differ on whether the input includes the cached tokens. Their total tells.
    let whole_input = add(&[input, cached, count(&["cachedWriteTokens"])]);
    let totals = [None, count(&["thoughtTokens"])]
        .map(|thoughts| add(&[Some(whole_input), output, thoughts]));
    let leaves_out_cached = count(&["totalTokens"]).is_some_and(|total| totals.contains(&total));
    Usage {
        input_tokens: input.map(|input| if leaves_out_cached { whole_input } else { input }),
        output_tokens: output,
        cached_tokens: cached,
        cost_usd: counts["costUsd"].as_f64(),
    }
}
