//! Holds the trace readers, and runs whose nodes come and go, to the project's targets.
//!
//! `cargo bench --bench traces -- [read] [churn]` takes six minutes, and exits with 1 if one is missed.

mod verdicts;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use emud_world::Seed;
use nix::sys::resource::{UsageWho, getrusage};
use rand::RngExt;

use self::verdicts::{EMUD, metric, row};

const NODES: u32 = 1000;
const MEBIBYTE: f64 = 1024.0 * 1024.0;
/// What ten times the size may cost, in time and in memory.
const LINEAR: f64 = 12.0;

/// Writes a node's line for a second and a place.
type Line = fn(u32, u32, [f64; 2]) -> String;

const FORMATS: [(&str, &str, Line); 3] = [
    ("A table of metres", "time,node,x,y\n", |second, node, [x, y]| {
        format!("{second},{node},{x:.2},{y:.2}")
    }),
    ("A table of dates and degrees", "", |second, node, [x, y]| {
        let clock = format!("{:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60);
        format!("{node},2024-03-02 {clock},{:.5},{:.5}", 116.0 + x / 1e5, 39.0 + y / 1e5)
    }),
    ("ns-2", "", |second, node, [x, y]| match second {
        0 => format!("$node_({node}) set X_ {x:.2}\n$node_({node}) set Y_ {y:.2}"),
        _ => format!("$ns_ at {second}.0 \"$node_({node}) setdest {x:.2} {y:.2} 13.90\""),
    }),
];

/// Seconds and bytes of memory for `emud trace info`, at best of three.
fn cost(file: &Path) -> [f64; 2] {
    // A process learns only the largest of all its children's peaks, so each gets a parent.
    let once = |_| {
        let output = Command::new(std::env::current_exe().expect("a path"))
            .arg("measure")
            .arg(file)
            .output();
        serde_json::from_slice::<[f64; 2]>(&output.expect("it starts").stdout).expect("two figures")
    };
    (0..3).map(once).reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1])]).expect("three runs")
}

fn measure(file: &str) {
    let began = Instant::now();
    let status = Command::new(EMUD).args(["trace", "info", file]).stdout(Stdio::null()).status();
    assert!(status.expect("emud starts").success());
    let peak = getrusage(UsageWho::RUSAGE_CHILDREN).expect("its usage").max_rss() * 1024;
    println!("[{}, {peak}]", began.elapsed().as_secs_f64());
}

fn read(folder: &Path) -> bool {
    let mut met = true;
    for (title, header, line) in FORMATS {
        println!("\n{title}");
        let [(_, small), (bytes, large)] = [1_000_000, 10_000_000].map(|points| {
            let path = folder.join("trace");
            let mut random = Seed(1).stream();
            let mut file = BufWriter::new(File::create(&path).expect("a scratch file"));
            write!(file, "{header}").expect("room");
            for (second, node) in (0..points).map(|index| (index / NODES, index % NODES)) {
                writeln!(
                    file,
                    "{}",
                    line(second, node, [(); 2].map(|()| random.random_range(0.0..9000.0)))
                )
                .expect("room");
            }
            let file = file.into_inner().expect("room");
            file.sync_all().expect("room");
            (file.metadata().expect("a size").len() as f64, cost(&path))
        });
        let speed = bytes / 1e6 / large[0];
        met &= row("speed", &format!("{speed:.0} MB/s"), "at least 100 MB/s", speed >= 100.0);
        met &= row(
            "memory for ten million points",
            &format!("{:.0} MiB", large[1] / MEBIBYTE),
            "at most 1 GiB",
            large[1] <= 1024.0 * MEBIBYTE,
        );
        for (what, ratio) in
            ["time", "memory"].into_iter().zip([0, 1].map(|at| large[at] / small[at]))
        {
            met &= row(
                &format!("{what} at ten times the size"),
                &format!("{ratio:.1}×"),
                &format!("at most {LINEAR}×"),
                ratio <= LINEAR,
            );
        }
    }
    met
}

/// A road of 10 km with 200 vehicles on it at any time, of which each stays for `stay` seconds.
fn write_road(path: &Path, stay: u32) {
    const SECONDS: u32 = 1000;
    let mut file = BufWriter::new(File::create(path).expect("a scratch file"));
    let mut write = || {
        writeln!(file, "<fcd-export>")?;
        for second in 0..SECONDS {
            writeln!(file, "<timestep time='{second}'>")?;
            for place in 0..200 {
                let turn = (second + place) / stay;
                let x = place * 50 + second * 10;
                writeln!(file, "<vehicle id='flow{place}.{turn}' x='{x}' y='0' speed='10'/>")?;
            }
            writeln!(file, "</timestep>")?;
        }
        writeln!(file, "</fcd-export>")
    };
    write().expect("room");
}

fn churn(folder: &Path) -> bool {
    let scenario = folder.join("road.yaml");
    std::fs::write(
        &scenario,
        "duration: 2min\nnodes: {car: {mobility: {trace: road.xml}, protocols: {cqp: {}}}}",
    )
    .expect("room");
    let [steady, changing] =
        [("200 vehicles that stay", 100_000), ("10,000 vehicles, 200 at a time", 20)].map(
            |(title, stay)| {
                write_road(&folder.join("road.xml"), stay);
                verdicts::summary(title, Command::new(EMUD).arg("up").arg(&scenario), &[])
            },
        );
    let verdict = changing["fidelity"]["verdict"].as_str().unwrap_or_default();
    let mut met = row("verdict", verdict, "good", verdict == "good");
    for (name, unit, most) in [("run.peak_memory", MEBIBYTE, 1.5), ("run.setup_time", 1.0, 1.5)] {
        let [before, after] = [&steady, &changing].map(|summary| metric(summary, name) / unit);
        met &= row(
            &format!("{name}, {after:.2} against {before:.2}"),
            &format!("{:.2}×", after / before),
            &format!("at most {most}×"),
            after <= most * before,
        );
    }
    met
}

fn main() -> ExitCode {
    let words: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let [verb, file] = &words[..]
        && verb == "measure"
    {
        measure(file);
        return ExitCode::SUCCESS;
    }
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a scratch folder");
    let is_wanted = |part: &str| words.is_empty() || words.iter().any(|word| word == part);
    let met =
        (!is_wanted("read") || read(folder.path())) & (!is_wanted("churn") || churn(folder.path()));
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
