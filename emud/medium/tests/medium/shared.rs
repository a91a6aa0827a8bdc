//! What happens to frames under `access: shared`.
//!
//! At 2 Mbit/s the rig's frame is 272 bytes on the air, and lasts 192 + 1088 µs. An ACK lasts
//! 192 + 56 µs, SIFS 10 µs, DIFS 50 µs and a slot 20 µs.

use std::collections::BTreeSet;
use std::time::Duration;

use emud_medium::{Air, Counts, Happening, LinkPlan};
use emud_world::{NodeId, Seed, Time};
use rand::RngExt;

use crate::rig::{self, arrivals, arrivals_by, assert_near, frame, micros, millis};
use crate::saturation::{row, throughputs};

/// Nodes 0 to 2, which all hear each other.
fn cell(medium: &str, events: &str) -> Air {
    rig::air(&format!(
        "nodes: {{a: {{}}, b: {{}}, c: {{}}}}
medium: {{access: shared, delay: 0ms, {medium}}}
events: [{events}]"
    ))
}

/// Nodes 0 and 2 are hidden from each other, and 1 hears both.
fn hidden(medium: &str) -> Air {
    let scenario = row(3, medium);
    Air::new(&scenario, &LinkPlan::of(&scenario).unwrap())
}

#[test]
fn a_frame_on_an_idle_channel_goes_at_once_and_only_a_unicast_is_acknowledged() {
    let mut air = cell("", "");
    air.send(millis(10), NodeId(0), frame(None));
    air.send(millis(20), NodeId(0), frame(Some(1)));
    assert_eq!(arrivals(&mut air), [(1, 11_280), (2, 11_280), (1, 21_280)]);
    assert_eq!(air.airtimes(), [2560, 248, 0].map(Duration::from_micros));
    assert_eq!(air.counts(), Counts { sent: 2, arrived: 3, ..Counts::default() });
}

#[test]
fn a_sender_that_finds_the_channel_busy_waits_for_difs_and_a_slot_of_its_window() {
    let mut air = cell("", "");
    for round in 1..=500 {
        air.send(millis(10 * round), NodeId(0), frame(None));
        air.send(millis(10 * round + 1), NodeId(1), frame(None));
    }
    let second = arrivals(&mut air).into_iter().filter(|(node, _)| *node == 0);
    let waits = BTreeSet::from_iter(second.map(|(_, at)| at % 10_000 - 2 * 1280));
    assert_eq!(waits, (0..=31).map(|slots| 50 + 20 * slots).collect());
    assert_eq!(air.counts().collided, 0);
}

#[test]
fn broadcasts_that_begin_together_collide_and_are_not_repeated() {
    let mut air = cell("", "");
    air.keep_ledger();
    air.send(micros(1000), NodeId(0), frame(None));
    air.send(micros(1010), NodeId(1), frame(None));
    assert_eq!(arrivals(&mut air), []);
    assert_eq!(air.counts(), Counts { sent: 2, collided: 4, ..Counts::default() });
    assert_eq!(air.link_counts(NodeId(0), NodeId(2)).collided, 1);
}

#[test]
fn frames_that_are_handed_in_late_do_not_collide_for_that_reason() {
    let mut air = cell("", "{at: 5ms, link: {from: c, to: a, delay: 1ms}}");
    assert_eq!(arrivals_by(&mut air, millis(5)), []);
    air.send(millis(1), NodeId(0), frame(Some(2)));
    air.send(millis(3), NodeId(1), frame(Some(2)));
    let late = arrivals(&mut air);
    assert!(matches!(late[..], [(2, 6280), (2, _)]), "{late:?}");
    assert_eq!(air.counts().collided, 0);
}

#[test]
fn hidden_senders_spoil_each_other_at_11_mbit_and_the_first_survives_at_1_mbit() {
    let overlap = |rate: &str| {
        let mut air = hidden(rate);
        air.send(micros(1000), NodeId(0), frame(None));
        air.send(micros(1100), NodeId(2), frame(None));
        (arrivals(&mut air), air.counts().collided)
    };
    assert_eq!(overlap("rate: 11Mbit"), (vec![], 2));
    assert_eq!(overlap("rate: 1Mbit"), (vec![(1, 1000 + 192 + 2176)], 1));
}

