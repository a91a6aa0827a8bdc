//! A node's durable storage, which outlasts a `kill`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Named files, in a folder or by default in memory. Clones share them. A write has reached the
/// disk when it returns, so it belongs in a job.
#[derive(Debug, Clone)]
pub struct Disk(Place);

#[derive(Debug, Clone)]
enum Place {
    Folder(PathBuf),
    Memory(Arc<Mutex<Memory>>),
}

#[derive(Debug, Default)]
struct Memory {
    files: BTreeMap<String, Vec<u8>>,
    /// How many more halves of writes it will do.
    fuse: Option<u32>,
}

impl Memory {
    /// Spends two halves of a write, and says how many there were.
    fn halves(&mut self) -> usize {
        let left = self.fuse.map_or(2, |left| left.min(2));
        self.fuse = self.fuse.map(|all| all - left);
        left as usize
    }
}

fn lock(memory: &Mutex<Memory>) -> MutexGuard<'_, Memory> {
    memory.lock().unwrap_or_else(PoisonError::into_inner)
}

fn finished(halves: usize) -> io::Result<()> {
    if halves == 2 { Ok(()) } else { Err(io::Error::other("the node has crashed")) }
}

impl Default for Disk {
    fn default() -> Self {
        Self(Place::Memory(Arc::default()))
    }
}

impl Disk {
    /// The folder is made at the first write.
    pub fn in_folder(folder: PathBuf) -> Self {
        Self(Place::Folder(folder))
    }

    /// Where a file is, for a library that opens it itself. In virtual time it is nowhere.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        if let Place::Folder(folder) = &self.0 { Some(folder.join(name)) } else { None }
    }

    /// A file's bytes, if there is such a file.
    pub fn read(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        match &self.0 {
            Place::Memory(memory) => Ok(lock(memory).files.get(name).cloned()),
            Place::Folder(folder) => match fs::read(folder.join(name)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
                read => read.map(Some),
            },
        }
    }

    /// Makes or replaces a file, in one step.
    pub fn replace(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        match &self.0 {
            Place::Memory(memory) => {
                let mut memory = lock(memory);
                finished(memory.halves())
                    .map(|()| _ = memory.files.insert(name.into(), bytes.into()))
            }
            Place::Folder(folder) => {
                fs::create_dir_all(folder)?;
                let (path, draft) = (folder.join(name), folder.join(format!("{name}.new")));
                let mut file = File::create(&draft)?;
                if let Ok(old) = fs::metadata(&path) {
                    file.set_permissions(old.permissions())?;
                }
                file.write_all(bytes).and_then(|()| file.sync_data())?;
                fs::rename(draft, path)?;
                File::open(folder)?.sync_all()
            }
        }
    }

    /// Adds to a file that is there. A crash may leave only the first part of `bytes`.
    pub fn append(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        match &self.0 {
            Place::Memory(memory) => {
                let mut memory = lock(memory);
                let halves = memory.halves();
                memory
                    .files
                    .get_mut(name)
                    .ok_or(io::ErrorKind::NotFound)?
                    .extend(&bytes[..bytes.len() * halves / 2]);
                finished(halves)
            }
            Place::Folder(folder) => {
                let mut file = File::options().append(true).open(folder.join(name))?;
                file.write_all(bytes).and_then(|()| file.sync_data())
            }
        }
    }

    /// Puts the files that it holds in memory, if any, into a folder.
    pub fn save(&self, folder: &Path) -> io::Result<()> {
        let Place::Memory(memory) = &self.0 else { return Ok(()) };
        lock(memory).files.iter().try_for_each(|(name, bytes)| {
            fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(name), bytes))
        })
    }

    /// For tests: has it fail for good after so many halves of writes, or with `None` repairs it.
    pub fn set_fuse(&self, halves: Option<u32>) {
        if let Place::Memory(memory) = &self.0 {
            lock(memory).fuse = halves;
        }
    }

    /// Whether it has failed in that way.
    pub fn is_blown(&self) -> bool {
        matches!(&self.0, Place::Memory(memory) if lock(memory).fuse == Some(0))
    }
}
