//! The rules of the road, checked from trajectories alone.

use emud_world::{Point, Source};
use petgraph::algo::dijkstra;

use super::*;
use crate::Waypoint;

const HOUR: Time = Time::from_nanos(3_600_000_000_000);

fn cars(map: &StreetMap, count: u64, until: Time) -> Vec<Trajectory> {
    let driver = |car| if car % 2 == 0 { Driver::Taxi } else { Driver::Tourist };
    (0..count).map(|car| map.drive(driver(car), &Driving::default(), until, Seed(car))).collect()
}

/// A crooked town, with a dead end, lights a few metres apart, a hairpin and a slow street.
fn old_town() -> StreetMap {
    let places = [(0, 0), (0, 90), (0, 96), (4, 200), (150, 210), (155, 200), (160, 0), (80, 4)];
    let mut xml = String::from("<osm>");
    for (id, (x, y)) in places.into_iter().chain([(90, 100), (20, 104), (-70, 90)]).enumerate() {
        let light = if id % 3 == 0 { "" } else { "<tag k='highway' v='traffic_signals'/>" };
        let lat = f64::from(y) * 9e-6;
        let lon = f64::from(x) * 9e-6;
        xml += &format!("<node id='{id}' lat='{lat}' lon='{lon}'>{light}</node>");
    }
    let ways: [(&[u8], _); 3] = [
        (&[0, 1, 2, 3, 4, 5, 6, 7, 0], "k='oneway' v='yes'"),
        (&[7, 8, 9, 5], "k='maxspeed' v='18'"),
        (&[1, 10], "k='oneway' v='no'"),
    ];
    for (id, (nodes, tag)) in ways.into_iter().enumerate() {
        let nodes: String = nodes.iter().map(|node| format!("<nd ref='{node}'/>")).collect();
        xml += &format!("<way id='{id}'>{nodes}<tag k='highway' v='primary'/><tag {tag}/></way>");
    }
    StreetMap::read(&Source::new("town.osm", xml + "</osm>")).unwrap()
}

fn every_car(check: impl Fn(&StreetMap, &[Waypoint])) {
    for map in [StreetMap::manhattan(), old_town()] {
        cars(&map, 6, HOUR).iter().for_each(|car| check(&map, car.waypoints()));
    }
}

fn seconds(leg: &[Waypoint]) -> f64 {
    (leg[1].time - leg[0].time).as_secs_f64()
}

fn length(leg: &[Waypoint]) -> f64 {
    leg[0].point.distance(leg[1].point)
}

/// Whether going from `from` to `to` is going forwards along the line through `course`.
fn follows(course: &[Point], from: Point, to: Point) -> bool {
    course.windows(2).any(|line| {
        let by_way_of = line[0].distance(from) + from.distance(to) + to.distance(line[1]);
        by_way_of < line[0].distance(line[1]) + 1e-9
    })
}

#[test]
fn cars_keep_to_the_streets_and_never_go_against_a_one_way_street() {
    every_car(|map, waypoints| {
        let streets = map.streets();
        for leg in waypoints.windows(2) {
            let from = leg[0].point;
            let to = leg[1].point;
            assert!(streets.iter().any(|street| follows(&street.points, from, to)
                || (!street.one_way && follows(&street.points, to, from))));
        }
    });
}

#[test]
fn speed_and_acceleration_stay_within_the_published_bounds() {
    every_car(|_, waypoints| {
        let mut fastest: f64 = 0.0;
        for legs in waypoints[1..].windows(3) {
            let speed = |leg| length(leg) / seconds(leg);
            let between = (seconds(legs) + seconds(&legs[1..])) / 2.0;
            let acceleration = (speed(&legs[1..]) - speed(legs)) / between;
            assert!((-4.02..=2.52).contains(&acceleration), "{acceleration} in {legs:?}");
            fastest = fastest.max(speed(legs));
        }
        assert!((15.6..15.647).contains(&fastest), "{fastest}");
    });
}

#[test]
fn cars_slow_down_for_turns() {
    every_car(|_, waypoints| {
        let mut turns = 0;
        for legs in waypoints.windows(3) {
            let [a, b, c] = [legs[0].point, legs[1].point, legs[2].point];
            if a != b && b != c && Heading::between(a, b).alignment(Heading::between(b, c)) < 0.8 {
                let leaving = &legs[1..];
                let at_corner = length(leaving) / seconds(leaving) - 2.5 * seconds(leaving) / 2.0;
                assert!(at_corner < 7.83, "{at_corner} in {legs:?}");
                turns += 1;
            }
        }
        assert!(turns > 10);
    });
}

