//! Pulls an image with skopeo, which knows the user's credentials, mirrors and certificates.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::net::IpAddr;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use emud_host::HostError;
use emud_host::program::tie_to_caller;
use emud_world::printable;

use crate::manifest::MANIFEST;
use crate::worker::was_interrupted;
use crate::{Error, credentials, digest, platform};

fn skopeo() -> Command {
    let mut command = Command::new("skopeo");
    tie_to_caller(&mut command).stdin(Stdio::null());
    command
}

fn run(command: &mut Command) -> Result<Output, HostError> {
    command.output().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => HostError::new(
            "`skopeo` is not installed, and fetches the images that are in registries",
            "run `sudo apt-get install skopeo`, or name an archive from `docker save`",
        ),
        _ => HostError::from_io(error, "start `skopeo`"),
    })
}

/// What skopeo says of itself, if it is installed.
pub fn client_version() -> Result<String, HostError> {
    let output = run(skopeo().arg("--version"))?;
    Ok(printable(String::from_utf8_lossy(&output.stdout).trim()))
}

/// Pulls this host's image into a new `folder`. Returns its name by its manifest's digest.
pub(crate) fn pull(name: &str, folder: &Path) -> Result<String, Error> {
    let registry = name.split('/').next().unwrap_or_default();
    let mut command = skopeo();
    command.args(["copy", "--quiet", "--remove-signatures"]);
    if is_loopback(registry) {
        command.arg("--src-tls-verify=false");
    }
    if let Some(file) = credentials::from_docker_store(registry) {
        command.arg("--src-authfile=/proc/self/fd/0").stdin(file);
    }
    let target = OsString::from_iter(["dir:".as_ref(), folder.as_os_str()]);
    let output = run(command.arg(format!("docker://{name}")).arg(target))?;
    if was_interrupted(output.status) {
        return Err(Error::Interrupted);
    } else if !output.status.success() {
        return Err(refusal(name, registry, &String::from_utf8_lossy(&output.stderr)));
    }
    let manifest = fs::read(folder.join(MANIFEST)).map_err(Error::caching(folder))?;
    Ok(format!("{}@{}", repository(name), digest::of(manifest)))
}

/// A name without its tag or digest.
fn repository(name: &str) -> &str {
    let last = name.rfind('/').unwrap_or(0);
    name[last..].find([':', '@']).map_or(name, |end| &name[..last + end])
}

/// As with Docker, such a registry needs no TLS.
fn is_loopback(registry: &str) -> bool {
    let host = match registry.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None => registry.split(':').next(),
    };
    let host = host.unwrap_or_default();
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Tells a fault in the name or the image from one of the network, by skopeo's last words.
fn refusal(name: &str, registry: &str, log: &str) -> Error {
    let last = log.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    let message = last.split_once("msg=").map_or(last, |(_, message)| message);
    let message = printable(&message.trim().trim_matches('"').replace("\\\"", "\""));
    let lower = message.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    if says(&["no image found in"]) {
        platform::foreign("other platforms only")
    } else if says(&["unauthorized", "authentication required", "resource is denied", "username/"])
    {
        let help =
            format!("check the name, and log in with `docker login {registry}` or `skopeo login`");
        Error::with_help(format!("{registry} refuses it: {message}"), help)
    } else if says(&["manifest unknown", "name unknown", "not found", "invalid reference"]) {
        Error::input(format!("{registry} does not have it: {message}"))
    } else if says(&["digest did not match", "does not match", "size mismatch"]) {
        Error::input(format!("it is damaged in {registry}: {message}"))
    } else {
        HostError { cause: format!("cannot pull {name}: {message}"), remedy: None }.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_registry_on_loopback_goes_without_tls() {
        for near in ["localhost", "localhost:5000", "127.0.0.1:5000", "127.8.0.1", "[::1]:5000"] {
            assert!(is_loopback(near), "{near}");
        }
        for far in ["localhost.example", "127.0.0.1.example:5000", "192.0.2.1", "[2001:db8::1]"] {
            assert!(!is_loopback(far), "{far}");
        }
    }
}
