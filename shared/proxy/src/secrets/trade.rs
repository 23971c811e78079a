//! A short-lived token that an agent gets for its login. The proxy keeps it, in memory alone.

use std::sync::{Arc, Mutex};

use hyper::Response;
use hyper::body::Incoming;
use hyper::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::refresh::collect;
use super::{Marker, Route, login};
use crate::forward::{Body, whole};

/// Where such a token comes from, and where it may be sent.
#[derive(Serialize, Deserialize, Clone)]
pub struct Trade {
    pub(super) endpoint: Route,
    /// The JSON pointer to the token in the endpoint's answer.
    pub(super) pointer: String,
    pub(super) routes: Vec<Route>,
    pub(super) marker: Marker,
    #[serde(skip)]
    pub(super) token: Arc<Mutex<Option<String>>>,
}

impl Trade {
    /// The endpoint's `answer`, with a stand-in for its token. One that cannot be read is withheld.
    pub async fn conceal(&self, answer: Response<Incoming>) -> Result<Response<Body>, String> {
        let (mut head, body) = answer.into_parts();
        let mut body = collect(body).await.ok_or("its answer was cut short")?;
        if head.status.is_success() {
            let mut document: Value = serde_json::from_slice(&body).unwrap_or_default();
            let real = login::token(&document, &self.pointer).ok_or("its answer has no token")?;
            let stand_in = self.marker.stand_in(real);
            *self.token.lock().map_err(|error| error.to_string())? = Some(real.into());
            login::set(&mut document, &self.pointer, Some(stand_in.into()));
            body = document.to_string().into();
        }
        head.headers.remove(CONTENT_LENGTH);
        head.headers.remove(TRANSFER_ENCODING);
        Ok(Response::from_parts(head, whole(body)))
    }
}
