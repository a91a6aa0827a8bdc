//! The propagation models. Expected values were worked out from the textbook formulas in Python,
//! those with fading by numerical integration over the gamma density.

use emud_medium::{Conditions, LinkBudget, nominal_range};
use emud_world::{InterfaceId, Point, Seed, Time};

use crate::rig::{arrivals, assert_near, frame, medium, millis, plan, scenario};

/// The usual noise, in dBm.
const NOISE: f64 = -94.0;

fn budget_at(rate: &str, settings: &str) -> LinkBudget {
    let text = format!("nodes: {{a: {{}}}}\nmedium: {{rate: {rate}, propagation: {{{settings}}}}}");
    LinkBudget::of(&scenario(&text).interfaces[0].sending).unwrap()
}

fn budget(settings: &str) -> LinkBudget {
    budget_at("2Mbit", settings)
}

/// Each point is a distance in metres and a signal in dBm.
#[track_caller]
fn assert_signals(settings: &str, points: &[(f64, f64)]) {
    let budget = budget(settings);
    for &(distance, signal) in points {
        assert_near(budget.signal(distance), signal, 0.001);
    }
}

/// Each point is a signal-to-noise ratio in decibels and a chance of loss.
#[track_caller]
fn assert_losses(budget: &LinkBudget, points: &[(f64, f64)]) {
    for &(snr, loss) in points {
        assert_near(budget.loss(NOISE + snr), loss, 0.001);
    }
}

/// Two nodes, so far apart.
fn pair(settings: &str, distance: u32) -> String {
    format!(
        "nodes: {{a: {{}}, b: {{at: [{distance}, 0]}}}}\nmedium: {{propagation: {{{settings}}}}}"
    )
}

#[test]
fn free_space_follows_friis_and_never_gives_a_gain() {
    let points = [(0.0, 15.0), (1.0, -25.095), (100.0, -65.095), (1000.0, -85.095)];
    assert_signals("model: free_space", &points);
    assert_signals("model: free_space, power: 100mW, frequency: 5180MHz", &[(100.0, -66.734)]);
}

#[test]
fn two_rays_fall_with_the_fourth_power_beyond_their_crossover() {
    assert_signals("model: two_ray", &[(100.0, -65.095), (300.0, -77.041), (1000.0, -97.956)]);
    // The crossover moves from 227 m to 910 m.
    assert_signals("model: two_ray, height: 3m", &[(800.0, -83.157), (1000.0, -85.915)]);
}

#[test]
fn log_distance_falls_with_its_exponent_beyond_its_reference() {
    assert_signals("model: log_distance", &[(10.0, -55.095), (100.0, -85.095), (250.0, -97.034)]);
    let settings = "model: log_distance, exponent: 3.8, reference: 10m";
    assert_signals(settings, &[(5.0, -39.075), (200.0, -94.534)]);
}

#[test]
fn loss_follows_from_the_snr_the_rate_and_the_size_of_a_frame() {
    let points = [(-4.0, 1.0), (-3.0, 0.9725), (-2.0, 0.5412), (-1.0, 0.1099), (0.0, 0.0108)];
    assert_losses(&budget("model: free_space"), &points);
    assert_losses(&budget_at("11Mbit", "model: free_space"), &[(5.0, 0.7776)]);
    assert_losses(&budget("model: free_space, frame: 100B"), &[(-4.0, 0.7088)]);
    assert_near(budget("model: free_space, noise: -80dBm").loss(-82.0), 0.5412, 0.001);
}

#[test]
fn nakagami_fading_averages_the_loss_over_its_gains() {
    let faded = |m: &str| budget(&format!("model: nakagami{m}"));
    assert_losses(&faded(", m: 0.5"), &[(-5.0, 0.8472), (0.0, 0.5807), (10.0, 0.2020)]);
    assert_losses(&faded(""), &[(-5.0, 0.8689), (0.0, 0.4798), (10.0, 0.0638)]);
    assert_losses(&faded(", m: 3"), &[(-5.0, 0.9364), (0.0, 0.3170), (10.0, 0.0012)]);
}

