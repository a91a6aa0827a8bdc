//! What became of the scenario's `traffic`, beside what the medium would have allowed.

mod timing;

use std::time::Duration;

use emud_world::{NodeId, Time};
use serde::{Deserialize, Serialize};

pub use self::timing::Durations;
use crate::grid::{Grid, GridChange};
use crate::records::Changes;

const MOST_FLOW_CELLS: usize = 1 << 17;
const MOST_NODE_CELLS: usize = 1 << 18;

/// Why a datagram was lost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    /// No chain of links led to its receiver.
    NoPath,
    /// There was one, but a node had no route, or one to a neighbour that it no longer reached.
    NoRoute,
    /// It came to a node for the second time.
    Loop,
    /// A queue had no room for it, or still held it at the end.
    Queue,
    /// A link lost it, or it collided.
    Air,
    /// It went into a tunnel, in which it cannot be followed.
    Untraced,
}

impl Loss {
    /// In order of number.
    pub const ALL: [Self; 6] =
        [Self::NoPath, Self::NoRoute, Self::Loop, Self::Queue, Self::Air, Self::Untraced];

    /// The last part of its metric's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::NoPath => "no_path",
            Self::NoRoute => "no_route",
            Self::Loop => "loop",
            Self::Queue => "queue",
            Self::Air => "air",
            Self::Untraced => "untraced",
        }
    }

    pub(crate) fn metric(self) -> String {
        format!("traffic.lost.{}", self.name())
    }
}

/// What is summed over time for a flow, by when its datagrams were sent.
#[derive(Debug, Clone, Copy)]
pub enum FlowSum {
    /// Datagrams.
    Sent,
    /// Those that arrived. For TCP, the bytes that were acknowledged.
    Delivered,
    /// Their latencies, in nanoseconds.
    Latency,
    /// Those for which there was a path.
    Reachable,
    /// Those that were lost in one way.
    Lost(Loss),
}

impl FlowSum {
    pub(crate) const COUNT: usize = 4 + Loss::ALL.len();

    /// Its column, among those of all flows.
    #[inline]
    pub(crate) fn column(self, flow: usize) -> usize {
        let offset = match self {
            Self::Sent => 0,
            Self::Delivered => 1,
            Self::Latency => 2,
            Self::Reachable => 3,
            Self::Lost(loss) => 4 + loss as usize,
        };
        flow * Self::COUNT + offset
    }
}

/// How long a flow's datagrams or transfers took.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timing {
    /// The median.
    pub p50: Duration,
    /// The 99th percentile.
    pub p99: Duration,
    /// The differences between the latencies of successive arrivals, added up.
    pub variation: Duration,
    /// How many such differences there are.
    pub differences: u64,
}

/// Sums over those of a flow's datagrams whose fate is known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Judged {
    /// How many they are.
    pub sent: u64,
    /// Those that were sent while there was a path.
    pub reachable: u64,
    /// Those of them that arrived.
    pub delivered_when_reachable: u64,
    /// Those that arrived, and were seen all the way.
    pub traced: u64,
    /// Those that arrived, and were not.
    pub untraced: u64,
    /// The links that the traced ones crossed.
    pub hops: u64,
    /// How many of the traced ones had a path.
    pub stretched: u64,
    /// Their hops over the fewest that there were, added up.
    pub stretch: f64,
    /// Its outages.
    pub outages: u64,
    /// The longest recovery from one.
    pub longest_recovery: Duration,
}

/// A time in which a flow's datagrams were due, and none arrived.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outage {
    /// Its flow's place in the scenario.
    pub flow: u32,
    /// When the first was sent.
    pub start: Time,
    /// For how much of it there was a path.
    pub recovery: Duration,
}

/// It is empty without `traffic`, and in results from before datagrams were followed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Fates {
    /// By flow, unless nothing has arrived.
    pub timings: Vec<Option<Timing>>,
    /// By flow, if it is of requests and any has been answered.
    pub round_trips: Vec<Option<Timing>>,
    /// By flow. It is empty where the true links are not known, as in a field test.
    pub judged: Vec<Judged>,
    /// The first outages to end.
    pub outages: Vec<Outage>,
    /// The median of the recovery from every outage.
    pub median_recovery: Option<Duration>,
    /// The figures hold for the datagrams that were sent before this time.
    pub until: Time,
    /// The sums of all datagrams to one receiver, as of one flow.
    pub(crate) all: Grid,
    pub(crate) by_flow: Grid,
    /// For each node, the datagrams that were lost at it or on their way from it.
    pub(crate) by_node: Grid,
}

