//! The files that a scenario names: on disk, or built into the program.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use emud_world::{Fault, Input};
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{Located, Place};

/// Marks a path as one of the built-in files.
const BUILT_IN: &str = "builtin:";
/// Files are read whole, so a device that never ends must not be.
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
    /// Its SHA-256 digest, in hexadecimal.
    pub sha256: String,
}

/// Reads files for one scenario, and remembers which.
#[derive(Debug)]
pub(crate) struct Files {
    pub(crate) built_ins: BuiltIns,
    ledger: Mutex<Ledger>,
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
        Self { built_ins, ledger: Mutex::default() }
    }

    pub(crate) fn exists(&self, location: &Location) -> bool {
        match location {
            Location::Disk(path) => path.exists() && !path.is_dir(),
            Location::BuiltIn(path) => self.built_ins.get(&path.to_string_lossy()).is_some(),
        }
    }

    pub(crate) fn read(&self, location: &Location) -> Result<Input, Fault> {
        if let Location::BuiltIn(path) = location {
            self.lock().built_in.insert(path.clone());
        }
        let bytes = match location {
            Location::Disk(path) => read_whole(path),
            Location::BuiltIn(path) => (self.built_ins.get(&path.to_string_lossy()))
                .map(<[u8]>::to_vec)
                .ok_or_else(|| io::ErrorKind::NotFound.into()),
        };
        bytes.map(|bytes| Input::new(location.to_string(), bytes)).map_err(|error| {
            if error.kind() == io::ErrorKind::NotFound {
                missing(location)
            } else {
                Fault::new(format!("cannot read `{location}`: {error}"))
            }
        })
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

fn read_whole(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(io::Error::other("it is larger than the limit of 1 GiB"));
    }
    Ok(bytes)
}

fn missing(location: &Location) -> Fault {
    let siblings = std::fs::read_dir(Path::new(".").join(location.folder().path()));
    let siblings: Vec<String> = (siblings.into_iter().flatten().flatten())
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    let name = location.path().file_name().unwrap_or_default().to_string_lossy();
    let fault = Fault::new(format!("there is no file `{location}`"));
    match emud_world::nearest(&name, siblings.iter().map(String::as_str)) {
        Some(sibling) => fault.help(format!("did you mean `{sibling}`?")),
        None => fault.help("a path starts from the folder of the file that names it"),
    }
}

/// A path, relative to the file that names it.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct FileName(Located<String>);

impl FileName {
    /// Reads the file, and notes it among those that the run used.
    pub fn read(&self) -> Result<Input, Fault> {
        let (place, location) = (self.place(), self.location());
        let input = place.source.files.read(&location).map_err(|fault| place.locate(fault))?;
        let used = UsedFile {
            path: self.full_path(),
            bytes: input.bytes.len() as u64,
            sha256: Sha256::digest(&input.bytes).iter().map(|byte| format!("{byte:02x}")).collect(),
        };
        place.source.files.lock().used.insert(place.identity(), used);
        Ok(input)
    }

    /// The same for all ways of naming one file.
    pub fn full_path(&self) -> String {
        self.location().absolute().to_string()
    }

    /// Where the path was written.
    pub fn place(&self) -> &Place {
        &self.0.place
    }

    pub(crate) fn location(&self) -> Location {
        self.place().source.folder.join(&self.0)
    }
}
