//! The sandbox without namespaces, beside no sandbox: reading files, and connecting to its own server.
//!
//! Both sides run in the imitation of Docker, which needs root. They time themselves, so the start
//! of the sandbox is not counted.

use std::hint::black_box;
use std::net::{TcpListener, TcpStream};
use std::{fs, io};

use hf_tests::{Scratch, repository};

use crate::measure::{Talker, race, row, seconds, speed_row, time};

const FILES: usize = 3000;
const CONNECTIONS: u32 = 200;

pub fn run(_: &Scratch) {
    let scratch = Scratch::new();
    for number in 0..FILES {
        scratch.write(&file(number), "a line of source code\n".repeat(200));
    }
    let [mut ours, mut bare] = ["policy-exec --preset work --", ""].map(|sandbox| {
        let mut command = scratch.command(repository().join("tests/systems/like-docker"));
        Talker::start(command.args(sandbox.split_whitespace()).args(["bench", "--inside-systems"]))
    });
    let mut both = |work: &str| {
        let ask = |side: &mut Talker| side.exchange(work, "\n").trim().parse::<f64>().unwrap();
        race(31, [&mut || ask(&mut ours), &mut || ask(&mut bare)])
    };
    speed_row(&format!("without namespaces: read {FILES} files"), both("read\n"), "no sandbox");
    let [inside, outside] = both("connect\n");
    row(
        "without namespaces: one TCP connection",
        &time(inside),
        &format!("no sandbox {}", time(outside)),
        &format!("{} more", time(inside - outside)),
    );
    ours.finish();
    bare.finish();
}

fn file(number: usize) -> String {
    format!("package-{}/module-{}/file-{number}.js", number / 500, number / 20)
}

/// Does the work that each line names, and prints its seconds.
pub fn serve() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let files = Vec::from_iter((0..FILES).map(file));
    let read = || files.iter().for_each(|path| drop(black_box(fs::read(path).unwrap())));
    let connect = || {
        for _ in 0..CONNECTIONS {
            let _client = TcpStream::connect(address).unwrap();
            server.accept().unwrap();
        }
    };
    for line in io::stdin().lines() {
        let taken = match &*line.unwrap() {
            "read" => seconds(read),
            _ => seconds(connect) / f64::from(CONNECTIONS),
        };
        println!("{taken}");
    }
}
