//! One client of the proxy: what it asks for, and whether its tunnel is decrypted.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::body::Incoming;
use hyper::header::{
    CONNECTION, CONTENT_TYPE, HeaderValue, PROXY_AUTHENTICATE, PROXY_AUTHORIZATION,
};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tokio::sync::{Mutex, OwnedSemaphorePermit};

use crate::dial::{self, Protocol, Stream, Target};
use crate::forward::{self, Body, Origin, Server, relay, whole};
use crate::refusal::Rejection;
use crate::server::{Context, Service};

/// For a client to send the head of a request to the proxy.
const HEAD_TIME: Duration = Duration::from_secs(30);
/// The longest head of a request, and so the most that is buffered.
const MAX_HEAD: usize = 128 * 1024;

/// A connection from the sandbox, and all the tasks that serve it.
pub struct Client {
    pub context: Arc<Context>,
    /// The connection that its last request went out on.
    pub server: Mutex<Option<Server>>,
    _permit: OwnedSemaphorePermit,
}

/// Who the requests on a connection are addressed to.
#[derive(Clone)]
enum Addressee {
    Proxy { password: Option<String> },
    Host(Origin),
}

/// Serves a connection to its end.
pub async fn serve(
    stream: TcpStream,
    service: Service,
    context: Arc<Context>,
    _permit: OwnedSemaphorePermit,
) {
    let _ = stream.set_nodelay(true);
    let client = Arc::new(Client { context, server: Mutex::default(), _permit });
    match service {
        Service::Http { password } => {
            client.converse(Box::new(stream), Addressee::Proxy { password }).await
        }
        Service::Forward(addresses) => client.join(Box::new(stream), &addresses).await,
    }
}

impl Client {
    /// Joins `stream` to a port of the real loopback, where a secret may have a route too.
    async fn join(self: Arc<Self>, stream: Stream, addresses: &[SocketAddr]) {
        let origin = addresses.iter().find_map(|address| {
            self.context
                .secrets
                .origin(&Target { host: address.ip().to_string(), port: address.port() })
        });
        if let Some(origin) = origin {
            self.intercept(stream, origin).await;
        } else if let Ok(server) = dial::connect(addresses).await {
            relay(stream, server).await;
        }
    }

    /// Answers in the place of `origin`, so that its requests can be read.
    async fn intercept(self: Arc<Self>, mut stream: Stream, origin: Origin) {
        if origin.is_tls {
            let Some(authority) = self.context.secrets.authority() else { return };
            let accepted = self.context.dialler.tls.accept(authority, &origin.target.host, stream);
            let Ok(decrypted) = accepted.await else { return };
            stream = decrypted;
        }
        self.converse(stream, Addressee::Host(origin)).await;
    }

    /// Boxed, since a tunnel's requests are served by this function again.
    fn converse(
        self: Arc<Self>,
        stream: Stream,
        addressee: Addressee,
    ) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        let mut builder = http1::Builder::new();
        builder.preserve_header_case(true).title_case_headers(true).auto_date_header(false);
        builder.max_buf_size(MAX_HEAD);
        if let Addressee::Proxy { .. } = addressee {
            builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).half_close(true);
        }
        let service = service_fn(move |request| {
            let (client, addressee) = (Arc::clone(&self), addressee.clone());
            async move {
                let answer = client.answer(request, addressee).await;
                Ok::<_, Infallible>(answer.unwrap_or_else(|rejection| client.reject(rejection)))
            }
        });
        let connection = builder.serve_connection(TokioIo::new(stream), service).with_upgrades();
        Box::pin(async move { drop(connection.await) })
    }

    async fn answer(
        self: &Arc<Self>,
        request: Request<Incoming>,
        addressee: Addressee,
    ) -> Result<Response<Body>, Rejection> {
        let is_connect = request.method() == Method::CONNECT;
        let password = match addressee {
            Addressee::Host(_) if is_connect => {
                return Err(Rejection::Malformed("this is no proxy"));
            }
            Addressee::Host(origin) => return forward::exchange(self, origin, request).await,
            Addressee::Proxy { password } => password,
        };
        if password.is_some() && password != password_of(&request) {
            return Err(Rejection::Stranger);
        }
        if !is_connect && request.uri().scheme_str() != Some("http") {
            return Err(Rejection::Malformed("ask for an http:// address, or CONNECT"));
        }
        let (host, port) = hf_policy::address_of(&request.uri().to_string())
            .ok_or(Rejection::Malformed("the request names no plain host"))?;
        let target = Target { host, port };
        match is_connect {
            true => self.open_tunnel(target, request).await,
            false => forward::exchange(self, Origin { target, is_tls: false }, request).await,
        }
    }

    async fn open_tunnel(
        self: &Arc<Self>,
        target: Target,
        request: Request<Incoming>,
    ) -> Result<Response<Body>, Rejection> {
        let (client, dialler) = (Arc::clone(self), &self.context.dialler);
        let upgraded = async { hyper::upgrade::on(request).await.map(TokioIo::new) };
        if let Some(origin) = self.context.secrets.origin(&target) {
            dialler.hosts.grant(&target.host, target.port).map_err(Rejection::Refused)?;
            tokio::spawn(async move {
                if let Ok(stream) = upgraded.await {
                    client.intercept(Box::new(stream), origin).await;
                }
            });
        } else {
            let server = dialler.open(&target, Protocol::Tunnel).await?.stream;
            tokio::spawn(async move {
                if let Ok(stream) = upgraded.await {
                    relay(stream, server).await;
                }
                drop(client);
            });
        }
        Ok(Response::new(whole("")))
    }

    fn reject(&self, rejection: Rejection) -> Response<Body> {
        let (status, text) = match rejection {
            Rejection::Malformed(why) => (StatusCode::BAD_REQUEST, why.to_owned()),
            Rejection::Stranger => {
                (StatusCode::PROXY_AUTHENTICATION_REQUIRED, "this proxy serves one sandbox".into())
            }
            Rejection::Unreachable(why) => (StatusCode::BAD_GATEWAY, why),
            Rejection::Refused(refusal) => {
                self.context.tell(&refusal);
                match refusal.is_by_policy() {
                    true => (StatusCode::FORBIDDEN, format!("the policy {refusal}")),
                    false => (StatusCode::BAD_GATEWAY, format!("the sandbox's proxy {refusal}")),
                }
            }
        };
        let mut response = Response::new(whole(text + "\n"));
        *response.status_mut() = status;
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/plain"));
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
        if status == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            headers.insert(PROXY_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"sandbox\""));
        }
        response
    }
}

fn password_of(request: &Request<Incoming>) -> Option<String> {
    let (_, encoded) =
        request.headers().get(PROXY_AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    Some(pair.split_once(':')?.1.to_owned())
}
