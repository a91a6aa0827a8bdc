//! The one place for credentials in which skopeo does not look: Docker's `credsStore`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use emud_host::program::tie_to_caller;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

/// As a user's name, it marks the secret as an identity token.
const TOKEN: &str = "<token>";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DockerConfig {
    /// With a store, `docker login` leaves an empty entry here for each registry.
    auths: BTreeMap<String, IgnoredAny>,
    creds_store: String,
    cred_helpers: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Credentials {
    username: String,
    secret: String,
}

/// An `auth.json` without a name, if the store has credentials for this registry.
pub(crate) fn from_docker_store(registry: &str) -> Option<File> {
    if std::env::var_os("REGISTRY_AUTH_FILE").is_some() {
        return None;
    }
    let folder = std::env::var_os("DOCKER_CONFIG").map(PathBuf::from);
    let folder = folder.or_else(|| Some(std::env::home_dir()?.join(".docker")))?;
    let config: DockerConfig =
        serde_json::from_slice(&fs::read(folder.join("config.json")).ok()?).ok()?;
    if config.creds_store.is_empty() || config.cred_helpers.contains_key(registry) {
        return None;
    }
    let server = config.auths.keys().find(|server| host_of(server) == registry)?;
    let Credentials { username, secret } = ask(&config.creds_store, server)?;
    let entry = match &*username {
        TOKEN => json!({"auth": STANDARD.encode(format!("{TOKEN}:")), "identitytoken": secret}),
        _ => json!({"auth": STANDARD.encode(format!("{username}:{secret}"))}),
    };
    let mut file = tempfile::tempfile().ok()?;
    file.write_all(json!({"auths": {registry: entry}}).to_string().as_bytes()).ok()?;
    Some(file)
}

/// Docker keeps its default registry under a URL whose host begins with `index.`.
fn host_of(server: &str) -> &str {
    let address = server.split_once("://").map_or(server, |(_, address)| address);
    match address.split('/').next().unwrap_or_default() {
        "index.docker.io" => "docker.io",
        host => host,
    }
}

fn ask(store: &str, server: &str) -> Option<Credentials> {
    let mut helper = tie_to_caller(&mut Command::new(format!("docker-credential-{store}")))
        .arg("get")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    // A helper that does not read its question gives no answer either.
    _ = helper.stdin.take()?.write_all(server.as_bytes());
    serde_json::from_slice(&helper.wait_with_output().ok()?.stdout).ok()
}
