//! Input without end meets a limit that the message names, in 1 GB of memory.

use hf_tests::{Run, Scratch};

const READERS: [&str; 14] = [
    "rpc-pipe -- scripted-server",
    "jsonl-correlate",
    "jsonl-correlate --id 1",
    "jsonl-correlate --pages",
    "guard-check",
    "guard-check --audit",
    "result-validate",
    "result-validate --format jsonl",
    "result-validate --turn",
    "fifo-verdict --dry-run",
    "fifo-verdict --response-fifo fifo",
    "agent-pipe acp -- scripted-agent",
    "agent-pipe acp --input jsonl -- scripted-agent",
    "event-render",
];

/// macOS has no such cap.
#[track_caller]
fn capped(scratch: &Scratch, script: &str) -> Run {
    let cap = if cfg!(target_os = "linux") { "ulimit -v 1000000;" } else { "" };
    let run = scratch.sh(&format!("{cap} {script}"));
    let stdout = run.stdout.get(run.stdout.len().saturating_sub(500)..).unwrap_or_default();
    Run { stdout: format!("{script}\n{stdout}"), ..run }
}

/// A million copies of `line`, with its `&` counting them.
fn million(line: &str) -> String {
    format!("seq -f %.0f 1000000 | sed 's|.*|{line}|'")
}

#[test]
fn an_endless_line() {
    let scratch = Scratch::new();
    for reader in READERS {
        let run = capped(
            &scratch,
            &format!("{{ printf '{{\"id\":1,\"a\":\"'; cat /dev/zero; }} | {reader}"),
        );
        run.fails(6, " MiB (--max-");
    }
}

#[test]
fn an_endless_line_from_a_child() {
    let scratch = Scratch::new();
    let child = "sh -c 'read -r request; cat /dev/zero'";
    for (script, status) in [
        (format!("echo m | rpc-pipe -- {child}"), 5),
        (
            format!(
                "rpc-pipe open it -- {child}; trap 'rpc-pipe stop it' EXIT; rpc-pipe call it m"
            ),
            5,
        ),
        (format!("echo hi | agent-pipe acp -- {child}"), 6),
        (format!("echo hi | fifo-verdict -- agent-pipe acp -- {child}"), 6),
    ] {
        capped(&scratch, &script).fails(status, "64 MiB (--max-record)");
        scratch.wait_until_no_process_is_left();
    }
}

