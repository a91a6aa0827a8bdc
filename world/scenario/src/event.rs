//! Things that happen during a run.

mod entry;
mod live;
mod resolve;
mod state;
mod timeline;
mod written;

use std::collections::BTreeMap;

use emud_mobility::{LinkEdit, Position};
use emud_world::{InterfaceId, NetworkId, NodeId, Point, Speed, Time};

pub(crate) use self::entry::Entry;
pub use self::live::LiveEvent;
pub use self::state::{Barrier, NodeState, RunState};
pub use self::timeline::{Inserted, Timeline};
use crate::{Command, Interface, Located, MediumEdit, Node, Scenario};

/// Something that happens at a set time.
#[derive(Debug, Clone)]
pub struct Event {
    /// When.
    pub at: Time,
    /// What.
    pub action: Action,
}

/// What an event does.
#[derive(Debug, Clone)]
pub enum Action {
    /// Puts a query to a node.
    Ask {
        /// Names the answer. No two asks share it.
        id: String,
        /// The node that asks. It runs the protocol.
        node: NodeId,
        /// The protocol's name.
        protocol: String,
        /// The query, which the protocol checks.
        text: Located<String>,
    },
    /// Two nodes stop hearing each other, wherever they are: on one network, or on all.
    Cut(NodeId, NodeId, Option<NetworkId>),
    /// A cut ends, likewise.
    Restore(NodeId, NodeId, Option<NetworkId>),
    /// Nodes hear only those on their own side. It takes the place of any earlier partition.
    Partition(Sides),
    /// The partition ends.
    Heal,
    /// The link from one interface to another gets new settings, which last through later contacts.
    Link(InterfaceId, InterfaceId, LinkEdit),
    /// What these send gets new settings.
    Medium(Senders, MediumEdit),
    /// A node's processes are killed and its radio falls silent.
    Kill(NodeId),
    /// A killed node's processes start afresh.
    Start(NodeId),
    /// A node's processes are frozen and its radio falls silent.
    Pause(NodeId),
    /// They go on from where they were.
    Resume(NodeId),
    /// A node heads for a place, or jumps there, and stays. Its trajectory has this in it.
    Move(NodeId, Position, Option<Speed>),
    /// A program starts in a node.
    Run(NodeId, Box<Command>),
    /// A node joins the run, at any place that is given, and its processes start afresh.
    Add(NodeId, Option<Position>),
    /// It leaves the run, and its processes are told to stop.
    Remove(NodeId),
    /// A node of a trace appears, and its processes start afresh.
    Arrive(NodeId),
    /// It disappears, and its processes are told to stop.
    Leave(NodeId),
}

/// The interfaces that a `medium` event is for.
#[derive(Debug, Clone)]
pub struct Senders {
    /// The network that they are on.
    pub network: NetworkId,
    /// Their nodes, unless it is for all.
    pub nodes: Option<Vec<NodeId>>,
    /// The group that those are, if one was named. The nodes that are added to it count too.
    pub group: Option<usize>,
}

impl Senders {
    /// Whether an interface is among them.
    pub fn contains(&self, scenario: &Scenario, interface: &Interface) -> bool {
        let is_named = |nodes: &Vec<NodeId>| match self.group {
            Some(group) => scenario.node(interface.node).group == group,
            None => nodes.contains(&interface.node),
        };
        interface.network == self.network && self.nodes.as_ref().is_none_or(is_named)
    }

    /// Each of them.
    pub fn interfaces(&self, scenario: &Scenario) -> Vec<InterfaceId> {
        let on_network = |node| Some(scenario.interface_on(node, self.network)?.id);
        match (self.group, &self.nodes) {
            (Some(group), _) => scenario.members_by_now(group).filter_map(on_network).collect(),
            (_, Some(nodes)) => nodes.iter().copied().filter_map(on_network).collect(),
            _ => scenario.all_nodes().filter_map(|node| on_network(node.id)).collect(),
        }
    }
}

