//! `--confine-policy`. What the sandbox itself holds is tested with `policy-exec`.

use hf_tests::{Live, Run, Scratch, Signal, can_confine, can_confine_in_place};

const AGENT: &str = "agent-pipe acp -C work --skip-permissions --confine-policy policy.toml";

/// `None` where this machine cannot confine.
fn workspace() -> Option<Scratch> {
    let scratch = Scratch::new();
    scratch.write("policy.toml", "presets = [\"edit\"]\ndeny = [\"read:secret\"]\n");
    scratch.write("work/secret", "the marker");
    can_confine().then_some(scratch)
}

fn run(scratch: &Scratch, flags: &str, prompt: &str) -> Run {
    scratch.sh_with(&format!("{AGENT} {flags} -- scripted-agent"), prompt)
}

#[test]
fn an_agent_that_never_asks_is_held_to_the_policy() {
    let Some(scratch) = workspace().filter(|_| can_confine_in_place()) else { return };
    scratch.write("extra/old", "");
    let prompt = "unasked run echo a >inside; echo a >../outside; echo a >../extra/new; cat secret";
    let events = run(&scratch, "--in-place --add-dir extra", prompt).exits(0).events();
    assert_eq!(events.one("session.started")["confined"], "full");
    assert!(events.summary("tool.finished", "output")[0].contains("Permission denied"));
    assert_eq!(
        ["work/inside", "extra/new", "outside"].map(|name| scratch.read(name)),
        ["a\n", "a\n", ""]
    );
    scratch.assert_no_process_is_left();
}

#[test]
fn the_runs_own_files_cannot_be_written_in_any_turn() {
    let Some(scratch) = workspace().filter(|_| can_confine_in_place()) else { return };
    scratch.write("work/audit", "");
    let flags = "--in-place --trace work/trace --events work/events --history-file work/chat --save-history --guard work/audit";
    // As a script, which the built-in hard stop cannot read.
    scratch.write(
        "work/job",
        "for f in trace events chat audit; do (echo >>$f) 2>/dev/null && echo $f; done; echo done",
    );
    let events =
        run(&scratch, flags, &crate::agent_pipe::prompts(&["run sh job"; 2])).exits(0).events();
    assert_eq!(events.summary("tool.finished", "output"), ["done\n"; 2]);
    assert_eq!(scratch.read("work/chat").matches("run sh job").count(), 2);
}

#[test]
fn keys_stay_outside_and_a_refused_host_is_a_notice() {
    let Some(scratch) = workspace() else { return };
    // The proxy refuses the name without looking it up.
    scratch.write("work/job", r#"echo "[$ONE_KEY $OTHER_KEY]"; python3 -c 'import urllib.request as r; r.urlopen("http://refused.invalid/")' 2>/dev/null"#);
    let script = format!("ONE_KEY=a OTHER_KEY=b {AGENT} --keep-env OTHER_KEY -- scripted-agent");
    let events = scratch.sh_with(&script, "run sh job").exits(0).events();
    assert_eq!(events.summary("tool.finished", "output"), ["[ b]\n"]);
    assert!(events.notices("fetch:refused.invalid"), "{:?}", events.all());
}

#[test]
fn a_denied_path_that_appears_in_place_is_renamed_even_after_a_signal() {
    let Some(scratch) = workspace().filter(|_| can_confine_in_place()) else { return };
    run(&scratch, "--in-place", "run touch .mcp.json").fails(4, ".mcp.json").events();
    let mut live = Live::new(scratch.start(&format!("exec {AGENT} --in-place -- scripted-agent")));
    live.prompt("run touch .mcp.json\nhang");
    live.until("tool.finished");
    live.running.signal(Signal::TERM);
    live.wait();
    scratch.sh("LC_ALL=C ls -A work").prints(".mcp.json.denied-1\n.mcp.json.denied-2\nsecret\n");
    // A worse failure decides the status, and the renaming is still told.
    run(&scratch, "--in-place", "run touch .mcp.json\nexit 0").fails(5, ".mcp.json.denied-3");
}

#[test]
fn what_cannot_be_confined_is_not_started() {
    let Some(scratch) = workspace() else { return };
    scratch.sh_with(&format!("{AGENT} -- no-such-agent"), "a").fails(127, "no-such-agent").events();
    scratch.write("policy.toml", "deny = [\"fetch:example.com\"]");
    run(&scratch, "--network host", "a").fails(2, "--partial").events();
    let events = run(&scratch, "--network host --partial", "a").exits(0).events();
    assert_eq!(events.one("session.started")["confined"], "partial");
    assert!(events.notices("example.com"));
}
