//! How simulated Wi-Fi cards speak in their cell, and what they measure of each other.

use std::collections::BTreeSet;

use crate::guest::Guest;

const PAIR: &str = "
nodes:
  a: {radio: auto, command: 'ping -c 3 -i 0.2 b; iw wlan0 info; iw wlan0 mesh_param dump; echo done'}
  b: {radio: auto, command: sleep 999}";

fn assert_logged(guest: &Guest, facts: &[&str]) {
    let log = guest.read("out/logs/a.log");
    for fact in facts {
        assert!(log.contains(fact), "no `{fact}` in {log}");
    }
}

/// The rates at which data went to everyone during a run, in Mbit/s.
fn broadcast_rates(guest: &Guest, wifi: &str) -> BTreeSet<u8> {
    const RADIOTAP: usize = 22;
    const RATE: usize = 17;
    guest.sh("rm -rf out; ip link set hwsim0 up; socat -u INTERFACE:hwsim0 CREATE:air >/dev/null 2>&1 & echo $! >pid");
    guest.play(&format!("wifi: {{{wifi}}}{PAIR}"), &["a"]);
    guest.sh("kill $(cat pid)");
    let air = std::fs::read(guest.path("air")).unwrap();
    let is_ours = |frame: &&[u8]| {
        frame[..4] == [0, 0, RADIOTAP as u8, 0]
            && frame[RADIOTAP] == 8
            && frame[RADIOTAP + 4..] == [0xff; 6]
    };
    air.windows(RADIOTAP + 10).filter(is_ours).map(|frame| frame[RATE] / 2).collect()
}

#[test]
fn cards_take_a_width_and_a_broadcast_rate() {
    let guest = Guest::with_radios(2);
    assert_eq!(broadcast_rates(&guest, ""), [1].into());
    assert_logged(&guest, &["3 received", "(no HT)"]);
    assert_eq!(broadcast_rates(&guest, "width: 40MHz, broadcast_rate: 12Mbit"), [12].into());
    assert_logged(&guest, &["3 received", "width: 40 MHz, center1: 2422 MHz"]);
}

#[test]
fn cards_without_ad_hoc_mode_form_a_mesh_that_does_not_forward() {
    let guest = Guest::with_radios(0);
    guest.sh("rig plug-mesh; rig plug-mesh");
    guest.up(PAIR).exits(3).complains("wifi: {mode: mesh}");
    guest.sh("rm -rf out");
    guest.play(&format!("wifi: {{mode: mesh, width: 20MHz}}{PAIR}"), &["a"]);
    assert_logged(&guest, &["3 received", "type mesh point", "width: 20 MHz, ", "mesh_fwding = 0"]);
    assert_eq!(guest.sh("iw dev").matches("type managed").count(), 2);
}

#[test]
fn a_p2p_device_does_not_keep_a_card_from_its_cell() {
    let guest = Guest::with_radios(2);
    let phy = guest.phy_of("wlan0");
    guest.sh(&format!(
        "iw phy {phy} interface add p2p type __p2pdev
        for device in $(iw dev | awk '$1 == \"wdev\" {{ last = $2 }} $2 == \"P2P-device\" {{ print last }}'); do
            iw wdev $device p2p start
        done"
    ));
    assert!(guest.sh("iw dev").contains("P2P-device"));
    guest.play(PAIR, &["a"]);
    assert_logged(&guest, &["3 received", "type IBSS"]);
}

#[test]
fn a_run_on_cards_writes_a_trace_that_replays_with_the_same_delivery() {
    let guest = Guest::with_radios(2);
    let lossy = |percent| {
        format!(
            "{{radio: auto, command: 'tc qdisc add dev wlan0 root netem loss {percent}% && sleep 999'}}"
        )
    };
    guest.up(&format!("duration: 90s\nnodes: {{a: {}, b: {}}}", lossy(20), lossy(55))).exits(0);
    let trace = guest.read("out/links.csv");
    guest.write("field.csv", &trace);
    for (sender, receiver, set) in [("a", "b", 0.8), ("b", "a", 0.45)] {
        let rows =
            trace.lines().map(|row| Vec::from_iter(row.split(','))).filter(|row| row[2] == sender);
        let [mut sent, mut heard] = [0.0; 2];
        for row in rows {
            let [delivery, count] = [4, 6].map(|column| row[column].parse::<f64>().unwrap());
            assert_eq!(row[3], receiver);
            // The last few probes may come between two readings of the driver.
            assert!(row[5] == "-30.0" || count < 20.0, "{row:?}");
            sent += count;
            heard += delivery * count;
        }
        guest.sh("rm -rf out");
        let replay = format!(
            "duration: 90s\nbackend: sim\nnodes: {{a: {{}}, b: {{}}}}\nlinks: {{trace: field.csv}}
traffic: [{{from: {sender}, to: broadcast, rate: 50/s}}]"
        );
        guest.up(&replay).exits(0);
        let replayed =
            guest.metric("traffic.broadcasts_received") / guest.metric("traffic.broadcasts_sent");
        let recorded = heard / sent;
        println!("from {sender}: set {set}, recorded {recorded:.3}, replayed {replayed:.3}");
        assert!(
            (recorded - set).abs() < 0.06 && (replayed - recorded).abs() < 0.05,
            "{replayed} from {trace}"
        );
    }
}
