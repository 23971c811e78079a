//! A call as `pi.bash` makes it: stdin at /dev/null, stdout and stderr merged on
//! one socket, no pipefail, and KILL to the group on a timeout.

use std::io::{ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use hf_tests::{Scratch, Signal};
use rustix::process::{Pid, kill_process_group};

pub struct Call {
    shell: Child,
    output: UnixStream,
}

impl Call {
    /// `line` begins with the name of a recipe.
    pub fn start(scratch: &Scratch, shell: &str, line: &str) -> Call {
        let (output, theirs) = UnixStream::pair().unwrap();
        let mut command = scratch.command("sh");
        command
            .args(["-c", &format!(r#"PATH=$PWD/bin:$PATH {shell} "$REPO"/docs/recipes/{line}"#)]);
        command.stdout(OwnedFd::from(theirs.try_clone().unwrap())).stderr(OwnedFd::from(theirs));
        Call { shell: command.stdin(Stdio::null()).process_group(0).spawn().unwrap(), output }
    }

    pub fn time_out(mut self) {
        kill_process_group(Pid::from_child(&self.shell), Signal::KILL).unwrap();
        self.shell.wait().unwrap();
    }

    /// The status and the text. What a daemon may print later is not waited for.
    pub fn finish(mut self) -> (i32, String) {
        let status = self.shell.wait().unwrap().code().unwrap();
        self.output.set_nonblocking(true).unwrap();
        let mut text = Vec::new();
        if let Err(error) = self.output.read_to_end(&mut text) {
            assert_eq!(error.kind(), ErrorKind::WouldBlock);
        }
        (status, String::from_utf8(text).unwrap())
    }
}

#[track_caller]
pub fn call(scratch: &Scratch, shell: &str, line: &str, status: i32) -> String {
    let (seen, text) = Call::start(scratch, shell, line).finish();
    assert_eq!(seen, status, "{shell} {line}:\n{text}");
    text
}
