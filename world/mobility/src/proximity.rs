//! When pairs of nodes come into range and leave it.
//!
//! Trajectories are straight legs, so each crossing is the root of a quadratic and is found
//! exactly. However brief a contact is, it is not stepped over.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::time::Duration;

use emud_world::{NodeId, Point, Time};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use crate::{Presence, Stay, Trajectory};

/// How far ahead the spatial index looks, at least. It affects the speed of the search, not its result.
const WINDOW: Duration = Duration::from_secs(5);
const INSTANT: Duration = Duration::from_nanos(1);

/// Two nodes, the lower id first.
pub type Pair = (NodeId, NodeId);

/// Puts two nodes in order.
pub fn pair(a: NodeId, b: NodeId) -> Pair {
    (a.min(b), a.max(b))
}

/// A pair comes into range, or leaves it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Crossing {
    /// When.
    pub at: Time,
    /// Who.
    pub pair: Pair,
    /// Whether they are in range from then on.
    pub near: bool,
}

/// There were more crossings than the caller had room for.
#[derive(Debug)]
pub struct TooMany;

/// One stay of one node.
struct Visit<'a> {
    id: NodeId,
    path: &'a Trajectory,
    stay: Stay,
}

/// With the index of a visit.
type Area = GeomWithData<Rectangle<[f64; 2]>, usize>;

/// The crossings of the `wanted` pairs before `end`, in order of time. `nodes` are in order of id.
///
/// A node that arrives or leaves within range of another crosses then, as do pairs that start so.
pub fn crossings<'a>(
    nodes: impl Iterator<Item = (NodeId, &'a Trajectory, &'a Presence)>,
    wanted: impl Fn(&Pair) -> bool,
    range: f64,
    end: Time,
    most: usize,
) -> Result<Vec<Crossing>, TooMany> {
    let visits = nodes.flat_map(|(id, path, presence)| {
        let stays = presence.stays().iter().filter(|stay| stay.from < stay.until);
        stays.map(move |&stay| Visit { id, path, stay })
    });
    let visits: Vec<Visit<'_>> = visits.collect();
    let ids = |(a, b): (usize, usize)| (visits[a].id, visits[b].id);
    let wanted = |both: &(usize, usize)| ids(*both).0 != ids(*both).1 && wanted(&ids(*both));
    let area = |index: usize, from, until| Area::new(swept(visits[index].path, from, until), index);
    let is_fixed =
        |index: &usize| visits[*index].stay == Stay::ALWAYS && visits[*index].path.is_fixed();
    let (fixed, mut to_come): (Vec<_>, Vec<_>) = (0..visits.len()).partition(is_fixed);
    let fixed =
        RTree::bulk_load(fixed.iter().map(|&at| area(at, Time::ZERO, Time::ZERO)).collect());

    let mut standing = BTreeSet::new();
    for node in &fixed {
        standing.extend(candidates(&fixed, node, range).filter(wanted));
        if standing.len() > most {
            return Err(TooMany);
        }
    }
    let place = |index: usize| visits[index].path.position(end);
    standing.retain(|(a, b)| place(*a).distance(place(*b)) <= range);
    let at_start = |both| Crossing { at: Time::ZERO, pair: ids(both), near: true };
    let mut found: Vec<_> = standing.into_iter().map(at_start).collect();

    to_come.sort_by_key(|index| std::cmp::Reverse(visits[*index].stay.from));
    let (mut present, mut near, mut from) = (Vec::<usize>::new(), BTreeSet::new(), Time::ZERO);
    while from < end {
        present.retain(|index| visits[*index].stay.until > from);
        let calm = present.iter().map(|index| visits[*index].calm_until(from, range));
        let calm = calm.chain(to_come.last().map(|index| visits[*index].stay.from)).min();
        let until = end.min(calm.unwrap_or(Time::NEVER).max(from + WINDOW));
        present
            .extend(std::iter::from_fn(|| to_come.pop_if(|next| visits[*next].stay.from < until)));
        let movers = RTree::bulk_load(present.iter().map(|&at| area(at, from, until)).collect());
        // Pairs that are near are always looked at, since one of them may have jumped away.
        let mut pairs = near.clone();
        for node in &movers {
            let close = candidates(&fixed, node, range).chain(candidates(&movers, node, range));
            pairs.extend(close.filter(wanted));
            if pairs.len().max(found.len()) > most {
                return Err(TooMany);
            }
        }
        let first = found.len();
        for both in pairs {
            let (a, b) = (&visits[both.0], &visits[both.1]);
            let Some(together) = a.stay.overlap(b.stay) else { continue };
            let Some(now) = together.overlap(Stay { from, until }) else { continue };
            let mut state = near.contains(&both);
            let mut report = |at, is_near| {
                if std::mem::replace(&mut state, is_near) != is_near {
                    found.push(Crossing { at, pair: ids(both), near: is_near });
                    _ = if is_near { near.insert(both) } else { near.remove(&both) };
                }
            };
            follow(a.path, b.path, range, now.from, now.until, &mut report);
            if together.until <= until && together.until < end {
                report(together.until, false);
            }
        }
        found[first..].sort_by_key(|crossing| crossing.at);
        from = until;
    }
    Ok(found)
}

