//! Nodes that are added and removed on netem, whose rules need both veths.

use crate::addition_cases as cases;
use crate::guest::Guest;

#[test]
fn a_live_node_is_reached_by_name_until_it_is_removed() {
    cases::a_live_node_is_reached_by_name_until_it_is_removed(&Guest::as_user(), "netem");
}

#[test]
fn a_written_node_carries_traffic_while_it_is_present() {
    cases::a_written_node_carries_traffic_while_it_is_present(&Guest::as_user(), "netem");
}

#[test]
fn nodes_get_static_entries_once_those_that_are_added_could_fill_the_stock_table() {
    let guest = Guest::as_user();
    let run = guest.start_live("nodes: {a: {command: sleep 9999}, n: {count: 0}}");
    let events = (0..28).map(|index| format!("add: {{node: n-{index}, group: n}}\n"));
    guest.write("events.txt", &String::from_iter(events));
    guest.live("event - <events.txt").exits(0);
    guest.live("exec n-0 -- ping -c 1 -w 20 a").exits(0);
    let entries = guest.live("exec a -- ip neigh").stdout();
    assert_eq!(entries.matches("PERMANENT").count(), 28, "{entries}");
    guest.live("down").exits(0);
    run.wait().exits(0).complains("static neighbour entries");
}
