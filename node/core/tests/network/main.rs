//! The network layer, in virtual time.

mod probe;

use emud_core::wire::Label;
use emud_core::{NET, Registry};
use emud_scenario::{Scenario, load_text};
use emud_sim::Harness;
use emud_world::{NodeId, Seed, Time};
use rand::RngExt;

const REGISTRY: Registry<'static> = &[&probe::Probe];
/// Each node hears only the next.
const CHAIN: &str = "[[0,0],[100,0],[200,0],[300,0],[400,0],[500,0],[600,0]]";
/// Nodes 0 and 3 are joined through 1 and through 2.
const DIAMOND: &str = "[[0,0],[90,70],[90,-70],[180,0]]";
const PAIR: &str = "[[0,0],[10,0]]";

/// Each order is a time in seconds, a node and what it is told; or a whole event.
fn scenario(places: &str, more: &str, orders: &[(u32, u32, &str)]) -> Scenario {
    let event = |&(at, node, order): &(u32, u32, &str)| match order.contains(':') {
        true => format!("{{at: {at}s, {order}}}"),
        false => format!("{{at: {at}s, node: n-{node}, ask: {{probe: {order}}}}}"),
    };
    let events: Vec<_> = orders.iter().map(event).collect();
    let text = format!(
        "{more}\nnodes: {{n: {{at: {places}, protocols: {{probe: {{}}}}}}}}\nevents: [{}]",
        events.join(",")
    );
    load_text("test", &text, &[]).unwrap()
}

fn run(scenario: &Scenario) -> Harness<'_> {
    let mut harness = Harness::new(scenario, REGISTRY).unwrap();
    harness.run();
    harness
}

/// The log's lines that have `word`, as `NODE TEXT`.
fn lines(harness: &Harness<'_>, word: &str) -> Vec<String> {
    let lines = harness.log.iter().filter(|line| line.contains(word));
    lines.map(|line| line.split_once(" n-").unwrap().1.replace("probe: ", "")).collect()
}

#[test]
fn a_multicast_reaches_neighbours_only() {
    let scenario = scenario(CHAIN, "", &[(5, 2, "multicast 100"), (6, 2, "multicast 1500")]);
    let harness = run(&scenario);
    assert_eq!(lines(&harness, "got"), ["1 got 100 from 2 in 1", "3 got 100 from 2 in 1"]);
    assert_eq!(lines(&harness, "limit"), ["2 a message of 1500 bytes is over the limit of 1424"]);
}

#[test]
fn a_flood_goes_as_far_as_its_limit() {
    let scenario = scenario(CHAIN, "", &[(5, 0, "flood 3")]);
    let expected = ["1 got 10 from 0 in 1", "2 got 10 from 0 in 2", "3 got 10 from 0 in 3"];
    assert_eq!(lines(&run(&scenario), "got"), expected);
}

#[test]
fn each_node_passes_a_flood_on_once() {
    let scenario = scenario(DIAMOND, "", &[(5, 0, "flood 9")]);
    let harness = run(&scenario);
    assert_eq!(lines(&harness, "got").len(), 3);
    assert_eq!(harness.traffic[&Label::Message { protocol: 200, kind: 0 }].0, 4);
}

#[test]
fn a_restarted_nodes_floods_are_not_taken_for_old_ones() {
    let orders = [(1, 0, "flood 1"), (2, 0, "kill: n-0"), (3, 0, "start: n-0"), (4, 0, "flood 1")];
    assert_eq!(lines(&run(&scenario(PAIR, "", &orders)), "got").len(), 2);
}

#[test]
fn a_route_of_six_hops_is_found_once_and_serves_both_ways() {
    let orders = [(0, 0, "unicast 6 20"), (5, 0, "unicast 6 21"), (6, 6, "unicast 0 22")];
    let scenario = scenario(CHAIN, "", &orders);
    let harness = run(&scenario);
    let expected = ["6 got 20 from 0 in 6", "6 got 21 from 0 in 6", "0 got 22 from 6 in 6"];
    assert_eq!(lines(&harness, "got"), expected);
    assert_eq!(harness.total(NET, "route_searches"), 1);
    assert_eq!(harness.total(NET, "forwarded"), 15);
}

#[test]
fn a_node_beyond_the_hop_limit_is_reported_unreachable() {
    let scenario = scenario(CHAIN, "network: {hops: 5}", &[(2, 0, "unicast 6 20")]);
    let harness = run(&scenario);
    assert_eq!(lines(&harness, "unreachable"), ["0 unreachable 6"]);
    assert!(lines(&harness, "got").is_empty());
}

#[test]
fn a_broken_route_is_mended_whichever_relay_it_used() {
    for relay in [1, 2] {
        let cut = format!("cut: [n-{relay}, n-3]");
        let orders = [(2, 0, "unicast 3 1"), (3, 0, &cut), (8, 0, "unicast 3 2")];
        let scenario = scenario(DIAMOND, "", &orders);
        assert_eq!(lines(&run(&scenario), "got"), ["3 got 1 from 0 in 2", "3 got 2 from 0 in 2"]);
    }
}

#[test]
fn neighbours_come_go_and_advertise() {
    let scenario =
        scenario(PAIR, "", &[(10, 0, "cut: [n-0, n-1]"), (20, 0, "restore: [n-0, n-1]")]);
    let mut harness = Harness::new(&scenario, REGISTRY).unwrap();
    for (time, ups, downs) in [(1.1, 2, 0), (12.0, 2, 0), (14.5, 2, 2), (21.2, 4, 2)] {
        harness.run_until(Time::from_seconds(time));
        assert_eq!((lines(&harness, "up").len(), lines(&harness, "down").len()), (ups, downs));
    }
    // An advert that does not change is reported once in each contact, at each end.
    assert_eq!(harness.total("probe", "adverts"), 4);
}

