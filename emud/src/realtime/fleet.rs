//! The nodes' processes: starting them, hearing from them, and noticing how they end.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use emud_core::wire::GROUP;
use emud_host::{Exit, Hub, INTERFACE, Interrupts, NodeStack, Notice, ProcessId, Program, Veth};
use emud_node::Clock;
use emud_node::control::{Line, Order, Report};
use emud_world::NodeId;
use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};

use super::netem;
use super::stage::Backend;
use crate::AS_NODE;
use crate::folder::Folder;
use crate::plan::Plan;
use crate::status::Error;

/// A node that takes no orders for this long is taken to hang.
const SEND_TIMEOUT: Duration = Duration::from_secs(20);
/// Lines are known to the poller by their node's id. This stands for everything else.
const NOT_A_NODE: u64 = u64::MAX;

/// What a process is to its node.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Protocols,
    Command,
}

/// Something that the run has to know.
pub(super) enum News {
    Report(NodeId, Report),
    Exited(NodeId, Role, Exit),
    Deserted,
    Interrupted,
}

/// How a node's kernel is set up.
pub(super) fn stack_of(plan: &Plan, node: NodeId) -> NodeStack {
    let ordinary = plan.scenario.group_of(node).command.is_some();
    NodeStack { ordinary, group: plan.roster.nodes.contains_key(&node).then_some(GROUP) }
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
}

