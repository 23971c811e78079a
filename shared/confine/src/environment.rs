//! The variables of a confined command.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use hf_policy::NamePattern;

use crate::flags::Network;
use crate::inside::settings::Filter;
use crate::inside::toolchains::{GIT_SETTINGS, TOOLCHAINS};
use crate::plan::Plan;
use crate::{secrets, wildcard};

/// The variables that name the caller's proxy, in lower case.
const PROXY_NAMES: &str =
    "*http_proxy *https_proxy all_proxy ftp_proxy npm_config_*proxy pip_proxy yarn_*proxy";
/// Git's settings as numbered variables, which stand or fall in pairs.
const GIT_NAMES: &str = "GIT_CONFIG_COUNT GIT_CONFIG_KEY_* GIT_CONFIG_VALUE_*";

/// The options of Maven and Gradle, which unlike [`JAVA_OPTIONS`] print nothing.
const BUILD_OPTIONS: [&str; 2] = ["MAVEN_OPTS", "GRADLE_OPTS"];
/// Every JVM obeys this one, and says so on stderr.
const JAVA_OPTIONS: &str = "JAVA_TOOL_OPTIONS";
/// Ours, for the file in which Java finds the run's CA.
pub const JAVA_TRUST: &str = "HARNESS_FILTERS_JAVA_TRUST";

pub type Variables = BTreeMap<OsString, OsString>;

/// The caller's variables that go in.
#[derive(Clone, Default)]
pub struct Filtered {
    pub variables: Variables,
    /// The names of those that are left out, or have lost a part of their value.
    pub withheld: Vec<String>,
}

/// Sorts the caller's variables by the plan.
pub fn filter(plan: &Plan) -> Filtered {
    let keep = Vec::from_iter(plan.keep_env.iter().filter_map(|glob| NamePattern::rule(glob)));
    let is_kept = |name: &str| keep.iter().any(|kept| kept.matches(name));
    let mut filtered = Filtered::default();
    for (os_name, value) in &plan.around.variables {
        let (name, text) = (os_name.to_string_lossy(), value.to_string_lossy());
        let is_proxy = wildcard::is_listed(PROXY_NAMES, &name.to_ascii_lowercase());
        if wildcard::is_listed(GIT_NAMES, &name) || (is_proxy && plan.network == Network::Proxy) {
            continue;
        }
        let part = match is_kept(&name) {
            true => Some(text.clone()),
            false => secrets::harmless_part(&name, &text, is_proxy || is_known(&name)),
        };
        if part.as_ref() == Some(&text) {
            filtered.variables.insert(os_name.clone(), value.clone());
        } else {
            filtered.variables.extend(part.map(|part| (os_name.clone(), part.into_owned().into())));
            filtered.withheld.push(name.into_owned());
        }
    }
    filter_git_settings(plan, is_kept, &mut filtered);
    filtered
}

/// A wildcard in the table does not vouch for a name such as `CARGO_BUILD_TOKEN`.
fn is_known(name: &str) -> bool {
    let mut patterns = TOOLCHAINS.iter().flat_map(|it| it.variables.split_ascii_whitespace());
    patterns.any(|it| it == name || (wildcard::matches(it, name) && !secrets::is_secret_name(name)))
}

/// Judges git's numbered settings as those of a file, and numbers anew the ones that stay.
fn filter_git_settings(plan: &Plan, is_kept: impl Fn(&str) -> bool, filtered: &mut Filtered) {
    let get = |name: &str| plan.around.variables.get(OsStr::new(name))?.to_str();
    let Some(count) = get("GIT_CONFIG_COUNT").and_then(|count| count.parse::<usize>().ok()) else {
        return;
    };
    let mut filter = Filter::new(&GIT_SETTINGS, plan);
    let mut kept = 0;
    for number in 0..count {
        let name = format!("GIT_CONFIG_VALUE_{number}");
        let (Some(key), Some(value)) = (get(&format!("GIT_CONFIG_KEY_{number}")), get(&name))
        else {
            break;
        };
        let setting = match is_kept(&name) {
            true => Some((key.into(), value.into())),
            false => filter.value(key, value).map(|value| (secrets::without_logins(key), value)),
        };
        if setting != Some((key.into(), value.into())) {
            filtered.withheld.push(name);
        }
        if let Some((key, value)) = setting {
            filtered.variables.insert(format!("GIT_CONFIG_KEY_{kept}").into(), (*key).into());
            filtered.variables.insert(format!("GIT_CONFIG_VALUE_{kept}").into(), (*value).into());
            kept += 1;
        }
    }
    filtered.variables.insert("GIT_CONFIG_COUNT".into(), kept.to_string().into());
}

/// Sets each variable of `changes` that has a value, and removes the others.
pub fn change<'a>(
    variables: &mut Variables,
    changes: impl IntoIterator<Item = (&'a OsStr, Option<&'a OsStr>)>,
) {
    for (name, value) in changes {
        match value {
            Some(value) => variables.insert(name.into(), value.into()),
            None => variables.remove(name),
        };
    }
}

/// Sets up the runtimes that do not follow `HOME`, `TMPDIR` and the proxy's variables by
/// themselves. Their options print notices, so they are set only where they are needed.
pub fn set_up_runtimes(variables: &mut Variables, is_moved: bool, opens_hosts: bool) {
    let option = |property: &str, name: &str| {
        let path = Path::new(variables.get(OsStr::new(name))?).to_str()?;
        (!path.contains(char::is_whitespace)).then(|| format!("-D{property}={path}"))
    };
    let trust = option("javax.net.ssl.trustStore", JAVA_TRUST);
    let trust = trust.map(|option| option + " -Djavax.net.ssl.trustStorePassword=");
    let options = [option("user.home", "HOME"), option("java.io.tmpdir", "TMPDIR"), trust];
    let options = Vec::from_iter(options.into_iter().flatten()).join(" ");
    for name in BUILD_OPTIONS.into_iter().chain((is_moved || opens_hosts).then_some(JAVA_OPTIONS)) {
        let value = variables.entry(name.into()).or_default();
        value.push(if value.is_empty() { "" } else { " " });
        value.push(&options);
    }
    if opens_hosts {
        variables.entry("NODE_USE_ENV_PROXY".into()).or_insert("1".into());
    }
}

/// Points the usual variables at the proxy on `port`, for all but the loopback.
pub fn use_proxy(command: &mut std::process::Command, port: u16, password: Option<&str>) {
    let login = password.map(|password| format!("sandbox:{password}@")).unwrap_or_default();
    let proxy = format!("http://{login}127.0.0.1:{port}");
    for (name, value) in [
        ("HTTP_PROXY", &*proxy),
        ("HTTPS_PROXY", &proxy),
        ("ALL_PROXY", &proxy),
        ("NO_PROXY", "localhost,127.0.0.1,::1"),
    ] {
        command.env(name, value).env(name.to_ascii_lowercase(), value);
    }
    command.env("YARN_HTTP_PROXY", &proxy).env("YARN_HTTPS_PROXY", &proxy);
    let java = format!(
        " -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={port} \
         -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={port} \
         -Daether.connector.http.useSystemProperties=true"
    );
    for name in BUILD_OPTIONS.into_iter().chain([JAVA_OPTIONS]) {
        let set = command.get_envs().find(|(own, _)| *own == name).and_then(|(_, value)| value);
        if let Some(mut value) = set.map(OsStr::to_owned) {
            value.push(&java);
            command.env(name, value);
        }
    }
}
