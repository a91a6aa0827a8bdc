//! Traces from the command line and in runs, with SUMO and osmium as witnesses.

use serde_json::{Value, json};

use crate::desk::{Desk, desk_with, wait_until};

#[test]
fn the_built_in_traces_replay_for_as_long_as_they_last_and_meet_their_expectations() {
    let desk = Desk::new();
    for (name, outline) in [
        ("convoy", "5 nodes (4 truck, depot) for 12s"),
        ("crossing", "7 nodes (6 car, corner) for 20s"),
        ("courier", "5 nodes (4 site, guide) for 12s"),
    ] {
        desk.emud(&format!("up {name} --backend sim"))
            .exits(0)
            .complains(outline)
            .prints("met     cqp.success_rate");
    }
}

#[test]
fn a_trace_is_described_sampled_and_converted() {
    let desk = Desk::new();
    desk.write("t.csv", "time,node,x,y\n0,post,0,0\n10,=car,-200,0\n50,=car,200,0\n60,post,0,0");
    desk.shell("gzip t.csv").exits(0);
    let info = desk.emud("trace info t.csv.gz --range 100m --json").exits(0).json();
    assert_eq!(
        json!([info["format"], info["nodes"], info["start"], info["end"]]),
        json!(["csv", 2, 0.0, 60.0])
    );
    assert!((info["contact_time"]["mean"].as_f64().unwrap() - 20.0).abs() < 1e-6);
    desk.emud("trace info t.csv.gz --range 100").exits(0).prints("Partitions");
    assert_eq!(
        desk.emud("trace at t.csv.gz --time 5 --json").exits(0).json(),
        json!({"post": [0.0, 0.0]})
    );

    desk.emud("trace convert t.csv.gz t.ns_movements").exits(0).complains("moved by 200 m in x");
    desk.emud("trace at t.ns_movements --time 20s").exits(0).prints("100.000          0.000");
    desk.emud("trace convert t.csv.gz - --to contacts --range 300m")
        .exits(0)
        .prints("'=car,post,10,50");
    desk.emud("trace convert t.csv.gz t.ns_movements").exits(2).complains("--force");
    desk.emud("trace convert t.csv.gz t.csv.gz --force").exits(2).complains("being read");

    desk.write("d.csv", "t,id,x,y\n01/02/2024,a,0,0\n02/02/2024,a,9,9");
    desk.emud("trace info d.csv").exits(2).complains("d.csv:2:").complains("`--dates day_first`");
    desk.emud("trace info d.csv --dates day_first").exits(0).prints("0 to 86400 s");
}

#[test]
fn a_node_has_a_process_and_a_namespace_only_while_it_is_there() {
    let Some(desk) = desk_with(&["ping"]).and_then(Desk::without_root) else { return };
    desk.write(
        "t.csv",
        "time,node,x,y,stay\n1,a,9,0,1\n4,a,9,0,1\n11,a,9,0,2\n500,a,9,0,2\n400,b,9,0,1",
    );
    let run = desk.start(
        "nodes:
           post: {}
           car:
             mobility: {trace: t.csv}
             protocols: {cqp: {}}
             command: 'trap \"echo bye; exit 9\" TERM; ping -c 1 -w 60 post && echo heard; sleep 600 & wait'",
    );
    let has = |line: &str| desk.processes().iter().any(|(_, own)| own == line);
    let interfaces = || {
        let hubs = desk.processes().into_iter().filter(|(_, line)| line == "emud hub");
        hubs.filter_map(|(id, _)| std::fs::read_to_string(format!("/proc/{id}/net/dev")).ok())
            .collect::<String>()
    };
    desk.wait_for("out/logs/car-a.log", "bye");
    wait_until("the car is gone", || {
        !has("emud node car-a")
            && !has("sleep 600")
            && interfaces().contains(" h0:")
            && !interfaces().contains(" h1:")
    });
    wait_until("it is back", || {
        desk.read("out/logs/car-a.log").rsplit("bye").next().unwrap().contains("heard")
    });
    assert!(has("emud node car-a") && !has("emud node car-b") && !interfaces().contains(" h2:"));
    run.interrupt();
    assert_eq!(desk.read("out/logs/car-a.log").matches("stopped").count(), 2);
    assert_eq!(desk.json("out/summary.json")["failures"], json!([]));
}

/// Every vehicle's position at one step, as xmllint finds them.
fn sumo_positions(desk: &Desk, file: &str, time: u32) -> Vec<(String, [f64; 2])> {
    let values = |name: &str| {
        let listed = desk
            .shell(&format!("xmllint --xpath '//timestep[@time={time}]/vehicle/@{name}' {file}"))
            .exits(0)
            .stdout();
        Vec::from_iter(listed.split('"').skip(1).step_by(2).map(String::from))
    };
    let points = values("x")
        .into_iter()
        .zip(values("y"))
        .map(|(x, y)| [x, y].map(|text| text.parse().unwrap()));
    values("id").into_iter().zip(points).collect()
}

