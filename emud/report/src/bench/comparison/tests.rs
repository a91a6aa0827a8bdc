//! The gate, on made-up samples.

use emud_core::{Better, Unit};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::*;
use crate::Machine;
use crate::bench::{CALIBRATION_TIME, Series, Trial};

const TIME: &str = "run.wall_time";
const BYTES: &str = "cqp.bytes_sent";

/// One case on `sim`, in which less of each metric is better.
fn record(metrics: &[(&str, Vec<f64>)]) -> Record {
    let run = Trial {
        folder: "".into(),
        seed: 1,
        status: RunStatus::Passed,
        cause: None,
        degraded_tries: 0,
    };
    let series = |(name, values): &(&str, Vec<f64>)| {
        let values = values.iter().copied().map(Some).collect();
        (name.to_string(), Series { unit: Unit::Count, better: Some(Better::Lower), values })
    };
    let case = Case {
        name: "city".into(),
        backend: "sim".into(),
        machines: vec![Machine::default()],
        runs: vec![run; metrics[0].1.len()],
        metrics: metrics.iter().map(series).collect(),
        ..Case::default()
    };
    Record { finished: true, cases: vec![case], ..Record::default() }
}

fn verdict(old: &Record, new: &Record, thresholds: &[&str]) -> Outcome {
    let thresholds = Vec::from_iter(thresholds.iter().map(|text| text.parse().unwrap()));
    Comparison::of(old, new, &thresholds, false).verdict
}

