//! Reception by the signal, rate adaptation and 802.11n, beside ns-3. `scripts/channel` runs it.

#[path = "../tests/medium/trials.rs"]
mod trials;

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use trials::{Arrivals, Outcome, Trial};

const RECEPTION: f64 = 0.10;
const THROUGHPUT: f64 = 0.15;
const DSSS: [f64; 4] = [1.0, 2.0, 5.5, 11.0];
const OFDM: [f64; 8] = [6.0, 9.0, 12.0, 18.0, 24.0, 36.0, 48.0, 54.0];
/// Rates of 802.11n, each with its MCS, its width, and whether its guard interval is short.
const HT: [(f64, u32, u32, bool); 5] = [
    (6.5, 0, 20, false),
    (65.0, 7, 20, false),
    (130.0, 15, 20, false),
    (150.0, 7, 40, true),
    (300.0, 15, 40, true),
];

struct Comparison {
    program: OsString,
    is_met: bool,
}

fn numbers(all: impl IntoIterator<Item = f64>) -> String {
    Vec::from_iter(all.into_iter().map(|number| number.to_string())).join(",")
}

/// What ns-3 calls the trial's settings.
fn arguments(trial: &Trial) -> Vec<String> {
    let (standard, family) = match trial.timing {
        "dsss" => ("b", "Dsss"),
        "ofdm" => ("a", "Ofdm"),
        _ => ("n", "Ht"),
    };
    let ht = HT.into_iter().find(|(rate, ..)| standard == "n" && trial.rate == Some(*rate));
    let (_, mcs, width, is_short) = ht.unwrap_or(HT[0]);
    let mode = match (trial.rate, ht) {
        (None, _) => "auto".into(),
        (_, Some(_)) => format!("HtMcs{mcs}"),
        (Some(rate), None) => format!("{family}Rate{rate}Mbps").replace('.', "_"),
    };
    let flows = trial
        .flows
        .iter()
        .flat_map(|&(from, to, rate)| [from.into(), to.map_or(-1.0, f64::from), rate]);
    let mut arguments = vec![
        format!("--standard={standard}"),
        format!("--data={mode}"),
        format!("--streams={}", mcs / 8 + 1),
        format!("--width={width}"),
        format!("--short-guard={is_short}"),
        format!("--aggregates={}", !trial.is_unaggregated),
        format!("--places={}", numbers(trial.places.iter().flatten().copied())),
        format!("--flows={}", numbers(flows)),
        format!("--speed={}", trial.speed),
        format!("--fades={}", trial.fades),
        format!("--noise-limited={}", trial.is_noise_limited),
        format!("--floods={}", trial.floods),
        format!("--seconds={}", trial.seconds),
    ];
    arguments.extend(trial.jammer.map(|jammer| format!("--jammer={}", numbers(jammer))));
    if trial.broadcasts_fast {
        arguments.push(format!("--broadcast={mode}"));
    }
    arguments
}

/// Prints emud's figure and ns-3's, and returns the share by which the first is higher.
fn print(what: &str, [ours, theirs]: [f64; 2]) -> f64 {
    let excess = if ours == theirs { 0.0 } else { ours / theirs - 1.0 };
    println!("{what:64} {ours:9.3} {theirs:9.3} {:+6.1}%", 100.0 * excess);
    excess
}

