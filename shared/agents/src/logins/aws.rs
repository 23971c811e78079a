//! Amazon Bedrock. A request is signed inside, so only its API key can have a stand-in.

use std::collections::BTreeMap;

use crate::settings::assignment;
use crate::{Credential, Export, Exposed, Login, Place, Route, Setup};

const CONFIG: Place = Place::new("AWS_CONFIG_FILE", ".aws/config");
const CREDENTIALS: Place = Place::new("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials");
const API_KEY: &str = "AWS_BEARER_TOKEN_BEDROCK";
const KEYS: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
const WEB_IDENTITY: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";

const PATHS: &[&str] = &[
    "/model/*",
    "/inference-profiles*",
    "/foundation-models*",
    "*/chat/completions",
    "*/messages*",
    "*/models",
    "*/responses*",
];

/// The logins for Bedrock, at the `url` and in the `region` that the agent's settings may name.
pub fn bedrock(setup: &Setup, url: Option<&str>, region: Option<&str>) -> Vec<Login> {
    let profile = setup.variable_or("AWS_PROFILE", "default");
    let settings = profile_settings(setup, &profile);
    let region = (region.map(str::to_owned))
        .or_else(|| setup.variable("AWS_REGION"))
        .or_else(|| setup.variable("AWS_DEFAULT_REGION"))
        .or_else(|| settings.get("region").cloned())
        .unwrap_or_else(|| "us-east-1".into());
    let routes = match url {
        Some(url) => vec![Route::new(url, PATHS)],
        None => vec![
            Route::new(format!("https://bedrock-runtime.{region}.amazonaws.com"), PATHS),
            Route::new(format!("https://bedrock.{region}.amazonaws.com"), PATHS),
            Route::new(format!("https://bedrock-mantle.{region}.api.aws"), PATHS),
        ],
    };
    let heading =
        if profile == "default" { "default".into() } else { format!("profile {profile}") };
    let config = (CONFIG, format!("[{heading}]\nregion = {region}\n"));
    let variables = vec!["AWS_PROFILE".into(), "AWS_REGION".into(), "AWS_DEFAULT_REGION".into()];
    let harmless = Exposed { variables, files: vec![config], ..Exposed::default() };
    let mut logins = vec![Login::new(Credential::Exposed(harmless), &routes)];
    if setup.has_any(&[API_KEY]) {
        logins.push(Login::variable(API_KEY, &routes));
    } else if !setup.is_on("CLAUDE_CODE_SKIP_BEDROCK_AUTH") {
        logins.push(signing(setup, &profile, &settings, &region));
    }
    logins
}

/// The one set of credentials with which the AWS libraries would sign.
fn signing(setup: &Setup, profile: &str, settings: &Settings, region: &str) -> Login {
    let mut exposed = Exposed::default();
    let mut opens = Vec::new();
    let is_plain = settings.contains_key("aws_access_key_id") && !settings.contains_key("role_arn");
    if setup.has_any(&KEYS[..1]) {
        exposed.variables = KEYS.map(String::from).into();
    } else if is_plain {
        let line = |name: &str| Some(format!("{name} = {}\n", settings.get(name)?));
        let lines: String = KEYS.iter().filter_map(|name| line(&name.to_lowercase())).collect();
        exposed.files.push((CREDENTIALS, format!("[{profile}]\n{lines}")));
    } else if let Some(file) = setup.variable(WEB_IDENTITY) {
        exposed.variables =
            [WEB_IDENTITY, "AWS_ROLE_ARN", "AWS_ROLE_SESSION_NAME"].map(String::from).into();
        exposed.shown.push(file.into());
        opens.push(format!("https://sts.{region}.amazonaws.com"));
    } else {
        // Single sign-on and roles rest on secrets that reach much further than this profile.
        let is_there = settings.keys().any(|name| !["region", "output"].contains(&name.as_str()));
        let mut command = vec!["aws", "configure", "export-credentials", "--format", "process"];
        command.extend(is_there.then_some(["--profile", profile]).into_iter().flatten());
        exposed.export = Some(Export {
            command: command.into_iter().map(String::from).collect(),
            place: CREDENTIALS,
            template: format!(
                "[{profile}]\naws_access_key_id = {{AccessKeyId}}\n\
                 aws_secret_access_key = {{SecretAccessKey}}\naws_session_token = {{SessionToken}}\n"
            ),
            remedy: is_there.then(|| {
                format!(
                    "install the AWS CLI and sign in to the profile {profile}, or set {API_KEY}"
                )
            }),
        });
    }
    let warning = format!(
        "Bedrock's requests are signed, so its AWS credentials are inside the sandbox, where any \
         command can read them; a key in {API_KEY} would stay outside"
    );
    Login { opens, warning: Some(warning), ..Login::new(Credential::Exposed(exposed), &[]) }
}

type Settings = BTreeMap<String, String>;

/// What the two files say of one profile.
fn profile_settings(setup: &Setup, profile: &str) -> Settings {
    let text = [CONFIG, CREDENTIALS].map(|place| setup.file_text(place)).join("\n[]\n");
    let (mut settings, mut is_within) = (Settings::new(), false);
    for line in text.lines() {
        if let Some((heading, _)) = line.trim().strip_prefix('[').and_then(|it| it.split_once(']'))
        {
            is_within = heading.strip_prefix("profile ").unwrap_or(heading).trim() == profile;
        } else if let Some((name, value)) = assignment(line).filter(|_| is_within) {
            settings.insert(name.to_lowercase(), value.into());
        }
    }
    settings
}