/// What leads from earlier [`Fates`] to later ones.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FatesChange {
    timings: Changes<Option<Timing>>,
    round_trips: Changes<Option<Timing>>,
    judged: Changes<Judged>,
    outages: Changes<Outage>,
    median_recovery: Option<Duration>,
    until: Time,
    grids: [GridChange; 3],
}

impl Fates {
    /// Before any is sent. Without `nodes`, none will be judged.
    pub fn new(flows: usize, nodes: Option<usize>) -> Self {
        Self {
            timings: vec![None; flows],
            round_trips: vec![None; flows],
            judged: vec![Judged::default(); nodes.map_or(0, |_| flows)],
            all: Grid::new(FlowSum::COUNT, usize::MAX),
            by_flow: Grid::new(flows * FlowSum::COUNT, MOST_FLOW_CELLS),
            by_node: Grid::new(nodes.unwrap_or(0) * Loss::ALL.len(), MOST_NODE_CELLS),
            ..Self::default()
        }
    }

    /// Makes room for the losses at so many nodes.
    pub fn admit(&mut self, nodes: usize) {
        self.by_node.widen(nodes * Loss::ALL.len(), MOST_NODE_CELLS);
    }

    /// Adds to a sum of a flow of datagrams to one receiver, and so to the run's.
    #[inline]
    pub fn add(&mut self, sent: Time, flow: usize, sum: FlowSum, amount: u64) {
        add(&mut self.all, sent, sum.column(0), amount);
        self.add_to_flow(sent, flow, sum, amount);
    }

    /// Adds to a sum of a flow alone.
    #[inline]
    pub fn add_to_flow(&mut self, sent: Time, flow: usize, sum: FlowSum, amount: u64) {
        add(&mut self.by_flow, sent, sum.column(flow), amount);
    }

    /// Counts a datagram that got as far as `node`.
    pub fn add_loss(&mut self, sent: Time, flow: usize, node: NodeId, loss: Loss) {
        self.add(sent, flow, FlowSum::Lost(loss), 1);
        add(&mut self.by_node, sent, node_column(node, loss), 1);
    }

    /// Takes that back, since it has been seen again.
    pub fn withdraw_loss(&mut self, sent: Time, flow: usize, node: NodeId, loss: Loss) {
        let sum = FlowSum::Lost(loss);
        let cells = [
            (&mut self.all, sum.column(0)),
            (&mut self.by_flow, sum.column(flow)),
            (&mut self.by_node, node_column(node, loss)),
        ];
        for (grid, column) in cells {
            if let Some(count) = grid.row_at(sent).get_mut(column) {
                *count = count.saturating_sub(1);
            }
        }
    }

    /// What has changed since they were `earlier`.
    pub fn since(&self, earlier: &Self) -> FatesChange {
        FatesChange {
            timings: Changes::between(&earlier.timings, &self.timings),
            round_trips: Changes::between(&earlier.round_trips, &self.round_trips),
            judged: Changes::between(&earlier.judged, &self.judged),
            outages: Changes::between(&earlier.outages, &self.outages),
            median_recovery: self.median_recovery,
            until: self.until,
            grids: [
                self.all.since(&earlier.all),
                self.by_flow.since(&earlier.by_flow),
                self.by_node.since(&earlier.by_node),
            ],
        }
    }

    pub(crate) fn apply(&mut self, change: FatesChange) {
        change.timings.apply(&mut self.timings);
        change.round_trips.apply(&mut self.round_trips);
        change.judged.apply(&mut self.judged);
        change.outages.apply(&mut self.outages);
        self.median_recovery = change.median_recovery;
        self.until = change.until;
        let [all, by_flow, by_node] = change.grids;
        self.all.apply(all);
        self.by_flow.apply(by_flow);
        self.by_node.apply(by_node);
    }
}

impl Judged {
    /// Whether its frames hide what they carry.
    pub fn is_tunnelled(&self) -> bool {
        self.untraced > self.traced
    }
}

pub(crate) fn node_column(node: NodeId, loss: Loss) -> usize {
    node.index() * Loss::ALL.len() + loss as usize
}

#[inline]
fn add(grid: &mut Grid, time: Time, column: usize, amount: u64) {
    if let Some(sum) = grid.row_at(time).get_mut(column) {
        *sum = sum.saturating_add(amount);
    }
}
