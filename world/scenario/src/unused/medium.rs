//! What the medium's settings need in order to have an effect.

use emud_world::Ratio;

use super::groups::Group;
use super::{Branch, Survey};
use crate::{Access, Backend, Decibels, Medium, Propagation, PropagationModel};

/// What a group can set for the frames that its nodes send, propagation aside.
const OF_SENDERS: [&str; 6] = ["rate", "queue", "delay", "jitter", "loss", "burst"];
/// Protocols derive their timers from these, whatever carries the frames.
const OF_TIMERS: [&str; 3] = ["rate", "delay", "jitter"];
const DEFAULT: &str = "default";
const LOSS: &str = "a `loss`, or a `propagation` model that fades";
const DISTANCE: &str = "nodes that meet by distance, and these have listed links only";

/// A group's own medium, over the scenario's.
#[derive(Clone, Copy)]
pub(super) struct Sender<'a> {
    pub(super) own: Branch<'a>,
    usual: Branch<'a>,
}

impl<'a> Sender<'a> {
    fn get(self, key: &str) -> Branch<'a> {
        Branch(self.own.get(key).0.or(self.usual.get(key).0))
    }

    fn propagation(self) -> Self {
        Self { own: self.own.get("propagation"), usual: self.usual.get("propagation") }
    }

    pub(super) fn model(self) -> PropagationModel {
        self.propagation().get("model").value().unwrap_or(PropagationModel::Disk)
    }

    pub(super) fn fades(self) -> bool {
        self.model() != PropagationModel::Disk
    }

    fn loses(self) -> bool {
        self.fades() || is_loss(self.get("loss"))
    }

    fn is_shadowed(self) -> bool {
        let spread = self.propagation().get("shadowing").value();
        self.model() == PropagationModel::Urban
            || spread.is_some_and(|Decibels(spread)| spread > 0.0)
    }
}

fn is_loss(loss: Branch<'_>) -> bool {
    loss.value().is_some_and(|Ratio(share)| share > 0.0)
}

/// Whether events or listed links bring a loss of their own, as a trace of links may.
fn has_other_loss(root: Branch<'_>, groups: &[Group<'_>]) -> bool {
    let has_loss = |map: Branch<'_>| is_loss(map.get("loss"));
    let mut edits = root.get("events").items().flat_map(|it| [it.get("medium"), it.get("link")]);
    let mut lists = groups.iter().map(|it| it.settings).chain([root]).map(|it| it.get("links"));
    edits.any(has_loss)
        || lists.any(|links| links.get("trace").is_given() || links.items().any(has_loss))
}

/// A live run's nodes can always be moved.
fn may_move(root: Branch<'_>, groups: &[&Group<'_>]) -> bool {
    !root.get("backend").value().is_some_and(Backend::keeps_virtual_time)
        || groups.iter().any(|group| group.has("mobility"))
        || root.get("events").items().any(|event| event.get("move").is_given())
}

pub(super) fn survey<'a>(root: Branch<'a>, groups: &[Group<'a>], survey: &mut Survey<'a>) {
    let mut any_loss = has_other_loss(root, groups);
    for (name, medium) in networks(root) {
        let members = Vec::from_iter(groups.iter().filter(|group| is_on(group, name)));
        let senders = Vec::from_iter(groups.iter().filter_map(|group| sender(group, name, medium)));
        any_loss |= senders.iter().any(|sender| sender.loses());
        if members.is_empty() && name != DEFAULT {
            survey.require_network(medium, false);
            continue;
        }
        survey.require_network(medium, true);
        let is_shared = medium.get("access").is(Access::Shared);
        survey.require(medium, "channel", is_shared, "`access: shared`");
        reach(root, (name, medium), &members, &senders, survey);
        sending(root, medium, (groups, &members), &senders, survey);
    }
    for event in root.get("events").items() {
        survey.require(event.get("medium"), "burst", any_loss, LOSS);
    }
}

/// Each network's name and settings.
pub(super) fn networks(root: Branch<'_>) -> impl Iterator<Item = (&str, Branch<'_>)> {
    [(DEFAULT, root.get("medium"))].into_iter().chain(root.get("networks").entries())
}

/// What a group sends with on a network that has the `usual` settings, if it is on that.
pub(super) fn sender<'a>(
    group: &Group<'a>,
    network: &str,
    usual: Branch<'a>,
) -> Option<Sender<'a>> {
    is_on(group, network).then(|| Sender { own: own_settings(group, network), usual })
}

