//! The files that a scenario names: on disk, or built into the program.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use emud_world::{Fault, Input, Source};
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::unused::UsedSettings;
use crate::{Located, Place};

/// Marks a path as one of the built-in files.
const BUILT_IN: &str = "builtin:";
/// Scenarios and data files are read whole.
const MAX_BYTES: u64 = 1 << 30;

/// The built-in scenarios and their data: each file's path under `topologies/`, and its content.
#[derive(Clone, Copy, Default)]
pub struct BuiltIns(pub &'static [(&'static str, &'static [u8])]);

impl BuiltIns {
    /// The content of a file.
    pub fn get(self, path: &str) -> Option<&'static [u8]> {
        self.0.iter().find(|(name, _)| *name == path).map(|(_, content)| *content)
    }

    /// The scenarios' names, without `.yaml`.
    pub fn scenarios(self) -> impl Iterator<Item = &'static str> {
        self.0.iter().filter_map(|(name, _)| name.strip_suffix(".yaml"))
    }
}

impl fmt::Debug for BuiltIns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.scenarios()).finish()
    }
}

/// A file or a folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Location {
    Disk(PathBuf),
    BuiltIn(PathBuf),
}

impl Location {
    pub(crate) fn working_directory() -> Self {
        Self::Disk(PathBuf::new())
    }

    pub(crate) fn join(&self, name: &str) -> Self {
        match (name.strip_prefix(BUILT_IN), self) {
            (Some(name), _) => Self::BuiltIn(name.into()),
            (None, Self::Disk(folder)) => Self::Disk(folder.join(name)),
            (None, Self::BuiltIn(folder)) => Self::BuiltIn(folder.join(name)),
        }
    }

    /// The path of something that cannot be built in. `~/` stands for the user's home.
    pub(crate) fn on_disk(&self, name: &str) -> PathBuf {
        match (name.strip_prefix("~/").zip(std::env::home_dir()), self) {
            (Some((below, home)), _) => home.join(below),
            (None, Self::Disk(folder)) => folder.join(name),
            (None, Self::BuiltIn(_)) => name.into(),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        let (Self::Disk(path) | Self::BuiltIn(path)) = self;
        path
    }

    /// The file's name without its ending.
    pub(crate) fn stem(&self) -> String {
        self.path().file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(crate) fn folder(&self) -> Self {
        let folder = self.path().parent().map(Path::to_owned).unwrap_or_default();
        match self {
            Self::Disk(_) => Self::Disk(folder),
            Self::BuiltIn(_) => Self::BuiltIn(folder),
        }
    }

    /// The same place, in a form that does not depend on the working directory.
    pub(crate) fn absolute(&self) -> Self {
        match self {
            Self::Disk(path) => Self::Disk(
                Path::new(".").join(path).canonicalize().unwrap_or_else(|_| path.clone()),
            ),
            Self::BuiltIn(_) => self.clone(),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disk(path) => path.display().fmt(f),
            Self::BuiltIn(path) => write!(f, "{BUILT_IN}{}", path.display()),
        }
    }
}

/// A map, trace or data file that a scenario used.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UsedFile {
    /// Its absolute path, or `builtin:` and its path among the built-in files.
    pub path: String,
    /// Its size.
    pub bytes: u64,
    /// Its SHA-256 digest, in hexadecimal. That of a folder covers its files' names and content.
    pub sha256: String,
}

/// Reads files for one scenario, and remembers which.
#[derive(Debug)]
pub(crate) struct Files {
    pub(crate) built_ins: BuiltIns,
    ledger: Mutex<Ledger>,
    used_settings: Mutex<UsedSettings>,
}

#[derive(Debug, Default)]
struct Ledger {
    /// By the place that names them.
    used: BTreeMap<(usize, usize, usize), UsedFile>,
    /// The built-in files that have been read, scenarios included.
    built_in: BTreeSet<PathBuf>,
    /// Each file's digest in the run that is being repeated.
    recorded: BTreeMap<String, String>,
}

impl Files {
    pub(crate) fn new(built_ins: BuiltIns) -> Self {
        Self { built_ins, ledger: Mutex::default(), used_settings: Mutex::default() }
    }

    /// Which of the settings in these files have had an effect.
    pub(crate) fn used_settings(&self) -> MutexGuard<'_, UsedSettings> {
        self.used_settings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn exists(&self, location: &Location) -> bool {
        match location {
            Location::Disk(path) => path.exists() && !path.is_dir(),
            Location::BuiltIn(path) => self.built_ins.get(&path.to_string_lossy()).is_some(),
        }
    }

