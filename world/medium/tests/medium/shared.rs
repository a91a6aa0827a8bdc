//! What happens to frames under `access: shared`.
//!
//! At 2 Mbit/s the rig's frame is 272 bytes on the medium, and lasts 192 + 1088 µs. An ACK lasts
//! 192 + 56 µs, SIFS 10 µs, DIFS 50 µs and a slot 20 µs.

use std::collections::BTreeSet;
use std::time::Duration;

use emud_medium::{Counts, Medium, MediumEvent};
use emud_world::{InterfaceId, Seed, Time};
use rand::RngExt;

use crate::rig::{self, arrivals, arrivals_by, assert_near, frame, micros, millis};
use crate::saturation::{row, throughputs};

/// So that a broadcast lasts as long as a unicast frame.
const FAST: &str = "broadcast_rate: 2Mbit";

/// Nodes 0 to 2, which all hear each other.
fn cell(medium: &str, events: &str) -> Medium {
    rig::medium(&format!(
        "nodes: {{a: {{}}, b: {{}}, c: {{}}}}
medium: {{access: shared, delay: 0ms, {medium}}}
events: [{events}]"
    ))
}

/// Nodes 0 and 2 are hidden from each other, and 1 hears both.
fn hidden(medium: &str) -> Medium {
    rig::medium_of(&row(3, medium))
}

#[test]
fn a_frame_on_an_idle_channel_goes_at_once_and_only_a_unicast_is_acknowledged() {
    let mut medium = cell(&format!("channel: {{{FAST}}}"), "");
    medium.send(millis(10), InterfaceId(0), frame(None));
    medium.send(millis(20), InterfaceId(0), frame(Some(1)));
    assert_eq!(arrivals(&mut medium), [(1, 11_280), (2, 11_280), (1, 21_280)]);
    assert_eq!(medium.airtimes(), [2560, 248, 0].map(Duration::from_micros));
    assert_eq!(medium.counts(), Counts { sent: 2, arrived: 3, ..Counts::default() });
}

#[test]
fn a_sender_that_finds_the_channel_busy_waits_for_difs_and_a_slot_of_its_window() {
    let mut medium = cell(&format!("channel: {{{FAST}}}"), "");
    for round in 1..=500 {
        medium.send(millis(10 * round), InterfaceId(0), frame(None));
        medium.send(millis(10 * round + 1), InterfaceId(1), frame(None));
    }
    let second = arrivals(&mut medium).into_iter().filter(|(node, _)| *node == 0);
    let waits = BTreeSet::from_iter(second.map(|(_, at)| at % 10_000 - 2 * 1280));
    assert_eq!(waits, (0..=31).map(|slots| 50 + 20 * slots).collect());
    assert_eq!(medium.counts().collided, 0);
}

#[test]
fn broadcasts_that_begin_together_collide_and_are_not_repeated() {
    let mut medium = cell("", "");
    medium.count_per_link();
    medium.send(micros(1000), InterfaceId(0), frame(None));
    medium.send(micros(1010), InterfaceId(1), frame(None));
    assert_eq!(arrivals(&mut medium), []);
    assert_eq!(medium.counts(), Counts { sent: 2, collided: 4, ..Counts::default() });
    assert_eq!(medium.link_counts(InterfaceId(0), InterfaceId(2)).collided, 1);
}

#[test]
fn frames_that_are_handed_in_late_do_not_collide_for_that_reason() {
    let mut medium = cell("", "{at: 5ms, link: {from: c, to: a, delay: 1ms}}");
    assert_eq!(arrivals_by(&mut medium, millis(5)), []);
    medium.send(millis(1), InterfaceId(0), frame(Some(2)));
    medium.send(millis(3), InterfaceId(1), frame(Some(2)));
    let late = arrivals(&mut medium);
    assert!(matches!(late[..], [(2, 6280), (2, _)]), "{late:?}");
    assert_eq!(medium.counts().collided, 0);
}

#[test]
fn hidden_senders_spoil_each_other_at_11_mbit_and_the_first_survives_at_1_mbit() {
    let overlap = |rate: &str| {
        let mut medium = hidden(&format!("rate: {rate}, channel: {{broadcast_rate: {rate}}}"));
        medium.send(micros(1000), InterfaceId(0), frame(None));
        medium.send(micros(1100), InterfaceId(2), frame(None));
        (arrivals(&mut medium), medium.counts().collided)
    };
    assert_eq!(overlap("11Mbit"), (vec![], 2));
    assert_eq!(overlap("1Mbit"), (vec![(1, 1000 + 192 + 2176)], 1));
}

#[test]
fn at_2_mbit_a_frame_outlasts_an_overlap_as_often_as_its_bits_do() {
    let mut medium = hidden(&format!("channel: {{{FAST}}}"));
    for round in 1..=4000 {
        medium.send(millis(10 * round), InterfaceId(0), frame(None));
        medium.send(millis(10 * round) + Duration::from_micros(100), InterfaceId(2), frame(None));
    }
    // DQPSK at an Eb/N0 of 11 gets 1.942 in 10,000 bits wrong, and the frame has 2176.
    assert_near(arrivals(&mut medium).len() as f64 / 4000.0, 0.655, 0.03);
}