impl Visit<'_> {
    /// Until when the node neither turns, nor leaves, nor gets further than `range`. A trace may
    /// span years in which little happens.
    fn calm_until(&self, now: Time, range: f64) -> Time {
        let Some(next) = self.path.after(now).first() else { return self.stay.until };
        let share = range.max(1.0) / self.path.position(now).distance(next.point);
        self.stay.until.min(now + (next.time - now).mul_f64(share.min(1.0)))
    }
}

fn candidates<'a>(
    index: &'a RTree<Area>,
    node: &'a Area,
    range: f64,
) -> impl Iterator<Item = (usize, usize)> + 'a {
    let ([west, south], [east, north]) = (node.geom().lower(), node.geom().upper());
    let reach = AABB::from_corners([west - range, south - range], [east + range, north + range]);
    let others = index.locate_in_envelope_intersecting(reach);
    others.map(|other| (node.data.min(other.data), node.data.max(other.data)))
}

/// The waypoints strictly between two times.
fn turns(path: &Trajectory, from: Time, until: Time) -> impl Iterator<Item = (Time, Point)> {
    let later = path.after(from).iter().map(|waypoint| (waypoint.time, waypoint.point));
    later.take_while(move |(time, _)| *time < until)
}

/// The box that a node stays in between two times.
fn swept(path: &Trajectory, from: Time, until: Time) -> Rectangle<[f64; 2]> {
    let ends = [path.position(from), path.position(until - INSTANT)];
    let points = turns(path, from, until).map(|(_, point)| point).chain(ends);
    let corners: Vec<_> = points.map(|point| [point.x, point.y]).collect();
    AABB::from_points(&corners).into()
}

/// Reports whether two nodes are near: at the start of each straight stretch, and at each crossing.
fn follow(
    a: &Trajectory,
    b: &Trajectory,
    range: f64,
    from: Time,
    until: Time,
    mut report: impl FnMut(Time, bool),
) {
    let mut times: Vec<Time> =
        turns(a, from, until).chain(turns(b, from, until)).map(|(time, _)| time).collect();
    times.extend([from, until]);
    times.sort_unstable();
    times.dedup();
    let offset = |time| {
        let (a, b) = (a.position(time), b.position(time));
        (a.x - b.x, a.y - b.y)
    };
    for stretch in times.windows(2) {
        // The stretch ends just short of the next waypoint, which may be a jump.
        let (start, last) = (stretch[0], stretch[1] - INSTANT);
        let ((x, y), (last_x, last_y)) = (offset(start), offset(last));
        let (dx, dy) = (last_x - x, last_y - y);
        // At a share s of the stretch, distance² - range² = square·s² + 2·half·s + constant.
        let (square, half) = (dx * dx + dy * dy, x * dx + y * dy);
        let constant = x * x + y * y - range * range;
        let starts_near = constant <= 0.0;
        let ends_near = last_x * last_x + last_y * last_y <= range * range;
        report(start, starts_near);
        let root = (half * half - square * constant).max(0.0).sqrt();
        let dips = root > 0.0 && (0.0..square).contains(&-half);
        let at = |share: f64| {
            start + (last - start).mul_f64(if share > 0.0 { share.min(1.0) } else { 0.0 })
        };
        if !starts_near && (ends_near || dips) {
            report(at((-half - root) / square), true);
        }
        if !ends_near && (starts_near || dips) {
            report(at((-half + root) / square), false);
        }
    }
}
