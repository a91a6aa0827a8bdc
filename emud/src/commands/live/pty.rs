//! A terminal for a program in a node, joined to the user's.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::pty::openpty;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::SignalFd;
use nix::sys::termios::{SetArg, Termios, cfmakeraw, tcgetattr, tcsetattr};

/// What a terminal reads as the end of input.
const CTRL_D: u8 = 4;

pub(super) struct Terminal {
    master: File,
    /// The user's settings, to be put back, if standard input is a terminal.
    usual: Option<Termios>,
}

impl Terminal {
    /// Also gives the end that the program gets.
    pub(super) fn open() -> io::Result<(Self, OwnedFd)> {
        let usual = tcgetattr(io::stdin()).ok();
        let pair = openpty(None, usual.as_ref())?;
        fcntl(&pair.master, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        emud_host::copy_window_size(io::stdin().as_fd(), pair.master.as_fd());
        Ok((Self { master: pair.master.into(), usual }, pair.slave))
    }

    /// Passes keys, output and changes of size on, until `news` can be read.
    pub(super) fn relay_until(mut self, news: BorrowedFd<'_>) -> io::Result<()> {
        let signals: SigSet = Signal::SIGWINCH | Signal::SIGINT | Signal::SIGTERM | Signal::SIGHUP;
        signals.thread_block()?;
        let signals = SignalFd::new(&signals)?;
        if let Some(mut raw) = self.usual.clone() {
            cfmakeraw(&mut raw);
            tcsetattr(io::stdin(), SetArg::TCSADRAIN, &raw)?;
        }
        let mut keys = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let mut typed = Vec::new();
        let mut has_keys = true;
        let mut is_open = true;
        loop {
            let wanted = PollFlags::POLLIN
                | if typed.is_empty() { PollFlags::empty() } else { PollFlags::POLLOUT };
            // What is of no interest is replaced, since a hang-up is reported whatever is asked.
            let or_news = |is_wanted, fd| if is_wanted { fd } else { news };
            let mut sources = [
                PollFd::new(news, PollFlags::POLLIN),
                PollFd::new(signals.as_fd(), PollFlags::POLLIN),
                PollFd::new(or_news(has_keys && typed.is_empty(), keys.as_fd()), PollFlags::POLLIN),
                if is_open {
                    PollFd::new(self.master.as_fd(), wanted)
                } else {
                    PollFd::new(news, PollFlags::POLLIN)
                },
            ];
            poll(&mut sources, PollTimeout::NONE)?;
            let [is_over, is_signalled, is_typing, _] =
                sources.map(|source| source.any() == Some(true));
            is_open = is_open && self.show_output(is_over)?;
            if is_over {
                return Ok(());
            }
            match is_signalled.then(|| signals.read_signal()).transpose()?.flatten() {
                Some(signal) if signal.ssi_signo != Signal::SIGWINCH as u32 => {
                    drop(self);
                    std::process::exit(128 + signal.ssi_signo as i32);
                }
                Some(_) => emud_host::copy_window_size(keys.as_fd(), self.master.as_fd()),
                None => {}
            }
            if is_typing {
                let mut piece = [0; 4096];
                let length = keys.read(&mut piece).unwrap_or(0);
                has_keys = length > 0;
                typed.extend(if has_keys { &piece[..length] } else { &[CTRL_D] });
            }
            typed.drain(..self.master.write(&typed).unwrap_or(0));
        }
    }

    /// Returns whether there can be more.
    fn show_output(&mut self, all: bool) -> io::Result<bool> {
        let mut piece = [0; 16 << 10];
        let mut screen = io::stdout();
        // What the program has left behind may write for ever.
        for _ in 0..if all { 64 } else { 1 } {
            match self.master.read(&mut piece) {
                Ok(length @ 1..) => {
                    screen.write_all(&piece[..length]).and_then(|()| screen.flush())?
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Some(usual) = &self.usual {
            _ = tcsetattr(io::stdin(), SetArg::TCSADRAIN, usual);
        }
    }
}
