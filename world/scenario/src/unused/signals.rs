//! The settings that need a signal's strength, which a disk does not have.

use super::groups::Group;
use super::medium::{networks, sender};
use super::{Branch, Survey};
use crate::{PropagationModel, Timing};

const SIGNAL: &str = "a `propagation` model with a signal, such as `log_distance`";
const OF_RECEIVERS: [&str; 4] = ["sensitivity", "carrier_sense", "energy_detect", "capture"];
const OF_HT: [&str; 4] = ["width", "streams", "guard", "aggregation"];

pub(super) fn survey<'a>(root: Branch<'a>, groups: &[Group<'a>], survey: &mut Survey<'a>) {
    let has_buildings = root.get("buildings").is_given() && !root.get("buildings").is(false);
    let mut has_signal = false;
    for (name, medium) in networks(root) {
        let senders = Vec::from_iter(groups.iter().filter_map(|group| sender(group, name, medium)));
        let fades = senders.iter().any(|sender| sender.fades());
        has_signal |= fades;
        for settings in senders.iter().map(|sender| sender.own).chain([medium]) {
            survey.require(settings.get("propagation"), "walls", has_buildings, "`buildings`");
        }
        for sender in &senders {
            survey.require(sender.own, "antenna", sender.model() != PropagationModel::Disk, SIGNAL);
        }
        let channel = medium.get("channel");
        for key in OF_RECEIVERS {
            survey.require(channel, key, fades, SIGNAL);
        }
        let is_ht = channel.get("timing").value().is_none_or(|it: Timing| it == Timing::Ht);
        for key in OF_HT {
            survey.require(channel, key, is_ht, "`timing: ht`");
        }
    }
    survey.require(root, "buildings", has_signal || !has_buildings, SIGNAL);
    for group in groups {
        let mut own = networks(root).filter_map(|(name, medium)| sender(group, name, medium));
        survey.require(group.settings, "antenna", own.any(|sender| sender.fades()), SIGNAL);
    }
}
