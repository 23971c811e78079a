//! What holds for every tool, and for pipelines of them that run without `pipefail`.

mod drawn;
mod stages;

use hf_tests::{Scratch, Signal};

/// Each tool, ready to read stdin.
const READERS: [&str; 9] = [
    "rpc-pipe -- scripted-server",
    "jsonl-correlate",
    "jsonl-correlate --id 1",
    "guard-check",
    "result-validate",
    "result-validate --turn",
    "fifo-verdict --dry-run",
    "agent-pipe acp -- scripted-agent",
    "event-render",
];

#[test]
fn a_failure_record_gives_its_status_to_whichever_tool_reads_it() {
    let scratch = Scratch::new();
    for reader in READERS {
        scratch
            .sh(&format!("echo m | rpc-pipe -- no-such-program 2>/dev/null | {reader}"))
            .fails(127, "no-such-program");
    }
}

#[test]
fn a_reply_that_an_earlier_timeout_prevented_has_that_status() {
    let script = "rpc-pipe --timeout 100ms -- scripted-server | jsonl-correlate --id 2";
    Scratch::new()
        .sh_with(script, "silent\nm\n")
        .fails(124, "jsonl-correlate: id 2: rpc-pipe failed");
}

#[test]
fn no_tool_takes_empty_input_for_success() {
    let scratch = Scratch::new();
    for reader in READERS {
        let run = scratch.sh(reader);
        let tool = reader.split(' ').next().unwrap();
        assert!(
            [5, 6].contains(&run.code) && run.stderr.starts_with(&format!("{tool}: ")),
            "{reader}: {run:?}"
        );
    }
}

#[test]
fn a_mistyped_flag_is_one_line_and_fails_the_pipeline() {
    let scratch = Scratch::new();
    for reader in READERS {
        let tool = reader.split(' ').next().unwrap();
        let run = scratch.sh(&format!("{tool} --no-such-flag")).fails(2, "--no-such-flag");
        assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
        for last in ["result-validate", "result-validate --turn", "guard-check", "event-render"] {
            assert_ne!(scratch.sh_with(last, run.stdout.as_str()).code, 0, "{tool} | {last}");
        }
    }
}

#[test]
fn the_last_stage_tells_what_happened_to_the_request() {
    let scratch = Scratch::new();
    for (step, status) in [
        ("m", 0),
        (r#"m {"isError":true}"#, 1),
        (r#"m {"status":"stale"}"#, 3),
        ("exit", 5),
        ("m {", 6),
    ] {
        for stages in [
            "guard-check",
            "result-validate --reply",
            "jsonl-correlate --id 1 | guard-check | result-validate --reply",
        ] {
            let run = scratch.sh_with(
                &format!("rpc-pipe --dialect jsonrpc -- scripted-server | {stages}"),
                step,
            );
            assert_eq!(run.code, status, "{step} | {stages}: {}", run.stderr);
        }
    }
}

#[test]
fn every_tool_dies_by_the_signal_that_it_was_sent() {
    let scratch = Scratch::new();
    for reader in READERS {
        let mut running = scratch.start(&format!("exec {reader}"));
        // More than a pipe holds, so the tool has begun to read by the time that this returns.
        running.send("\n".repeat(200_000));
        running.signal(Signal::TERM);
        let run = running.wait();
        assert_eq!(run.signal, Some(15), "{reader}");
        assert_ne!(scratch.sh_with("result-validate", run.stdout).code, 0, "{reader}");
        scratch.assert_no_process_is_left();
    }
}
