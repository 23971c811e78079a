use hf_tests::Scratch;

#[test]
fn what_cannot_mean_anything_is_refused_before_anything_starts() {
    let pair = "--log-file - --response-fifo fifo";
    for (flags, cause) in [
        ("acp --log-file log", "--log-file requires --response-fifo (harness mode needs both)"),
        (
            "acp --response-fifo fifo",
            "--response-fifo requires --log-file (harness mode needs both)",
        ),
        ("acp --persistent", "--persistent requires harness mode (--log-file + --response-fifo)"),
        ("acp --ask-timeout 1", "--ask-timeout requires harness mode"),
        ("acp --hard-stop 'run:rm *'", "requires harness mode or --skip-permissions"),
        ("acp --skip-permissions --hard-stop 'walk:x'", "bad rule"),
        ("acp --skip-permissions --hard-stop-file none", "cannot open none"),
        ("gemini --skip-permissions --hard-stop 'run:rm *'", "agent-pipe acp -- gemini --acp"),
        ("acp --trust-workspace", "acp cannot take --trust-workspace"),
        ("claude --sandbox read-only", "only for codex"),
        ("acp --save-history", "--history-file"),
        ("acp --resume ''", "empty session"),
        ("acp -C none", "cannot work in none"),
        ("acp --trace same --history-file ./same --save-history", "different files"),
        ("acp --log-file - --response-fifo plain", "is not a FIFO"),
        (&format!("acp {pair} --persistent --input text"), "--input cannot be text"),
        ("acp --await-judgement", "--await-judgement requires harness mode"),
        ("acp --partial", "require --confine-policy"),
        ("acp --confine-policy none", "none"),
        ("acp -n", "-n requires"),
        ("acp --prompt a -n --require-stdin", "cannot be used with"),
        ("acp --require-stdin --input jsonl", "both part of the prompt and control lines"),
        ("acp --events -", "need a path"),
        ("acp --schema plain", "plain"),
        ("acp --schema-retries 1", "--schema"),
        ("acp --append-system-prompt-file plain", "is empty"),
        ("acp --add-dir plain", "not a directory"),
        ("acp --image none", "the image none"),
        ("acp --image plain", "not a PNG, JPEG, GIF or WebP"),
        ("acp --mcp-config plain", "plain"),
        ("acp --price 1,2", "three prices"),
        ("acp --max-cost nan", "above zero"),
        ("codex --max-cost 1", "--price"),
        ("codex --session-mode plan", "codex cannot take --session-mode"),
        ("acp --history-file new --save-history --add-dir none", "cannot work in none"),
        ("cursor", "invalid value 'cursor'"),
    ] {
        let scratch = Scratch::new();
        scratch.write("plain", "");
        let run = scratch
            .sh_with(&format!("agent-pipe {flags} -- touch started"), "hello")
            .fails(2, cause);
        assert_eq!(run.events().types(), ["session.finished"]);
        scratch.sh("ls").prints("plain\n");
    }
}

#[test]
fn print_refuses_the_harness_pair_and_writes_no_event() {
    let scratch = Scratch::new();
    let script = "agent-pipe -p hi --log-file log --response-fifo fifo acp -- scripted-agent";
    scratch.sh(script).fails(2, "-p cannot be used in harness mode").prints("");
    scratch.sh("agent-pipe -p hi acp").fails(2, "acp requires the agent's command").prints("");
    scratch.sh("agent-pipe -p hi --no-such-flag codex").fails(2, "--no-such-flag").prints("");
}

#[test]
fn a_mistyped_flag_still_ends_the_log_for_whoever_follows_it() {
    let scratch = Scratch::new();
    scratch
        .sh("agent-pipe --no-such-flag codex --log-file log --response-fifo fifo")
        .exits(2)
        .prints("");
    assert_eq!(scratch.logged_runs("log")[0].one("session.finished")["exit_code"], 2);
}

#[test]
fn a_replacement_program_gets_the_protocols_flags_after_its_own() {
    let scratch = Scratch::new();
    scratch.write("fork", "echo \"$@\" >arguments");
    scratch.sh_with("agent-pipe claude -- sh fork --own", "hello").exits(1);
    let arguments = scratch.read("arguments");
    assert!(
        arguments.starts_with("--own ") && arguments.contains("--input-format stream-json"),
        "{arguments}"
    );
}

#[test]
fn a_command_line_meant_for_the_agent_says_what_to_type() {
    let scratch = Scratch::new();
    for (arguments, advice) in [
        ("claude 'Fix the test'", "give a prompt with -p TEXT"),
        ("'Fix the test'", "agent-pipe claude -p TEXT"),
        ("claude -p hi --dangerously-skip-permissions", "use --skip-permissions"),
        ("codex -p hi --output-schema s.json", "use --schema FILE"),
        ("claude -p hi --betas x", "`agent-pipe claude -- claude --betas`"),
        ("claude -p hi -- --betas x", "`agent-pipe claude -- claude --betas`"),
        ("claude -p hi --timout 1", "did you mean '--timeout'?"),
        ("claude -p hi --log-file log --response-fifo fifo", "type --prompt in its place"),
    ] {
        scratch.sh(&format!("agent-pipe {arguments}")).fails(2, advice);
    }
}
