//! The nodes of a run, and what state each is in.

mod listening;
mod starting;

use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::mpsc::Sender;

use emud_core::wire::GROUP;
use emud_host::{Exit, Hub, InterfaceState, Interrupts, NodeStack, ProcessId, Veth};
use emud_mobility::Trajectory;
use emud_node::Clock;
use emud_node::control::{Line, Order, Report};
use emud_world::{BitRate, NodeId};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};

use super::homes::Homes;
use super::netem;
use super::stage::Backend;
use super::traffic::Posts;
use crate::folder::Folder;
use crate::plan::Plan;
use crate::status::Error;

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
pub(super) enum News {
    Report(NodeId, Report),
    Exited(NodeId, Role, Exit),
    /// A program has started under this process 1.
    Started(NodeId, ProcessId),
    Interface(NodeId, InterfaceState),
    Deserted,
    Interrupted,
}

/// How a node's kernel is set up.
pub(super) fn stack_of(plan: &Plan, node: NodeId) -> NodeStack {
    let ordinary = plan.scenario.has_ordinary_stack(node);
    let group = plan.roster.nodes.contains_key(&node).then_some(GROUP);
    NodeStack { ordinary, ipv6: ordinary && plan.scenario.ipv6, group }
}

pub(super) struct Fleet<'a> {
    pub(super) hub: Hub,
    plan: &'a Plan,
    folder: &'a Folder,
    interrupts: &'a Interrupts,
    poller: Epoll,
    lines: BTreeMap<NodeId, Line>,
    /// The gateways' cards.
    pub(super) second_interfaces: BTreeMap<NodeId, &'static str>,
    /// The processes whose end would be news.
    processes: BTreeMap<ProcessId, (NodeId, Role)>,
    news: Vec<News>,
    /// The nodes that have a namespace.
    housed: BTreeSet<NodeId>,
    /// Those whose protocols wait for `Start`.
    primed: BTreeSet<NodeId>,
    /// Those whose protocols have been told to stop, because the node has left.
    leaving: BTreeSet<NodeId>,
    paused: BTreeSet<NodeId>,
    /// The courses that live events have set, which the nodes' inputs know nothing of.
    diversions: BTreeMap<NodeId, Trajectory>,
    /// The rates that events have set.
    rates: BTreeMap<NodeId, BitRate>,
    pub(super) homes: Homes<'a>,
    /// The programs of `emud exec`, each with whom to tell of its end.
    guests: BTreeMap<ProcessId, Sender<Exit>>,
    pub(super) posts: Option<Posts>,
}

