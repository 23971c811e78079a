//! Reads what a client asks of the proxy. Nothing here touches a socket.

use httparse::Status;

/// The longest request head.
pub const MAX_HEAD: usize = 64 * 1024;
const MAX_HEADERS: usize = 256;

/// The headers that are meant for the proxy, or that it sets itself.
const REPLACED: [&str; 5] =
    ["host", "connection", "keep-alive", "proxy-connection", "proxy-authorization"];

/// A request for a connection.
#[derive(Debug, PartialEq)]
pub struct ProxyRequest {
    /// In its canonical form.
    pub host: String,
    pub port: u16,
    /// Whether the client waits for our word that the tunnel is open.
    pub is_tunnel: bool,
    /// What the host is to be sent first.
    pub opening: Vec<u8>,
}

/// The request that `received` begins with, or `None` if its head is not whole yet.
pub fn parse(received: &[u8]) -> Result<Option<ProxyRequest>, &'static str> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut head = httparse::Request::new(&mut headers);
    let length =
        match head.parse(received).map_err(|_| "this is no HTTP request that a proxy takes")? {
            Status::Complete(length) => length,
            Status::Partial if received.len() < MAX_HEAD => return Ok(None),
            Status::Partial => return Err("the head of the request is too long"),
        };
    let (method, target) = (head.method.unwrap_or_default(), head.path.unwrap_or_default());
    let (host, port) = hf_policy::address_of(target).ok_or("the request names no plain host")?;
    let is_tunnel = method == "CONNECT";
    let mut opening = Vec::new();
    if !is_tunnel {
        let rest =
            target.strip_prefix("http://").ok_or("ask for an http:// address, or CONNECT")?;
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let authority = authority.rsplit('@').next().unwrap_or(authority);
        let slash = if path.starts_with('/') { "" } else { "/" };
        let version = head.version.unwrap_or(1);
        opening.extend(
            format!("{method} {slash}{path} HTTP/1.{version}\r\nHost: {authority}\r\n").bytes(),
        );
        for header in head.headers.iter() {
            if !REPLACED.iter().any(|name| header.name.eq_ignore_ascii_case(name)) {
                opening.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
            }
        }
        // One request for each connection, since the client's next may be for another host.
        let upgrades =
            head.headers.iter().any(|header| header.name.eq_ignore_ascii_case("upgrade"));
        let connection = if upgrades { "upgrade, close" } else { "close" };
        opening.extend(format!("Connection: {connection}\r\n\r\n").bytes());
    }
    opening.extend(received.iter().skip(length));
    Ok(Some(ProxyRequest { host, port, is_tunnel, opening }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_request_goes_to_the_host_that_was_judged() {
        let asked = "POST http://me@A.test:81?q HTTP/1.1\r\nHost: b.test\r\nProxy-Authorization: x\r\n\
                     Connection: keep-alive\r\nContent-Length: 2\r\n\r\nhi";
        let request = parse(asked.as_bytes()).unwrap().unwrap();
        assert_eq!((&*request.host, request.port, request.is_tunnel), ("a.test", 81, false));
        assert_eq!(
            String::from_utf8(request.opening).unwrap(),
            "POST /?q HTTP/1.1\r\nHost: A.test:81\r\nContent-Length: 2\r\nConnection: close\r\n\r\nhi"
        );
    }

    #[test]
    fn a_tunnel_keeps_the_bytes_that_came_early() {
        let asked = b"CONNECT [::1]:443 HTTP/1.1\r\n\r\n\x16\x03";
        for length in 0..asked.len() - 2 {
            assert_eq!(parse(&asked[..length]), Ok(None));
        }
        let request = parse(asked).unwrap().unwrap();
        assert_eq!((&*request.host, &*request.opening), ("[::1]", &b"\x16\x03"[..]));
    }

    #[test]
    fn what_parsers_could_read_in_two_ways_is_refused() {
        for target in ["/", "http://0x7f.1/", "http://2130706433/", "http://a\\@b/", "https://a/"] {
            assert!(
                parse(format!("GET {target} HTTP/1.1\r\n\r\n").as_bytes()).is_err(),
                "{target}"
            );
        }
    }
}
