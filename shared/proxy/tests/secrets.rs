//! Stand-ins and refreshes over plain HTTP, between a client and a host that the test plays itself.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::mpsc::{Sender, channel};
use std::thread::{self, JoinHandle};

use base64::prelude::{BASE64_STANDARD, Engine};
use hf_policy::{Policy, Workspace};
use hf_proxy::{HostTable, Lock, LoginFile, Refresh, Route, Secrets, Service, Socket, Update};
use serde_json::{Value, json};

struct Host(TcpListener);

impl Host {
    fn new() -> Self {
        Host(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn address(&self) -> String {
        self.0.local_addr().unwrap().to_string()
    }

    fn route(&self, path: &str) -> Route {
        Route::new(&format!("http://{}{path}", self.address())).unwrap()
    }

    /// The next request, and the connection to answer it on.
    fn next(&self) -> (String, TcpStream) {
        let stream = self.0.accept().unwrap().0;
        (message(&stream), stream)
    }
}

/// A head, and as much of a body as that announces.
fn message(stream: &TcpStream) -> String {
    let (mut reader, mut text) = (BufReader::with_capacity(1, stream), String::new());
    while !text.ends_with("\r\n\r\n") {
        assert_ne!(reader.read_line(&mut text).unwrap(), 0, "cut after {text:?}");
    }
    let length = text.lines().find_map(|line| line.strip_prefix("Content-Length: "));
    reader.take(length.map_or(0, |it| it.parse().unwrap())).read_to_string(&mut text).unwrap();
    text
}

fn answer(mut stream: TcpStream, headers: &str, body: &str) {
    let length = body.len();
    write!(stream, "HTTP/1.1 200 OK\r\n{headers}Content-Length: {length}\r\n\r\n{body}").unwrap();
}

struct Proxy {
    sockets: Sender<(Socket, Service)>,
    thread: JoinHandle<()>,
}

impl Proxy {
    fn new(secrets: &Secrets, open: &[&Host]) -> Self {
        let policy = Policy::new(Workspace::new(".".as_ref()).unwrap());
        let hosts = HostTable::new(&policy, &Vec::from_iter(open.iter().map(|it| it.address())));
        let ((sockets, receiver), secrets) = (channel(), secrets.clone());
        let serve =
            || hf_proxy::serve(hosts.unwrap(), secrets, receiver.into_iter(), |_| {}).unwrap();
        Proxy { sockets, thread: thread::spawn(serve) }
    }

    fn send(&self, service: Service, request: &str) -> TcpStream {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        self.sockets.send((Socket::Client(listener.accept().unwrap().0), service)).unwrap();
        client.write_all(request.as_bytes()).unwrap();
        client
    }

    fn post(&self, host: &Host, path: &str, headers: &str, body: &str) -> TcpStream {
        let (address, length) = (host.address(), body.len());
        let head = format!("POST http://{address}{path} HTTP/1.1\r\nContent-Length: {length}\r\n");
        self.send(Service::Http { password: None }, &format!("{head}{headers}\r\n{body}"))
    }
}

#[test]
fn a_key_reaches_only_the_credential_headers_of_its_own_host_and_paths() {
    let (own, other, mut secrets) = (Host::new(), Host::new(), Secrets::default());
    let key = secrets.add_key("real-secret\n", vec![own.route("").only(["/v1/*"])]).unwrap();
    let proxy = Proxy::new(&secrets, &[&own, &other]);
    let basic = |password: &str| BASE64_STANDARD.encode(format!("me:{password}"));
    let headers = format!(
        "X-Api-Key: {key}\r\nAuthorization: Basic {}\r\nOrigin: {key}\r\nHost: elsewhere.test\r\n",
        basic(&key)
    );
    let client = proxy.post(&own, "/v1/x", &headers, &key);
    let (request, stream) = own.next();
    for line in [
        "X-Api-Key: real-secret".to_owned(),
        format!("Authorization: Basic {}", basic("real-secret")),
        format!("Origin: {key}"),
        format!("Host: {}", own.address()),
        key.clone(),
    ] {
        assert!(request.lines().any(|it| it == line), "{line} is not in {request}");
    }
    answer(stream, "X-Seen: key real-secret\r\n", "");
    assert!(message(&client).contains(&format!("X-Seen: key {key}")));

    for (host, path) in [(&other, "/v1/x"), (&own, "/mint"), (&own, "/v1/../mint")] {
        let _client = proxy.post(host, path, &headers, "");
        let request = host.next().0;
        assert!(request.contains(&format!("X-Api-Key: {key}")), "{request}");
        assert!(request.contains(&basic(&key)), "{request}");
    }
}

#[test]
fn a_port_of_the_loopback_gets_its_key_and_upgrades() {
    let (host, mut secrets) = (Host::new(), Secrets::default());
    let key = secrets.add_key("real-secret", vec![host.route("")]).unwrap();
    let proxy = Proxy::new(&secrets, &[&host]);
    let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n";
    let mut client = proxy.send(
        Service::Forward(vec![host.0.local_addr().unwrap()]),
        &format!("GET /ws HTTP/1.1\r\nAuthorization: Bearer {key}\r\n{upgrade}\r\n"),
    );
    let (request, mut stream) = host.next();
    assert!(request.contains("Authorization: Bearer real-secret\r\n"), "{request}");
    write!(stream, "HTTP/1.1 101 Switching Protocols\r\n{upgrade}\r\nping").unwrap();
    assert!(message(&client).starts_with("HTTP/1.1 101"));
    client.write_all(b"pong").unwrap();
    for (mut end, expected) in [(client, b"ping"), (stream, b"pong")] {
        let mut frame = [0; 4];
        end.read_exact(&mut frame).unwrap();
        assert_eq!(&frame, expected);
    }
}

#[test]
fn a_client_without_the_runs_password_is_not_served() {
    let host = Host::new();
    let proxy = Proxy::new(&Secrets::default(), &[&host]);
    for (password, status) in [("other", "407"), ("run", "200")] {
        let login = BASE64_STANDARD.encode(format!("any:{password}"));
        let request = format!(
            "CONNECT {} HTTP/1.1\r\nProxy-Authorization: Basic {login}\r\n\r\n",
            host.address()
        );
        let client = proxy.send(Service::Http { password: Some("run".into()) }, &request);
        assert!(message(&client).starts_with(&format!("HTTP/1.1 {status}")), "{password}");
    }
}

const RENEWED: &str =
    r#"{"access_token":"access-2","refresh_token":"refresh-2","id_token":"id-2","expires_in":60}"#;

/// A proxy for a new login in `folder`, and the stand-ins for its access and refresh tokens.
fn signed_in(folder: &Path, host: &Host) -> (Proxy, String, String) {
    let path = folder.join("login.json");
    write_login(folder, 1);
    let refresh = Refresh {
        endpoint: host.route("/token"),
        access: "/oauth/access".into(),
        refresh: "/oauth/refresh".into(),
        id: None,
        updates: vec![("/oauth/expires".into(), Update::ExpiryMillis { early_seconds: 0 })],
        locks: vec![Lock::Folder(folder.join("lock"))],
    };
    let (tokens, routes) = (vec!["/oauth/access".into()], vec![host.route("/v1")]);
    let mut secrets = Secrets::default();
    let made = secrets.add_login(LoginFile { path, tokens, routes, refresh: Some(refresh) });
    let [(_, access), (_, refresh)] = made.unwrap().try_into().unwrap();
    (Proxy::new(&secrets, &[host]), access, refresh)
}

fn write_login(folder: &Path, number: u8) {
    let (access, refresh) = (format!("access-{number}"), format!("refresh-{number}"));
    let login = json!({"oauth": {"access": access, "refresh": refresh}, "other": "kept"});
    std::fs::write(folder.join("login.json"), login.to_string()).unwrap();
}

fn login(folder: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(folder.join("login.json")).unwrap()).unwrap()
}

#[test]
fn a_refresh_is_saved_under_the_lock_and_answered_with_stand_ins() {
    let (folder, host) = (tempfile::tempdir().unwrap(), Host::new());
    let (proxy, access, refresh) = signed_in(folder.path(), &host);
    let client = proxy.post(
        &host,
        "/token",
        "",
        &format!("grant_type=refresh_token&refresh_token={refresh}"),
    );
    let (request, stream) = host.next();
    assert!(request.ends_with("grant_type=refresh_token&refresh_token=refresh-1"), "{request}");
    assert!(folder.path().join("lock").is_dir());
    answer(stream, "", RENEWED);
    let answered = message(&client);
    assert!(!answered.contains("-2") && answered.contains(&access), "{answered}");
    let saved = login(folder.path());
    assert_eq!(
        (&saved["oauth"]["refresh"], &saved["other"]),
        (&json!("refresh-2"), &json!("kept"))
    );
    assert!(saved["oauth"]["expires"].is_u64() && !folder.path().join("lock").exists());

    let headers = format!("Authorization: Bearer {access}\r\nX-Api-Key: {refresh}\r\n");
    let _client = proxy.post(&host, "/v1/x", &headers, "");
    let request = host.next().0;
    assert!(request.contains("Bearer access-2") && request.contains(&refresh), "{request}");
}

#[test]
fn no_other_grant_gets_the_refresh_token() {
    let (folder, host) = (tempfile::tempdir().unwrap(), Host::new());
    let (proxy, _, refresh) = signed_in(folder.path(), &host);
    for (path, body) in [
        ("/token", format!("grant_type=exchange&refresh_token={refresh}")),
        ("/token", format!("grant_type=refresh_token&refresh_token={refresh}&grant_type=exchange")),
        ("/token", format!("grant_type=refresh_token&refresh_token={refresh}&Grant_Type=exchange")),
        ("/token?grant_type=exchange", format!("grant_type=refresh_token&refresh_token={refresh}")),
        ("/v1/x", json!({"grant_type": "refresh_token", "refresh_token": refresh}).to_string()),
    ] {
        let _client = proxy.post(&host, path, "", &body);
        assert!(host.next().0.ends_with(&body), "{path} {body}");
    }
}

#[test]
fn a_spent_token_is_replaced_though_the_run_has_ended_but_never_over_a_newer_one() {
    for (meanwhile, kept) in [(1, "refresh-2"), (3, "refresh-3")] {
        let (folder, host) = (tempfile::tempdir().unwrap(), Host::new());
        let (proxy, _, refresh) = signed_in(folder.path(), &host);
        let body = json!({"grant_type": "refresh_token", "refresh_token": refresh}).to_string();
        let client = proxy.post(&host, "/token", "", &body);
        let stream = host.next().1;
        drop((client, proxy.sockets));
        write_login(folder.path(), meanwhile);
        answer(stream, "", RENEWED);
        proxy.thread.join().unwrap();
        assert_eq!(login(folder.path())["oauth"]["refresh"], kept);
    }
}
