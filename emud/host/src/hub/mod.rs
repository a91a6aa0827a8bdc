//! The hub, as the controller sees it. The other files here run inside the hub.

mod drops;
mod init;
mod interface;
mod isolation;
mod logs;
mod node;
mod nodes;
mod processes;
mod server;
pub mod services;
mod spawn;
mod veths;

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use emud_world::{InterfaceId, NodeId, Seed};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::Signal;

pub use isolation::cleanup::give as give_away;
pub use server::serve;
pub(crate) use services::ServiceRequest;

use crate::channel::Channel;
use crate::error::{Attempt, Facility};
use crate::messages::{FromHub, Reply, Request};
use crate::ring::{Ring, RingKind};
use crate::{
    Drops, HostError, Isolation, KernelModule, NetemLinks, NodeStack, Notice, Peer, ProcessId,
    Program, ReceptionTap, Shaping, Tap, UsageMeter, Veth,
};

/// The index of the loopback, in every namespace.
pub(crate) const LOOPBACK: u32 = 1;
/// The index of a node's first veth. Any others follow it.
pub(crate) const NODE_END: u32 = 2;
/// The kernel takes up to a second to notice the carrier of a veth whose ends have the same index.
/// An interface's id is at least its place among its node's, so none has.
const FIRST_HUB_END: u32 = 3;

/// The index, in the hub, of the veth that leads to a node's interface.
pub(crate) fn hub_end(interface: InterfaceId) -> u32 {
    interface.0 + FIRST_HUB_END
}

pub(crate) fn interface_at(hub_end: u32) -> Option<InterfaceId> {
    hub_end.checked_sub(FIRST_HUB_END).map(InterfaceId)
}

/// This very executable, even if its file has been replaced since it started.
fn own_executable() -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("emud");
    command
}

/// A run's namespaces and processes. Dropping it ends them all, and waits until they are gone.
pub struct Hub {
    channel: Channel,
    process: Child,
    /// Notices that came while a reply was awaited.
    notices: VecDeque<Notice>,
}

impl Hub {
    /// Starts the hub, by running this executable with an `argument` that makes it call [`serve`].
    pub fn start(argument: &str) -> Result<Self, HostError> {
        let (ours, theirs) = UnixStream::pair().to(Facility::Other, "make a socket for the hub")?;
        // A process group of its own keeps Ctrl-C away from the run, which the controller ends in order.
        let process = own_executable()
            .arg(argument)
            .process_group(0)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .spawn()
            .to(Facility::Other, "start the hub")?;
        let mut hub = Self { channel: Channel(ours), process, notices: VecDeque::new() };
        hub.reply()?;
        Ok(hub)
    }

    /// Opens the packet socket on all the veths, present and future, none of which has a larger `mtu`.
    pub fn open_tap(&mut self, mtu: u32) -> Result<Tap, HostError> {
        Ok(Tap { ring: self.open_ring(RingKind::Arrivals(mtu.max(crate::MAX_MTU)))? })
    }

    /// Opens a packet socket on what the kernel hands to the nodes.
    pub fn open_reception_tap(&mut self) -> Result<ReceptionTap, HostError> {
        self.open_ring(RingKind::Departures).map(ReceptionTap)
    }

    /// Opens a packet socket inside a node, for a [`crate::NodeTap`].
    pub fn open_node_tap(&mut self, node: NodeId) -> Result<OwnedFd, HostError> {
        self.request_descriptor(Request::OpenRingIn(node))
    }

    /// Opens a UDP socket inside a node. It does not block, and keeps the namespace alive.
    pub fn open_udp(&mut self, node: NodeId) -> Result<OwnedFd, HostError> {
        self.request_descriptor(Request::OpenUdp(node))
    }

    /// Opens the way to the links between nodes that have [`crate::Shaping`].
    pub fn open_netem_links(&mut self, seed: Seed) -> Result<NetemLinks, HostError> {
        Ok(NetemLinks::new(self.request_descriptor(Request::OpenNetlink)?.into(), seed))
    }

