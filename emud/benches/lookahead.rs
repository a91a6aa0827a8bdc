//! The most that a second core could give one simulation, if it were split by region.
//!
//! The halves would have to wait for each other after each 2 ms, which is the soonest that one's frame
//! can reach the other. Here they are two cities that exchange nothing and record nothing, which no
//! real split could beat. `cargo bench --bench lookahead` takes five minutes. It exits with 1 if they
//! are quick enough for a split to be worth building.

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

use emud_core::{Counters, Roster};
use emud_engine::Engine;
use emud_node::REGISTRY;
use emud_scenario::load_text;
use emud_sim::{Datagram, Observer, Simulation};
use emud_world::{NodeId, Time};

#[global_allocator]
static ALLOCATOR: emud_host::Pool = emud_host::Pool;

const LOOKAHEAD: Duration = Duration::from_millis(2);
/// Links are planned so far at a time.
const STRIDE: Duration = Duration::from_millis(100);
const WORTHWHILE: f64 = 1.5;

struct Unrecorded;

impl Observer for Unrecorded {
    fn sent(&mut self, _: Time, _: &Datagram) {}
    fn measured(&mut self, _: Time, _: &'static str, _: Duration) {}
    fn logged(&mut self, _: Time, _: NodeId, _: &str) {}
    fn counted(&mut self, _: NodeId, _: Vec<(String, Counters)>) {}
    fn crashed(&mut self, _: Time, _: NodeId, cause: &str) {
        panic!("{cause}");
    }
}

/// Twenty minutes of so many times `manhattan-4h`, with as many queries in an hour.
fn city(times: u32, seed: u32) -> String {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../topologies/manhattan-4h.yaml");
    let [beacons, cars, instances] = [793, 50, 4096].map(|count| count * times);
    format!(
        "extends: '{file}'
seed: {seed}
duration: 20m
map: {{scale: {scale}}}
nodes: {{beacon: {{count: {beacons}}}, taxi: {{count: {cars}}}, tourist: {{count: {cars}}}}}
workload: {{cqp: {{instances: {instances}, queries: [1, 1, 1]}}}}",
        scale = 1.12 * f64::from(times)
    )
}

/// Returns the seconds from time 0 on. `synchronise` is told the number of each window as it ends.
fn simulate(text: &str, start: &Barrier, synchronise: impl Fn(u64)) -> f64 {
    let scenario = Arc::new(load_text("city", text, &[]).expect("a sound scenario"));
    let contacts = || emud_medium::contacts(&scenario, scenario.end());
    let roster = Roster::prepare(&scenario, REGISTRY, contacts).expect("a sound workload");
    let is_local = vec![true; scenario.node_count()];
    let mut engine = Engine::new(scenario.clone(), is_local).expect("few enough links");
    let mut simulation = Simulation::new(&scenario, roster.into(), REGISTRY, Unrecorded);
    start.wait();
    let began = Instant::now();
    let mut planned = Time::ZERO;
    for window in 1.. {
        let until = simulation.now() + LOOKAHEAD;
        if until > scenario.end() {
            break;
        } else if until > planned {
            planned += STRIDE;
            engine.plan_until(planned);
            simulation.schedule(&engine.take_changes());
        }
        while let Some((at, order)) = engine.poll_order(until) {
            simulation.advance_to(at);
            simulation.carry_out(order);
        }
        simulation.advance_to(until);
        simulation.take_news();
        synchronise(window);
    }
    began.elapsed().as_secs_f64()
}

/// Two halves on two threads.
fn halves(is_in_step: bool) -> f64 {
    let start = Barrier::new(2);
    let windows_done = [AtomicU64::new(0), AtomicU64::new(0)];
    let half = |side: usize| {
        simulate(&city(5, 1 + side as u32), &start, |window| {
            if is_in_step {
                windows_done[side].store(window, SeqCst);
                while windows_done[1 - side].load(SeqCst) < window {
                    std::hint::spin_loop();
                }
            }
        })
    };
    std::thread::scope(|scope| {
        let other = scope.spawn(|| half(1));
        half(0).max(other.join().expect("the other half ends"))
    })
}

fn main() -> ExitCode {
    emud_host::Pool::switch_on();
    let whole = simulate(&city(10, 1), &Barrier::new(1), |_| {});
    println!("{:<44}{whole:>8.1} s", "Ten times the city, on one thread");
    let gain = |title: &str, seconds: f64| {
        println!("{title:<44}{seconds:>8.1} s   {:.2} times as fast", whole / seconds);
        whole / seconds
    };
    gain("Its halves, never waiting", halves(false));
    let in_step = gain("Its halves, waiting after each 2 ms", halves(true));
    if in_step < WORTHWHILE { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