impl<'a> Fleet<'a> {
    pub(super) fn new(
        hub: Hub,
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
        })
    }

    /// Makes a node's namespace and its log.
    pub(super) fn add(&mut self, id: NodeId, backend: Backend) -> Result<(), Error> {
        let (plan, node) = (self.plan, self.plan.scenario.node(id));
        let veth = plan.site.emulates(node).then(|| Veth {
            addressed: !plan.is_device(node),
            shaping: (backend == Backend::Netem).then(|| netem::shaping(&plan.scenario, id)),
        });
        if plan.runs(id) {
            self.log(id)?;
        }
        self.housed.insert(id);
        Ok(self.hub.add_node(id, stack_of(plan, id), veth)?)
    }

    /// Kills what is left of a node, and gives up its namespace.
    pub(super) fn remove(&mut self, node: NodeId) -> Result<(), Error> {
        let has_command = self.plan.scenario.group_of(node).command.is_some();
        if has_command || self.running().any(|running| running == node) {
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
        Ok(())
    }

    /// Tells a node's processes to stop. Their ending is no fault.
    pub(super) fn dismiss(&mut self, node: NodeId) -> Result<(), Error> {
        self.order(node, &Order::Stop);
        self.leaving.insert(node);
        if self.plan.scenario.group_of(node).command.is_some() {
            self.hear_hub()?;
            self.processes.retain(|_, owner| *owner != (node, Role::Command));
            let protocols = self.processes.iter().find(|(_, (owner, _))| *owner == node);
            self.hub.dismiss(node, protocols.map(|(process, _)| *process))?;
        }
        Ok(())
    }

    /// Whether a node has been switched on, and has not left.
    pub(super) fn is_on(&self, node: NodeId) -> bool {
        !self.primed.contains(&node) && !self.leaving.contains(&node)
    }

    fn log(&self, node: NodeId) -> Result<File, Error> {
        let path = self.folder.log(&self.plan.scenario.node(node).name);
        File::options().create(true).append(true).open(&path).map_err(Error::writing(&path))
    }

    /// Starts the node's protocols, if it has any. They report ready, and wait for `Start`.
    pub(super) fn start_protocols(&mut self, node: NodeId) -> Result<(), Error> {
        let inputs = self.plan.roster.nodes.get(&node).filter(|_| self.plan.runs(node));
        let Some(inputs) = inputs else { return Ok(()) };
        let (ours, theirs) = UnixStream::pair().map_err(Error::trying("make a node's socket"))?;
        ours.set_write_timeout(Some(SEND_TIMEOUT))
            .map_err(Error::trying("set up a node's socket"))?;
        let event = EpollEvent::new(EpollFlags::EPOLLIN, node.0.into());
        self.poller.add(&ours, event).map_err(Error::trying("listen to a node"))?;
        // The name is there for `ps`.
        let program =
            Program::Own(vec![AS_NODE.into(), self.plan.scenario.node(node).name.clone()]);
        let process = self.hub.spawn(node, program, &self.log(node)?, Some(theirs.as_fd()))?;
        drop(theirs);
        self.processes.insert(process, (node, Role::Protocols));
        self.primed.insert(node);
        self.lines.insert(node, Line::new(ours));
        let interfaces = [INTERFACE].into_iter().chain(self.second_interfaces.get(&node).copied());
        let interfaces = interfaces.map(String::from).collect();
        let state = self.folder.state(&self.plan.scenario.node(node).name);
        let state = std::path::absolute(&state).map_err(Error::writing(&state))?.into_os_string();
        self.order(
            node,
            &Order::Configure(Box::new(inputs.clone()), interfaces, state.into_encoded_bytes()),
        );
        Ok(())
    }

    /// Starts the node's command, if it has one.
    pub(super) fn start_command(&mut self, node: NodeId) -> Result<(), Error> {
        let command = self.plan.scenario.group_of(node).command.as_ref();
        let Some(command) = command.filter(|_| self.plan.runs(node)) else { return Ok(()) };
        let name = &self.plan.scenario.node(node).name;
        let program = Program::Foreign {
            arguments: command.arguments.value.clone(),
            directory: command.directory.clone().into(),
            host_name: name.clone(),
        };
        let process =
            self.hub.spawn(node, program, &self.log(node)?, None).map_err(|mut error| {
                error.cause = format!("the command of {name}: {}", error.cause);
                error
            })?;
        self.processes.insert(process, (node, Role::Command));
        Ok(())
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
        self.processes.retain(|_, (owner, _)| *owner != node);
        self.hear_node(node);
        self.lines.remove(&node);
        Ok(())
    }

    /// From now on, however commands end is no news.
    pub(super) fn release_commands(&mut self) -> Result<(), Error> {
        self.hear_hub()?;
        self.processes.retain(|_, (_, role)| *role != Role::Command);
        Ok(())
    }

    /// The nodes whose protocols are running.
    pub(super) fn running(&self) -> impl Iterator<Item = NodeId> {
        self.processes.values().filter(|(_, role)| *role == Role::Protocols).map(|(node, _)| *node)
    }

    /// Waits for news, for at most `patience` rounded down to a millisecond.
    pub(super) fn news(&mut self, patience: Duration) -> Result<Vec<News>, Error> {
        self.hear_hub()?;
        let patience = if self.news.is_empty() { patience } else { Duration::ZERO };
        let mut events = [EpollEvent::empty(); 256];
        let count = match self
            .poller
            .wait(&mut events, EpollTimeout::try_from(patience).unwrap_or(EpollTimeout::MAX))
        {
            Err(Errno::EINTR) => 0,
            outcome => outcome.map_err(Error::trying("wait for the nodes"))?,
        };
        for event in &events[..count] {
            match u32::try_from(event.data()) {
                Ok(node) => self.hear_node(NodeId(node)),
                Err(_) if self.interrupts.take() => self.news.push(News::Interrupted),
                Err(_) => self.hear_hub()?,
            }
        }
        Ok(std::mem::take(&mut self.news))
    }

    fn hear_node(&mut self, node: NodeId) {
        while let Some(line) = self.lines.get_mut(&node) {
            match line.receive() {
                Ok(Some(report)) => self.news.push(News::Report(node, report)),
                Ok(None) => break,
                Err(_) => drop(self.lines.remove(&node)),
            }
        }
    }

    fn hear_hub(&mut self) -> Result<(), Error> {
        while let Some(notice) = self.hub.poll_notice()? {
            match notice {
                Notice::Deserted => self.news.push(News::Deserted),
                Notice::Exited(process, exit) => {
                    if let Some((node, role)) = self.processes.remove(&process) {
                        // Its last words come before the news of its end.
                        self.hear_node(node);
                        let has_left = self.leaving.contains(&node) && exit == Exit::Status(0);
                        self.news.extend((!has_left).then_some(News::Exited(node, role, exit)));
                    }
                }
            }
        }
        Ok(())
    }
}
