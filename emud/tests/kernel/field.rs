//! Field tests: `emud-node` on several machines, which here share a kernel, and one report.

use std::collections::BTreeSet;

use crate::guest::Guest;

/// Runs commands side by side. `$T` is a start so far off that they are all ready long before, which
/// costs little, since the guest skips idle time.
fn together(guest: &Guest, commands: &[String]) {
    let started: String =
        commands.iter().map(|command| format!("{command} & all=\"$all $!\"\n")).collect();
    guest.sh(&format!("T=$(($(date +%s) + 40))\n{started}for one in $all; do wait $one; done"));
}

/// Makes a folder look as if its machine's clock had been ahead.
fn set_clock_ahead(guest: &Guest, folder: &str, seconds: u64) {
    let mut evidence = guest.json(&format!("{folder}/evidence.json"));
    let epoch = &mut evidence["tally"]["epoch"]["secs"];
    *epoch = (epoch.as_u64().unwrap() + seconds).into();
    guest.write(&format!("{folder}/evidence.json"), &evidence.to_string());

    let path = guest.path(&format!("{folder}/capture.pcapng"));
    let bytes = std::fs::read(&path).unwrap();
    let mut reader = pcap_file::pcapng::PcapNgReader::new(&bytes[..]).unwrap();
    let mut writer =
        pcap_file::pcapng::PcapNgWriter::new(std::fs::File::create(path).unwrap()).unwrap();
    while let Some(block) = reader.next_block() {
        let mut block = block.unwrap().0;
        if let pcap_file::pcapng::Block::EnhancedPacket(frame) = &mut block {
            frame.timestamp += std::time::Duration::from_secs(seconds);
        }
        writer.write_block(&block).unwrap();
    }
}

#[test]
fn three_machines_run_hello_and_their_folders_merge_onto_one_clock() {
    let guest = Guest::with_radios(3);
    // East's clock is a quarter of a second slow, so that it starts late.
    let machines = [("west", 0, "$T"), ("east", 1, "$T.25"), ("car-0", 2, "$T")];
    let run = |(node, card, start)| {
        format!(
            "emud-node hello --node {node} --interface wlan{card} --start-at @{start} --out {node}"
        )
    };
    together(&guest, &machines.map(run));
    set_clock_ahead(&guest, "car-0", 3600);
    guest.emud("report west").exits(0).prints("one machine's part");

    guest.emud("report west east car-0 --out out").exits(0).prints("met     cqp.success_rate == 1");
    let summary = guest.json("out/summary.json");
    assert_eq!(summary["warnings"], serde_json::json!([]));
    let rows: Vec<_> =
        guest.answers().iter().map(|answer| answer["rows"].as_array().unwrap().len()).collect();
    assert_eq!(rows, [5, 3]);
    let found = &guest.json("out/evidence.json")["machines"];
    let offsets = [1, 2].map(|machine| found[machine]["clock_offset"].as_f64().unwrap());
    assert!(offsets[0].abs() < 0.001 && (offsets[1] - 3600.0).abs() < 0.001, "{found}");
    assert!((found[1]["late_by"]["nanos"].as_f64().unwrap() - 250e6).abs() < 1e6, "{found}");

    let trace = guest.read("out/links.csv");
    let rows = Vec::from_iter(trace.lines().skip(1).map(|row| Vec::from_iter(row.split(','))));
    let directions = BTreeSet::from_iter(rows.iter().map(|row| [row[2], row[3]].join(">")));
    // The car passes one and then the other, which never hear each other.
    assert_eq!(
        Vec::from_iter(directions),
        ["car-0>east", "car-0>west", "east>car-0", "west>car-0"]
    );
    assert!(rows.iter().all(|row| row[1].parse::<f64>().unwrap() < 10.5), "{trace}");

    let frames = guest.capture();
    let own = |folder| {
        guest.json(&format!("{folder}/summary.json"))["metrics"]["medium.frames_sent"]["value"]
            .as_u64()
    };
    assert_eq!(
        ["west", "east", "car-0"].map(own).into_iter().sum::<Option<u64>>(),
        Some(frames.len() as u64)
    );
    assert!(
        frames.is_sorted_by(|a, b| a.1 <= b.1) && frames[frames.len() - 1].1 - frames[0].1 < 10.3
    );
    assert!(
        guest.read("out/logs/east.log").contains("up at 10.0.0.2")
            && guest.metric("cqp.latency.max") > 2.0
    );
    guest.emud("report out").exits(0);

    guest.emud("report west car-0 --out two").exits(0).prints("no folder holds the part of east");
    guest.emud("report west east west").exits(2).complains("west ran both here and in");
    guest.emud("report west out").exits(2).complains("not a part of a field test");
    // Where a machine keeps its files does not matter, but what is in them does.
    guest.sh(
        "sed -i 's|builtin:|/elsewhere/|' east/run.json; $EMUD report west east car-0 --out moved",
    );
    guest.sh("sed -i 's/\"sha256\": \"/&0/' east/run.json; sed -i 's/\"hops\": 16/\"hops\": 3/' car-0/run.json");
    guest
        .emud("report west east")
        .exits(2)
        .complains("in `nodes.west.protocols.cqp.data.restaurant`");
    guest.emud("report west car-0").exits(2).complains("differ in `network.hops`");
    assert!(!guest.path("results").exists());
}

/// The walker of `field.yaml` is on a machine of its own.
fn walk_away(guest: &Guest, changes: &str, interface: &str) {
    guest.write("test.yaml", &format!("extends: field\nnodes:\n{changes}"));
    let walker = format!("emud-node test.yaml --node walker --interface {interface} --out there");
    together(
        guest,
        &["emud up test.yaml --out here".into(), walker].map(|run| run + " --start-at $T"),
    );
    guest.emud("report here there --out out").exits(0).prints("met     cqp.success_rate == 1");
    assert_eq!(guest.json("out/summary.json")["warnings"], serde_json::json!([]));
    assert!(guest.metric("field.clock_offset.max") < 0.001);
    let frames = guest.capture();
    let distinct: BTreeSet<_> =
        frames.iter().map(|(sender, time, frame)| (sender, (time * 10.0) as u64, frame)).collect();
    let walkers = |(sender, ..): &(&u32, u64, &Vec<u8>)| **sender == 0;
    let own = &guest.json("there/summary.json")["metrics"]["medium.frames_sent"]["value"];
    assert_eq!(own, distinct.into_iter().filter(walkers).count());
    assert_eq!(own, frames.iter().filter(|(sender, ..)| *sender == 0).count());
}

#[test]
fn an_external_node_reaches_the_emulated_ones_over_the_air() {
    let changes = "  walker: {radio: null, host: external}\n  gateway: {radio: wlan0}";
    walk_away(&Guest::with_radios(2), changes, "wlan1");
}

#[test]
fn an_external_node_on_a_cable_is_in_the_emulated_medium() {
    let guest = Guest::as_root();
    guest.sh("ip link add eth1 type veth peer name eth2");
    let changes = "  walker: {radio: null, host: external, interface: eth1}\n  gateway: {radio: null, gateway: null}";
    walk_away(&guest, changes, "eth2");
}
