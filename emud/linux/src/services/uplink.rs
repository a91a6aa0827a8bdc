//! The nodes' ways out to the host's networks, each through a `passt` of its own.

mod filter;
mod passt;

use std::collections::BTreeMap;
use std::io::{self, BufReader};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;

use emud_host::Hub;
use emud_host::services::UplinkAddresses;
use emud_runner::Plan;
use emud_runner::status::Error;
use emud_scenario::Network;
use emud_scenario::services::uplink::{ADDRESS, GATEWAY, NAME_SERVER, PREFIX_LENGTH};
use emud_world::NodeId;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{MsgFlags, recv, send};

use self::filter::{Filter, SUBNET};
use self::passt::{FRAME_BYTES, Passt};

const ADDRESSES: UplinkAddresses = UplinkAddresses {
    node: ADDRESS,
    gateway: GATEWAY,
    name_server: NAME_SERVER,
    prefix_length: PREFIX_LENGTH,
};

pub(super) struct Uplinks {
    program: PathBuf,
    filter: Arc<Filter>,
    running: BTreeMap<NodeId, Uplink>,
}

impl Uplinks {
    /// Makes sure that passt works here, if any node needs it.
    pub(super) fn reserve(plan: &Plan) -> Result<Option<Self>, Error> {
        if !plan.own().any(|node| plan.scenario.group_of(node.id).services.uplink.is_some()) {
            return Ok(None);
        }
        let scenario = &plan.scenario;
        let is_used =
            |network: &&Network| scenario.all_interfaces().any(|it| it.network == network.id);
        let networks = Vec::from_iter(scenario.networks.iter().filter(is_used));
        if let Some(Network { subnet, place, .. }) = networks.iter().find(|it| it.overlaps(SUBNET))
        {
            let fault = place.fault(format!("{subnet} overlaps the subnet of uplinks"));
            return Err(fault.help(format!("choose a subnet without {SUBNET}")).into());
        }
        let filter = Arc::new(Filter::new(networks.iter().map(|network| network.subnet)));
        let program = passt::find()?;
        Passt::start(&program, ADDRESSES)?.try_out(ADDRESSES)?;
        Ok(Some(Self { program, filter, running: BTreeMap::new() }))
    }

    /// Gives a node an uplink if it is to have one.
    pub(super) fn attach(&mut self, plan: &Plan, node: NodeId, hub: &mut Hub) -> Result<(), Error> {
        if plan.scenario.group_of(node).services.uplink.is_some() && plan.runs(node) {
            let socket = hub.add_uplink(node, ADDRESSES)?;
            let passt = Passt::start(&self.program, ADDRESSES)?;
            let uplink = Uplink::start(passt, socket, self.filter.clone());
            self.running.insert(node, uplink.map_err(Error::trying("start an uplink"))?);
        }
        Ok(())
    }

    pub(super) fn detach(&mut self, node: NodeId) {
        self.running.remove(&node);
    }

    /// A warning for each whose passt has ended since the last call.
    pub(super) fn take_failed(&mut self, plan: &Plan) -> Vec<String> {
        let mut warnings = Vec::new();
        self.running.retain(|node, uplink| {
            let Some(words) = uplink.passt.last_words() else { return true };
            warnings
                .push(format!("{} has lost its uplink: {words}", plan.scenario.node(*node).name));
            false
        });
        warnings
    }
}

/// A thread for each direction, so that neither waits for the other.
struct Uplink {
    passt: Passt,
    threads: Vec<JoinHandle<io::Result<()>>>,
}

impl Uplink {
    fn start(passt: Passt, socket: OwnedFd, filter: Arc<Filter>) -> io::Result<Self> {
        let socket = Arc::new(socket);
        let mut uplink = Self { passt, threads: Vec::new() };
        let thread = || std::thread::Builder::new().name("emud-uplink".into());
        let stream = uplink.passt.stream.clone();
        let node = socket.clone();
        uplink.threads.push(thread().spawn(move || copy_out(&node, &stream, &filter))?);
        let stream = uplink.passt.stream.clone();
        uplink.threads.push(thread().spawn(move || copy_in(&stream, &socket))?);
        Ok(uplink)
    }
}

impl Drop for Uplink {
    fn drop(&mut self) {
        self.passt.hang_up();
        for thread in self.threads.drain(..) {
            _ = thread.join();
        }
    }
}

fn copy_out(node: &OwnedFd, stream: &UnixStream, filter: &Filter) -> io::Result<()> {
    emud_host::lower_own_priority();
    let mut frame = vec![0; FRAME_BYTES];
    loop {
        match recv(node.as_raw_fd(), &mut frame, MsgFlags::MSG_DONTWAIT) {
            Ok(length) if filter.passes(&frame[..length]) => {
                passt::write(stream, &frame[..length])?
            }
            Ok(_) | Err(Errno::EINTR | Errno::ENETDOWN) => {}
            Err(Errno::EAGAIN) => {
                // Of the stream, only a hang-up is of interest.
                let mut waited = [
                    PollFd::new(node.as_fd(), PollFlags::POLLIN),
                    PollFd::new(stream.as_fd(), PollFlags::empty()),
                ];
                if poll(&mut waited, PollTimeout::NONE).is_ok() && waited[1].any() != Some(false) {
                    return Ok(());
                }
            }
            Err(errno) => return Err(errno.into()),
        }
    }
}

fn copy_in(stream: &UnixStream, node: &OwnedFd) -> io::Result<()> {
    emud_host::lower_own_priority();
    let mut stream = BufReader::with_capacity(FRAME_BYTES, stream);
    let mut buffer = vec![0; FRAME_BYTES];
    loop {
        let frame = passt::read(&mut stream, &mut buffer)?;
        // It is lost if a program has taken the interface down.
        _ = send(node.as_raw_fd(), frame, MsgFlags::empty());
    }
}
