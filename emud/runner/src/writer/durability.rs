//! Gets a run's files onto the disk as it goes, and keeps room there for its last records.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, SyncSender, TryRecvError, channel, sync_channel};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::JoinHandle;

use emud_report::files;
use nix::errno::Errno;
use nix::fcntl::{FallocateFlags, fallocate};

use crate::folder::{Folder, FolderIdentity};
use crate::status::Error;
use crate::{Plan, lock};

/// So much room is kept beyond the end of each file that the figures come from, and so much more
/// for each node. When the disk fills, the run winds down in that.
const RESERVE: u64 = 64 << 10;
const RESERVE_PER_NODE: u64 = 1 << 10;

struct SyncedFile {
    path: PathBuf,
    reserve: u64,
    /// Its size when it was last synced.
    synced: Option<u64>,
}

/// The files that the figures come from.
struct Results {
    folder: FolderIdentity,
    /// The records are last, so that they tell of nothing that the others lack.
    files: Vec<SyncedFile>,
}

impl Results {
    fn sync(&mut self) -> Result<(), Error> {
        self.folder.check()?;
        let sync = |file: &mut SyncedFile| file.sync().map_err(Error::writing(&file.path));
        let synced = self.files.iter_mut().try_for_each(sync);
        // If it was replaced meanwhile, that is why a file is missing.
        self.folder.check().and(synced)
    }

    fn with_reserves(&self) -> impl Iterator<Item = &SyncedFile> {
        self.files.iter().filter(|file| file.reserve > 0)
    }
}

/// It has a thread, since a disk may take seconds to sync.
pub struct Durability {
    files: Arc<Mutex<Results>>,
    /// Why the thread has given up.
    failure: Arc<OnceLock<String>>,
    requests: SyncSender<()>,
    folder: PathBuf,
    /// The files of nodes that have been added, which take turns with the logs.
    added: Sender<SyncedFile>,
    thread: JoinHandle<()>,
}

/// Answers requests until there can be no more. Nodes' logs may be hundreds, so they take turns in
/// the time between requests, and the run does not end for their sake.
fn serve(
    requests: &Receiver<()>,
    files: &Mutex<Results>,
    mut logs: VecDeque<SyncedFile>,
    added: &Receiver<SyncedFile>,
) -> Result<(), Error> {
    let mut logs_left = 0;
    // At the first request, which is for time 0, the logs have hardly begun.
    let mut is_first = true;
    loop {
        let request = match logs_left {
            0 => requests.recv().map_err(TryRecvError::from),
            _ => requests.try_recv(),
        };
        match request {
            Ok(()) => {
                lock(files).sync()?;
                logs.extend(added.try_iter());
                logs_left = if is_first { 0 } else { logs.len() };
                is_first = false;
            }
            Err(TryRecvError::Empty) => {
                _ = logs[0].sync();
                logs.rotate_left(1);
                logs_left -= 1;
            }
            Err(TryRecvError::Disconnected) => return Ok(()),
        }
    }
}

impl Durability {
    /// For the files of a results folder, which must be there, and for each node's log and metrics.
    pub fn start(plan: &Plan, folder: &Folder) -> Result<Self, Error> {
        let names = || plan.scenario.all_nodes().map(|node| &node.name);
        let with_programs = names().filter(|_| plan.has_programs());
        let metrics = with_programs.map(|name| folder.home(name).join(files::READINGS));
        let logs = Vec::from_iter(names().map(|name| folder.log(name)));
        let identity = folder.identity().clone();
        let folder = folder.path();
        let reserve = RESERVE + RESERVE_PER_NODE * logs.len() as u64;
        let reserved = |name| SyncedFile { reserve, ..SyncedFile::new(folder.join(name)) };
        let plain = [files::CAPTURE, files::ARRIVALS, files::RUN].map(|name| folder.join(name));
        let mut files = Vec::from_iter(plain.into_iter().chain(metrics).map(SyncedFile::new));
        files.extend([files::ANSWERS, files::LATENCY, files::RECORDS].map(reserved));
        let results = Results { folder: identity, files };
        for file in results.with_reserves() {
            file.keep_room().map_err(Error::writing(&file.path))?;
        }

        let files = Arc::new(Mutex::new(results));
        let failure = Arc::new(OnceLock::new());
        let (requests, requested) = sync_channel(1);
        let (added, to_add) = channel();
        let work = {
            let files = files.clone();
            let failure = failure.clone();
            let logs = logs.into_iter().map(SyncedFile::new);
            move || {
                emud_host::lower_own_priority();
                lock(&files).folder.sync_names();
                if let Err(error) = serve(&requested, &files, logs.collect(), &to_add) {
                    _ = failure.set(error.to_string());
                }
            }
        };
        let thread = std::thread::Builder::new().name("emud-sync".into()).spawn(work);
        let thread = thread.map_err(Error::trying("start a thread"))?;
        Ok(Self { files, failure, requests, folder: folder.into(), added, thread })
    }

    /// Adds the log and the metrics of a node that was not known at the start.
    pub fn add_node(&self, name: &str) {
        let metrics = Path::new(files::NODES).join(name).join(files::READINGS);
        for path in [self.folder.join(files::log(name)), self.folder.join(metrics)] {
            _ = self.added.send(SyncedFile::new(path));
        }
    }

    /// Has all that is written by now synced, without waiting for that.
    pub fn request(&self) {
        // If a request is waiting already, that one will do.
        _ = self.requests.try_send(());
    }

    /// Whether a file could not be synced, the disk is full, or the folder has been replaced.
    pub fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    /// Syncs and waits. It also gives any earlier failure.
    pub fn sync_now(&self) -> Result<(), Error> {
        let synced = lock(&self.files).sync();
        self.failure.get().map_or(synced, |cause| Err(Error::Broke(cause.clone())))
    }

    /// Gives the room that was kept back to the file system.
    pub fn finish(self) {
        drop(self.requests);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let files = lock(&self.files);
        if files.folder.check().is_ok() {
            files.with_reserves().for_each(SyncedFile::give_up_room);
        }
    }
}

impl SyncedFile {
    fn new(path: PathBuf) -> Self {
        Self { path, reserve: 0, synced: None }
    }

    fn sync(&mut self) -> io::Result<()> {
        // A node may not have come yet, and a program may have put a pipe in its file's place.
        let size = self.path.metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
        if size.is_none() || size == std::mem::replace(&mut self.synced, size) {
            return Ok(());
        }
        // What a program does to its own file is no reason to end the run.
        File::open(&self.path).map_or(Ok(()), |file| file.sync_data())?;
        if self.reserve > 0 { self.keep_room() } else { Ok(()) }
    }

    fn keep_room(&self) -> io::Result<()> {
        let file = File::options().write(true).open(&self.path)?;
        let end = file.metadata()?.len();
        match fallocate(&file, FallocateFlags::FALLOC_FL_KEEP_SIZE, end as _, self.reserve as _) {
            Err(errno @ (Errno::ENOSPC | Errno::EDQUOT)) => Err(errno.into()),
            // Where the file system keeps no room, the last checkpoint still stands.
            _ => Ok(()),
        }
    }

    fn give_up_room(&self) {
        let file = File::options().write(true).open(&self.path);
        _ = file.and_then(|file| file.set_len(file.metadata()?.len()));
    }
}
