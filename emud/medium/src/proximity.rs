//! When pairs of nodes come into range and leave it.
//!
//! Trajectories are straight legs, so each crossing is the root of a quadratic and is found
//! exactly. However brief a contact is, it is not stepped over.

use std::collections::BTreeSet;
use std::time::Duration;

use emud_mobility::Trajectory;
use emud_world::{NodeId, Point, Time};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

/// How far ahead the spatial index looks. It affects the speed of the search, not its result.
const WINDOW: Duration = Duration::from_secs(5);
const INSTANT: Duration = Duration::from_nanos(1);

/// Two nodes, the lower id first.
pub(crate) type Pair = (NodeId, NodeId);

pub(crate) fn pair(a: NodeId, b: NodeId) -> Pair {
    (a.min(b), a.max(b))
}

/// A pair comes into range, or leaves it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Crossing {
    pub(crate) at: Time,
    pub(crate) pair: Pair,
    pub(crate) near: bool,
}

/// There were more crossings than the caller had room for.
pub(crate) struct TooMany;

type Area = GeomWithData<Rectangle<[f64; 2]>, NodeId>;

/// The crossings of the `wanted` pairs before `end`, in order of time. Pairs that start in range
/// cross at time 0.
pub(crate) fn crossings(
    paths: &[&Trajectory],
    wanted: impl Fn(&Pair) -> bool,
    range: f64,
    end: Time,
    most: usize,
) -> Result<Vec<Crossing>, TooMany> {
    let area = |id: NodeId, from, until| Area::new(swept(paths[id.index()], from, until), id);
    let ids = (0..paths.len()).map(NodeId::from_index);
    let (fixed, moving): (Vec<_>, Vec<_>) = ids.partition(|id| paths[id.index()].is_fixed());
    let fixed =
        RTree::bulk_load(fixed.iter().map(|&id| area(id, Time::ZERO, Time::ZERO)).collect());

    let mut found = Vec::new();
    let mut standing = BTreeSet::new();
    for node in &fixed {
        standing.extend(candidates(&fixed, node, range).filter(&wanted));
        if standing.len() > most {
            return Err(TooMany);
        }
    }
    let apart =
        |(a, b): &Pair| paths[a.index()].position(end).distance(paths[b.index()].position(end));
    standing.retain(|pair| apart(pair) <= range);
    found.extend(standing.into_iter().map(|pair| Crossing { at: Time::ZERO, pair, near: true }));

    let stops = moving.iter().filter_map(|id| paths[id.index()].waypoints().last());
    let end = end.min(stops.map(|last| last.time + WINDOW).max().unwrap_or_default());
    let mut near = BTreeSet::new();
    let mut from = Time::ZERO;
    while from < end {
        let until = end.min(from + WINDOW);
        let movers = RTree::bulk_load(moving.iter().map(|&id| area(id, from, until)).collect());
        // Pairs that are near are always looked at, since one of them may have jumped away.
        let mut pairs: BTreeSet<Pair> = near.clone();
        for node in &movers {
            let close = candidates(&fixed, node, range).chain(candidates(&movers, node, range));
            pairs.extend(close.filter(&wanted));
            if pairs.len().max(found.len()) > most {
                return Err(TooMany);
            }
        }
        let first = found.len();
        for pair in pairs {
            let mut state = near.contains(&pair);
            follow(
                paths[pair.0.index()],
                paths[pair.1.index()],
                range,
                from,
                until,
                |at, is_near| {
                    if std::mem::replace(&mut state, is_near) != is_near {
                        found.push(Crossing { at, pair, near: is_near });
                        _ = if is_near { near.insert(pair) } else { near.remove(&pair) };
                    }
                },
            );
        }
        found[first..].sort_by_key(|crossing| crossing.at);
        from = until;
    }
    Ok(found)
}

fn candidates<'a>(
    index: &'a RTree<Area>,
    node: &'a Area,
    range: f64,
) -> impl Iterator<Item = Pair> + 'a {
    let ([west, south], [east, north]) = (node.geom().lower(), node.geom().upper());
    let reach = AABB::from_corners([west - range, south - range], [east + range, north + range]);
    let others =
        index.locate_in_envelope_intersecting(reach).filter(|other| other.data != node.data);
    others.map(|other| pair(node.data, other.data))
}