#[test]
fn cars_keep_to_a_posted_limit() {
    let map = old_town();
    let slow: Vec<_> = map.roads.edge_weights().filter(|lane| lane.speed_limit < 6.0).collect();
    let car = map.drive(Driver::Tourist, &Driving::default(), HOUR, Seed(1));
    let fastest = car
        .waypoints()
        .windows(2)
        .filter(|leg| slow.iter().any(|lane| follows(&lane.points, leg[0].point, leg[1].point)))
        .map(|leg| length(leg) / seconds(leg))
        .fold(0.0, f64::max);
    assert!((fastest - 5.0).abs() < 1e-3, "{fastest}");
}

#[test]
fn cars_leave_a_corner_only_on_green() {
    every_car(|map, waypoints| {
        let moving: Vec<_> = waypoints.windows(2).filter(|leg| length(leg) > 0.0).collect();
        let mut lights = 0;
        for (arriving, leaving) in moving.iter().zip(&moving[1..]) {
            let lane = map.roads.edge_weights().find(|lane| {
                lane.points.last() == Some(&arriving[1].point)
                    && follows(&lane.points, arriving[0].point, arriving[1].point)
            });
            if let Some(light) = lane.and_then(|lane| lane.light) {
                assert!(light.wait(leaving[0].time.seconds()) < 1e-6);
                lights += 1;
            }
        }
        assert!(lights > 20);
    });
}

#[test]
fn a_taxi_takes_the_shortest_path_between_its_pauses() {
    let map = StreetMap::manhattan();
    let driving = Driving { pause: Period(Duration::from_secs(300)), ..Driving::default() };
    let car = map.drive(Driver::Taxi, &driving, Time::from_seconds(14_400.0), Seed(3));
    let corner = |point| map.roads.node_indices().find(|c| map.roads[*c] == point).unwrap();
    let trips: Vec<_> =
        car.waypoints().chunk_by(|a, b| (b.time - a.time).as_secs() < 299).collect();
    assert!(trips.len() > 10);
    for trip in &trips[1..trips.len() - 1] {
        let from = corner(trip[0].point);
        let to = corner(trip[trip.len() - 1].point);
        let shortest = dijkstra(&*map.roads, from, None, |lane| lane.weight().length)[&to];
        assert!((trip.windows(2).map(length).sum::<f64>() - shortest).abs() < 0.01);
    }
}

#[test]
fn a_longer_run_only_extends_the_same_trajectory() {
    let map = StreetMap::manhattan();
    let until = Time::from_seconds(180.0);
    for (short, long) in cars(&map, 10, until).iter().zip(cars(&map, 10, HOUR)) {
        assert!(short.waypoints().last().unwrap().time >= until);
        assert!(long.waypoints().starts_with(short.waypoints()));
    }
}

#[test]
fn time_zero_finds_the_cars_spread_about_and_mostly_under_way() {
    let cars = cars(&StreetMap::manhattan(), 100, Time::from_seconds(1.0));
    let starts: Vec<_> = cars.iter().map(|car| car.position(Time::ZERO)).collect();
    let later = cars.iter().map(|car| car.position(Time::from_seconds(1.0)));
    assert!(later.zip(&starts).filter(|(later, start)| later != *start).count() > 65);
    let squares = starts.iter().map(|point| ((point.x / 1e3) as u8, (point.y / 1e3) as u8));
    assert!(std::collections::BTreeSet::from_iter(squares).len() > 20);
}

#[test]
fn the_mean_speed_in_manhattan_is_near_the_published_one() {
    let until = Time::from_seconds(14_400.0);
    let cars = cars(&StreetMap::manhattan(), 100, until);
    let legs = || cars.iter().flat_map(|car| car.waypoints().windows(2));
    let mph = legs().map(length).sum::<f64>() / legs().map(seconds).sum::<f64>() / 0.44704;
    println!("mean speed: {mph:.2} mph");
    assert!((mph - 21.4).abs() < 0.5, "{mph}");
}

#[test]
fn extreme_settings_still_give_a_finite_trajectory() {
    for (top, turn) in [(0.0, 0.0), (1e-12, 0.0), (15.0, 0.0), (1e5, 1e5)] {
        let driving =
            Driving { top_speed: Speed(top), turn_speed: Speed(turn), pause: Period::default() };
        for driver in [Driver::Taxi, Driver::Tourist] {
            let Point { x, y } = old_town().drive(driver, &driving, HOUR, Seed(1)).position(HOUR);
            assert!((-1.0..240.0).contains(&x) && (-1.0..220.0).contains(&y), "{top}: {x}, {y}");
        }
    }
}
