//! Runs over simulated Wi-Fi cards.

use std::collections::BTreeSet;

use crate::guest::{Guest, once};

#[test]
fn the_list_says_which_cards_do_ad_hoc_mode() {
    let guest = Guest::with_radios(1);
    guest.sh("rig plug-client");
    let table = guest.emud("radio list").exits(0).stdout();
    let cells = |row: usize| table.lines().nth(row).unwrap().split_whitespace().collect::<Vec<_>>();
    let phy = guest.phy_of("wlan0");
    assert_eq!(
        cells(1),
        [&phy, "wlan0", "02:00:00:00:00:00", "mac80211_hwsim", "yes", "yes", "2412-2462", "free"]
    );
    assert_eq!(cells(2)[4], "no");
    let listed: serde_json::Value =
        serde_json::from_str(&guest.emud("radio list --json").stdout()).unwrap();
    assert_eq!([&listed[0]["ad_hoc"], &listed[1]["ad_hoc"]], [true, false]);
}

#[test]
fn a_second_radio_is_a_real_card_while_the_first_is_emulated() {
    let guest = Guest::with_radios(2);
    let scenario = "
        medium: {delay: 20ms, rate: 1Gbit}
        networks: {real: {}}
        nodes:
          a:
            networks: {default: {}, real: {radio: wlan0}}
            command: ping -c 4 -i 0.2 b.default; ping -c 4 -i 0.2 b.real; echo done
          b: {at: [50, 0], networks: {default: {}, real: {radio: wlan1}}, command: sleep 999}";
    guest.play(scenario, &["a"]);
    let log = guest.read("out/logs/a.log");
    let (emulated, real) = log.split_once("PING b.real").unwrap_or_else(|| panic!("{log}"));
    assert_eq!(emulated.matches("time=40.").count(), 3, "{log}");
    assert!(real.contains("(10.1.0.2)") && real.matches("time=0.").count() >= 3, "{log}");
    assert!(guest.metric("medium.network.real.frames_sent") >= 8.0);
}

#[test]
fn three_radios_on_one_desk_form_a_two_hop_chain() {
    let guest = Guest::with_radios(3);
    guest.write("r.csv", "name\nOlive\nPlum\n");
    guest.write("l.csv", "name\nSuds\n");
    // The middle node has half of the join, and must buy the other half from the far one.
    let holds = |data| format!("protocols: {{cqp: {{data: {{{data}}}, gossip: {{batch: 0}}}}}}");
    let laundries = holds("laundry: l.csv");
    let restaurants = holds("restaurant: r.csv");
    let scenario = format!(
        "
        duration: 8s
        nodes:
          a: {{radio: {}, protocols: {{cqp: {{}}}}}}
          b: {{radio: wlan1, at: [100, 0], {laundries}}}
          c: {{radio: '02:00:00:00:02:00', at: [200, 0], {restaurants}}}
        events: [{{at: 3s, node: a, ask: {{cqp: 'SELECT r.name FROM restaurant r, laundry l TIME 4s'}}}}]",
        guest.phy_of("wlan0")
    );
    guest.up(&scenario).exits(0).prints("Radio signal");
    assert_eq!(guest.answers()[0]["rows"].as_array().unwrap().len(), 2);

    // The ends never speak to each other, and every transmission is there once, under its sender.
    let frames = guest.capture();
    let unicast = frames.iter().filter(|(.., frame)| frame[0] == 2);
    let hops: BTreeSet<_> = unicast.map(|(.., frame)| (frame[11], frame[5])).collect();
    assert_eq!(hops, [(1, 2), (2, 1), (2, 3), (3, 2)].into());
    assert!(frames.iter().all(|(sender, _, frame)| u32::from(frame[11]) == sender + 1));
    let receptions = frames
        .iter()
        .map(|(sender, _, frame)| if *sender == 1 && frame[0] != 2 { 2.0 } else { 1.0 });
    assert_eq!(guest.metric("medium.frames_delivered"), receptions.sum::<f64>());
    assert_eq!(guest.metric("medium.frames_sent"), frames.len() as f64);

    // The simulated cards send with 20 dBm, and lose 50 dB on the way.
    assert_eq!([guest.metric("radio.signal.mean"), guest.metric("radio.retries")], [-30.0, 0.0]);
    assert!(guest.read("out/report.html").contains("Signal and retries"));
}

#[test]
fn a_card_joins_the_cell_that_the_scenario_describes() {
    let guest = Guest::with_radios(2);
    let scenario = "
        wifi: {ssid: 'my <cell>', frequency: 2.437GHz, bssid: '02:ca:ff:ee:ba:be', tx_power: 5mW}
        nodes: {a: {radio: auto, command: 'iw wlan0 info; iw wlan0 link; ls /sys/class/net; echo done'}, b: {radio: auto}}";
    guest.play(scenario, &["a"]);
    let log = guest.read("out/logs/a.log");
    for fact in [
        "type IBSS",
        "ssid my <cell>",
        "2437 MHz",
        "txpower 7.00 dBm",
        "IBSS 02:ca:ff:ee:ba:be",
        "lo\nwlan0\ndone",
    ] {
        assert!(log.contains(fact), "no `{fact}` in {log}");
    }
    assert!(
        guest
            .read("out/report.html")
            .contains("my &lt;cell&gt;, 2437 MHz, 02:ca:ff:ee:ba:be, 7 dBm")
    );
}

