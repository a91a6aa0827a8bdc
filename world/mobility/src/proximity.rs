//! When pairs of nodes come into range and leave it, as a stream.
//!
//! The search goes a window of time at a time. Within one, a spatial index gives the pairs that
//! may meet, and their crossings are solved exactly. However brief a contact is, it is not missed.

mod roots;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use emud_world::{NodeId, Time};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use crate::{Stay, Track};

/// The least length of a window, and the most that is left of one after a node is redirected.
const WINDOW: Duration = Duration::from_secs(5);
const INSTANT: Duration = Duration::from_nanos(1);
/// The most pairs that may be near each other in one window. Each takes some 200 bytes.
pub const MAX_PAIRS: usize = 5_000_000;

/// Two nodes, the lower id first.
pub type Pair = (NodeId, NodeId);

/// Puts two ids in order.
pub fn pair<T: Ord + Copy>(a: T, b: T) -> (T, T) {
    (a.min(b), a.max(b))
}

/// A pair comes into range, or leaves it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Crossing {
    /// When.
    pub at: Time,
    /// Who.
    pub pair: Pair,
    /// Whether they are in range from then on.
    pub near: bool,
}

/// A node's part in a search.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It has no position.
    Unplaced,
    /// Its crossings with senders are wanted.
    Receiver,
    /// All its crossings are wanted.
    Sender,
}

/// The box that a node stays in during the window.
type Area = GeomWithData<Rectangle<[f64; 2]>, NodeId>;

/// One stay of one node.
#[derive(Clone, Copy)]
struct Visit {
    node: NodeId,
    stay: Stay,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Pending {
    at: Time,
    /// Keeps a pair's crossings at one instant in order.
    number: u64,
    pair: Pair,
    near: bool,
}

/// The search for one range. Its methods take every node's track, in order of id.
pub struct Proximity {
    range: f64,
    roles: Vec<Role>,
    end: Time,
    /// Where the open window ends. The first opens at the start.
    window_end: Time,
    /// The nodes that are always in one place, and the others.
    fixed: RTree<Area>,
    mobile: RTree<Area>,
    /// By node, its entry in one of those.
    areas: Vec<Option<Area>>,
    has_searched_fixed: bool,
    /// Mobile nodes' stays in the window, and those after it with the latest first.
    present: Vec<Visit>,
    to_come: Vec<Visit>,
    /// By node, those in range of it, in order of id.
    near: Vec<Vec<NodeId>>,
    pending: BinaryHeap<Reverse<Pending>>,
    found: u64,
    /// By node, how many crossings had been found when it was last redirected. Its own are void.
    void_until: Vec<u64>,
    examined: u64,
    is_overloaded: bool,
}

impl Proximity {
    /// A search from `start` until just before `end`, with a role for each node.
    ///
    /// A node that arrives or leaves within range of another crosses then, as do pairs that start so.
    pub fn new(tracks: &mut [Track], roles: Vec<Role>, range: f64, start: Time, end: Time) -> Self {
        let mut areas = vec![None; tracks.len()];
        let mut to_come = Vec::new();
        for (node, track) in (0..).map(NodeId).zip(&mut *tracks) {
            if roles[node.index()] == Role::Unplaced {
                continue;
            }
            if track.is_fixed() && track.presence().is_constant() {
                areas[node.index()] = Some(area(node, track, start, start + INSTANT));
            } else {
                let stays = track.presence().stays().iter();
                let stays = stays.filter(|stay| stay.from.max(start) < stay.until);
                to_come.extend(stays.map(|&stay| Visit { node, stay }));
            }
        }
        to_come.sort_by_key(|visit| Reverse(visit.stay.from));
        Self {
            range,
            roles,
            end,
            window_end: start,
            fixed: RTree::bulk_load(areas.iter().flatten().copied().collect()),
            mobile: RTree::new(),
            areas,
            has_searched_fixed: false,
            present: Vec::new(),
            to_come,
            near: vec![Vec::new(); tracks.len()],
            pending: BinaryHeap::new(),
            found: 0,
            void_until: vec![0; tracks.len()],
            examined: 0,
            is_overloaded: false,
        }
    }

    /// The range, in metres.
    pub fn range(&self) -> f64 {
        self.range
    }

    /// Takes on these roles if they are its own and those of further nodes, which are not present.
    /// Returns whether they are.
    pub fn adopt(&mut self, roles: &[Role]) -> bool {
        let Some(further) = roles.strip_prefix(&self.roles[..]) else { return false };
        self.roles.extend(further);
        self.areas.resize(roles.len(), None);
        self.near.resize(roles.len(), Vec::new());
        self.void_until.resize(roles.len(), 0);
        true
    }