/// The sides of a partition.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sides {
    /// Those of the nodes that were named, from 1.
    named: BTreeMap<NodeId, u32>,
    /// Those of the groups that were named, for the nodes that are added to them later.
    groups: BTreeMap<usize, u32>,
    /// The network that it divides, unless it divides all.
    pub network: Option<NetworkId>,
    /// As they were written.
    words: String,
}

impl Sides {
    /// The side that a node is on. Those that were not named are on side 0.
    pub fn of(&self, node: &Node) -> u32 {
        self.of_member(node.id, node.group)
    }

    fn of_member(&self, node: NodeId, group: usize) -> u32 {
        self.named.get(&node).or_else(|| self.groups.get(&group)).copied().unwrap_or(0)
    }
}

impl Action {
    /// Whether the user wrote it, as opposed to a trace implying it.
    pub fn is_written(&self) -> bool {
        !matches!(self, Self::Arrive(_) | Self::Leave(_))
    }

    /// The node whose processes it concerns, if it concerns any.
    pub fn subject(&self) -> Option<NodeId> {
        match *self {
            Self::Ask { node, .. }
            | Self::Kill(node)
            | Self::Start(node)
            | Self::Pause(node)
            | Self::Resume(node)
            | Self::Run(node, _)
            | Self::Add(node, _)
            | Self::Remove(node)
            | Self::Arrive(node)
            | Self::Leave(node) => Some(node),
            Self::Cut(..) | Self::Restore(..) | Self::Partition(_) | Self::Heal => None,
            Self::Link(..) | Self::Medium(..) | Self::Move(..) => None,
        }
    }

    /// The action in a few words, for people.
    pub fn describe(&self, scenario: &Scenario) -> String {
        let name = |id: &NodeId| &scenario.node(*id).name;
        // Where there is only one network, it goes without saying.
        let on =
            |network: Option<NetworkId>| match network.filter(|_| scenario.has_named_networks()) {
                Some(network) => format!(" on {}", scenario.networks[network.index()].name),
                None => String::new(),
            };
        match self {
            Self::Ask { id, node, .. } => format!("{} asks {id}", name(node)),
            Self::Cut(a, b, network) => format!("cut {} and {}{}", name(a), name(b), on(*network)),
            Self::Restore(a, b, network) => {
                format!("restore {} and {}{}", name(a), name(b), on(*network))
            }
            Self::Partition(sides) => format!("partition {}{}", sides.words, on(sides.network)),
            Self::Heal => "heal".into(),
            &Self::Link(from, to, LinkEdit { delay, jitter, loss, rate, .. }) => {
                let rate = rate.map(crate::Rate::Fixed);
                let edit = MediumEdit { delay, jitter, loss, rate, ..MediumEdit::default() };
                let [from, to] = [from, to].map(|end| scenario.interface(end));
                format!(
                    "{} to {}{}: {edit}",
                    name(&from.node),
                    name(&to.node),
                    on(Some(from.network))
                )
            }
            Self::Medium(Senders { network, nodes, group }, edit) => {
                let whose = match (nodes.as_deref(), group) {
                    (_, Some(group)) => format!(" of {}", *scenario.group(*group).name),
                    (Some([node]), _) => format!(" of {}", name(node)),
                    _ => String::new(),
                };
                format!("medium{whose}{}: {edit}", on(Some(*network)))
            }
            Self::Kill(node) => format!("kill {}", name(node)),
            Self::Start(node) => format!("start {}", name(node)),
            Self::Pause(node) => format!("pause {}", name(node)),
            Self::Resume(node) => format!("resume {}", name(node)),
            Self::Move(node, Position { point: Point { x, y }, height }, speed) => {
                let z = height.map(|z| format!(", {z:.0}")).unwrap_or_default();
                let speed = speed.map(|speed| format!(" at {speed}")).unwrap_or_default();
                format!("move {} to [{x:.0}, {y:.0}{z}]{speed}", name(node))
            }
            Self::Run(node, command) => format!("{} runs {command}", name(node)),
            Self::Add(node, _) => format!("add {}", name(node)),
            Self::Remove(node) => format!("remove {}", name(node)),
            Self::Arrive(node) => format!("{} arrives", name(node)),
            Self::Leave(node) => format!("{} leaves", name(node)),
        }
    }
}
