//! A trace while it is being read.

mod finish;
mod remarks;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use emud_world::{DayOrder, Fault, NetworkId, NodeId, Numbers, Time, cite, composed};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::remarks::Remarks;
use super::axes::Axes;
use super::clock::{Clock, Orders};
use super::table::Layout;
use super::{Coordinates, Options, heights, ns2};
use crate::{Link, LinkEdit, Position, Stay, Waypoint};

/// A run takes fewer, but may take them from a trace that has this many.
const MAX_NODES: usize = 1_000_000;
/// Positions and links together. They are held in memory, at about 30 bytes each.
const MAX_POINTS: usize = 100_000_000;
const MAX_ID: usize = 1024;
/// How long a contact lasts that begins and ends at once.
const BRIEF: Duration = Duration::from_secs(1);

/// What the readers have found so far.
pub(super) struct Draft<'a> {
    pub(super) options: &'a Options,
    pub(super) clock: Clock,
    pub(super) is_folder: bool,
    /// ns-2's orders by node, which can be carried out only once all are known.
    pub(super) scripts: ns2::Scripts,
    /// The times at which every node that is present has a position.
    pub(super) roll_calls: Vec<Time>,
    /// The stays that a file spells out, by node and a name for each.
    pub(super) stays: BTreeMap<(NodeId, String), Stay>,
    /// What the first table without a header was taken for, which the others then are too.
    pub(super) guess: Option<Layout>,
    /// The folder of the file that each node is named after.
    pub(super) namesakes: BTreeMap<String, PathBuf>,
    pub(super) remarks: Remarks,
    /// Whether the file says that it starts again after its end.
    pub(super) repeats: bool,
    /// By ids in their composed form.
    tracks: IndexMap<String, Vec<Waypoint>, FxBuildHasher>,
    /// The places of those ids that the file also has in another form.
    spellings: FxHashMap<String, usize>,
    latest: NodeId,
    links: Vec<Link>,
    /// Each pair's ups and downs, with `true` for a down so that it sorts last.
    switches: Vec<([NodeId; 2], Time, bool)>,
    axes: Option<Axes>,
    points: usize,
    /// The first file and its first row, for faults that only the whole shows.
    first_place: Option<(String, usize)>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(options: &'a Options, order: DayOrder, is_folder: bool) -> Self {
        Self {
            options,
            clock: Clock::new(options.time_unit, Orders::new(order, options.dates.is_some())),
            is_folder,
            scripts: ns2::Scripts::default(),
            roll_calls: Vec::new(),
            stays: BTreeMap::new(),
            remarks: Remarks::default(),
            repeats: false,
            tracks: IndexMap::default(),
            spellings: FxHashMap::default(),
            latest: NodeId(0),
            links: Vec::new(),
            switches: Vec::new(),
            axes: None,
            points: 0,
            first_place: None,
            guess: None,
            namesakes: BTreeMap::new(),
        }
    }

    /// Notes where a file's data begin, and returns a reader for numbers that are never grouped.
    pub(super) fn begin(&mut self, file: &str, line: usize) -> Numbers {
        self.first_place.get_or_insert_with(|| (file.into(), line));
        Numbers::ungrouped().with_mark(self.options.decimal)
    }

    /// Says what a file's pairs of numbers are. The user's word settles what the file leaves open.
    pub(super) fn set_axes(&mut self, axes: Axes) -> Result<(), Fault> {
        let axes = Axes { unit: self.options.coordinates.or(axes.unit), ..axes };
        if *self.axes.get_or_insert(axes) == axes {
            return Ok(());
        }
        Err(Fault::new("this file gives its positions in another way than the first one"))
    }

    /// The same for a file that calls them latitude and longitude, which cannot be metres.
    pub(super) fn set_degrees(&mut self) -> Result<(), Fault> {
        match self.options.coordinates {
            Some(Coordinates::Metres) => {
                Err(Fault::new("latitudes and longitudes cannot be `coordinates: metres`"))
            }
            _ => self.set_axes(Axes::DEGREES),
        }
    }

    pub(super) fn node_count(&self) -> usize {
        self.tracks.len()
    }

    pub(super) fn knows(&self, id: &str) -> bool {
        self.tracks.contains_key(&*composed(id))
    }

    /// The node with this id, which is made if it is new.
    #[inline]
    pub(super) fn node(&mut self, id: &str) -> Result<NodeId, Fault> {
        // Rows mostly go node by node, or time by time through the same nodes.
        let is_at = |index: &usize| {
            self.tracks.get_index(*index).is_some_and(|(known, _)| known.bytes().eq(id.bytes()))
        };
        let near = [self.latest.index(), self.latest.index() + 1].into_iter().find(is_at);
        let index = match near.or_else(|| self.tracks.get_index_of(id)) {
            Some(index) => index,
            None => self.admit(id)?,
        };
        self.latest = NodeId::from_index(index);
        Ok(self.latest)
    }

    #[cold]
    fn admit(&mut self, id: &str) -> Result<usize, Fault> {
        if let Some(index) = self.spellings.get(id) {
            Ok(*index)
        } else if id.is_empty() {
            Err(Fault::new("the node's id is missing"))
        } else if id.len() > MAX_ID {
            Err(Fault::new(format!("the id {} is longer than {MAX_ID} bytes", cite(id))))
        } else if composed(id) != id {
            let index = self.node(&composed(id))?.index();
            self.spellings.insert(id.into(), index);
            Ok(index)
        } else if self.tracks.len() == MAX_NODES {
            Err(Fault::new(format!("the trace has more than {MAX_NODES} nodes")))
        } else {
            Ok(self.tracks.insert_full(id.into(), Vec::new()).0)
        }
    }

    /// Counts one more position or link against the limit.
    #[inline]
    pub(super) fn count(&mut self) -> Result<(), Fault> {
        self.points += 1;
        if self.points > MAX_POINTS {
            return Err(Fault::new(format!(
                "the trace has more than {MAX_POINTS} positions and links"
            )));
        }
        Ok(())
    }

    /// A node's positions so far, in the order of the file.
    pub(super) fn track(&mut self, node: NodeId) -> &mut Vec<Waypoint> {
        &mut self.tracks[node.index()]
    }

    #[inline]
    pub(super) fn place(&mut self, node: NodeId, time: Time, place: Position) -> Result<(), Fault> {
        self.track(node).push(heights::fix(time, place));
        self.count()
    }

    /// Says that `time` lies within the node's stay of this name.
    pub(super) fn attend(&mut self, node: NodeId, name: &str, time: Time) {
        let stay =
            self.stays.entry((node, name.into())).or_insert(Stay { from: time, until: time });
        *stay = Stay { from: stay.from.min(time), until: stay.until.max(time) };
    }

    pub(super) fn link(
        &mut self,
        [from, to]: [NodeId; 2],
        is_mutual: bool,
        mut stay: Stay,
        quality: LinkEdit,
    ) -> Result<(), Fault> {
        if stay.until == stay.from {
            stay.until += BRIEF;
        }
        match stay.until - stay.from {
            Duration::ZERO => return Err(Fault::new("this contact ends before it starts")),
            _ if from == to => self.remarks.omit("left out links of a node with itself"),
            _ => self.links.push(Link {
                from,
                to,
                is_mutual,
                network: NetworkId::DEFAULT,
                stay,
                quality: quality.shared(),
            }),
        }
        self.count()
    }

    /// A contact begins or ends, by a word such as `up`.
    pub(super) fn switch(
        &mut self,
        [a, b]: [NodeId; 2],
        time: Time,
        word: &str,
    ) -> Result<(), Fault> {
        let is = |words: [&str; 5]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
        let is_down = is(["down", "0", "false", "off", "disconnect"]);
        if !is_down && !is(["up", "1", "true", "on", "connect"]) {
            return Err(Fault::new(format!("{} is neither `up` nor `down`", cite(word))));
        }

        self.switches.push(([a.min(b), a.max(b)], time, is_down));
        self.count()
    }
}
