//! One client of the proxy, served by blocking calls on threads of its own.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream, ToSocketAddrs};
use std::thread;
use std::time::{Duration, Instant};

use super::request::{self, ProxyRequest};
use crate::hosts::{self, HostTable, Refusal};

/// For a client to send the head of its request.
const HEAD_TIME: Duration = Duration::from_secs(30);
/// For one address to answer.
const CONNECT_TIME: Duration = Duration::from_secs(10);
/// For a client that was turned down to read why.
const LINGER_TIME: Duration = Duration::from_secs(1);
/// In each direction.
const BUFFER_SIZE: usize = 64 * 1024;

enum Rejection {
    Malformed(&'static str),
    Refused(Refusal),
    Unreachable(String),
}

/// Serves one HTTP client. `on_refusal` is called before the client is answered.
pub fn serve(mut client: TcpStream, hosts: &HostTable, on_refusal: impl FnOnce(&Refusal)) {
    let opened = read_request(&client).and_then(|request| Ok((open(&request, hosts)?, request)));
    let (status, text) = match opened {
        Ok((mut server, request)) => {
            let word: &[u8] = if request.is_tunnel { b"HTTP/1.1 200 OK\r\n\r\n" } else { b"" };
            if client.write_all(word).and_then(|()| server.write_all(&request.opening)).is_ok() {
                relay(&client, &server);
            }
            return;
        }
        Err(Rejection::Malformed(why)) => ("400 Bad Request", why.to_owned()),
        Err(Rejection::Unreachable(why)) => ("502 Bad Gateway", why),
        Err(Rejection::Refused(refusal)) => {
            on_refusal(&refusal);
            ("403 Forbidden", format!("the policy {refusal}"))
        }
    };
    let length = text.len() + 1;
    let headers =
        format!("Content-Type: text/plain\r\nContent-Length: {length}\r\nConnection: close");
    let _ = client.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{text}\n").as_bytes());
    // Closing with input unread resets the connection, which can lose the answer.
    let _ = client.shutdown(Shutdown::Write);
    let _ = client.set_read_timeout(Some(LINGER_TIME));
    let _ = io::copy(&mut client.take(16 * BUFFER_SIZE as u64), &mut io::sink());
}

/// Joins `client` to the first of `addresses` that answers.
pub fn forward(client: TcpStream, addresses: &[SocketAddr]) {
    if let Ok(server) = connect(addresses) {
        relay(&client, &server);
    }
}

fn read_request(mut client: &TcpStream) -> Result<ProxyRequest, Rejection> {
    let deadline = Instant::now() + HEAD_TIME;
    let (mut received, mut piece) = (Vec::new(), [0; 8192]);
    loop {
        let time_left = deadline.saturating_duration_since(Instant::now());
        match client.set_read_timeout(Some(time_left)).and_then(|()| client.read(&mut piece)) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return Err(Rejection::Malformed("the request never ended")),
            Ok(count) => received.extend(piece.iter().take(count)),
        }
        if let Some(request) = request::parse(&received).map_err(Rejection::Malformed)? {
            let _ = client.set_read_timeout(None);
            return Ok(request);
        }
    }
}

/// Connects to the very addresses that were judged, so a name cannot change in between.
fn open(request: &ProxyRequest, table: &HostTable) -> Result<TcpStream, Rejection> {
    let (host, port) = (&*request.host, request.port);
    let unreachable =
        |error| Rejection::Unreachable(format!("cannot reach {host}:{port}: {error}"));
    let grant = table.grant(host, port).map_err(Rejection::Refused)?;
    let addresses: Vec<SocketAddr> = match &*hosts::addresses_of(host) {
        [] => (host, port).to_socket_addrs().map_err(unreachable)?.collect(),
        known => known.iter().map(|&address| SocketAddr::new(address, port)).collect(),
    };
    for &address in &addresses {
        table.check_address(host, grant, address).map_err(Rejection::Refused)?;
    }
    connect(&addresses).map_err(unreachable)
}

fn connect(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut server = Err(ErrorKind::AddrNotAvailable.into());
    for address in addresses {
        server = server.or_else(|_| TcpStream::connect_timeout(address, CONNECT_TIME));
    }
    server
}

/// Copies both ways until both have ended. Either side may close its half first.
fn relay(client: &TcpStream, server: &TcpStream) {
    let copy = |from: &TcpStream, mut to: &TcpStream| {
        let _ = to.set_nodelay(true);
        let copied = io::copy(&mut BufReader::with_capacity(BUFFER_SIZE, from), &mut to);
        // After an error, the other direction must not wait for a peer that has gone.
        let _ = to.shutdown(if copied.is_ok() { Shutdown::Write } else { Shutdown::Both });
    };
    thread::scope(|scope| {
        if thread::Builder::new().spawn_scoped(scope, || copy(client, server)).is_ok() {
            copy(server, client);
        }
    });
}
