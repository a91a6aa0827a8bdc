//! Reception by the signal. The figures of ns-3 3.37 are those that `scripts/channel` prints.

use std::sync::Arc;

use emud_medium::contacts;
use emud_world::{InterfaceId, Time};

use crate::rig::{arrivals, assert_near, assert_within, frame, medium, micros, plan_of, scenario};
use crate::trials::Trial;

#[test]
fn each_modulation_reaches_as_far_as_in_ns3() {
    let cases = [
        ("dsss", 1.0, false, 288.2),
        ("dsss", 2.0, false, 205.8),
        ("dsss", 5.5, false, 165.6),
        ("dsss", 11.0, true, 115.9),
        ("ofdm", 6.0, false, 125.5),
        ("ofdm", 18.0, true, 72.1),
        ("ofdm", 24.0, false, 65.3),
        ("ofdm", 48.0, false, 36.8),
    ];
    for (timing, rate, fades, metres) in cases {
        let trial = Trial::distances(timing, rate, fades);
        assert_within(trial.reach(&trial.run(), 0.5), metres, 0.1);
    }
}

#[test]
fn a_near_sender_drowns_a_far_one() {
    let megabits = |far: f64| {
        let trial = Trial { seconds: 10.0, ..Trial::near_and_far(far) };
        let outcome = trial.run();
        [1, 2].map(|from| trial.megabits(outcome.frames(from, 0)))
    };
    let [near, far] = megabits(35.0);
    assert_within(near, 5.34, 0.1);
    assert_within(far, 4.04, 0.1);
    // Now they are hidden from each other too.
    let [near, far] = megabits(45.0);
    assert_within(near, 8.55, 0.1);
    assert!(far < 0.1, "{far}");
}

#[test]
fn two_interferers_ruin_what_one_leaves_whole() {
    let share = |count| Trial::interferers(count, 25.0).run().frames(1, 0) / 5000.0;
    assert_near(share(1), 0.983, 0.02);
    assert_near(share(2), 0.001, 0.02);
}

#[test]
fn a_jammer_takes_as_many_frames_as_in_ns3() {
    for (power, share) in [(10.0, 0.942), (20.0, 0.656), (33.0, 0.320)] {
        assert_within(Trial::jammed(power).run().all_frames() / (300.0 * 80.0), share, 0.1);
    }
}

#[test]
fn a_flood_takes_as_long_as_in_ns3() {
    let outcome = Trial { seconds: 30.0, ..Trial::flood("dsss", 11.0) }.run();
    let delay: f64 = outcome.0.values().map(|arrivals| arrivals.delay).sum();
    assert_within(1e3 * delay / outcome.all_frames(), 69.2, 0.1);
}

/// `b` and `c` broadcast, the second 500 µs later. Who receives, and at which microsecond.
fn overlap(channel: &str, b: f64, c: f64) -> Vec<(u32, u64)> {
    let mut medium = medium(&format!(
        "medium: {{access: shared, delay: 0ms, channel: {{{channel}}}, propagation: {{model: log_distance}}}}
nodes: {{a: {{}}, b: {{at: [{b}, 0]}}, c: {{at: [{c}, 0]}}}}"
    ));
    medium.send(micros(1000), InterfaceId(1), frame(None));
    medium.send(micros(1500), InterfaceId(2), frame(None));
    arrivals(&mut medium)
}

/// Of the rig's broadcast: the preamble, and 272 bytes at 1 Mbit/s.
const AIRTIME: u64 = 192 + 272 * 8;

#[test]
fn a_much_stronger_frame_takes_the_receiver_from_an_earlier_one() {
    // `c` is 18 dB stronger at `a`, and with this threshold does not sense `b`.
    let deaf = "sensitivity: -90dBm";
    assert_eq!(overlap(deaf, -130.0, 32.0), [(0, 1500 + AIRTIME)]);
    assert_eq!(overlap(&format!("{deaf}, capture: 200dB"), -130.0, 32.0), []);
}

#[test]
fn a_sender_defers_to_one_that_it_cannot_decode() {
    // They are 320 m apart, where the signal is −100 dBm and 1 Mbit/s needs −98 dBm.
    let heard = overlap("", -160.0, 160.0);
    assert_eq!(heard[0], (0, 1000 + AIRTIME));
    assert_eq!(heard.len(), 2, "{heard:?}");
    assert!(heard[1].0 == 0 && heard[1].1 > 1000 + 2 * AIRTIME, "{heard:?}");
    // At 380 m it is −102.5 dBm.
    let hidden = overlap("", -190.0, 190.0);
    assert!(hidden.iter().all(|(_, time)| *time <= 1500 + AIRTIME), "{hidden:?}");
}

#[test]
fn a_long_frame_is_lost_where_a_short_one_gets_through() {
    let share = |bytes: usize| {
        let mut medium = medium(
            "medium: {access: shared, rate: 1Mbit, propagation: {model: log_distance, range: 100m}}
nodes: {a: {}, b: {at: [100, 0]}}",
        );
        let mut count = 0;
        for turn in 0..2000 {
            let frame = std::iter::repeat_n(0xff, bytes - 22).collect();
            medium.send(micros(10_000 * turn), InterfaceId(0), frame);
            count += arrivals(&mut medium).len();
        }
        count as f64 / 2000.0
    };
    // The range is for 1,000 bytes on the air, and each bit takes the same risk.
    assert_near(share(1000), 0.5, 0.04);
    assert_near(share(100), 0.5_f64.powf(0.1), 0.03);
}

#[test]
fn a_far_interferer_is_followed_closely_and_is_not_late_to_become_a_link() {
    let approach = scenario(
        "duration: 50s\nmedium: {access: shared, rate: 11Mbit, propagation: {model: log_distance, range: 100m}}
nodes: {a: {}, b: {mobility: {waypoints: [[0s, 510, 0], [50s, 10, 0]]}}}",
    );
    let plan = plan_of(&approach);
    let changes = Vec::from_iter(plan.changes.iter().filter(|change| change.from.0 == 0));
    let level = |place: usize| f64::from(changes[place].quality.unwrap().signal.unwrap().level);
    let faint = changes.iter().take_while(|it| it.quality.unwrap().is_faint()).count();
    assert!(faint > 10 && changes[0].at.seconds() < 25.0, "{changes:?}");
    // 3% of the distance, and what one step adds.
    let steepest = (1..faint).map(|place| level(place) - level(place - 1)).fold(0.0, f64::max);
    assert!(steepest < 0.7, "{steepest}");
    let exact = contacts(&Arc::new(approach), Time::from_seconds(50.0)).unwrap();
    assert_near((plan.contacts[0].from - exact[0].from).as_secs_f64(), 0.125, 0.125);
}
