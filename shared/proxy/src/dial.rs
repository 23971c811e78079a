//! Judging a host, and opening a connection to it: directly, or through the caller's proxy.

use std::fmt::{self, Display};
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use http_body_util::Empty;
use hyper::body::Bytes;
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Request, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;

use crate::hosts::{Grant, HostTable, addresses_of};
use crate::refusal::{Reason, Refusal, Rejection};
use crate::tls::Tls;
use crate::upstream::{Upstream, Upstreams};

/// For one address to answer.
const CONNECT_TIME: Duration = Duration::from_secs(10);
/// For all that comes before a request: the look-up, every address, a tunnel and handshakes.
const OPEN_TIME: Duration = Duration::from_secs(60);

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// A connection, with or without TLS.
pub type Stream = Box<dyn Duplex>;

/// A host in its canonical form, and a port.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub host: String,
    pub port: u16,
}

impl Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}

impl Target {
    pub fn refused(&self, reason: Reason) -> Rejection {
        Rejection::Refused(Refusal { host: self.host.clone(), port: self.port, reason })
    }

    pub fn unreachable(&self, error: impl Display) -> Rejection {
        Rejection::Unreachable(format!("cannot reach {self}: {error}"))
    }

    async fn resolve(&self) -> io::Result<Vec<SocketAddr>> {
        match &*addresses_of(&self.host) {
            [] => Ok(lookup_host((&*self.host, self.port)).await?.collect()),
            known => Ok(known.iter().map(|&it| SocketAddr::new(it, self.port)).collect()),
        }
    }
}

/// What will be spoken on a connection.
#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    /// Whatever the client likes.
    Tunnel,
    Http,
    Https,
}

/// An open connection.
pub struct Dialled {
    pub stream: Stream,
    /// Set if the other end is the caller's proxy, which takes whole addresses and this login.
    pub proxy_login: Option<Option<HeaderValue>>,
}

/// Opens the connections that the rules allow.
pub struct Dialler {
    pub hosts: HostTable,
    pub upstreams: Upstreams,
    pub tls: Tls,
}

impl Dialler {
    pub async fn open(&self, target: &Target, protocol: Protocol) -> Result<Dialled, Rejection> {
        let opened = timeout(OPEN_TIME, self.open_in_time(target, protocol)).await;
        opened.map_err(|_| target.unreachable("it timed out"))?
    }

    async fn open_in_time(
        &self,
        target: &Target,
        protocol: Protocol,
    ) -> Result<Dialled, Rejection> {
        let upstream = self.upstreams.choose(target, protocol == Protocol::Http);
        let addresses = self.judge(target, !matches!(upstream, Ok(None))).await?;
        let mut stream: Stream =
            match upstream.map_err(|it| target.refused(Reason::Upstream(it)))? {
                // The very addresses that were judged, so a name cannot change in between.
                None => Box::new(connect(&addresses).await.map_err(|it| target.unreachable(it))?),
                Some(upstream) => {
                    let stream = self.reach(upstream).await.map_err(|error| {
                        let cause =
                            format!("your proxy {} cannot be reached: {error}", upstream.address);
                        target.refused(Reason::Upstream(cause))
                    })?;
                    if protocol == Protocol::Http {
                        return Ok(Dialled { stream, proxy_login: Some(upstream.login.clone()) });
                    }
                    tunnel(stream, upstream, target).await?
                }
            };
        if protocol == Protocol::Https {
            stream = self.tls.connect(&target.host, stream).await.map_err(|error| {
                match error.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()) {
                    Some(error) => target.refused(Reason::Certificate(error.to_string())),
                    None => target.unreachable(error),
                }
            })?;
        }
        Ok(Dialled { stream, proxy_login: None })
    }

    /// The host's addresses. Behind a proxy, a name may be one that only the proxy can look up.
    async fn judge(&self, target: &Target, is_chained: bool) -> Result<Vec<SocketAddr>, Rejection> {
        let grant = self.hosts.grant(&target.host, target.port).map_err(Rejection::Refused)?;
        if is_chained && grant == Grant::Spelled && !self.hosts.denies_addresses() {
            return Ok(Vec::new());
        }
        let addresses = match target.resolve().await {
            Ok(addresses) => addresses,
            Err(error) if !is_chained => return Err(target.unreachable(error)),
            Err(_) if grant == Grant::Wildcard => return Err(target.refused(Reason::Unresolved)),
            Err(_) => Vec::new(),
        };
        for &address in &addresses {
            self.hosts.check_address(&target.host, grant, address).map_err(Rejection::Refused)?;
        }
        Ok(addresses)
    }

    async fn reach(&self, upstream: &Upstream) -> io::Result<Stream> {
        let stream = Box::new(connect(&upstream.address.resolve().await?).await?);
        match upstream.is_tls {
            true => self.tls.connect(&upstream.address.host, stream).await,
            false => Ok(stream),
        }
    }
}

/// Connects to the first of `addresses` that answers.
pub async fn connect(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut error = io::ErrorKind::AddrNotAvailable.into();
    for address in addresses {
        match timeout(CONNECT_TIME, TcpStream::connect(address)).await {
            Ok(Ok(stream)) => return stream.set_nodelay(true).map(|()| stream),
            Ok(Err(failed)) => error = failed,
            Err(elapsed) => error = elapsed.into(),
        }
    }
    Err(error)
}

/// The refusal for the caller's proxy not accepting its login.
pub fn login_refused(target: &Target) -> Rejection {
    target.refused(Reason::Upstream("your proxy refuses the login that its variable gives".into()))
}

/// Asks the caller's proxy, at the other end of `stream`, for a tunnel.
async fn tunnel(stream: Stream, upstream: &Upstream, target: &Target) -> Result<Stream, Rejection> {
    let failed = |error| target.unreachable(error);
    let mut request = Request::connect(target.to_string()).header(HOST, target.to_string());
    if let Some(login) = &upstream.login {
        request = request.header(PROXY_AUTHORIZATION, login);
    }
    let request = request.body(Empty::<Bytes>::new()).map_err(|it| target.unreachable(it))?;
    let mut builder = hyper::client::conn::http1::Builder::new();
    let handshake = builder.title_case_headers(true).handshake(TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.map_err(failed)?;
    tokio::spawn(connection.with_upgrades());
    let answer = sender.send_request(request).await.map_err(failed)?;
    match answer.status() {
        StatusCode::PROXY_AUTHENTICATION_REQUIRED => Err(login_refused(target)),
        status if status.is_success() => {
            Ok(Box::new(TokioIo::new(hyper::upgrade::on(answer).await.map_err(failed)?)))
        }
        status => Err(target.refused(Reason::Upstream(format!("your proxy answers {status}")))),
    }
}
