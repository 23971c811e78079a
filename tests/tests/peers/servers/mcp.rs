//! The official SDK on 2026-07-28 alone, the reference servers, FastMCP, and a bridge to HTTP.

use hf_tests::Scratch;

use crate::servers::run;

const STATELESS: &str = r#"node "$REPO/tests/peers/stateless-server.cjs""#;
const ACCEPT: &str =
    r#"--on-request 'echo "{\"action\":\"accept\",\"content\":{\"name\":\"Zoë\"}}"'"#;

#[test]
#[ignore = "needs npm"]
fn a_server_of_2026_07_28_alone_is_called_and_its_question_answered() {
    let script =
        format!("mcp-call add a=1 b=2 -- {STATELESS}; mcp-call {ACCEPT} greet -- {STATELESS}");
    run(&Scratch::new(), "mcp-stateless", &script).succeeds().prints("3\nHello, Zoë (asked)\n");
    let pinned = format!("mcp-call --protocol 2025-11-25 -- {STATELESS}");
    run(&Scratch::new(), "mcp-stateless", &pinned).fails(1, "2026-07-28");
}

#[test]
#[ignore = "needs npm"]
fn a_held_stateless_server_takes_a_calls_hook_and_sees_a_cancellation() {
    let scratch = Scratch::new();
    let script = format!(
        "rpc-pipe open s --dialect mcp -- {STATELESS}
         mcp-call --held s {ACCEPT} greet
         mcp-call --held s hang & until [ -s effects ]; do sleep 0.05; done; kill -KILL $!
         until grep -qs cancelled effects; do sleep 0.05; done
         mcp-call --held s add a=2 b=2; rpc-pipe stop s"
    );
    run(&scratch, "mcp-stateless", &script).exits(0).prints("Hello, Zoë (asked)\n4\n");
}

#[test]
#[ignore = "needs npm"]
fn server_everything_gives_text_an_image_and_progress() {
    let scratch = Scratch::new();
    let script = "rpc-pipe open e --dialect mcp -- mcp-server-everything
        mcp-call --held e | grep '^get-sum'
        mcp-call --held e get-sum a=2 b=3
        mcp-call --held e --save out get-tiny-image | grep png
        mcp-call --held e --progress trigger-long-running-operation duration=0.2 steps=2 >/dev/null
        rpc-pipe stop e";
    let run = run(&scratch, "mcp", script).fails(0, "mcp-call: progress 1/2");
    assert!(run.stdout.starts_with("get-sum a=NUMBER b=NUMBER  # "), "{}", run.stdout);
    assert!(
        run.stdout.ends_with("The sum of 2 and 3 is 5.\nout/get-tiny-image-1.png\n"),
        "{}",
        run.stdout
    );
    assert!(
        std::fs::read(scratch.path("out/get-tiny-image-1.png")).unwrap().starts_with(b"\x89PNG")
    );
}

#[test]
#[ignore = "needs npm"]
fn server_everything_agrees_to_each_revision_that_has_a_session() {
    let script = "for pin in 2024-11-05 2025-03-26 2025-06-18 2025-11-25; do
        mcp-call --protocol $pin echo message=$pin -- mcp-server-everything; done";
    let echoes = "Echo: 2024-11-05\nEcho: 2025-03-26\nEcho: 2025-06-18\nEcho: 2025-11-25\n";
    run(&Scratch::new(), "mcp", script).succeeds().prints(echoes);
}

#[test]
#[ignore = "needs npm"]
fn server_filesystem_writes_and_reads_and_its_error_is_status_1() {
    let scratch = Scratch::new();
    scratch.write("draft", "é 😀\n");
    let script = r#"rpc-pipe open fs --dialect mcp -- mcp-server-filesystem .
        trap 'rpc-pipe stop fs' EXIT
        mcp-call --held fs write_file path=notes.txt content@draft >/dev/null
        mcp-call --held fs read_text_file path=notes.txt
        mcp-call --held fs read_text_file path=absent"#;
    run(&scratch, "mcp-files", script).fails(1, "ENOENT").prints("é 😀\n");
}

#[test]
#[ignore = "needs PyPI"]
fn fastmcp_gets_arguments_typed_by_its_schema() {
    let server = r#"python3 "$REPO/tests/peers/fastmcp_server.py""#;
    let script = format!(
        "rpc-pipe open f --dialect mcp -- {server}
         mcp-call --held f describe code=007 count=3 size=m
         mcp-call --held f --progress work; rpc-pipe stop f
         mcp-call --protocol 2026-07-28 describe code=true count=null -- {server}"
    );
    let run = run(&Scratch::new(), "fastmcp", &script).fails(0, "progress 1");
    run.prints("('007', 3, 'm')\ndone\n('true', None, 's')\n");
}

#[test]
#[ignore = "needs npm"]
fn the_bridge_recipe_reaches_a_server_over_http() {
    let script = r#"PORT=3917 mcp-server-everything streamableHttp >log 2>&1 & trap "kill $!" EXIT
        until grep -qs 3917 log; do sleep 0.05; done
        sh "$REPO/docs/recipes/mcp-bridge.sh" http://127.0.0.1:3917/mcp get-sum a=2 b=3"#;
    run(&Scratch::new(), "mcp+mcp-remote", script).succeeds().prints("The sum of 2 and 3 is 5.\n");
}

#[test]
#[ignore = "needs the real programs"]
fn a_confined_server_reads_the_project_and_nothing_else_that_it_was_given() {
    let script = r#"mkdir ~/project; cd ~/project; echo notes >notes; echo diary >~/diary
        call() { mcp-call "$@" -- sh "$REPO/docs/recipes/mcp-confined.sh" mcp-server-filesystem ~ 2>/dev/null && echo 0 || echo $?; }
        mcp-call read_text_file path="$HOME/diary" -- mcp-server-filesystem ~
        call read_text_file path="$PWD/notes"; call read_text_file path="$HOME/diary"
        call write_file path="$PWD/notes" content=x; cat notes"#;
    run(&Scratch::new(), "mcp-files", script).exits(0).prints("diary\nnotes\n0\n1\n1\nnotes\n");
}
