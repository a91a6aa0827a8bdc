//! Trials of the shared channel under log-distance propagation, which `peers/ns3/radio.cc` can run too.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use emud_medium::{LinkStream, Medium, MediumEvent, MediumFrame};
use emud_scenario::Scenario;
use emud_world::{InterfaceId, Time};
use rand::RngExt;

/// With its Ethernet header. It has 1,000 bytes of UDP payload.
const FRAME: usize = 1042;
const WARM_UP: f64 = 1.0;
const FLOOD_JITTER: Duration = Duration::from_millis(20);

/// From a node to another or to all, so many frames a second.
pub(crate) type Flow = (u32, Option<u32>, f64);

#[derive(Clone, Default)]
pub(crate) struct Trial {
    /// `dsss`, `ofdm` or `ht`.
    pub(crate) timing: &'static str,
    /// In Mbit/s, unless it adapts.
    pub(crate) rate: Option<f64>,
    /// Whether broadcasts go at that rate, and not at the lowest.
    pub(crate) broadcasts_fast: bool,
    pub(crate) is_unaggregated: bool,
    pub(crate) places: Vec<[f64; 2]>,
    pub(crate) flows: Vec<Flow>,
    /// Its x, y and dBm.
    pub(crate) jammer: Option<[f64; 3]>,
    /// How fast the last node walks east.
    pub(crate) speed: f64,
    pub(crate) fades: bool,
    /// Whether receivers follow any frame that they can, and not only those of -82 dBm as in ns-3.
    pub(crate) is_noise_limited: bool,
    /// Whether every node passes each broadcast on once.
    pub(crate) floods: bool,
    pub(crate) seconds: f64,
}

/// What came from one node to another after the warm-up.
#[derive(Clone, Copy, Default)]
pub(crate) struct Arrivals {
    /// The frames in each third of the time.
    pub(crate) thirds: [f64; 3],
    /// The sum of their delays, in seconds.
    pub(crate) delay: f64,
}

/// By origin and receiver.
#[derive(Default)]
pub(crate) struct Outcome(pub(crate) BTreeMap<(u32, u32), Arrivals>);

impl Outcome {
    pub(crate) fn frames(&self, from: u32, to: u32) -> f64 {
        self.0.get(&(from, to)).map_or(0.0, |arrivals| arrivals.thirds.iter().sum())
    }

