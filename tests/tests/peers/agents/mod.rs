//! One table of scenarios, run on every real agent and judged by the effect on disk.
//!
//! `habits` has what differs between the agents, and the other modules have the scenarios. What
//! `gate` sees must be what the table in harness-agents(7) says.

mod budgets;
mod by_hand;
mod confined;
mod copies;
mod gate;
mod habits;
mod logins;
mod options;
mod site;
mod turns;

macro_rules! table {
    ($($agent:ident: $more:tt,)*) => {
        $(table!($agent, [
            gate::what_binds, budgets::overshoot, turns::interrupts_a_failure_and_a_resume, turns::no_key,
            confined::works_within_sandbox_and_resumes, copies::commits_after_a_failed_turn,
            copies::commits_at_another_path
        ], $more);)*
    };
    ($agent:ident, $([$($module:ident::$scenario:ident),*]),*) => {
        mod $agent {
            $($(
                #[test]
                #[ignore = "runs the real agent"]
                fn $scenario() {
                    let site = crate::agents::site::Site::new(crate::agents::habits::$agent());
                    crate::agents::$module::$scenario(&site);
                    site.scratch.wait_until_no_process_is_left();
                }
            )*)*
        }
    };
}

table! {
    codex: [],
    claude: [],
    gemini: [],
    opencode: [options::each_reaches_the_model, gate::an_unasked_redirection_ends_the_run],
    qwen: [options::each_reaches_the_model],
    copilot: [options::each_reaches_the_model],
    kimi: [options::each_reaches_the_model],
    vibe: [options::each_reaches_the_model],
    pi: [options::each_reaches_the_model],
    gemini_acp: [],
    claude_acp: [options::each_reaches_the_model],
    codex_acp: [options::each_reaches_the_model],
}
