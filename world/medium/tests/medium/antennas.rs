//! The gains of antennas, and the noise of jammers.

use emud_medium::LinkChange;
use emud_world::InterfaceId;

use crate::rig::{self, arrivals, assert_near, frame, millis, plan, reception, refusal, scenario};

const FREE: &str = "medium: {propagation: {model: free_space}}";

fn gain(antenna: &str, towards: &str) -> f64 {
    let text = format!(
        "{FREE}\nnodes: {{a: {{at: [0, 0, 0], antenna: {{{antenna}}}}}, b: {{at: {towards}}}}}"
    );
    reception(&scenario(&text), 1, 0.0).parts.gains[0].unwrap()
}

#[test]
fn each_pattern_has_its_gain_in_each_direction() {
    let sector = "gain: 12dBi, beamwidth: 90, direction: 90";
    let table = "pattern: [[0, 10dBi], [90, 0dBi], [180, -20dBi], [270, 0dBi]], direction: 180";
    let cases = [
        ("gain: 5dBi", "[3, -4, 9]", 5.0),
        ("pattern: dipole", "[100, 0, 0]", 2.15),
        // 20 log(cos(π/2 sin 45°) / cos 45°) is −4.04 dB.
        ("pattern: dipole", "[100, 0, 100]", -1.89),
        (sector, "[100, 0, 0]", 12.0),
        (sector, "[100, 100, 0]", 9.0),
        (sector, "[100, 0, 100]", 9.0),
        (sector, "[-100, 0, 0]", -8.0),
        ("gain: 12dBi, beamwidth: 10, tilt: 45", "[0, 100, 100]", 12.0),
        (table, "[0, -100, 0]", 10.0),
        (table, "[100, -100, 0]", 5.0),
        (table, "[0, 100, 0]", -20.0),
    ];
    for (antenna, towards, expected) in cases {
        assert_near(gain(antenna, towards), expected, 0.005);
    }
}

#[test]
fn an_antenna_turns_with_its_node_or_after_another_and_counts_both_ways() {
    let moving = "mobility: {waypoints: [[100, 0], [100, 100], [100, 0]], speed: 10m/s}";
    let text = format!(
        "{FREE}\nnodes:\n  a: {{antenna: {{gain: 20dBi, beamwidth: 5, direction: b}}}}
  b: {{{moving}, antenna: {{gain: 6dBi, beamwidth: 90, direction: ahead}}}}"
    );
    let pair = scenario(&text);
    let [leaving, returning] = [9.999, 10.001].map(|seconds| reception(&pair, 1, seconds));
    assert_eq!(leaving.parts.gains, [Some(20.0), Some(-14.0)]);
    assert_near(returning.signal, 15.0 + 20.0 + 3.0 - 83.105, 0.01);
}

#[test]
fn a_gain_makes_a_link_beyond_the_range_in_both_directions() {
    let links = |antenna: &str| {
        let medium = "medium: {propagation: {model: free_space, range: 100m}}";
        plan(&format!("{medium}\nnodes: {{a: {{antenna: {{{antenna}}}}}, b: {{at: [500, 0]}}}}"))
            .changes
            .len()
    };
    assert_eq!(["gain: 20dBi, direction: 90", "gain: 20dBi, direction: 270"].map(links), [2, 0]);
}

/// `a` sends to `b`, which has a jammer beside it that `a` is far from.
fn jammed(access: &str, jammer: &str, events: &str) -> String {
    format!(
        "duration: 100s\nmedium: {{access: {access}, rate: 11Mbit, propagation: {{model: log_distance, range: 200m}}}}
nodes: {{a: {{}}, b: {{at: [100, 0]}}, j: {{at: [110, 0], jammer: {{{jammer}}}}}}}\nevents: [{events}]"
    )
}

#[test]
fn a_jammer_takes_its_share_of_the_time_under_either_access() {
    for access in ["links", "shared"] {
        for (jammer, share) in
            [("power: 0dBm", 0.0), ("power: 0dBm, duty: 30%", 0.7), ("power: -50dBm", 1.0)]
        {
            let mut medium = rig::medium(&jammed(access, jammer, ""));
            (0..2000)
                .for_each(|count| medium.send(millis(47 * count), InterfaceId(0), frame(None)));
            let arrivals = arrivals(&mut medium);
            assert!(arrivals.iter().all(|(to, _)| *to == 1));
            assert_near(arrivals.len() as f64 / 2000.0, share, 0.04);
        }
    }
}

#[test]
fn a_jammers_noise_goes_with_it_and_stops_with_it() {
    let events = "{at: 10s, move: {node: j, to: [9000, 0]}}, {at: 20s, move: {node: j, to: [110, 0]}}, {at: 30s, kill: j}";
    let changes = plan(&jammed("links", "power: 0dBm", events)).changes;
    let is_ours = |change: &&LinkChange| (change.from.0, change.to.0) == (0, 1);
    let ours = changes
        .iter()
        .filter(is_ours)
        .map(|change| (change.at.seconds(), change.quality.is_some()));
    assert_eq!(Vec::from_iter(ours), [(10.0, true), (20.0, false), (30.0, true)]);
}

#[test]
fn antennas_and_jammers_need_a_signal_and_settings_that_fit() {
    let cases = [
        ("", "antenna: {gain: 3dBi}", "a signal"),
        ("", "jammer: {}", "a signal"),
        (FREE, "antenna: {pattern: dipole, beamwidth: 30}", "`beamwidth` means nothing"),
        (FREE, "antenna: {direction: nobody}", "nobody"),
        (FREE, "jammer: {pulse: 1ms}", "needs a `duty`"),
    ];
    for (medium, settings, cause) in cases {
        let message = refusal(&format!("{medium}\nnodes: {{a: {{{settings}}}}}"));
        assert!(message.contains(cause), "{settings}: {message}");
    }
}