#[test]
fn a_hundred_thousand_levels() {
    let scratch = Scratch::new();
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    for (script, input, status) in [
        ("rpc-pipe -- scripted-server", r#"m {"a":{"@get":".a"},"b":DEEP}"#, 6),
        ("jsonl-correlate --request-key '..a' --response-key '..b'", r#"{"a":DEEP}"#, 6),
        ("guard-check --require '..a'", r#"{"observationId":"o","a":DEEP}"#, 6),
        ("result-validate --redact '..a'", r#"{"a":DEEP}"#, 6),
        ("agent-pipe acp --input jsonl -- scripted-agent", r#"{"type":"interrupt","id":DEEP}"#, 6),
        (
            "agent-pipe acp --history-file in -n -p hi -- scripted-agent",
            r#"[{"role":"user","content":DEEP}]"#,
            2,
        ),
        ("fifo-verdict --print-policy --policy in", "allow = DEEP", 2),
        ("fifo-verdict --dry-run --mapping in", "id = DEEP", 2),
    ] {
        scratch.write("in", input.replace("DEEP", &deep));
        let limit =
            if script.starts_with("fifo-verdict") { "max recursion depth" } else { "limit" };
        capped(&scratch, &format!("{script} < in")).fails(status, limit);
    }
    // What is only passed on is never parsed into a tree, so any depth will do.
    scratch.write(
        "in",
        format!("{{\"id\":{deep},\"method\":\"m\"}}\n{{\"id\":{deep},\"result\":{deep}}}"),
    );
    for script in ["jsonl-correlate", "guard-check", "head -n 1 | rpc-pipe -- scripted-server"] {
        capped(&scratch, &format!("cat in | {script}")).succeeds();
    }
}

#[test]
fn a_million_requests_that_are_never_answered() {
    let scratch = Scratch::new();
    let requests = million(r#"{"id":&,"method":"act"}"#);
    let traced = million(r#"{"dir":"send","frame":{"id":&,"method":"act"}}"#);
    let asks = million(r#"{"type":"permission.requested","id":"&","tool":"t","kind":"other"}"#);
    let deaf = "sh -c 'cat >/dev/null; exit'";
    for (script, status, limit) in [
        (
            format!("{requests} | rpc-pipe --window 65536 --timeout 200ms -- {deaf}"),
            124,
            "--timeout",
        ),
        (format!("{traced} | guard-check"), 6, "limit of 100000"),
        (format!("{asks} | fifo-verdict --response-fifo fifo"), 6, "limit of 10000"),
    ] {
        capped(&scratch, &script).fails(status, limit);
    }
}

#[test]
fn an_agent_that_asks_and_reads_no_answers() {
    let scratch = Scratch::new();
    scratch.write("agent", format!(r#"yes '{{"id":1,"method":"{}"}}'"#, "m".repeat(50_000)));
    capped(&scratch, "echo hi | agent-pipe acp --max-record 1MiB -- sh agent")
        .fails(6, "more unread than the limit of 16 MiB");
}

#[test]
fn a_query_that_ends_within_an_escape_is_refused() {
    for query in [r#"["\u"#, r"['\ud83d\u", r"['\ud83d\uD"] {
        let mut command = Scratch::new().command("result-validate");
        let run =
            hf_tests::Running::spawn(command.current_dir("/").args(["--get", query])).finish();
        run.fails(2, "a quote is never closed");
    }
}

#[test]
fn the_deadline_ends_a_write_to_a_trace_that_nobody_reads() {
    let scratch = Scratch::new();
    scratch.sh("mkfifo trace").succeeds();
    for (input, tool) in [
        ("big 1000000", "agent-pipe acp --deadline 300ms --trace trace -- scripted-agent"),
        (r#"big {"bytes":1000000}"#, "rpc-pipe --deadline 300ms --trace trace -- scripted-server"),
    ] {
        scratch
            .sh_with(&format!("exec 3<>trace; {tool} >/dev/null"), input)
            .fails(124, "--deadline");
    }
}

#[test]
fn a_large_file_of_the_wrong_kind_is_refused_unread() {
    let scratch = Scratch::new();
    let sparse = |name| format!("dd if=/dev/null of={name} bs=1048576 seek=2048 2>/dev/null");
    let made = format!(r#"echo '{{"type":"event"}}' >log; {}; {}"#, sparse("log"), sparse("image"));
    scratch.sh(&made).succeeds();
    for file in ["log", "image"] {
        for flag in ["--history-file", "--mcp-config", "--schema", "--prompt-file", "--image"] {
            let run = format!("agent-pipe acp -n {flag} {file} -- scripted-agent");
            let prompt = if flag == "--prompt-file" { run } else { run.replace("-n", "-n -p hi") };
            scratch.sh(&format!("ulimit -v 400000; {prompt}")).fails(2, file);
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_replay_holds_only_its_own_run() {
    let scratch = Scratch::new();
    scratch
        .sh("agent-pipe acp -n --trace one -p 'big 1000000' -- scripted-agent >/dev/null")
        .succeeds();
    scratch.sh("for n in $(seq 70); do cat one; done >all").succeeds();
    let play = "ulimit -v 60000 && exec trace-replay --run 70 all";
    assert_eq!(
        scratch.sh(&format!("agent-pipe acp -n -p go -- sh -c '{play}'")).succeeds().stdout.len(),
        1_000_001
    );
}

#[test]
fn a_trace_belongs_to_one_run_at_a_time() {
    let scratch = Scratch::new();
    let mut first = scratch.start("rpc-pipe --trace trace -- scripted-server");
    first.send_line("first");
    first.read_line();
    for second in [
        "echo m | rpc-pipe --trace trace -- scripted-server",
        "rpc-pipe open s --trace trace -- scripted-server",
        "mcp-call --trace trace -- scripted-mcp",
        "agent-pipe acp -n -p hi --trace trace -- scripted-agent",
    ] {
        scratch.sh(second).fails(2, "trace is in use by another run");
    }
    first.finish().succeeds();
    scratch.sh("echo first | rpc-pipe --strict -- trace-replay trace").succeeds();
    scratch.sh("mcp-call --trace trace -- scripted-mcp").succeeds();
}
