//! `emud::Run`, from a program that has no `main` of its own.

use std::time::Duration;

use emud::{Run, Status};

use crate::desk::desk_with;

#[test]
fn a_test_starts_real_nodes_queries_them_and_gets_the_summary() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("dishes.csv", "name,price\nsoup,4\n");
    desk.write(
        "town.yaml",
        "nodes:
           shop: {at: [0, 0], protocols: {cqp: {role: beacon, data: {dish: dishes.csv}}}}
           guest: {at: [500, 0], protocols: {cqp: {}}}",
    );
    let builder = Run::scenario(desk.path("town.yaml")).duration("forever").name(&desk.run_name());
    let run = builder.out(desk.path("out")).start().unwrap();
    let dishes = || run.ask("guest", "cqp", "SELECT d.name FROM dish d TIME 1s").unwrap();
    assert!(dishes().rows.is_empty());
    run.event("move: {node: guest, to: [50, 0]}").unwrap();
    crate::desk::wait_until("the shop answers", || dishes().rows.len() == 1);
    assert!(run.ask("guest", "cqp", "SELEKT").unwrap_err().to_string().contains("SELEKT"));
    assert_eq!(run.exec("shop", ["sh", "-c", "exit 7"]).unwrap().status.code(), Some(7));
    desk.live("link shop guest").exits(0).prints("50.0 m");
    assert_eq!(run.down().unwrap().status, Status::Passed);
    assert!(desk.read("out/answers.jsonl").contains("soup"));
}

#[test]
fn runs_side_by_side_are_apart_and_one_that_is_dropped_leaves_its_results_and_its_name() {
    let Some(desk) = desk_with(&[]) else { return };
    let start = |out: &str| {
        let builder = Run::from_yaml("pair", "nodes: {a: {}, b: {}}").duration("10m");
        builder.name(&format!("{}{}", desk.run_name(), &out[..1])).out(desk.path(out)).start()
    };
    let first = start("first").unwrap();
    let second = start("second").unwrap();
    first.event("cut: [a, b]").unwrap();
    assert!(!first.link("a", "b").unwrap().up && second.link("a", "b").unwrap().up);
    assert!(start("frustrated").err().unwrap().to_string().contains("going already"));
    drop(first);
    assert_eq!(desk.json("first/summary.json")["status"], "passed");
    start("fresh").unwrap();
    second.wait_until(second.elapsed() + Duration::from_millis(10)).unwrap();
}

#[test]
fn a_faulty_scenario_or_a_live_command_in_virtual_time_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let error = Run::scenario("hello").set("medium.los", "5%").out(&out).start().err().unwrap();
    assert!(error.to_string().contains("`loss`") && !out.exists(), "{error}");
    let run = Run::scenario("hello").backend("sim").out(&out).start().unwrap();
    assert!(run.event("heal").unwrap_err().to_string().contains("virtual time"));
    assert_eq!(run.wait().unwrap().status, Status::Passed);
}
