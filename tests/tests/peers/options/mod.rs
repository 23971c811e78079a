//! `agent-pipe`'s options on the real Codex, Claude Code and Gemini CLI, judged by what the
//! scripted model received, and the recipes with only the agent's name changed. `agents`
//! has the options of the other agents.

mod flags;
mod recipes;

macro_rules! on {
    ($($agent:ident: [$($module:ident::$scenario:ident),*],)*) => {$(
        mod $agent {$(
            #[test]
            #[ignore = "runs the real agent"]
            fn $scenario() {
                let scratch = hf_tests::Scratch::new();
                crate::options::$module::$scenario(&scratch, stringify!($agent));
                scratch.wait_until_no_process_is_left();
            }
        )*}
    )*};
}

on! {
    codex: [
        flags::each_reaches_the_model, flags::a_schema_is_served_either_way, flags::budgets_hold,
        recipes::a_parallel_review, recipes::an_implement_and_review_loop
    ],
    claude: [
        flags::each_reaches_the_model, flags::a_schema_is_served_either_way, flags::budgets_hold,
        recipes::a_parallel_review, recipes::an_implement_and_review_loop
    ],
    gemini: [flags::each_reaches_the_model, flags::a_schema_is_served_either_way],
    opencode: [flags::budgets_hold, recipes::a_parallel_review, recipes::an_implement_and_review_loop],
}
