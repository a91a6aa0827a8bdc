//! Crossings against geometry and against brute force.

use std::collections::BTreeSet;

use emud_world::{Point, Seed, Speed};
use rand::RngExt;

use super::*;
use crate::{Presence, Trajectory, Waypoint};

fn path(stops: &[(f64, f64, f64)]) -> Trajectory {
    let waypoint = |&(time, x, y): &_| Waypoint::new(Time::from_seconds(time), Point::new(x, y));
    Trajectory::through(stops.iter().map(waypoint).collect())
}

/// A node, and when, where to and how fast it is redirected.
type Move = (NodeId, (Time, Point, Option<Speed>));

fn search(nodes: &[(Trajectory, Presence)], moves: &[Move], range: f64, end: f64) -> Vec<Crossing> {
    let track = |(path, presence): &(_, Presence)| Track::new(path, presence.clone());
    let mut tracks = Vec::from_iter(nodes.iter().map(track));
    let end = Time::from_seconds(end);
    let roles = vec![Role::Sender; nodes.len()];
    let mut search = Proximity::new(&mut tracks, roles, range, Time::ZERO, end);
    let mut found = Vec::new();
    for &(node, (time, point, speed)) in moves {
        while search.next_due() < time {
            found.extend(search.poll(&mut tracks, search.next_due()));
        }
        tracks[node.index()].redirect(time, point.into(), speed);
        search.redirect(&mut tracks, node, time);
    }
    found.extend(std::iter::from_fn(|| search.poll(&mut tracks, end)));
    found
}

fn among(nodes: &[(Trajectory, Presence)], range: f64, end: f64) -> Vec<Crossing> {
    search(nodes, &[], range, end)
}

/// The milliseconds at which a node crosses the 100 m circle round the origin.
fn past_the_origin(stops: &[(f64, f64, f64)]) -> Vec<(u64, bool)> {
    let always = Presence::default();
    let nodes = [(Trajectory::fixed(Point::default()), always.clone()), (path(stops), always)];
    let found = among(&nodes, 100.0, 100.0);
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
    assert_eq!(past_the_origin(&[(4.0, 0.0, 0.0), (4.0, 9e3, 0.0)]), [(0, true), (4000, false)]);
}

#[test]
fn a_node_that_stops_exactly_at_the_range_stays_in_it() {
    assert_eq!(past_the_origin(&[(0.0, 0.0, 0.0), (3.0, 100.0, 0.0)]), [(0, true)]);
}

#[test]
fn years_of_slow_movement_are_searched_without_stepping_through_them() {
    let nodes = [path(&[(0.0, 0.0, 0.0)]), path(&[(0.0, -1e3, 0.0), (2e9, 1e3, 0.0)])];
    let found = among(&nodes.map(|path| (path, Presence::default())), 100.0, 4e9);
    assert_eq!(Vec::from_iter(found.iter().map(|one| one.at.seconds().round())), [9e8, 11e8]);
}

#[test]
fn crossings_agree_with_measuring_every_distance() {
    agree_with_measuring(&[]);
}

#[test]
fn they_do_so_when_nodes_are_redirected_at_any_time() {
    let mut random = Seed(4).stream();
    let mut moves = Vec::from_iter((0..300).map(|_| {
        // Many fall together, and on the edges of windows.
        let time = Time::from_seconds(f64::from(random.random_range(0..110)) / 2.0);
        let point = Point::new(random.random_range(0.0..600.0), random.random_range(0.0..600.0));
        let speed = random.random_bool(0.5).then(|| Speed(random.random_range(1.0..90.0)));
        (NodeId(random.random_range(0..24)), (time, point, speed))
    }));
    moves.sort_by_key(|(_, (time, ..))| *time);
    agree_with_measuring(&moves);
    agree_with_measuring(&Vec::from_iter(moves.into_iter().step_by(23)));
}

fn agree_with_measuring(moves: &[Move]) {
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
    let mut stay = || {
        let from = Time::from_seconds(random.random_range(0..55).into());
        Stay { from, until: from + Duration::from_secs(random.random_range(0..20)) }
    };
    let mut presence = |index: usize| match index % 2 {
        0 => Presence::default(),
        _ => (0..3).map(|_| stay()).collect(),
    };
    let mut nodes: Vec<_> = paths.into_iter().zip((0..).map(&mut presence)).collect();
    let found = search(&nodes, moves, 125.0, 60.0);
    for (node, (path, _)) in (0..).map(NodeId).zip(&mut nodes) {
        let own = Vec::from_iter(moves.iter().filter(|it| it.0 == node).map(|it| it.1));
        let own = Vec::from_iter(own.into_iter().map(|(time, to, speed)| (time, to.into(), speed)));
        if !own.is_empty() {
            *path = path.with_moves(&own);
        }
    }
    assert!(found.len() > 200 && found.is_sorted_by_key(|crossing| crossing.at));
    let mut found = found.iter().peekable();
    let mut near = BTreeSet::new();
    for time in (0..590).map(|step| Time::from_seconds(f64::from(step) * 0.1013)) {
        while let Some(crossing) = found.next_if(|crossing| crossing.at <= time) {
            assert!(if crossing.near {
                near.insert(crossing.pair)
            } else {
                near.remove(&crossing.pair)
            });
        }
        for (a, b) in (0..30).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let [(one, here), (other, there)] = [&nodes[a], &nodes[b]];
            let measured = here.holds(time)
                && there.holds(time)
                && one.position(time).distance(other.position(time)) <= 125.0;
            assert_eq!(
                near.contains(&pair(NodeId::from_index(a), NodeId::from_index(b))),
                measured
            );
        }
    }
}
