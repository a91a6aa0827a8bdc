//! The user's unpacked images, which any number of runs use at once.
//!
//! A run holds a shared lock on the folder of each of its images. To remove one takes the lock alone.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use emud_host::HostError;
use emud_host::program::Ids;
use emud_scenario::image::Source;
use nix::unistd::geteuid;

use crate::import::{self, DESCRIPTION, Import, ROOT};
use crate::names::{Name, Names};
use crate::worker::Worker;
use crate::{Description, Error, Scratch, registry, root_folder};

const IMAGES: &str = "images";
const NAMES: &str = "names";
const SCRATCH: &str = "scratch";
const OF_SYSTEM: &str = "/var/cache/emud";

/// The user's unpacked images.
#[derive(Debug)]
pub struct Cache {
    folder: PathBuf,
    names: Names,
    worker: Worker,
    ids: Ids,
}

/// An unpacked image, which cannot be removed while this lasts. A copy that is sent to another
/// process relies on the original for that.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Image {
    /// Its files.
    pub root: PathBuf,
    /// All else.
    pub description: Description,
    /// If it comes from a registry, the name by its manifest's digest.
    pub pinned: Option<String>,
    #[serde(skip)]
    _lock: Option<File>,
}

/// One image in the cache.
#[derive(Debug)]
pub struct Listing {
    /// What is known of it.
    pub description: Description,
    /// The paths and the names in registries that last stood for it.
    pub names: Vec<String>,
    folder: PathBuf,
}

impl Cache {
    /// Where it is, or will be.
    pub fn location() -> Result<PathBuf, Error> {
        let variable = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        if let Some(chosen) = variable("EMUD_CACHE") {
            return std::path::absolute(&chosen).map_err(Error::caching(&chosen));
        }
        let caches = variable("XDG_CACHE_HOME").filter(|path| path.is_absolute());
        let caches = caches.or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let is_roots = |path: &PathBuf| {
            path.ancestors().find_map(|it| it.metadata().ok()).is_some_and(|it| it.uid() == 0)
        };
        match caches.map(|caches| caches.join("emud")) {
            // `sudo` may keep the caller's home, where root's files would be in the way.
            own if geteuid().is_root() => Ok(own.filter(is_roots).unwrap_or(OF_SYSTEM.into())),
            Some(own) => Ok(own),
            None => {
                let cause = "there is no home folder to keep images in";
                Err(HostError::new(cause, "name a folder in EMUD_CACHE").into())
            }
        }
    }

    /// Makes it if need be, and clears away what killed runs have left. With `worker` as its
    /// argument, this executable has to call [`serve`](crate::serve).
    pub fn open(worker: &'static str) -> Result<Self, Error> {
        let folder = Self::location()?;
        let make = || {
            for part in [IMAGES, NAMES, SCRATCH] {
                make_private(&folder.join(part))?;
            }
            folder.canonicalize()
        };
        let folder = make().map_err(Error::caching(&folder))?;
        let worker = Worker(worker);
        Scratch::clear_abandoned(&folder.join(SCRATCH), worker).map_err(Error::caching(&folder))?;
        Ok(Self { names: Names(folder.join(NAMES)), ids: worker.ids()?, folder, worker })
    }

    /// The users and groups that the images' files and programs can have.
    pub fn ids(&self) -> &Ids {
        &self.ids
    }

    /// The folder that holds every image's files.
    pub fn images(&self) -> PathBuf {
        self.folder.join(IMAGES)
    }

    /// A new folder beside the images.
    pub fn scratch(&self) -> Result<Scratch, Error> {
        Scratch::new(&self.folder.join(SCRATCH), self.worker).map_err(Error::caching(&self.folder))
    }

    /// The image, if that takes no unpacking and no network.
    pub fn find(&self, source: &Source) -> Option<Image> {
        let name = self.names.get(&source.to_string())?;
        if let Source::Path(path, _) = source
            && name.stamp? != root_folder::stamp(path).ok()?
        {
            return None;
        }
        self.take(&name.digest, name.pinned)
    }

    /// The image, which is unpacked or pulled unless another process has just done that.
    pub fn get(&self, source: &Source) -> Result<Image, Error> {
        let _alone = self.names.lock(&source.to_string()).map_err(Error::caching(&self.folder))?;
        self.find(source).map_or_else(|| self.refresh(source), Ok)
    }

