//! The manual's table of which agent serves which option, made from what the adapters declare.

use crate::adapter::{Agent, Feature, Metering, Support};

const FLAG_WIDTH: usize = 23;

/// The table as plain text, with a column for each agent.
pub fn support_table() -> String {
    let mut table = row("", Agent::name);
    for &feature in Feature::ALL {
        table += &row(feature.flag(), |agent| match agent.offer().support(feature) {
            Support::Native => "N",
            Support::InPrompt => "E",
            Support::Refused(_) => "-",
        });
    }
    let letter = |metering| match metering {
        Metering::DuringTurn => "D",
        Metering::AtTurnEnd => "T",
        Metering::Never => "-",
    };
    table += &row("tokens", |agent| letter(agent.offer().tokens));
    table + &row("cost", |agent| letter(agent.offer().cost))
}

fn row(heading: &str, cell: impl Fn(Agent) -> &'static str) -> String {
    let cells = Agent::ALL.iter().map(|&agent| format!("{:1$} ", cell(agent), agent.name().len()));
    format!("{heading:FLAG_WIDTH$}{}", cells.collect::<String>()).trim_end().to_owned() + "\n"
}