#[test]
fn a_cts_silences_a_hidden_sender_for_the_whole_exchange() {
    let mut medium = hidden(&format!("channel: {{{FAST}, rts: 0B, window: [0, 0]}}"));
    medium.send(micros(1000), InterfaceId(0), frame(Some(1)));
    medium.send(micros(2000), InterfaceId(2), frame(None));
    let data_ends = 1000 + 272 + 10 + 248 + 10 + 1280;
    assert_eq!(arrivals(&mut medium), [(1, data_ends), (1, data_ends + 10 + 248 + 50 + 1280)]);
}

#[test]
fn a_neighbour_keeps_off_the_ack_that_it_cannot_hear() {
    let mut medium = hidden(&format!("channel: {{{FAST}, window: [0, 0]}}"));
    medium.send(micros(1000), InterfaceId(1), frame(Some(0)));
    medium.send(micros(2000), InterfaceId(2), frame(None));
    assert_eq!(arrivals(&mut medium), [(0, 2280), (1, 2280 + 10 + 248 + 50 + 1280)]);
}

#[test]
fn a_relay_passes_a_frame_on_after_its_ack_without_backing_off() {
    let mut medium = hidden("");
    for round in 1..=10 {
        medium.send(millis(10 * round), InterfaceId(0), frame(Some(1)));
        let relayed = 10_000 * round + 1280;
        assert_eq!(arrivals_by(&mut medium, micros(relayed)), [(1, relayed)]);
        medium.send(micros(relayed), InterfaceId(1), frame(Some(2)));
        let receptions = arrivals_by(&mut medium, millis(10 * round + 9));
        assert_eq!(receptions, [(2, relayed + 10 + 248 + 50 + 1280)]);
    }
}

#[test]
fn after_a_frame_that_it_could_not_decode_a_sender_waits_for_eifs() {
    let mut medium = cell(
        &format!("channel: {{{FAST}, window: [0, 0]}}"),
        "{at: 0s, link: {from: a, to: b, loss: 100%}}",
    );
    medium.send(micros(1000), InterfaceId(0), frame(None));
    medium.send(micros(2000), InterfaceId(1), frame(Some(0)));
    assert_eq!(arrivals(&mut medium), [(2, 2280), (0, 2280 + 364 + 1280)]);
}

#[test]
fn an_unanswered_frame_is_tried_seven_times_and_then_makes_way() {
    let mut medium = cell("", "{at: 0s, cut: [a, b]}");
    medium.send(millis(1), InterfaceId(0), frame(Some(1)));
    medium.send(millis(1), InterfaceId(0), frame(Some(2)));
    assert!(matches!(arrivals(&mut medium)[..], [(2, _)]));
    let expected =
        Counts { sent: 8, arrived: 1, retries: 6, retry_limit_drops: 1, ..Counts::default() };
    assert_eq!(medium.counts(), expected);
}

#[test]
fn a_frame_whose_acks_are_lost_arrives_once() {
    let mut medium = cell("channel: {retries: 2}", "{at: 0s, link: {from: b, to: a, loss: 100%}}");
    medium.send(millis(1), InterfaceId(0), frame(Some(1)));
    assert_eq!(arrivals(&mut medium), [(1, 2280)]);
    let Counts { sent, duplicates, retries, retry_limit_drops, .. } = medium.counts();
    assert_eq!([sent, duplicates, retries, retry_limit_drops], [3, 2, 2, 1]);
}

#[test]
fn retries_leave_a_lossy_link_the_loss_of_all_attempts_together() {
    let mut medium = cell("channel: {retries: 2}", "{at: 0s, link: {from: a, to: b, loss: 50%}}");
    (0..4000).for_each(|step| medium.send(millis(20 * step), InterfaceId(0), frame(Some(1))));
    assert_near(arrivals(&mut medium).len() as f64 / 4000.0, 1.0 - 0.125, 0.02);
    assert_eq!(medium.counts().arrived + medium.counts().retry_limit_drops, 4000);
}

#[test]
fn a_link_has_to_be_up_for_the_whole_of_a_frame() {
    let events = "{at: 0s, cut: [a, c]}, {at: 1.5ms, cut: [a, b]}, {at: 1.6ms, restore: [a, c]}";
    let mut medium = cell(&format!("channel: {{{FAST}}}"), events);
    medium.send(millis(1), InterfaceId(0), frame(None));
    medium.send(millis(10), InterfaceId(1), frame(None));
    assert_eq!(arrivals(&mut medium), [(2, 11_280)]);
}

#[test]
fn a_full_queue_drops_frames_even_if_nobody_polls() {
    let mut medium = cell("queue: 3", "");
    (0..50_000).for_each(|_| medium.send(millis(1), InterfaceId(0), frame(Some(1))));
    assert!(medium.counts().overflowed > 39_000);
    assert_eq!((arrivals(&mut medium).len(), medium.counts().overflowed), (3, 49_997));
}

