//! The usual places of secrets. They stay hidden in a folder that is open, unless a rule names them.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::secrets;
use crate::surroundings::Surroundings;

/// From the home folder.
const SECRET_STORES: &[&str] = &[
    ".aws",
    ".azure",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".config/chromium",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/google-chrome",
    ".docker/config.json",
    ".gem/credentials",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".mozilla",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    "Library/Keychains",
];

/// The variables that take the place of the beginning of a store's path.
const MOVERS: [(&str, &str); 6] = [
    ("CARGO_HOME", ".cargo"),
    ("DOCKER_CONFIG", ".docker"),
    ("GNUPGHOME", ".gnupg"),
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
];

/// The variables that name a store, though nothing in their own names says so.
const POINTERS: &str = "AWS_CONFIG_FILE AZURE_CONFIG_DIR BOTO_CONFIG CLOUDSDK_CONFIG GH_CONFIG_DIR HISTFILE \
                        KUBECONFIG NETRC PASSWORD_STORE_DIR PGPASSFILE PGSERVICEFILE RCLONE_CONFIG \
                        TF_CLI_CONFIG_FILE XAUTHORITY";

/// Every store: in its usual place, where a variable has moved it, and where one points to it.
pub fn all(around: &Surroundings) -> Vec<PathBuf> {
    let home = around.path("HOME");
    let mut stores =
        Vec::from_iter(home.iter().flat_map(|home| SECRET_STORES.iter().map(|it| home.join(it))));
    for (name, usual) in MOVERS {
        let Some(folder) = around.path(name) else { continue };
        let rests = SECRET_STORES.iter().map(|store| Path::new(store).strip_prefix(usual));
        stores.extend(rests.flatten().map(|rest| folder.join(rest)));
    }
    stores.extend(hf_agents::login_stores(|name| around.path(name)));
    stores.extend(POINTERS.split_ascii_whitespace().flat_map(|name| around.paths(name)));
    stores.push(format!("/run/user/{}", rustix::process::geteuid().as_raw()).into());
    stores.retain(|store| !store.starts_with("/dev"));
    stores
}

/// The files that a variable with a secret's name points to, as `SOPS_AGE_KEY_FILE` does.
pub fn key_files(around: &Surroundings) -> impl Iterator<Item = PathBuf> {
    let names = around.variables.keys().filter_map(|name| name.to_str());
    let paths =
        names.filter(|name| secrets::is_secret_name(name)).flat_map(|name| around.paths(name));
    // GIT_ASKPASS names a program.
    paths.filter(|path| {
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 == 0)
    })
}
