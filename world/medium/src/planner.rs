//! Works a run's links out in order of time, as far as it is asked to.

mod moving;
mod pairs;

use std::sync::Arc;
use std::time::Duration;

use emud_mobility::proximity::{MAX_PAIRS, pair};
use emud_scenario::{Action, Interface, Scenario, Sending};
use emud_world::{Fault, InterfaceId, NodeId, Time};

use self::pairs::{Inputs, InterfacePair, Pairs};
use crate::listed::ListedLinks;
use crate::ranges::Ranges;
use crate::senders::Scope;
use crate::{Change, Conditions, LinkQuality, RateChange};

const INSTANT: Duration = Duration::from_nanos(1);

/// The links follow from the scenario and from the events with their times. They do not depend on
/// how the way there is cut into calls, and the planner knows no event before its time.
pub struct Planner {
    conditions: Conditions,
    ranges: Ranges,
    listed: ListedLinks,
    pairs: Pairs,
    /// The first instant that has yet to be worked out.
    next: Time,
    /// What the events at that instant have left to do once all of them have been applied.
    unsettled: Option<Unsettled>,
    /// How often the losses of moving pairs are worked out, if any depend on the distance.
    sampling: Option<Duration>,
}

#[derive(Default)]
struct Unsettled {
    pairs: Vec<InterfacePair>,
    has_new_horizons: bool,
    /// The nodes that have been added or removed.
    presences: Vec<NodeId>,
}

impl Planner {
    /// Before time 0.
    pub fn new(scenario: Arc<Scenario>) -> Self {
        Self::within(scenario, Scope::All)
    }

    pub(crate) fn within(scenario: Arc<Scenario>, scope: Scope) -> Self {
        let conditions = Conditions::within(scenario.clone(), scope);
        // No search by distance finds these.
        let mut standing = Vec::new();
        let on_cards = scenario.interfaces.iter().filter(|it| it.attachment.is_on_cards());
        let on_cards = Vec::from_iter(on_cards);
        for a in on_cards.iter().filter(|card| scenario.is_physical(card.node)) {
            let others = on_cards.iter().filter(|b| b.id != a.id && b.network == a.network);
            standing.extend(others.map(|b| pair(a.id, b.id)));
        }
        for switch in scenario.networks.iter().filter(|network| network.medium.wired) {
            let ports = scenario.interfaces.iter().filter(|it| it.network == switch.id);
            let ports = Vec::from_iter(ports.map(|port| port.id));
            for (index, &a) in ports.iter().enumerate() {
                standing.extend(ports[index + 1..].iter().map(|&b| (a, b)));
            }
        }
        let unsettled =
            Unsettled { pairs: standing, has_new_horizons: true, presences: Vec::new() };
        Self {
            ranges: Ranges::default(),
            listed: ListedLinks::new(&scenario),
            pairs: Pairs::new(conditions.senders.len()),
            next: Time::ZERO,
            unsettled: Some(unsettled),
            sampling: sampling(&conditions),
            conditions,
        }
    }

    /// Takes in the nodes that live events have made known. Returns whether there were any.
    pub fn admit(&mut self) -> bool {
        let has_grown = self.conditions.admit();
        if has_grown {
            self.pairs.admit(self.conditions.senders.len());
            self.sampling = self.sampling.into_iter().chain(sampling(&self.conditions)).min();
        }
        has_grown
    }

    /// As they are at the last time that has been worked out.
    pub fn conditions(&mut self) -> &mut Conditions {
        &mut self.conditions
    }

    /// The links that are up at that time, by sender and receiver, faint ones aside. One between real
    /// cards has no quality of ours.
    pub fn links(&self) -> impl Iterator<Item = (InterfaceId, InterfaceId, Option<LinkQuality>)> {
        self.pairs.links()
    }

    /// One of those, if it is up.
    pub fn link(&self, from: InterfaceId, to: InterfaceId) -> Option<Option<LinkQuality>> {
        self.pairs.link(from, to)
    }

