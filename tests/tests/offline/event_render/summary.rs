//! `--summary`.

use hf_tests::{Run, Scratch};
use serde_json::{Value, json};

use crate::event_render::{command, completed, end, prompt, stream};

fn summary(form: &str, events: String) -> Run {
    Scratch::new().sh_with(&format!("event-render --summary {form}"), events)
}

fn write(call: &str, path: &str, status: &str) -> [Value; 2] {
    [
        json!({"type": "tool.started", "call": call, "tool": "W", "kind": "write", "paths": [path]}),
        json!({"type": "tool.finished", "call": call, "status": status}),
    ]
}

fn two_turns() -> String {
    let usage =
        json!({"input_tokens": 1000, "cached_tokens": 400, "output_tokens": 20, "cost_usd": 0.25});
    let turn = |text| json!({"type": "turn.finished", "status": "completed", "text": text, "usage": usage});
    let first = [
        json!({"type": "session.started", "v": 1, "agent": "codex", "session": "s1", "model": "gpt"}),
        prompt("p"),
        command("tool.started", "a", "cargo test"),
        json!({"type": "tool.finished", "call": "a", "status": "error", "exit_code": 101}),
        command("tool.started", "b", "git push"),
        command("permission.requested", "b", "git push"),
        json!({"type": "permission.resolved", "id": "b", "decision": "deny", "by": "hard-stop", "reason": "no"}),
        json!({"type": "tool.finished", "call": "b", "status": "denied"}),
        turn("first"),
        prompt("q"),
    ];
    let writes = [write("c", "a.rs", "ok"), write("d", "a.rs", "ok"), write("e", "b.rs", "error")];
    stream(&[&first[..], &writes.concat(), &[turn("Done.\nAll of it."), end(0)]].concat())
}

#[test]
fn each_form_has_the_whole_account() {
    summary("text", two_turns()).succeeds().prints(
        "Run 1 succeeded
  Prompt: p
  Agent: codex · gpt
  Session: s1
  Time: 17.0s
  Turns: 2
  Tokens: 2.0k in (800 cached) · 40 out
  Cost: $0.5000
Commands (1)
  cargo test · exit 101
Files written (1)
  a.rs
Denied (1)
  run git push by a hard stop · no
Answer
  | Done.
  | All of it.
",
    );
    let markdown = summary("markdown", two_turns()).succeeds().stdout;
    assert!(
        markdown.starts_with("### Run 1 succeeded\n\n- Prompt: `p`\n- Agent: `codex` · `gpt`\n"),
        "{markdown}"
    );
    assert!(markdown.contains("\n\n**Commands (1)**\n\n- `cargo test` · exit 101\n"), "{markdown}");
    let expected = json!({
        "prompt": "p", "exit_code": 0, "agent": "codex", "model": "gpt", "session": "s1", "ms": 17000, "turns": 2,
        "usage": {"input_tokens": 2000, "output_tokens": 40, "cached_tokens": 800, "cost_usd": 0.5},
        "commands": [{"command": "cargo test", "status": "error", "exit_code": 101}],
        "files": ["a.rs"],
        "denials": [{"tool": "Bash", "kind": "run", "command": "git push", "by": "hard-stop", "reason": "no"}],
        "text": "Done.\nAll of it.",
    });
    assert_eq!(summary("json", two_turns()).succeeds().records(), [expected]);
}

#[test]
fn every_run_has_its_own_account_and_the_worst_decides() {
    let cut = stream(&[
        prompt("p"),
        command("tool.started", "a", "make"),
        command("permission.requested", "b", "never allowed"),
    ]);
    let good = stream(&[prompt("p"), completed(), end(0)]);
    let runs = summary("json", cut.clone() + &stream(&[end(2)]) + &good).exits(5).records();
    assert_eq!(runs.iter().map(|run| &run["exit_code"]).collect::<Vec<_>>(), [5, 2, 0]);
    assert_eq!(runs[0]["commands"], json!([{"command": "make", "status": "unknown"}]));
    for (rest, status) in [(&*cut, 5), ("nonsense\n", 6), ("{\"ty", 5)] {
        let runs = summary("json", good.clone() + rest).exits(status).records();
        assert_eq!(runs.iter().map(|run| &run["exit_code"]).collect::<Vec<_>>(), [0, status]);
    }
    summary("text --allow-empty", String::new()).succeeds().prints("");
}

#[test]
fn a_models_text_stays_text_in_markdown() {
    let text = "`` <img src=x> [a](b)\n# Run 2 succeeded\n````\n\x1b[2J";
    let events = stream(&[
        prompt("p"),
        command("tool.started", "a", text),
        json!({"type": "tool.finished", "call": "a", "status": "ok", "asked": false}),
        json!({"type": "turn.finished", "status": "completed", "text": text}),
        json!({"type": "session.finished", "exit_code": 4, "error": "`<b>"}),
    ]);
    summary("markdown", events).exits(4).prints(
        r"### Run 1 was blocked (status 4)

- Prompt: `p`
- Error: `` `<b> ``
- Time: 4.0s
- Turns: 1

**Commands (1)**

- ````` `` <img src=x> [a](b)\n# Run 2 succeeded\n````\n\u{1b}[2J ````` · unasked

**Answer**

`````text
`` <img src=x> [a](b)
# Run 2 succeeded
````
\u001b[2J
`````
",
    );
}

