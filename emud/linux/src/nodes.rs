//! The nodes of a run, and their processes.

mod listening;
mod starting;

use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::AsFd;
use std::sync::mpsc::Sender;

use emud_host::{Exit, Hub, InterfaceState, ProcessId};
use emud_mobility::Trajectory;
use emud_node::Clock;
use emud_node::control::{Line, Order, Report};
use emud_runner::Interrupt;
use emud_runner::Plan;
use emud_runner::folder::Folder;
use emud_runner::status::Error;
use emud_world::{InterfaceId, NodeId, Time};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};

use super::directories::Directories;
use super::interfaces::Interfaces;
use super::services::Services;
use super::traffic_control::TrafficControl;

/// Lines are known to the poller by their node's id. This stands for everything else.
const NOT_A_NODE: u64 = u64::MAX;

/// What a process is to its node.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Protocols,
    /// A user's program: the node's own, or that of a `run` event.
    Program {
        is_own: bool,
        may_fail: bool,
    },
}

/// Something that the run has to know.
pub(super) enum NodeEvent {
    Report(NodeId, Report),
    Exited(NodeId, Role, Exit),
    /// A program has started under this process 1.
    Started(NodeId, ProcessId),
    Interface(InterfaceId, InterfaceState),
    /// No process is left.
    AllExited,
}

pub(super) struct Nodes<'a> {
    pub(super) hub: Hub,
    plan: &'a Plan,
    folder: &'a Folder,
    interrupt: &'a Interrupt,
    poller: Epoll,
    lines: BTreeMap<NodeId, Line>,
    pub(super) interfaces: Interfaces<'a>,
    /// The processes whose end would be news.
    processes: BTreeMap<ProcessId, (NodeId, Role)>,
    events: Vec<NodeEvent>,
    /// Those whose protocols wait for `Start`.
    loaded: BTreeSet<NodeId>,
    /// Those whose protocols have been told to stop, because the node has left.
    leaving: BTreeSet<NodeId>,
    /// Those that an event has removed, each with the time by which its processes have to stop.
    pub(super) deadlines: BTreeMap<NodeId, Time>,
    paused: BTreeSet<NodeId>,
    /// The nodes whose namespaces have been given up, until someone takes the list.
    pub(super) removed: Vec<NodeId>,
    pub(super) directories: Directories<'a>,
    /// The programs of `emud exec`, each with whom to tell of its end.
    execs: BTreeMap<ProcessId, Sender<Exit>>,
    pub(super) traffic: Option<TrafficControl>,
    pub(super) services: Services<'a>,
}

