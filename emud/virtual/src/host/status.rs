//! The page that a guest's kernel shares with the host. `kernel/emud.h` has its layout.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;

use nix::unistd::Pid;

const WORD: usize = 8;
const INTERRUPTS: usize = 0;
const FROZEN: usize = WORD;
const PEAK_MEMORY: usize = 2 * WORD;
const REQUESTS: usize = 3 * WORD;
const HOST_PROCESS: usize = 4 * WORD;
const NODE: usize = 5 * WORD;
const PROGRAM: usize = NODE + 72;
const AWAITED: usize = PROGRAM + 16;
const CALLS: usize = AWAITED + 256;
const SYSCALLS: usize = 512;
const SIZE: usize = CALLS + 2 * SYSCALLS * WORD;

pub(super) struct StatusPage(File);

/// The program that has the guest's processor.
pub(super) struct Running {
    /// The host's process that runs it.
    pub(super) process: Pid,
    /// How often any task has asked the kernel for anything but memory.
    pub(super) requests: u64,
    pub(super) node: String,
    pub(super) program: String,
}

fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_ne_bytes(std::array::from_fn(|place| bytes[at + place]))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or_default()).into()
}

impl StatusPage {
    pub(super) fn new(file: File) -> io::Result<Self> {
        file.set_len(SIZE as u64).map(|()| Self(file))
    }

    fn read(&self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.0.read_exact_at(&mut bytes, 0).map(|()| bytes)
    }

    /// Asks the run to stop, as Ctrl-C does.
    pub(super) fn interrupt(&self) -> io::Result<()> {
        let count = word(&self.read(CALLS)?, INTERRUPTS) + 1;
        self.0.write_all_at(&count.to_ne_bytes(), INTERRUPTS as u64)
    }

    /// Has no program run any more.
    pub(super) fn freeze(&self) -> io::Result<()> {
        self.0.write_all_at(&1_u64.to_ne_bytes(), FROZEN as u64)
    }

    /// In bytes.
    pub(super) fn peak_memory(&self) -> io::Result<u64> {
        Ok(word(&self.read(CALLS)?, PEAK_MEMORY))
    }

    /// The host's path of a file that another run has written, while the guest waits for that one.
    pub(super) fn awaited(&self) -> io::Result<Option<String>> {
        Ok(Some(text(&self.read(CALLS)?[AWAITED..])).filter(|path| !path.is_empty()))
    }

    /// There is none while one of emud's own processes runs.
    pub(super) fn running(&self) -> io::Result<Option<Running>> {
        let bytes = self.read(CALLS)?;
        let process = i32::try_from(word(&bytes, HOST_PROCESS)).ok().filter(|id| *id > 0);
        Ok(process.map(|process| Running {
            process: Pid::from_raw(process),
            requests: word(&bytes, REQUESTS),
            node: text(&bytes[NODE..PROGRAM]),
            program: text(&bytes[PROGRAM..AWAITED]),
        }))
    }

    /// How often each system call has been made, by its number: by emud, and by programs.
    pub(super) fn calls(&self) -> io::Result<[Vec<u64>; 2]> {
        let bytes = self.read(SIZE)?;
        let counts =
            |first| (first..first + SYSCALLS).map(|at| word(&bytes, CALLS + at * WORD)).collect();
        Ok([0, SYSCALLS].map(counts))
    }
}

impl AsFd for StatusPage {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
