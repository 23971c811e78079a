//! Seeded runs against a peer that goes wrong, while the tool has troubles of its own.
//! `FAULT_SEED=N` runs that seed alone, and prints its plan.

mod agents;
mod computations;
mod full_disk;
mod held;
mod journal;
mod limits;
mod plan;
mod requests;
mod splitting;
mod stage;
mod stalls;
mod surroundings;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use hf_tests::wait_until;

use plan::{Plan, Subject, Trouble};
use stage::{Muster, Stage};

/// Gives the status of the run.
fn run(plan: &Plan, muster: Muster) -> i32 {
    let stage = Stage::new(muster);
    let code = match plan.subject {
        Subject::Filter => requests::filter(plan, &stage),
        Subject::Held => requests::held(plan, &stage),
        Subject::Agent | Subject::Gated => agents::run(plan, &stage),
    };
    // What was detached on purpose may stay after a clean end, which these statuses rule out.
    let may_stay = plan.subject == Subject::Held || ![5, 124].contains(&code);
    let is_excused = |command: &String| may_stay && command.ends_with("linger-detached");
    wait_until("no process is left", || stage.scratch.processes().iter().all(is_excused));
    code
}

fn run_all(plans: impl Iterator<Item = (Plan, Muster)> + Send, at_once: usize) {
    let (plans, tally, failed) =
        (Mutex::new(plans), Mutex::new(BTreeMap::new()), Mutex::new(vec![]));
    let next = || plans.lock().unwrap().next().filter(|_| failed.lock().unwrap().len() < 5);
    let work = || {
        while let Some((plan, muster)) = next() {
            match std::panic::catch_unwind(|| run(&plan, muster)) {
                Ok(code) => {
                    let mut tally = tally.lock().unwrap();
                    let codes: &mut BTreeMap<i32, u32> = tally.entry(plan.subject).or_default();
                    *codes.entry(code).or_default() += 1;
                }
                Err(_) => {
                    failed.lock().unwrap().push(format!("FAULT_SEED={}: {plan:?}", plan.seed))
                }
            }
        }
    };
    std::thread::scope(|scope| (0..at_once).for_each(|_| drop(scope.spawn(work))));
    for (subject, codes) in tally.into_inner().unwrap() {
        println!("{subject:?}: {} runs, by status {codes:?}", codes.values().sum::<u32>());
    }
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "\n{}", failed.join("\n"));
}

fn run_seeds(seeds: Range<u64>) {
    run_all(seeds.map(|seed| (Plan::new(seed), Muster::alone())), 16);
}

/// No pipeline gets its input until all have been started.
fn run_pipelines_at_once(count: usize) {
    let plans = (1_000_000..).map(Plan::new).filter(|plan| plan.trouble == Trouble::NextStage);
    run_all(plans.zip(Muster::of(count)), count);
}

#[test]
fn seeded_faults() {
    let Ok(seed) = std::env::var("FAULT_SEED") else { return run_seeds(0..400) };
    let plan = Plan::new(seed.parse().expect("FAULT_SEED is a number"));
    println!("{plan:#?}\nstatus {}", run(&plan, Muster::alone()));
}

#[test]
fn twenty_pipelines_at_once() {
    run_pipelines_at_once(20);
}

#[test]
#[ignore = "takes minutes; `make soak` runs it"]
fn soak_ten_thousand_seeds() {
    run_seeds(1000..11_000);
}

#[test]
#[ignore = "starts over a thousand processes; `make soak` runs it"]
fn soak_two_hundred_pipelines_at_once() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: current.max(Some(4096)), maximum }).unwrap();
    run_pipelines_at_once(200);
}
