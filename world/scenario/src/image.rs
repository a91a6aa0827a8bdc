//! A container image, as a group names it.

mod arguments;
mod source;
mod volume;

use emud_world::Fault;
use serde_json::{Map, Value};

pub use self::arguments::Defaults;
pub use self::source::Source;
pub use self::volume::Volume;
use crate::{Located, UsedFile, document};

pub(crate) type WrittenImage = Located<String>;
pub(crate) type WrittenVolumes = Vec<Located<String>>;

/// Where a node's own folder shows in its image.
pub const OWN_FOLDER: &str = "/emud";

/// The image of a group's nodes.
#[derive(Debug, Clone)]
pub struct Image {
    /// As it was written.
    pub name: Located<String>,
    /// What that stands for.
    pub source: Source,
    /// Each after any that it lies within.
    pub volumes: Vec<Located<Volume>>,
    /// In place of the image's own.
    entrypoint: Option<Vec<String>>,
}

impl Image {
    pub(crate) fn of(group: &document::Group) -> Result<Option<Self>, Fault> {
        let Some(name) = &group.image else { return Ok(None) };
        let source = Source::find(name, &name.place.source.folder);
        Ok(Some(Self {
            name: name.clone(),
            source: source.map_err(|fault| name.place.locate(fault))?,
            volumes: volume::read_all(group.volumes.as_deref().unwrap_or_default())?,
            entrypoint: group.entrypoint.as_ref().map(arguments::entrypoint).transpose()?,
        }))
    }

    /// Notes it among the run's inputs, under a `name` that finds it again. Returns whether it is
    /// another image than that of the run which is being repeated.
    pub fn note(&self, name: &str, digest: &str, bytes: u64) -> bool {
        let files = &self.name.place.source.files;
        let sha256 = digest.trim_start_matches("sha256:").into();
        files.note(&self.name.place, UsedFile { path: name.into(), bytes, sha256 });
        files.changed().iter().any(|changed| changed == name)
    }

    /// Makes its group's settings as they are recorded load from any folder.
    pub(crate) fn spell_out(&self, written: &mut Map<String, Value>) {
        let noted = self.name.place.source.files.used_at(&self.name.place);
        written.insert("image".into(), noted.unwrap_or_else(|| self.source.to_string()).into());
        if !self.volumes.is_empty() {
            let volumes = self.volumes.iter().map(|volume| volume.value.to_string());
            written.insert("volumes".into(), volumes.collect());
        }
        // That stands for the image's own.
        if written.get("directory").is_some_and(|directory| directory == "") {
            written.shift_remove("directory");
        }
    }
}
