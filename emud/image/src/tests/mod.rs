//! Imports images that are built on the spot, in this process and with its ids.

mod formats;
mod layers;

use std::fs;
use std::path::{Path, PathBuf};

use emud_host::program::Ids;
use serde_json::{Value, json};
use tar::{EntryType, Header};
use tempfile::TempDir;

use crate::import::{self, Import};
use crate::{Error, digest, platform};

/// An entry of a tar archive, with its content or its target.
type Entry<'a> = (EntryType, &'a str, &'a [u8]);

fn file<'a>(name: &'a str, content: &'a (impl AsRef<[u8]> + ?Sized)) -> Entry<'a> {
    (EntryType::Regular, name, content.as_ref())
}

fn folder(name: &str) -> Entry<'_> {
    (EntryType::Directory, name, &[])
}

fn symlink<'a>(name: &'a str, target: &'a str) -> Entry<'a> {
    (EntryType::Symlink, name, target.as_bytes())
}

fn hard_link<'a>(name: &'a str, target: &'a str) -> Entry<'a> {
    (EntryType::Link, name, target.as_bytes())
}

/// Names are set by hand, since the tar crate refuses to write one that leads outside.
fn archive(entries: &[Entry<'_>]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for &(kind, name, mut content) in entries {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        if kind != EntryType::Regular {
            header.set_link_name_literal(std::mem::take(&mut content)).unwrap();
        }
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.set_mode(0o750);
        header.set_mtime(1_000_000);
        header.set_cksum();
        archive.append(&header, content).unwrap();
    }
    archive.into_inner().unwrap()
}

fn config(architecture: &str, layers: &[&[u8]]) -> String {
    let diff_ids = Vec::from_iter(layers.iter().map(digest::of));
    let config = json!({"Cmd": ["x"], "Entrypoint": null, "Volumes": {"/data": {}}});
    let rootfs = json!({"diff_ids": diff_ids});
    json!({"os": "linux", "architecture": architecture, "config": config, "rootfs": rootfs})
        .to_string()
}

/// A scratch folder with an OCI layout in the making.
struct Workshop(TempDir);

impl Workshop {
    fn new() -> Self {
        let workshop = Self(tempfile::tempdir().unwrap());
        for folder in ["layout/blobs/sha256", "images"] {
            fs::create_dir_all(workshop.path(folder)).unwrap();
        }
        workshop
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Returns its descriptor.
    fn blob(&self, bytes: impl AsRef<[u8]>) -> Value {
        let digest = digest::of(&bytes);
        let path = self.path("layout/blobs/sha256").join(digest::digits(&digest).unwrap());
        fs::write(path, bytes).unwrap();
        json!({"digest": digest})
    }

    /// `stored` is what is in the layout for `layers`.
    fn manifest(&self, architecture: &str, layers: &[&[u8]], stored: &[&[u8]]) -> Value {
        let config = self.blob(config(architecture, layers));
        let stored = Vec::from_iter(stored.iter().map(|layer| self.blob(layer)));
        self.blob(json!({"config": config, "layers": stored}).to_string())
    }

    fn index(&self, manifests: &[Value]) {
        let index = json!({"manifests": manifests});
        fs::write(self.path("layout/index.json"), index.to_string()).unwrap();
    }

    /// Returns the image's root.
    fn import(&self, source: &str, tag: Option<&str>) -> Result<PathBuf, Error> {
        let scratch = tempfile::tempdir_in(self.0.path()).unwrap();
        let import = Import {
            source: self.path(source),
            tag: tag.map(String::from),
            scratch: scratch.path().into(),
            images: self.path("images"),
        };
        let ids = Ids::current().unwrap();
        let name = import::folder_name(&import.run(&ids)?, &ids)?;
        Ok(import.images.join(name).join(import::ROOT))
    }

    fn import_layers(&self, layers: &[&[Entry<'_>]]) -> Result<PathBuf, Error> {
        let layers = Vec::from_iter(layers.iter().map(|entries| archive(entries)));
        let layers = Vec::from_iter(layers.iter().map(Vec::as_slice));
        self.index(&[self.manifest(platform::own_architecture(), &layers, &layers)]);
        self.import("layout", None)
    }
}

/// All that is below `root`, as `FOLDER/`, `FILE=CONTENT` or `LINK->TARGET`.
fn listing(root: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    let mut pending = vec![root.to_owned()];
    while let Some(folder) = pending.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.strip_prefix(root).unwrap().display().to_string();
            if let Ok(target) = fs::read_link(&path) {
                lines.push(format!("{name}->{}", target.display()));
            } else if path.is_dir() {
                lines.push(format!("{name}/"));
                pending.push(path);
            } else {
                lines.push(format!("{name}={}", fs::read_to_string(path).unwrap()));
            }
        }
    }
    lines.sort();
    lines
}

#[track_caller]
fn assert_refused(outcome: Result<PathBuf, Error>, expected: &str) {
    match outcome {
        Err(Error::Input { cause, .. }) => assert!(cause.contains(expected), "{cause}"),
        other => panic!("{other:?}"),
    }
}
