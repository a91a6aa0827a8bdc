//! The relay's threads, and its sleep.

use crate::desk::Desk;

/// All send at once and at 10 Gbit/s, so that their receptions are a backlog to be shared out.
const BURSTS: &str = "duration: 3s
backend: userspace
warmup: 0s
drain: 2s
medium: {rate: 10Gbit, loss: 30%, queue: 1000}
nodes: {n: {count: 12}}
traffic: [{from: n, to: broadcast, rate: 50000/s, size: 50B, start: 500ms, stop: 500.4ms}]";

#[test]
fn any_number_of_threads_loses_the_frames_that_the_simulator_loses() {
    let desk = Desk::new();
    desk.write("bursts.yaml", BURSTS);
    let received = |threads: u32, backend: &str| {
        let out = format!("{backend}-{threads}");
        let line = format!("up bursts.yaml --backend {backend} --out {out}");
        desk.shell(&format!("EMUD_RELAY_THREADS={threads} \"$EMUD\" {line}")).exits(0);
        let mut table = csv::Reader::from_path(desk.path(&format!("{out}/flows.csv"))).unwrap();
        let column = table.headers().unwrap().iter().position(|it| it == "delivered").unwrap();
        Vec::from_iter(table.records().map(|row| row.unwrap()[column].parse::<u32>().unwrap()))
    };
    let simulated = received(1, "sim");
    // Each flow has 20 broadcasts for 11 receivers, of which 70% arrive.
    assert!(
        simulated.len() == 12 && simulated.iter().all(|it| (125..185).contains(it)),
        "{simulated:?}"
    );
    for threads in [1, 2, 5] {
        assert_eq!(received(threads, "userspace"), simulated, "{threads} threads");
    }
}

#[test]
fn a_number_of_threads_that_cannot_be_is_refused() {
    let desk = Desk::new();
    desk.write("bursts.yaml", BURSTS);
    for wrong in ["0", "65", "all"] {
        let ran = desk.shell(&format!("EMUD_RELAY_THREADS={wrong} \"$EMUD\" up bursts.yaml"));
        ran.exits(2).complains("EMUD_RELAY_THREADS").complains("from 1 to 64");
        assert!(!desk.path("results").exists());
    }
}

#[test]
fn a_frame_that_nobody_receives_is_counted_when_it_is_sent_and_not_at_the_end() {
    let desk = Desk::new();
    // At this rate it is still being sent when the relay goes back to sleep.
    desk.up("{duration: 5s, warmup: 0s, backend: userspace, medium: {rate: 20kbit},
              nodes: {a: {at: [0, 0]}, b: {at: [5000, 0]}},
              traffic: [{from: a, to: broadcast, size: 100B, rate: 10/s, start: 500ms, stop: 600ms}]}")
        .exits(0);
    let series = desk.read("out/series.csv");
    let sent = Vec::from_iter(series.lines().filter(|it| it.ends_with(",medium.frames_sent,,1.0")));
    assert!(matches!(sent[..], [row] if !row.starts_with(['4', '5'])), "{series}");
}
