//! Success, the ceiling and costs, on runs small enough to score on paper.

use emud_core::Experiment;
use emud_core::wire::Label;
use emud_cqp::Cqp;

use crate::stage::{Stage, metric, numbers};

/// The car gets 3 of 4 rows, then all, then 0 of 2 from the unwilling van. The bus gets 3 of 6.
const TEXT: &str = "duration: 9s
nodes:
  car: {at: [0, 0], protocols: {cqp: {QUIET, willingness: 0%}}}
  bus: {at: [0, 9], protocols: {cqp: {QUIET, willingness: 0%}}}
  van: {at: [9, 0], protocols: {cqp: {QUIET, willingness: 0%, data: {b: b.csv}}}}
  shop: {at: [9, 9], protocols: {cqp: {QUIET, role: beacon, data: {a: a.csv}}}}
  far: {at: [900, 9], protocols: {cqp: {QUIET, role: beacon, data: {a: b.csv}}}}
events:
  - {at: 1s, node: car, ask: {cqp: 'SELECT n FROM a LIMIT [4, 9] TIME 1s'}}
  - {at: 3s, node: car, ask: {cqp: 'SELECT n FROM a LIMIT [2, 9] TIME 1s'}}
  - {at: 5s, node: car, ask: {cqp: 'SELECT a.n FROM a, b WHERE a.n = b.n LIMIT [2, 9] TIME 1s'}}
  - {at: 7s, node: bus, ask: {cqp: 'SELECT n FROM a LIMIT [6, 9] TIME 1s'}}";

fn stage() -> Stage {
    Stage::new(TEXT, &[("a.csv", &numbers(0..3)), ("b.csv", &numbers(2..9))])
}

#[test]
fn success_is_averaged_per_car_and_then_over_cars() {
    let stage = stage();
    let run = stage.run();
    for (name, expected) in [
        ("success_rate", ((0.75 + 1.0 + 0.0) / 3.0 + 0.5) / 2.0),
        ("success_rate.classes_1", ((0.75 + 1.0) / 2.0 + 0.5) / 2.0),
        ("success_rate.classes_2", 0.0),
        // The van was met, and had one of the two rows wanted. The far beacon was not met.
        ("direct_delivery", ((0.75 + 1.0 + 0.5) / 3.0 + 0.5) / 2.0),
        ("ceiling", ((0.75 + 1.0 + 0.5) / 3.0 + 0.5) / 2.0),
    ] {
        assert!((metric(&run, name) - expected).abs() < 1e-12, "{name}: {}", metric(&run, name));
    }
    let score = run.score("cqp").unwrap();
    assert_eq!(score.value("cqp.success_rate.classes_3"), None);
    assert!(score.metrics.iter().all(|metric| Cqp.metrics().contains(&metric.name)));
}

/// The van has the one row. The bus drives between the car and a pole that is in the van's range.
#[test]
fn the_ceiling_follows_chains_of_contacts_in_the_order_of_time() {
    let lines = |meetings: &str| {
        let text = format!(
            "duration: 20s\nnodes:
  van: {{protocols: {{cqp: {{QUIET, willingness: 0%, data: {{a: a.csv}}}}}}}}
  pole: {{at: [100, 0], protocols: {{cqp: {{QUIET, role: beacon}}}}}}
  bus: {{mobility: {{waypoints: {meetings}}}, protocols: {{cqp: {{QUIET}}}}}}
  car: {{at: [1000, 0], protocols: {{cqp: {{QUIET}}}}}}
events: [{{at: 9s, node: car, ask: {{cqp: 'SELECT n FROM a TIME 3s'}}}}]"
        );
        let stage = Stage::new(&text, &[("a.csv", &numbers(0..1))]);
        let run = stage.run();
        ["success_rate", "direct_delivery", "ceiling"].map(|name| metric(&run, name))
    };
    assert_eq!(lines("[[0s, 200, 0], [11s, 1000, 0]]"), [0.0, 0.0, 1.0]);
    assert_eq!(lines("[[0s, 200, 0], [19s, 1000, 0]]"), [0.0; 3], "it comes after the deadline");
    assert_eq!(lines("[[0s, 1000, 0], [8s, 200, 0]]"), [0.0; 3], "it goes the wrong way");
}

#[test]
fn an_interrupted_run_is_scored_on_the_queries_whose_time_had_come() {
    let stage = stage();
    let mut run = stage.harness();
    // By the second of these the next query has been asked, and has had no time to get its rows.
    for end in [2.5, 3.001] {
        run.run_until(emud_world::Time::from_seconds(end));
        assert_eq!((metric(&run, "queries"), metric(&run, "success_rate")), (1.0, 0.75));
    }
}

#[test]
fn the_accounts_add_up_to_the_traffic_on_the_air_and_tell_own_work_from_others() {
    let stage = stage();
    let run = stage.run();
    let ours = run.traffic.iter().filter(|(label, _)| matches!(label, Label::Message { .. }));
    let on_air = ours.fold((0, 0), |sum, (_, (frames, bytes))| (sum.0 + frames, sum.1 + bytes));
    let booked = |item: &str| -> u64 {
        ["own", "others", "background"]
            .iter()
            .map(|account| run.total("cqp", &format!("cost.{account}.{item}")))
            .sum()
    };
    assert_eq!((booked("packets_sent"), booked("bytes_sent")), on_air);

    let spent = |node: usize, counter| run.counters("cqp")[node].contains_key(counter);
    assert!(spent(0, "cost.own.bytes_sent") && !spent(0, "cost.others.bytes_sent"));
    assert!(spent(3, "cost.others.bytes_sent") && !spent(3, "cost.own.computing"));
    assert!(spent(2, "cost.others.computing"), "reading calls is work for others");
}
