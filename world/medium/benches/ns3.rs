//! `access: shared` beside ns-3, on chains and hidden terminals. `scripts/channel` runs it.

#[path = "../tests/medium/saturation.rs"]
mod saturation;

use std::ffi::OsStr;
use std::process::{Command, ExitCode};
use std::time::Duration;

use saturation::{PAYLOAD, Route, WARM_UP, row, throughputs};

const TOLERANCE: f64 = 0.15;

/// The rates of data and of control frames, in Mbit/s.
struct Mode {
    timing: &'static str,
    data: f64,
    basic: f64,
    /// Long enough for thousands of frames.
    seconds: u64,
}

/// Each basic rate is the one at which ns-3 answers in an ad-hoc network.
const MODES: [Mode; 7] = [
    Mode { timing: "Dsss", data: 1.0, basic: 1.0, seconds: 120 },
    Mode { timing: "Dsss", data: 2.0, basic: 2.0, seconds: 60 },
    Mode { timing: "Dsss", data: 5.5, basic: 5.5, seconds: 30 },
    Mode { timing: "Dsss", data: 11.0, basic: 11.0, seconds: 20 },
    Mode { timing: "Ofdm", data: 6.0, basic: 6.0, seconds: 20 },
    Mode { timing: "Ofdm", data: 12.0, basic: 12.0, seconds: 10 },
    Mode { timing: "Ofdm", data: 54.0, basic: 24.0, seconds: 4 },
];

impl Mode {
    /// What ns-3 calls one of its rates.
    fn name(&self, rate: f64) -> String {
        format!("{}Rate{rate}Mbps", self.timing).replace('.', "_")
    }
}

#[derive(Clone, Copy, Debug)]
enum Layout {
    Hops(u32),
    /// Two senders that cannot hear each other, with their sink between them.
    Hidden,
}

fn ours(mode: &Mode, layout: Layout, rts: bool) -> f64 {
    let (nodes, routes): (u32, Vec<Route>) = match layout {
        Layout::Hops(hops) => (hops + 1, vec![Vec::from_iter(0..=hops)]),
        Layout::Hidden => (3, vec![vec![0, 1], vec![2, 1]]),
    };
    let (timing, Mode { data, basic, .. }) = (mode.timing.to_lowercase(), mode);
    let rts = if rts { ", rts: 0B" } else { "" };
    let medium =
        format!("rate: {data}Mbit, channel: {{timing: {timing}, basic_rate: {basic}Mbit{rts}}}");
    throughputs(&row(nodes, &medium), &routes, Duration::from_secs(mode.seconds)).iter().sum()
}

fn theirs(program: &OsStr, mode: &Mode, layout: Layout, rts: bool) -> f64 {
    let layout = match layout {
        Layout::Hops(hops) => format!("--hops={hops}"),
        Layout::Hidden => "--hidden=true".into(),
    };
    let [data, basic] = [mode.data, mode.basic].map(|rate| mode.name(rate));
    let output = Command::new(program)
        .args([layout, format!("--data={data}"), format!("--basic={basic}")])
        .args([format!("--rts={rts}"), format!("--payload={PAYLOAD}")])
        .args([format!("--warmup={}", WARM_UP.as_secs()), format!("--seconds={}", mode.seconds)])
        .output()
        .expect("the ns-3 program starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().parse().expect("it prints a number")
}

fn main() -> ExitCode {
    let Some(program) = std::env::var_os("NS3_CHANNEL") else {
        eprintln!("run this through scripts/channel, which builds the ns-3 side");
        return ExitCode::FAILURE;
    };
    let layouts = [1, 2, 4, 8].map(Layout::Hops).into_iter().chain([Layout::Hidden]);
    let with_rts = [(Layout::Hops(4), true), (Layout::Hidden, true)];
    let cases = Vec::from_iter(layouts.map(|layout| (layout, false)).chain(with_rts));
    let mut is_met = true;
    println!("{:16} {:8} {:5} {:>7} {:>7}  (kbit/s)", "mode", "layout", "RTS", "emud", "ns-3");
    for mode in &MODES {
        for &(layout, rts) in &cases {
            let ours = ours(mode, layout, rts);
            let theirs = theirs(&program, mode, layout, rts);
            let layout = format!("{layout:?}");
            let excess = ours / theirs - 1.0;
            let is_close = excess.abs() <= TOLERANCE;
            let percent = 100.0 * excess;
            let verdict = if is_close { "" } else { "  too far" };
            let name = mode.name(mode.data);
            println!(
                "{name:16} {layout:8} {rts:5} {ours:7.0} {theirs:7.0} {percent:+6.1}%{verdict}"
            );
            is_met &= is_close;
        }
    }
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