impl Comparison {
    /// emud's outcome, and ns-3's.
    fn run(&self, trial: &Trial) -> [Outcome; 2] {
        let output =
            Command::new(&self.program).args(arguments(trial)).output().expect("ns-3 starts");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let mut theirs = Outcome::default();
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            let numbers =
                Vec::from_iter(line.split(' ').map(|it| it.parse::<f64>().expect("a number")));
            let [from, to, first, second, third, delay] = numbers[..] else {
                panic!("ns-3 printed {line}")
            };
            theirs.0.insert(
                (from as u32, to as u32),
                Arrivals { thirds: [first, second, third], delay },
            );
        }
        [trial.run(), theirs]
    }

    fn row(
        &mut self,
        what: &str,
        both: &[Outcome; 2],
        tolerance: f64,
        figure: impl Fn(&Outcome) -> f64,
    ) {
        self.check(what, both.each_ref().map(figure), tolerance);
    }

    fn check(&mut self, what: &str, figures: [f64; 2], tolerance: f64) {
        if print(what, figures).abs() > tolerance {
            println!("    That is too far.");
            self.is_met = false;
        }
    }

    fn distances(&mut self) {
        let rates =
            DSSS.map(|rate| ("dsss", rate)).into_iter().chain(OFDM.map(|rate| ("ofdm", rate)));
        for (timing, rate) in rates {
            for fades in [false, true] {
                let trial = Trial::distances(timing, rate, fades);
                let both = self.run(&trial);
                let name = format!("{rate} Mbit/s{}", if fades { " with fading" } else { "" });
                for percent in [90.0, 50.0, 10.0] {
                    let what = format!("{name}: metres at which {percent}% arrive");
                    self.row(&what, &both, RECEPTION, |outcome| {
                        trial.reach(outcome, percent / 100.0)
                    });
                }
            }
        }
    }

    fn near_and_far(&mut self) {
        for far in [10.0, 35.0, 45.0] {
            let trial = Trial::near_and_far(far);
            let both = self.run(&trial);
            for (from, whose) in [(1, "near"), (2, "far")] {
                let what = format!("senders at 10 m and {far} m: Mbit/s of the {whose}");
                self.row(&what, &both, RECEPTION, |outcome| {
                    trial.megabits(outcome.frames(from, 0))
                });
            }
        }
    }

    fn interferers(&mut self) {
        let distances = Vec::from_iter((40..70).map(|halves| f64::from(halves) / 2.0));
        for count in [1, 2] {
            let runs = distances.iter().map(|metres| self.run(&Trial::interferers(count, *metres)));
            let runs = Vec::from_iter(runs);
            for percent in [90.0, 50.0, 10.0] {
                let reach = |side: usize| {
                    let arrive = |both: &&[Outcome; 2]| both[side].frames(1, 0) >= 50.0 * percent;
                    distances[runs.iter().filter(arrive).count()]
                };
                let what = format!("{count} interfering: metres at which {percent}% arrive");
                self.check(&what, [0, 1].map(reach), RECEPTION);
            }
        }
    }

    fn floods(&mut self) {
        for (timing, rate) in [("dsss", 11.0), ("ofdm", 54.0)] {
            let both = self.run(&Trial::flood(timing, rate));
            let name = format!("a flood among senders of {rate} Mbit/s");
            self.row(&format!("{name}: share reached"), &both, RECEPTION, |it| {
                it.all_frames() / (400.0 * 48.0)
            });
            let delay = |it: &Outcome| {
                1e3 * it.0.values().map(|it| it.delay).sum::<f64>() / it.all_frames()
            };
            self.row(&format!("{name}: mean ms to a node"), &both, RECEPTION, delay);
        }
    }

    fn jammer(&mut self) {
        for power in [0.0, 10.0, 20.0, 27.0, 33.0] {
            let both = self.run(&Trial::jammed(power));
            let what = format!("a jammer of {power} dBm: share delivered");
            self.row(&what, &both, RECEPTION, |outcome| outcome.all_frames() / (300.0 * 80.0));
        }
    }

    fn walks(&mut self) {
        for timing in ["ofdm", "ht"] {
            let trial = Trial::walk(timing);
            let both = self.run(&trial);
            self.row(&format!("walking away, {timing}: Mbit/s"), &both, THROUGHPUT, |it| {
                trial.megabits(it.all_frames())
            });
            for third in 0..3 {
                let what = format!("  from {} m to {} m", 7 + 30 * third, 37 + 30 * third);
                let figures =
                    both.each_ref().map(|it| 3.0 * trial.megabits(it.0[&(0, 1)].thirds[third]));
                // ns-3 adapts 802.11n's rates by another algorithm, which probes with whole aggregates.
                if timing == "ht" {
                    print(&what, figures);
                } else {
                    self.check(&what, figures, THROUGHPUT);
                }
            }
        }
    }

    fn high_throughput(&mut self) {
        let alone = HT.map(|(rate, ..)| Trial::high_throughput(rate, 1));
        let unaggregated = Trial { is_unaggregated: true, ..Trial::high_throughput(65.0, 1) };
        for trial in alone.into_iter().chain([unaggregated, Trial::high_throughput(65.0, 4)]) {
            let rate = trial.rate.unwrap_or_default();
            let how = if trial.is_unaggregated { ", no aggregation" } else { "" };
            let what =
                format!("802.11n at {rate} Mbit/s, {} sending{how}: Mbit/s", trial.flows.len());
            self.row(&what, &self.run(&trial), THROUGHPUT, |it| trial.megabits(it.all_frames()));
        }
    }
}

fn main() -> ExitCode {
    let Some(program) = std::env::var_os("NS3_RADIO") else {
        eprintln!("run this through scripts/channel, which builds the ns-3 side");
        return ExitCode::FAILURE;
    };
    let asked = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    let parts = [
        ("distances", Comparison::distances as fn(&mut Comparison)),
        ("near", Comparison::near_and_far),
        ("interferers", Comparison::interferers),
        ("floods", Comparison::floods),
        ("jammer", Comparison::jammer),
        ("walks", Comparison::walks),
        ("ht", Comparison::high_throughput),
    ];
    let mut comparison = Comparison { program, is_met: true };
    println!("{:64} {:>9} {:>9}", "", "emud", "ns-3");
    for (name, part) in parts {
        if asked.is_empty() || asked.iter().any(|word| word == name) {
            part(&mut comparison);
        }
    }
    if comparison.is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
