//! Seeded pipelines of two and three stages, of which one fails in any way but KILL. Without
//! `pipefail` the last status must not be 0, and no later agent or act may start.
//! `PIPELINE_SEED=N` runs that seed alone, and prints its script.

use std::ops::Range;
use std::sync::{LazyLock, Mutex};

use hf_tests::{Dice, Scratch, can_confine};

use crate::pipelines::stages::{FILES, STAGES, STOPS_EARLY, Stage};

/// `sh peer STAGE FAULT PROGRAM...` notes that it was started, and runs PROGRAM or goes wrong.
const PEER: &str = r#"stage=$1 fault=$2
shift 2
: >"started.$stage"
[ "$stage" != 0 ] || [ -z "${SIGNAL-}" ] || { read -r pid <pid; kill -s "$SIGNAL" "$pid"; }
case $fault in
exits) exit 0 ;;
killed) kill -s KILL $$ ;;
cut) printf '{"id":1,"result":{"status":"executed","st' ;;
hangs) exec sleep 600 ;;
*) exec "$@" ;;
esac
"#;

static CAN_CONFINE: LazyLock<bool> = LazyLock::new(can_confine);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    /// The control: the pipeline must succeed.
    None,
    /// A piece of the command is replaced.
    Edit(&'static str, &'static str),
    Peer(&'static str),
    /// Sent by the first stage's child before it says anything, so no stage has finished.
    Signal(&'static str),
}

struct Plan {
    stages: Vec<&'static Stage>,
    faulty: usize,
    fault: Fault,
}

impl Plan {
    fn draw(dice: &mut Dice) -> Plan {
        let length = dice.within(2..4);
        let mut stages: Vec<&Stage> = Vec::new();
        while stages.len() < length {
            let fits = |stage: &&Stage| match stages.last() {
                _ if stage.command.starts_with("policy-exec") && !*CAN_CONFINE => false,
                Some(last) => stage.reads.contains(&last.writes),
                None => stage.reads.is_empty(),
            };
            let choices: Vec<_> = STAGES.iter().filter(fits).collect();
            if choices.is_empty() {
                break;
            }
            stages.push(dice.pick(&choices));
        }
        let faulty = dice.within(0..stages.len());
        let fault = dice.pick(&faults(&stages, faulty));
        Plan { stages, faulty, fault }
    }

    fn script(&self) -> String {
        let commands: Vec<_> = (0..self.stages.len()).map(|index| self.command(index)).collect();
        let (before, after) = self.stages[0].held.unwrap_or((":", ":"));
        let signal = match self.fault {
            Fault::Signal(name) if self.faulty == 0 => format!("export SIGNAL={name}; "),
            Fault::Signal(name) => format!("export SIGNAL={name}; mkfifo pid; "),
            _ => String::new(),
        };
        let pipeline = commands.join(" |\n");
        format!("{signal}{before} || exit 99\n{pipeline}\nlast=$?; {after}; exit $last")
    }

    fn command(&self, index: usize) -> String {
        let command = self.stages[index].command;
        let fault = if index == self.faulty { self.fault } else { Fault::None };
        let command = match fault {
            Fault::Edit(piece, other) => command.replacen(piece, other, 1),
            Fault::Peer("hangs") if command.contains("agent-pipe acp") => {
                command.replace("agent-pipe acp", "agent-pipe acp --deadline 50ms")
            }
            Fault::Peer("hangs") => command.replace("FLAGS", "--timeout 50ms"),
            Fault::Signal(_) => format!("sh -c 'echo $$ >pid; exec \"$@\"' sh {command}"),
            _ => command.to_owned(),
        };
        let trouble = if let Fault::Peer(trouble) = fault { trouble } else { "none" };
        let command =
            command.replace("FLAGS", "").replace("PEER", &format!("sh peer {index} {trouble}"));
        format!("{{ {command}; s=$?; echo $s >status.{index}; exit $s; }}")
    }

    /// Whether a later stage has what it waits for before the faulty one fails.
    fn fails_after_the_awaited_reply(&self) -> bool {
        let is_late = matches!(
            self.fault,
            Fault::Edit("FLAGS", "--require .absent") | Fault::Edit(_, "<unverified")
        );
        is_late && self.stages[self.faulty + 1..].iter().any(|stage| stage.command == STOPS_EARLY)
    }
}

fn faults(stages: &[&'static Stage], faulty: usize) -> Vec<Fault> {
    let Stage { command, failures, .. } = stages[faulty];
    let mut faults = vec![Fault::None, Fault::Edit("FLAGS", "--no-such-flag")];
    faults.extend(failures.iter().map(|&(piece, other)| Fault::Edit(piece, other)));
    if command.contains("PEER") {
        faults.push(Fault::Edit("PEER", "no-such-program"));
        faults.extend(["exits", "killed", "cut"].map(Fault::Peer));
        // It has no time limit for one run of its COMMAND.
        faults.extend((!command.starts_with("guard-check")).then_some(Fault::Peer("hangs")));
    }
    // `policy-exec` passes a signal on, and its command may have finished by then.
    if stages[0].command.contains("PEER") && !command.starts_with("policy-exec") {
        faults.extend(["INT", "TERM", "HUP"].map(Fault::Signal));
    }
    faults
}

fn check(plan: &Plan) -> Result<(), String> {
    let (scratch, script) = (Scratch::new(), plan.script());
    for (name, text) in FILES.into_iter().chain([("peer", PEER)]) {
        scratch.write(name, format!("{text}\n"));
    }
    let run = scratch.sh(&script);
    let has_acted = |index: usize| match plan.stages[index].command.starts_with("rpc-pipe") {
        true => scratch.path("effects").exists(),
        false => scratch.path(&format!("started.{index}")).exists(),
    };
    let wrong = match plan.fault {
        Fault::None if run.code != 0 => "it failed with no fault",
        Fault::None => return Ok(()),
        _ if scratch.read(&format!("status.{}", plan.faulty)) == "0\n" => "the faulty stage gave 0",
        _ if plan.fails_after_the_awaited_reply() => return Ok(()),
        _ if run.code == 0 || run.code == 99 => "the last status hides the failure",
        _ if (plan.faulty + 1..plan.stages.len()).any(has_acted) => "a later agent or act started",
        _ => return Ok(()),
    };
    Err(format!("{wrong} (status {}):\n{script}\n{}", run.code, run.stderr))
}

fn run_seeds(seeds: Range<u64>) {
    let (seeds, failed) = (Mutex::new(seeds), Mutex::new(Vec::new()));
    let next =
        || if failed.lock().unwrap().len() < 20 { seeds.lock().unwrap().next() } else { None };
    let work = || {
        while let Some(seed) = next() {
            if let Err(why) = check(&Plan::draw(&mut Dice(seed))) {
                failed.lock().unwrap().push(format!("PIPELINE_SEED={seed}: {why}"));
            }
        }
    };
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(work))));
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "\n{}", failed.join("\n"));
}

#[test]
fn one_failed_stage_fails_the_pipeline() {
    let Ok(seed) = std::env::var("PIPELINE_SEED") else { return run_seeds(0..600) };
    let plan = Plan::draw(&mut Dice(seed.parse().expect("PIPELINE_SEED is a number")));
    println!("{}", plan.script());
    check(&plan).unwrap();
}

/// The limit that `harness-filters(7)` states, and the form that is not subject to it.
#[test]
fn a_stage_killed_between_two_records_is_seen_only_by_its_parent() {
    let scratch = Scratch::new();
    scratch.write("stage", r#"echo '{"id":1,"result":{"status":"executed"}}'; kill -s KILL $$"#);
    scratch.sh("sh stage | guard-check").exits(0);
    scratch.sh("guard-check --exec -- sh stage").fails(5, "SIGKILL");
    scratch.sh("result-validate --reply -- sh stage").fails(1, "SIGKILL");
}

#[test]
#[ignore = "takes many minutes; `make soak` runs it"]
fn soak_a_hundred_thousand_pipelines() {
    run_seeds(1000..101_000);
}
