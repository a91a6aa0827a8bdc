//! What the medium's settings need in order to have an effect.

use emud_world::Ratio;

use super::groups::Group;
use super::{Branch, Survey};
use crate::{Access, Backend, Decibels, Medium, Propagation, PropagationModel};

/// What a group can set for the frames that its nodes send, propagation aside.
const OF_SENDERS: [&str; 6] = ["rate", "queue", "delay", "jitter", "loss", "burst"];
/// Protocols derive their timers from these, whatever carries the frames.
const OF_TIMERS: [&str; 3] = ["rate", "delay", "jitter"];
const LOSS: &str = "a `loss`, or a `propagation` model that fades";
const DISTANCE: &str = "nodes that meet by distance, and these have listed links only";

/// A group's own medium, over the scenario's.
#[derive(Clone, Copy)]
struct Sender<'a> {
    own: Branch<'a>,
    usual: Branch<'a>,
}

impl<'a> Sender<'a> {
    fn get(self, key: &str) -> Branch<'a> {
        Branch(self.own.get(key).0.or(self.usual.get(key).0))
    }

    fn propagation(self) -> Self {
        Self { own: self.own.get("propagation"), usual: self.usual.get("propagation") }
    }

    fn fades(self) -> bool {
        let model = self.propagation().get("model").value::<PropagationModel>();
        model.is_some_and(|model| model != PropagationModel::Disk)
    }

    fn loses(self) -> bool {
        self.fades() || is_loss(self.get("loss"))
    }

    fn is_shadowed(self) -> bool {
        self.propagation().get("shadowing").value().is_some_and(|Decibels(spread)| spread > 0.0)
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
fn may_move(root: Branch<'_>, groups: &[Group<'_>]) -> bool {
    !root.get("backend").is(Backend::Sim)
        || groups.iter().any(|group| group.has("mobility"))
        || root.get("events").items().any(|event| event.get("move").is_given())
}

pub(super) fn survey<'a>(root: Branch<'a>, groups: &[Group<'a>], survey: &mut Survey<'a>) {
    let medium = root.get("medium");
    survey.require(medium, "channel", medium.get("access").is(Access::Shared), "`access: shared`");
    let senders = groups.iter().map(|it| Sender { own: it.settings.get("medium"), usual: medium });
    let senders = Vec::from_iter(senders);
    reach(root, groups, &senders, survey);

    let has_other_loss = has_other_loss(root, groups);
    let mut heirs = senders.iter().filter(|sender| !sender.own.get("burst").is_given());
    let is_burst_used = has_other_loss || heirs.any(|sender| sender.loses());
    let any_loss = has_other_loss || senders.iter().any(|sender| sender.loses());
    for event in root.get("events").items() {
        survey.require(event.get("medium"), "burst", any_loss, LOSS);
    }

    let has_protocols = groups.iter().any(Group::has_protocols);
    let defaults = serde_json::json!(Medium::default());
    let written = serde_json::json!(medium.value::<Medium>());
    for key in OF_SENDERS {
        let is_timed = has_protocols && OF_TIMERS.contains(&key);
        let mut is_inherited = false;
        for (group, sender) in groups.iter().zip(&senders) {
            // Where the signal fades, the rate decides how far a card is heard too.
            let applies = group.is_emulated() || is_timed || (key == "rate" && sender.fades());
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
            survey.require(medium, key, is_met, "an emulated node that has none of its own");
        }
    }
}

/// The settings that decide how far a sender is heard.
fn reach<'a>(
    root: Branch<'a>,
    groups: &[Group<'a>],
    senders: &[Sender<'a>],
    survey: &mut Survey<'a>,
) {
    const SHADOWING: &str = "`shadowing`";
    const MOVEMENT: &str = "a node that moves";
    let may_move = may_move(root, groups);
    for (group, sender) in groups.iter().zip(senders) {
        for key in ["propagation", "range", "power"] {
            survey.require(sender.own, key, group.goes_by_distance(root), DISTANCE);
        }
        let propagation = sender.propagation().own;
        survey.require(propagation, "decorrelation", sender.is_shadowed(), SHADOWING);
        survey.require(propagation, "step", may_move, MOVEMENT);
    }
    let medium = root.get("medium");
    let propagation = medium.get("propagation");
    let usual = Propagation::default().spelt_out();
    let is_default = propagation.value().map(Propagation::spelt_out) == Some(usual);
    let is_met = is_default || groups.iter().any(|group| group.goes_by_distance(root));
    survey.require(medium, "propagation", is_met, DISTANCE);
    let is_shadowed = senders.iter().any(|sender| sender.is_shadowed());
    survey.require(propagation, "decorrelation", is_shadowed, SHADOWING);
    survey.require(propagation, "step", may_move, MOVEMENT);
}