    /// Tries the parts of the kernel that backends and cards need, and gives each one's lack.
    pub fn probe(&mut self) -> Result<Vec<(KernelModule, Option<HostError>)>, HostError> {
        match self.request(Request::Probe, &[])?.0 {
            Reply::Probed(found) => Ok(found),
            _ => Err(unexpected_reply()),
        }
    }

    pub(crate) fn open_namespace(&mut self, node: NodeId) -> Result<OwnedFd, HostError> {
        self.request_descriptor(Request::OpenNamespace(node))
    }

    /// Has the hub send a node's interface `home` if the controller dies. The kernel does that
    /// itself for real cards, but destroys a virtual one, such as a VLAN's.
    pub(crate) fn return_on_exit(
        &mut self,
        node: NodeId,
        index: u32,
        home: BorrowedFd<'_>,
    ) -> Result<(), HostError> {
        self.request(Request::ReturnOnExit(node, index), &[home]).map(drop)
    }

    fn open_ring(&mut self, kind: RingKind) -> Result<Ring, HostError> {
        Ring::map(self.request_descriptor(Request::OpenRing(kind))?, kind)
    }

    /// Opens a meter on the run's processes.
    pub fn usage_meter(&mut self) -> Result<UsageMeter, HostError> {
        Ok(UsageMeter { proc: self.request_descriptor(Request::OpenProc)? })
    }

    /// Makes a node's namespace, with its `veths` up.
    pub fn add_node(
        &mut self,
        node: NodeId,
        stack: NodeStack,
        veths: Vec<Veth>,
    ) -> Result<(), HostError> {
        self.request(Request::AddNode(node, stack, veths), &[]).map(drop)
    }

    /// Ends the set-up: waits until every veth passes frames, and puts the nodes behind the relay.
    /// `crowd` is the most nodes that there will be at once.
    pub fn settle(&mut self, crowd: usize) -> Result<(), HostError> {
        self.request(Request::Settle(crowd), &[]).map(drop)
    }

    /// Lets go of a node's namespace, which ends with its last process. Its counters are kept.
    pub fn remove_node(&mut self, node: NodeId) -> Result<(), HostError> {
        self.request(Request::RemoveNode(node), &[]).map(drop)
    }

    /// Tells the first interface of each pair the second's Ethernet address, so that it needs no ARP.
    pub fn add_neighbours(&mut self, pairs: Vec<(InterfaceId, Peer)>) -> Result<(), HostError> {
        self.request(Request::AddNeighbours(pairs), &[]).map(drop)
    }

    /// Takes that back: of the second, or without one, of all.
    pub fn remove_neighbours(
        &mut self,
        pairs: Vec<(InterfaceId, Option<InterfaceId>)>,
    ) -> Result<(), HostError> {
        self.request(Request::RemoveNeighbours(pairs), &[]).map(drop)
    }

    /// Gives a node the PID and IPC namespaces and the `/dev/shm` that users' programs need, unless
    /// it has them, and returns their process 1. They last until the node is killed or dismissed.
    pub fn isolate(&mut self, node: NodeId, isolation: Isolation) -> Result<ProcessId, HostError> {
        self.request_process(Request::Isolate(node, isolation), &[])
    }

    /// Adds lines to the `/etc/hosts` of all nodes that have the [`crate::program::Names`] with this id.
    pub fn add_hosts(&mut self, names: usize, lines: String) -> Result<(), HostError> {
        self.request(Request::AddHosts(names, lines), &[]).map(drop)
    }