impl<'a> Fleet<'a> {
    pub(super) fn new(
        mut hub: Hub,
        plan: &'a Plan,
        folder: &'a Folder,
        interrupts: &'a Interrupts,
    ) -> Result<Self, Error> {
        let poller =
            Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC).map_err(Error::trying("make a poller"))?;
        for source in [hub.as_fd(), interrupts.as_fd()] {
            poller
                .add(source, EpollEvent::new(EpollFlags::EPOLLIN, NOT_A_NODE))
                .map_err(Error::trying("use a poller"))?;
        }
        let (lines, second_interfaces, processes, news, housed, primed, leaving) =
            Default::default();
        let (paused, diversions, rates, guests) = Default::default();
        let homes = Homes::new(plan, folder, &mut hub)?;
        Ok(Self {
            hub,
            plan,
            folder,
            interrupts,
            poller,
            lines,
            second_interfaces,
            processes,
            news,
            housed,
            primed,
            leaving,
            paused,
            diversions,
            rates,
            homes,
            guests,
            posts: None,
        })
    }

    /// Has [`Self::news`] return when `bell` can be read.
    pub(super) fn wake_for(&self, bell: BorrowedFd<'_>) -> Result<(), Error> {
        let event = EpollEvent::new(EpollFlags::EPOLLIN, NOT_A_NODE);
        self.poller.add(bell, event).map_err(Error::trying("use a poller"))
    }

    /// Makes a node's namespace and its log.
    pub(super) fn add(&mut self, id: NodeId, backend: Backend) -> Result<(), Error> {
        let (plan, node) = (self.plan, self.plan.scenario.node(id));
        let veth = plan.site.emulates(node).then(|| Veth {
            addressed: !plan.is_device(node),
            shaping: (backend == Backend::Netem)
                .then(|| netem::shaping(&plan.scenario, id, self.rates.get(&id).copied())),
        });
        if plan.runs(id) {
            self.log(id)?;
        }
        self.housed.insert(id);
        self.hub.add_node(id, stack_of(plan, id), veth)?;
        if let Some(command) = plan.scenario.group_of(id).command.as_ref().filter(|_| plan.runs(id))
        {
            // Beforehand, so that the command starts on time.
            let program = self.homes.program(id, command, &mut self.hub)?;
            self.isolate(id, &program)?;
        }
        self.posts.iter().try_for_each(|posts| posts.open(id, &mut self.hub))
    }

    /// Kills what is left of a node, and gives up its namespace.
    pub(super) fn remove(&mut self, node: NodeId) -> Result<(), Error> {
        self.posts.iter().for_each(|posts| posts.close(node));
        if self.homes.is_furnished(node) || self.running().any(|running| running == node) {
            self.kill(node)?;
        }
        self.housed.remove(&node);
        Ok(self.hub.remove_node(node)?)
    }

    pub(super) fn houses(&self, node: NodeId) -> bool {
        self.housed.contains(&node)
    }

    /// Sets a node's protocols going, after ending whatever an earlier stay has left behind.
    pub(super) fn switch_on(&mut self, node: NodeId, clock: Clock) -> Result<(), Error> {
        if self.leaving.contains(&node) && !self.primed.contains(&node) {
            self.kill(node)?;
        }
        if !self.primed.contains(&node) {
            self.start_protocols(node)?;
        }
        self.primed.remove(&node);
        self.leaving.remove(&node);
        self.order(node, &Order::Start(clock));
        self.set_going(node);
        Ok(())
    }

    /// Brings a node that has been off up to date.
    fn set_going(&mut self, node: NodeId) {
        if let Some(course) = self.diversions.get(&node).cloned() {
            self.order(node, &Order::Divert(course));
        }
        self.posts.iter().for_each(|posts| posts.switch(node, true));
    }

    pub(super) fn pause(&mut self, node: NodeId) -> Result<(), Error> {
        self.paused.insert(node);
        self.posts.iter().for_each(|posts| posts.switch(node, false));
        Ok(self.hub.freeze(node, true)?)
    }

    /// Lets a node go on, if it is paused.
    pub(super) fn resume(&mut self, node: NodeId) -> Result<(), Error> {
        if self.paused.remove(&node) {
            self.order(node, &Order::Thaw);
            self.hub.freeze(node, false)?;
            self.set_going(node);
        }
        Ok(())
    }

    pub(super) fn paused(&self) -> &BTreeSet<NodeId> {
        &self.paused
    }

    pub(super) fn divert(&mut self, node: NodeId, course: Trajectory) {
        self.diversions.insert(node, course.clone());
        if self.is_on(node) {
            self.order(node, &Order::Divert(course));
        }
    }

    /// Gives a node's netem queue another rate.
    pub(super) fn reshape(&mut self, node: NodeId, rate: BitRate) -> Result<(), Error> {
        self.rates.insert(node, rate);
        if self.houses(node) && self.plan.site.emulates(self.plan.scenario.node(node)) {
            self.hub.reshape(node, netem::shaping(&self.plan.scenario, node, Some(rate)))?;
        }
        Ok(())
    }

    /// Tells a node's processes to stop. Their ending is no fault.
    pub(super) fn dismiss(&mut self, node: NodeId) -> Result<(), Error> {
        self.resume(node)?;
        self.posts.iter().for_each(|posts| posts.switch(node, false));
        self.order(node, &Order::Stop);
        self.leaving.insert(node);
        if self.homes.is_furnished(node) {
            self.hear_hub()?;
            self.processes.retain(|_, (owner, role)| *owner != node || *role == Role::Protocols);
            let protocols = self.processes.iter().find(|(_, (owner, _))| *owner == node);
            self.hub.dismiss(node, protocols.map(|(process, _)| *process))?;
        }
        Ok(())
    }

    /// Whether a node has been switched on, and is neither paused nor gone.
    pub(super) fn is_on(&self, node: NodeId) -> bool {
        ![&self.primed, &self.leaving, &self.paused].iter().any(|off| off.contains(&node))
    }

    /// Gives a node's protocols an order. Returns whether they were there to take it.
    pub(super) fn order(&mut self, node: NodeId, order: &Order) -> bool {
        self.lines.get_mut(&node).is_some_and(|line| line.send(order).is_ok())
    }

    pub(super) fn order_all(&mut self, order: &Order) {
        // A node that cannot take it has died, which the hub reports.
        self.lines.values_mut().for_each(|line| _ = line.send(order));
    }

    /// Kills all of a node's processes. Their deaths are no news.
    pub(super) fn kill(&mut self, node: NodeId) -> Result<(), Error> {
        self.hear_hub()?;
        self.hub.kill(node)?;
        self.paused.remove(&node);
        self.posts.iter().for_each(|posts| posts.switch(node, false));
        self.processes.retain(|_, (owner, _)| *owner != node);
        self.hear_node(node);
        self.lines.remove(&node);
        Ok(())
    }

    /// From now on, however commands end is no news.
    pub(super) fn release_commands(&mut self) -> Result<(), Error> {
        self.hear_hub()?;
        self.processes.retain(|_, (_, role)| *role == Role::Protocols);
        Ok(())
    }

    /// The nodes whose protocols are running.
    pub(super) fn running(&self) -> impl Iterator<Item = NodeId> {
        self.processes.values().filter(|(_, role)| *role == Role::Protocols).map(|(node, _)| *node)
    }
}
