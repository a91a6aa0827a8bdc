//! Which links are up at present, and why one is or is not.

use std::collections::BTreeMap;
use std::sync::Arc;

use emud_medium::{Barrier, Conditions, LinkPlan, LinkQuality, Silence};
use emud_scenario::Scenario;
use emud_world::{Fault, NodeId, Time};

use super::messages::{Drops, LinkReport};
use super::{Edition, Lab, lock};

/// By sender and receiver. A link between real cards has no quality of ours.
pub(super) type Up = BTreeMap<(NodeId, NodeId), Option<LinkQuality>>;

/// A place in a plan, so that looking again costs only what has changed since.
#[derive(Default)]
pub(super) struct Cursor {
    links: Arc<LinkPlan>,
    changes: usize,
    gates: usize,
    up: Up,
}

impl Cursor {
    fn advance(&mut self, links: &Arc<LinkPlan>, now: Time) {
        if !Arc::ptr_eq(links, &self.links) {
            *self = Self { links: links.clone(), ..Self::default() };
        }
        for change in links.changes[self.changes..].iter().take_while(|change| change.at <= now) {
            self.changes += 1;
            _ = match change.quality {
                Some(quality) => self.up.insert((change.from, change.to), Some(quality)),
                None => self.up.remove(&(change.from, change.to)),
            };
        }
        for gate in links.gates[self.gates..].iter().take_while(|gate| gate.at <= now) {
            self.gates += 1;
            let ends = (gate.from, gate.to);
            _ = if gate.open { self.up.insert(ends, None) } else { self.up.remove(&ends) };
        }
    }
}

pub(super) fn state_of(conditions: &Conditions<'_>, node: NodeId) -> &'static str {
    match conditions.silent().get(&node) {
        None => "running",
        Some(Silence::Killed) => "killed",
        Some(Silence::Paused) => "paused",
        Some(Silence::Away) => "away",
    }
}

impl Lab {
    /// The edition in force, and the time.
    pub(super) fn present(&self) -> (Arc<Edition>, Time) {
        let now = self.await_start().map_or(Time::ZERO, |clock| clock.now());
        let edition = self.editions.latest();
        let now = now.min(edition.scenario.end());
        (edition, now)
    }

    pub(super) fn with_links<T>(
        &self,
        edition: &Edition,
        now: Time,
        look: impl FnOnce(&Up) -> T,
    ) -> T {
        let mut cursor = lock(&self.cursor);
        cursor.advance(&edition.links, now);
        look(&cursor.up)
    }

    pub(super) fn link(&self, from: &str, to: &str) -> Result<LinkReport, Fault> {
        let (edition, now) = self.present();
        let scenario = &*edition.scenario;
        let (a, b) = (scenario.find(from)?, scenario.find(to)?);
        if a == b {
            return Err(Fault::new("a link joins two different nodes"));
        }
        let conditions = Conditions::at(scenario, now);
        let link = self.with_links(&edition, now, |up| up.get(&(a, b)).copied());
        let quality = link.flatten();
        let are_placed = [a, b].iter().all(|node| scenario.group_of(*node).goes_by_distance);
        let [here, there] = [a, b].map(|node| scenario.node(node).trajectory.position(now));
        let distance = are_placed.then(|| here.distance(there));
        let are_emulated = [a, b].iter().all(|node| self.site.emulates(scenario.node(*node)));
        let reception = conditions.reception(now, a, b).filter(|_| are_placed && are_emulated);
        let fates = are_emulated.then(|| self.board.inquire(a, b)).flatten();
        let dropped = fates.and_then(|(_, dropped)| dropped);
        let reason = match (conditions.barrier(a, b), link, distance) {
            (Some(barrier), ..) => barred(scenario, barrier),
            (_, Some(None), _) => "real cards carry it".into(),
            (_, Some(_), Some(distance)) if distance <= conditions.horizon(a) => "in range".into(),
            (_, Some(_), _) => "it is listed".into(),
            (_, None, None) => "no link is listed for now".into(),
            (_, None, Some(_)) if reception.is_some() => "the signal is too weak".into(),
            (_, None, Some(distance)) if distance > conditions.horizon(a) => {
                format!("out of range: {from} reaches {:.0}m", conditions.horizon(a))
            }
            (_, None, Some(_)) => "they are on different media".into(),
        };
        Ok(LinkReport {
            from: from.into(),
            to: to.into(),
            up: link.is_some(),
            reason,
            cut: conditions.cut().contains(&emud_mobility::proximity::pair(a, b)),
            distance,
            signal: reception.map(|heard| heard.signal),
            snr: reception.map(|heard| heard.snr),
            delay: quality.map(|link| link.delay.as_secs_f64()),
            jitter: quality.map(|link| link.jitter.as_secs_f64()),
            loss: quality.map(|link| link.loss.0),
            delivered: fates.map(|(delivered, _)| delivered),
            dropped: Drops {
                loss: dropped.map(|copies| copies.loss),
                collision: dropped.map(|copies| copies.collision),
                queue: dropped.map(|copies| copies.queue),
            },
        })
    }
}

fn barred(scenario: &Scenario, barrier: Barrier) -> String {
    let name = |node| &scenario.node(node).name;
    match barrier {
        Barrier::Cut => "the link is cut".into(),
        Barrier::Partition => "a partition keeps them apart".into(),
        Barrier::Silent(node, Silence::Killed) => format!("{} has been killed", name(node)),
        Barrier::Silent(node, Silence::Paused) => format!("{} is paused", name(node)),
        Barrier::Silent(node, Silence::Away) => {
            format!("by its trace, {} is not there", name(node))
        }
    }
}
