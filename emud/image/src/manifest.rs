//! Finds this host's image among those that a folder or an archive holds.
//!
//! An OCI layout has `index.json`, as `docker save` does from Docker 25. Before that it wrote a
//! list in `manifest.json`. In skopeo's folders that file is one manifest, as the registry sent it.

use std::collections::BTreeMap;

use emud_world::cite;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::config::{ConfigFile, or_default};
use crate::platform::{self, Platform};
use crate::store::Store;
use crate::{Error, digest};

const INDEX: &str = "index.json";
pub(crate) const MANIFEST: &str = "manifest.json";
const NAME_ANNOTATIONS: [&str; 2] =
    ["io.containerd.image.name", "org.opencontainers.image.ref.name"];
/// Indexes may list indexes, each any number of times.
const MAX_DOCUMENTS: usize = 1024;

/// One image.
pub(crate) struct Manifest {
    /// That of its configuration.
    pub(crate) digest: String,
    pub(crate) config: ConfigFile,
    /// Each layer's file, and any digest of that.
    pub(crate) layers: Vec<(String, Option<String>)>,
    names: Vec<String>,
}

/// An index or a manifest.
#[derive(Deserialize)]
struct Document {
    #[serde(default, deserialize_with = "or_default")]
    manifests: Vec<Descriptor>,
    config: Option<Descriptor>,
    #[serde(default, deserialize_with = "or_default")]
    layers: Vec<Descriptor>,
}

#[derive(Deserialize)]
struct Descriptor {
    digest: String,
    platform: Option<Platform>,
    #[serde(default, deserialize_with = "or_default")]
    annotations: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Saved {
    config: String,
    #[serde(default, deserialize_with = "or_default")]
    repo_tags: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    layers: Vec<String>,
}

/// Whether the store is in one of those forms. If not, it may be a plain root.
pub(crate) fn is_listed(store: &Store) -> bool {
    // A root may have a web site's `index.json` or `manifest.json` at its top.
    let has_list = store.has(MANIFEST) || store.has(INDEX);
    store.has("oci-layout") || store.has("blobs/sha256") || has_list && !is_root(store)
}

pub(crate) fn is_root(store: &Store) -> bool {
    ["bin", "etc", "sbin", "usr"].iter().any(|folder| store.has(folder))
}

/// `tag` chooses among several.
pub(crate) fn choose(store: &Store, tag: Option<&str>) -> Result<Manifest, Error> {
    let mut search = Search { store, found: Vec::new(), foreign: Vec::new(), documents: 0 };
    search.all()?;
    let Search { mut found, mut foreign, .. } = search;
    if found.is_empty() {
        foreign.sort();
        foreign.dedup();
        return Err(match foreign.is_empty() {
            true => Error::input("it lists no image"),
            false => platform::foreign(&foreign.join(", ")),
        });
    }
    let names = found.iter().filter_map(|image| image.names.first());
    let names = Vec::from_iter(names.map(|name| cite(name))).join(", ");
    let help = match names.is_empty() {
        true => "save one image alone".into(),
        false => format!("write `FILE:NAME`, with one of {names}"),
    };
    if let Some(tag) = tag {
        found.retain(|image| image.names.iter().any(|name| is_called(name, tag)));
    }
    let best = found.iter().map(|image| image.config.platform.rank()).min().flatten();
    found.retain(|image| image.config.platform.rank() == best);
    found.dedup_by(|a, b| a.digest == b.digest);
    match (found.pop(), found.is_empty()) {
        (Some(only), true) => Ok(only),
        (Some(_), false) => Err(Error::with_help("it holds several images", help)),
        (None, _) => Err(Error::with_help("it holds no image of that name", help)),
    }
}

/// By its tag, or by its name with or without a registry and `:latest`.
fn is_called(name: &str, wanted: &str) -> bool {
    let ends_in = |name: &str| {
        let before = name.strip_suffix(wanted);
        before.is_some_and(|before| before.is_empty() || before.ends_with(['/', ':']))
    };
    ends_in(name) || name.strip_suffix(":latest").is_some_and(ends_in)
}

fn parse<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T, Error> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    serde_json::from_slice(bytes).map_err(|error| Error::damaged(what, error))
}