impl<'a> Nodes<'a> {
    pub(super) fn new(
        hub: Hub,
        directories: Directories<'a>,
        services: Services<'a>,
        plan: &'a Plan,
        folder: &'a Folder,
        interrupt: &'a Interrupt,
    ) -> Result<Self, Error> {
        let poller =
            Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC).map_err(Error::trying("make a poller"))?;
        for source in [hub.as_fd(), interrupt.as_fd()] {
            poller
                .add(source, EpollEvent::new(EpollFlags::EPOLLIN, NOT_A_NODE))
                .map_err(Error::trying("use a poller"))?;
        }
        Ok(Self {
            directories,
            hub,
            plan,
            folder,
            interrupt,
            poller,
            lines: BTreeMap::new(),
            interfaces: Interfaces::new(plan),
            processes: BTreeMap::new(),
            events: Vec::new(),
            loaded: BTreeSet::new(),
            leaving: BTreeSet::new(),
            deadlines: BTreeMap::new(),
            paused: BTreeSet::new(),
            removed: Vec::new(),
            execs: BTreeMap::new(),
            traffic: None,
            services,
        })
    }

    /// Makes a node's namespace and its log.
    pub(super) fn add(&mut self, id: NodeId) -> Result<(), Error> {
        let plan = self.plan;
        if plan.runs(id) {
            self.log(id)?;
        }
        self.interfaces.make(id, &mut self.hub)?;
        if let Some(command) = plan.scenario.group_of(id).command.as_ref().filter(|_| plan.runs(id))
        {
            // Beforehand, so that the command starts on time.
            let program = self.directories.program(id, command)?;
            self.isolate(id, &program)?;
        }
        self.traffic.as_ref().map_or(Ok(()), |traffic| traffic.open(id, &mut self.hub))
    }

    /// Gives a node that has all its interfaces its services, and then starts its protocols.
    pub(super) fn finish(&mut self, id: NodeId) -> Result<(), Error> {
        self.services.attach(id, &mut self.hub)?;
        self.start_protocols(id)
    }

    /// Sees whether the kernel takes the `sysctls` of a node that comes later, in a namespace that
    /// is given up again.
    pub(super) fn try_out(&mut self, id: NodeId) -> Result<(), Error> {
        self.interfaces.make(id, &mut self.hub)?;
        self.services.attach(id, &mut self.hub)?;
        self.services.detach(id);
        self.interfaces.remove(id, &mut self.hub)
    }

    /// Kills what is left of a node, and gives up its namespace.
    pub(super) fn remove(&mut self, node: NodeId) -> Result<(), Error> {
        if let Some(traffic) = &self.traffic {
            traffic.close(node);
        }
        if self.directories.exists(node) || self.running().any(|running| running == node) {
            self.kill(node)?;
        }
        self.services.detach(node);
        self.removed.push(node);
        self.interfaces.remove(node, &mut self.hub)
    }

    pub(super) fn has_namespace(&self, node: NodeId) -> bool {
        self.interfaces.is_made(node)
    }

    /// Sets a node's protocols going, after ending whatever an earlier stay has left behind.
    pub(super) fn switch_on(
        &mut self,
        node: NodeId,
        clock: Clock,
        route: Option<Trajectory>,
    ) -> Result<(), Error> {
        if let Some(deadline) = self.deadlines.remove(&node).filter(|it| *it > clock.now()) {
            self.hub.await_end(node, clock.until(deadline))?;
        }
        if self.leaving.contains(&node) && !self.loaded.contains(&node) {
            self.kill(node)?;
        }
        if !self.loaded.contains(&node) {
            self.start_protocols(node)?;
        }
        self.loaded.remove(&node);
        self.leaving.remove(&node);
        if let Some(route) = route {
            self.order(node, &Order::Start(clock, route));
        }
        self.switch_traffic(node, true);
        Ok(())
    }

    fn switch_traffic(&self, node: NodeId, is_on: bool) {
        if let Some(traffic) = &self.traffic {
            traffic.switch(node, is_on);
        }
    }

    pub(super) fn pause(&mut self, node: NodeId) -> Result<(), Error> {
        self.paused.insert(node);
        self.switch_traffic(node, false);
        Ok(self.hub.freeze(node, true)?)
    }

    /// Lets a node go on, if it is paused.
    pub(super) fn resume(&mut self, node: NodeId) -> Result<(), Error> {
        if self.paused.remove(&node) {
            self.order(node, &Order::Thaw);
            self.hub.freeze(node, false)?;
            self.switch_traffic(node, true);
        }
        Ok(())
    }

    /// Tells a node's processes to stop. Their ending is no fault.
    pub(super) fn terminate_node(&mut self, node: NodeId) -> Result<(), Error> {
        self.resume(node)?;
        self.switch_traffic(node, false);
        self.order(node, &Order::Stop);
        self.leaving.insert(node);
        if self.directories.exists(node) {
            self.read_hub()?;
            self.processes.retain(|_, (owner, role)| *owner != node || *role == Role::Protocols);
            let protocols = self.processes.iter().find(|(_, (owner, _))| *owner == node);
            self.hub.terminate_node(node, protocols.map(|(process, _)| *process))?;
        }
        Ok(())
    }

    /// Gives a node's protocols an order. Returns whether they were there to take it.
    pub(super) fn order(&mut self, node: NodeId, order: &Order) -> bool {
        self.lines.get_mut(&node).is_some_and(|line| line.send(order).is_ok())
    }

    /// Tells all protocols to finish, those of paused nodes included.
    pub(super) fn stop_protocols(&mut self) -> Result<(), Error> {
        for node in self.paused.clone() {
            self.resume(node)?;
        }
        for line in self.lines.values_mut() {
            // A node that cannot take it has died, which the hub reports.
            _ = line.send(&Order::Stop);
        }
        Ok(())
    }

    /// Kills all of a node's processes. Their deaths are no news.
    pub(super) fn kill(&mut self, node: NodeId) -> Result<(), Error> {
        self.read_hub()?;
        self.hub.kill(node)?;
        self.paused.remove(&node);
        self.switch_traffic(node, false);
        self.processes.retain(|_, (owner, _)| *owner != node);
        self.read_node(node);
        self.lines.remove(&node);
        Ok(())
    }

    /// From now on, however commands end is no news.
    pub(super) fn release_commands(&mut self) -> Result<(), Error> {
        self.read_hub()?;
        self.processes.retain(|_, (_, role)| *role == Role::Protocols);
        Ok(())
    }

    /// The nodes whose protocols are running.
    pub(super) fn running(&self) -> impl Iterator<Item = NodeId> {
        self.processes.values().filter(|(_, role)| *role == Role::Protocols).map(|(node, _)| *node)
    }
}