    /// The signal that a trace has measured on a link which is up, in dBm.
    pub fn listed_signal(&self, from: InterfaceId, to: InterfaceId) -> Option<f64> {
        let scenario = &self.conditions.scenario;
        let [from, to] = [from, to].map(|end| scenario.interface(end));
        self.listed.settings(scenario, from.node, to.node, from.network)?.signal
    }

    /// The first instant that has yet to be worked out. No event can come before it.
    pub fn horizon(&self) -> Time {
        self.next
    }

    /// Without further events, nothing changes before this time.
    pub fn next_due(&self) -> Time {
        if self.unsettled.is_some() {
            return self.next;
        }
        self.ranges.next_due().min(self.listed.next_due()).min(self.next_sample())
    }

    fn next_sample(&self) -> Time {
        match self.sampling.filter(|_| self.pairs.any_move()) {
            Some(step) => {
                let step = (step.as_nanos() as u64).max(1);
                Time::from_nanos(self.next.nanos().max(1).div_ceil(step).saturating_mul(step))
            }
            None => Time::NEVER,
        }
    }

    /// Works out all that is due up to and including `until`. The horizon moves just past the last.
    pub fn advance(&mut self, until: Time) {
        while let due = self.next_due()
            && due <= until
            && due < Time::NEVER
        {
            self.settle(due);
        }
    }

    /// Applies an event at a time that is not before the horizon.
    pub fn apply(&mut self, at: Time, action: &Action) {
        if at > self.next {
            self.advance(at - INSTANT);
            self.next = at;
        }
        self.admit();
        self.conditions.apply(at, action);
        let unsettled = self.unsettled.get_or_insert_default();
        let of_nodes = |nodes: Option<&[NodeId]>| {
            self.pairs.involving(&self.conditions.interfaces_of_all(nodes))
        };
        let at_once = match *action {
            Action::Ask { .. } | Action::Run(..) => return,
            Action::Cut(a, b, _) | Action::Restore(a, b, _) => {
                self.conditions.pairs_between(a, b).filter(|it| self.pairs.contains(*it)).collect()
            }
            Action::Link(a, b, _) => {
                [pair(a, b)].into_iter().filter(|it| self.pairs.contains(*it)).collect()
            }
            Action::Partition(_) | Action::Heal => of_nodes(None),
            Action::Kill(node)
            | Action::Pause(node)
            | Action::Leave(node)
            | Action::Start(node)
            | Action::Resume(node)
            | Action::Arrive(node) => of_nodes(Some(&[node])),
            Action::Remove(node) => {
                unsettled.presences.push(node);
                of_nodes(Some(&[node]))
            }
            Action::Add(node, place) => {
                unsettled.presences.push(node);
                unsettled.has_new_horizons = true;
                unsettled.pairs.extend(self.pairs.involving(&self.conditions.moved_by(node)));
                if place.is_some_and(|place| place.height.is_some()) {
                    self.conditions.senders.allow_for_heights();
                }
                for own in self.conditions.scenario.interfaces_of(node) {
                    unsettled.pairs.extend(other_ports(&self.conditions, own));
                    // Earlier events may have set it before any backend knew of this node.
                    if *self.conditions.sending(own.id) != own.sending {
                        self.pairs.changes.push(rate_change(&self.conditions, own.id, at));
                    }
                }
                return;
            }
            // These two wait for the instant's other events: nodes that jump together stay linked.
            Action::Move(node, place, _) => {
                unsettled.pairs.extend(self.pairs.involving(&self.conditions.moved_by(node)));
                if place.height.is_some() && self.conditions.senders.allow_for_heights() {
                    unsettled.has_new_horizons = true;
                }
                return self.ranges.redirect(&mut self.conditions, node, at);
            }
            Action::Medium(ref senders, edit) => {
                let interfaces = self.conditions.interfaces_among(senders);
                unsettled.pairs.extend(self.pairs.involving(&interfaces));
                unsettled.has_new_horizons = true;
                for interface in interfaces.into_iter().filter(|_| edit.rate.is_some()) {
                    self.pairs.changes.push(rate_change(&self.conditions, interface, at));
                }
                return;
            }
        };
        self.review(at, at_once);
    }

