//! What buildings cost a link. Free space loses 80.095 dB over 100 m.

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use emud_medium::{Conditions, doubts};
use emud_scenario::Scenario;
use emud_world::{InterfaceId, Time};

use crate::rig::{assert_near, plan_of, reception, refusal, scenario, scenario_with};

/// From 40 m to 60 m east, and 10 m high.
const HOUSE: &str =
    "<additional><poly type='building' shape='40,-10 60,-10 60,10 40,10 40,-10'/></additional>";

fn street(propagation: &str, nodes: &str) -> Scenario {
    let text = format!(
        "duration: 60s\nbuildings: FILE\nmedium: {{propagation: {{{propagation}}}}}\nnodes: {{{nodes}}}"
    );
    scenario_with(&text, "house.poly.xml", HOUSE)
}

fn wall_loss(settings: &str, from: &str, to: &str) -> f64 {
    let scenario = street(
        &format!("model: free_space, {settings}"),
        &format!("a: {{at: {from}}}, b: {{at: {to}}}"),
    );
    reception(&scenario, 1, 0.0).parts.wall_loss
}

#[test]
fn a_link_loses_so_much_for_each_wall_and_each_metre() {
    let cases = [
        ("", "[0, 0]", "[100, 0]", 2.0 * 9.0 + 20.0 * 0.4),
        ("", "[0, 0]", "[45, 0]", 9.0 + 5.0 * 0.4),
        ("", "[0, 20]", "[100, 20]", 0.0),
        ("", "[0, 0, 11]", "[100, 0, 11]", 0.0),
        // In at the wall 8 m up, and out of the roof 10 m further east.
        ("", "[0, 0, 0]", "[100, 0, 20]", 2.0 * 9.0 + 10.198 * 0.4),
        ("walls: {loss: 2.4dB, per_metre: 0.63dB}", "[0, 0]", "[100, 0]", 17.4),
    ];
    for (settings, from, to, expected) in cases {
        assert_near(wall_loss(settings, from, to), expected, 0.001);
    }
    let behind = street("model: free_space", "a: {at: [0, 0]}, b: {at: [100, 0]}");
    assert_near(reception(&behind, 1, 0.0).signal, 15.0 - 80.095 - 26.0, 0.001);
}

#[test]
fn a_node_that_passes_behind_a_building_is_lost_for_that_long() {
    let nodes = "a: {at: [0, 0]}, b: {mobility: {waypoints: [[100, -60], [100, 60]], speed: 2m/s}}";
    let contacts = plan_of(&street("model: free_space, range: 200m", nodes)).contacts;
    // The corners are in line with the node at 25 m on either side.
    assert_eq!(contacts.len(), 2);
    assert_near(contacts[0].until.seconds(), 17.5, 0.26);
    assert_near(contacts[1].from.seconds(), 42.5, 0.26);
}

#[test]
fn the_urban_model_has_one_path_loss_in_sight_and_another_round_a_corner() {
    let nodes = "a: {at: [0, 0]}, b: {at: [0, 100]}, c: {at: [100, 0]}";
    let city = street("model: urban, frequency: 5900MHz, shadowing: 0dB, blockage: false", nodes);
    // 38.77 + 16.7 log 100 + 18.2 log 5.9, and 36.85 + 30 log 100 + 18.9 log 5.9
    assert_near(reception(&city, 1, 0.0).signal, 15.0 - 86.200, 0.001);
    assert_near(reception(&city, 2, 0.0).signal, 15.0 - 111.419, 0.001);
}

