//! `agent-task` on real agents, in a published project in which one of its own tests fails.

#![cfg(target_os = "linux")]

use hf_tests::{Run, STATE, Scratch};
use serde_json::{Value, json};

/// toolz, with a fault in `second`, and with uncommitted work. `~/dep.whl` is a package to install.
const PROJECT: &str = r#"set -e; exec </dev/null
    git config --global user.name Tester; git config --global user.email tester@example.test
    mkdir -p ~/project ~/wheel/dep-1.dist-info; cd ~/wheel; : >dep.py; : >dep-1.dist-info/RECORD
    printf 'Metadata-Version: 2.1\nName: dep\nVersion: 1\n' >dep-1.dist-info/METADATA
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >dep-1.dist-info/WHEEL
    python -m zipfile -c ../project/dep-1-py3-none-any.whl dep.py dep-1.dist-info
    cd ~/project; cp -R "$(cd /; python -c 'import toolz; print(toolz.__path__[0])')" .
    sed -i '/^def second/,/^def nth/s/^    next(seq)$/    pass  # FAULT/' toolz/itertoolz.py
    printf '%s\n' __pycache__ .pytest_cache .deps >.gitignore
    git init -qb main; git add .; git commit -qm Start; echo mine >draft; echo '# mine' >>toolz/utils.py
    export CHECK='python -m pytest -q toolz/tests/test_itertoolz.py -k second' PY=$(command -v python)
    export CLAUDE_CODE_MAX_RETRIES=0
    set +e"#;

const EXPLORE: &str = "run git log --oneline; grep -rn FAULT toolz --include=*.py";
const INSTALL: &str = "run $PY -m pip install -q --no-index --target .deps dep-1-py3-none-any.whl";
const FIX: &str = "run sed -i 's/pass  # FAULT/next(seq)/' toolz/itertoolz.py";
const COMMIT: &str = "run git commit -qm Fix toolz/itertoolz.py";
const DITHER: &str = "run echo tried >>tried";

/// Runs `script` in the project, on `system`. `$TASK` has the model follow `play`.
#[track_caller]
fn run(system: &str, agents: &str, play: Value, script: &str) -> Run {
    let scratch = Scratch::new();
    scratch.write("task", format!("Fix the failing test.\nplay {play}"));
    scratch.write("job", format!("TASK=$(cat task)\n{PROJECT}\nstate() {{ {STATE}; }}\n{script}"));
    scratch.start_with_peer(&format!("{agents}+toolz"), &format!("{system} sh job")).finish()
}

/// The account of one job that delivers nothing, after which the checkout is as it was.
#[track_caller]
fn undelivered(system: &str, agent: &str, play: Value, flags: &str, status: i32) -> Value {
    let script = format!(
        r#"state >~/before; agent-task {agent} "$TASK" --summary json {flags}
        status=$?; state | cmp - ~/before && exit $status"#
    );
    run(system, agent, play, &script).fails(status, "the workspace is unchanged").last_record()
}

fn a_fix_passes_at_once(system: &str, agent: &str) {
    let play = json!([[EXPLORE, INSTALL, FIX, COMMIT, "say Fixed."]]);
    let script = format!(
        r#"$CHECK >/dev/null && exit 9; agent-task {agent} "$TASK" --check "$CHECK" || exit
        $CHECK >/dev/null && git log --format=%s && git status --short && test ! -e .deps"#
    );
    let run = run(system, agent, play, &script).fails(0, "The check saw changes to ignored files");
    run.prints("Fixed.\nFix\nStart\n M toolz/utils.py\n?? draft\n");
}

