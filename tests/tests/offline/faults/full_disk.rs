//! A full disk is named as the cause, and leaves no half file under its final name.

use hf_tests::{Run, Scratch, machine_has};
use serde_json::json;

const FULL: &str = "No space left";

/// Runs `script` where the folder `small` holds 256 KiB. `None` if this machine cannot.
fn on_a_small_disk(scratch: &Scratch, script: &str) -> Option<Run> {
    scratch.write("script", format!("mount -t tmpfs -o size=256k,mode=700 none small\n{script}"));
    machine_has("mount namespaces", "unshare -rm true")
        .then(|| scratch.sh("mkdir -p small; unshare -rm sh script"))
}

#[test]
fn a_saved_part_is_whole_or_absent_and_the_text_is_still_told() {
    let scratch = Scratch::new();
    let image = json!({"type": "image", "mimeType": "image/png", "data": "AAAA".repeat(200_000)});
    scratch.write(
        "result",
        json!({"content": [image, {"type": "text", "text": "taken"}]}).to_string(),
    );
    scratch.write(
        "server",
        r#"scripted-mcp | while read -r line; do case $line in
        *MARK*) printf '%s' "${line%%\"MARK\"*}"; cat result; echo "${line#*\"MARK\"}" ;;
        *) printf '%s\n' "$line" ;; esac; done"#,
    );
    let script = "mcp-call --save small give result=MARK -- sh server; s=$?; ls -A small; exit $s";
    let Some(run) = on_a_small_disk(&scratch, script) else { return };
    run.fails(6, FULL).fails(6, "| taken").prints("");
}

#[test]
fn a_held_agents_callers_are_told_that_its_log_is_full() {
    let scratch = Scratch::new();
    let script = "export HARNESS_FILTERS_DIR=$PWD/small
        agent-session start a -- agent-pipe acp -- scripted-agent
        agent-session send a 'big 2000000' >/dev/null 2>send
        agent-session send a again >/dev/null 2>later
        agent-session status a";
    let Some(run) = on_a_small_disk(&scratch, script) else { return };
    for told in
        [scratch.read("send"), scratch.read("later"), run.last_record()["cause"].to_string()]
    {
        assert!(told.contains(FULL), "{told}");
    }
}

#[test]
fn a_file_that_is_replaced_stays_as_it_was() {
    let agent =
        "-n --prompt 'big 400000' --history-file small/file --save-history -- scripted-agent";
    let mut scripts = vec![
        "yes | head -c 400000 | result-validate --format text -o small/file".to_owned(),
        format!("agent-pipe acp {agent} >/dev/null"),
    ];
    if hf_tests::can_confine() {
        scripts.push(format!("mkdir project; fifo-verdict -C project --preset work -- agent-pipe acp {agent} >/dev/null"));
    }
    for script in scripts {
        let scratch = Scratch::new();
        let script = format!(
            "export HOME=$PWD/home XDG_STATE_HOME=$PWD/state; mkdir home; echo '[]' >small/file
            {script}; s=$?; ls -A small; cat small/file; exit $s"
        );
        let Some(run) = on_a_small_disk(&scratch, &script) else { return };
        run.fails(6, FULL).prints("file\n[]\n");
    }
}

#[test]
fn a_stream_that_cannot_be_written_fails_the_run_with_the_cause() {
    let agent = "-n --prompt 'big 400000' -- scripted-agent";
    for script in [
        r#"echo 'big {"bytes":400000}' | rpc-pipe --trace small/trace -- scripted-server"#
            .to_owned(),
        format!("agent-pipe acp --trace small/trace {agent}"),
        format!("agent-pipe acp {agent} >small/events"),
        format!("TMPDIR=$PWD/small fifo-verdict -- agent-pipe acp {agent}"),
    ] {
        let Some(run) = on_a_small_disk(&Scratch::new(), &script) else { return };
        assert!(run.stderr.contains(FULL), "{script}: {}", run.stderr);
        run.exits(6);
    }
}