    /// The file, or with `is_folder_fine` those of a folder.
    fn open(&self, location: &Location, is_folder_fine: bool) -> Result<Vec<Source>, Fault> {
        let found = match location {
            Location::Disk(path) if is_folder_fine => Source::all_at(path),
            Location::Disk(path) => Source::at(path).map(|source| vec![source]),
            Location::BuiltIn(path) => {
                self.lock().built_in.insert(path.clone());
                let content = self.built_ins.get(&path.to_string_lossy());
                let missing = || Fault::new(format!("there is no file `{location}`"));
                content
                    .map(|bytes| vec![Source::new(location.to_string(), bytes)])
                    .ok_or_else(missing)
            }
        };
        found.map_err(|fault| match location.path().exists() {
            true => fault,
            false => fault.or_help("a path starts from the folder of the file that names it"),
        })
    }

    pub(crate) fn read(&self, location: &Location) -> Result<Input, Fault> {
        let mut bytes = Vec::new();
        for source in self.open(location, false)? {
            if source.size() > MAX_BYTES {
                return Err(Fault::new(format!("`{location}` is larger than the limit of 1 GiB")));
            }
            let read = source.stored()?.read_to_end(&mut bytes);
            read.map_err(|error| Fault::reading(&source.name, &error))?;
        }
        Ok(Input::new(location.to_string(), bytes))
    }

    pub(crate) fn note(&self, place: &Place, file: UsedFile) {
        self.lock().used.insert(place.identity(), file);
    }

    /// The full path of the file that was named at `place`, if one was.
    pub(crate) fn used_at(&self, place: &Place) -> Option<String> {
        self.lock().used.get(&place.identity()).map(|file| file.path.clone())
    }

    pub(crate) fn used(&self) -> Vec<UsedFile> {
        let mut files: Vec<_> = self.lock().used.values().cloned().collect();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup();
        files
    }

    pub(crate) fn built_ins_read(&self) -> Vec<PathBuf> {
        self.lock().built_in.iter().cloned().collect()
    }

    pub(crate) fn expect_digest(&self, path: &str, sha256: &str) {
        self.lock().recorded.insert(path.into(), sha256.into());
    }

    pub(crate) fn changed(&self) -> Vec<String> {
        let used = self.used();
        let recorded = &self.lock().recorded;
        let differs =
            |file: &UsedFile| recorded.get(&file.path).is_some_and(|then| *then != file.sha256);
        used.into_iter().filter(differs).map(|file| file.path).collect()
    }

    fn lock(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A path, relative to the file that names it.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct FileName(Located<String>);

impl FileName {
    /// Reads the file, and notes it among those that the run used.
    pub fn read(&self) -> Result<Input, Fault> {
        let place = self.place();
        let location = self.location();
        let input = place.source.files.read(&location).map_err(|fault| place.locate(fault))?;
        self.note(input.bytes.len() as u64, Sha256::new_with_prefix(&input.bytes));
        Ok(input)
    }

    /// The same for a file of any size, or with `is_folder_fine` the files of a folder.
    pub(crate) fn sources(&self, is_folder_fine: bool) -> Result<Vec<Source>, Fault> {
        let place = self.place();
        let location = self.location();
        let read = || {
            let sources = place.source.files.open(&location, is_folder_fine)?;
            let mut digest = Sha256::new();
            let mut block = vec![0; 1 << 16];
            for source in &sources {
                let below = Path::new(&source.name).strip_prefix(location.path()).ok();
                if let Some(name) = below.filter(|name| !name.as_os_str().is_empty()) {
                    digest.update(format!("{} {}\n", name.display(), source.size()));
                }
                let mut bytes = source.stored()?;
                let unread = |error| Fault::reading(&source.name, &error);
                while let length @ 1.. = bytes.read(&mut block).map_err(unread)? {
                    digest.update(&block[..length]);
                }
            }
            self.note(sources.iter().map(Source::size).sum(), digest);
            Ok(sources)
        };
        read().map_err(|fault| place.locate(fault))
    }

    fn note(&self, bytes: u64, digest: Sha256) {
        let sha256 = digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        let used = UsedFile { path: self.full_path(), bytes, sha256 };
        self.place().source.files.note(self.place(), used);
    }

    /// The same for all ways of naming one file.
    pub fn full_path(&self) -> String {
        self.location().absolute().to_string()
    }

    /// The path as it was written.
    pub fn written(&self) -> &str {
        &self.0
    }

    /// Where the path was written.
    pub fn place(&self) -> &Place {
        &self.0.place
    }

    pub(crate) fn location(&self) -> Location {
        self.place().source.folder.join(&self.0)
    }
}
