//! The shipped city, cut short, and the generated workload.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use emud_core::Experiment;
use emud_core::wire::Label;
use emud_cqp::Cqp;
use emud_scenario::{BuiltIns, Override, Scenario, load};
use emud_sim::Harness;

use crate::stage::{CQP, Stage, metric};

fn city(file: &str, settings: &[(&str, &str)]) -> Scenario {
    let path = format!("{}/../../topologies/{file}", env!("CARGO_MANIFEST_DIR"));
    let cars =
        |key: &str| ["taxi", "tourist"].map(|group| format!("nodes.{group}.protocols.cqp.{key}"));
    let mut overrides = vec![Override::new("--duration", "duration", "30s")];
    for (key, value) in settings {
        overrides.extend(cars(key).map(|key| Override::new("--set", &key, value)));
    }
    load(&path, &overrides, BuiltIns::default()).unwrap()
}

fn run(scenario: &Scenario) -> Harness<'_> {
    let mut run = Harness::new(scenario, CQP).unwrap();
    run.run();
    run
}

#[test]
fn manhattan_uses_every_plan_and_a_profile_beats_gossip_alone() {
    let (foreseeing, blind) =
        (city("manhattan.yaml", &[]), city("manhattan.yaml", &[("accuracy", "0%")]));
    assert_eq!(foreseeing.nodes.len(), 893);
    let (foreseeing, blind) = (run(&foreseeing), run(&blind));
    assert!(metric(&foreseeing, "success_rate") > metric(&blind, "success_rate") + 0.15);
    assert!(metric(&blind, "success_rate") > 0.0);
    assert_eq!(metric(&blind, "cost.own.computing"), 0.0);
    assert!(metric(&foreseeing, "views.used") > 100.0);
    for plan in ["whole", "half", "third_party", "delayed", "chained"] {
        assert!(metric(&foreseeing, &format!("plans.{plan}")) > 0.0, "{plan}");
    }
    assert_eq!(foreseeing.answers.len() as f64, metric(&foreseeing, "queries"));
    assert!(foreseeing.answers.iter().all(|answer| answer.error.is_none()));
    let frames: u64 = foreseeing.traffic.values().map(|(frames, _)| frames).sum();
    assert!(frames < 30 * 5000, "{frames}");
}

#[test]
fn the_tuned_policy_answers_more_with_fewer_bytes() {
    let cities = ["published", "tuned"].map(|policy| city("manhattan.yaml", &[("policy", policy)]));
    let [published, tuned] = cities.each_ref().map(run);
    assert!(metric(&tuned, "success_rate") > metric(&published, "success_rate") + 0.02);
    let bytes = |run: &Harness<'_>| -> u64 {
        let own = run.traffic.iter().filter(|(label, _)| !matches!(label, Label::Net(_)));
        own.map(|(_, (_, bytes))| bytes).sum()
    };
    assert!(bytes(&tuned) < bytes(&published), "{} of {}", bytes(&tuned), bytes(&published));
    assert!(metric(&tuned, "plans.half") > 0.0 && metric(&tuned, "plans.delayed") > 0.0);
    assert_eq!(metric(&tuned, "malformed"), 0.0);
}

#[test]
fn no_policy_gets_a_query_more_rows_than_its_ceiling() {
    for policy in ["published", "tuned"] {
        let scenario = Arc::new(city("manhattan.yaml", &[("policy", policy)]));
        let contacts = emud_medium::contacts(&scenario, scenario.end()).unwrap();
        let key = Cqp.prepare(&scenario, &contacts).unwrap().key;
        let run = run(&scenario);
        let rows =
            BTreeMap::from_iter(run.answers.iter().map(|it| (&*it.id, it.rows.len() as u64)));
        let mut beyond_direct_delivery = 0;
        for query in key["queries"].as_array().unwrap() {
            let [wanted, direct, ceiling] =
                ["wanted", "reachable", "ceiling"].map(|name| query[name].as_u64().unwrap());
            let obtained = rows[query["id"].as_str().unwrap()].min(wanted);
            assert!(obtained <= ceiling && direct <= ceiling, "{policy}: {obtained} of {query}");
            beyond_direct_delivery += u32::from(obtained > direct);
        }
        assert!(beyond_direct_delivery > 0, "{policy}");
    }
}

#[test]
fn a_poorer_profile_has_fewer_queries_and_so_costs_less() {
    let cost = |accuracy| {
        metric(&run(&city("manhattan.yaml", &[("accuracy", accuracy)])), "cost.own.computing")
    };
    let [poor, fair, perfect] = ["20%", "60%", "100%"].map(cost);
    assert!(poor > 0.0 && fair > 2.0 * poor && perfect > 1.3 * fair, "{poor} {fair} {perfect}");
}

#[test]
fn every_car_asks_the_same_of_every_size_whatever_its_accuracy_and_willingness() {
    let key = |settings| Cqp.prepare(&city("manhattan-4h.yaml", settings), &[]).unwrap().key;
    let usual = key(&[]);
    assert!(usual == key(&[("accuracy", "20%"), ("willingness", "0%")]));
    let queries = usual["queries"].as_array().unwrap();
    let sizes: BTreeSet<_> =
        queries.iter().map(|q| (q["node"].as_str(), q["classes"].as_u64())).collect();
    assert_eq!(sizes.len(), 100 * 3);
}

#[test]
fn a_run_repeats_exactly_from_its_seed() {
    let text = |seed| {
        format!(
            "seed: {seed}\nduration: 20s\nmedium: {{loss: 5%}}\nworkload: {{cqp: {{instances: 200}}}}\nnodes:
  pole: {{at: [[0, 0], [100, 0], [200, 0]], protocols: {{cqp: {{role: beacon}}}}}}
  car: {{at: [[0, 9], [100, 9]], protocols: {{cqp: {{willingness: 50%}}}}}}"
        )
    };
    let [first, again, other] = [1, 1, 2].map(|seed| {
        let stage = Stage::new(&text(seed), &[]);
        let run = stage.run();
        (run.answers, run.traffic)
    });
    assert!(first == again && first != other);
}
