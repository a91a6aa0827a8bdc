//! The medium's own time to plan links and to carry frames: for the nodes of `manhattan.yaml`, and for
//! fields of other sizes.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use emud_medium::{Change, Frame, LinkStream, Medium};
use emud_scenario::Scenario;
use emud_world::{InterfaceId, Time};
use rand::RngExt;

const SECONDS: u64 = 20;
/// The medium's share of what the simulator may take: a hundredth of ns-3's time for this work.
const TARGET: Duration = Duration::from_millis(50);
/// Work that grew with the field would make this 10. Caches account for some growth.
const MOST_GROWTH: f64 = 2.0;
const SHADOWED: &str = "propagation: {model: log_distance, range: 125m, shadowing: 4dB}";

fn manhattan(medium: &str) -> Scenario {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../topologies/manhattan.yaml");
    let text = format!("extends: {file:?}\nmedium: {{{medium}}}");
    emud_scenario::load_text("speed", &text, &[]).expect("the scenario loads")
}

/// The least of several timings is the one that other programs disturbed least.
fn best_of<T>(runs: usize, mut run: impl FnMut() -> (Duration, T)) -> (Duration, T) {
    (0..runs).map(|_| run()).min_by_key(|(took, _)| *took).expect("there is a run")
}

/// Every node broadcasts 100 bytes once a second. Returns the time taken, and the receptions.
fn hellos(scenario: &Scenario, changes: &[Change]) -> (Duration, u64) {
    let mut random = scenario.seed.named("hellos").stream();
    let phase = |own: &emud_scenario::Interface| (random.random_range(0..1_000_000_000), own.id);
    let mut phases: Vec<(u64, InterfaceId)> = scenario.interfaces.iter().map(phase).collect();
    phases.sort_unstable();
    let hello = Frame::from([0xff; 100]);
    let mut medium = Medium::new(scenario);
    medium.schedule(changes);
    while medium.poll(Time::ZERO).is_some() {}
    let began = Instant::now();
    for second in 0..SECONDS {
        for &(phase, node) in &phases {
            let now = Time::from_nanos(second * 1_000_000_000 + phase);
            while medium.poll(now).is_some() {}
            medium.send(now, node, hello.clone());
        }
    }
    (began.elapsed(), medium.counts().arrived)
}

/// Nodes that fade and interfere, 10,000 m² for each. One in ten moves.
fn field(side: u32) -> Scenario {
    let area = format!("area: [{0}m, {0}m]", 100 * side);
    let text = format!(
        "duration: {SECONDS}s
medium: {{access: shared, propagation: {{model: nakagami, range: 125m}}}}
nodes:
  still: {{count: {}, mobility: {{model: random, {area}}}}}
  moving: {{count: {}, mobility: {{model: random_walk, speed: 10m/s, {area}}}}}",
        side * side * 9 / 10,
        side * side / 10
    );
    emud_scenario::load_text("field", &text, &[]).expect("the scenario loads")
}

/// The nanoseconds that planning and carrying take for each reception, in a field of this side.
fn cost_of_a_reception(side: u32) -> f64 {
    let scenario = std::sync::Arc::new(field(side));
    let (took, receptions) = best_of(3, || {
        let began = Instant::now();
        let plan = LinkStream::new(scenario.clone()).read(Time::NEVER);
        let (_, receptions) = hellos(&scenario, &plan);
        (began.elapsed(), receptions)
    });
    let cost = took.as_nanos() as f64 / receptions as f64;
    println!(
        "{:5} nodes     {took:8.1?} for {receptions} receptions, {cost:.0} ns each",
        side * side
    );
    cost
}

fn main() -> ExitCode {
    let [small, large] = [30, 95].map(cost_of_a_reception);
    println!("ten times the nodes: {:.2} times the cost of a reception", large / small);
    let mut is_met = large / small < MOST_GROWTH;
    for (name, propagation) in [("disk", "propagation: {model: disk}"), ("shadowed", SHADOWED)] {
        let scenario = std::sync::Arc::new(manhattan(propagation));
        let (took, plan) = best_of(3, || {
            let began = Instant::now();
            let plan = LinkStream::new(scenario.clone()).read(Time::NEVER);
            (began.elapsed(), plan)
        });
        let links = plan.iter().filter_map(Change::link).count();
        println!("{name:8} plan   {took:8.1?} for {links} link changes");
        for access in ["links", "shared"] {
            let scenario = manhattan(&format!("{propagation}, access: {access}"));
            let (took, receptions) = best_of(25, || hellos(&scenario, &plan));
            println!(
                "{name:8} {access:6} {took:8.1?} for {receptions} receptions (target: {TARGET:?})"
            );
            is_met &= took < TARGET;
        }
    }
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
