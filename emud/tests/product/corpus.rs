//! Files that other people and programs wrote, from the folder that `EMUD_CORPUS` names.

use std::path::Path;

use crate::desk::{Desk, alone_at_large, desk_with, skip};

#[test]
fn real_traces_maps_and_captures_work_as_they_are() {
    let Ok(corpus) = std::env::var("EMUD_CORPUS") else { return skip("EMUD_CORPUS is not set") };
    let corpus = Path::new(&corpus).canonicalize().unwrap();
    let Some(desk) = desk_with(&["tshark"]) else { return };
    std::os::unix::fs::symlink(&corpus, desk.path("data")).unwrap();
    traces(&desk);
    layouts(&desk);
    captures(&desk);
    maps(&desk);
    streets(&desk, &corpus);
}

fn place(all: &serde_json::Value, id: &str) -> [f64; 2] {
    [0, 1].map(|axis| all[id][axis].as_f64().unwrap_or_else(|| panic!("no {id} in {all}")))
}

fn traces(desk: &Desk) {
    let expected = desk.read("data/EXPECTED.tsv");
    let rows: Vec<Vec<&str>> =
        expected.lines().skip(1).map(|row| row.split('\t').collect()).collect();
    assert!(rows.len() > 20);
    for row in rows {
        let [file, nodes, id, time, x, y] = row[..] else { panic!("{row:?}") };
        let info = desk.emud(&format!("trace info data/{file} --json")).exits(0).json();
        assert_eq!(info["nodes"].to_string(), nodes, "{file}");
        if !id.is_empty() {
            let [east, north] = place(
                &desk.emud(&format!("trace at data/{file} --time {time} --json")).exits(0).json(),
                id,
            );
            let miss = (east - x.parse::<f64>().unwrap()).hypot(north - y.parse::<f64>().unwrap());
            assert!(miss < 1e-4, "{file}: {miss} m off");
        }
        let key = if info["links"] == 0 { "mobility" } else { "links" };
        desk.write(
            "trace.yaml",
            &format!("nodes: {{n: {{{key}: {{trace: data/{file}}}, protocols: {{cqp: {{}}}}}}}}"),
        );
        let ran = desk.emud("up trace.yaml --duration 2s --backend sim --json");
        match nodes {
            "0" => _ = ran.exits(2).complains("no nodes"),
            _ => assert_eq!(ran.exits(0).json()["nodes"].to_string(), nodes, "{file}"),
        }
    }
}

fn layouts(desk: &Desk) {
    for file in
        ["cabs", "geolife", "point-text.txt", "id-time-lon-lat.txt", "semicolons.csv", "plain.csv"]
    {
        let all =
            desk.emud(&format!("trace at data/layouts/{file} --time 10 --json")).exits(0).json();
        let places: Vec<_> = all.as_object().unwrap().keys().map(|id| place(&all, id)).collect();
        let [[x, y], [east, north]] = places[..] else { panic!("{file}: {all}") };
        assert!(((east - x).hypot(north - y) - 100.0).abs() < 0.5, "{file}: {all}");
    }
    for file in ["columns.dat", "header.csv", "slots.dat", "conn.txt"] {
        let listed =
            desk.emud(&format!("trace convert data/layouts/contacts-{file} -")).exits(0).stdout();
        let brief = if file == "columns.dat" { "1,3,100,101\n" } else { "" };
        assert_eq!(
            listed,
            format!("node1,node2,start,end\n1,2,20,60\n2,3,40,80\n{brief}"),
            "{file}"
        );
    }
}

fn captures(desk: &Desk) {
    let files = desk.shell("ls data/pcap/*").exits(0).stdout();
    assert!(files.lines().count() > 5);
    for file in files.lines() {
        let sizes =
            desk.shell(&format!("tshark -n -r {file} -T fields -e frame.len")).exits(0).stdout();
        let bytes: u64 = sizes.lines().map(|size| size.parse::<u64>().unwrap()).sum();
        let metrics = &desk.emud(&format!("report {file} --json")).exits(0).json()["metrics"];
        assert_eq!(metrics["capture.frames"]["value"], sizes.lines().count(), "{file}");
        assert_eq!(metrics["capture.bytes"]["value"], bytes, "{file}");
    }
    // The log's own column of maxima, in milliseconds, is a witness to its histograms.
    let log = "data/hlog/tagged-Log.logV2.hlog";
    let maxima = desk.shell(&format!("grep ^Tag=A {log} | cut -d, -f4")).exits(0).stdout();
    let most = maxima.lines().map(|text| text.parse::<f64>().unwrap()).fold(0.0, f64::max);
    let metrics = &desk.emud(&format!("report {log} --json")).exits(0).json()["metrics"];
    for name in ["latency.max", "latency.A.max"] {
        assert!((metrics[name]["value"].as_f64().unwrap() * 1e3 - most).abs() < 1e-3, "{name}");
    }
}

fn maps(desk: &Desk) {
    desk.write(
        "map.yaml",
        "nodes: {post: {at: intersections}, taxi: {count: 3, mobility: {model: taxi}}}",
    );
    for map in ["West-Oakland.osm.bz2", "new-york.net.xml"] {
        let summary = desk
            .emud(&format!("up map.yaml --backend sim --json --set map.file=data/osm/{map}"))
            .exits(0)
            .json();
        assert!(summary["nodes"].as_u64() > Some(10), "{map}");
    }
}

fn streets(desk: &Desk, corpus: &Path) {
    let _alone = alone_at_large();
    let map = corpus.join("osm/lower-manhattan.osm");
    let scenario = format!(
        "extends: manhattan\nduration: 10s\nmap: {{file: {map:?}}}\nnodes: {{beacon: {{count: 793}}}}\nexpect: []"
    );
    desk.up(&scenario).exits(0);
    assert_eq!(desk.json("out/summary.json")["nodes"], 893);
    assert!(desk.metric("cqp.bytes_sent") > 0.0 && desk.metric("medium.frames_delivered") > 0.0);
    assert!(desk.read("out/report.html").contains("OpenStreetMap contributors"));
}
