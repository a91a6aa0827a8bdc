//! Why one node does or does not hear another.

use emud_medium::{LinkQuality, Planner, Reception};
use emud_mobility::proximity::pair;
use emud_scenario::{Barrier, NodeState, Scenario};
use emud_world::{Fault, NodeId, Time};

use crate::LiveRun;
use crate::messages::{Drops, LinkReport};

/// What the engine knows of one direction.
struct Facts {
    /// If it is up. One between real cards has no quality of ours.
    link: Option<Option<LinkQuality>>,
    barrier: Option<Barrier>,
    is_cut: bool,
    distance: f64,
    horizon: f64,
    reception: Option<Reception>,
}

impl Facts {
    fn of(planner: &mut Planner, now: Time, a: NodeId, b: NodeId) -> Self {
        let [from, to] = [a, b].map(NodeId::first_interface);
        let link = planner.links().find(|link| (link.0, link.1) == (from, to)).map(|link| link.2);
        let conditions = planner.conditions();
        let [here, there] = [a, b].map(|node| conditions.track(node).position(now));
        Self {
            link,
            barrier: conditions.state().barrier(a, b),
            is_cut: conditions.state().cuts().contains(&pair(a, b)),
            distance: here.distance(there),
            horizon: conditions.horizon(from),
            reception: conditions.reception(now, from, to),
        }
    }
}

impl LiveRun {
    /// The link from one node to another, as it is now.
    pub fn link(&self, from: &str, to: &str) -> Result<LinkReport, Fault> {
        self.handle.await_start();
        let plan = &self.handle.plan;
        let scenario = &*plan.scenario;
        let a = scenario.find(from)?;
        let b = scenario.find(to)?;
        if a == b {
            return Err(Fault::new("a link joins two different nodes"));
        }
        let facts = self.handle.inspect(|engine, now| Facts::of(engine.planner(), now, a, b));
        let Facts { link, horizon, .. } = facts;
        let quality = link.flatten();
        let are_placed = [a, b].iter().all(|node| scenario.group_of(*node).goes_by_distance);
        let are_emulated = [a, b].iter().all(|node| plan.site.emulates(scenario.node(*node)));
        let distance = are_placed.then_some(facts.distance);
        let reception = facts.reception.filter(|_| are_placed && are_emulated);
        let counted = || self.handle.counters.of_link(a.first_interface(), b.first_interface());
        let receptions = are_emulated.then(counted).flatten();
        let dropped = receptions.and_then(|receptions| receptions.dropped);
        let reason = match (facts.barrier, link, distance) {
            (Some(barrier), ..) => barred(scenario, barrier),
            (_, Some(None), _) => "real cards carry it".into(),
            (_, Some(_), Some(distance)) if distance <= horizon => "in range".into(),
            (_, Some(_), _) => "it is listed".into(),
            (_, None, None) => "no link is listed for now".into(),
            (_, None, Some(_)) if reception.is_some() => "the signal is too weak".into(),
            (_, None, Some(distance)) if distance > horizon => {
                format!("out of range: {from} reaches {horizon:.0}m")
            }
            (_, None, Some(_)) => "they are on different media".into(),
        };
        Ok(LinkReport {
            from: from.into(),
            to: to.into(),
            up: link.is_some(),
            reason,
            cut: facts.is_cut,
            distance,
            signal: reception.map(|heard| heard.signal),
            snr: reception.map(|heard| heard.snr),
            delay: quality.map(|link| link.delay.as_secs_f64()),
            jitter: quality.map(|link| link.jitter.as_secs_f64()),
            loss: quality.map(|link| link.loss.0),
            delivered: receptions.map(|receptions| receptions.delivered),
            dropped: Drops {
                loss: dropped.map(|dropped| dropped.loss),
                collision: dropped.map(|dropped| dropped.collision),
                queue: dropped.map(|dropped| dropped.queue),
            },
        })
    }
}

fn barred(scenario: &Scenario, barrier: Barrier) -> String {
    let name = |node| &scenario.node(node).name;
    match barrier {
        Barrier::Cut => "the link is cut".into(),
        Barrier::Partition => "a partition keeps them apart".into(),
        Barrier::Node(node, NodeState::Killed) => format!("{} has been killed", name(node)),
        Barrier::Node(node, NodeState::Away) => {
            format!("by its trace, {} is not present", name(node))
        }
        Barrier::Node(node, state) => format!("{} is {}", name(node), state.name()),
    }
}