    /// Whether two nodes are in range, by the crossings that have been polled.
    pub fn is_near(&self, a: NodeId, b: NodeId) -> bool {
        self.near[a.index()].binary_search(&b).is_ok()
    }

    /// How many pairs it has looked at so far, as a measure of its work.
    pub fn examined(&self) -> u64 {
        self.examined
    }

    /// Whether it has given up, at more than [`MAX_PAIRS`].
    pub fn is_overloaded(&self) -> bool {
        self.is_overloaded
    }

    /// When [`Self::poll`] next has something to do.
    pub fn next_due(&self) -> Time {
        let crossing = self.pending.peek().map_or(Time::NEVER, |Reverse(first)| first.at);
        let due = crossing.min(self.window_end);
        if due < self.end && !self.is_overloaded { due } else { Time::NEVER }
    }

    /// The next crossing, if it is due by `now`.
    pub fn poll(&mut self, tracks: &mut [Track], now: Time) -> Option<Crossing> {
        loop {
            let due = self.next_due();
            if due > now || due == Time::NEVER {
                return None;
            }
            if due == self.window_end {
                self.open_window(tracks);
                continue;
            }
            let Reverse(Pending { at, number, pair: (a, b), near }) = self.pending.pop()?;
            if number > self.void_until[a.index()].max(self.void_until[b.index()]) {
                self.set_near(a, b, near);
                self.set_near(b, a, near);
                return Some(Crossing { at, pair: (a, b), near });
            }
        }
    }

    /// Follows a node whose track has been redirected at `now`. All before that has been polled.
    pub fn redirect(&mut self, tracks: &mut [Track], node: NodeId, now: Time) {
        let Some(&Some(old)) = self.areas.get(node.index()) else { return };
        if self.fixed.remove(&old).is_some() {
            self.present.push(Visit { node, stay: Stay::ALWAYS });
        } else {
            self.mobile.remove(&old);
        }
        self.search_anew(tracks, node, now);
    }

    /// The same for a node that an event has added or removed.
    pub fn follow_presence(&mut self, tracks: &mut [Track], node: NodeId, now: Time) {
        if self.roles[node.index()] == Role::Unplaced {
            return;
        }
        if let Some(old) = self.areas[node.index()].take() {
            self.fixed.remove(&old);
            self.mobile.remove(&old);
        }
        self.to_come.retain(|visit| visit.node != node);
        self.present.retain(|visit| visit.node != node);
        // One that has left stays listed until the next window, which looks at its pairs.
        let until = if tracks[node.index()].presence().holds(now) { Time::NEVER } else { now };
        self.present.push(Visit { node, stay: Stay { from: now, until } });
        self.search_anew(tracks, node, now);
    }

    /// Finds the crossings of a node that is in neither index, for the rest of the open window.
    fn search_anew(&mut self, tracks: &mut [Track], node: NodeId, now: Time) {
        if now >= self.window_end {
            return;
        }
        // Void crossings stay in the queue until their window closes, so that must be soon.
        self.window_end = self.window_end.min(now + WINDOW);
        self.void_until[node.index()] = self.found;
        let new = area(node, &mut tracks[node.index()], now, self.window_end);
        self.mobile.insert(new);
        self.areas[node.index()] = Some(new);
        let mut pairs = Vec::from_iter(self.near_pairs(node));
        pairs.extend(self.candidates(&self.fixed, &new));
        pairs.extend(self.candidates(&self.mobile, &new));
        self.examine_all(tracks, pairs, now);
    }

    fn set_near(&mut self, node: NodeId, other: NodeId, is_near: bool) {
        let near = &mut self.near[node.index()];
        match (near.binary_search(&other), is_near) {
            (Err(place), true) => near.insert(place, other),
            (Ok(place), false) => _ = near.remove(place),
            _ => {}
        }
    }

