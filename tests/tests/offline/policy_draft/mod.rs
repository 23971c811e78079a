mod recorded;
mod settings;

use hf_tests::Scratch;

/// The lines of the draft that hold a rule.
fn rules(draft: &str) -> Vec<&str> {
    draft.lines().filter_map(|line| line.strip_prefix("  ")).collect()
}

/// The decision of the file `draft.toml` on each request.
#[track_caller]
fn expect(scratch: &Scratch, decision: &str, requests: &[&str]) {
    for request in requests {
        let mut gate = scratch.command("fifo-verdict");
        gate.env("HOME", scratch.path("home")).args([
            "--policy",
            "draft.toml",
            "--explain",
            request,
        ]);
        let verdict = hf_tests::Running::spawn(&mut gate).finish().records().remove(0);
        assert_eq!(verdict["decision"], decision, "{request}: {verdict}");
    }
}