    /// The image as its source has it now.
    pub fn refresh(&self, source: &Source) -> Result<Image, Error> {
        let scratch = self.scratch()?;
        let mut name =
            Name { name: source.to_string(), digest: String::new(), stamp: None, pinned: None };
        let (path, tag) = match source {
            Source::Path(path, tag) => {
                // The worker may be able to read what this process cannot.
                name.stamp = root_folder::stamp(path).ok();
                (path.clone(), tag.clone())
            }
            Source::Registry(reference) => {
                let pulled = scratch.path().join("pulled");
                name.pinned = Some(registry::pull(reference, &pulled)?);
                (pulled, None)
            }
        };
        let images = self.folder.join(IMAGES);
        let import = Import { source: path, tag, scratch: scratch.path().into(), images };
        name.digest = self.worker.import(import)?;
        let image = self.take(&name.digest, name.pinned.clone()).ok_or_else(|| {
            let cause = "an image has gone from the cache, or is not whole there";
            HostError::new(cause, "run `emud image remove --all`, and try again")
        })?;
        self.remember(&name).map_err(Error::caching(&self.folder))?;
        Ok(image)
    }

    /// An image that has lost its last name goes, so that rebuilding one does not fill the disk.
    fn remember(&self, name: &Name) -> io::Result<()> {
        let earlier = self.names.get(&name.name);
        self.names.set(name)?;
        if let Some(pinned) = &name.pinned {
            self.names.set(&Name { name: pinned.clone(), ..name.clone() })?;
        }
        if let Some(earlier) = earlier {
            let is_left =
                |it: &&Listing| it.description.digest == earlier.digest && it.names.is_empty();
            for listing in self.list().iter().filter(is_left) {
                // A run may be using it.
                _ = self.remove(listing);
            }
        }
        Ok(())
    }

    fn take(&self, digest: &str, pinned: Option<String>) -> Option<Image> {
        let folder = self.folder.join(IMAGES).join(import::folder_name(digest, &self.ids).ok()?);
        let lock = File::open(&folder).ok()?;
        lock.lock_shared().ok()?;
        // It may have been removed while the lock was awaited.
        if folder.metadata().ok()?.ino() != lock.metadata().ok()?.ino() {
            return None;
        }
        Some(Image {
            description: describe(&folder)?,
            root: folder.join(ROOT),
            pinned,
            _lock: Some(lock),
        })
    }

    /// All its images, in the order of their names.
    pub fn list(&self) -> Vec<Listing> {
        let names = self.names.all();
        let listing = |folder: PathBuf| {
            let description = describe(&folder)?;
            let own = names.iter().filter(|name| name.digest == description.digest);
            let names = own.map(|name| name.name.clone()).collect();
            Some(Listing { description, names, folder })
        };
        let folders = fs::read_dir(self.folder.join(IMAGES)).into_iter().flatten().flatten();
        let mut all = Vec::from_iter(folders.filter_map(|entry| listing(entry.path())));
        all.sort_by(|a, b| a.names.cmp(&b.names));
        all
    }

    /// Removes an image with all its names. Returns false, and leaves it, if a run is using it.
    pub fn remove(&self, listing: &Listing) -> Result<bool, Error> {
        let lock = File::open(&listing.folder).map_err(Error::caching(&listing.folder))?;
        if lock.try_lock().is_err() {
            return Ok(false);
        }
        // It leaves in one step, so that no run finds a part of it.
        let scratch = self.scratch()?;
        let moved = scratch.path().join("removed");
        fs::rename(&listing.folder, &moved).map_err(Error::caching(&listing.folder))?;
        listing.names.iter().for_each(|name| self.names.remove(name));
        self.worker.remove(moved).map(|()| true)
    }
}

/// Images may be private, and have programs that change to their owner, so only the user gets in.
fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    if folder.metadata()?.uid() != geteuid().as_raw() {
        return Err(io::Error::other("it belongs to another user"));
    }
    fs::set_permissions(folder, Permissions::from_mode(0o700))
}

fn describe(folder: &Path) -> Option<Description> {
    serde_json::from_slice(&fs::read(folder.join(DESCRIPTION)).ok()?).ok()
}