/// When the frames that b heard were sent, as the car that sends them leaves at 3 s.
fn heard_from_a_passing_car(extra: &str) -> Vec<f64> {
    let guest = Guest::with_radios(2);
    guest.write(
        "away.ns",
        "$node_(0) set X_ 5\n$node_(0) set Y_ 0\n$ns_ at 0 \"$node_(0) setdest 9000 0 40\"\n",
    );
    let send = once(&["b"], "rig send b 200 20 100");
    let scenario = format!(
        "
        nodes: {{car: {{radio: auto, mobility: {{trace: away.ns}}, {send}}}, b: {{radio: auto, command: [rig, listen]}}}}
        events: [{{at: 1.5s, cut: [car-0, b]}}, {{at: 2s, restore: [car-0, b]}}]
        {extra}"
    );
    guest.play(&scenario, &["car-0"]);
    assert_eq!(guest.capture().iter().filter(|(sender, ..)| *sender == 0).count(), 200);
    guest.heard("b").iter().map(|datagram| datagram.sent).collect()
}

/// How many of the 24 frames in each half second from 1 s to 4 s came, its edges left aside.
fn by_half_second(times: &[f64]) -> [usize; 6] {
    let within =
        |from: f64| times.iter().filter(|time| (from + 0.01..from + 0.49).contains(*time)).count();
    [1.0, 1.5, 2.0, 2.5, 3.0, 3.5].map(|from| (within(from) + 1) / 3 * 3)
}

#[test]
fn movement_and_cuts_govern_radios() {
    assert_eq!(by_half_second(&heard_from_a_passing_car("")), [24, 0, 24, 24, 0, 0]);
}

#[test]
fn physical_mobility_leaves_distance_to_the_air() {
    assert_eq!(
        by_half_second(&heard_from_a_passing_car("mobility: physical")),
        [24, 0, 24, 24, 24, 24]
    );
}

#[test]
fn an_emulated_node_answers_one_that_has_only_a_radio() {
    let guest = Guest::with_radios(2);
    for backend in ["netem", "userspace"] {
        guest.sh("rm -rf out");
        guest
            .emud(&format!("up field --out out --backend {backend}"))
            .exits(0)
            .prints("passed, fidelity good");
        let answer = &guest.answers()[0];
        assert!(
            answer["node"] == "walker" && answer["rows"].as_array().unwrap().len() == 3,
            "{answer}"
        );
        let frames = guest.capture();
        assert!(frames.is_sorted_by(|a, b| a.1 <= b.1));
        assert_eq!(
            frames.iter().map(|(sender, ..)| *sender).collect::<BTreeSet<_>>(),
            [0, 1, 2].into()
        );
    }
}

#[test]
fn a_gateway_routes_programs_between_the_two_worlds() {
    let guest = Guest::with_radios(2);
    let scenario = "
        nodes:
          air: {radio: auto, command: 'ip route add 10.0.0.3 via 10.0.0.2; ping -c 3 -w 20 soft; echo done'}
          gate: {radio: auto, gateway: true, command: 'true'}
          soft: {command: ip route add 10.0.0.1 via 10.0.0.2}";
    guest.play(scenario, &["air"]);
    assert_eq!(guest.read("out/logs/air.log").matches("ttl=63").count(), 3);
}

#[test]
fn a_radio_that_is_pulled_out_is_reported_and_the_rest_goes_on() {
    let guest = Guest::with_radios(3);
    guest.write("r.csv", "name\nOlive\n");
    let phy = guest.phy_of("wlan2");
    let scenario = format!(
        "
        duration: 9s
        nodes:
          a: {{radio: wlan0, protocols: {{cqp: {{}}}}}}
          b: {{radio: wlan1, protocols: {{cqp: {{data: {{restaurant: r.csv}}}}}}}}
          c: {{radio: wlan2, protocols: {{cqp: {{}}}}, command: sleep 1; rig unplug {phy}}}
        events: [{{at: 3s, cut: [a, c]}}, {{at: 4s, node: a, ask: {{cqp: 'SELECT * FROM restaurant TIME 4s'}}}}]"
    );
    let loss = format!("c lost its card {phy}");
    guest.up(&scenario).exits(0).complains(&loss).prints(&loss).prints("passed, fidelity degraded");
    assert_eq!(guest.answers()[0]["rows"].as_array().unwrap().len(), 1);
    assert_eq!(guest.metric("radio.lost"), 1.0);
    assert_eq!(guest.sh("ls /sys/class/net /run | grep -e wlan -e emud"), "wlan0\nwlan1");
}