    fn open_window(&mut self, tracks: &mut [Track]) {
        let from = self.window_end;
        self.pending.clear();
        if !std::mem::replace(&mut self.has_searched_fixed, true) {
            self.search_fixed(tracks, from);
        }
        // Pairs that are near are always looked at, since one of them may have jumped or left.
        let mut pairs = Vec::from_iter(self.present.iter().flat_map(|it| self.near_pairs(it.node)));
        for visit in &self.present {
            self.areas[visit.node.index()] = None;
        }
        self.present.retain(|visit| visit.stay.until > from);
        let until = self.end.min(self.calm_until(tracks, from).max(from + WINDOW));
        self.window_end = until;
        while let Some(visit) = self.to_come.pop_if(|next| next.stay.from < until) {
            self.present.push(visit);
        }

        let mut areas = Vec::with_capacity(self.present.len());
        for &Visit { node, .. } in &self.present {
            // It may have two stays in the window.
            if self.areas[node.index()].is_none() {
                let area = area(node, &mut tracks[node.index()], from, until);
                self.areas[node.index()] = Some(area);
                areas.push(area);
            }
        }
        self.mobile = RTree::bulk_load(areas);
        for area in &self.mobile {
            pairs.extend(self.candidates(&self.fixed, area));
            pairs.extend(self.candidates(&self.mobile, area).filter(|pair| pair.0 == area.data));
            // A pair is listed once for each end that has it as near, and once as a candidate.
            if pairs.len() > 3 * MAX_PAIRS {
                self.is_overloaded = true;
                return;
            }
        }
        self.examined += self.present.len() as u64;
        self.examine_all(tracks, pairs, from);
    }

    fn search_fixed(&mut self, tracks: &[Track], at: Time) {
        let mut pairs = Vec::new();
        for area in &self.fixed {
            pairs.extend(self.candidates(&self.fixed, area).filter(|pair| pair.0 == area.data));
            if pairs.len() > MAX_PAIRS {
                self.is_overloaded = true;
                return;
            }
        }
        pairs.retain(|&(a, b)| {
            let [a, b] = [a, b].map(|node| &tracks[node.index()]);
            a.distance(b, [a, b].map(|track| track.legs().waypoint(at))) <= self.range
        });
        for pair in pairs {
            self.add(at, pair, true);
        }
    }

    /// Until when no node turns, comes, leaves, or gets further than the range. A trace may span
    /// years in which little happens.
    fn calm_until(&self, tracks: &mut [Track], now: Time) -> Time {
        let mut calm = self.to_come.last().map_or(Time::NEVER, |next| next.stay.from);
        for visit in &self.present {
            let track = &mut tracks[visit.node.index()];
            let here = track.position(now);
            calm = calm.min(visit.stay.until);
            if let Some(next) = track.legs().after(now).first() {
                let share = self.range.max(1.0) / here.distance(next.point);
                calm = calm.min(now + (next.time - now).mul_f64(share.min(1.0)));
            }
        }
        calm
    }

    fn near_pairs(&self, node: NodeId) -> impl Iterator<Item = Pair> {
        self.near[node.index()].iter().map(move |other| pair(node, *other))
    }

    /// The wanted pairs of a node with those in an index that it may come near.
    fn candidates<'a>(
        &'a self,
        index: &'a RTree<Area>,
        area: &Area,
    ) -> impl Iterator<Item = Pair> + use<'a> {
        let lower = area.geom().lower().map(|edge| edge - self.range);
        let upper = area.geom().upper().map(|edge| edge + self.range);
        let node = area.data;
        let sends = |node: NodeId| self.roles[node.index()] == Role::Sender;
        let others = index.locate_in_envelope_intersecting(AABB::from_corners(lower, upper));
        others
            .filter(move |other| other.data != node && (sends(node) || sends(other.data)))
            .map(move |other| pair(node, other.data))
    }

    /// Finds the crossings of these pairs from a time until the window's end.
    fn examine_all(&mut self, tracks: &[Track], mut pairs: Vec<Pair>, from: Time) {
        pairs.sort_unstable();
        pairs.dedup();
        self.examined += pairs.len() as u64;
        let window = Stay { from, until: self.window_end };
        let range = self.range;
        for (a, b) in pairs {
            let mut state = self.is_near(a, b);
            let report = |at, is_near| {
                if std::mem::replace(&mut state, is_near) != is_near {
                    self.add(at, (a, b), is_near);
                }
            };
            roots::follow(&tracks[a.index()], &tracks[b.index()], range, window, report);
        }
    }

    fn add(&mut self, at: Time, pair: Pair, near: bool) {
        self.found += 1;
        self.pending.push(Reverse(Pending { at, number: self.found, pair, near }));
    }
}

fn area(node: NodeId, track: &mut Track, from: Time, until: Time) -> Area {
    track.extend_past(until);
    let legs = track.legs();
    let ends = [legs.position(from), legs.position(until - INSTANT)];
    let points = legs.turns(from, until).map(|turn| turn.point).chain(ends);
    let corners = Vec::from_iter(points.map(|point| [point.x, point.y]));
    Area::new(AABB::from_points(&corners).into(), node)
}