#[test]
fn under_the_urban_model_vehicles_are_in_the_way_as_often_as_the_report_says() {
    let ring = (0..900).map(|it| {
        format!(
            "n{it}: {{at: [{}, {}]}}, ",
            100.0 * f64::from(it).cos(),
            100.0 * f64::from(it).sin()
        )
    });
    let city = scenario(&format!(
        "medium: {{propagation: {{model: urban}}}}\nnodes: {{a: {{}}, {}}}",
        String::from_iter(ring)
    ));
    let mut conditions = Conditions::new(Arc::new(city));
    let parts = (1..=900)
        .map(|to| conditions.reception(Time::ZERO, InterfaceId(0), InterfaceId(to)).unwrap().parts);
    let parts = Vec::from_iter(parts);
    // In sight with a chance of 1.05 exp(−1.14). Otherwise a loss about 5 dB, ± 4 dB, is cut off at 0.
    assert_near(
        parts.iter().map(|it| it.blockage).sum::<f64>() / 900.0,
        (1.0 - 0.336) * 5.202,
        0.4,
    );
    assert_near(
        (parts.iter().map(|it| it.shadowing.powi(2)).sum::<f64>() / 900.0).sqrt(),
        3.0,
        0.25,
    );
}

#[test]
fn buildings_that_are_nowhere_near_the_nodes_get_a_warning() {
    let warnings = |at: &str| doubts(&street("model: log_distance", &format!("a: {{at: {at}}}")));
    assert_eq!(warnings("[0, 0]"), [""; 0]);
    assert!(warnings("[9000, 0]")[0].starts_with("no building is near any node"));
}

#[test]
fn a_key_that_its_model_cannot_use_is_refused() {
    let cases = [
        ("map: {generate: town}\nbuildings: true", "`buildings`"),
        ("buildings: true\nmedium: {propagation: {model: free_space}}", "no `map`"),
        ("medium: {propagation: {model: free_space, walls: {loss: 3dB}}}", "`walls`"),
        (
            "map: {generate: town}\nbuildings: true\nmedium: {propagation: {model: urban, walls: {loss: 3dB}}}",
            "`walls`",
        ),
        ("medium: {propagation: {model: free_space, blockage: false}}", "`blockage`"),
        ("medium: {access: shared, channel: {capture: 6dB}}", "`capture`"),
        ("medium: {access: shared, channel: {timing: ofdm, aggregation: 4}}", "`aggregation`"),
    ];
    for (settings, key) in cases {
        let message = refusal(&format!("{settings}\nnodes: {{a: {{}}}}"));
        assert!(message.contains(key), "{settings}: {message}");
    }
}

#[test]
fn real_cities_have_the_walls_that_shapely_finds() {
    let Ok(corpus) = std::env::var("EMUD_CORPUS") else {
        assert!(std::env::var_os("CI").is_none(), "EMUD_CORPUS is not set");
        // The test harness would swallow `eprintln!`.
        return writeln!(std::io::stderr(), "SKIPPED the real cities: EMUD_CORPUS is not set")
            .unwrap();
    };
    for file in ["erlangen.poly.xml", "West-Oakland.osm.bz2"] {
        let file = Path::new(&corpus).join("osm").join(file);
        let mut shapely = Command::new("/usr/bin/python3");
        let output = shapely
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/walls.py"))
            .arg(&file)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let lines = String::from_utf8(output.stdout).unwrap();
        let lines = Vec::from_iter(lines.lines().map(|line| Vec::from_iter(line.split(';'))));
        let ends = lines.iter().flat_map(|line| &line[..2]).enumerate();
        let nodes =
            String::from_iter(ends.map(|(node, place)| format!("  n{node}: {{at: {place}}}\n")));
        let city = scenario(&format!(
            "buildings: {file:?}\nmedium: {{propagation: {{model: free_space}}}}\nnodes:\n{nodes}"
        ));
        let mut conditions = Conditions::new(Arc::new(city));
        let mut all_walls = 0;
        for (first, line) in (0..).step_by(2).zip(&lines) {
            let parts = conditions
                .reception(Time::ZERO, InterfaceId(first), InterfaceId(first + 1))
                .unwrap()
                .parts;
            let found = parts.obstruction.unwrap();
            let metres: f64 = line[3].parse().unwrap();
            assert_eq!(found.walls.to_string(), line[2], "{line:?}");
            assert_near(found.metres, metres, 0.01);
            assert_near(parts.wall_loss, 9.0 * f64::from(found.walls) + 0.4 * metres, 0.004);
            all_walls += found.walls;
        }
        println!("{file:?}: {} lines through {all_walls} walls", lines.len());
        assert!(all_walls > 500);
    }
}
