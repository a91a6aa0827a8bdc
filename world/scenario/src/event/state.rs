//! A node's life cycle, and what else the events so far have switched on or off.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use emud_mobility::proximity::{Pair, pair};
use emud_world::{Fault, NetworkId, NodeId, Time};

use crate::{Action, Scenario, Sides};

/// Where a node is in its life cycle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NodeState {
    /// It is switched on.
    Running,
    /// Its processes are frozen.
    Paused,
    /// It has been killed.
    Killed,
    /// It is not present: by its trace, or because it has been removed or has yet to be added.
    Away,
}

impl NodeState {
    /// As users see it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Killed => "killed",
            Self::Away => "away",
        }
    }
}

impl Action {
    /// The node that it puts into another state, and that state.
    pub fn transition(&self) -> Option<(NodeId, NodeState)> {
        match *self {
            Self::Start(node) | Self::Resume(node) | Self::Add(node, _) | Self::Arrive(node) => {
                Some((node, NodeState::Running))
            }
            Self::Pause(node) => Some((node, NodeState::Paused)),
            Self::Kill(node) => Some((node, NodeState::Killed)),
            Self::Remove(node) | Self::Leave(node) => Some((node, NodeState::Away)),
            _ => None,
        }
    }

    /// Whether it neither reads nor changes a [`RunState`].
    pub(super) fn is_stateless(&self) -> bool {
        matches!(self, Self::Ask { .. } | Self::Link(..) | Self::Medium(..) | Self::Move(..))
    }
}

/// What keeps two nodes apart, wherever they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Barrier {
    /// One of them is in this state, which is not running.
    Node(NodeId, NodeState),
    /// Their link is cut.
    Cut,
    /// They are on different sides of a partition.
    Partition,
}

/// Each node's state, the cuts and the partition, at one time of a run.
#[derive(Debug, Clone)]
pub struct RunState {
    /// In order of id.
    nodes: Vec<NodeState>,
    /// By node, its group; and by group, its networks.
    groups: Arc<Vec<usize>>,
    networks: Arc<BTreeMap<usize, Vec<NetworkId>>>,
    cuts: BTreeSet<(Pair, NetworkId)>,
    partition: Option<Sides>,
}

impl RunState {
    /// Before any event.
    pub fn new(scenario: &Scenario) -> Self {
        let mut state = Self {
            nodes: Vec::new(),
            groups: Arc::default(),
            networks: Arc::default(),
            cuts: BTreeSet::new(),
            partition: None,
        };
        state.admit(scenario, scenario.node_count());
        state
    }

    /// Takes in the scenario's nodes up to a count.
    pub fn admit(&mut self, scenario: &Scenario, count: usize) {
        for node in scenario.all_nodes().take(count).skip(self.nodes.len()) {
            let is_present = node.presence.holds(Time::ZERO);
            self.nodes.push(if is_present { NodeState::Running } else { NodeState::Away });
            Arc::make_mut(&mut self.groups).push(node.group);
            let networks = Arc::make_mut(&mut self.networks).entry(node.group);
            networks.or_insert_with(|| scenario.group(node.group).networks.clone());
        }
    }

    /// How many nodes it knows.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// One node's state. One that it does not know yet is away.
    pub fn node(&self, node: NodeId) -> NodeState {
        self.nodes.get(node.index()).copied().unwrap_or(NodeState::Away)
    }

    /// The pairs that are cut, each with the network.
    pub fn cuts(&self) -> &BTreeSet<(Pair, NetworkId)> {
        &self.cuts
    }

    /// The partition that is in force.
    pub fn partition(&self) -> Option<&Sides> {
        self.partition.as_ref()
    }

