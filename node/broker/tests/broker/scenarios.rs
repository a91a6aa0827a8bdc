//! The three shipped scenarios, against what can be told from their own text.

use emud_scenario::{BuiltIns, Scenario, load};
use emud_sim::Harness;
use serde_json::json;

use crate::stage::{BROKER, answer, answers, metric, rows};

fn shipped(name: &str) -> Scenario {
    let path = format!("{}/../../topologies/{name}.yaml", env!("CARGO_MANIFEST_DIR"));
    load(&path, &[], BuiltIns::default()).unwrap_or_else(|fault| panic!("{fault}"))
}

fn run(scenario: &Scenario) -> Harness<'_> {
    let mut run = Harness::new(scenario, BROKER).unwrap_or_else(|fault| panic!("{fault}"));
    run.run();
    run
}

#[test]
fn the_warehouse_tells_where_lifts_went() {
    let scenario = shipped("warehouse");
    let run = run(&scenario);
    // lift-1 leaves the origin at 3 m/s on a round of 360 m, and is seen 3 m before each sensor.
    assert_eq!(rows(answer(&run, "where")), json!([[120, 0, 159.0]]));
    assert_eq!(rows(answer(&run, "route"))[0], json!([20, 0, 40, 0, 5.7, 12.3, "driver-1"]));
    assert_eq!(answer(&run, "route").rows.len(), 22);
    assert_eq!(rows(answer(&run, "passes"))[0], json!(["lift-1", 2]));

    let lifts = |id| {
        Vec::from_iter(answer(&run, id).rows.iter().map(|row| row["s.lift"].as_str().unwrap()))
    };
    for id in ["visited-all", "on-route"] {
        assert!(lifts(id).len() == 11 && !lifts(id).contains(&"lift-12"), "{id}: {:?}", lifts(id));
    }
    assert_eq!(lifts("off-route"), ["lift-12", "lift-12"]);
    assert_eq!(rows(answer(&run, "off-route"))[0].as_array().unwrap()[1..5], [100, 80, 100, 100]);
    // Its four lifts take from 120 s to 150 s.
    let south = &rows(answer(&run, "lap-times"))[2];
    assert!(south[0] == "south" && (130.0..136.0).contains(&south[1].as_f64().unwrap()), "{south}");
    assert!(answer(&run, "boxes").rows.iter().all(|row| row["boxes"].as_u64().unwrap() > 0));
    assert!(answer(&run, "fullness").rows[0]["boxes"].as_u64().unwrap() > 10);
}

#[test]
fn drivers_are_warned_of_every_kind_of_event() {
    let scenario = shipped("vespa");
    let run = run(&scenario);
    let hazards = answers(&run, "hazards");
    for kind in ["accident", "braking", "emergency"] {
        assert!(
            hazards.iter().flat_map(|answer| &answer.rows).any(|row| row["type"] == kind),
            "{kind}"
        );
    }
    assert!(!answers(&run, "spaces").is_empty());
    assert!(
        metric(&run, "warnings.relevant") > 200.0
            && metric(&run, "warnings.arrived_in_time") >= 0.95
    );
}

#[test]
fn the_bargain_shows_once_ana_is_near_and_the_friends_chat() {
    let scenario = shipped("prices");
    let run = run(&scenario);
    let [_, shown] = answers(&run, "espresso")[..] else { panic!("it is shown once") };
    assert_eq!((shown.asked, rows(shown)), (54.0, json!([["ben/1", "espresso machine", 149]])));
    let said = Vec::from_iter(answers(&run, "conversation").into_iter().map(rows));
    assert_eq!(
        said,
        [json!([]), json!([["ana", "Is it new?"]]), json!([["ben", "Still in its box."]])]
    );
}
