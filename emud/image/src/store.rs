//! The files that make up an image as it was saved: in a folder, or in a tar archive.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use emud_world::cite;
use tar::EntryType;

use crate::compression::{BUFFER_BYTES, Compression, decompressed};
use crate::{Error, tree};

const ARCHIVE: &str = "the archive";
/// Manifests and configurations are read whole.
const MAX_JSON_BYTES: u64 = 32 << 20;
/// `docker save` writes a layer that comes twice as a link to the first.
const MAX_LINKS: usize = 8;

pub(crate) enum Store {
    Folder(PathBuf),
    Archive { file: PathBuf, members: BTreeMap<PathBuf, Member> },
}

pub(crate) enum Member {
    File { start: u64, bytes: u64 },
    Link(PathBuf),
    Other,
}

impl Store {
    /// A compressed archive is decompressed into `scratch`, since its parts come in any order.
    pub(crate) fn open(path: &Path, scratch: &Path) -> Result<Self, Error> {
        if path.is_dir() {
            return Ok(Self::Folder(path.into()));
        } else if !path.is_file() {
            return Err(Error::input("it is neither a file nor a folder"));
        }
        let open = || File::open(path).map_err(Error::reading(path));
        let file = match Compression::detect(&mut open()?).map_err(Error::reading(path))?.0 {
            Compression::None => path.into(),
            Compression::Xz => {
                let help = "decompress it with `unxz`, or use gzip or zstd";
                return Err(Error::with_help("it is compressed with xz", help));
            }
            _ => decompress(open()?, scratch.join("archive.tar"))?,
        };
        Ok(Self::Archive { members: members(&file)?, file })
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        match self {
            Self::Folder(folder) => folder.join(name).exists(),
            Self::Archive { members, .. } => members.keys().any(|path| path.starts_with(name)),
        }
    }

    pub(crate) fn file(&self, name: &str) -> Result<io::Take<File>, Error> {
        let missing = || Error::damaged("it", format_args!("{} is missing", cite(name)));
        let mut name = tree::relative(Path::new(name)).ok_or_else(missing)?;
        let (path, start, bytes) = match self {
            Self::Folder(folder) if folder.join(&name).is_file() => {
                (folder.join(name), 0, u64::MAX)
            }
            Self::Folder(_) => return Err(missing()),
            Self::Archive { file, members } => {
                for _ in 0..MAX_LINKS {
                    if let Some(Member::Link(target)) = members.get(&name) {
                        name = target.clone();
                    }
                }
                match members.get(&name) {
                    Some(Member::File { start, bytes }) => (file.clone(), *start, *bytes),
                    _ => return Err(missing()),
                }
            }
        };
        let mut file = File::open(&path).map_err(Error::reading(&path))?;
        file.seek(SeekFrom::Start(start)).map_err(Error::reading(&path))?;
        Ok(file.take(bytes))
    }

    pub(crate) fn read(&self, name: &str) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let read = self.file(name)?.take(MAX_JSON_BYTES).read_to_end(&mut bytes);
        read.map(|_| bytes).map_err(Error::reading(Path::new(name)))
    }
}

fn decompress(from: File, to: PathBuf) -> Result<PathBuf, Error> {
    let damaged = |error| Error::damaged(ARCHIVE, error);
    let mut from = decompressed(from).map_err(damaged)?;
    let mut file = File::create(&to).map_err(Error::caching(&to))?;
    let mut block = vec![0; BUFFER_BYTES];
    while let length @ 1.. = from.read(&mut block).map_err(damaged)? {
        io::Write::write_all(&mut file, &block[..length]).map_err(Error::caching(&to))?;
    }
    Ok(to)
}

fn members(path: &Path) -> Result<BTreeMap<PathBuf, Member>, Error> {
    let file = File::open(path).map_err(Error::reading(path))?;
    let length = file.metadata().map_err(Error::reading(path))?.len();
    let damaged = |error| Error::damaged(ARCHIVE, error);
    let mut members = BTreeMap::new();
    for entry in tar::Archive::new(file).entries_with_seek().map_err(damaged)? {
        let entry = match entry {
            Err(_) if members.is_empty() => break,
            entry => entry.map_err(damaged)?,
        };
        let name = entry.path().map_err(damaged)?;
        let target = entry.link_name().map_err(damaged)?.unwrap_or_default();
        let start = entry.raw_file_position();
        let member = match entry.header().entry_type() {
            EntryType::Regular if start.saturating_add(entry.size()) > length => {
                let reason = format!("it ends within {}", cite(&name.to_string_lossy()));
                return Err(Error::damaged(ARCHIVE, reason));
            }
            EntryType::Regular => Member::File { start, bytes: entry.size() },
            EntryType::Link => Member::Link(tidy(&target)),
            EntryType::Symlink => Member::Link(tidy(&name.with_file_name("").join(target))),
            _ => Member::Other,
        };
        members.insert(tidy(&name), member);
    }
    if members.is_empty() {
        let help = "write one with `docker save -o FILE NAME` or `podman save -o FILE NAME`";
        return Err(Error::with_help("it is not a tar archive", help));
    }
    Ok(members)
}

/// A member's name, with any `..` taken as written.
fn tidy(name: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in name.components() {
        match part {
            std::path::Component::Normal(part) => tidy.push(part),
            std::path::Component::ParentDir => _ = tidy.pop(),
            _ => {}
        }
    }
    tidy
}
