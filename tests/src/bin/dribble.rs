//! `dribble SEED` copies stdin to a pipe in small pieces, and writes each only when the one before
//! has been read, so that the reader sees every cut. Seed 0 cuts after every byte.

use std::io::{self, Read};
use std::time::Duration;

use hf_tests::Dice;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::stdio::stdout;

fn main() -> io::Result<()> {
    let seed: u64 = std::env::args().nth(1).and_then(|seed| seed.parse().ok()).expect("a seed");
    let (mut dice, mut piece) = (Dice(seed), [0; 64]);
    loop {
        let size = if seed == 0 { 1 } else { dice.pick(&[1, 2, 3, 5, 17, 64]) };
        let count = io::stdin().read(&mut piece[..size])?;
        if count == 0 || rustix::io::write(stdout(), &piece[..count]).is_err() {
            return Ok(());
        }
        while rustix::io::ioctl_fionread(stdout())? > 0 && !reader_has_left()? {
            std::thread::sleep(Duration::from_micros(20));
        }
    }
}

fn reader_has_left() -> io::Result<bool> {
    let mut watched = [PollFd::from_borrowed_fd(stdout(), PollFlags::empty())];
    Ok(poll(&mut watched, Some(&Timespec::default()))? > 0)
}
