//! What a group has to be for its settings to have an effect.

use emud_world::Period;

use super::{Branch, Survey};
use crate::document::Host;
use crate::{Backend, Neighbours};

/// A group as it is written.
pub(super) struct Group<'a> {
    name: &'a str,
    pub(super) settings: Branch<'a>,
}

impl<'a> Group<'a> {
    pub(super) fn all(root: Branch<'a>) -> Vec<Self> {
        let declared = root.get("nodes").entries().map(|(name, settings)| Self { name, settings });
        let added = root.get("events").items().map(|event| event.get("add"));
        let own = added.filter(|settings| !settings.get("group").is_given());
        let own = own
            .filter_map(|settings| Some(Self { name: settings.get("node").0?.text()?, settings }));
        declared.chain(own).collect()
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.settings.get(key).is_given()
    }

    /// An image has a program of its own.
    pub(super) fn has_program(&self) -> bool {
        self.has("command") || self.has("image")
    }

    pub(super) fn has_protocols(&self) -> bool {
        self.settings.get("protocols").entries().next().is_some()
    }

    fn is_external(&self) -> bool {
        self.settings.get("host").is(Host::External)
    }

    pub(super) fn may_have_radio(&self) -> bool {
        self.has("radio") || (self.is_external() && !self.has("interface"))
    }

    /// Whether the emulated medium carries what its nodes send.
    pub(super) fn is_emulated(&self) -> bool {
        let has_work = self.has_program() || self.has_protocols();
        let is_on_wire = self.has("interface") && has_work && !self.is_external();
        self.settings.get("gateway").is(true) || !(self.may_have_radio() || is_on_wire)
    }

    pub(super) fn goes_by_distance(&self, root: Branch<'_>) -> bool {
        let is_placed = self.has("at") || self.has("mobility");
        !self.has("links") && (is_placed || !root.get("links").is_given())
    }

    /// Whether a `run` event may name it or one of its nodes.
    fn is_run_in(&self, root: Branch<'_>) -> bool {
        let runs = root.get("events").items().filter(|event| event.get("run").is_given());
        let mut nodes = runs.filter_map(|event| event.get("node").0?.text());
        nodes.any(|node| node.starts_with(self.name))
    }
}

pub(super) fn survey<'a>(root: Branch<'a>, groups: &[Group<'a>], survey: &mut Survey<'a>) {
    let is_simulated = root.get("backend").is(Backend::Sim);
    for group in groups {
        for key in ["may_fail", "directory"] {
            survey.require(group.settings, key, group.has_program(), "a `command`");
        }
        for key in ["volumes", "entrypoint"] {
            survey.require(group.settings, key, group.has("image"), "an `image`");
        }
        let need = "a node without an `image`; with one, every folder is the node's own";
        if group.has("image") {
            survey.require(group.settings, "private", false, need);
        }
        // In real time, `emud exec` can start a program in any node.
        let may_run = !is_simulated || group.has_program() || group.is_run_in(root);
        let private = (!group.has("image")).then_some("private");
        for key in ["environment", "files"].into_iter().chain(private) {
            survey.require(group.settings, key, may_run, "a program, and `sim` runs none");
        }
        waypoints(group.settings.get("mobility"), survey);
    }
    let is_ordinary =
        |group: &Group<'_>| group.has_program() || !(is_simulated || group.has_protocols());
    let is_met = root.get("ipv6").is(false) || groups.iter().any(is_ordinary);
    survey.require(
        root,
        "ipv6",
        is_met,
        "a node with a `command`; protocols and `traffic` use IPv4",
    );
    let is_met = root.get("neighbours").is(Neighbours::Auto) || groups.iter().any(is_ordinary);
    survey.require(root, "neighbours", is_met, "a node with a `command`; protocols use no ARP");
}

fn waypoints<'a>(mobility: Branch<'a>, survey: &mut Survey<'a>) {
    let waypoints = mobility.get("waypoints");
    if !waypoints.is_given() {
        return;
    }
    let loops = mobility.get("loop").is(true);
    // The first is reached at time 0, unless a loop comes back to it.
    let mut travelled_to = waypoints.items().skip(usize::from(!loops));
    let is_met = travelled_to.any(|waypoint| !has_time(waypoint));
    survey.require(mobility, "speed", is_met, "a waypoint to go to that has no time");
    let is_met = !loops || waypoints.items().count() > 1;
    survey.require(mobility, "loop", is_met, "more than one waypoint");
}

/// Three numbers that begin with a bare 0 are taken for a place.
fn has_time(waypoint: Branch<'_>) -> bool {
    let first = waypoint.items().next().and_then(Branch::value::<Period>);
    let is_later = first.is_some_and(|time| !time.0.is_zero());
    is_later || waypoint.items().count() == 4 || waypoint.get("time").is_given()
}
