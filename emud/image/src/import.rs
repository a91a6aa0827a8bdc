//! Unpacks an archive or a folder into the cache. An image appears there whole or not at all.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use emud_host::program::{Ids, User};
use serde::{Deserialize, Serialize};

use crate::layer::{self, Expected, Writer};
use crate::manifest::{self, Manifest};
use crate::store::Store;
use crate::{Config, Error, accounts, digest, root_folder};

/// In an image's folder: its files, and its [`Description`].
pub(crate) const ROOT: &str = "root";
pub(crate) const DESCRIPTION: &str = "image.json";

/// What is known of an unpacked image.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Description {
    /// `sha256:` and 64 digits.
    pub digest: String,
    /// How its program is started.
    pub config: Config,
    /// The user that the configuration names.
    pub user: User,
    /// That user's home folder.
    pub home: String,
    /// The room that it takes on disk.
    pub bytes: u64,
    /// Whether files of other users are root's, for lack of subordinate ids.
    pub has_lost_owners: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Import {
    pub(crate) source: PathBuf,
    pub(crate) tag: Option<String>,
    /// An empty folder on the same file system as `images`.
    pub(crate) scratch: PathBuf,
    pub(crate) images: PathBuf,
}

/// An image's owners on disk depend on the ids that it was unpacked with, so those are in its name.
pub(crate) fn folder_name(digest: &str, ids: &Ids) -> Result<String, Error> {
    let ids = digest::of(serde_json::to_vec(ids).unwrap_or_default());
    Ok(format!("{}-{}", digest::digits(digest)?, &digest::digits(&ids)?[..8]))
}

impl Import {
    /// Returns the image's digest.
    pub(crate) fn run(&self, ids: &Ids) -> Result<String, Error> {
        let store = Store::open(&self.source, &self.scratch)?;
        let draft = self.scratch.join("image");
        let root = draft.join(ROOT);
        let writer = fs::create_dir(&draft).and_then(|()| Writer::new(&root, ids.clone()));
        let mut writer = writer.map_err(Error::caching(&draft))?;
        let (digest, config) = if manifest::is_listed(&store) {
            let manifest = manifest::choose(&store, self.tag.as_deref())?;
            if self.images.join(folder_name(&manifest.digest, ids)?).exists() {
                return read_layers(&store, &manifest, None).map(|()| manifest.digest);
            }
            read_layers(&store, &manifest, Some(&mut writer))?;
            (manifest.digest, manifest.config.config)
        } else {
            (self.read_root(&store, &mut writer)?, Config::default())
        };
        let (user, home) = accounts::find(&root, &config.user)?;
        let description = Description {
            digest,
            config,
            user,
            home,
            bytes: disk_usage(&root),
            has_lost_owners: writer.has_lost_owners,
        };
        let folder = self.images.join(folder_name(&description.digest, ids)?);
        publish(&draft, &description, &folder).map_err(Error::caching(&self.images))?;
        Ok(description.digest)
    }

    /// A folder, or an archive of one as `docker export` writes it.
    fn read_root(&self, store: &Store, writer: &mut Writer) -> Result<String, Error> {
        match store {
            _ if self.tag.is_some() => Err(Error::input("it is a plain root, and has no names")),
            Store::Folder(folder) if self.images.starts_with(folder) => {
                Err(Error::input("this folder holds the cache of images itself"))
            }
            Store::Folder(folder) => root_folder::copy(folder, writer),
            Store::Archive { file, .. } if manifest::is_root(store) => {
                let opened = File::open(file).map_err(Error::reading(file))?;
                layer::read("the archive", opened, &Expected::default(), Some(writer))
            }
            Store::Archive { .. } => Err(Error::with_help(
                "the archive has no `index.json` or `manifest.json`, and no `bin` or `etc` at its top",
                "it may be cut short; save the image again",
            )),
        }
    }
}

fn read_layers(
    store: &Store,
    manifest: &Manifest,
    mut writer: Option<&mut Writer>,
) -> Result<(), Error> {
    let layers = manifest.layers.iter().zip(&manifest.config.rootfs.diff_ids);
    for (number, ((file, stored), uncompressed)) in (1..).zip(layers) {
        let what = format!("layer {number} of {}", manifest.layers.len());
        let expected = Expected { stored: stored.as_deref(), uncompressed: Some(uncompressed) };
        layer::read(&what, store.file(file)?, &expected, writer.as_deref_mut())?;
    }
    Ok(())
}

fn publish(draft: &Path, description: &Description, folder: &Path) -> io::Result<()> {
    if folder.exists() {
        return Ok(());
    }
    fs::write(draft.join(DESCRIPTION), serde_json::to_vec(description)?)?;
    // After a power cut, the name must not be there without the files.
    rustix::fs::syncfs(File::open(draft)?)?;
    match fs::rename(draft, folder) {
        // Another run has unpacked the same image meanwhile, from another file.
        Err(_) if folder.exists() => Ok(()),
        outcome => outcome,
    }
}

fn disk_usage(root: &Path) -> u64 {
    let mut bytes = 0;
    let mut linked = HashSet::new();
    let mut pending = vec![root.to_owned()];
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(found) = entry.metadata() else { continue };
            if found.is_dir() {
                pending.push(entry.path());
            }
            if found.nlink() == 1 || linked.insert(found.ino()) {
                bytes += found.blocks() * 512;
            }
        }
    }
    bytes
}
