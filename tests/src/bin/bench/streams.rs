//! 100 MB through each filter, and through the nearest jq program.

use hf_tests::Scratch;

use crate::inputs::{self, LINES_IN_100_MB};
use crate::measure::{Job, race, row, speed, speed_row, time};

const ROUNDS: usize = 5;

const GUARD: &str =
    r#"if .error or ((.result.status // "executed") != "executed") then error else . end"#;

const VERDICTS: &str = r#""run:cargo test *" as $rule | select(.type == "permission.requested")
    | if .command | startswith("cargo test ")
      then {id, decision: "allow", reason: "allowed by `\($rule)`", $rule, cause: "rule", command}
      else {id, decision: "deny", reason: "`\(.command)` is not allowed; the rule `run:\(.command)` would allow it", cause: "default", command}
      end"#;

const LAST_TURN: &str =
    r#"select(.type == "turn.finished") | if .status == "completed" then .text else error end"#;

const PAIRS: &str = r#"foreach (inputs | select(.frame.id != null)) as $r ({open: {}};
    ($r.frame.id | tojson) as $id
    | if $r.frame.method then .open[$id] = $r | .pair = null
      else .open[$id] as $q | del(.open[$id])
        | .pair = {id: $r.frame.id, method: $q.frame.method, status: (if $r.frame.error then "error" else "ok" end),
                   request: $q.frame, response: $r.frame, ms: ($r.ms - $q.ms)} end;
    .pair // empty)"#;

pub fn run(scratch: &Scratch) {
    for (name, stream) in [
        ("frames", inputs::frames as inputs::Stream),
        ("trace", inputs::trace),
        ("events", inputs::events),
    ] {
        inputs::save(scratch, name, stream, LINES_IN_100_MB);
    }
    find_last_reply(scratch);
    let compare = |work: &str, ours: &[&str], jq: &[&str], input: &str| {
        let (ours, jq) = (Job::new(scratch, ours, input), Job::new(scratch, jq, input));
        assert!(ours.output() == jq.output(), "{work}: jq gives something else");
        speed_row(work, race(ROUNDS, [&mut || ours.time(), &mut || jq.time()]), "jq");
    };
    let dry_run = ["fifo-verdict", "--allow", "run:cargo test *", "--dry-run"];
    compare("`guard-check`", &["guard-check"], &["jq", "-c", GUARD], "frames");
    compare("`fifo-verdict --dry-run`", &dry_run, &["jq", "-c", VERDICTS], "events");
    compare(
        "`result-validate --turn`",
        &["result-validate", "--turn"],
        &["jq", "-r", LAST_TURN],
        "events",
    );
    compare(
        "`jsonl-correlate`, a whole trace",
        &["jsonl-correlate"],
        &["jq", "-cn", PAIRS],
        "trace",
    );
}

fn find_last_reply(scratch: &Scratch) {
    let id = (LINES_IN_100_MB / 10).to_string();
    let ours = Job::new(scratch, &["jsonl-correlate", "--id", &id], "frames");
    let jq = Job::new(scratch, &["jq", "-c", &format!("select(.id == {id})")], "frames");
    let grep = Job::new(scratch, &["grep", "-F", &format!(r#""id":{id},"#)], "frames");
    assert_eq!([jq.output(), grep.output()], [ours.output(), ours.output()]);
    let [ours, jq, grep] =
        race(ROUNDS, [&mut || ours.time(), &mut || jq.time(), &mut || grep.time()]);
    let peers = format!("jq {}, `grep -F` {}", time(jq), time(grep));
    row(
        "`jsonl-correlate --id`, the last reply",
        &time(ours),
        &peers,
        &format!("{} than jq", speed(ours, jq)),
    );
}
