//! Names, and what `start` refuses.

use std::os::unix::fs::PermissionsExt;

use hf_tests::Scratch;

use crate::agent_session::{AGENT, started, status};

#[test]
fn racing_starts_make_one_agent_and_another_start_is_refused() {
    let scratch = Scratch::new();
    scratch.write("policy.toml", "allow = ['run:ls']");
    let start = "agent-session start a --policy policy.toml -- agent-pipe acp -- sh -c 'echo >>starts; exec scripted-agent'";
    let racers: Vec<_> = (0..8).map(|_| scratch.start(start)).collect();
    racers.into_iter().for_each(|racer| drop(racer.finish().succeeds()));
    assert_eq!(scratch.read("starts"), "\n");

    scratch.sh(&format!("agent-session start a -- {AGENT}")).fails(2, "a: it is running already");
    scratch.write("policy.toml", "allow = ['run:*']");
    scratch.sh(start).fails(2, "other arguments or rules");
    assert_eq!(status(&scratch)["state"], "idle");
}

#[test]
fn a_start_that_fails_says_why_and_holds_no_name() {
    let scratch = Scratch::new();
    for (rest, code, cause) in [
        ("a -- nonesuch", 127, "nonesuch: command not found"),
        ("a -- agent-pipe acp -- nonesuch", 127, "nonesuch: command not found"),
        ("a -- agent-pipe acp --resume gone -- scripted-agent", 1, "gone"),
        ("a -- sh -c 'echo broken >&2; exit 9'", 9, "broken"),
        ("a -- true", 5, "does not show that the run finished"),
        ("a", 2, "no AGENT"),
        ("../a -- true", 2, "a name is letters"),
        ("a --allow nonsense -- true", 2, "nonsense"),
        ("a --stderr pass -- true", 2, "--stderr pass"),
        ("a -- agent-pipe claude --skip-permissions", 2, "would never ask"),
        ("a -- agent-pipe claude --prompt hello", 2, "cannot have --prompt"),
    ] {
        let run = scratch.sh(&format!("agent-session start {rest}")).fails(code, cause);
        assert_eq!(run.last_record()["error"]["exit_code"], code);
        scratch.sh("agent-session status").succeeds().prints("");
    }
    scratch.wait_until_no_process_is_left();
}

#[test]
fn an_agent_that_never_gets_ready_can_be_stopped() {
    let scratch = Scratch::new();
    let starting =
        scratch.start("agent-session start a --grace 200ms -- agent-pipe acp -- sleep 1000");
    hf_tests::wait_until("the name is listed", || scratch.sh("agent-session status a").code == 0);
    assert_eq!(status(&scratch)["state"], "busy");
    scratch.sh("agent-session stop a").succeeds();
    starting.finish().fails(1, "it was stopped");
    scratch.wait_until_no_process_is_left();
}

#[test]
fn the_gates_warning_reaches_the_one_who_starts() {
    let scratch = Scratch::new();
    let start = format!("mkdir sub; agent-session start a -C sub -- {AGENT}");
    scratch.sh(&start).fails(0, "outside the workspace");
}

#[test]
fn sockets_and_logs_are_private_and_apart_from_held_processes() {
    let scratch = Scratch::new();
    scratch.sh(&format!("umask 0; agent-session start a -- {AGENT}")).succeeds();
    let mode = |name| scratch.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(["held", "held/a.agent.log", "held/a.agent.turns"].map(mode), [0o700, 0o600, 0o600]);
    scratch.sh("rpc-pipe list").succeeds().prints("");

    let scratch = started("");
    for verb in ["status", "log a", "send a hello"] {
        scratch.sh(&format!("chmod 755 held; agent-session {verb}")).fails(2, "open to others");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_host_detaches_and_ends_without_proc() {
    let without_proc = r#"unshare -rm sh -c 'mount -t tmpfs none /proc && exec "$@"' -"#;
    if !hf_tests::machine_has("mount namespaces", &format!("{without_proc} true")) {
        return;
    }
    let scratch = Scratch::new();
    // Had the host kept descriptor 9, the output would never close.
    scratch.sh(&format!("{without_proc} agent-session start a -- {AGENT} 9>&1")).succeeds();
    assert_eq!(crate::agent_session::answer(scratch.sh("agent-session send a hello"), 1), "ok");
    scratch.sh("agent-session stop a").succeeds();
    scratch.wait_until_no_process_is_left();
}

#[test]
fn start_shows_what_the_agent_warns_of_as_it_is_set_up() {
    let scratch = Scratch::new();
    let lifted = "--preset work --partial --network host --deny fetch:x.invalid";
    if hf_tests::can_confine() {
        scratch
            .sh(&format!("agent-session start a {lifted} -- {AGENT}"))
            .fails(0, "fetch:x.invalid");
    }
}

#[test]
fn send_says_so_when_it_leaves_piped_data_unread() {
    let scratch = started("");
    let script = "mkfifo f; exec 3<>f; echo diff >&3; agent-session send a 'say x' <f";
    scratch.sh(script).fails(0, "stdin was not read");
}
