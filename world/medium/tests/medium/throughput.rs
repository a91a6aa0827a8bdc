//! Rates: their timing, their adaptation and 802.11n. ns-3's figures are from `scripts/channel`.

use emud_medium::MediumEvent;
use emud_world::{InterfaceId, Time};

use crate::rig::{arrivals, assert_within, frame, medium, micros, refusal};
use crate::trials::Trial;

fn pair(settings: &str) -> String {
    format!("medium: {{access: shared, delay: 0ms, {settings}}}\nnodes: {{a: {{}}, b: {{}}}}")
}

/// In microseconds, of a frame that has 272 bytes on the air, or 274 under 802.11n.
fn airtime(settings: &str, to: Option<u32>) -> u64 {
    let mut medium = medium(&pair(settings));
    medium.send(micros(1000), InterfaceId(0), frame(to));
    arrivals(&mut medium)[0].1 - 1000
}

#[test]
fn a_broadcast_goes_at_the_basic_rate_unless_it_is_given_another() {
    assert_eq!(airtime("rate: 11Mbit", Some(1)), 192 + 198);
    assert_eq!(airtime("rate: 11Mbit", None), 192 + 2176);
    assert_eq!(airtime("rate: 11Mbit, channel: {broadcast_rate: 2Mbit}", None), 192 + 1088);
    // 2,198 bits in symbols of 24.
    assert_eq!(airtime("rate: 54Mbit", None), 20 + 92 * 4);
    assert_eq!(airtime("rate: 300Mbit", None), 20 + 93 * 4);
}

#[test]
fn each_rate_has_the_timing_of_its_standard() {
    let unicast = |rate: &str| airtime(&format!("rate: {rate}Mbit"), Some(1));
    assert_eq!(unicast("5.5"), 192 + 396);
    assert_eq!(unicast("6"), 20 + 92 * 4);
    assert_eq!(unicast("9"), 20 + 62 * 4);
    assert_eq!(unicast("65"), 36 + 9 * 4);
    assert_eq!(unicast("130"), 40 + 5 * 4);
}

#[test]
fn a_rate_that_the_timing_cannot_reach_is_refused() {
    for (settings, most) in [
        ("rate: 300Mbit, channel: {timing: ofdm}", "54Mbit"),
        ("rate: 12Mbit, channel: {timing: dsss}", "11Mbit"),
        ("rate: 300Mbit, channel: {streams: 1}", "150Mbit"),
        ("rate: 1Gbit", "600Mbit"),
        ("rate: 11Mbit, channel: {broadcast_rate: 54Mbit, timing: dsss}", "11Mbit"),
    ] {
        let message = refusal(&pair(settings));
        assert!(message.contains(most), "{settings}: {message}");
    }
}

#[test]
fn the_rate_follows_a_node_that_walks_away() {
    let trial = Trial::walk("ofdm");
    let thirds = trial.run().0[&(0, 1)].thirds;
    for (frames, of_ns3) in thirds.into_iter().zip([23.06, 14.05, 8.94]) {
        assert_within(3.0 * trial.megabits(frames), of_ns3, 0.15);
    }
    let trial = Trial::walk("ht");
    assert_within(trial.megabits(trial.run().all_frames()), 28.78, 0.15);
}

#[test]
fn aggregates_carry_as_much_as_in_ns3() {
    let unaggregated = Trial { is_unaggregated: true, ..Trial::high_throughput(65.0, 1) };
    for (trial, of_ns3) in [
        (unaggregated, 24.79),
        (Trial::high_throughput(65.0, 1), 58.50),
        (Trial::high_throughput(65.0, 4), 50.01),
        (Trial::high_throughput(300.0, 1), 250.9),
    ] {
        assert_within(trial.megabits(trial.run().all_frames()), of_ns3, 0.15);
    }
}

#[test]
fn frames_of_an_aggregate_arrive_once_and_in_order_though_some_are_tried_again() {
    let mut medium = medium(&pair("rate: 65Mbit, loss: 20%, channel: {retries: 30}"));
    for number in 0..200_u8 {
        let numbered = InterfaceId(1).mac().into_iter().chain([number; 1000]).collect();
        medium.send(micros(1000), InterfaceId(0), numbered);
    }
    let mut numbers = Vec::new();
    while let Some((_, event)) = medium.poll(Time::NEVER) {
        if let MediumEvent::Arrived(_, frame) = event {
            numbers.push(frame[6]);
        }
    }
    assert_eq!(numbers, Vec::from_iter(0..200));
    assert!(medium.counts().retries > 20);
}
