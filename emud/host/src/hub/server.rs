//! The hub's main loop: it serves the controller, and tells it what has become of the nodes.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use emud_world::NodeId;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;

use super::node::Namespace;
use super::nodes::Nodes;
use super::processes::Processes;
use super::{LOOPBACK, isolation, services, spawn, veths};
use crate::channel::Channel;
use crate::error::{Attempt, Facility};
use crate::messages::{FromHub, Reply, Request};
use crate::netlink::Netlink;
use crate::ring::RingKind;
use crate::{HostError, ProcessId, ring};

/// A killed process that is stuck in the kernel must not hold up the whole run.
const KILL_PATIENCE: Duration = Duration::from_secs(2);

/// Becomes the hub, and serves the controller on standard input until that closes.
///
/// Call it from a process with a single thread.
pub fn serve() -> io::Result<()> {
    let mut channel = Channel::on_stdin()?;
    // Only the controller's end may keep the socket open, or it would miss the hub's death.
    nix::unistd::dup2_stdin(File::open("/dev/null")?)?;
    nix::sys::prctl::set_name(c"emud-hub")?;
    SigSet::from(Signal::SIGCHLD).thread_set_mask()?;
    let home = match isolation::enter() {
        Ok(Some(hub)) => {
            drop(channel);
            return Ok(waitpid(hub, None).map(drop)?);
        }
        Ok(None) => Namespace::current(&[], false),
        Err(error) => Err(error),
    };
    let reply = match &home {
        Ok(_) => Ok(Reply::Done),
        Err(error) => Err(error.clone()),
    };
    channel.send(&FromHub::Reply(reply), &[])?;
    let Ok(home) = home else { return Ok(()) };
    let mut server = Server {
        channel,
        nodes: Nodes::new(home),
        processes: Processes::new()?,
        borrowed: Vec::new(),
    };
    match server.run() {
        // This is how every run ends.
        Err(error) if super::is_hang_up(&error) => Ok(()),
        outcome => outcome,
    }
}

struct Server {
    channel: Channel,
    nodes: Nodes,
    processes: Processes,
    /// Interfaces of nodes, each with the namespace that it has to go back to.
    borrowed: Vec<(NodeId, u32, OwnedFd)>,
}

impl Server {
    fn run(&mut self) -> io::Result<()> {
        let deaths = SignalFd::with_flags(
            &Signal::SIGCHLD.into(),
            SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC,
        )?;
        loop {
            let sources = [self.channel.as_fd(), deaths.as_fd(), self.processes.logs.as_fd()];
            let sources = sources.into_iter().chain(self.nodes.changes());
            let mut waited = Vec::from_iter(sources.map(|fd| PollFd::new(fd, PollFlags::POLLIN)));
            poll(&mut waited, PollTimeout::NONE)?;
            let [requested, died, printed, changed] =
                std::array::from_fn(|at| waited.get(at).is_some_and(|fd| fd.any().unwrap_or(true)));
            if changed {
                self.nodes.take_changes().map_err(io::Error::other)?;
            }
            if printed {
                self.processes.logs.copy()?;
            }
            if requested {
                let (request, descriptors) = self.channel.receive()?;
                let mut opened = None;
                let reply = FromHub::Reply(self.handle(request, descriptors, &mut opened));
                self.channel.send(&reply, opened.as_ref().map(AsFd::as_fd).as_slice())?;
            }
            let mut notices = std::mem::take(&mut self.nodes.notices);
            if died || self.processes.are_terminating {
                while deaths.read_signal()?.is_some() {}
                notices.extend(self.processes.reap()?);
            }
            for notice in notices {
                self.channel.send(&FromHub::Notice(notice), &[])?;
            }
        }
    }

    fn signal(
        &self,
        id: NodeId,
        signal: impl Into<Option<Signal>>,
        spared: Option<ProcessId>,
    ) -> Result<BTreeSet<Pid>, HostError> {
        spawn::signal_all_in(
            &self.nodes.get(id)?.handle()?,
            signal.into(),
            spared.map(|process| process.0),
        )
        .to(Facility::Other, "signal a node's processes")
    }

    fn await_ending(&mut self, id: NodeId, patience: Duration) -> Result<(), HostError> {
        let ended = self.processes.await_ending(id, patience);
        self.nodes.notices.extend(ended.to(Facility::Other, "wait for a node's processes")?);
        Ok(())
    }

