//! Running a program that the user's own settings name, outside the sandbox.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use hf_base::{Poll, deadline, earliest, has_passed};

/// It may have to wait for the user to unlock a password manager.
const PATIENCE: Duration = Duration::from_secs(120);
const MAX_OUTPUT: usize = 256 << 20;

/// What `command` prints, if it succeeds. An error never quotes that.
pub fn output(mut command: Command, directory: &Path) -> Result<String, String> {
    command.current_dir(directory).stdin(Stdio::null()).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::null()).spawn().map_err(|error| error.to_string())?;
    let mut printed = Vec::new();
    let read = child.stdout.take().map_or(Ok(()), |pipe| read_all(pipe, &mut printed));
    if read.is_err() {
        let _ = child.kill();
    }
    let status = child.wait().map_err(|error| error.to_string())?;
    read?;
    if !status.success() {
        return Err(status.to_string());
    }
    Ok(String::from_utf8_lossy(&printed).trim().to_owned())
}

fn read_all(mut pipe: std::process::ChildStdout, printed: &mut Vec<u8>) -> Result<(), String> {
    let limit = earliest([Some(Instant::now() + PATIENCE), deadline::of_run()]);
    let (mut poll, mut chunk) = (Poll::new(), vec![0; 64 << 10]);
    while !has_passed(limit) && printed.len() < MAX_OUTPUT {
        poll.clear();
        poll.read(&pipe);
        poll.wait(limit).map_err(|failure| failure.to_string())?;
        if poll.is_readable(&pipe) {
            match pipe.read(&mut chunk).map_err(|error| error.to_string())? {
                0 => return Ok(()),
                count => printed.extend_from_slice(&chunk[..count]),
            }
        }
    }
    Err("it did not end".into())
}
