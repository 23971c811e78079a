//! A signal at the worst instant, which strace can pick: just as its handler has been set.

use hf_tests::{Scratch, can_confine};

/// Which of `command`'s calls to `sigaction` sets its handler for `signal`, counted from 1.
fn call_that_catches(scratch: &Scratch, command: &str, signal: &str) -> usize {
    scratch.sh(&format!("strace -qqo calls -e trace=rt_sigaction -e signal=none {command}"));
    let catches = format!("rt_sigaction(SIG{signal}, {{sa_handler=0x");
    let calls = scratch.read("calls");
    1 + calls.lines().position(|call| call.starts_with(&catches)).expect(&calls)
}

#[test]
#[ignore = "needs strace"]
fn a_signal_that_comes_as_its_handler_is_set_is_not_lost() {
    assert!(can_confine());
    let scratch = Scratch::new();
    for command in [
        "fifo-verdict -- agent-pipe acp -- scripted-agent",
        "rpc-pipe -- scripted-server",
        "result-validate",
        "policy-exec -- cat",
    ] {
        for (signal, number) in [("HUP", 1), ("INT", 2), ("TERM", 15)] {
            let call = call_that_catches(&scratch, command, signal);
            let inject = format!("-e inject=rt_sigaction:signal={signal}:when={call}");
            let run =
                scratch.start(&format!("exec strace -qqo /dev/null {inject} {command}")).wait();
            assert_eq!(run.signal, Some(number), "{signal} to {command}: {run:?}");
        }
    }
}