    /// Starts a program in a node. `streams` are its standard output, and then any standard input
    /// and any standard error of its own.
    pub fn spawn(
        &mut self,
        node: NodeId,
        program: Program,
        streams: &[BorrowedFd<'_>],
    ) -> Result<ProcessId, HostError> {
        self.request_process(Request::Spawn(node, program), streams)
    }

    /// Waits until the processes in a node have ended, or for so long.
    pub fn await_end(&mut self, node: NodeId, patience: Duration) -> Result<(), HostError> {
        self.request(Request::AwaitEnd(node, patience), &[]).map(drop)
    }

    /// Sends SIGKILL to every process in a node, however it was started.
    pub fn kill(&mut self, node: NodeId) -> Result<(), HostError> {
        self.request(Request::Kill(node), &[]).map(drop)
    }

    /// Freezes every process in a node, or lets them all go on.
    pub fn freeze(&mut self, node: NodeId, frozen: bool) -> Result<(), HostError> {
        self.request(Request::Freeze(node, frozen), &[]).map(drop)
    }

    /// Sends a signal to a program and its group, unless it has ended.
    pub fn signal(&mut self, process: ProcessId, signal: Signal) -> Result<(), HostError> {
        self.request(Request::Signal(process, signal as i32), &[]).map(drop)
    }

    /// Gives an interface's netem queues other rates.
    pub fn reshape(&mut self, interface: InterfaceId, shaping: Shaping) -> Result<(), HostError> {
        self.request(Request::Reshape(interface, shaping), &[]).map(drop)
    }

    /// Sends SIGTERM to every process in a node but one.
    pub fn terminate_node(
        &mut self,
        node: NodeId,
        spared: Option<ProcessId>,
    ) -> Result<(), HostError> {
        self.request(Request::TerminateNode(node, spared), &[]).map(drop)
    }

    /// Reads the counters of the nodes' veths.
    pub fn drops(&mut self) -> Result<Drops, HostError> {
        match self.request(Request::CountDrops, &[])?.0 {
            Reply::Drops(drops) => Ok(drops),
            _ => Err(unexpected_reply()),
        }
    }

    /// Sends SIGTERM to every process. [`Notice::AllExited`] follows when all have gone.
    pub fn terminate(&mut self) -> Result<(), HostError> {
        self.request(Request::Terminate, &[]).map(drop)
    }

    /// The next notice, without waiting. Take them all before waiting on the hub's descriptor.
    pub fn poll_notice(&mut self) -> Result<Option<Notice>, HostError> {
        while self.notices.is_empty() {
            let mut readable = [PollFd::new(self.channel.as_fd(), PollFlags::POLLIN)];
            if poll(&mut readable, PollTimeout::ZERO).to(Facility::Other, "listen to the hub")? == 0
            {
                break;
            }
            if let (FromHub::Notice(notice), _) = self.channel.receive().map_err(channel_error)? {
                self.notices.push_back(notice);
            }
        }
        Ok(self.notices.pop_front())
    }

    fn request(
        &mut self,
        request: Request,
        descriptors: &[BorrowedFd<'_>],
    ) -> Result<(Reply, Vec<OwnedFd>), HostError> {
        self.channel.send(&request, descriptors).map_err(channel_error)?;
        self.reply()
    }

    fn request_process(
        &mut self,
        request: Request,
        descriptors: &[BorrowedFd<'_>],
    ) -> Result<ProcessId, HostError> {
        match self.request(request, descriptors)?.0 {
            Reply::Started(process) => Ok(process),
            _ => Err(unexpected_reply()),
        }
    }

    fn request_descriptor(&mut self, request: Request) -> Result<OwnedFd, HostError> {
        self.request(request, &[])?.1.pop().ok_or_else(unexpected_reply)
    }

    fn reply(&mut self) -> Result<(Reply, Vec<OwnedFd>), HostError> {
        loop {
            match self.channel.receive().map_err(channel_error)? {
                (FromHub::Reply(reply), descriptors) => return Ok((reply?, descriptors)),
                (FromHub::Notice(notice), _) => self.notices.push_back(notice),
            }
        }
    }
}

fn is_hang_up(error: &std::io::Error) -> bool {
    use std::io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    matches!(error.kind(), BrokenPipe | ConnectionReset | UnexpectedEof)
}

fn unexpected_reply() -> HostError {
    channel_error(std::io::ErrorKind::InvalidData.into())
}

fn channel_error(error: std::io::Error) -> HostError {
    if is_hang_up(&error) {
        let remedy = "if nobody killed it, look in `dmesg` for the out-of-memory killer";
        HostError {
            cause: "the process that holds the nodes has ended".into(),
            remedy: Some(remedy.into()),
        }
    } else {
        HostError::from_io(error, "talk to the hub")
    }
}

impl AsFd for Hub {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.channel.as_fd()
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        _ = self.channel.0.shutdown(std::net::Shutdown::Both);
        // The first process of a PID namespace cannot be waited for until all the others are gone.
        _ = self.process.wait();
    }
}
