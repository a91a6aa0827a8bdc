//! The hub's main loop: it serves the controller, and reaps the run's processes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use emud_world::NodeId;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal, kill, killpg};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;

use super::node::Namespace;
use super::{LOOPBACK, NODE_END, isolation, spawn, veths};
use crate::channel::Channel;
use crate::error::{Attempt, Facility};
use crate::messages::{FromHub, Reply, Request};
use crate::netem::ends;
use crate::netlink::Netlink;
use crate::ring::Watch;
use crate::{
    Drops, Exit, HostError, NodeStack, Notice, ProcessId, Program, Veth, ring, scheduling,
};

/// Every namespace leaves an entry for `/proc/sys/net` in the same hash chain of the kernel's
/// cache, and searching that came to a third of set-up. A fresh mount starts a fresh chain.
const NODES_PER_PROC: usize = 64;

/// Becomes the hub, and serves the controller on standard input until that closes.
///
/// Call it from a process with a single thread.
pub fn serve() -> io::Result<()> {
    let mut channel = Channel(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?));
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
    channel.send(&FromHub::Reply(home.as_ref().map(|_| Reply::Done).map_err(Clone::clone)), &[])?;
    let Ok(home) = home else { return Ok(()) };
    let mut server = Server {
        channel,
        home,
        nodes: BTreeMap::new(),
        started: BTreeSet::new(),
        guarded: Vec::new(),
        terminating: false,
        departed: BTreeSet::new(),
        past_drops: Drops::default(),
        made: 0,
        is_settled: false,
    };
    match server.run() {
        // This is how every run ends.
        Err(error) if super::is_hang_up(&error) => Ok(()),
        outcome => outcome,
    }
}

struct Server {
    channel: Channel,
    /// The hub's own network namespace.
    home: Namespace,
    nodes: BTreeMap<NodeId, Namespace>,
    /// The processes whose end the controller wants to hear of.
    started: BTreeSet<Pid>,
    /// Interfaces of nodes, each with the namespace that it has to go back to.
    guarded: Vec<(NodeId, u32, OwnedFd)>,
    terminating: bool,
    /// The nodes that have been removed, and what they had dropped.
    departed: BTreeSet<NodeId>,
    past_drops: Drops,
    /// How many namespaces there have been.
    made: usize,
    is_settled: bool,
}

