//! One call of `policy-hook`, from start to exit, beside `cat` and the least hook in a script.

use hf_tests::Scratch;
use serde_json::{Value, json};

use crate::measure::{Job, race, row, time};

const ROUNDS: usize = 300;

const PYTHON: &str = r#"import json, sys
call = json.load(sys.stdin)
decision = "allow" if call["tool_input"]["command"].startswith("git status") else "ask"
print(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision}}))
"#;

const NODE: &str = r#"const call = JSON.parse(require("fs").readFileSync(0, "utf8"));
const permissionDecision = call.tool_input.command.startsWith("git status") ? "allow" : "ask";
console.log(JSON.stringify({hookSpecificOutput: {hookEventName: "PreToolUse", permissionDecision}}));
"#;

pub fn run(scratch: &Scratch) {
    scratch.sh("git init -q .").succeeds();
    let input = json!({"command": "git status --short | head -n 20"});
    let call = json!({"cwd": scratch.root(), "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": input});
    scratch.write("call", call.to_string());
    scratch.write("hook.py", PYTHON);
    scratch.write("hook.js", NODE);
    // The interpreter itself, and not a version manager's script in front of it.
    let python = scratch.sh("python3 -c 'import sys; print(sys.executable)'").succeeds().stdout;
    let python = Job::new(scratch, &[python.trim(), "hook.py"], "call");
    let node = Job::new(scratch, &["node", "hook.js"], "call");
    let cat = Job::new(scratch, &["cat"], "call");
    for flags in ["--preset edit", "--preset edit --audit-file audit"] {
        let argv: Vec<&str> =
            ["policy-hook", "claude"].into_iter().chain(flags.split(' ')).collect();
        let ours = Job::new(scratch, &argv, "call");
        for job in [&ours, &python, &node] {
            let answer: Value = job.output().parse().unwrap();
            assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "allow");
        }
        let [ours, cat, python, node] = race(
            ROUNDS,
            [&mut || ours.time(), &mut || cat.time(), &mut || python.time(), &mut || node.time()],
        );
        let peers = format!("`cat` {}, Python {}, Node {}", time(cat), time(python), time(node));
        let (work, ratio) = (format!("start to exit: `{}`", argv.join(" ")), ours / cat);
        row(&work, &time(ours), &peers, &format!("{ratio:.1} `cat`s"));
    }
}
