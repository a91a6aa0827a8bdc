//! A group's own settings, which hold for what its nodes send.

use emud_medium::{Conditions, LinkBudget};
use emud_world::{InterfaceId, Time};

use crate::rig::{arrivals, assert_near, frame, medium, millis, plan, scenario};

#[test]
fn a_group_has_its_own_rate_queue_and_delay() {
    let mut medium =
        medium("nodes: {slow: {medium: {rate: 500kbit, queue: 1, delay: 10ms}}, usual: {}}");
    for sender in [0, 0, 1, 1] {
        medium.send(millis(0), InterfaceId(sender), frame(None));
    }
    assert_eq!(arrivals(&mut medium), [(0, 3000), (0, 4000), (1, 14_000)]);
    assert_eq!(medium.counts().overflowed, 1);
}

#[test]
fn a_group_has_its_own_loss_bursts_and_jitter_and_keeps_the_rest() {
    let plan = plan(
        "
        medium: {loss: 5%, delay: 7ms}
        nodes: {poor: {medium: {loss: 30%, burst: 4, jitter: 1ms}}, usual: {}}",
    );
    let links = plan.changes.iter().map(|change| change.quality.unwrap());
    let links = links.map(|it| (it.loss.0, it.burst, it.jitter.as_millis(), it.delay.as_millis()));
    assert_eq!(Vec::from_iter(links), [(0.3, Some(4.0), 1, 7), (0.05, None, 0, 7)]);
}

#[test]
fn a_group_has_its_own_power_or_model() {
    let scenario = scenario(
        "
        medium: {propagation: {model: log_distance}}
        nodes:
          usual: {at: [100, 0]}
          loud: {at: [100, 0], medium: {power: 25dBm}}
          high: {at: [100, 0], medium: {propagation: {model: free_space}}}
          plain: {at: [100, 0], medium: {propagation: {model: disk, range: 99m}}}
          receiver: {at: [0, 0]}",
    );
    let mut conditions = Conditions::new(scenario.into());
    let mut reception = |from| conditions.reception(Time::ZERO, InterfaceId(from), InterfaceId(4));
    for (from, signal) in [(0, -85.095), (1, -75.095), (2, -65.095)] {
        assert_near(reception(from).unwrap().signal, signal, 0.001);
    }
    assert_eq!((reception(3), conditions.horizon(InterfaceId(3))), (None, 99.0));
}

#[test]
fn the_mast_in_the_manuals_example_reaches_further_than_the_van() {
    let manual = include_str!("../../../../docs/medium.md");
    let scenario = scenario(manual.split("```").nth(1).unwrap().trim_start_matches("yaml"));
    let range = |node| {
        let sending = scenario.interface(InterfaceId(node)).sending;
        LinkBudget::of(&sending).unwrap().range().round()
    };
    assert_eq!([0, 1].map(range), [400.0, 125.0]);
}

#[test]
fn on_a_shared_channel_an_ack_goes_at_a_rate_that_suits_its_frame() {
    let mut medium = medium(
        "
        medium: {access: shared}
        nodes: {slow: {medium: {rate: 1Mbit}}, fast: {medium: {rate: 11Mbit}}}",
    );
    medium.send(millis(1), InterfaceId(0), frame(Some(1)));
    medium.send(millis(10), InterfaceId(1), frame(Some(0)));
    assert_eq!(arrivals(&mut medium), [(1, 3000 + 192 + 2176), (0, 12_000 + 192 + 198)]);
    let airtimes = Vec::from_iter(medium.airtimes().iter().map(|airtime| airtime.as_micros()));
    assert_eq!(airtimes, [2368 + 248, 390 + 304]);
}