    /// Between requests the hub is always at home.
    fn handle(
        &mut self,
        request: Request,
        descriptors: Vec<OwnedFd>,
        opened: &mut Option<OwnedFd>,
    ) -> Result<Reply, HostError> {
        match request {
            Request::Probe => return veths::probe(&self.nodes.home).map(Reply::Probed),
            Request::OpenRing(kind) => {
                *opened =
                    Some(ring::open(kind).to(Facility::PacketSockets, "open a packet socket")?)
            }
            Request::OpenRingIn(id) => {
                let ring = self.nodes.inside(id, || ring::open(RingKind::Node))?;
                *opened = Some(ring.to(Facility::PacketSockets, "open a packet socket")?);
            }
            Request::OpenUdp(id) => {
                let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
                let udp = self
                    .nodes
                    .inside(id, || socket(AddressFamily::Inet, SockType::Datagram, flags, None))?;
                *opened = Some(udp.to(Facility::Other, "open a socket for traffic")?);
            }
            Request::OpenNetlink => {
                let socket = Netlink::open().and_then(|socket| socket.as_fd().try_clone_to_owned());
                *opened = Some(socket.to(Facility::Other, "open a netlink socket")?);
            }
            Request::OpenNamespace(id) => *opened = Some(self.nodes.get(id)?.handle()?.into()),
            Request::ReturnOnExit(id, index) => {
                self.borrowed.extend(descriptors.into_iter().map(|home| (id, index, home)))
            }
            Request::OpenProc => {
                *opened = Some(File::open("/proc").to(Facility::Other, "open /proc")?.into())
            }
            Request::AddNode(id, stack, veths) => self.nodes.add(id, stack, veths)?,
            Request::RemoveNode(id) => self.nodes.remove(id)?,
            Request::Settle(crowd) => {
                self.nodes.settle()?;
                self.processes.lower_priority(crowd);
            }
            Request::AddNeighbours(pairs) => {
                for (owner, other) in pairs {
                    self.nodes.add_neighbour(owner, other)?;
                }
            }
            Request::RemoveNeighbours(pairs) => {
                for (owner, other) in pairs {
                    self.nodes.remove_neighbour(owner, other);
                }
            }
            Request::Service(id, request) => {
                *opened = services::serve(&self.nodes, id, request, descriptors)?
            }
            Request::TrySysctls(stack, veths, settings) => {
                services::try_sysctls(&self.nodes.home, stack, veths, &settings)?
            }
            Request::Isolate(id, isolation) => {
                self.await_ending(id, KILL_PATIENCE)?;
                // A node that runs only protocols has had no use for it.
                _ = self.nodes.get(id)?.netlink.set_up(LOOPBACK);
                self.nodes.watch(id)?;
                let init = self.nodes.inside(id, || self.processes.isolate(id, &isolation))?;
                let step = "give a node's programs their namespaces";
                return init.to(Facility::Namespaces, step).map(Reply::Started);
            }
            Request::AddHosts(names, lines) => self
                .processes
                .shared
                .add_hosts(names, &lines)
                .to(Facility::Other, "add a host name")?,
            Request::Spawn(id, program) => {
                self.await_ending(id, KILL_PATIENCE)?;
                let spawn = || self.processes.spawn(id, program, descriptors);
                let process = self.nodes.inside(id, spawn)?;
                return process.to(Facility::Other, "start a process").map(Reply::Started);
            }
            Request::Kill(id) => {
                self.processes.retire(id);
                let killed = self.signal(id, Signal::SIGKILL, None)?;
                self.processes.note_ending(id, killed);
            }
            Request::AwaitEnd(id, patience) => {
                let remaining = self.signal(id, None, None)?;
                self.processes.note_ending(id, remaining);
                self.await_ending(id, patience)?;
            }
            Request::TerminateNode(id, spared) => {
                self.processes.retire(id);
                self.signal(id, Signal::SIGTERM, spared)?;
            }
            Request::Freeze(id, true) => _ = self.signal(id, Signal::SIGSTOP, None)?,
            Request::Freeze(id, false) => _ = self.signal(id, Signal::SIGCONT, None)?,
            Request::Signal(process, number) => self.processes.signal(process, number),
            Request::Reshape(id, shaping) => self.nodes.reshape(id, shaping)?,
            Request::CountDrops => return self.nodes.drops().map(Reply::Drops),
            Request::Terminate => self.processes.terminate(),
        }
        Ok(Reply::Done)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        for (node, index, home) in &self.borrowed {
            // After an orderly end, the interface has left already.
            if let Ok(node) = self.nodes.get(*node) {
                _ = node.netlink.move_link(*index, home.as_fd());
            }
        }
    }
}