    /// Takes the changes that have been worked out, in order of time.
    pub fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.pairs.changes)
    }

    /// Gives up the waypoints that are needed only for times before this one, or the horizon.
    pub fn forget_before(&mut self, time: Time) {
        for track in &mut self.conditions.tracks {
            track.forget_before(time.min(self.next - INSTANT));
        }
    }

    /// How many pairs it has looked at so far, as a measure of its work.
    pub fn work(&self) -> u64 {
        self.ranges.examined() + self.pairs.reviewed
    }

    /// Fails once too many nodes have been near each other, since the links are wrong from then on.
    pub fn check(&self) -> Result<(), Fault> {
        let groups = &self.conditions.scenario.groups;
        match groups.iter().max_by_key(|group| group.members.len()) {
            Some(largest) if self.ranges.is_overloaded() => Err(largest
                .name
                .fault(format!("more than {MAX_PAIRS} pairs of nodes are near each other at once"))
                .help("use fewer nodes, spread them out, or shorten the range")),
            _ => Ok(()),
        }
    }

    /// Works one instant out. What befalls a pair in it is one change, so a link that only gets
    /// new settings stays up.
    fn settle(&mut self, now: Time) {
        let is_sample = self.next_sample() == now;
        let Unsettled { mut pairs, has_new_horizons, presences } =
            self.unsettled.take().unwrap_or_default();
        if has_new_horizons {
            let restarted = self.ranges.update(&mut self.conditions, now);
            pairs
                .extend(self.pairs.involving(&self.conditions.interfaces_of_all(Some(&restarted))));
        }
        for node in presences {
            self.ranges.follow_presence(&mut self.conditions, node, now);
        }
        while let Some((a, b)) = self.listed.poll(&self.conditions.scenario, now) {
            pairs.extend(self.conditions.pairs_between(a, b));
        }
        while let Some(crossing) = self.ranges.poll(&mut self.conditions, now) {
            pairs.extend(self.conditions.pairs_between(crossing.pair.0, crossing.pair.1));
        }
        if is_sample {
            let Self { conditions, ranges, listed, .. } = self;
            self.pairs.sample(&mut Inputs { conditions, ranges, listed }, now);
        }
        self.review(now, pairs);
        self.next = now + INSTANT;
    }

    fn review(&mut self, at: Time, mut pairs: Vec<InterfacePair>) {
        // Jammers come first, so that no link comes up for an instant before their noise is known.
        let is_plain = |end| self.conditions.scenario.interface(end).jammer.is_none();
        pairs.sort_by_cached_key(|&(a, b)| (is_plain(a) && is_plain(b), a, b));
        pairs.dedup();
        let Self { conditions, ranges, listed, .. } = self;
        let mut inputs = Inputs { conditions, ranges, listed };
        for pair in pairs {
            self.pairs.review(&mut inputs, at, pair);
        }
        let mut jammed = std::mem::take(&mut self.pairs.jammed);
        jammed.sort_unstable();
        jammed.dedup();
        for pair in self.pairs.involving(&jammed) {
            self.pairs.review(&mut inputs, at, pair);
        }
    }
}

fn sampling(conditions: &Conditions) -> Option<Duration> {
    conditions.senders.all().filter_map(|sender| Some(sender.budget.as_ref()?.step)).min()
}

fn rate_change(conditions: &Conditions, interface: InterfaceId, at: Time) -> Change {
    let sending = conditions.sending(interface);
    let Sending { rate, adapts, .. } = *sending;
    Change::Rate(RateChange { at, interface, rate, adapts, queue: sending.queue_at(rate) })
}

/// The pairs that an interface makes with the others on its switch, if it is on one.
fn other_ports(conditions: &Conditions, own: &Interface) -> Vec<InterfacePair> {
    if !conditions.scenario.network_of(own.id).medium.wired {
        return Vec::new();
    }
    let others = conditions.interfaces().filter(|it| it.network == own.network && it.id != own.id);
    others.map(|other| pair(own.id, other.id)).collect()
}
