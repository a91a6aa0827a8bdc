//! From nodes' files to metrics, means and series.

use emud_world::Time;

use super::*;
use crate::NodeRecord;

/// Of every line that [`lines`] makes.
const LENGTH: u64 = 25;

fn lines(values: impl IntoIterator<Item = i32>) -> String {
    values.into_iter().map(|value| format!("{{name: rtt, value: {value:4}}}\n")).collect()
}

/// Between two seconds, a node's file has come to have so many lines.
fn grew(from: f64, until: f64, node: usize, lines: u64) -> ReadingsGrowth {
    let [from, until] = [from, until].map(Time::from_seconds);
    ReadingsGrowth { from, until, lengths: vec![(NodeId::from_index(node), lines * LENGTH)] }
}

/// A run of ten seconds with a node for each file, in steps of two.
fn read_files(texts: &[String], readings_growth: Vec<ReadingsGrowth>) -> (Metrics, Breakdown) {
    let dir = tempfile::tempdir().unwrap();
    let elapsed = Duration::from_secs(10);
    let mut evidence = Evidence { elapsed, readings_growth, ..Evidence::default() };
    for (number, text) in texts.iter().enumerate() {
        let name = format!("n{number}");
        let home = dir.path().join(files::NODES).join(&name);
        std::fs::create_dir_all(&home).unwrap();
        std::fs::write(home.join(files::READINGS), text).unwrap();
        evidence.nodes.push(NodeRecord {
            name,
            group: "n".into(),
            trajectory: emud_mobility::Trajectory::fixed(emud_world::Point::default()),
            heights: Default::default(),
            presence: Default::default(),
        });
    }
    read(dir.path(), &evidence, Duration::from_secs(2), |_| false, &mut Vec::new())
}

fn series(breakdown: &Breakdown, node: usize) -> Vec<(f64, f64, u64)> {
    let buckets = &breakdown.series[&("rtt".into(), NodeId::from_index(node))];
    buckets.iter().map(|bucket| (bucket.start.seconds(), bucket.sum, bucket.count)).collect()
}

#[test]
fn percentiles_are_of_all_nodes_readings_and_a_programs_own_goes_first() {
    let own = "{name: rtt.p90, value: 7}\n".to_owned();
    let (metrics, _) = read_files(&[lines(1..=40), lines(-59..=0), own], Vec::new());
    let found = ["p50", "p90", "p95", "p99"].map(|suffix| metrics[&format!("rtt.{suffix}")].value);
    // The nth of the hundred is n − 60.
    assert_eq!(found, [-10.0, 7.0, 35.0, 39.0]);
}

#[test]
fn readings_fall_into_the_steps_in_which_their_file_grew() {
    let growth = vec![grew(0.0, 1.0, 0, 1), grew(1.0, 2.0, 0, 2), grew(4.0, 5.0, 0, 3)];
    let (_, breakdown) = read_files(&[lines([1, 2, 4, 9]), lines([50])], growth);
    // The last line, and all of the second node's, came after the last look.
    assert_eq!(series(&breakdown, 0), [(0.0, 3.0, 2), (4.0, 4.0, 1), (8.0, 9.0, 1)]);
    assert_eq!(series(&breakdown, 1), [(8.0, 50.0, 1)]);
    assert_eq!(Vec::from_iter(breakdown.by_node.into_values()), [4.0, 50.0]);
}

#[test]
fn the_readings_between_two_distant_looks_are_spread_evenly() {
    let (_, breakdown) = read_files(&[lines([1, 2, 3, 4])], vec![grew(4.0, 8.0, 0, 4)]);
    assert_eq!(series(&breakdown, 0), [(4.0, 3.0, 2), (6.0, 7.0, 2)]);
}

#[test]
fn a_file_that_was_begun_again_has_the_later_time() {
    let growth = vec![grew(0.0, 1.0, 0, 3), grew(6.0, 7.0, 0, 1)];
    let (_, breakdown) = read_files(&[lines([5])], growth);
    assert_eq!(series(&breakdown, 0), [(6.0, 5.0, 1)]);
}

#[test]
fn a_run_without_a_record_of_growth_has_means_and_no_series() {
    let (_, breakdown) = read_files(&[lines([1, 2])], Vec::new());
    assert_eq!(breakdown.by_node[&(NodeId(0), "rtt".into())], 1.5);
    assert!(breakdown.series.is_empty());
}