#[test]
fn at_2_mbit_a_frame_outlasts_an_overlap_as_often_as_its_bits_do() {
    let mut air = hidden("");
    for round in 1..=4000 {
        air.send(millis(10 * round), NodeId(0), frame(None));
        air.send(millis(10 * round) + Duration::from_micros(100), NodeId(2), frame(None));
    }
    // DQPSK at an Eb/N0 of 11 gets 1.942 in 10,000 bits wrong, and the frame has 2176.
    assert_near(arrivals(&mut air).len() as f64 / 4000.0, 0.655, 0.03);
}

#[test]
fn a_cts_silences_a_hidden_sender_for_the_whole_exchange() {
    let mut air = hidden("channel: {rts: 0B, window: [0, 0]}");
    air.send(micros(1000), NodeId(0), frame(Some(1)));
    air.send(micros(2000), NodeId(2), frame(None));
    let data_ends = 1000 + 272 + 10 + 248 + 10 + 1280;
    assert_eq!(arrivals(&mut air), [(1, data_ends), (1, data_ends + 10 + 248 + 50 + 1280)]);
}

#[test]
fn a_neighbour_keeps_off_the_ack_that_it_cannot_hear() {
    let mut air = hidden("channel: {window: [0, 0]}");
    air.send(micros(1000), NodeId(1), frame(Some(0)));
    air.send(micros(2000), NodeId(2), frame(None));
    assert_eq!(arrivals(&mut air), [(0, 2280), (1, 2280 + 10 + 248 + 50 + 1280)]);
}

#[test]
fn a_relay_passes_a_frame_on_after_its_ack_without_backing_off() {
    let mut air = hidden("");
    for round in 1..=10 {
        air.send(millis(10 * round), NodeId(0), frame(Some(1)));
        let relayed = 10_000 * round + 1280;
        assert_eq!(arrivals_by(&mut air, micros(relayed)), [(1, relayed)]);
        air.send(micros(relayed), NodeId(1), frame(Some(2)));
        let copies = arrivals_by(&mut air, millis(10 * round + 9));
        assert_eq!(copies, [(2, relayed + 10 + 248 + 50 + 1280)]);
    }
}

#[test]
fn after_a_frame_that_it_could_not_decode_a_sender_waits_for_eifs() {
    let mut air = cell("channel: {window: [0, 0]}", "{at: 0s, link: {from: a, to: b, loss: 100%}}");
    air.send(micros(1000), NodeId(0), frame(None));
    air.send(micros(2000), NodeId(1), frame(Some(0)));
    assert_eq!(arrivals(&mut air), [(2, 2280), (0, 2280 + 364 + 1280)]);
}

#[test]
fn an_unanswered_frame_is_tried_seven_times_and_then_makes_way() {
    let mut air = cell("", "{at: 0s, cut: [a, b]}");
    air.send(millis(1), NodeId(0), frame(Some(1)));
    air.send(millis(1), NodeId(0), frame(Some(2)));
    assert!(matches!(arrivals(&mut air)[..], [(2, _)]));
    let expected = Counts { sent: 8, arrived: 1, retries: 6, abandoned: 1, ..Counts::default() };
    assert_eq!(air.counts(), expected);
}

#[test]
fn a_frame_whose_acks_are_lost_arrives_once() {
    let mut air = cell("channel: {retries: 2}", "{at: 0s, link: {from: b, to: a, loss: 100%}}");
    air.send(millis(1), NodeId(0), frame(Some(1)));
    assert_eq!(arrivals(&mut air), [(1, 2280)]);
    let Counts { sent, duplicates, retries, abandoned, .. } = air.counts();
    assert_eq!([sent, duplicates, retries, abandoned], [3, 2, 2, 1]);
}

