//! The tools where a container, a job-control shell or a careless parent has put them.

use hf_tests::{Scratch, Signal, machine_has, wait_until};
use rustix::process::{Pid, kill_process};

/// Each starts a child, and prints `sound` if all goes well.
const WITH_A_CHILD: [&str; 5] = [
    r#"result-validate --get .a -- echo '{"a":"sound"}'"#,
    r#"guard-check --exec -- echo '{"status":"executed","reason":"sound"}'"#,
    "rpc-pipe -- scripted-server <steps",
    "agent-pipe acp -- scripted-agent <prompt",
    "fifo-verdict --allow 'run:echo *' -- agent-pipe acp -- scripted-agent <asks",
];

fn each_succeeds_under(wrapper: &str) {
    let scratch = Scratch::new();
    scratch.write("steps", r#"m {"a":"sound"}"#);
    scratch.write("prompt", "say sound");
    scratch.write("asks", "run echo sound");
    for tool in WITH_A_CHILD {
        let run = scratch.sh(&format!("{wrapper} {tool}")).succeeds();
        assert!(run.stdout.contains("sound"), "{tool}: {}", run.stdout);
        scratch.wait_until_no_process_is_left();
    }
}

fn has_namespaces() -> bool {
    machine_has("user namespaces", "unshare -rpf --mount-proc true")
}

fn has_gnu_env() -> bool {
    machine_has("GNU env", "env --block-signal=CHLD true")
}

fn only_child(of: Pid) -> Pid {
    let children = std::fs::read_to_string(format!("/proc/{of}/task/{of}/children")).unwrap();
    Pid::from_raw(children.trim().parse().unwrap()).unwrap()
}

#[test]
fn with_every_signal_blocked() {
    if has_gnu_env() {
        each_succeeds_under("env --block-signal");
        let scratch = Scratch::new();
        let mut running = scratch.start("exec env --block-signal guard-check");
        // More than a pipe holds, so the tool has begun to read by the time that this returns.
        running.send("\n".repeat(200_000));
        running.signal(Signal::TERM);
        assert_eq!(running.wait().signal, Some(15));
    }
}

#[test]
fn with_sigchld_ignored() {
    if has_gnu_env() {
        each_succeeds_under("env --ignore-signal=CHLD");
    }
}

#[test]
fn as_pid_1() {
    if has_namespaces() {
        each_succeeds_under("unshare -rpf --mount-proc");
    }
}

#[test]
fn with_the_proc_of_another_namespace() {
    if has_namespaces() {
        each_succeeds_under("unshare -rpf");
    }
}

#[test]
fn without_proc() {
    if has_namespaces() {
        each_succeeds_under(r#"unshare -rm sh -c 'mount -t tmpfs none /proc && exec "$@"' sh"#);
    }
}

#[test]
fn pid_1_cannot_die_by_its_signal_and_gives_that_status() {
    if !has_namespaces() {
        return;
    }
    let scratch = Scratch::new();
    for tool in ["guard-check", "result-validate", "event-render", "rpc-pipe -- scripted-server"] {
        let mut running = scratch.start(&format!("exec unshare -rpf --mount-proc {tool}"));
        running.send("\n".repeat(200_000));
        kill_process(only_child(running.pid()), Signal::TERM).unwrap();
        running.wait().fails(143, "SIGTERM");
    }
}

#[test]
fn a_stopped_tool_goes_on_when_it_is_continued() {
    let scratch = Scratch::new();
    let server = r#"read -r _; echo ready >&2; read -r _ <go; echo '{"id":1,"result":7}'; : >done"#;
    scratch.write("server", server);
    scratch.write("steps", "m");
    scratch.sh("mkfifo go").succeeds();
    let mut running = scratch.start("exec rpc-pipe --stderr pass -- sh server <steps");
    assert_eq!(running.read_stderr_line().trim(), "ready");
    running.signal(Signal::STOP);
    scratch.sh("echo >go").succeeds();
    wait_until("the server has answered", || scratch.path("done").exists());
    running.signal(Signal::CONT);
    assert_eq!(running.finish().exits(0).last_record()["result"], 7);
}

#[test]
fn a_kill_by_the_tools_name_spares_the_keeper() {
    if !machine_has("/proc", "test -e /proc/self/comm") {
        return;
    }
    let scratch = Scratch::new();
    let mut running = scratch.start("exec rpc-pipe -- scripted-server");
    running.send_line("m");
    running.read_line();
    let name = std::fs::read_to_string(format!("/proc/{}/comm", only_child(running.pid())));
    assert_eq!(name.unwrap(), "hf-keeper\n");
}
