//! Who hears whom in a CORE scenario: along cables, through switches, and within a WLAN's range.

use std::collections::{BTreeMap, VecDeque};

use emud_world::{BitRate, Fault, NodeId, Period, Point, Ratio, cite};
use indexmap::IndexMap;

use crate::trace::draft::Draft;
use crate::{LinkEdit, Stay};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Device,
    /// A switch or a hub.
    Switch,
    Wlan,
    /// One whose links are worked out by a model of its own, such as EMANE's.
    Other,
}

impl Kind {
    pub(super) fn of_network(name: &str) -> Self {
        match &*name.to_uppercase() {
            "SWITCH" | "HUB" | "PEER_TO_PEER" => Self::Switch,
            "WIRELESS_LAN" | "WLAN" => Self::Wlan,
            _ => Self::Other,
        }
    }
}

/// A device or a network.
pub(super) struct Element {
    pub(super) name: String,
    pub(super) kind: Kind,
    /// Where it is on the canvas.
    pub(super) pixel: Option<Point>,
    /// Its longitude and latitude.
    pub(super) degrees: Option<Point>,
}

impl Element {
    pub(super) fn new(name: &str, kind: Kind) -> Self {
        Self { name: name.into(), kind, pixel: None, degrees: None }
    }
}

/// A `<link>`, which may also only make a device a member of a network.
pub(super) struct Cable {
    ends: [String; 2],
    line: usize,
    pub(super) quality: LinkEdit,
    /// Whether its quality is only that from its first end to its second.
    pub(super) is_one_way: bool,
}

impl Cable {
    pub(super) fn new(ends: [String; 2], line: usize) -> Self {
        Self { ends, line, quality: LinkEdit::default(), is_one_way: false }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Wlan {
    /// In pixels.
    pub(super) range: f64,
    pub(super) quality: LinkEdit,
}

/// With CORE's own default.
impl Default for Wlan {
    fn default() -> Self {
        Self { range: 275.0, quality: LinkEdit::default() }
    }
}

/// By the ids that the file gives.
#[derive(Default)]
pub(super) struct Topology {
    pub(super) elements: IndexMap<String, Element>,
    pub(super) cables: Vec<Cable>,
    pub(super) wlans: BTreeMap<String, Wlan>,
}

/// For each element, those that its cables lead to.
type Neighbours = Vec<BTreeMap<usize, LinkEdit>>;

impl Topology {
    /// `nodes` has one for each element that is a device.
    pub(super) fn add_links(
        &self,
        nodes: &[Option<NodeId>],
        draft: &mut Draft<'_>,
    ) -> Result<(), Fault> {
        let neighbours = self.neighbours()?;
        let mut ways = BTreeMap::new();
        for (index, (id, element)) in self.elements.iter().enumerate() {
            match element.kind {
                Kind::Device => {
                    ways.extend(self.wired(index, &neighbours).map(|(to, way)| ([index, to], way)))
                }
                Kind::Wlan => {
                    let wlan = self.wlans.get(id).copied().unwrap_or_default();
                    for pair in self.in_range(&neighbours[index], wlan.range) {
                        ways.entry(pair).or_insert(wlan.quality);
                    }
                }
                Kind::Other if !neighbours[index].is_empty() => {
                    let name = cite(&element.name);
                    draft.remarks.warn(format!(
                        "the network {name} has a model of its own, and its links are not replayed"
                    ));
                }
                _ => {}
            }
        }
        for (&[from, to], &quality) in &ways {
            let is_mutual = ways.get(&[to, from]) == Some(&quality);
            if let Some(ends) = nodes[from].zip(nodes[to]).filter(|_| !is_mutual || from < to) {
                draft.link(ends.into(), is_mutual, Stay::ALWAYS, quality)?;
            }
        }
        Ok(())
    }

    fn neighbours(&self) -> Result<Neighbours, Fault> {
        let mut neighbours = vec![BTreeMap::new(); self.elements.len()];
        for Cable { ends, line, quality, is_one_way } in &self.cables {
            let find = |id: &String| {
                let unknown =
                    || Fault::new(format!("no device or network has the id {}", cite(id)));
                self.elements.get_index_of(id).ok_or_else(|| unknown().on_line(*line))
            };
            let [from, to] = [find(&ends[0])?, find(&ends[1])?];
            neighbours[from].insert(to, *quality);
            let back = neighbours[to].entry(from).or_default();
            if !is_one_way {
                *back = *quality;
            }
        }
        Ok(neighbours)
    }

    /// The elements that a device reaches through nothing but switches.
    fn wired(
        &self,
        device: usize,
        neighbours: &Neighbours,
    ) -> impl Iterator<Item = (usize, LinkEdit)> {
        let mut reached = BTreeMap::from([(device, LinkEdit::default())]);
        let mut open = VecDeque::from([device]);
        while let Some(here) = open.pop_front() {
            let so_far = reached[&here];
            for (&next, &cable) in &neighbours[here] {
                if !reached.contains_key(&next) && self.elements[next].kind == Kind::Switch {
                    open.push_back(next);
                }
                reached.entry(next).or_insert(in_series(so_far, cable));
            }
        }
        reached.remove(&device);
        reached.into_iter()
    }

    /// The ordered pairs of a WLAN's members that hear each other.
    fn in_range(
        &self,
        members: &BTreeMap<usize, LinkEdit>,
        range: f64,
    ) -> impl Iterator<Item = [usize; 2]> {
        let pairs = members.keys().flat_map(|a| members.keys().map(|b| [*a, *b]));
        pairs.filter(move |[a, b]| {
            let both = self.elements[*a].pixel.zip(self.elements[*b].pixel);
            a != b && both.is_none_or(|(a, b)| a.distance(b) <= range)
        })
    }
}

/// One cable after another.
fn in_series(first: LinkEdit, second: LinkEdit) -> LinkEdit {
    let sum = |a: Option<Period>, b: Option<Period>| a.zip(b).map(|(a, b)| Period(a.0 + b.0));
    let loss = first.loss.zip(second.loss).map(|(a, b)| Ratio(1.0 - (1.0 - a.0) * (1.0 - b.0)));
    let both = LinkEdit {
        signal: None,
        delay: sum(first.delay, second.delay),
        jitter: sum(first.jitter, second.jitter),
        loss,
        rate: first.rate.zip(second.rate).map(|(a, b)| BitRate(a.0.min(b.0))),
    };
    both.or(first).or(second)
}