struct Search<'a> {
    store: &'a Store,
    /// The images that this host can run.
    found: Vec<Manifest>,
    /// The platforms of the others.
    foreign: Vec<String>,
    documents: usize,
}

impl Search<'_> {
    fn all(&mut self) -> Result<(), Error> {
        if self.store.has(INDEX) || !self.store.has(MANIFEST) {
            let index: Document = parse("its `index.json`", &self.store.read(INDEX)?)?;
            // Docker leaves the index empty for an image that is saved by its id.
            if !index.manifests.is_empty() || !self.store.has(MANIFEST) {
                return self.document(index, &[]);
            }
        }
        let what = "its `manifest.json`";
        let bytes = self.store.read(MANIFEST)?;
        if !parse::<serde_json::Value>(what, &bytes)?.is_array() {
            return self.document(parse(what, &bytes)?, &[]);
        }
        for Saved { config, repo_tags, layers } in parse::<Vec<Saved>>(what, &bytes)? {
            let bytes = self.store.read(&config)?;
            let stem = config.rsplit(['/', ':']).next().unwrap_or_default();
            let claimed = format!("sha256:{}", stem.trim_end_matches(".json"));
            if digest::digits(&claimed).is_ok() {
                digest::check("its configuration", &digest::of(&bytes), &claimed)?;
            }
            self.image(&bytes, layers.into_iter().map(|file| (file, None)).collect(), repo_tags)?;
        }
        Ok(())
    }

    fn document(&mut self, document: Document, names: &[String]) -> Result<(), Error> {
        self.documents += 1;
        if self.documents > MAX_DOCUMENTS {
            return Err(Error::input(format!("it lists more than {MAX_DOCUMENTS} images")));
        }
        if let Some(config) = document.config {
            let bytes = self.blob("its configuration", &config.digest)?;
            let layer = |it: Descriptor| Ok((self.blob_name(&it.digest)?, Some(it.digest)));
            let layers = document.layers.into_iter().map(layer).collect::<Result<_, Error>>()?;
            return self.image(&bytes, layers, names.into());
        }
        let lists_several = document.manifests.len() > 1;
        for Descriptor { digest, platform, annotations } in document.manifests {
            match platform {
                Some(platform) if platform.is_unknown() => continue,
                Some(platform) if platform.rank().is_none() => {
                    self.foreign.push(platform.to_string());
                    continue;
                }
                // `docker save` keeps the whole index, but only the platforms that were pulled.
                Some(_) if lists_several && !self.store.has(&self.blob_name(&digest)?) => continue,
                _ => {}
            }
            let own = NAME_ANNOTATIONS.iter().filter_map(|key| annotations.get(*key));
            let names = Vec::from_iter(names.iter().chain(own).cloned());
            let what = "a manifest in it";
            self.document(parse(what, &self.blob(what, &digest)?)?, &names)?;
        }
        Ok(())
    }

    fn image(
        &mut self,
        config: &[u8],
        layers: Vec<(String, Option<String>)>,
        names: Vec<String>,
    ) -> Result<(), Error> {
        let digest = digest::of(config);
        let config: ConfigFile = parse("its configuration", config)?;
        let described = config.rootfs.diff_ids.len();
        if config.platform.rank().is_none() {
            self.foreign.push(config.platform.to_string());
        } else if described != layers.len() {
            let reason =
                format!("it has {} layers, and its configuration {described}", layers.len());
            return Err(Error::damaged("it", reason));
        } else {
            self.found.push(Manifest { digest, config, layers, names });
        }
        Ok(())
    }

    fn blob_name(&self, digest: &str) -> Result<String, Error> {
        let digits = digest::digits(digest)?;
        Ok(if self.store.has(INDEX) { format!("blobs/sha256/{digits}") } else { digits.into() })
    }

    fn blob(&self, what: &str, expected: &str) -> Result<Vec<u8>, Error> {
        let bytes = self.store.read(&self.blob_name(expected)?)?;
        digest::check(what, &digest::of(&bytes), expected).map(|()| bytes)
    }
}
