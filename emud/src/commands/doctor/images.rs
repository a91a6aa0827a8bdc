//! What images, and programs that change their user, need of the host.

use emud_host::program::{Root, subordinate_ids};
use emud_host::{HostError, Isolation};
use emud_image::Cache;
use emud_linux::roles;
use emud_runner::status::Error;

use super::{Findings, NODE, STACK};

pub(super) fn try_all(findings: &mut Findings) -> Result<(), Error> {
    let cache = roles::open_image_cache().and_then(|cache| {
        let detail = format!("{}, with {}", Cache::location()?.display(), count(&cache));
        Ok((cache, detail))
    });
    if let Some(cache) = findings.row("image cache", cache.map_err(of_host))? {
        let detail = "a node got an image as its root, under a layer of its own";
        findings.row("overlayfs", try_overlay(&cache).map(|()| ((), detail.into())))?;
        findings.row("other users", other_users(&cache).map(|detail| ((), detail)))?;
    }
    findings.row("registries", emud_image::client_version().map(|version| ((), version)))?;
    Ok(())
}

fn count(cache: &Cache) -> String {
    crate::terminal::counted(cache.list().len(), "image")
}

fn of_host(error: emud_image::Error) -> HostError {
    match error {
        emud_image::Error::Host(lack) => lack,
        other => HostError { cause: other.to_string(), remedy: None },
    }
}

/// An empty folder does for an image, since nothing is run.
fn try_overlay(cache: &Cache) -> Result<(), HostError> {
    let image = cache.scratch().map_err(of_host)?;
    let layers = cache.scratch().map_err(of_host)?;
    let root = Root {
        image: image.path().into(),
        layers: layers.path().into(),
        host_name: "trial".into(),
        directory: "/".into(),
        ..Root::default()
    };
    let mut hub = roles::start_hub()?;
    hub.add_node(NODE, STACK, Vec::new())?;
    hub.isolate(NODE, Isolation { root: Some(root), ..Isolation::default() }).map(drop)
}

/// Goes by the ids that the cache's worker has really been given.
fn other_users(cache: &Cache) -> Result<String, HostError> {
    match cache.ids().users().saturating_sub(1) {
        0 => Err(subordinate_ids().err().unwrap_or_else(|| {
            HostError::new(
                "`newuidmap` has not granted the subordinate ids, so every program is root",
                "it has to be setuid, which `NoNewPrivileges` and some containers prevent",
            )
        })),
        _ if nix::unistd::geteuid().is_root() => Ok("programs can change to any".into()),
        count => Ok(format!("programs can change to {count} subordinate ids")),
    }
}
