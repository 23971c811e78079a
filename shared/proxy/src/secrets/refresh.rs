//! Passing an agent's own refresh through: lock, reread, forward, save, and only then answer.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Either, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{
    ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, HeaderValue, TRANSFER_ENCODING,
};
use hyper::http::request::Parts;
use hyper::{Request, Response};
use serde_json::{Map, Value};

use super::{Lock, Login, Refresh, login};
use crate::forward::{Body, Origin, Server, whole};
use crate::refusal::{Reason, Rejection};
use crate::server::Context;

/// The longest request to a token endpoint, and the longest answer.
const MAX_BODY: usize = 256 * 1024;
/// For the endpoint to answer, while the locks are held.
const ANSWER_TIME: Duration = Duration::from_secs(60);

/// The body of a request to a token endpoint. It is written anew from what was understood, so
/// that a repeated member cannot make the endpoint read another grant.
struct Grant {
    members: Map<String, Value>,
    is_json: bool,
}

impl Grant {
    fn parse(body: &[u8]) -> Self {
        match serde_json::from_slice(body) {
            Ok(members) => Grant { members, is_json: true },
            Err(_) => {
                let pairs = form_urlencoded::parse(body).into_owned();
                Grant { members: pairs.map(|(a, b)| (a, b.into())).collect(), is_json: false }
            }
        }
    }

    /// The token that it spends, if it is a refresh and nothing else.
    fn refresh_token(&self) -> Option<&str> {
        // Some servers match names in any case.
        let is_plain = |name: &String| name.bytes().all(|it| it.is_ascii_lowercase() || it == b'_');
        let is_refresh = *self.members.get("grant_type")? == "refresh_token";
        self.members
            .get("refresh_token")?
            .as_str()
            .filter(|_| is_refresh && self.members.keys().all(is_plain))
    }

    fn into_request(mut self, mut head: Parts, real: &str) -> Request<Body> {
        self.members.insert("refresh_token".into(), real.into());
        let (kind, body) = if self.is_json {
            ("application/json", Value::Object(self.members).to_string())
        } else {
            let pairs = self.members.iter().map(|(a, b)| (a, b.as_str().unwrap_or_default()));
            let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
            ("application/x-www-form-urlencoded", form)
        };
        head.headers.insert(CONTENT_TYPE, HeaderValue::from_static(kind));
        head.headers.remove(ACCEPT_ENCODING);
        Request::from_parts(head, whole(body))
    }
}

/// Passes on a POST to a token endpoint. Any other grant than a refresh keeps its stand-ins.
pub async fn exchange(
    context: Arc<Context>,
    origin: Origin,
    request: Request<Incoming>,
) -> Result<Response<Body>, Rejection> {
    let (mut head, body) = request.into_parts();
    let body = collect(body).await.ok_or(Rejection::Malformed("the request is too long or cut"))?;
    head.headers.remove(CONTENT_LENGTH);
    head.headers.remove(TRANSFER_ENCODING);
    let target = origin.target.clone();
    // A task of its own, since a spent token must be saved even if the client has gone.
    let task = tokio::spawn(async move {
        let mut server = Server::open(&context.dialler, origin.clone()).await?;
        let grant = Grant::parse(&body);
        let spent = grant.refresh_token().filter(|_| head.uri.query().is_none());
        let path = head.uri.path().to_owned();
        let ours = context.secrets.refreshed_at(&origin, &path).find(|(login, refresh)| {
            login.marker(&refresh.refresh).zip(spent).is_some_and(|(marker, it)| marker.marks(it))
        });
        let Some((login, refresh)) = ours else {
            return Ok(server
                .send(Request::from_parts(head, whole(body)))
                .await?
                .map(Either::Left));
        };
        let _turn = context.refreshing.lock().await;
        let _spared = hf_os::tree::Spared::new();
        let renewed = renew(login, refresh, &origin, server, |real| grant.into_request(head, real));
        // Told here, since nobody may be waiting for the answer.
        renewed.await.inspect_err(|rejection| {
            if let Rejection::Refused(refusal) = rejection {
                context.tell(refusal);
            }
        })
    });
    task.await.map_err(|error| target.unreachable(error))?
}

async fn renew(
    login: &Login,
    refresh: &Refresh,
    origin: &Origin,
    mut server: Server,
    request: impl FnOnce(&str) -> Request<Body>,
) -> Result<Response<Body>, Rejection> {
    let failed = |cause: String| origin.target.refused(Reason::Login(cause));
    // Our own lock comes first, since not every agent has one.
    let mut held = vec![Lock::File(login.file.folder().to_owned()).take().await.map_err(failed)?];
    for lock in &refresh.locks {
        held.push(lock.take().await.map_err(failed)?);
    }
    let is_saved = refresh.access != Refresh::UNSAVED;
    if is_saved {
        login.file.check_writable().map_err(failed)?;
    }
    let spent = login.file.current(&refresh.refresh).map_err(failed)?;
    let answered = tokio::time::timeout(ANSWER_TIME, async {
        let (head, body) = server.send(request(&spent)).await?.into_parts();
        Ok((head, collect(body).await.ok_or_else(|| failed("its answer was cut short".into()))?))
    });
    let (mut head, body) = answered.await.map_err(|_| failed("it did not answer".into()))??;

    let mut text = String::from_utf8_lossy(&body).into_owned();
    if head.status.is_success() {
        let mut answer: Value = serde_json::from_slice(&body)
            .map_err(|_| failed("its answer to a refresh is not JSON".into()))?;
        login.file.save(refresh, &spent, &answer).map_err(failed)?;
        if !is_saved && let Ok(mut token) = login.unsaved.lock() {
            *token = login::token(&answer, "/access_token").map(str::to_owned);
        }
        mask(login, refresh, &mut answer);
        text = answer.to_string();
    }
    if let Some(marker) = login.marker(&refresh.refresh) {
        text = text.replace(&spent, &marker.stand_in(&spent));
    }
    for name in [CONTENT_LENGTH, TRANSFER_ENCODING] {
        head.headers.remove(name);
    }
    Ok(Response::from_parts(head, whole(text)))
}

/// Puts stand-ins in the place of every token of `answer`. One that the agent does not keep gets
/// the refresh token's marker, which no header is swapped for.
fn mask(login: &Login, refresh: &Refresh, answer: &mut Value) {
    let names = answer.as_object().into_iter().flat_map(Map::keys);
    for name in Vec::from_iter(names.filter(|name| name.ends_with("_token")).cloned()) {
        let place = refresh.places().find(|(own, _)| *own == name).map(|(_, pointer)| pointer);
        let marker = login.marker(place.unwrap_or(&refresh.refresh));
        if let Some((marker, real)) = marker.zip(login::token(answer, &format!("/{name}"))) {
            answer[&name] = marker.stand_in(real).into();
        }
    }
}

pub async fn collect(body: Incoming) -> Option<Bytes> {
    Some(Limited::new(body, MAX_BODY).collect().await.ok()?.to_bytes())
}
