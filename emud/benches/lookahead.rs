//! The most that a second core could give one simulation, if it were split by region.
//!
//! The halves would have to wait for each other after each 2 ms, which is the soonest that one's frame
//! can reach the other. Here they are two cities that exchange nothing and record nothing, so a real
//! split would gain less. `cargo bench --bench lookahead` takes five minutes, and prints the gain.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use emud_core::{Counters, Roster};
use emud_engine::Engine;
use emud_node::REGISTRY;
use emud_scenario::{Scenario, load_text};
use emud_sim::{Datagram, Observer, Simulation};
use emud_world::{NodeId, Time};

#[global_allocator]
static ALLOCATOR: emud_host::Pool = emud_host::Pool;

const LOOKAHEAD: Duration = Duration::from_millis(2);
/// Links are planned so far at a time.
const STRIDE: Duration = Duration::from_millis(100);
const ROUNDS: usize = 3;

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

/// Twenty minutes of five times `manhattan-4h`, with as many queries in an hour.
struct Half {
    scenario: Arc<Scenario>,
    roster: Arc<Roster<'static>>,
}

impl Half {
    fn new(seed: u32) -> Self {
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../topologies/manhattan-4h.yaml");
        let text = format!(
            "extends: '{file}'
seed: {seed}
duration: 20m
map: {{scale: 5.6}}
nodes: {{beacon: {{count: 3965}}, taxi: {{count: 250}}, tourist: {{count: 250}}}}
workload: {{cqp: {{instances: 20480, queries: [1, 1, 1]}}}}"
        );
        let scenario = Arc::new(load_text("half", &text, &[]).expect("a sound scenario"));
        let contacts = || emud_medium::contacts(&scenario, scenario.end());
        let roster = Roster::prepare(&scenario, REGISTRY, contacts).expect("a sound workload");
        Self { scenario, roster: roster.into() }
    }

    fn start(&self) -> Running {
        let is_local = vec![true; self.scenario.node_count()];
        Running {
            engine: Engine::new(self.scenario.clone(), is_local).expect("few enough links"),
            simulation: Simulation::new(&self.scenario, self.roster.clone(), REGISTRY, Unrecorded),
            planned: Time::ZERO,
        }
    }

    fn windows(&self) -> u64 {
        (self.scenario.end() - Time::ZERO).div_duration_f64(LOOKAHEAD) as u64
    }
}

struct Running {
    engine: Engine,
    simulation: Simulation<'static, Unrecorded>,
    planned: Time,
}

impl Running {
    fn run_window(&mut self) {
        let until = self.simulation.now() + LOOKAHEAD;
        if until > self.planned {
            self.planned += STRIDE;
            self.engine.plan_until(self.planned);
            self.simulation.schedule(&self.engine.take_changes());
        }
        while let Some((at, order)) = self.engine.poll_order(until) {
            self.simulation.advance_to(at);
            self.simulation.carry_out(order);
        }
        self.simulation.advance_to(until);
        self.simulation.take_news();
    }
}

fn on_one_thread(halves: &[Half; 2]) {
    let mut running = halves.each_ref().map(Half::start);
    for _ in 0..halves[0].windows() {
        for half in &mut running {
            half.run_window();
        }
    }
}

fn on_two_threads(halves: &[Half; 2], waits: bool) {
    let windows_done = [AtomicU64::new(0), AtomicU64::new(0)];
    let run = |side: usize| {
        let mut running = halves[side].start();
        for window in 1..=halves[side].windows() {
            running.run_window();
            if waits {
                windows_done[side].store(window, SeqCst);
                while windows_done[1 - side].load(SeqCst) < window {
                    std::hint::spin_loop();
                }
            }
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| run(1));
        run(0);
    });
}

fn seconds(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}

fn main() {
    let halves = [1, 2].map(Half::new);
    emud_host::Pool::switch_on();
    println!("One thread   Two, never waiting   Two, waiting after each 2 ms");
    for _ in 0..ROUNDS {
        let one = seconds(|| on_one_thread(&halves));
        let [free, waiting] = [false, true].map(|waits| seconds(|| on_two_threads(&halves, waits)));
        let [free_gain, gain] = [one / free, one / waiting];
        println!("{one:>8.1} s {free:>11.1} s, {free_gain:.2}× {waiting:>21.1} s, {gain:.2}×");
    }
}