/// The waypoints strictly between two times.
fn turns(path: &Trajectory, from: Time, until: Time) -> impl Iterator<Item = (Time, Point)> {
    let first = path.waypoints().partition_point(|waypoint| waypoint.time <= from);
    let later = path.waypoints()[first..].iter().map(|waypoint| (waypoint.time, waypoint.point));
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

#[cfg(test)]
mod tests {
    use emud_mobility::Waypoint;
    use emud_world::Seed;
    use rand::RngExt;

    use super::*;

    fn path(stops: &[(f64, f64, f64)]) -> Trajectory {
        let waypoint = |&(time, x, y): &_| Waypoint {
            time: Time::from_seconds(time),
            point: Point::new(x, y),
        };
        Trajectory::through(stops.iter().map(waypoint).collect())
    }

    /// The milliseconds at which a node crosses the 100 m circle round the origin.
    fn past_the_origin(stops: &[(f64, f64, f64)]) -> Vec<(u64, bool)> {
        let paths = [&Trajectory::fixed(Point::default()), &path(stops)];
        let found =
            crossings(&paths, |_| true, 100.0, Time::from_seconds(100.0), 100).ok().unwrap();
        found
            .iter()
            .map(|crossing| ((crossing.at.seconds() * 1e3).round() as u64, crossing.near))
            .collect()
    }

    #[test]
    fn a_passing_car_is_in_range_for_the_length_of_the_chord() {
        // 60 m off, the chord is 2 × 80 m.
        let found = past_the_origin(&[(0.0, -205.0, 60.0), (40.0, 195.0, 60.0)]);
        assert_eq!(found, [(12_500, true), (28_500, false)]);
    }

    #[test]
    fn a_contact_of_a_few_milliseconds_is_not_missed() {
        let found = past_the_origin(&[(0.0, -5e4, 0.0), (1.0, 5e4, 0.0)]);
        assert_eq!(found, [(499, true), (501, false)]);
    }

    #[test]
    fn a_jump_changes_the_link_at_once_and_meets_nobody_on_the_way() {
        assert_eq!(past_the_origin(&[(3.0, -500.0, 0.0), (3.0, 500.0, 0.0)]), []);
        assert_eq!(
            past_the_origin(&[(4.0, 0.0, 0.0), (4.0, 9e3, 0.0)]),
            [(0, true), (4000, false)]
        );
    }

    #[test]
    fn a_node_that_stops_exactly_at_the_range_stays_in_it() {
        assert_eq!(past_the_origin(&[(0.0, 0.0, 0.0), (3.0, 100.0, 0.0)]), [(0, true)]);
    }

    #[test]
    fn crossings_agree_with_measuring_every_distance() {
        let mut random = Seed(3).stream();
        let mut wander = |stops: usize| {
            let mut stop = || {
                (
                    random.random_range(0.0..60.0),
                    random.random_range(0.0..600.0),
                    random.random_range(0.0..600.0),
                )
            };
            path(&(0..stops).map(|_| stop()).collect::<Vec<_>>())
        };
        let paths: Vec<_> = (0..30).map(|index| wander(1 + index % 3 * 5)).collect();
        let found = crossings(
            &paths.iter().collect::<Vec<_>>(),
            |_| true,
            125.0,
            Time::from_seconds(60.0),
            100_000,
        )
        .ok()
        .unwrap();
        assert!(found.len() > 300 && found.is_sorted_by_key(|crossing| crossing.at));
        let (mut found, mut near) = (found.iter().peekable(), BTreeSet::new());
        for time in (0..590).map(|step| Time::from_seconds(f64::from(step) * 0.1013)) {
            while let Some(crossing) = found.next_if(|crossing| crossing.at <= time) {
                assert!(if crossing.near {
                    near.insert(crossing.pair)
                } else {
                    near.remove(&crossing.pair)
                });
            }
            for (a, b) in (0..30).flat_map(|a| (0..a).map(move |b| (a, b))) {
                let measured = paths[a].position(time).distance(paths[b].position(time)) <= 125.0;
                assert_eq!(
                    near.contains(&pair(NodeId::from_index(a), NodeId::from_index(b))),
                    measured
                );
            }
        }
    }
}