    pub(crate) fn all_frames(&self) -> f64 {
        self.0.values().flat_map(|arrivals| arrivals.thirds).sum()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Packet {
    origin: u32,
    to: Option<u32>,
    sent: Time,
}

impl MediumFrame for Packet {
    fn size(&self) -> usize {
        FRAME
    }

    fn addressee(&self) -> Option<InterfaceId> {
        self.to.map(InterfaceId)
    }
}

impl Trial {
    fn scenario(&self) -> Scenario {
        let Self { timing, seconds, speed, .. } = self;
        let rate = self.rate.map_or("auto".into(), |rate| format!("{rate}Mbit"));
        let frequency = if *timing == "dsss" { 2412 } else { 5180 };
        let settings = [
            (self.broadcasts_fast, format!("broadcast_rate: {rate}")),
            (self.is_unaggregated, "aggregation: 1".into()),
            (!self.is_noise_limited, "sensitivity: -82dBm".into()),
            // ns-3 never leaves a frame for a later one.
            (true, "capture: 200dB".into()),
            // ns-3 answers at the data's rate in an ad-hoc network.
            (*timing == "dsss" && !self.floods, format!("basic_rate: {rate}")),
        ];
        let channel =
            Vec::from_iter(settings.into_iter().filter(|it| it.0).map(|it| it.1)).join(", ");
        let model = if self.fades { "nakagami" } else { "log_distance" };
        // ns-3's noise figure is 7 dB.
        let mut text = format!(
            "duration: {}s\nmedium:\n  access: shared\n  delay: 0ms\n  queue: 200\n  rate: {rate}
  channel: {{timing: {timing}, {channel}}}
  propagation: {{model: {model}, frequency: {frequency}MHz, power: 16dBm, noise: -93.55dBm}}\nnodes:\n",
            WARM_UP + seconds
        );
        for (node, [x, y]) in self.places.iter().enumerate() {
            text += &if node + 1 == self.places.len() && *speed > 0.0 {
                format!(
                    "  n{node}: {{mobility: {{waypoints: [[{x}, {y}], [9999, {y}]], speed: {speed}m/s}}}}\n"
                )
            } else {
                format!("  n{node}: {{at: [{x}, {y}]}}\n")
            };
        }
        if let Some([x, y, power]) = self.jammer {
            text += &format!("  jammer: {{at: [{x}, {y}], jammer: {{power: {power}dBm}}}}\n");
        }
        emud_scenario::load_text("trial", &text, &[]).unwrap_or_else(|fault| panic!("{fault}"))
    }

    pub(crate) fn run(&self) -> Outcome {
        let scenario = self.scenario();
        let mut medium = Medium::<Packet>::new(&scenario);
        medium.schedule(&LinkStream::new(scenario.clone().into()).read(Time::NEVER));
        let mut random = scenario.seed.named("floods").stream();
        // Each with its time and its sender, and the interval of its flow unless it is passed on.
        let mut due = BTreeSet::<(Time, u32, Packet, Option<Duration>)>::new();
        for &(origin, to, rate) in &self.flows {
            let sent = Time::from_seconds(0.001);
            due.insert((
                sent,
                origin,
                Packet { origin, to, sent },
                Some(Duration::from_secs_f64(rate.recip())),
            ));
        }
        let mut seen = BTreeSet::new();
        let mut outcome = Outcome::default();
        while let Some(&(next, sender, packet, interval)) = due.first() {
            match medium.poll(next.min(scenario.stop)) {
                Some((now, MediumEvent::Arrived(InterfaceId(node), packet))) => {
                    if self.floods {
                        if node == packet.origin || !seen.insert((node, packet.sent)) {
                            continue;
                        }
                        due.insert((
                            now + FLOOD_JITTER.mul_f64(random.random()),
                            node,
                            packet,
                            None,
                        ));
                    }
                    if let third @ 0.0..3.0 = 3.0 * (now.seconds() - WARM_UP) / self.seconds {
                        let arrivals = outcome.0.entry((packet.origin, node)).or_default();
                        arrivals.thirds[third as usize] += 1.0;
                        arrivals.delay += (now - packet.sent).as_secs_f64();
                    }
                }
                Some(_) => {}
                None if next >= scenario.stop => break,
                None => {
                    due.pop_first();
                    medium.send(next, InterfaceId(sender), packet);
                    if let Some(sent) = interval.map(|interval| next + interval) {
                        due.insert((sent, sender, Packet { sent, ..packet }, interval));
                    }
                }
            }
        }
        outcome
    }

    fn of(timing: &'static str, rate: Option<f64>, places: Vec<[f64; 2]>, seconds: f64) -> Self {
        Self { timing, rate, places, seconds, ..Self::default() }
    }

    /// More frames a second than the channel carries.
    fn saturating(&self) -> f64 {
        self.rate.unwrap_or(65.0) * 1e6 / 8000.0
    }

    /// Listeners 2% apart, from 8 m to 600 m, and a thousand broadcasts.
    pub(crate) fn distances(timing: &'static str, rate: f64, fades: bool) -> Self {
        let listeners = (0..220).map(|step| [(800.0 * 1.02_f64.powi(step)).round() / 100.0, 0.0]);
        let places = [[0.0; 2]].into_iter().chain(listeners).collect();
        let base = Self::of(timing, Some(rate), places, 10.0);
        Self {
            flows: vec![(0, None, 100.0)],
            broadcasts_fast: true,
            is_noise_limited: true,
            fades,
            ..base
        }
    }

    /// Two saturated senders on either side of node 0, one of them 10 m away.
    pub(crate) fn near_and_far(far: f64) -> Self {
        let base = Self::of("ofdm", Some(12.0), vec![[0.0; 2], [-10.0, 0.0], [far, 0.0]], 200.0);
        Self { flows: [1, 2].map(|from| (from, Some(0), base.saturating())).into(), ..base }
    }

    /// Node 1 broadcasts 5,000 frames to node 0, beside so many saturated senders that neither senses.
    pub(crate) fn interferers(count: u32, metres: f64) -> Self {
        let places = vec![[0.0; 2], [-metres, 0.0], [28.0, 48.5], [28.0, -48.5]];
        let base = Self::of("ofdm", Some(24.0), places, 10.0);
        let others = (2..2 + count).map(|from| (from, None, base.saturating()));
        Self {
            flows: [(1, None, 500.0)].into_iter().chain(others).collect(),
            broadcasts_fast: true,
            ..base
        }
    }

    /// From a corner of 49 nodes that hear the eight around them.
    pub(crate) fn flood(timing: &'static str, rate: f64) -> Self {
        let spacing = if timing == "dsss" { 55.0 } else { 33.0 };
        let places =
            (0..49).map(|node| [node % 7, node / 7].map(|it| spacing * f64::from(it))).collect();
        Self {
            flows: vec![(0, None, 2.0)],
            floods: true,
            ..Self::of(timing, Some(rate), places, 200.0)
        }
    }

    /// Listeners at every metre of the first 80 from a sender to a jammer, which are 150 m apart.
    pub(crate) fn jammed(power: f64) -> Self {
        let places = (0..=80).map(|metres| [metres.into(), 0.0]).collect();
        Self {
            flows: vec![(0, None, 100.0)],
            broadcasts_fast: true,
            is_noise_limited: true,
            jammer: Some([150.0, 0.0, power]),
            ..Self::of("ofdm", Some(12.0), places, 3.0)
        }
    }

    /// A saturated sender adapts its rate while its receiver goes from 7 m to 97 m.
    pub(crate) fn walk(timing: &'static str) -> Self {
        let base = Self::of(timing, None, vec![[0.0; 2], [5.0, 0.0]], 45.0);
        Self {
            flows: vec![(0, Some(1), base.saturating())],
            speed: 2.0,
            is_noise_limited: true,
            ..base
        }
    }

    /// So many saturated senders of 802.11n, 3 m from node 0.
    pub(crate) fn high_throughput(rate: f64, senders: u32) -> Self {
        let places = [[0.0, 0.0], [3.0, 0.0], [-3.0, 0.0], [0.0, 3.0], [0.0, -3.0]];
        let base = Self::of("ht", Some(rate), places[..=senders as usize].into(), 3.0);
        Self {
            flows: (1..=senders).map(|from| (from, Some(0), base.saturating())).collect(),
            ..base
        }
    }

    /// The payload of so many frames, in Mbit/s.
    pub(crate) fn megabits(&self, frames: f64) -> f64 {
        frames * 8e-3 / self.seconds
    }

    /// For [`Self::distances`], how far a share of the frames gets.
    pub(crate) fn reach(&self, outcome: &Outcome, share: f64) -> f64 {
        let listeners = 1..self.places.len() as u32;
        self.places[listeners.filter(|to| outcome.frames(0, *to) >= 1000.0 * share).count()][0]
    }
}
