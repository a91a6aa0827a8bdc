//! Losses that come in runs.

use emud_world::InterfaceId;

use crate::rig::{arrivals_by, assert_near, frame, medium, millis};

const FRAMES: u64 = 100_000;

/// The share of a link's receptions that is lost, and how many are in a row on average.
fn losses(settings: &str, events: &str) -> (f64, f64) {
    let mut medium = medium(&format!(
        "duration: 1000s\nnodes: {{a: {{}}, b: {{}}}}\nmedium: {{{settings}}}\nevents: [{events}]"
    ));
    let mut is_lost = Vec::new();
    for step in 0..FRAMES {
        medium.send(millis(10 * step), InterfaceId(0), frame(None));
        is_lost.push(arrivals_by(&mut medium, millis(10 * step + 9)).is_empty());
    }
    let runs = Vec::from_iter(is_lost.chunk_by(bool::eq).filter(|run| run[0]).map(<[_]>::len));
    let lost = runs.iter().sum::<usize>() as f64;
    assert_eq!(lost, medium.counts().lost as f64);
    (lost / FRAMES as f64, lost / runs.len() as f64)
}

#[test]
fn bursts_have_the_set_loss_and_length_under_either_access() {
    for access in ["links", "shared"] {
        let (loss, length) = losses(&format!("access: {access}, loss: 20%, burst: 5"), "");
        assert_near(loss, 0.2, 0.015);
        assert_near(length, 5.0, 0.3);
    }
}

#[test]
fn independent_losses_run_only_as_chance_has_it() {
    let (loss, length) = losses("loss: 20%", "");
    assert_near(loss, 0.2, 0.005);
    assert_near(length, 1.0 / 0.8, 0.02);
}

#[test]
fn a_loss_too_high_for_its_bursts_is_kept_and_lengthens_them() {
    let (loss, length) = losses("loss: 90%, burst: 2", "");
    assert_near(loss, 0.9, 0.005);
    assert_near(length, 9.0, 0.35);
}

#[test]
fn a_burst_goes_on_through_a_change_of_its_link() {
    let change = |step| format!("{{at: {}s, medium: {{delay: {}ms}}}}", step, 1 + step % 2);
    let changes = Vec::from_iter((1..1000).map(change)).join(", ");
    // A fresh start every hundred receptions would bring the length down to about 100.
    let (_, length) = losses("loss: 50%, burst: 200", &changes);
    assert_near(length, 200.0, 50.0);
}
