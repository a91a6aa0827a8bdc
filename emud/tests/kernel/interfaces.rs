//! What nodes do to their interfaces on netem, and a host whose neighbour table is small.

use crate::guest::Guest;
use crate::interface_cases as cases;

#[test]
fn a_new_address_is_reached() {
    cases::a_new_address_is_reached(&Guest::as_user(), "netem", "auto");
}

#[test]
fn frames_pass_up_to_an_mtu_of_2304() {
    cases::frames_pass_up_to_an_mtu_of_2304(&Guest::as_user(), "netem");
}

#[test]
fn an_interface_comes_back_up_as_it_was() {
    cases::an_interface_comes_back_up_as_it_was(&Guest::as_user(), "netem");
}

#[test]
fn those_out_of_range_fail_alike() {
    cases::those_out_of_range_fail_alike(&Guest::as_user(), "netem", "auto");
}

#[test]
fn only_a_qdisc_without_effect_is_warned_of() {
    cases::only_a_qdisc_without_effect_is_warned_of(&Guest::as_root(), "netem");
}

#[test]
fn a_crowd_that_the_stock_table_cannot_hold_gets_static_entries_and_is_told() {
    let guest = Guest::as_user();
    let scenario = "nodes: {n: {count: 32}, a: {command: 'ping -c 1 n-0; ip neigh; echo done'}}";
    guest.play(scenario, &["a"]).complains("static neighbour entries").complains("gc_thresh3=4096");
    let log = guest.read("out/logs/a.log");
    assert!(log.contains("1 received") && log.matches("PERMANENT").count() == 32, "{log}");
}
