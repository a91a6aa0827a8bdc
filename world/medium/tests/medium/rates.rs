//! Switches, and links that have a rate of their own.

use emud_world::InterfaceId;
use etherparse::PacketBuilder;

use crate::rig::{arrivals, frame, medium, millis};

/// A frame takes 1 ms at a port, or 4 ms at the last.
const SWITCH: &str = "{networks: {lan: {wired: true, rate: 2Mbit, delay: 5ms, queue: 2}}, nodes: {
    a: {count: 3, networks: [lan], command: x}, slow: {networks: {lan: {rate: 500kbit}}}}}";

fn sent(scenario: &str, frames: &[(u32, Option<u32>)]) -> Vec<(u32, u64)> {
    let mut medium = medium(scenario);
    for &(from, to) in frames {
        medium.send(millis(0), InterfaceId(from), frame(to));
    }
    arrivals(&mut medium)
}

#[test]
fn a_switch_is_full_duplex_and_gives_a_frame_to_its_port_alone() {
    let mut found = sent(SWITCH, &[(0, Some(1)), (1, Some(0))]);
    found.sort_unstable();
    assert_eq!(found, [(0, 7000), (1, 7000)]);
}

#[test]
fn a_switch_floods_frames_for_all_and_for_strangers() {
    for mac in [[0xff; 6], [0, 0x1b, 0x21, 1, 2, 3]] {
        let mut medium = medium(SWITCH);
        medium.send(millis(0), InterfaceId(0), mac.into_iter().chain([0; 244]).collect());
        assert_eq!(arrivals(&mut medium), [(1, 7000), (2, 7000), (3, 10_000)]);
    }
}

#[test]
fn an_acknowledgement_passes_the_full_queue_of_its_senders_port() {
    let [from, to] = [0, 2].map(|id| InterfaceId(id).mac());
    let ip = PacketBuilder::ethernet2(from, to).ipv4([10, 1, 0, 1], [10, 1, 0, 3], 64);
    let mut acknowledgement = Vec::new();
    ip.tcp(1, 2, 3, 4).ack(5).write(&mut acknowledgement, &[]).unwrap();
    let mut medium = medium(SWITCH);
    for frame in [frame(Some(1)), frame(Some(1)), frame(Some(1)), acknowledgement.into()] {
        medium.send(millis(0), InterfaceId(0), frame);
    }
    // Its 54 bytes take 216 µs at each port, once the first frame has left.
    assert_eq!(arrivals(&mut medium), [(2, 6432), (1, 7000), (1, 8216)]);
}

#[test]
fn frames_wait_their_turn_at_a_port_until_its_queue_is_full() {
    let found = sent(SWITCH, &[(0, Some(3)), (1, Some(3)), (2, Some(3))]);
    assert_eq!(found, [(3, 10_000), (3, 14_000)]);
}

const RATED: &str = "{nodes: {a: {}, b: {}, c: {}, d: {}}, links: [
    {from: a, to: b, rate: 250kbit}, {from: a, to: c, rate: 4Mbit}, {from: a, to: d}]}";

#[test]
fn a_slow_link_holds_up_none_of_its_senders_others() {
    let found = sent(RATED, &[(0, Some(1)), (0, Some(1)), (0, Some(2)), (0, Some(3))]);
    assert_eq!(found, [(2, 2500), (3, 3000), (1, 10_000), (1, 18_000)]);
}

#[test]
fn a_frame_for_all_goes_at_the_rate_of_the_slowest_link() {
    assert_eq!(sent(RATED, &[(0, None)]), [(1, 10_000), (2, 10_000), (3, 10_000)]);
}
