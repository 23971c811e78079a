//! A run's keys and logins, their stand-ins, and the requests in which one becomes the other.

mod authority;
mod headers;
mod lock;
mod login;
pub mod refresh;
mod route;
mod stand_in;
mod trade;
mod trust;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use hf_base::{Failure, Result};
use hyper::{Method, Request};
use serde::{Deserialize, Serialize};

pub use authority::Authority;
use headers::Swaps;
pub use lock::Lock;
pub use login::{LoginFile, Refresh, Update};
pub use route::Route;
use stand_in::Marker;
use trade::Trade;
pub use trust::{callers_roots, write_for_java};

use crate::dial::Target;
use crate::forward::Origin;

/// A secret that does not change during a run.
#[derive(Serialize, Deserialize, Clone)]
struct Key {
    real: String,
    marker: Marker,
    routes: Vec<Route>,
}

/// A login file, with a marker for each of its tokens, by JSON pointer.
#[derive(Serialize, Deserialize, Clone)]
struct Login {
    file: LoginFile,
    markers: Vec<(String, Marker)>,
    /// The token at [`Refresh::UNSAVED`].
    #[serde(skip)]
    unsaved: Arc<Mutex<Option<String>>>,
}

impl Login {
    fn marker(&self, pointer: &str) -> Option<&Marker> {
        self.markers.iter().find(|(own, _)| own == pointer).map(|(_, marker)| marker)
    }
}

/// All that the proxy swaps in one run. It holds real keys, so it may travel only over a socket.
#[derive(Serialize, Deserialize, Clone, Default)]
pub struct Secrets {
    keys: Vec<Key>,
    logins: Vec<Login>,
    trades: Vec<Trade>,
    authority: Option<Authority>,
}

impl fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} keys and {} logins", self.keys.len(), self.logins.len())
    }
}

impl Secrets {
    /// Whether there is nothing to swap.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.logins.is_empty()
    }

    /// Gives the stand-in for `real`, which is sent in its place on `routes`.
    pub fn add_key(&mut self, real: &str, routes: Vec<Route>) -> Result<String> {
        // A key that was read from a file often ends in a newline.
        let (real, marker) = (real.trim().to_owned(), Marker::new()?);
        let stand_in = marker.stand_in(&real);
        self.keys.push(Key { real, marker, routes });
        Ok(stand_in)
    }

    /// Gives a stand-in for each token that `file` has, with the token's JSON pointer.
    pub fn add_login(&mut self, file: LoginFile) -> Result<Vec<(String, String)>> {
        let document = file.read().map_err(Failure::usage)?;
        let (mut markers, mut stand_ins) = (Vec::new(), Vec::new());
        for pointer in file.pointers() {
            let marker = Marker::new()?;
            let real = login::token(&document, pointer);
            stand_ins.extend(real.map(|real| (pointer.to_owned(), marker.stand_in(real))));
            markers.push((pointer.to_owned(), marker));
        }
        self.logins.push(Login { file, markers, unsaved: Arc::default() });
        Ok(stand_ins)
    }

    /// Keeps the token at `pointer` in each answer from `endpoint`, and sends it on `routes`.
    pub fn add_trade(&mut self, endpoint: Route, pointer: &str, routes: Vec<Route>) -> Result<()> {
        let (pointer, marker, token) = (pointer.into(), Marker::new()?, Arc::default());
        self.trades.push(Trade { endpoint, pointer, routes, marker, token });
        Ok(())
    }

    /// Once all secrets are added: makes the run's CA, if a route has TLS, and writes what a client
    /// needs to trust it into `folder`. Gives the variables that name those files.
    pub fn write_trust(&mut self, folder: &Path) -> Result<Vec<(&'static str, PathBuf)>> {
        let mut hosts =
            Vec::from_iter(self.routes().filter_map(Route::tls_host).map(str::to_owned));
        hosts.sort();
        hosts.dedup();
        if hosts.is_empty() {
            return Ok(Vec::new());
        }
        let (authority, certificate) = Authority::new(hosts)
            .map_err(|error| Failure::usage(error).at("cannot make the run's CA"))?;
        self.authority = Some(authority);
        trust::write(folder, &certificate)
            .map_err(|error| Failure::usage(error).at("cannot write the run's CA certificate"))
    }

    pub(crate) fn authority(&self) -> Option<&Authority> {
        self.authority.as_ref()
    }

    /// How to read the requests to `target`. `None` if no secret goes there, and they stay unread.
    pub(crate) fn origin(&self, target: &Target) -> Option<Origin> {
        self.routes().find_map(|route| route.origin(target))
    }

    /// Whether `request` may be a refresh, so that its body must be read.
    pub(crate) fn is_token_endpoint<B>(&self, origin: &Origin, request: &Request<B>) -> bool {
        request.method() == Method::POST
            && self.refreshed_at(origin, request.uri().path()).next().is_some()
    }

    /// The trade whose endpoint is at `path`.
    pub(crate) fn trade_at(&self, origin: &Origin, path: &str) -> Option<&Trade> {
        self.trades.iter().find(|trade| trade.endpoint.is_exactly(origin, path))
    }

    /// Puts the real secrets into the headers of `request`. Fails if a login cannot be read.
    pub(crate) fn swap_in<B>(
        &self,
        to: &Origin,
        request: &mut Request<B>,
    ) -> Result<Swaps, String> {
        // The answer to a TRACE is the request itself.
        if request.method() == Method::TRACE {
            return Ok(Swaps::default());
        }
        let path = request.uri().path().to_owned();
        let admits = |routes: &[Route]| routes.iter().any(|route| route.admits(to, &path));
        headers::swap_in(request.headers_mut(), |word| {
            if let Some(key) =
                self.keys.iter().find(|it| it.marker.marks(word) && admits(&it.routes))
            {
                return Ok(Some(key.real.clone()));
            }
            if let Some(trade) =
                self.trades.iter().find(|it| it.marker.marks(word) && admits(&it.routes))
            {
                return Ok(trade.token.lock().ok().and_then(|token| token.clone()));
            }
            for login in self.logins.iter().filter(|login| admits(&login.file.routes)) {
                let is_marked = |it: &&String| login.marker(it).is_some_and(|it| it.marks(word));
                if let Some(pointer) = login.file.tokens.iter().find(is_marked) {
                    if pointer == Refresh::UNSAVED {
                        return Ok(login.unsaved.lock().ok().and_then(|token| token.clone()));
                    }
                    return login.file.current(pointer).map(Some);
                }
            }
            Ok(None)
        })
    }

    /// The logins whose token endpoint this is.
    fn refreshed_at(
        &self,
        origin: &Origin,
        path: &str,
    ) -> impl Iterator<Item = (&Login, &Refresh)> {
        let all = self.logins.iter().filter_map(|it| Some((it, it.file.refresh.as_ref()?)));
        all.filter(move |(_, refresh)| refresh.endpoint.is_exactly(origin, path))
    }

    fn routes(&self) -> impl Iterator<Item = &Route> {
        let files = self.logins.iter().map(|login| &login.file);
        let endpoints = files.clone().flat_map(|file| &file.refresh).map(|it| &it.endpoint);
        let routes = self.keys.iter().map(|key| &key.routes).chain(files.map(|file| &file.routes));
        let traded = self.trades.iter().flat_map(|it| it.routes.iter().chain([&it.endpoint]));
        routes.flatten().chain(endpoints).chain(traded)
    }
}