#[test]
fn far_apart_pairs_do_not_slow_each_other_and_near_ones_halve_the_channel() {
    let row = row(6, "");
    let span = Duration::from_secs(10);
    let alone = throughputs(&row, &[vec![0, 1]], span)[0];
    // 8000 bits in DIFS, 15.5 slots, the data, SIFS and the ACK.
    assert_near(alone, 8e6 / (50.0 + 310.0 + 4448.0 + 10.0 + 248.0), 5.0);
    let far = throughputs(&row, &[vec![0, 1], vec![4, 5]], span);
    assert_eq!(far[0], alone);
    assert_near(far[1], alone, 5.0);
    for share in throughputs(&row, &[vec![0, 1], vec![1, 0]], span) {
        assert_near(share / alone, 0.5, 0.05);
    }
}

/// Random traffic among nodes that jump about. Checks on the way that no reception comes before it was foretold.
fn crowd(seed: u64, poll_every: u64) -> (Vec<(u32, u64)>, Counts) {
    let jumps = (1..400).map(|step| {
        let at = 7 * step;
        let node = step % 12;
        format!("{{at: {at}ms, move: {{node: n{node}, to: [{}, 0]}}}}", step * 37 % 300)
    });
    let nodes = (0..12).map(|id| format!("n{id}: {{at: [{}, 0]}}", 25 * id));
    let mut medium = rig::medium(&format!(
        "seed: {seed}
nodes: {{{}}}
medium: {{access: shared, loss: 10%, burst: 3, jitter: 1ms, queue: 4, channel: {{rts: 0B}}}}
events: [{}]",
        Vec::from_iter(nodes).join(", "),
        Vec::from_iter(jumps).join(", ")
    ));
    let mut random = Seed(7).stream();
    let mut arrived = Vec::new();
    for step in 0..3000 {
        let sender = random.random_range(0..12);
        let to = random.random_range(0..18);
        medium.send(millis(step), InterfaceId(sender), frame((to < 12).then_some(to)));
        if step % poll_every == 0 {
            let foretold = medium.next_arrival().nanos() / 1000;
            let receptions = arrivals_by(&mut medium, millis(step));
            assert!(receptions.iter().all(|(_, at)| *at >= foretold));
            arrived.extend(receptions);
        }
    }
    arrived.extend(arrivals(&mut medium));
    assert_eq!(medium.next_arrival(), Time::NEVER);
    // No station is left stuck: each can still send.
    let end = Time::from_seconds(50.0);
    (0..12).for_each(|node| medium.send(end, InterfaceId(node), frame(None)));
    let events = std::iter::from_fn(|| medium.poll(Time::NEVER));
    assert_eq!(events.filter(|(_, what)| matches!(what, MediumEvent::Sent(..))).count(), 12);
    (arrived, medium.counts())
}

#[test]
fn a_run_follows_from_its_seed_however_often_it_is_polled() {
    let (arrived, counts) = crowd(1, 1);
    assert!(arrived.is_sorted_by_key(|(_, at)| *at));
    assert!(counts.collided.min(counts.retries).min(counts.retry_limit_drops).min(counts.lost) > 0);
    assert_eq!(crowd(1, 97), (arrived.clone(), counts));
    assert_ne!(crowd(2, 1).0, arrived);
}

#[test]
fn the_channel_keys_set_the_timing() {
    let ends = |medium: &str| {
        let mut medium = cell(medium, "");
        (0..2).for_each(|_| medium.send(micros(1000), InterfaceId(0), frame(Some(1))));
        Vec::from_iter(arrivals(&mut medium).into_iter().map(|(_, at)| at - 1000))
    };
    // 16 + 2176 + 6 bits fill 11 symbols at 54 Mbit/s, and an ACK fills 2 at 24 Mbit/s.
    assert_eq!(ends("rate: 54Mbit, channel: {window: [0, 0]}"), [64, 64 + 16 + 28 + 34 + 64]);
    let short = "channel: {window: [0, 0], preamble: 96us, slot: 50us, basic_rate: 1Mbit}";
    assert_eq!(ends(short), [1184, 1184 + 10 + 208 + 110 + 1184]);
}

#[test]
fn channel_keys_out_of_bounds_or_without_shared_access_are_refused() {
    let refusal = |medium: &str| {
        let text = format!("nodes: {{a: {{}}}}\nmedium: {{{medium}}}");
        emud_scenario::load_text("t", &text, &[]).err().unwrap().cause().to_string()
    };
    for (key, words) in [
        ("window: [63, 31]", "in that order"),
        ("retries: 256", "0 to 255"),
        ("slot: 0us", "1us to 10ms"),
        ("preamble: 1us", "20us to 100ms"),
        ("basic_rate: 10bit", "1kbit"),
    ] {
        let cause = refusal(&format!("access: shared, channel: {{{key}}}"));
        assert!(cause.contains(words), "{cause}");
    }
    assert!(refusal("channel: {retries: 1}").contains("access: shared"));
}
