//! Why one node does or does not hear another.

use emud_medium::{LinkQuality, Planner, Reception, SignalParts};
use emud_mobility::proximity::pair;
use emud_scenario::{Barrier, Interface, NodeState, Scenario};
use emud_world::{BitRate, Fault, InterfaceId, NodeId, Time};

use crate::LiveRun;
use crate::messages::{Budget, Drops, LinkReport};

/// What the engine knows of one direction.
struct Facts {
    /// If it is up. One between real cards has no quality of ours.
    link: Option<Option<LinkQuality>>,
    barrier: Option<Barrier>,
    is_cut: bool,
    distance: f64,
    horizon: f64,
    reception: Option<Reception>,
    /// What a trace has measured.
    listed_signal: Option<f64>,
    jamming: Option<f64>,
    /// The sender's rate unless that adapts, or on a switch that of the slower port.
    usual_rate: Option<BitRate>,
}

impl Facts {
    fn of(planner: &mut Planner, now: Time, [from, to]: [&Interface; 2], is_wired: bool) -> Self {
        let link = planner.link(from.id, to.id);
        let listed_signal = planner.listed_signal(from.id, to.id);
        let conditions = planner.conditions();
        let [sent, taken] = [from, to].map(|end| conditions.sending(end.id).rate);
        Self {
            link,
            barrier: conditions.state().barrier(from.node, to.node, from.network),
            is_cut: conditions.state().cuts().contains(&(pair(from.node, to.node), from.network)),
            distance: conditions.distance(now, from.node, to.node),
            horizon: conditions.horizon(from.id),
            reception: conditions.reception(now, from.id, to.id),
            listed_signal,
            jamming: conditions.jamming(to.id),
            usual_rate: Some(if is_wired && taken.0 < sent.0 { taken } else { sent })
                .filter(|_| !conditions.sending(from.id).adapts),
        }
    }
}

impl LiveRun {
    /// The link from one node to another as it is now, on this `network` or else on the usual one.
    pub fn link(&self, from: &str, to: &str, network: Option<&str>) -> Result<LinkReport, Fault> {
        let scenario = &*self.handle.plan.scenario;
        let network = network.map(|name| scenario.find_network(name)).transpose()?;
        Ok(self.report(scenario.link_ends(self.ends(from, to)?, network)?))
    }

    /// Both directions between two nodes, on this `network` or else on each that they share, with
    /// the usual one first.
    pub(crate) fn links_between(
        &self,
        [a, b]: [&str; 2],
        network: Option<&str>,
    ) -> Result<Vec<[LinkReport; 2]>, Fault> {
        let scenario = &*self.handle.plan.scenario;
        let ends = self.ends(a, b)?;
        let named = network.map(|name| scenario.find_network(name)).transpose()?;
        let first = scenario.link_ends(ends, named)?;
        let others = scenario.shared_networks(ends[0], ends[1]).filter(|_| named.is_none());
        let others = others.flat_map(|network| scenario.link_ends(ends, Some(network)));
        let all = [first].into_iter().chain(others.filter(|other| *other != first));
        Ok(all.map(|[one, other]| [self.report([one, other]), self.report([other, one])]).collect())
    }

    fn ends(&self, from: &str, to: &str) -> Result<[NodeId; 2], Fault> {
        let scenario = &*self.handle.plan.scenario;
        let (a, b) = (scenario.find(from)?, scenario.find(to)?);
        if a == b { Err(Fault::new("a link joins two different nodes")) } else { Ok([a, b]) }
    }