/// Ten runs with 30 clocks each. The first is `slowdown` times as slow, and each has this deviation.
fn noisy(random: &mut Pcg64, slowdown: f64, deviation: f64) -> Record {
    let names = Vec::from_iter((0..30).map(|number| format!("run.clock_{number}")));
    let mut normal = || (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0;
    let metrics = names.iter().enumerate().map(|(number, name)| {
        let level = if number == 0 { slowdown } else { 1.0 };
        (&**name, Vec::from_iter((0..10).map(|_| level * (1.0 + deviation * normal()))))
    });
    record(&Vec::from_iter(metrics))
}

fn alarms_in_200(slowdown: f64, deviation: f64) -> usize {
    let mut random = Pcg64::seed_from_u64(1);
    let mut trial = || {
        let old = noisy(&mut random, 1.0, deviation);
        let new = noisy(&mut random, slowdown, deviation);
        verdict(&old, &new, &[]) == Outcome::Regression
    };
    (0..200).filter(|_| trial()).count()
}

#[test]
fn thirty_noisy_metrics_raise_no_more_alarms_than_one_in_twenty() {
    // The noise is far above the tolerance, so only the correction keeps the alarms down.
    assert!(alarms_in_200(1.0, 0.2) <= 10);
}

#[test]
fn emuds_own_times_gate_a_suite_about_its_nodes_only_if_a_threshold_names_them() {
    let old = record(&[(TIME, vec![1.0, 1.01, 0.99])]);
    let mut new = record(&[(TIME, vec![2.0, 2.01, 1.99])]);
    assert_eq!(verdict(&old, &new, &[]), Outcome::Regression);
    new.cases[0].ignores_emud = true;
    assert_eq!(verdict(&old, &new, &[]), Outcome::Pass);
    assert_eq!(verdict(&old, &new, &["*=5%"]), Outcome::Pass);
    assert_eq!(verdict(&old, &new, &["city/run.*=5%"]), Outcome::Regression);
}

#[test]
fn a_slowdown_of_a_tenth_in_one_of_them_is_caught() {
    assert!(alarms_in_200(1.1, 0.03) >= 190);
}

#[test]
fn noise_that_hides_the_answer_is_no_pass() {
    let mut random = Pcg64::seed_from_u64(2);
    let mut pair = |deviation| [0, 1].map(|_| noisy(&mut random, 1.0, deviation));
    let [old, new] = pair(0.1);
    let [quiet_old, quiet_new] = pair(0.005);
    assert_eq!(verdict(&old, &new, &[]), Outcome::Inconclusive);
    assert_eq!(verdict(&old, &new, &["run.*=50%"]), Outcome::Pass);
    assert_eq!(verdict(&quiet_old, &quiet_new, &[]), Outcome::Pass);
    let [old, new] = [1.0, 9.0].map(|time| record(&[(TIME, vec![time])]));
    assert_eq!(verdict(&old, &new, &[]), Outcome::Inconclusive);
}

#[test]
fn pairs_see_through_a_machine_that_drifts() {
    let drift = [1.0, 1.5, 0.8, 2.0, 1.2, 0.9];
    let [mut old, mut new] =
        [1.0, 1.1].map(|own| record(&[(TIME, drift.map(|it| it * own).into())]));
    assert_eq!(verdict(&old, &new, &[]), Outcome::Inconclusive);
    old.job = "one".into();
    new.job = "one".into();
    assert_eq!(verdict(&old, &new, &[]), Outcome::Regression);
}

#[test]
fn a_slowdown_that_the_calibration_loop_shares_may_be_the_machines() {
    let job = |time: f64, calibration: f64| {
        let runs = |level: f64| Vec::from([0.999, 1.0, 1.001, 1.0].map(|it| it * level));
        record(&[(TIME, runs(time)), (CALIBRATION_TIME, runs(calibration))])
    };
    let after = |time, calibration| verdict(&job(1.0, 1.0), &job(time, calibration), &[]);
    assert_eq!(after(1.1, 1.0), Outcome::Regression);
    assert_eq!(after(1.1, 1.1), Outcome::Inconclusive);
    assert_eq!(after(1.3, 1.1), Outcome::Regression);
    assert_eq!(after(1.0, 1.1), Outcome::Pass);
    // A machine that has grown faster may hide a slowdown.
    assert_eq!(after(1.0, 0.9), Outcome::Inconclusive);

    let [mut old, mut new] = [1.0, 1.1].map(|level| job(level, level));
    for side in [&mut old, &mut new] {
        side.cases[0].backend = "userspace".into();
    }
    assert_eq!(verdict(&old, &new, &[]), Outcome::Regression);
}

#[test]
fn a_call_is_close_when_the_change_is_sizeable_and_its_interval_holds_the_tolerance() {
    let is_close = |level: f64, spread: f64| {
        let new = [-1.0, 0.0, 1.0, -1.0, 0.0, 1.0].map(|it| level + it * spread);
        let [old, new] = [[1.0; 6], new].map(|times| record(&[(TIME, times.into())]));
        Comparison::of(&old, &new, &[], false).findings[0].is_close_call
    };
    assert!(is_close(1.08, 0.1) && is_close(0.92, 0.1) && is_close(1.045, 0.02));
    assert!(!is_close(1.01, 0.1) && !is_close(1.5, 0.1) && !is_close(1.045, 0.001));
}

#[test]
fn virtual_time_is_exact_with_one_run_and_only_with_the_same_seeds() {
    let [old, mut new] = [1e6, 1e6 + 1.0].map(|bytes| record(&[(BYTES, vec![bytes])]));
    assert_eq!(verdict(&old, &new, &[]), Outcome::Regression);
    assert_eq!(verdict(&old, &new, &["*.bytes_sent=1%"]), Outcome::Pass);
    assert_eq!(verdict(&new, &old, &[]), Outcome::Pass);
    new.cases[0].runs[0].seed = 2;
    assert_eq!(verdict(&old, &new, &[]), Outcome::Inconclusive);
}

#[test]
fn a_metric_of_which_more_is_better_regresses_by_falling() {
    let [mut old, mut new] = [0.5, 0.4].map(|rate| record(&[("cqp.success_rate", vec![rate])]));
    for side in [&mut old, &mut new] {
        side.cases[0].metrics.values_mut().for_each(|it| it.better = Some(Better::Higher));
    }
    assert_eq!(
        [verdict(&old, &new, &[]), verdict(&new, &old, &[])],
        [Outcome::Regression, Outcome::Pass]
    );
}

#[test]
fn a_metric_or_a_case_that_has_gone_fails_unless_it_is_switched_off() {
    let old = record(&[(BYTES, vec![5.0; 2]), ("cqp.other", vec![1.0; 2])]);
    let new = record(&[(BYTES, vec![5.0; 2])]);
    assert_eq!(verdict(&old, &new, &[]), Outcome::Regression);
    assert_eq!(verdict(&old, &new, &["cqp.other=off"]), Outcome::Pass);
    assert_eq!(verdict(&new, &old, &[]), Outcome::Pass);
    let mut two = new.clone();
    two.cases.push(Case { name: "farm".into(), ..new.cases[0].clone() });
    assert_eq!(verdict(&two, &new, &[]), Outcome::Regression);
}

#[test]
fn another_machine_leaves_clocks_undecided_and_virtual_time_exact() {
    let side = |time: f64, bytes| {
        record(&[(TIME, vec![time, time + 0.01, time]), (BYTES, vec![bytes; 3])])
    };
    let mut old = side(1.0, 5.0);
    let slower = side(2.0, 5.0);
    let fatter = side(1.0, 6.0);
    old.cases[0].machines[0].cores = 64;
    assert_eq!(verdict(&old, &slower, &[]), Outcome::Inconclusive);
    assert_eq!(verdict(&old, &fatter, &[]), Outcome::Regression);
    assert_eq!(Comparison::of(&old, &slower, &[], true).verdict, Outcome::Regression);
}

#[test]
fn a_case_whose_runs_were_all_degraded_is_undecided_and_not_missing() {
    let old = record(&[(TIME, vec![1.0; 3])]);
    let mut new = old.clone();
    new.cases[0].runs.iter_mut().for_each(|run| run.status = RunStatus::Degraded);
    new.cases[0].metrics.clear();
    assert_eq!(verdict(&old, &new, &[]), Outcome::Inconclusive);
}

/// The page, the Markdown and the JUnit file.
fn exports(new: &Record, comparison: &Comparison) -> [String; 3] {
    use crate::bench::{junit, markdown, page};
    [page::render, markdown::render, junit::render].map(|render| render(new, Some(comparison)))
}

#[test]
fn two_runs_that_differ_widely_are_too_few_for_an_interval() {
    // On one degree of freedom, t is 12.7, so the interval would span a factor of 4^12.7.
    let [old, new] = [[1.0, 1.0], [1.0, 4.0]].map(|times| record(&[(TIME, times.into())]));
    let comparison = Comparison::of(&old, &new, &[], false);
    assert_eq!(comparison.verdict, Outcome::Inconclusive);
    assert!(comparison.findings[0].is_close_call);
    for text in exports(&new, &comparison) {
        assert!(text.contains("+100% (too few runs)"), "{text}");
    }
    let json = serde_json::to_value(&comparison.findings[0]).unwrap();
    assert!(json["too_few_runs"] == true && json["interval"].is_null());
}

#[test]
fn two_runs_that_agree_are_enough() {
    let [old, new] = [[1.0, 1.001], [2.0, 2.002]].map(|times| record(&[(TIME, times.into())]));
    let finding = &Comparison::of(&old, &new, &[], false).findings[0];
    assert!(finding.judgement == Judgement::Regression && finding.interval.is_some());
}

#[test]
fn no_interval_takes_a_share_beyond_all_or_a_count_below_none() {
    let [mut old, mut new] =
        [[0.7, 0.8, 0.9], [0.8, 0.9, 1.0]].map(|shares| record(&[("run.share", shares.into())]));
    for side in [&mut old, &mut new] {
        side.cases[0].metrics.values_mut().for_each(|series| series.unit = Unit::Ratio);
    }
    // From 80% to all is a quarter more.
    let [_, high] = Comparison::of(&old, &new, &[], false).findings[0].interval.unwrap();
    assert!((high - 0.25).abs() < 1e-9, "{high}");
    // 0.9 − 4.303 × 0.1 / √3 is 0.652.
    assert_eq!(new.cases[0].describe("run.share"), "90% (65.2% to 100%)");

    let [old, new] = [[0.0, 1.0, 2.0]; 2].map(|counts| record(&[(TIME, counts.into())]));
    assert_eq!(Comparison::of(&old, &new, &[], false).findings[0].interval.unwrap()[0], -1.0);
}

/// One run of a program that has reported `rtt`. Its statistics are 1, but for those that are 2.
fn program(doubled: &[&str]) -> Record {
    let names = ["rtt", "rtt.min", "rtt.max", "rtt.sum", "rtt.count", "rtt.p50", "rtt.p99"];
    record(&names.map(|name| (name, vec![if doubled.contains(&name) { 2.0 } else { 1.0 }])))
}

#[test]
fn a_regression_of_a_programs_metric_counts_once() {
    let new = program(&["rtt", "rtt.max", "rtt.sum", "rtt.p50"]);
    let comparison = Comparison::of(&program(&[]), &new, &[], false);
    assert_eq!(comparison.tally(), "1 metrics compared; regression: 1");
    let [page, markdown, junit] = exports(&new, &comparison);
    assert!(page.contains("regression; also: max, p50, sum"));
    assert_eq!(markdown.matches("| regression").count(), 1);
    assert_eq!(junit.matches("<failure").count(), 1);
}

#[test]
fn a_regression_in_the_tail_alone_fails_and_is_named() {
    let new = program(&["rtt.p99"]);
    let comparison = Comparison::of(&program(&["rtt"]), &new, &[], false);
    assert_eq!(comparison.verdict, Outcome::Regression);
    let [_, metric, .., verdict] = comparison.findings[0].cells();
    assert_eq!([metric, verdict], ["rtt.p99", "regression; improvement: mean"]);
    let [.., junit] = exports(&new, &comparison);
    assert!(junit.contains(r#"name="rtt""#) && junit.contains("rtt.p99: regression"), "{junit}");
}

#[test]
fn a_result_without_percentiles_compares_cleanly_either_way() {
    let with = program(&[]);
    let mut without = with.clone();
    without.cases[0].metrics.retain(|name, _| !name.starts_with("rtt.p"));
    for [old, new] in [[&without, &with], [&with, &without]] {
        assert_eq!(Comparison::of(old, new, &[], false).tally(), "1 metrics compared; within: 1");
    }
}
