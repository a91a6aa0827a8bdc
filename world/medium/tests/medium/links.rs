//! What happens to frames under `access: links`.

use emud_medium::Medium;
use emud_world::InterfaceId;

use crate::rig::{self, arrivals, frame, millis};

/// Nodes 0 to 3. The first three hear each other, and 2 runs a program.
fn medium(more: &str) -> Medium {
    rig::medium(&format!(
        "nodes: {{a: {{}}, b: {{}}, c: {{command: x}}, far: {{at: [999, 0]}}}}\n{more}"
    ))
}

#[test]
fn a_broadcast_reaches_the_neighbours_after_its_airtime_and_the_delay() {
    let mut medium = medium("medium: {delay: 7ms}");
    medium.send(millis(10), InterfaceId(0), frame(None));
    assert_eq!(arrivals(&mut medium), [(1, 18_000), (2, 18_000)]);
    assert_eq!((medium.counts().sent, medium.counts().arrived), (1, 2));
}

#[test]
fn only_a_node_that_may_be_listening_overhears_a_unicast() {
    let mut medium = medium("");
    medium.send(millis(0), InterfaceId(0), frame(Some(1)));
    medium.send(millis(10), InterfaceId(0), frame(Some(2)));
    assert_eq!(arrivals(&mut medium), [(1, 3000), (2, 3000), (2, 13_000)]);
}

#[test]
fn a_queue_drains_at_the_rate_and_drops_what_it_cannot_hold() {
    let mut medium = medium("medium: {queue: 3, delay: 0ms}");
    (0..5).for_each(|_| medium.send(millis(0), InterfaceId(0), frame(Some(2))));
    medium.send(millis(1), InterfaceId(0), frame(Some(2)));
    medium.send(millis(1), InterfaceId(1), frame(Some(2)));
    assert_eq!(arrivals(&mut medium), [(2, 1000), (2, 2000), (2, 2000), (2, 3000), (2, 4000)]);
    assert_eq!(medium.counts().overflowed, 2);
}

#[test]
fn a_cut_spares_copies_in_flight_but_not_frames_in_the_queue() {
    let mut medium = medium("medium: {delay: 50ms}\nevents: [{at: 1.5ms, cut: [a, c]}]");
    (0..2).for_each(|_| medium.send(millis(0), InterfaceId(0), frame(Some(2))));
    assert_eq!(arrivals(&mut medium), [(2, 51_000)]);
    assert_eq!((medium.counts().sent, medium.counts().lost), (2, 0));
}

#[test]
fn each_link_loses_its_share_independently() {
    let mut medium = medium("medium: {loss: 30%}");
    (0..10_000).for_each(|step| medium.send(millis(step * 2), InterfaceId(0), frame(None)));
    let arrived = arrivals(&mut medium);
    let both = arrived.windows(2).filter(|pair| pair[0].1 == pair[1].1).count();
    // Four standard deviations round 0.7 × 20,000 and round 0.49 × 10,000.
    assert!((13_740..14_260).contains(&arrived.len()) && (4700..5100).contains(&both));
    assert_eq!(medium.counts().lost + medium.counts().arrived, 20_000);
}

#[test]
fn jitter_spreads_the_delay_evenly_to_both_sides() {
    let mut medium = medium("medium: {delay: 10ms, jitter: 4ms}");
    (0..4000).for_each(|step| medium.send(millis(step * 100), InterfaceId(0), frame(Some(2))));
    let mut quarters = [0; 4];
    for (_, micros) in arrivals(&mut medium) {
        quarters[(micros % 100_000 - 1000 - 6000) as usize / 2000] += 1;
    }
    assert!(quarters.iter().all(|count| (890..1110).contains(count)), "{quarters:?}");
}

#[test]
fn traffic_on_one_link_does_not_change_the_losses_of_another() {
    let losses = |disturbed: bool| {
        let mut medium = medium("medium: {loss: 50%}");
        for step in 0..200 {
            medium.send(millis(step * 10), InterfaceId(2), frame(Some(1)));
            if disturbed {
                medium.send(millis(step * 10), InterfaceId(2), frame(Some(0)));
            }
        }
        arrivals(&mut medium).into_iter().filter(|(node, _)| *node == 1).collect::<Vec<_>>()
    };
    assert_eq!(losses(false), losses(true));
}

#[test]
fn the_ledger_and_the_airtimes_account_for_every_frame() {
    let mut medium =
        medium("medium: {queue: 2}\nevents: [{at: 0s, link: {from: a, to: b, loss: 100%}}]");
    medium.count_per_link();
    (0..3).for_each(|_| medium.send(millis(0), InterfaceId(0), frame(None)));
    assert_eq!(arrivals(&mut medium), [(2, 3000), (2, 4000)]);
    let [to_b, to_c] = [1, 2].map(|to| medium.link_counts(InterfaceId(0), InterfaceId(to)));
    assert_eq!([to_b.carried, to_b.lost, to_b.overflowed], [0, 2, 1]);
    assert_eq!([to_c.carried, to_c.lost, to_c.overflowed], [2, 0, 1]);
    assert_eq!(medium.airtimes(), [2, 0, 0, 0].map(std::time::Duration::from_millis));
}

#[test]
fn the_scenarios_own_trace_gives_its_nodes_the_measured_loss_of_each_direction() {
    let text = "links: {trace: FILE}\nnodes: {west: {}, car: {count: 1}, idle: {}}";
    let rows = "start,end,sender,receiver,delivery,signal,count
0,2,west,car-0,0.75,-60,20\n0,4,car-0,west,0.5,-70,40\n2,3,west,car-0,1,-55,10\n";
    let scenario = crate::rig::scenario_with(text, "links.csv", rows);
    assert_eq!(scenario.end().seconds(), 4.0);
    let changes = crate::rig::plan_of(&scenario).changes;
    let losses =
        changes.iter().map(|it| (it.at.seconds(), it.from.0, it.quality.map(|it| it.loss.0)));
    let expected = [(0.0, 0, Some(0.25)), (0.0, 1, Some(0.5)), (2.0, 0, Some(0.0)), (3.0, 0, None)];
    assert_eq!(Vec::from_iter(losses)[..4], expected);
}