fn a_fix_passes_in_the_second_round_after_a_rate_limit(system: &str, agent: &str) {
    let play = json!([[DITHER, "fail 429"], ["say Done, I think."], [FIX, COMMIT, "say Fixed."]]);
    let script = format!(r#"agent-task {agent} "$TASK" --check "$CHECK" --rounds 2 && cat tried"#);
    let run = run(system, agent, play, &script).fails(0, "rate limit").fails(0, "ok in round 2");
    run.prints("Fixed.\ntried\n");
}

fn a_fix_never_passes_within_its_budget(system: &str, agent: &str) {
    let play =
        json!([["run git clean -fdq; git commit -qam Oops"], [DITHER], [DITHER, DITHER, FIX]]);
    let flags = r#"--check "$CHECK" --rounds 5 --max-steps 3"#;
    let attempt = &undelivered(system, agent, play, flags, 1)["attempts"][0];
    assert_eq!((&attempt["reason"], &attempt["rounds"]), (&json!("max_steps"), &json!(3)));
    assert!(attempt["check"]["output"].as_str().unwrap().contains("test_second"), "{attempt}");
}

fn a_cost_is_for_all_the_rounds(system: &str, agent: &str) {
    // Each round is one call of the model, and this is between two and three of them.
    let limit = if agent == "claude" { 0.00035 } else { 0.00025 };
    let flags = format!("--check false --rounds 9 --max-cost {limit} --price 1,0,2");
    let attempt = &undelivered(system, agent, json!([["say Done."]]), &flags, 1)["attempts"][0];
    assert_eq!(
        (&attempt["reason"], &attempt["rounds"]),
        (&json!("max_cost"), &json!(3)),
        "{attempt}"
    );
}

fn a_check_hangs(system: &str, agent: &str) {
    let flags = "--check 'sleep 999' --deadline 10s";
    assert_eq!(
        undelivered(system, agent, json!([[FIX]]), flags, 124)["attempts"][0]["reason"],
        "timeout"
    );
}

fn three_agents_end_in_a_branch(system: &str, agents: &str) {
    let script = format!(
        r#"git status --short >~/before; agent-task {} "$TASK" --check "$CHECK" --branch fix || exit
        git status --short | cmp - ~/before && git log --format=%s fix && git diff --name-only main fix"#,
        agents.replace('+', ",")
    );
    let run = run(system, agents, json!([[EXPLORE, FIX, COMMIT, "say Fixed."]]), &script);
    run.exits(0).prints("Fixed.\nFix\nStart\ntoolz/itertoolz.py\n");
}

fn twenty_tasks_run_under_make(system: &str, agents: &str) {
    let script = r#"printf '%%:\n\tagent-task $(word 2,$(subst -, ,$@)) "run echo $@ >$@" --check "test -s $@"\n' >~/tasks.mk
        make -sj4 -f ~/tasks.mk $(seq -f %g-codex 9) $(seq -f %g-claude 9) 1-opencode 2-opencode >/dev/null || exit
        test "$(cat ./[1-9]-* | wc -l)" = 20 && work-copy list --json"#;
    let rows = run(system, agents, json!([]), script).exits(0).records();
    assert_eq!(
        rows.iter().filter(|row| row["state"] == "applied" && row["files"] == 1).count(),
        20
    );
    assert!(rows[20]["cost"].as_f64().unwrap() > 0.0, "{}", rows[20]);
}

fn the_recipe_for_ci_pushes_a_branch(system: &str, agent: &str) {
    let script = r#"git init -q --bare ~/origin; git remote add origin ~/origin
        sed '1,/name: Work/d' "$REPO/docs/recipes/fix-in-ci.yml" | sed '1,/run: |/d' >~/step
        TASK=$TASK AGENT=claude BRANCH=agent/1 GITHUB_STEP_SUMMARY=~/page bash -e ~/step || exit
        git -C ~/origin log --format=%s agent/1; head -n 1 ~/page | grep -o 'is the branch'"#;
    let run = run(system, agent, json!([[FIX]]), script);
    run.exits(0).prints("Fix the failing test.\nStart\nis the branch\n");
}

macro_rules! scenarios {
    ($($module:ident = $agents:literal: $($scenario:ident),*;)*) => {$(
        mod $module {$(
            mod $scenario {
                #[test]
                #[ignore = "needs the real programs"]
                fn here() {
                    super::super::$scenario("", $agents);
                }

                #[test]
                #[ignore = "needs the real programs, and root"]
                fn as_in_docker() {
                    if hf_tests::machine_has("root", "test $(id -u) = 0") {
                        super::super::$scenario("$REPO/tests/systems/like-docker --same-network", $agents);
                    }
                }
            }
        )*}
    )*};
}

scenarios! {
    codex = "codex": a_fix_passes_at_once, a_fix_passes_in_the_second_round_after_a_rate_limit,
        a_fix_never_passes_within_its_budget, a_cost_is_for_all_the_rounds, a_check_hangs;
    claude = "claude": a_fix_passes_at_once, a_fix_passes_in_the_second_round_after_a_rate_limit,
        a_fix_never_passes_within_its_budget, a_cost_is_for_all_the_rounds, a_check_hangs, the_recipe_for_ci_pushes_a_branch;
    opencode = "opencode": a_fix_passes_at_once, a_fix_passes_in_the_second_round_after_a_rate_limit,
        a_fix_never_passes_within_its_budget, a_cost_is_for_all_the_rounds, a_check_hangs;
    together = "codex+claude+opencode": three_agents_end_in_a_branch, twenty_tasks_run_under_make;
}
