//! The models against what is known of them.

use super::*;

const GAITS: [Gait; 4] = [Gait::Waypoint, Gait::Walk, Gait::Direction, Gait::GaussMarkov(0.75)];

fn model(gait: Gait, pause: u64) -> Roaming {
    Roaming {
        gait,
        field: Field { origin: Point::new(-100.0, 50.0), size: [1000.0; 2], heights: [0.0; 2] },
        speed: [1.0, 20.0],
        pause: [Duration::from_secs(pause); 2],
        interval: Duration::from_secs(2),
    }
}

fn crowd(model: Roaming, count: u64, end: f64) -> Vec<Trajectory> {
    (0..count).map(|seed| model.roam(Time::from_seconds(end), Seed(seed))).collect()
}

fn speed(path: &Trajectory, at: f64) -> f64 {
    let [from, to] = [at, at + 0.001].map(|time| path.position(Time::from_seconds(time)));
    from.distance(to) * 1000.0
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let values: Vec<_> = values.collect();
    values.iter().sum::<f64>() / values.len() as f64
}

#[test]
fn every_model_keeps_to_its_field_and_speeds_and_a_longer_run_only_adds() {
    for gait in GAITS {
        for (short, long) in
            crowd(model(gait, 5), 20, 300.0).iter().zip(crowd(model(gait, 5), 20, 900.0))
        {
            assert!(long.waypoints().starts_with(short.waypoints()) && !short.is_fixed());
            assert!(short.waypoints().last().unwrap().time.seconds() >= 300.0);
            for leg in long.waypoints().windows(2) {
                let Point { x, y } = leg[1].point;
                assert!((-100.0..=900.0).contains(&x) && (50.0..=1050.0).contains(&y), "{gait:?}");
                let seconds = (leg[1].time - leg[0].time).as_secs_f64();
                assert!(leg[0].point.distance(leg[1].point) <= 20.0 * seconds + 1e-6, "{gait:?}");
            }
        }
    }
}

#[test]
fn random_waypoint_starts_in_its_steady_state() {
    // The mean speed is then (20 - 1) / ln 20, not 10.5. A trip is 521.4 m long on average.
    let steady = 19.0 / 20_f64.ln();
    let paused = 30.0 / (30.0 + 521.4 / steady);
    let restless = crowd(model(Gait::Waypoint, 0), 8000, 601.0);
    let resting = crowd(model(Gait::Waypoint, 30), 8000, 601.0);
    for time in [0.0, 600.0] {
        let found = mean(restless.iter().map(|path| speed(path, time)));
        assert!((found / steady - 1.0).abs() < 0.03, "{found} m/s at {time}");
        let found = mean(resting.iter().map(|path| f64::from(speed(path, time) == 0.0)));
        assert!((found - paused).abs() < 0.015, "{found} paused at {time}");
        // A uniform spread would put a quarter of the nodes in the middle quarter.
        let is_central = |Point { x, y }| (x - 400.0).abs() < 250.0 && (y - 550.0).abs() < 250.0;
        let found = mean(
            restless.iter().map(|path| is_central(path.position(Time::from_seconds(time))).into()),
        );
        assert!((0.43..0.49).contains(&found), "{found} central at {time}");
    }
}

#[test]
fn random_direction_turns_only_at_the_edge() {
    for Waypoint { point, .. } in crowd(model(Gait::Direction, 1), 1, 9000.0)[0].after(Time::ZERO) {
        let outward = (point.x - 400.0).abs().max((point.y - 550.0).abs());
        assert!((outward - 500.0).abs() < 1e-6);
    }
}

#[test]
fn gauss_markov_speeds_are_correlated_by_their_memory() {
    let paths = crowd(model(Gait::GaussMarkov(0.75), 0), 4000, 10.0);
    let pairs: Vec<_> =
        paths.iter().map(|path| [3.0, 5.0].map(|at| speed(path, at) - 10.5)).collect();
    let correlation =
        mean(pairs.iter().map(|[a, b]| a * b)) / mean(pairs.iter().map(|[a, _]| a * a));
    assert!((correlation - 0.75).abs() < 0.04, "{correlation}");
}

#[test]
fn a_member_of_a_group_strays_but_never_beyond_the_radius() {
    let model = model(Gait::Waypoint, 5);
    let end = Time::from_seconds(500.0);
    let centre = model.roam(end, Seed(1));
    let member = model.escort(&centre, 40.0, end, Seed(2));
    let times = (0..5000).map(|step| Time::from_seconds(f64::from(step) / 10.0));
    let furthest =
        times.map(|at| member.position(at).distance(centre.position(at))).fold(0.0, f64::max);
    assert!((35.0..=40.0).contains(&furthest), "{furthest}");
}