    /// What keeps two nodes apart on a network, if anything but distance does.
    pub fn barrier(&self, a: NodeId, b: NodeId, network: NetworkId) -> Option<Barrier> {
        let divides = |sides: &Sides| {
            let side = |node: NodeId| sides.of_member(node, self.groups[node.index()]);
            sides.network.is_none_or(|own| own == network) && side(a) != side(b)
        };
        if let Some(node) = [a, b].into_iter().find(|node| self.node(*node) != NodeState::Running) {
            Some(Barrier::Node(node, self.node(node)))
        } else if self.cuts.contains(&(pair(a, b), network)) {
            Some(Barrier::Cut)
        } else if self.partition.as_ref().is_some_and(divides) {
            Some(Barrier::Partition)
        } else {
            None
        }
    }

    /// Carries out an action.
    pub fn apply(&mut self, action: &Action) {
        if let Some((node, state)) = action.transition() {
            self.nodes[node.index()] = state;
        }
        match action {
            &Action::Cut(a, b, network) => self.cuts.extend(self.links(a, b, network)),
            &Action::Restore(a, b, network) => {
                for link in self.links(a, b, network) {
                    self.cuts.remove(&link);
                }
            }
            Action::Partition(sides) => self.partition = Some(sides.clone()),
            Action::Heal => self.partition = None,
            _ => {}
        }
    }

    /// Those between two nodes: on one network, or on all that both have.
    fn links(&self, a: NodeId, b: NodeId, only: Option<NetworkId>) -> Vec<(Pair, NetworkId)> {
        let [own, theirs] = [a, b].map(|node| &self.networks[&self.groups[node.index()]]);
        let is_meant = |id: &&NetworkId| theirs.contains(id) && only.is_none_or(|it| it == **id);
        own.iter().filter(is_meant).map(|network| (pair(a, b), *network)).collect()
    }

    /// What an action comes to in this state: `start` resumes a paused node.
    pub(super) fn interpret(&self, action: Action) -> Action {
        match action {
            Action::Start(node) if self.node(node) == NodeState::Paused => Action::Resume(node),
            other => other,
        }
    }

    /// Refuses an action that makes no sense in this state. The fault has no place.
    pub(super) fn check(&self, scenario: &Scenario, action: &Action) -> Result<(), Fault> {
        use NodeState::{Away, Killed, Paused, Running};
        let Some(node) = action.subject() else {
            return match *action {
                Action::Restore(a, b, network)
                    if !self.links(a, b, network).iter().any(|it| self.cuts.contains(it)) =>
                {
                    Err(Fault::new("these nodes are not cut at that time"))
                }
                Action::Heal if self.partition.is_none() => {
                    Err(Fault::new("there is no partition at that time")
                        .help("`restore` ends a cut"))
                }
                _ => Ok(()),
            };
        };
        let name = &scenario.node(node).name;
        let cannot_run = |why| Fault::new(format!("nothing can run in `{name}`, which {why}"));
        Err(match (action, self.node(node)) {
            (Action::Add(..) | Action::Ask { .. }, Away) => return Ok(()),
            (Action::Add(..), _) => Fault::new(format!("`{name}` is present already")),
            (_, Away) => Fault::new(format!("`{name}` is not present at that time"))
                .help("it has been removed, or has yet to be added"),
            (Action::Kill(_) | Action::Pause(_), Killed) => {
                Fault::new(format!("`{name}` has been killed already"))
            }
            (Action::Pause(_), Paused) => Fault::new(format!("`{name}` is paused already")),
            (Action::Resume(_), Killed) => {
                Fault::new(format!("`{name}` has been killed")).help("use `start`")
            }
            (Action::Resume(_), Running) => Fault::new(format!("`{name}` is running at that time"))
                .help("`resume` ends a `pause`"),
            (Action::Start(_), Running) => Fault::new(format!("`{name}` is running at that time"))
                .help("to have a node start late, kill it at 0s"),
            (Action::Run(..), Killed) => cannot_run("has been killed by then"),
            (Action::Run(..), Paused) => cannot_run("is paused at that time"),
            _ => return Ok(()),
        })
    }
}
