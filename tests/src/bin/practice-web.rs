//! `practice-web ADDRESS...` serves HTTP, one request for each connection.
//!
//! `/bytes/N` is N bytes, and any other path is the length of the request's body. It prints its
//! first port once it listens, and each request's method, path and `Host` on stderr.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

fn main() -> io::Result<()> {
    let listeners =
        std::env::args().skip(1).map(TcpListener::bind).collect::<io::Result<Vec<_>>>()?;
    println!("{}", listeners[0].local_addr()?.port());
    thread::scope(|scope| {
        for listener in &listeners {
            scope.spawn(|| {
                listener.incoming().flatten().for_each(|it| drop(thread::spawn(|| serve(it))))
            });
        }
    });
    Ok(())
}

fn serve(client: TcpStream) -> io::Result<()> {
    let mut reader = BufReader::new(&client);
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name| head.iter().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    let Some((request, _)) = head.first().and_then(|line| line.rsplit_once(' ')) else {
        return Ok(());
    };
    eprintln!("{request} {}", header("Host: "));
    let mut client = &client;
    if !header("Expect: ").is_empty() {
        client.write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
    }
    let mut body = reader.take(header("Content-Length: ").parse().unwrap_or(0));
    let received = io::copy(&mut body, &mut io::sink())?;
    client.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")?;
    match request.strip_prefix("GET /bytes/").and_then(|count| count.parse().ok()) {
        Some(count) => io::copy(&mut io::repeat(b'x').take(count), &mut client).map(drop),
        None => writeln!(client, "{received}"),
    }
}
