//! A node may do to its interface what it could on a real machine.

use crate::desk::{Desk, desk_with};
use crate::interface_cases as cases;

const BACKEND: &str = "userspace";

fn desk() -> Option<Desk> {
    desk_with(&["ip", "ping", "tc"])?.without_root()
}

#[test]
fn a_new_address_is_reached() {
    for neighbours in ["auto", "static"] {
        let Some(desk) = desk() else { return };
        cases::a_new_address_is_reached(&desk, BACKEND, neighbours);
    }
}

#[test]
fn frames_pass_up_to_an_mtu_of_2304() {
    let Some(desk) = desk() else { return };
    cases::frames_pass_up_to_an_mtu_of_2304(&desk, BACKEND);
}

#[test]
fn an_interface_comes_back_up_as_it_was() {
    let Some(desk) = desk() else { return };
    cases::an_interface_comes_back_up_as_it_was(&desk, BACKEND);
}

#[test]
fn those_out_of_range_fail_alike() {
    for neighbours in ["auto", "static"] {
        let Some(desk) = desk() else { return };
        cases::those_out_of_range_fail_alike(&desk, BACKEND, neighbours);
    }
}

#[test]
fn only_a_qdisc_without_effect_is_warned_of() {
    let Some(desk) = desk() else { return };
    cases::only_a_qdisc_without_effect_is_warned_of(&desk, BACKEND);
}

#[test]
fn a_shared_channel_acknowledges_for_a_new_address_and_not_for_an_interface_that_is_down() {
    let Some(desk) = desk() else { return };
    let run = desk.start_live("{medium: {access: shared}, nodes: {a: {}, b: {}}}");
    desk.live("exec b -- ip link set wlan0 address 02:aa:00:00:00:01").exits(0);
    desk.live("exec a -- ping -c 1 -w 60 b").exits(0);
    desk.live("exec b -- ip link set wlan0 down").exits(0);
    desk.live("exec a -- ping -c 3 -i 0.2 -W 1 b").exits(1);
    run.interrupt();
    assert!(desk.metric("medium.abandoned") >= 2.0);
    assert_eq!(desk.metric("medium.dropped.host"), 0.0);
}

#[test]
fn a_program_in_a_silent_node_finds_every_node_known_and_one_in_a_bare_node_has_to_ask() {
    let Some(desk) = desk() else { return };
    let run = desk.start_live(
        "nodes: {silent: {at: [0, 0], protocols: {cqp: {}}}, bare: {at: [9, 0]}, far: {at: [900, 0]}}",
    );
    desk.live("exec silent -- ip neigh show 10.0.0.3").exits(0).prints("PERMANENT");
    let asked = desk.live("exec bare -- sh -c 'ping -c 1 -w 60 silent && ip neigh'").exits(0);
    assert!(!asked.prints("10.0.0.1 dev").stdout().contains("PERMANENT"));
    run.interrupt();
}
