//! Passing one request on to its host, and the answer back. Bodies are streamed.

use std::sync::Arc;

use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper::header::{
    ACCEPT_ENCODING, CONNECTION, HOST, HeaderMap, HeaderValue, PROXY_AUTHORIZATION, UPGRADE,
};
use hyper::{Request, Response, StatusCode, Uri, Version};
use hyper_util::rt::TokioIo;

use crate::client::Client;
use crate::dial::{self, Dialled, Dialler, Duplex, Protocol, Target};
use crate::refusal::{Reason, Rejection};
use crate::secrets::refresh;

/// In each direction of a tunnel.
const BUFFER_SIZE: usize = 64 * 1024;

/// A body that is passed on as it comes, or one of our own.
pub type Body = Either<Incoming, Full<Bytes>>;

/// A body of our own.
pub fn whole(bytes: impl Into<Bytes>) -> Body {
    Either::Right(Full::new(bytes.into()))
}

/// A host, and whether it speaks TLS.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    pub target: Target,
    pub is_tls: bool,
}

impl Origin {
    fn authority(&self) -> String {
        let is_usual = self.target.port == if self.is_tls { 443 } else { 80 };
        if is_usual { self.target.host.clone() } else { self.target.to_string() }
    }
}

/// An HTTP connection to a host.
pub struct Server {
    origin: Origin,
    sender: SendRequest<Body>,
    proxy_login: Option<Option<HeaderValue>>,
}

impl Server {
    pub async fn open(dialler: &Dialler, origin: Origin) -> Result<Self, Rejection> {
        let protocol = if origin.is_tls { Protocol::Https } else { Protocol::Http };
        let Dialled { stream, proxy_login } = dialler.open(&origin.target, protocol).await?;
        let mut builder = Builder::new();
        builder.preserve_header_case(true).title_case_headers(true);
        let handshake = builder.handshake(TokioIo::new(stream)).await;
        let (sender, connection) = handshake.map_err(|it| origin.target.unreachable(it))?;
        tokio::spawn(connection.with_upgrades());
        Ok(Server { origin, sender, proxy_login })
    }

    /// Sends `request` once: after an error it may have had its effect.
    pub async fn send(
        &mut self,
        mut request: Request<Body>,
    ) -> Result<Response<Incoming>, Rejection> {
        let malformed = || Rejection::Malformed("the request's address is not valid");
        let authority = self.origin.authority();
        let path = request.uri().path_and_query().map_or("/", |it| it.as_str());
        let slash = if path.starts_with('/') { "" } else { "/" };
        let start = self.proxy_login.as_ref().map(|_| format!("http://{authority}"));
        let uri = format!("{}{slash}{path}", start.unwrap_or_default());
        *request.uri_mut() = Uri::try_from(uri).map_err(|_| malformed())?;
        *request.version_mut() = Version::HTTP_11;
        let headers = request.headers_mut();
        drop_hop_headers(headers);
        // Another name here could lead a key to another tenant of the same front end.
        headers.insert(HOST, HeaderValue::try_from(authority).map_err(|_| malformed())?);
        headers.extend(self.proxy_login.clone().flatten().map(|it| (PROXY_AUTHORIZATION, it)));
        let target = &self.origin.target;
        let answer =
            self.sender.send_request(request).await.map_err(|it| target.unreachable(it))?;
        match answer.status() {
            StatusCode::PROXY_AUTHENTICATION_REQUIRED if self.proxy_login.is_some() => {
                Err(dial::login_refused(target))
            }
            _ => Ok(answer),
        }
    }
}

/// Passes `request` on to `origin`, with the real secrets for the stand-ins that belong there.
pub async fn exchange(
    client: &Arc<Client>,
    origin: Origin,
    mut request: Request<Incoming>,
) -> Result<Response<Body>, Rejection> {
    let context = &client.context;
    if context.secrets.is_token_endpoint(&origin, &request) {
        return refresh::exchange(Arc::clone(context), origin, request).await;
    }
    let swaps = context.secrets.swap_in(&origin, &mut request);
    let swaps = swaps.map_err(|cause| origin.target.refused(Reason::Login(cause)))?;
    let trade = context.secrets.trade_at(&origin, request.uri().path());
    if trade.is_some() {
        request.headers_mut().remove(ACCEPT_ENCODING);
    }
    let upgraded = hyper::upgrade::on(&mut request);

    let mut kept = client.server.lock().await;
    let mut reused = kept.take().filter(|server| server.origin == origin);
    if let Some(server) = &mut reused
        && server.sender.ready().await.is_err()
    {
        reused = None;
    }
    let server = kept.insert(match reused {
        Some(server) => server,
        None => Server::open(&context.dialler, origin).await?,
    });
    let mut answer = server.send(request.map(Either::Left)).await?;
    swaps.swap_out(answer.headers_mut());
    if let Some(trade) = trade {
        let concealed = trade.conceal(answer).await;
        return concealed.map_err(|cause| server.origin.target.refused(Reason::Login(cause)));
    }
    if answer.status() == StatusCode::SWITCHING_PROTOCOLS {
        let (theirs, client) = (hyper::upgrade::on(&mut answer), Arc::clone(client));
        tokio::spawn(async move {
            if let (Ok(ours), Ok(theirs)) = (upgraded.await, theirs.await) {
                relay(TokioIo::new(ours), TokioIo::new(theirs)).await;
            }
            drop(client);
        });
    }
    Ok(answer.map(Either::Left))
}

/// Copies both ways until both have ended. Either side may close its half first.
pub async fn relay(mut one: impl Duplex, mut other: impl Duplex) {
    let _ =
        tokio::io::copy_bidirectional_with_sizes(&mut one, &mut other, BUFFER_SIZE, BUFFER_SIZE)
            .await;
}

/// Removes what was meant for the proxy.
fn drop_hop_headers(headers: &mut HeaderMap) {
    for name in ["connection", "keep-alive", "proxy-connection", "proxy-authorization"] {
        headers.remove(name);
    }
    if headers.contains_key(UPGRADE) {
        headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    }
}