    fn report(&self, ids: [InterfaceId; 2]) -> LinkReport {
        self.handle.await_start();
        let plan = &self.handle.plan;
        let scenario = &*plan.scenario;
        let ends = ids.map(|id| scenario.interface(id));
        let [from, to] = ends.map(|end| &scenario.node(end.node).name);
        let network = scenario.network_of(ids[0]);
        let is_wired = network.medium.wired;
        let facts =
            self.handle.inspect(|engine, now| Facts::of(engine.planner(), now, ends, is_wired));
        let Facts { link, horizon, .. } = facts;
        let quality = link.flatten();
        let are_placed = ends.iter().all(|end| end.goes_by_distance);
        let are_emulated = ends.iter().all(|end| plan.site.emulates_interface(end));
        let distance = are_placed.then_some(facts.distance);
        let reception = facts.reception.filter(|_| are_placed && are_emulated);
        let counted = || self.handle.counters.of_link(ids[0], ids[1]);
        let receptions = are_emulated.then(counted).flatten();
        let dropped = receptions.and_then(|receptions| receptions.dropped);
        let reason = match (facts.barrier, link, distance) {
            (Some(barrier), ..) => barred(scenario, barrier),
            _ if ends[0].jammer.is_some() => format!("{from} is a jammer"),
            _ if ends[1].jammer.is_some() => format!("{to} is a jammer"),
            (_, Some(None), _) => "real cards carry it".into(),
            (_, Some(_), _) if is_wired => "they are on one switch".into(),
            (_, Some(_), Some(distance)) if distance <= horizon => "in range".into(),
            (_, Some(_), _) => "it is listed".into(),
            (_, None, None) => "no link is listed for now".into(),
            (_, None, Some(_)) if reception.zip(facts.jamming).is_some_and(is_jammed) => {
                "the signal is too weak against the jamming".into()
            }
            (_, None, Some(distance))
                if reception.is_some() && network.phy.is_some() && distance <= horizon =>
            {
                "the signal is too weak, though slow or short frames such as broadcasts may arrive"
                    .into()
            }
            (_, None, Some(_)) if reception.is_some() => "the signal is too weak".into(),
            (_, None, Some(distance)) if distance > horizon => {
                format!("out of range: {from} reaches {horizon:.0}m")
            }
            (_, None, Some(_)) => "they are on different media".into(),
        };
        LinkReport {
            from: from.clone(),
            to: to.clone(),
            network: network.name.clone(),
            up: link.is_some(),
            reason,
            cut: facts.is_cut,
            distance,
            signal: facts.listed_signal.or(reception.map(|heard| heard.signal)),
            snr: reception.map(|heard| heard.snr),
            budget: reception.map(|heard| budget(heard.parts)).unwrap_or_default(),
            jamming: facts.jamming,
            rate: quality.and_then(|link| link.rate.or(facts.usual_rate)).map(|rate| rate.0),
            delay: quality.map(|link| link.delay.as_secs_f64()),
            jitter: quality.map(|link| link.jitter.as_secs_f64()),
            loss: quality.map(|link| link.loss.0),
            delivered: receptions.map(|receptions| receptions.delivered),
            dropped: Drops {
                loss: dropped.map(|dropped| dropped.loss),
                collision: dropped.map(|dropped| dropped.collision),
                queue: dropped.map(|dropped| dropped.queue),
            },
        }
    }
}

/// Whether jammers at this level outweigh the noise.
fn is_jammed((reception, level): (Reception, f64)) -> bool {
    level > reception.signal - reception.snr
}

fn budget(parts: SignalParts) -> Budget {
    let unless_none = |loss: f64| (loss != 0.0).then_some(loss);
    Budget {
        power: Some(parts.power),
        sender_gain: parts.gains[0],
        receiver_gain: parts.gains[1],
        path_loss: Some(parts.path_loss),
        walls: parts.obstruction.map(|it| it.walls),
        metres_inside: parts.obstruction.map(|it| it.metres),
        wall_loss: parts.obstruction.map(|_| parts.wall_loss),
        blockage: unless_none(parts.blockage),
        shadowing: unless_none(parts.shadowing),
    }
}

fn barred(scenario: &Scenario, barrier: Barrier) -> String {
    let name = |node| &scenario.node(node).name;
    match barrier {
        Barrier::Cut => "the link is cut".into(),
        Barrier::Partition => "a partition keeps them apart".into(),
        Barrier::Node(node, NodeState::Killed) => format!("{} has been killed", name(node)),
        Barrier::Node(node, NodeState::Away) => {
            let is_traced = !scenario.is_added(node) && !scenario.node(node).presence.is_constant();
            format!(
                "{}{} is not present",
                if is_traced { "by its trace, " } else { "" },
                name(node)
            )
        }
        Barrier::Node(node, state) => format!("{} is {}", name(node), state.name()),
    }
}