#[test]
fn what_sumo_makes_on_the_spot_replays_at_its_own_positions_on_its_own_map() {
    let Some(desk) = desk_with(&["sumo", "netconvert", "osmium", "xmllint"]) else { return };
    let node = |id: u8| {
        format!(
            "<node id='{}' version='1' lat='48.10{}' lon='11.50{}'/>",
            id + 1,
            id / 3 * 3,
            id % 3 * 4
        )
    };
    let way = |(id, nodes): (u8, [u8; 3])| {
        let nodes = nodes.map(|node| format!("<nd ref='{node}'/>")).concat();
        format!("<way id='{id}' version='1'>{nodes}<tag k='highway' v='secondary'/></way>")
    };
    let ways =
        (1..).zip([[1, 2, 3], [4, 5, 6], [7, 8, 9], [1, 4, 7], [2, 5, 8], [3, 6, 9]]).map(way);
    desk.write(
        "town.osm",
        &format!("<osm version='0.6'>{}</osm>", String::from_iter((0..9).map(node).chain(ways))),
    );
    let flow = |id, from, to| {
        format!("<flow id='{id}' fromJunction='{from}' toJunction='{to}' end='60' period='7'/>")
    };
    desk.write(
        "cars.xml",
        &format!("<routes>{}{}</routes>", flow("route0", 2, 8), flow("route1", 4, 2)),
    );
    let sumo = "sumo -n town.net.xml -r cars.xml --junction-taz --xml-validation never --xml-validation.net never --xml-validation.routes never --end 120";
    desk.shell(&format!(
        "set -e; netconvert --osm-files town.osm --xml-validation never -o town.net.xml; osmium cat town.osm -o town.pbf
         {sumo} --fcd-output metres.xml; {sumo} --fcd-output degrees.xml.gz --fcd-output.geo --precision.geo 8"
    ))
    .exits(0);

    for time in [0, 31, 66] {
        let expected = sumo_positions(&desk, "metres.xml", time);
        for trace in ["metres.xml", "degrees.xml.gz --map town.net.xml"] {
            let found =
                desk.emud(&format!("trace at {trace} --time {time} --json")).exits(0).json();
            assert_eq!(found.as_object().unwrap().len(), expected.len());
            for (id, [x, y]) in &expected {
                let [east, north] = [0, 1].map(|axis| found[id][axis].as_f64().unwrap());
                assert!((east - x).hypot(north - y) < 0.02, "{trace}: {id} at {time}");
            }
        }
    }

    let scenario = "map: {file: town.net.xml}\nnodes: {car: {mobility: {trace: degrees.xml.gz, speed: 30}, protocols: {cqp: {}}}}";
    desk.up(scenario).exits(0).complains("18 nodes");
    assert!(
        desk.read("out/logs/car-route0.0.log").contains("stopped")
            && desk.metric("medium.frames_sent") > 0.0
    );

    let streets = |map: &str| -> Value {
        let set = format!("--set map.file={map} --set nodes.car.mobility.model=taxi");
        desk.emud(&format!("up test.yaml --backend sim --duration 1s --out {map}.out {set}"))
            .exits(0);
        desk.json(&format!("{map}.out/evidence.json"))["streets"].clone()
    };
    let [xml, pbf, net] = ["town.osm", "town.pbf", "town.net.xml"].map(streets);
    let rounded = |streets: &Value| {
        Vec::from_iter(
            streets
                .as_array()
                .unwrap()
                .iter()
                .map(|street| street["points"][1]["x"].as_f64().unwrap().round()),
        )
    };
    assert!(
        rounded(&xml).len() == 12 && rounded(&xml) == rounded(&pbf) && rounded(&net).len() >= 8
    );
}

#[test]
fn a_scenario_its_trace_and_its_data_may_be_in_windows_1252() {
    let desk = Desk::new();
    let save = |name: &str, bytes: &[u8]| std::fs::write(desk.path(name), bytes).unwrap();
    save("t.csv", b"time;node;x;y\r\n0;M\xfcller;0,5;1\r\n10;M\xfcller;100,5;1\r\n");
    save("shops.csv", b"name;price\r\nCaf\xe9 \x80;2,5\r\nBar;3\r\n");
    save(
        "s.yaml",
        b"nodes: {n: {mobility: {trace: t.csv, nodes: [M\xfcller]}, protocols: {cqp: {data: {shops: shops.csv}}}}}\n\
          events: [{at: 1s, node: n-M_ller, ask: {cqp: SELECT name FROM shops WHERE price < 3}}]",
    );
    assert_eq!(
        desk.emud("trace at t.csv --time 5 --json").exits(0).json(),
        json!({"Müller": [50.5, 1.0]})
    );
    desk.emud("up s.yaml --backend sim --out out").exits(0);
    assert!(desk.read("out/answers.jsonl").contains("Café €"));
}