#[test]
fn a_large_message_crosses_a_lossy_reordering_repeating_chain_whole_and_once() {
    for seed in 0..10 {
        let more = format!("seed: {seed}\nmedium: {{loss: 10%, delay: 5ms, jitter: 5ms}}");
        let scenario = scenario(CHAIN, &more, &[(2, 0, "transfer 3 200000")]);
        let mut harness = Harness::new(&scenario, REGISTRY).unwrap();
        let mut random = Seed(seed).stream();
        harness.tamper(move |_, _, datagram| {
            vec![datagram.into(); 1 + usize::from(random.random_bool(0.1))]
        });
        harness.run();
        assert_eq!(lines(&harness, "200000"), ["3 got 200000 from 0 in 3"]);
        assert_eq!(lines(&harness, "transferred"), ["0 transferred true"]);
    }
}

#[test]
fn a_transfer_fills_a_clean_link_without_repeating_itself() {
    let scenario = scenario(PAIR, "", &[(2, 0, "unicast 1 1000000")]);
    let mut harness = Harness::new(&scenario, REGISTRY).unwrap();
    // A megabyte is four seconds at 2 Mbit/s, and the headers add a twentieth.
    harness.run_until(Time::from_seconds(6.3));
    assert_eq!(lines(&harness, "got"), ["1 got 1000000 from 0 in 1"]);
    assert_eq!(harness.total(NET, "fragments_repeated"), 0);
}

#[test]
fn a_transfer_to_a_node_that_has_gone_is_given_up() {
    let scenario = scenario(PAIR, "", &[(2, 0, "transfer 1 1000000"), (3, 0, "kill: n-1")]);
    assert_eq!(lines(&run(&scenario), "transferred"), ["0 transferred false"]);
}

#[test]
fn empty_messages_and_messages_to_oneself_arrive() {
    let orders = [(2, 0, "transfer 1 0"), (3, 0, "transfer 0 5000"), (4, 0, "unicast 0 5")];
    let expected = ["1 got 0 from 0 in 1", "0 got 5000 from 0 in 0", "0 got 5 from 0 in 0"];
    assert_eq!(lines(&run(&scenario(PAIR, "", &orders)), "got"), expected);
}

#[test]
fn damaged_datagrams_are_counted_and_break_nothing() {
    let orders: Vec<_> = (0..40)
        .map(|at| (at, at % 4, ["transfer 3 9000", "flood 3"][at as usize % 3 / 2]))
        .collect();
    let scenario = scenario(DIAMOND, "", &orders);
    let mut harness = Harness::new(&scenario, REGISTRY).unwrap();
    let mut random = Seed(7).stream();
    harness.tamper(move |_, _, datagram| {
        let mut damaged = datagram.to_vec();
        let index = random.random_range(0..damaged.len().min(20));
        match random.random_range(0..4) {
            0 => damaged[index] = random.random(),
            1 => damaged.truncate(index),
            _ => {}
        }
        vec![damaged]
    });
    harness.run();
    assert!(harness.total(NET, "malformed") > 100);
}

#[test]
fn timers_move_and_cancelled_timers_and_jobs_never_report() {
    let orders =
        [(1, 0, "timer 1 9"), (1, 0, "timer 2 5"), (2, 0, "timer 1 4"), (3, 0, "untimer 2")];
    let scenario = scenario(PAIR, "", &orders);
    let mut harness = Harness::new(&scenario, REGISTRY).unwrap();
    harness.run_until(Time::from_seconds(20.0));
    harness.ask(NodeId(1), "probe", "q", "jobs");
    harness.run_until(Time::from_seconds(21.0));
    assert_eq!(lines(&harness, "timer"), ["0 timer 1 at 4.000s"]);
    assert_eq!(lines(&harness, "job"), ["1 job 2"]);
}

/// So many nodes in one place, from which all but `others` are in range.
fn crowd(count: usize, others: &str) -> String {
    format!("[{}{others}]", "[0,0],".repeat(count))
}

#[test]
fn a_flood_reaches_a_node_that_has_just_moved_to_the_edge_of_a_crowd() {
    // Only node 60 is in range of the edge. Node 61 comes there from afar, or from the middle.
    for start in ["[900,0]", "[0,0]"] {
        let mut orders = vec![(5, 0, "move: {node: n-61, to: [200,0]}")];
        orders.extend((0..10).map(|node| (5, node, "flood 9")));
        let scenario = scenario(&crowd(60, &format!("[100,0],{start}")), "duration: 6s", &orders);
        let got = lines(&run(&scenario), "got");
        let at_edge = got.iter().filter(|it| it.starts_with("61 ") && it.ends_with("in 2"));
        assert_eq!((at_edge.count(), got.len()), (10, 10 * 61), "{start}");
    }
}

#[test]
fn a_crowd_that_seeks_one_neighbour_as_it_starts_floods_nothing() {
    let orders = Vec::from_iter((1..60).map(|node| (0, node, "unicast 0 20")));
    let scenario = scenario(&crowd(60, ""), "duration: 2s", &orders);
    let harness = run(&scenario);
    assert_eq!(lines(&harness, "got").len(), 59);
    assert_eq!(harness.traffic[&Label::Net("route request")].0, 59);
}
