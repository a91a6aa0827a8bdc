//! The bound on memory, as the allocator sees it. No other test may share this process.

use std::alloc::System;

use emud_broker::Broker;
use emud_scenario::{BuiltIns, load};
use emud_sim::Harness;
use emud_world::Time;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const BOUND: usize = 256 << 10;
const SCENARIO: &str = "
duration: 102s
nodes:
  a:
    at: [0, 0]
    protocols:
      broker:
        streams: {s: s.csv}
        memory: 256KiB
        summaries: {by: [lift]}
        queries: {q: 'SELECT lift, avg(n) FROM s GROUP BY lift WINDOW 30s EVERY 500ms'}
";

fn in_use() -> usize {
    let stats = HEAP.stats();
    stats.bytes_allocated - stats.bytes_deallocated
}

#[test]
fn a_stream_a_hundred_times_the_bound_leaves_the_heap_within_it() {
    let folder = tempfile::tempdir().unwrap();
    let row = |n: usize| {
        format!("{}.{:04},{n},lift-{},{:0>200}x\n", 1 + n / 1250, n % 1250 * 8, n % 7, n)
    };
    let stream = "time,n,lift,note\n".to_owned() + &String::from_iter((0..125_000).map(row));
    assert!(stream.len() > 100 * BOUND);
    std::fs::write(folder.path().join("s.csv"), stream).unwrap();
    let path = folder.path().join("scenario.yaml");
    std::fs::write(&path, SCENARIO).unwrap();
    let scenario = load(path.to_str().unwrap(), &[], BuiltIns::default()).unwrap();
    let mut run = Harness::new(&scenario, &[&Broker]).unwrap();

    // By now the query has run once, and the first tuple has yet to come.
    run.run_until(Time::from_seconds(0.9));
    let (before, mut most) = (in_use(), 0);
    for step in 20..=2020 {
        run.run_until(Time::from_seconds(f64::from(step) * 0.05));
        run.answers.clear();
        run.latencies.clear();
        most = most.max(in_use().saturating_sub(before));
    }
    assert_eq!(run.total("broker", "tuples.produced"), 125_000);
    assert!((BOUND * 3 / 4..=BOUND).contains(&most), "{most}");
}