fn is_on(group: &Group<'_>, network: &str) -> bool {
    let own = group.settings.get("networks");
    let mut listed = own.items().chain([own]).filter_map(|name| name.0?.text());
    match own.is_given() {
        true => own.get(network).0.is_some() || listed.any(|name| name == network),
        false => network == DEFAULT,
    }
}

/// What a group sets for its interfaces on a network.
fn own_settings<'a>(group: &Group<'a>, network: &str) -> Branch<'a> {
    let medium = group.settings.get("medium");
    match network == DEFAULT && medium.is_given() {
        true => medium,
        false => group.settings.get("networks").get(network),
    }
}

/// The settings of one network for the frames that its nodes send.
fn sending<'a>(
    root: Branch<'a>,
    medium: Branch<'a>,
    (groups, members): (&[Group<'a>], &[&Group<'a>]),
    senders: &[Sender<'a>],
    survey: &mut Survey<'a>,
) {
    let has_other_loss = has_other_loss(root, groups);
    let mut heirs = senders.iter().filter(|sender| !sender.own.get("burst").is_given());
    let is_burst_used = has_other_loss || heirs.any(|sender| sender.loses());
    let has_protocols = members.iter().any(|group| group.has_protocols());
    let defaults = serde_json::json!(Medium::default());
    let written = serde_json::json!(medium.value::<Medium>());
    for key in OF_SENDERS {
        let is_timed = has_protocols && OF_TIMERS.contains(&key);
        let mut is_inherited = false;
        for (group, sender) in members.iter().zip(senders) {
            let is_card = ["radio", "interface"].iter().any(|key| sender.own.get(key).is_given());
            let is_gateway = group.settings.get("gateway").is(true);
            let is_emulated =
                is_gateway || !is_card && (group.is_emulated() || group.has("networks"));
            // Where the signal fades, the rate decides how far a card is heard too.
            let applies = is_emulated || is_timed || (key == "rate" && sender.fades());
            is_inherited |= applies && !sender.own.get(key).is_given();
            if applies && key == "burst" {
                survey.require(sender.own, key, has_other_loss || sender.loses(), LOSS);
            } else {
                survey.require(sender.own, key, applies, "emulated nodes, and these are on cards");
            }
        }
        if is_inherited && key == "burst" {
            survey.require(medium, key, is_burst_used, LOSS);
        } else {
            let is_met = is_inherited || is_timed || written[key] == defaults[key];
            let need = match members.is_empty() {
                true => "a node on this network",
                false => "an emulated node that has none of its own",
            };
            survey.require(medium, key, is_met, need);
        }
    }
}

/// The settings that decide how far a sender is heard.
fn reach<'a>(
    root: Branch<'a>,
    (name, medium): (&str, Branch<'a>),
    groups: &[&Group<'a>],
    senders: &[Sender<'a>],
    survey: &mut Survey<'a>,
) {
    const SHADOWING: &str = "`shadowing`";
    const MOVEMENT: &str = "a node that moves";
    let may_move = may_move(root, groups);
    let is_wired = medium.get("wired").is(true);
    let need = if is_wired { "a wireless network" } else { DISTANCE };
    // A group's own links may be on another of its networks.
    let has_others = |group: &Group<'_>| name != DEFAULT || group.has("networks");
    let goes_by_distance = |group: &Group<'_>| {
        let is_placed = group.has("at") || group.has("mobility");
        !is_wired && (group.goes_by_distance(root) || is_placed && has_others(group))
    };
    for (group, sender) in groups.iter().zip(senders) {
        for key in ["propagation", "range", "power"] {
            survey.require(sender.own, key, goes_by_distance(group), need);
        }
        let propagation = sender.propagation().own;
        survey.require(propagation, "decorrelation", sender.is_shadowed(), SHADOWING);
        survey.require(propagation, "step", may_move, MOVEMENT);
    }
    let propagation = medium.get("propagation");
    let usual = Propagation::default().spelt_out();
    let is_default = propagation.value().map(Propagation::spelt_out) == Some(usual);
    let is_met = groups.iter().any(|group| goes_by_distance(group));
    survey.require(medium, "propagation", is_default || is_met, need);
    survey.require(medium, "range", is_met, need);
    survey.require(medium, "power", is_met, need);
    let is_shadowed = senders.iter().any(|sender| sender.is_shadowed());
    survey.require(propagation, "decorrelation", is_shadowed, SHADOWING);
    survey.require(propagation, "step", may_move, MOVEMENT);
}
