//! Limits on a whole run's steps, tokens and cost. They are counted here, even where the agent is
//! given one to hold to as well.

use std::str::FromStr;

use hf_base::{Failure, Result};
use hf_events::{Reason, Usage};

use crate::adapter::{Adapter, Agent, Metering, Offer};

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    input: f64,
    cached: f64,
    output: f64,
}

impl FromStr for Price {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let dollars =
            |part: &str| part.trim().parse().ok().filter(|d: &f64| d.is_finite() && *d >= 0.0);
        match text.split(',').map(dollars).collect::<Vec<_>>()[..] {
            [Some(input), Some(cached), Some(output)] => Ok(Price { input, cached, output }),
            _ => Err("expected three prices in dollars for a million tokens, as in 3,0.3,15"),
        }
    }
}

impl Price {
    fn of(self, usage: Usage) -> Option<f64> {
        let (input, output) = (usage.input_tokens?, usage.output_tokens?);
        let cached = usage.cached_tokens.unwrap_or(0).min(input);
        let millionths = (input - cached) as f64 * self.input
            + cached as f64 * self.cached
            + output as f64 * self.output;
        Some(Usage::round_cost(millionths / 1e6))
    }
}

/// The limits, and the price that stands in for a cost that the agent does not report.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    pub max_steps: Option<u64>,
    pub max_total_tokens: Option<u64>,
    pub max_cost: Option<f64>,
    pub price: Option<Price>,
}

/// What a run has used, apart from the tokens of a turn that is still running.
#[derive(Default)]
pub(super) struct Spent {
    pub steps: u64,
    pub usage: Option<Usage>,
}

/// A figure is in the sum if it is in either part.
pub(super) fn sum(one: Option<Usage>, other: Option<Usage>) -> Option<Usage> {
    one.into_iter().chain(other).reduce(Usage::plus)
}

fn tokens(usage: Usage) -> Option<u64> {
    usage.input_tokens.into_iter().chain(usage.output_tokens).reduce(u64::saturating_add)
}

impl Budget {
    /// When the agent gives the figure that each flag needs, for the flags that are set.
    fn meterings(&self, offer: &Offer) -> impl Iterator<Item = (&'static str, Metering)> {
        let cost = match (offer.cost, self.price) {
            (Metering::DuringTurn, _) | (_, None) => offer.cost,
            (_, Some(_)) => offer.tokens,
        };
        let flags = [
            self.max_total_tokens.map(|_| ("--max-total-tokens", offer.tokens)),
            self.max_cost.map(|_| ("--max-cost", cost)),
            self.price.map(|_| ("--price", offer.tokens)),
        ];
        flags.into_iter().flatten()
    }

    /// Refuses a limit that the agent gives no figure for.
    pub(super) fn check_offer(&self, agent: Agent) -> Result<()> {
        let (name, offer) = (agent.name(), agent.offer());
        let Some((flag, _)) = self.meterings(offer).find(|(_, when)| *when == Metering::Never)
        else {
            return Ok(());
        };
        let (figure, advice) = match offer.tokens {
            Metering::Never => ("usage", "--max-steps and --deadline work on every agent"),
            _ => ("cost", "give the model's prices with --price INPUT,CACHED,OUTPUT"),
        };
        Err(Failure::usage(format_args!("{name} cannot take {flag}: it reports no {figure}"))
            .advising(advice))
    }

    /// A line for each limit that this agent has no means to stop at.
    pub(super) fn warnings(&self, agent: Agent, adapter: &dyn Adapter) -> Vec<String> {
        let (name, offer) = (agent.name(), agent.offer());
        let is_late = |(flag, when): &(&str, Metering)| {
            *when == Metering::AtTurnEnd
                && *flag != "--price"
                && !(*flag == "--max-cost" && adapter.holds_cost())
        };
        let late = self.meterings(offer).filter(is_late).map(|(flag, _)| {
            format!("{name} reports usage only when a turn ends, so a turn can overshoot {flag}")
        });
        let steps = (self.max_steps.is_some() && !adapter.holds_steps()).then(|| {
            format!("{name} makes some calls without asking, so the one past --max-steps may run")
        });
        late.chain(steps).collect()
    }

    /// `usage`, with a cost from the price if it has none of its own.
    pub(super) fn priced(&self, usage: Usage) -> Usage {
        Usage { cost_usd: usage.cost_usd.or_else(|| self.price?.of(usage)), ..usage }
    }

    /// The limit that a run with these figures has run into.
    pub(super) fn reached(&self, steps: u64, usage: Option<Usage>) -> Option<(Reason, String)> {
        if let Some(limit) = self.max_steps.filter(|limit| steps > *limit) {
            let cause = format!("the agent went past {limit} tool calls (--max-steps)");
            return Some((Reason::MaxSteps, cause));
        }
        let both = tokens(usage?).zip(self.max_total_tokens);
        if let Some((used, limit)) = both.filter(|(used, limit)| used >= limit) {
            let cause = format!("used {used} tokens of {limit} (--max-total-tokens)");
            return Some((Reason::MaxTotalTokens, cause));
        }
        let (used, limit) = usage?.cost_usd.zip(self.max_cost)?;
        (used >= limit)
            .then(|| (Reason::MaxCost, format!("spent ${used} of ${limit} (--max-cost)")))
    }

    /// The limit that cannot be held, since a completed turn came without its figure.
    pub(super) fn unmeasured(&self, usage: Option<Usage>) -> Option<(Reason, String)> {
        let usage = usage.unwrap_or_default();
        if self.max_total_tokens.is_some() && tokens(usage).is_none() {
            let cause = "the agent reported no usage, so --max-total-tokens cannot be held";
            return Some((Reason::MaxTotalTokens, cause.into()));
        }
        let cause = "the agent reported no cost, so --max-cost cannot be held; if it reports \
                     tokens, give their prices with --price";
        (self.max_cost.is_some() && usage.cost_usd.is_none())
            .then(|| (Reason::MaxCost, cause.into()))
    }
}
