//! Vertex AI, with Google's application default credentials.

use crate::login::pointers;
use crate::{Credential, Exposed, Login, LoginFile, Place, Refresh, Route, Setup};

pub const TOKEN_URL: &str = "https://oauth2.googleapis.com/token";

const NAMED: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const CREDENTIALS: Place = Place::new(NAMED, ".config/gcloud/application_default_credentials.json");

/// Model calls, and nothing else that the cloud's token could do there.
const PATHS: &[&str] = &["*/publishers/*", "*/endpoints/openapi/*"];

/// The route to Vertex AI in `region`.
pub fn vertex_route(region: &str) -> Route {
    let host = match region {
        "global" => "aiplatform.googleapis.com".into(),
        "us" | "eu" => format!("aiplatform.{region}.rep.googleapis.com"),
        _ => format!("{region}-aiplatform.googleapis.com"),
    };
    gateway_route(&format!("https://{host}"))
}

/// The route to Vertex AI at an address of the user's.
pub fn gateway_route(url: &str) -> Route {
    Route::new(url, PATHS)
}

/// The login in the default credentials, for `routes`.
pub fn default_credentials(setup: &Setup, routes: &[Route]) -> Login {
    let stored = setup.stored(CREDENTIALS);
    match stored["type"].as_str() {
        None => Login::open(routes),
        Some("authorized_user") => {
            // The client's secret is that of gcloud itself, which every install has.
            let members =
                ["type", "client_id", "client_secret", "quota_project_id", "universe_domain"];
            let file = LoginFile {
                place: CREDENTIALS,
                tokens: Vec::new(),
                members: pointers("", &members),
                refresh: Some(Refresh {
                    url: TOKEN_URL.into(),
                    access: None,
                    refresh: "/refresh_token".into(),
                    id: None,
                    updates: Vec::new(),
                    locks: Vec::new(),
                }),
            };
            Login::new(Credential::File(file), routes)
        }
        Some(kind) => {
            let exposed = Exposed {
                files: vec![(CREDENTIALS, stored.to_string())],
                shown: Vec::from_iter(stored["credential_source"]["file"].as_str().map(Into::into)),
                ..Exposed::default()
            };
            let named = [
                "/token_uri",
                "/token_url",
                "/service_account_impersonation_url",
                "/credential_source/url",
            ];
            let named = named.iter().filter_map(|pointer| stored.pointer(pointer)?.as_str());
            let opens = named.chain([TOKEN_URL, "https://www.googleapis.com"]);
            Login {
                opens: opens.map(String::from).collect(),
                warning: Some(format!(
                    "Google credentials of the type {kind} can have no stand-in, so they are \
                     inside the sandbox, where any command can read them"
                )),
                ..Login::new(Credential::Exposed(exposed), routes)
            }
        }
    }
}
