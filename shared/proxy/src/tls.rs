//! Both halves of a decrypted connection. Nothing is loaded or made before it is needed.

use std::collections::HashMap;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio::io::{AsyncRead, ReadBuf};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::dial::Stream;
use crate::secrets::{Authority, callers_roots};

/// The settings for connections to hosts, and for those from the sandbox.
#[derive(Default)]
pub struct Tls {
    connector: OnceLock<Result<TlsConnector, rustls::Error>>,
    acceptors: Mutex<HashMap<String, TlsAcceptor>>,
}

/// A wildcard route has no end of names.
const MAX_ACCEPTORS: usize = 256;

impl Tls {
    /// Speaks TLS to `host`, whose certificate the caller's own settings must trust.
    pub async fn connect(&self, host: &str, stream: Stream) -> io::Result<Stream> {
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned());
        let connector = self.connector.get_or_init(connector).clone().map_err(io::Error::other)?;
        let stream = connector.connect(name.map_err(io::Error::other)?, stream).await?;
        let (reader, writer) = tokio::io::split(stream);
        Ok(Box::new(tokio::io::join(ClosedAnyhow(reader), writer)))
    }

    /// Speaks TLS to a client, as `host`.
    pub async fn accept(&self, by: &Authority, host: &str, stream: Stream) -> io::Result<Stream> {
        Ok(Box::new(self.acceptor(by, host)?.accept(stream).await?))
    }

    fn acceptor(&self, authority: &Authority, host: &str) -> io::Result<TlsAcceptor> {
        let mut known = self.acceptors.lock().map_err(|_| io::ErrorKind::Other)?;
        if let Some(acceptor) = known.get(host) {
            return Ok(acceptor.clone());
        }
        let (certificate, key) = authority.certify(host).map_err(io::Error::other)?;
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .and_then(|it| it.with_no_client_auth().with_single_cert(vec![certificate], key))
            .map_err(io::Error::other)?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        let acceptor = TlsAcceptor::from(Arc::new(config));
        if known.len() < MAX_ACCEPTORS {
            known.insert(host.to_owned(), acceptor.clone());
        }
        Ok(acceptor)
    }
}

/// Takes a connection that closes without TLS's own notice as ended, as the agents do. HTTP still
/// knows that a body with a length or in chunks was cut.
struct ClosedAnyhow<R>(R);

impl<R: AsyncRead + Unpin> AsyncRead for ClosedAnyhow<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer).map(|read| match read {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(()),
            read => read,
        })
    }
}

fn connector() -> Result<TlsConnector, rustls::Error> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(callers_roots());
    let config =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    Ok(Arc::new(config.with_root_certificates(roots).with_no_client_auth()).into())
}

#[expect(deprecated, reason = "ring has no post-quantum exchange, but is far smaller than aws-lc")]
fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