impl Server {
    fn run(&mut self) -> io::Result<()> {
        let deaths = SignalFd::with_flags(
            &Signal::SIGCHLD.into(),
            SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC,
        )?;
        loop {
            let mut waited =
                [self.channel.as_fd(), deaths.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
            poll(&mut waited, PollTimeout::NONE)?;
            let [requested, died] = waited.map(|fd| fd.any().unwrap_or(true));
            if requested {
                let (request, descriptors) = self.channel.receive()?;
                let mut opened = None;
                let reply = FromHub::Reply(self.handle(request, descriptors, &mut opened));
                self.channel.send(&reply, opened.as_ref().map(AsFd::as_fd).as_slice())?;
            }
            if died || self.terminating {
                while deaths.read_signal()?.is_some() {}
                self.reap()?;
            }
        }
    }

    fn reap(&mut self) -> io::Result<()> {
        loop {
            let mut status = 0;
            // SAFETY: it only writes `status`. The wrapper in `nix` would lose the id of a process
            // that a real-time signal ended.
            let id = unsafe { libc::waitpid(-1, &raw mut status, libc::WNOHANG) };
            if id < 0 && std::mem::take(&mut self.terminating) {
                return self.channel.send(&FromHub::Notice(Notice::Deserted), &[]);
            } else if id <= 0 {
                return Ok(());
            } else if self.started.remove(&Pid::from_raw(id)) {
                let signalled = libc::WIFSIGNALED(status);
                let exit = if signalled {
                    Exit::Signal(libc::WTERMSIG(status))
                } else {
                    Exit::Status(libc::WEXITSTATUS(status))
                };
                self.channel.send(&FromHub::Notice(Notice::Exited(ProcessId(id), exit)), &[])?;
            }
        }
    }

    fn node(&self, id: NodeId) -> Result<&Namespace, HostError> {
        self.nodes
            .get(&id)
            .ok_or_else(|| HostError { cause: format!("node {id} has no namespace"), remedy: None })
    }

    /// Does something in a node's namespace, and comes home.
    fn inside<T>(&self, id: NodeId, work: impl FnOnce() -> T) -> Result<T, HostError> {
        self.node(id)?.enter()?;
        let outcome = work();
        self.home.enter().map(|()| outcome)
    }

    fn signal(
        &self,
        id: NodeId,
        signal: Signal,
        spared: Option<ProcessId>,
    ) -> Result<(), HostError> {
        spawn::signal_all_in(&self.node(id)?.handle()?, signal, spared.map(|process| process.0))
            .to(Facility::Other, "signal a node's processes")
    }

    fn add_node(
        &mut self,
        id: NodeId,
        stack: NodeStack,
        veth: Option<Veth>,
    ) -> Result<(), HostError> {
        self.made += 1;
        if self.made.is_multiple_of(NODES_PER_PROC) {
            // It only saves time, so a refusal does not matter.
            _ = isolation::mount_kernel_files("proc", "/proc");
        }
        if self.departed.remove(&id) {
            veths::remove(&self.home, id)?;
        }
        let made = Namespace::for_node(id, stack, veth, &self.home);
        self.home.enter()?;
        let made = made?;
        if self.is_settled {
            veths::await_carriers(&self.home, [(&id, &made)].into_iter())?;
        }
        self.nodes.insert(id, made);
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
            Request::NameHosts(names, have_ipv6) => isolation::name_hosts(&names, have_ipv6)?,
            Request::Probe => return veths::probe(&self.home).map(Reply::Probed),
            Request::OpenRing(watch) => {
                *opened =
                    Some(ring::open(watch).to(Facility::PacketSockets, "open a packet socket")?)
            }
            Request::OpenRingIn(id) => {
                let ring = self.inside(id, || ring::open(Watch::Node))?;
                *opened = Some(ring.to(Facility::PacketSockets, "open a packet socket")?);
            }
            Request::OpenUdp(id) => {
                let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
                let udp = self
                    .inside(id, || socket(AddressFamily::Inet, SockType::Datagram, flags, None))?;
                *opened = Some(udp.to(Facility::Other, "open a socket for traffic")?);
            }
            Request::OpenNetlink => {
                let socket = Netlink::open().and_then(|socket| socket.as_fd().try_clone_to_owned());
                *opened = Some(socket.to(Facility::Other, "open a netlink socket")?);
            }
            Request::OpenNamespace(id) => *opened = Some(self.node(id)?.handle()?.into()),
            Request::Guard(id, index) => {
                self.guarded.extend(descriptors.into_iter().map(|home| (id, index, home)))
            }
            Request::OpenProc => {
                *opened = Some(File::open("/proc").to(Facility::Other, "open /proc")?.into())
            }
            Request::AddNode(id, stack, veth) => self.add_node(id, stack, veth)?,
            Request::RemoveNode(id) => {
                self.departed.insert(id);
                veths::add_drops(
                    &BTreeMap::from_iter(self.nodes.remove_entry(&id)),
                    &mut self.past_drops,
                )?;
            }
            Request::Settle(crowd) => {
                veths::await_carriers(&self.home, self.nodes.iter())?;
                self.is_settled = true;
                // What the hub starts from now on inherits its place.
                for process in self.started.iter().copied().chain([Pid::this()]) {
                    scheduling::put_behind(process, crowd);
                }
            }
            Request::Introduce(pairs) => {
                for (learner, other) in pairs {
                    self.node(learner)?.introduce(other)?;
                }
            }
            Request::Spawn(id, program) => {
                if matches!(program, Program::Foreign(_)) {
                    // A node that runs only protocols has had no use for it.
                    _ = self.node(id)?.netlink.set_up(LOOPBACK);
                }
                let spawned = self.inside(id, || spawn::spawn(program, descriptors))?;
                let process = spawned.to(Facility::Other, "start a process")?;
                self.started.insert(process);
                return Ok(Reply::Started(ProcessId(process.as_raw())));
            }
            Request::Kill(id) => self.signal(id, Signal::SIGKILL, None)?,
            Request::Dismiss(id, spared) => self.signal(id, Signal::SIGTERM, spared)?,
            Request::Freeze(id, true) => self.signal(id, Signal::SIGSTOP, None)?,
            Request::Freeze(id, false) => self.signal(id, Signal::SIGCONT, None)?,
            Request::HangUp(ProcessId(id)) if self.started.contains(&Pid::from_raw(id)) => {
                _ = killpg(Pid::from_raw(id), Signal::SIGHUP)
            }
            Request::HangUp(_) => {}
            Request::Reshape(id, shaping) => {
                // It fails if a program has replaced the queue, which the run warns of at its end.
                _ = ends::prepare_node_end(&self.node(id)?.netlink, NODE_END, shaping)
            }
            Request::CountDrops => {
                let mut drops = self.past_drops.clone();
                veths::add_drops(&self.nodes, &mut drops)?;
                return Ok(Reply::Drops(drops));
            }
            Request::Terminate => {
                // From the first process of a PID namespace, this reaches all the others and no more.
                _ = kill(Pid::from_raw(-1), Signal::SIGTERM);
                self.terminating = true;
            }
        }
        Ok(Reply::Done)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        for (node, index, home) in &self.guarded {
            // After an orderly end, the interface has left already.
            _ = self.node(*node).map(|node| node.netlink.send_to(*index, home.as_fd()));
        }
    }
}
