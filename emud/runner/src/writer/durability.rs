//! Gets a run's files onto the disk as it goes, and keeps room there for its last records.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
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

/// Records that only say how long the run has lasted are synced at every so many requests, since
/// waiting for the disk wakes an idle run most.
const IDLE_REQUESTS: u32 = 5;

struct SyncedFile {
    path: PathBuf,
    reserve: u64,
    /// Its size when it was last synced.
    synced: Option<u64>,
}

/// The files that the figures come from.
struct Results {
    folder: FolderIdentity,
    records: SyncedFile,
    others: Vec<SyncedFile>,
    /// How many requests in a row have left the records unsynced.
    idle_requests: u32,
}

impl Results {
    fn sync(&mut self, has_news: bool) -> Result<(), Error> {
        self.folder.check()?;
        let synced = self.sync_files(has_news);
        // If it was replaced meanwhile, that is why a file is missing.
        self.folder.check().and(synced)
    }

    fn sync_files(&mut self, has_news: bool) -> Result<(), Error> {
        for file in &mut self.others {
            file.sync().map_err(Error::writing(&file.path))?;
        }
        self.idle_requests = if has_news { 0 } else { (self.idle_requests + 1) % IDLE_REQUESTS };
        if self.idle_requests == 0 {
            self.records.sync().map_err(Error::writing(&self.records.path))?;
        }
        Ok(())
    }

    fn with_reserves(&self) -> impl Iterator<Item = &SyncedFile> {
        self.others.iter().chain([&self.records]).filter(|file| file.reserve > 0)
    }
}

/// It has a thread, since a disk may take seconds to sync.
pub struct Durability {
    files: Arc<Mutex<Results>>,
    /// Whether the records have something new that no request has been answered for.
    has_news: Arc<AtomicBool>,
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
    has_news: &AtomicBool,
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
                lock(files).sync(has_news.swap(false, SeqCst))?;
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
        let mut others = vec![reserved(files::ANSWERS), reserved(files::LATENCY)];
        others.extend(plain.into_iter().chain(metrics).map(SyncedFile::new));
        let records = reserved(files::RECORDS);
        let results = Results { folder: identity, records, others, idle_requests: 0 };
        for file in results.with_reserves() {
            file.keep_room().map_err(Error::writing(&file.path))?;
        }

        let files = Arc::new(Mutex::new(results));
        let has_news = Arc::new(AtomicBool::new(false));
        let failure = Arc::new(OnceLock::new());
        let (requests, requested) = sync_channel(1);
        let (added, to_add) = channel();
        let work = {
            let files = files.clone();
            let failure = failure.clone();
            let folder = folder.to_owned();
            let has_news = has_news.clone();
            let logs = logs.into_iter().map(SyncedFile::new);
            move || {
                emud_host::lower_own_priority();
                // The files' names have to be there too. Not every file system can sync a folder.
                _ = File::open(folder).and_then(|folder| folder.sync_all());
                if let Err(error) = serve(&requested, &has_news, &files, logs.collect(), &to_add) {
                    _ = failure.set(error.to_string());
                }
            }
        };
        let thread = std::thread::Builder::new().name("emud-sync".into()).spawn(work);
        let thread = thread.map_err(Error::trying("start a thread"))?;
        Ok(Self { files, has_news, failure, requests, folder: folder.into(), added, thread })
    }

    /// Adds the log and the metrics of a node that was not known at the start.
    pub fn add_node(&self, name: &str) {
        let metrics = Path::new(files::NODES).join(name).join(files::READINGS);
        for path in [self.folder.join(files::log(name)), self.folder.join(metrics)] {
            _ = self.added.send(SyncedFile::new(path));
        }
    }

    /// Has all that is written by now synced, without waiting for that. `has_news` is whether the
    /// records say more since the last request than that time has passed.
    pub fn request(&self, has_news: bool) {
        self.has_news.fetch_or(has_news, SeqCst);
        // If a request is waiting already, that one will do.
        _ = self.requests.try_send(());
    }

    /// Whether a file could not be synced, the disk is full, or the folder has been replaced.
    pub fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    /// Syncs and waits. It also gives any earlier failure.
    pub fn sync_now(&self) -> Result<(), Error> {
        let synced = lock(&self.files).sync(true);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_records_without_news_wait_for_a_later_request() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["records", "metrics"].map(|name| folder.path().join(name));
        let mut results = Results {
            folder: FolderIdentity::of(folder.path()),
            records: SyncedFile::new(paths[0].clone()),
            others: vec![SyncedFile::new(paths[1].clone())],
            idle_requests: 0,
        };
        let mut synced = Vec::new();
        for size in 1..=9 {
            paths.iter().for_each(|path| std::fs::write(path, vec![0; size]).unwrap());
            results.sync([1, 3].contains(&size)).unwrap();
            assert_eq!(results.others[0].synced, Some(size as u64));
            synced.extend(results.records.synced);
        }
        assert_eq!(synced, [1, 1, 3, 3, 3, 3, 3, 8, 8]);
    }
}
