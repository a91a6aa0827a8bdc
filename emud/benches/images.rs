//! Starts 100 nodes from one cached image, and sets their time and disk space beside the targets.
//!
//! `cargo bench --bench images` takes a few seconds, and needs Debian's `busybox-static`. It exits
//! with 1 if a target is missed.

#[allow(dead_code, reason = "the other benchmarks use the rest")]
mod verdicts;

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use emud_core::Unit;
use emud_report::format_value;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use self::verdicts::{EMUD, row};

const NODES: usize = 100;
const MOST_SECONDS: f64 = 3.0;
/// A node's own layer is a few folders.
const MOST_GROWTH: f64 = 1.1;
/// About the size of a slim Debian.
const FILES: usize = 5000;
const FILE_BYTES: usize = 16 << 10;
const PATIENCE: Duration = Duration::from_secs(60);

fn make_root(root: &Path) {
    fs::create_dir_all(root.join("bin")).expect("a folder");
    fs::copy("/bin/busybox", root.join("bin/sh")).expect("busybox-static is installed");
    std::os::unix::fs::symlink("sh", root.join("bin/sleep")).expect("a link");
    for number in 0..FILES {
        let folder = root.join(format!("usr/share/{}", number / 50));
        fs::create_dir_all(&folder).expect("a folder");
        fs::write(folder.join(number.to_string()), [number as u8; FILE_BYTES]).expect("a file");
    }
}

/// The overlays' own work folders are closed to an ordinary user, and are empty.
fn disk_usage(folder: &Path) -> f64 {
    let output = Command::new("du").arg("-sk").arg(folder).output().expect("du starts");
    let text = String::from_utf8_lossy(&output.stdout);
    let kilobytes = text.split_whitespace().next().and_then(|size| size.parse::<f64>().ok());
    kilobytes.expect("du prints a size") * 1024.0
}

fn main() -> ExitCode {
    let scratch = tempfile::tempdir().expect("a scratch folder");
    let folder = scratch.path();
    let cache = folder.join("cache");
    let emud = |line: &str| {
        let mut command = Command::new(EMUD);
        command.args(line.split(' ')).current_dir(folder).env("EMUD_CACHE", &cache);
        command.stdout(Stdio::null());
        command
    };
    make_root(&folder.join("root"));
    let scenario = format!(
        "duration: 10m\nnodes:\n  n:\n    count: {NODES}\n    image: ./root\n    \
         command: 'echo {{name}} > /written; : > {{dir}}/ready; exec sleep 600'"
    );
    fs::write(folder.join("images.yaml"), scenario).expect("a file");
    println!("\n{NODES} nodes of one image of {FILES} files");
    let began = Instant::now();
    assert!(emud("image pull ./root").status().expect("emud starts").success());
    let unpacking = began.elapsed().as_secs_f64();
    let one = disk_usage(&cache);

    let began = Instant::now();
    let mut run = emud("up images.yaml --out out").spawn().expect("emud starts");
    let is_ready = |node| folder.join(format!("out/nodes/n-{node}/ready")).exists();
    let mut has_ended = || run.try_wait().expect("emud can be waited for").is_some();
    while !(0..NODES).all(is_ready) && began.elapsed() < PATIENCE {
        assert!(!has_ended(), "the run has ended before its nodes were ready");
        std::thread::sleep(Duration::from_millis(5));
    }
    let ready = began.elapsed().as_secs_f64();
    let all = disk_usage(&cache);
    kill(Pid::from_raw(run.id() as i32), Signal::SIGINT).expect("emud takes a signal");
    run.wait().expect("emud ends");

    let seconds = |value| format_value(value, Unit::Seconds);
    let bytes = |value| format_value(value, Unit::Bytes);
    println!("  {:<44}{:>14}", "unpacking, once", seconds(unpacking));
    println!("  {:<44}{:>14}", "disk space of the image", bytes(one));
    let mut met = row(
        "until every node's program runs",
        &seconds(ready),
        &format!("at most {}", seconds(MOST_SECONDS)),
        ready <= MOST_SECONDS,
    );
    met &= row(
        "disk space with all the nodes",
        &bytes(all),
        &format!("at most {}", bytes(one * MOST_GROWTH)),
        all <= one * MOST_GROWTH,
    );
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
