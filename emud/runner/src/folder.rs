//! Where a run's results go.

mod identity;

use std::ffi::OsString;
use std::fs::{DirBuilder, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use emud_report::authorship::is_own;
use emud_report::files::{self, LOGS, NODES};
use emud_report::{bench, sweep};
use emud_world::Fault;

pub use self::identity::FolderIdentity;
use crate::status::Error;
use crate::{caller, terminal};

/// The link to the newest results of a scenario.
pub const LATEST: &str = "latest";
/// What a run says after it has been left to go on by itself.
pub const OWN_LOG: &str = "emud.log";
/// What the nodes' protocols store.
pub const STATE: &str = "state";
/// How long the runs of a sweep or a job that was killed may take to end.
const PATIENCE: Duration = Duration::from_secs(5);

/// A results folder that this run has to itself.
pub struct Folder {
    path: PathBuf,
    identity: FolderIdentity,
    /// The folders that were made for it, innermost first.
    made: Vec<PathBuf>,
    /// Whether a `latest` link belongs beside it.
    listed: bool,
}

impl Folder {
    /// Refuses an `--out` that cannot take a run, without creating anything.
    pub fn check(out: &Path) -> Result<(), Fault> {
        let nearest = out.ancestors().find(|path| path.exists());
        if let Some(file) = nearest.filter(|path| !path.is_dir()) {
            return Err(
                Fault::new(format!("`{}` is not a folder", file.display())).in_file("--out")
            );
        }
        match files::ALL
            .iter()
            .chain([&NODES, &STATE, &files::ARRIVALS, &files::LINKS])
            .find(|name| out.join(name).symlink_metadata().is_ok())
        {
            Some(name) => Err(occupied(&out.join(name))),
            None => Ok(()),
        }
    }

    /// Takes `out`, or else a new folder under `results/SCENARIO/`.
    pub fn claim(
        out: Option<&Path>,
        scenario: &str,
        started: &jiff::ZonedDateTime,
    ) -> Result<Self, Error> {
        let stamp = stamp(started);
        let parent = usual_parent(scenario);
        let mut path = out.map_or_else(|| parent.join(&stamp), Path::to_owned);
        for attempt in 2.. {
            let made = missing(&path);
            // Of two runs that pick the same folder, only one can make `logs` in it. Programs may
            // print their secrets, so it is for its owner alone.
            let make_logs = |()| DirBuilder::new().mode(0o700).create(path.join(LOGS));
            match fs::create_dir_all(&path).and_then(make_logs) {
                Ok(()) => {
                    let identity = FolderIdentity::of(&path);
                    return Ok(Self { path, identity, made, listed: out.is_none() });
                }
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists || !path.is_dir() => {
                    remove_if_empty(&made);
                    return Err(Error::writing(&path)(error));
                }
                Err(_) if out.is_some() => break,
                Err(_) => path = parent.join(format!("{stamp}_{attempt}")),
            }
        }
        Err(occupied(&path.join(LOGS)).into())
    }

    /// One that another process has claimed for this run.
    pub fn claimed(path: &Path) -> Self {
        let identity = FolderIdentity::of(path);
        Self { path: path.into(), identity, made: Vec::new(), listed: false }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// For checking that its path still leads to it.
    pub fn identity(&self) -> &FolderIdentity {
        &self.identity
    }

    /// A node's log.
    pub fn log(&self, node: &str) -> PathBuf {
        self.path.join(files::log(node))
    }

    /// Where a node's protocols store things.
    pub fn state(&self, node: &str) -> PathBuf {
        self.path.join(STATE).join(node)
    }

    /// A node's own folder, for its programs.
    pub fn home(&self, node: &str) -> PathBuf {
        self.path.join(NODES).join(node)
    }

    /// A run calls this as it begins, so that if it is killed, `latest` is not an earlier one.
    pub fn mark_latest(&self) {
        if self.listed {
            mark_latest(&self.path);
        }
    }

    /// Under `sudo`, gives what has been written so far to the calling user.
    pub fn hand_over(&self) {
        let logs = fs::read_dir(self.path.join(LOGS)).into_iter().flatten().flatten();
        let names = files::ALL.into_iter().chain([NODES, OWN_LOG, files::ARRIVALS, files::LINKS]);
        let tables = files::TABLES.into_iter().filter(|name| is_own(&self.path.join(name)));
        let names = names.chain(tables);
        let own = logs.map(|log| log.path()).chain(names.map(|name| self.path.join(name)));
        own.chain(self.made.iter().cloned()).for_each(|path| caller::hand_over(&path));
    }

    /// Removes what a run that never started has written, and nothing else.
    pub fn discard(&self) {
        if self.identity.check().is_err() {
            return;
        }
        let logs = fs::read_dir(self.path.join(LOGS)).into_iter().flatten().flatten();
        for log in logs.map(|log| log.path()) {
            if log.extension().is_some_and(|ending| ending == "log") {
                _ = fs::remove_file(log);
            }
        }
        _ = fs::remove_dir(self.path.join(LOGS));
        // Neither was there before, and no program has run in them.
        for name in [NODES, STATE] {
            _ = fs::remove_dir_all(self.path.join(name));
        }
        // These two are written only at the end, so any that is there is the user's.
        for name in files::ALL.iter().filter(|name| ![files::SUMMARY, files::REPORT].contains(name))
        {
            _ = fs::remove_file(self.path.join(name));
        }
        remove_if_empty(&self.made);
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.hand_over();
    }
}

/// `results/NAME`, whatever the name holds.
pub fn usual_parent(name: &str) -> PathBuf {
    let safe = |c: char| if c == '/' || c.is_control() { '_' } else { c };
    let name: String = name.trim_start_matches('.').chars().map(safe).collect();
    Path::new("results").join(if name.is_empty() { "scenario" } else { &name })
}

/// The newest folder in `parent` that has work left, or else a name for a new one.
pub fn resumed_or_new(parent: &Path, has_work_left: impl Fn(&Path) -> bool) -> PathBuf {
    let earlier = fs::read_dir(parent).into_iter().flatten().flatten().map(|entry| entry.path());
    let unfinished = earlier.filter(|path| !path.is_symlink() && has_work_left(path));
    unfinished.max().unwrap_or_else(|| {
        let stamp = stamp(&jiff::ZonedDateTime::now());
        let mut path = parent.join(&stamp);
        let mut attempt = 1;
        while path.exists() {
            attempt += 1;
            path = parent.join(format!("{stamp}_{attempt}"));
        }
        path
    })
}

/// Makes a folder if need be, and locks it against another sweep or job, whichever `kind` says.
pub fn lock(path: &Path, kind: &str) -> Result<File, Error> {
    let lock = fs::create_dir_all(path).and_then(|()| File::open(path));
    let lock = lock.map_err(Error::writing(path))?;
    let began = Instant::now();
    // A file system without locks is taken on trust.
    while let Err(TryLockError::WouldBlock) = lock.try_lock() {
        if began.elapsed() > PATIENCE {
            let fault = Fault::new(format!("another {kind} is running in `{}`", path.display()));
            return Err(fault.help("wait for it, or choose another folder with `--out`").into());
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(lock)
}

/// Writes a new file that holds secrets, for its owner alone.
pub fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    emud_report::create_private(path)?.write_all(content)
}

/// The flag that gives another process this folder.
pub fn out_flag(path: &Path) -> OsString {
    OsString::from_iter(["--out=".as_ref(), path.as_os_str()])
}

/// A time as a folder's name.
pub fn stamp(time: &jiff::ZonedDateTime) -> String {
    time.strftime("%Y-%m-%d_%H-%M-%S").to_string()
}

/// Points the link beside a folder at it. The link is replaced in one step, so it never dangles.
pub fn mark_latest(folder: &Path) {
    let Some(name) = folder.file_name() else { return };
    let link = folder.with_file_name(LATEST);
    if link.symlink_metadata().is_ok() && !is_own_link(&link) {
        let link = link.display();
        return terminal::warn(format_args!("`{link}` is not emud's link, so it stays as it is"));
    }
    let draft = folder.with_file_name(format!(".{LATEST}-{}", name.display()));
    let marked = std::os::unix::fs::symlink(name, &draft).and_then(|()| {
        caller::hand_over(&draft);
        fs::rename(&draft, &link).inspect_err(|_| _ = fs::remove_file(&draft))
    });
    if let Err(error) = marked {
        terminal::warn(format_args!("cannot make the `{LATEST}` link: {error}"));
    }
}

/// emud's links name a folder of results beside them, which may have been removed since.
fn is_own_link(link: &Path) -> bool {
    let is_beside = fs::read_link(link).is_ok_and(|target| target.components().count() == 1);
    let records = [files::RUN, files::SUMMARY, sweep::RECORD, bench::RECORD];
    is_beside && (!link.exists() || records.iter().any(|name| link.join(name).exists()))
}

/// The folders that making `path` would make, innermost first.
pub fn missing(path: &Path) -> Vec<PathBuf> {
    let missing = path.ancestors().take_while(|path| !path.exists() && *path != Path::new(""));
    missing.map(Path::to_owned).collect()
}

fn remove_if_empty(folders: &[PathBuf]) {
    for folder in folders {
        _ = fs::remove_dir(folder);
    }
}

/// The refusal of an `--out` that holds results already.
pub fn occupied(by: &Path) -> Fault {
    let cause = format!("`{}` exists, and an earlier run is never overwritten", by.display());
    Fault::new(cause).in_file("--out").help("choose another folder, or remove that one")
}
