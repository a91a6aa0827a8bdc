//! Who hears whom in the harness: a disk and the listed links, looked at every so often.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use emud_scenario::{Action, Scenario};
use emud_world::{Contact, NodeId, Point, Time};

const STEP: Duration = Duration::from_millis(250);

/// The scenario's contacts, to the nearest step, in order of beginning.
pub(super) fn contacts(scenario: &Scenario) -> Vec<Contact> {
    let range = scenario.medium.propagation.radius().0;
    let moves: Vec<bool> = scenario.nodes.iter().map(|node| !node.trajectory.is_fixed()).collect();
    let mut points: Vec<Point> =
        scenario.nodes.iter().map(|node| node.trajectory.position(Time::ZERO)).collect();
    let (mut cut, mut killed, mut lasting) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    killed.extend(
        scenario.nodes.iter().filter(|node| !node.presence.holds(Time::ZERO)).map(|node| node.id),
    );
    let (mut open, mut contacts) = (BTreeMap::new(), Vec::<Contact>::new());
    let mut events = scenario.events.iter().peekable();
    let mut now = Time::ZERO;
    while now < scenario.end() {
        while let Some(event) = events.next_if(|event| event.at <= now) {
            match event.action {
                Action::Cut(a, b) => cut.insert((a.min(b), a.max(b))),
                Action::Restore(a, b) => cut.remove(&(a.min(b), a.max(b))),
                Action::Kill(node) | Action::Leave(node) => killed.insert(node),
                Action::Start(node) | Action::Arrive(node) => killed.remove(&node),
                Action::Ask { .. } | Action::Link(..) | Action::Move(..) => false,
                ref other => panic!("the harness has no {other:?}; the sim backend has"),
            };
        }
        for node in scenario.nodes.iter().filter(|node| moves[node.id.index()]) {
            points[node.id.index()] = node.trajectory.position(now);
        }
        let mut near = lasting.clone();
        for a in (0..points.len()).filter(|&a| moves[a] || now == Time::ZERO) {
            for b in (0..points.len()).filter(|&b| b != a && points[a].distance(points[b]) <= range)
            {
                let pair = (NodeId::from_index(a.min(b)), NodeId::from_index(a.max(b)));
                near.insert(pair);
                lasting.extend((!moves[a] && !moves[b]).then_some(pair));
            }
        }
        near.retain(|(a, b)| [a, b].iter().all(|node| scenario.group_of(**node).goes_by_distance));
        let listed =
            scenario.links.iter().filter(|link| (link.stay.from..link.stay.until).contains(&now));
        near.extend(listed.map(|link| emud_mobility::proximity::pair(link.from, link.to)));
        near.retain(|pair| {
            !cut.contains(pair) && !killed.contains(&pair.0) && !killed.contains(&pair.1)
        });
        for (_, index) in open.extract_if(.., |pair, _| !near.contains(pair)) {
            let ended: &mut Contact = &mut contacts[index];
            ended.until = now;
        }
        for (a, b) in near {
            open.entry((a, b)).or_insert_with(|| {
                contacts.push(Contact { a, b, from: now, until: scenario.end() });
                contacts.len() - 1
            });
        }
        now = (now + STEP).min(events.peek().map_or(Time::NEVER, |event| event.at));
    }
    contacts
}
