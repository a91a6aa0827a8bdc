//! Lost datagrams and TCP transfers on netem and on cards, which show less of a frame than the relay.

use crate::guest::Guest;
use crate::loss_cases;

#[test]
fn losses_have_their_causes_from_paper() {
    for case in loss_cases::ALL {
        case(&Guest::as_user(), "netem");
    }
}

/// Of 1,514 bytes, Ethernet takes 14, IP 20, and TCP with its timestamps 32.
#[test]
fn a_transfer_is_relayed_at_the_rate_less_the_headers() {
    let guest = Guest::as_user();
    let scenario = "backend: netem
duration: 4s
routes: shortest
medium: {rate: 2Mbit}
links: [[a, b], [b, c]]
nodes: {a: {}, b: {}, c: {}}
traffic: [{from: a, to: c, transfer: 500kB}]";
    guest.up(scenario).exits(0);
    let share = guest.metric("traffic.tcp.throughput") / (2e6 * 1448.0 / 1514.0);
    // The acknowledgements share `b`'s rate with the data.
    assert!(guest.metric("traffic.tcp.completed") == 1.0 && (0.9..1.0).contains(&share), "{share}");
}

#[test]
fn on_cards_the_true_links_are_the_scenarios_unless_it_leaves_them_to_the_air() {
    let guest = Guest::with_radios(2);
    let scenario = "duration: 8s
warmup: 3s
drain: 1s
nodes: {a: {radio: auto}, b: {radio: auto, at: [50, 0]}}
traffic: [{from: a, to: b, rate: 2/s}]
events: [{at: 4s, cut: [a, b]}, {at: 5s, restore: [a, b]}]";
    guest.up(scenario).exits(0);
    let figures = ["sent", "lost.no_path", "delivery_when_reachable", "stretch"];
    assert_eq!(figures.map(|name| guest.metric(&format!("traffic.{name}"))), [8.0, 2.0, 1.0, 1.0]);

    guest.sh("rm -rf out");
    guest.up(&format!("mobility: physical\n{scenario}")).exits(0);
    let metrics = &guest.json("out/summary.json")["metrics"];
    assert!(
        metrics.get("traffic.reachable_ratio").is_none() && metrics.get("traffic.jitter").is_some()
    );
}