#[test]
fn retries_leave_a_lossy_link_the_loss_of_all_attempts_together() {
    let mut air = cell("channel: {retries: 2}", "{at: 0s, link: {from: a, to: b, loss: 50%}}");
    (0..4000).for_each(|step| air.send(millis(20 * step), NodeId(0), frame(Some(1))));
    assert_near(arrivals(&mut air).len() as f64 / 4000.0, 1.0 - 0.125, 0.02);
    assert_eq!(air.counts().arrived + air.counts().abandoned, 4000);
}

#[test]
fn a_link_has_to_be_up_for_the_whole_of_a_frame() {
    let events = "{at: 0s, cut: [a, c]}, {at: 1.5ms, cut: [a, b]}, {at: 1.6ms, restore: [a, c]}";
    let mut air = cell("", events);
    air.send(millis(1), NodeId(0), frame(None));
    air.send(millis(10), NodeId(1), frame(None));
    assert_eq!(arrivals(&mut air), [(2, 11_280)]);
}

#[test]
fn a_full_queue_drops_frames_even_if_nobody_polls() {
    let mut air = cell("queue: 3", "");
    (0..50_000).for_each(|_| air.send(millis(1), NodeId(0), frame(Some(1))));
    assert!(air.counts().overflowed > 39_000);
    assert_eq!((arrivals(&mut air).len(), air.counts().overflowed), (3, 49_997));
}

#[test]
fn far_apart_pairs_do_not_slow_each_other_and_near_ones_halve_the_channel() {
    let (row, span) = (row(6, ""), Duration::from_secs(10));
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

/// Random traffic among nodes that jump about. Checks on the way that no copy comes before it was foretold.
fn crowd(seed: u64, poll_every: u64) -> (Vec<(u32, u64)>, Counts) {
    let jumps = (1..400).map(|step| {
        let (at, node) = (7 * step, step % 12);
        format!("{{at: {at}ms, move: {{node: n{node}, to: [{}, 0]}}}}", step * 37 % 300)
    });
    let nodes = (0..12).map(|id| format!("n{id}: {{at: [{}, 0]}}", 25 * id));
    let mut air = rig::air(&format!(
        "seed: {seed}
nodes: {{{}}}
medium: {{access: shared, loss: 10%, burst: 3, jitter: 1ms, queue: 4, channel: {{rts: 0B}}}}
events: [{}]",
        Vec::from_iter(nodes).join(", "),
        Vec::from_iter(jumps).join(", ")
    ));
    let (mut random, mut arrived) = (Seed(7).stream(), Vec::new());
    for step in 0..3000 {
        let (sender, to) = (random.random_range(0..12), random.random_range(0..18));
        air.send(millis(step), NodeId(sender), frame((to < 12).then_some(to)));
        if step % poll_every == 0 {
            let foretold = air.next_arrival().nanos() / 1000;
            let copies = arrivals_by(&mut air, millis(step));
            assert!(copies.iter().all(|(_, at)| *at >= foretold));
            arrived.extend(copies);
        }
    }
    arrived.extend(arrivals(&mut air));
    assert_eq!(air.next_arrival(), Time::NEVER);
    // No station is left stuck: each can still send.
    let end = Time::from_seconds(50.0);
    (0..12).for_each(|node| air.send(end, NodeId(node), frame(None)));
    let happenings = std::iter::from_fn(|| air.poll(Time::NEVER));
    assert_eq!(happenings.filter(|(_, what)| matches!(what, Happening::Sent(..))).count(), 12);
    (arrived, air.counts())
}

#[test]
fn a_run_follows_from_its_seed_however_often_it_is_polled() {
    let (arrived, counts) = crowd(1, 1);
    assert!(arrived.is_sorted_by_key(|(_, at)| *at));
    assert!(counts.collided.min(counts.retries).min(counts.abandoned).min(counts.lost) > 0);
    assert_eq!(crowd(1, 97), (arrived.clone(), counts));
    assert_ne!(crowd(2, 1).0, arrived);
}

#[test]
fn the_channel_keys_set_the_timing() {
    let ends = |medium: &str| {
        let mut air = cell(medium, "");
        (0..2).for_each(|_| air.send(micros(1000), NodeId(0), frame(Some(1))));
        Vec::from_iter(arrivals(&mut air).into_iter().map(|(_, at)| at - 1000))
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
