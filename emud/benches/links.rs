//! Link changes on netem: how many netlink requests each takes, and how many go through in a second
//! beside `tc -batch` making the same ones.
//!
//! It needs root and a kernel with netem; `scripts/nightly links` runs it in the virtual machine.
//! It exits with 1 if a target is missed.

use std::fmt::Write;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use emud_host::{Hub, Impairment, MAX_MTU, NetemLinks, NodeStack, Queue, Shaping, Veth};
use emud_world::{NodeId, Seed};

/// Nodes, and the receivers that each has.
const SIZES: [(u32, u32); 2] = [(40, 10), (200, 20)];
const REPEATS: usize = 5;
const MOST_REQUESTS: f64 = 3.0;

#[derive(Clone, Copy)]
enum Phase {
    FirstUp,
    Change,
    Down,
    UpAgain,
}

const PHASES: [(Phase, &str); 4] = [
    (Phase::FirstUp, "up, unlike any other"),
    (Phase::Change, "new delay and loss"),
    (Phase::Down, "down"),
    (Phase::UpAgain, "up, like an earlier one"),
];

/// A link goes to the node that is `step` places on. Its rule and its lane both get that number.
fn links((nodes, receivers): (u32, u32)) -> impl Iterator<Item = (u32, u32, u32)> {
    (1..=receivers)
        .flat_map(move |step| (0..nodes).map(move |from| (from, (from + step) % nodes, step)))
}

/// Milliseconds of delay, and per cent of loss.
fn settings(phase: Phase, step: u32) -> Option<(u32, u32)> {
    match phase {
        Phase::FirstUp => Some((step, 0)),
        Phase::Change | Phase::UpAgain => Some((100 + step, 25)),
        Phase::Down => None,
    }
}

fn fresh_hub(nodes: u32) -> Hub {
    let mut hub = Hub::start("hub").expect("the hub starts");
    let queue = Queue { bytes_per_second: 250_000, frames: 1000 };
    let stack = NodeStack { ordinary: false, forwards: false, ipv6: false, group: None };
    for node in (0..nodes).map(NodeId) {
        let veth = Veth {
            id: node.first_interface(),
            name: "wlan0".into(),
            mtu: MAX_MTU,
            most_mtu: MAX_MTU,
            addressing: None,
            shaping: Some(Shaping { queue, links: None, port: None, overhears: true }),
        };
        hub.add_node(node, stack, vec![veth]).expect("netem is there");
    }
    hub.settle(0).expect("the veths come up");
    hub
}

/// Runs `tc` in the namespace of the hub, which is this program's only child.
fn tc(arguments: &[&str]) -> String {
    let hub = std::fs::read_to_string("/proc/thread-self/children").expect("Linux lists children");
    let mut command = Command::new("nsenter");
    command.args(["--net", "--target", hub.trim(), "tc"]).env("PATH", emud_host::program_path());
    let output = command.args(arguments).output().expect("nsenter starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

/// Every lane's settings, and one sender's mirrors.
fn state() -> Vec<String> {
    let listing = tc(&["qdisc", "show"]) + tc(&["filter", "show", "dev", "h0", "ingress"]).as_str();
    let telling =
        listing.lines().filter(|line| line.contains("netem") || line.contains("action order"));
    let mut lines: Vec<String> =
        telling.map(|line| line.split(" seed").next().unwrap_or(line).into()).collect();
    lines.sort();
    lines
}

/// The seconds and the requests that each phase took.
fn with_emud(size: (u32, u32)) -> (Vec<(f64, u64)>, Vec<String>) {
    let mut hub = fresh_hub(size.0);
    let mut netem = hub.open_netem_links(Seed(1)).expect("the hub gives a socket");
    let impairment = |(delay, loss): (u32, u32)| Impairment {
        delay: Duration::from_millis(delay.into()),
        jitter: Duration::ZERO,
        loss: f64::from(loss) / 100.0,
        bursts: None,
    };
    let costs = PHASES.map(|(phase, _)| {
        let began = Instant::now();
        let before = netem.requests();
        for batch in links(size).collect::<Vec<_>>().chunks(NetemLinks::BATCH) {
            for &(from, to, step) in batch {
                let [from, to] = [from, to].map(|node| NodeId(node).first_interface());
                netem.set(from, to, settings(phase, step).map(impairment));
            }
            netem.flush().expect("the kernel takes the changes");
        }
        (began.elapsed().as_secs_f64(), netem.requests() - before)
    });
    (costs.into(), state())
}

fn script(phase: Phase, size: (u32, u32)) -> String {
    let mut script = String::new();
    for (from, to, step) in links(size) {
        let (delay, loss) = settings(phase, step).unwrap_or_default();
        let class = format!(
            "class add dev h{to} parent 1: classid 1:{step:x} htb rate 34gbit quantum 1514"
        );
        let lane = format!(
            "qdisc replace dev h{to} parent 1:{step:x} handle {:x}: netem limit 2147483647 delay {delay}ms loss {loss}%",
            step + 1
        );
        let rule = format!("dev h{from} ingress pref 1 protocol all handle 800::{step:x} u32");
        let mirror = format!(
            "filter add {rule} match u32 0 0 action skbedit priority 1:{step:x} pipe action mirred egress mirror dev h{to} continue"
        );
        _ = match phase {
            Phase::FirstUp => writeln!(script, "{class}\n{lane}\n{mirror}"),
            Phase::Change => writeln!(script, "{lane}"),
            Phase::Down => writeln!(script, "filter delete {rule}"),
            Phase::UpAgain => writeln!(script, "{mirror}"),
        };
    }
    script
}

/// The seconds that each phase took, less those of starting `tc` with nothing to do.
fn with_tc(size: (u32, u32)) -> ([f64; 4], Vec<String>) {
    let _hub = fresh_hub(size.0);
    let file = tempfile::NamedTempFile::new().expect("a scratch file");
    let time = |script: &str| {
        std::fs::write(file.path(), script).expect("the script is written");
        let began = Instant::now();
        tc(&["-batch", &file.path().to_string_lossy()]);
        began.elapsed().as_secs_f64()
    };
    let start = (0..3).map(|_| time("")).fold(f64::INFINITY, f64::min);
    (PHASES.map(|(phase, _)| time(&script(phase, size)) - start), state())
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> ExitCode {
    if std::env::args().nth(1).as_deref() == Some("hub") {
        return emud_host::serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let mut met = true;
    for size in SIZES {
        let changes = f64::from(size.0 * size.1);
        println!("\n{} nodes, {changes} links; medians of {REPEATS} turns each", size.0);
        println!("  {:<26}{:>9}{:>10}{:>10}{:>8}", "", "requests", "emud /s", "tc /s", "ratio");
        let turns = [(); REPEATS].map(|()| {
            let ((ours, our_state), (theirs, their_state)) = (with_emud(size), with_tc(size));
            assert!(our_state.len() as f64 > changes);
            assert_eq!(our_state, their_state, "the two did different things");
            (ours, theirs)
        });
        for (index, (_, title)) in PHASES.iter().enumerate() {
            let requests = turns[0].0[index].1 as f64 / changes;
            let ours = changes / median(turns.iter().map(|(ours, _)| ours[index].0));
            let theirs = changes / median(turns.iter().map(|(_, theirs)| theirs[index]));
            let good = requests <= MOST_REQUESTS && ours >= theirs;
            let verdict = if good { "met" } else { "MISSED" };
            println!(
                "  {title:<26}{requests:>9}{ours:>10.0}{theirs:>10.0}{:>7.1}×  {verdict}",
                ours / theirs
            );
            met &= good;
        }
    }
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
