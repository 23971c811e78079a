//! `agent-session` and `trace-replay` with real programs, through the launcher.

mod copies;
mod held;
mod replays;
mod serve;
#[allow(dead_code)]
#[path = "../../offline/agent_session/tmux.rs"]
mod tmux;

use std::sync::{Mutex, PoisonError};

use hf_tests::Scratch;

/// Runs `scenario` while no other does, since the agents are heavy.
fn alone(scenario: impl FnOnce(&Scratch)) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    scenario(&Scratch::new());
}

/// An ignored test for each agent, which calls `scenario` with its name.
macro_rules! on {
    ($scenario:ident: $($agent:ident)*) => {
        mod $scenario {
            $(
                #[test]
                #[ignore = "needs the real agent"]
                fn $agent() {
                    $crate::session::alone(|scratch| super::$scenario(scratch, stringify!($agent)));
                }
            )*
        }
    };
}
use on;
