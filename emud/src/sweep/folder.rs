//! Where a sweep's results go.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use emud_report::sweep::{self, Fate, RECORD, RUNS, Record};
use emud_world::Fault;

use crate::caller;
use crate::folder::{self, Folder};
use crate::status::Error;

/// How long the runs of a sweep that was killed may take to notice.
const PATIENCE: Duration = Duration::from_secs(5);

/// A folder that one sweep has to itself.
pub(crate) struct SweepFolder {
    pub(crate) path: PathBuf,
    /// The folder itself, locked. Runs inherit it, so it stays locked until the last has ended.
    pub(super) lock: File,
    made: Vec<PathBuf>,
}

impl SweepFolder {
    /// Takes `out`, or else the sweep's latest folder if that is unfinished, or else a new one.
    pub(crate) fn claim(out: Option<&Path>, record: &Record) -> Result<Self, Error> {
        let path = match out {
            Some(out) => check(out, &record.sweep).map(|()| out.to_owned())?,
            None => usual(&record.sweep),
        };
        let made = folder::missing(&path.join(RUNS));
        let lock = fs::create_dir_all(&path).and_then(|()| File::open(&path));
        let lock = lock.map_err(Error::writing(&path))?;
        let began = Instant::now();
        // A file system without locks is taken on trust.
        while let Err(TryLockError::WouldBlock) = lock.try_lock() {
            if began.elapsed() > PATIENCE {
                let fault = Fault::new(format!("another sweep is running in `{}`", path.display()));
                return Err(fault
                    .help("wait for it, or choose another folder with `--out`")
                    .into());
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        record.write(&path)?;
        fs::create_dir_all(path.join(RUNS)).map_err(Error::writing(&path))?;
        if out.is_none() {
            folder::mark_latest(&path);
        }
        Ok(Self { path, lock, made })
    }
}

impl Drop for SweepFolder {
    /// Under `sudo`, gives the files to the calling user. Each run has seen to its own.
    fn drop(&mut self) {
        let folders = [RUNS, sweep::PLOTS].map(|name| fs::read_dir(self.path.join(name)));
        let inside = folders.into_iter().flatten().flatten().flatten().map(|entry| entry.path());
        let own = sweep::ALL.map(|name| self.path.join(name)).into_iter().chain(inside);
        own.chain(self.made.drain(..)).for_each(|path| caller::hand_over(&path));
    }
}

/// A folder will do if it is this sweep's already, or has nothing that a sweep would replace.
fn check(out: &Path, name: &str) -> Result<(), Fault> {
    if out.join(RECORD).exists() {
        let is_own = Record::read(out)?.sweep == name;
        return if is_own { Ok(()) } else { Err(folder::occupied(&out.join(RECORD))) };
    }
    Folder::check(out)?;
    let taken =
        sweep::ALL.iter().map(|name| out.join(name)).find(|path| path.symlink_metadata().is_ok());
    taken.map_or(Ok(()), |path| Err(folder::occupied(&path)))
}

fn usual(name: &str) -> PathBuf {
    let parent = folder::usual_parent(name);
    let latest = fs::read_link(parent.join(folder::LATEST)).map(|latest| parent.join(latest));
    let is_unfinished =
        |path: &PathBuf| Record::read(path).is_ok_and(|own| own.count(Fate::Pending) > 0);
    latest.ok().filter(is_unfinished).unwrap_or_else(|| {
        let stamp = folder::stamp(&jiff::ZonedDateTime::now());
        let (mut path, mut attempt) = (parent.join(&stamp), 1);
        while path.exists() {
            attempt += 1;
            path = parent.join(format!("{stamp}_{attempt}"));
        }
        path
    })
}
