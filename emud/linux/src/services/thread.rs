//! A thread that serves sockets, and that the run's thread tells of nodes without waiting for it.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use emud_host::Wakeup;
use emud_runner::status::Error;
use nix::poll::{PollFd, PollFlags, ppoll};

/// How long it rests when the host is out of something, in place of trying again at once.
const REST: Duration = Duration::from_millis(20);

/// Dropping it ends the thread, and waits.
pub(super) struct ServiceThread<M> {
    running: Option<(Sender<M>, JoinHandle<()>)>,
    wakeup: Wakeup,
}

/// The thread's own end.
pub(super) struct Inbox<M> {
    messages: Receiver<M>,
    wakeup: Wakeup,
}

impl<M: Send + 'static> ServiceThread<M> {
    pub(super) fn start(
        name: &str,
        work: impl FnOnce(Inbox<M>) + Send + 'static,
    ) -> Result<Self, Error> {
        let wakeup = Wakeup::new()?;
        let (sender, messages) = channel();
        let inbox = Inbox { messages, wakeup: wakeup.clone() };
        let thread = std::thread::Builder::new().name(name.into()).spawn(|| work(inbox));
        let thread = thread.map_err(Error::trying("start a thread"))?;
        Ok(Self { running: Some((sender, thread)), wakeup })
    }

    pub(super) fn send(&self, message: M) {
        if let Some((sender, _)) = &self.running {
            _ = sender.send(message);
            self.wakeup.wake();
        }
    }
}

impl<M> Drop for ServiceThread<M> {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.running.take() {
            drop(sender);
            self.wakeup.wake();
            _ = thread.join();
        }
    }
}

impl<M> Inbox<M> {
    /// The messages that have come, unless the thread is to end.
    pub(super) fn take(&self) -> Option<Vec<M>> {
        self.wakeup.acknowledge();
        let mut messages = Vec::new();
        loop {
            match self.messages.try_recv() {
                Ok(message) => messages.push(message),
                Err(TryRecvError::Empty) => return Some(messages),
                Err(TryRecvError::Disconnected) => return None,
            }
        }
    }

    /// Waits for a message, or for what is asked of a socket. Says of each whether it has news.
    pub(super) fn wait<'a>(
        &'a self,
        sockets: Vec<(BorrowedFd<'a>, PollFlags)>,
        patience: Option<Duration>,
    ) -> std::vec::IntoIter<bool> {
        // The kernel would report a hang-up even of a socket of which nothing is asked, without end.
        let idle = self.wakeup.as_fd();
        let asked = sockets.into_iter().map(|(socket, flags)| {
            PollFd::new(if flags.is_empty() { idle } else { socket }, flags)
        });
        let mut polled = Vec::from_iter(asked);
        polled.push(PollFd::new(idle, PollFlags::POLLIN));
        if ppoll(&mut polled, patience.map(Into::into), None).is_err() {
            std::thread::sleep(REST);
        }
        polled.pop();
        Vec::from_iter(polled.iter().map(|socket| socket.any().unwrap_or(true))).into_iter()
    }
}

/// Whether a socket that does not block is only to be tried again later.
pub(super) fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted)
}

/// The next client, set up not to block. Without descriptors to spare, it stays in the backlog.
pub(super) fn accept(listener: &TcpListener) -> Option<TcpStream> {
    match listener.accept() {
        Ok((stream, _)) => {
            stream.set_nonblocking(true).and_then(|()| stream.set_nodelay(true)).ok()?;
            Some(stream)
        }
        Err(error) => {
            if !is_transient(&error) {
                std::thread::sleep(REST);
            }
            None
        }
    }
}