#[test]
fn a_range_is_where_half_the_frames_are_lost() {
    for model in ["free_space", "two_ray", "log_distance", "nakagami"] {
        let text = pair(&format!("model: {model}, range: 300m"), 300);
        assert_eq!(plan(&text).changes[0].quality.unwrap().loss.0, 0.5, "{model}");
    }
    let sending = scenario(&pair("model: log_distance", 1)).interface(InterfaceId(0)).sending;
    assert_near(nominal_range(&sending), 229.7, 0.2);
}

#[test]
fn shadowing_is_normal_and_its_correlation_falls_exponentially() {
    let budget = budget("model: log_distance, shadowing: 6dB, decorrelation: 50m");
    let shadows = |moved: f64| {
        let ends = [Point::new(10.0, 20.0), Point::new(100.0 + 0.6 * moved, 0.8 * moved)];
        Vec::from_iter((0..10_000).map(|pair| budget.shadow(Seed(pair), ends) / 6.0))
    };
    let mean = |values: &mut dyn Iterator<Item = f64>| values.sum::<f64>() / 10_000.0;
    let here = shadows(0.0);
    for (bound, share) in [(-2.0, 0.0228), (-1.0, 0.1587), (0.0, 0.5), (1.0, 0.8413)] {
        assert_near(mean(&mut here.iter().map(|&it| f64::from(it < bound))), share, 0.015);
    }
    for (moved, correlation) in [(0.0, 1.0), (10.0, 0.819), (50.0, 0.368), (200.0, 0.018)] {
        let mut products = here.iter().zip(shadows(moved)).map(|(here, there)| here * there);
        assert_near(mean(&mut products), correlation, 0.05);
    }
}

#[test]
fn a_shadow_is_the_same_both_ways_and_follows_from_the_seed() {
    let signals = |seed: u32| {
        let pair = pair("model: log_distance, shadowing: 6dB", 100);
        let scenario = scenario(&format!("seed: {seed}\n{pair}"));
        let mut conditions = Conditions::new(scenario.into());
        [(0, 1), (1, 0)].map(|(from, to)| {
            conditions.reception(Time::ZERO, InterfaceId(from), InterfaceId(to)).unwrap().signal
        })
    };
    let [there, back] = signals(1);
    assert_eq!((there, signals(1)[0]), (back, there));
    assert_ne!(signals(2)[0], there);
}

#[test]
fn a_link_loses_what_its_distance_and_the_medium_lose_together() {
    let text = pair("model: log_distance", 230).replace("medium: {", "medium: {loss: 20%, ");
    let mut medium = medium(&text);
    (0..10_000).for_each(|step| medium.send(millis(2 * step), InterfaceId(0), frame(None)));
    assert_near(arrivals(&mut medium).len() as f64 / 10_000.0, 0.8 * (1.0 - 0.5092), 0.02);
    assert!(plan(&pair("model: log_distance", 300)).changes.is_empty());
}

#[test]
fn the_loss_of_a_link_follows_a_node_that_moves_away() {
    let events = "events: [{at: 0s, move: {node: b, to: [400, 0], speed: 10m/s}}]";
    let plan = plan(&format!("{}\n{events}", pair("model: log_distance", 100)));
    let loss_at = |seconds| {
        let last = plan.changes.iter().rfind(|change| change.at <= Time::from_seconds(seconds));
        last.unwrap().quality.map(|quality| quality.loss.0)
    };
    for (seconds, loss) in [(5.0, 0.0), (11.0, 0.0670), (13.0, 0.5092), (15.0, 0.9768)] {
        assert_near(loss_at(seconds).unwrap(), loss, 0.003);
    }
    assert_eq!(loss_at(20.0), None);
}

#[test]
fn a_links_own_rate_decides_its_errors() {
    let losses = |event: &str| {
        let text = format!("{}\nevents: [{{at: 0s, {event}}}]", pair("model: log_distance", 160));
        let changes = plan(&text).changes;
        [0, 1].map(|from| changes.iter().rfind(|it| it.from.0 == from)?.quality.map(|it| it.loss.0))
    };
    let [as_a_sender, _] = losses("medium: {rate: 5.5Mbit}");
    assert!(as_a_sender.is_some_and(|loss| loss > 0.2), "{as_a_sender:?}");
    assert_eq!(losses("link: {from: a, to: b, rate: 5.5Mbit}"), [as_a_sender, Some(0.0)]);
}