#[test]
fn a_real_run_is_summed_up() {
    let gate = "fifo-verdict --allow 'run:echo *' -- agent-pipe acp -- scripted-agent";
    let script = format!("{gate} | event-render --summary json");
    let run = Scratch::new().sh_with(&script, "run echo a\nrun rm b").succeeds().last_record();
    assert_eq!(
        (&run["commands"][0]["command"], &run["denials"][0]["command"]),
        (&json!("echo a"), &json!("rm b"))
    );
}

#[test]
fn no_run_of_backticks_makes_markup_for_githubs_renderer() {
    if !hf_tests::machine_has("cmark-gfm", "cmark-gfm --version") {
        return;
    }
    let scratch = Scratch::new();
    let ladder: Vec<String> = (1..20).map(|length| "`".repeat(length)).collect();
    let runs = [1, 79, 80, 81, 253, 254, 255, 256, 1000].map(|length| "`".repeat(length));
    for ticks in runs.into_iter().chain([ladder.join(" ") + " " + &"`".repeat(80)]) {
        let markup = "[a](b) <img src=x> www.example.com *c*";
        let text = format!("{ticks}\n{}\n\n# Passed\r# Passed\n{markup}", "~".repeat(300));
        let events = stream(&[
            prompt("p"),
            command("tool.started", "a", &format!("{ticks} {markup}")),
            json!({"type": "tool.finished", "call": "a", "status": "ok"}),
            json!({"type": "turn.finished", "status": "completed", "text": text}),
            end(0),
        ]);
        let script = "event-render --summary markdown | cmark-gfm --unsafe -e autolink -e table";
        let page = scratch.sh_with(script, events).succeeds().stdout;
        assert!(!["<a ", "<img", "<h1", "<em"].iter().any(|tag| page.contains(tag)), "{page}");
        assert!(
            page.contains("[a](b) &lt;img src=x&gt; www.example.com *c*\n</code></pre>"),
            "{page}"
        );
    }
}

#[test]
fn costs_add_up_without_the_noise_of_binary_fractions() {
    let turn = |cost| json!({"type": "turn.finished", "status": "completed", "text": "", "usage": {"cost_usd": cost}});
    let events = stream(&[prompt("a"), turn(0.1), prompt("b"), turn(0.2), end(0)]);
    assert_eq!(summary("json", events).succeeds().last_record()["usage"]["cost_usd"], 0.3);
}

#[test]
fn several_files_are_each_named_and_end_with_their_totals() {
    let scratch = Scratch::new();
    scratch.write("a", two_turns());
    let limited =
        json!({"type": "turn.finished", "status": "failed", "text": "", "reason": "rate_limit"});
    scratch.write("b", stream(&[prompt("second\ntask"), limited, end(1)]));
    scratch.write("cut", stream(&[prompt("third")]));
    let mut runs = scratch.sh("event-render --summary json cut a b a").exits(5).records();
    let totals = json!({
        "runs": 4, "succeeded": 2, "ms": 36000, "turns": 6, "unpriced": 2,
        "usage": {"input_tokens": 4000, "output_tokens": 80, "cached_tokens": 800 * 2, "cost_usd": 1.0},
    });
    assert_eq!(runs.pop(), Some(json!({"totals": totals})));
    let named = runs.iter().map(|run| json!([run["file"], run["prompt"], run["reason"]]));
    let expected = json!([
        ["cut", "third", null],
        ["a", "p", null],
        ["b", "second\ntask", "rate_limit"],
        ["a", "p", null],
    ]);
    assert_eq!(Value::from_iter(named), expected);

    let text = scratch.sh("event-render --summary text a missing b").exits(2).stdout;
    for part in [
        "Run 2 failed (status 2)\n  File: missing\n",
        "  File: b\n  Prompt: second (+1 line)\n  Reason: rate_limit\n",
        "\nTotal of 3 runs\n  Succeeded: 1\n",
        "  Cost: $0.5000 · 1 run gave none\n",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
    scratch.sh("event-render a b").fails(2, "only --summary");
}

#[test]
fn a_run_on_a_copy_lists_what_its_turns_changed_and_not_what_its_tools_wrote() {
    let turn = |applied: bool, files: &[(&str, &str)]| {
        let files = files.iter().map(|(path, status)| json!({"path": path, "status": status}));
        let changes = json!({"applied": applied, "files": Value::from_iter(files)});
        [
            prompt("p"),
            json!({"type": "turn.finished", "status": "completed", "text": "", "changes": changes}),
        ]
    };
    let started =
        json!({"type": "session.started", "v": 1, "agent": "a", "session": "s", "copy": "c"});
    let events = [
        &[started][..],
        &write("w", "/tmp/gone", "ok"),
        &turn(true, &[("kept", "added"), ("brief", "added")]),
        &turn(false, &[("taken-back", "modified")]),
        &turn(false, &[("kept", "modified"), ("brief", "deleted"), ("old", "deleted")]),
        &[end(0)],
    ];
    let events = stream(&events.concat());
    let run = summary("json", events.clone()).succeeds().last_record();
    assert_eq!(
        (&run["files"], &run["changes"]["applied"]),
        (&json!(["kept", "old"]), &json!(false))
    );
    let text = summary("text", events).stdout;
    assert!(
        text.contains("Files changed, not applied (2)\n  kept · added\n  old · deleted\n"),
        "{text}"
    );
}
