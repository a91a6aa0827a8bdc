//! What a run needs of the host, secured before anything is written or any card is touched.

use std::collections::BTreeSet;

use emud_host::{Card, Demand, Hub, Need, Resource};
use emud_scenario::{Action, Backend as Asked};
use emud_world::{NodeId, printable};

use super::housing::Housing;
use super::netem;
use crate::AS_HUB;
use crate::plan::Plan;
use crate::site::{self, Site};
use crate::status::Error;

/// What carries the frames of emulated nodes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Backend {
    Netem,
    Userspace,
    /// There are none here.
    Cards,
}

impl Backend {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Netem => "netem",
            Self::Userspace => "userspace",
            Self::Cards => "cards",
        }
    }
}

pub(crate) struct Stage {
    pub(super) hub: Hub,
    pub(super) housing: Housing,
    pub(crate) backend: Backend,
    /// Why that one, if it was ours to choose.
    reason: Option<String>,
    pub(super) cards: Vec<(NodeId, Card)>,
}

/// What a run takes of the host, if at most `peak` nodes are up at once.
fn demand(plan: &Plan, peak: usize) -> Demand {
    let scenario = &plan.scenario;
    let at_once = |nodes: usize| nodes.min(peak) as u64;
    let own = || plan.own().map(|node| node.id);
    let commands = Vec::from_iter(own().filter(|node| scenario.group_of(*node).command.is_some()));
    // There is no telling how long the program of a `run` event lasts. Those of one node are taken
    // to follow each other.
    let runs = scenario.events.iter().filter_map(|event| match event.action {
        Action::Run(node, _) if plan.runs(node) => Some(node),
        _ => None,
    });
    let runs = BTreeSet::from_iter(runs);
    let with_programs = BTreeSet::from_iter(commands.iter().chain(&runs));
    let ends = scenario.traffic.iter().flat_map(|flow| [Some(flow.from), flow.to]);
    // A broadcast has every node listen.
    let ends = ends.collect::<Option<BTreeSet<_>>>().map_or(peak, |ends| ends.len());
    Demand {
        nodes: peak as u64,
        protocol_nodes: at_once(own().filter(|node| plan.runs_protocols(*node)).count()),
        program_nodes: at_once(with_programs.len()),
        programs: at_once(commands.len()) + at_once(runs.len()),
        traffic_sockets: at_once(ends),
        cards: plan.housed().filter(|node| plan.site.wish(node).is_some()).count() as u64,
    }
}

impl Stage {
    /// `force` allows a card that carries the default route.
    pub(crate) fn open(plan: &Plan, force: bool) -> Result<Self, Error> {
        emud_host::raise_descriptor_limit();
        let scenario = &plan.scenario;
        let housing = Housing::of(plan);
        let demand = demand(plan, housing.peak);
        for resource in Resource::ALL {
            resource.check(demand)?;
        }
        let wishes =
            plan.housed().filter_map(|node| Some((node.id, (&*node.name, plan.site.wish(node)?))));
        let (ids, wishes): (Vec<_>, Vec<_>) = wishes.unzip();
        let cards = match wishes.is_empty() {
            true => Vec::new(),
            false => emud_host::choose_cards(&wishes, &site::cell(scenario), force)?,
        };

        let mut hub = Hub::start(AS_HUB)?;
        let needs_nothing = scenario.backend == Asked::Userspace && cards.is_empty();
        let probed = if needs_nothing { Vec::new() } else { hub.probe()? };
        let lack = |needs: &[Need]| {
            probed
                .iter()
                .filter(|(need, _)| needs.contains(need))
                .find_map(|(_, lack)| lack.clone())
        };
        for id in &ids {
            let node = scenario.node(*id);
            let needs: &[Need] = match plan.is_device(node) {
                true => &[Need::Hooks, Need::Rules, Need::Mirrors],
                false => &[Need::Hooks, Need::Gates],
            };
            lack(needs).map_or(Ok(()), |lack| Err(lack.about(&node.name)))?;
        }

        let any_emulated = scenario.nodes.iter().any(|node| plan.site.emulates(node));
        let (backend, reason) = match (&plan.site, scenario.backend, lack(&Need::NETEM)) {
            (Site::Field { .. }, ..) => (Backend::Cards, None),
            (_, Asked::Sim, _) => return Err(Error::Broke("`sim` needs no stage".into())),
            (_, Asked::Userspace, _) => (Backend::Userspace, None),
            (_, Asked::Netem, None) => (Backend::Netem, None),
            (_, Asked::Netem, Some(mut lack)) => {
                lack.cause = format!("the netem backend cannot run here: {}", lack.cause);
                lack.remedy = lack.remedy.map(|remedy| remedy + "; or use `--backend userspace`");
                return Err(lack.into());
            }
            (_, Asked::Auto, _) if !any_emulated => {
                (Backend::Cards, Some("no node is emulated".into()))
            }
            (_, Asked::Auto, Some(lack)) => (Backend::Userspace, Some(lack.cause)),
            (_, Asked::Auto, None) => match netem::objection(plan) {
                Some(objection) => (Backend::Userspace, Some(objection)),
                None => (Backend::Netem, Some("the kernel has all that it needs".into())),
            },
        };
        Ok(Self { hub, housing, backend, reason, cards: ids.into_iter().zip(cards).collect() })
    }

    /// The backend, and who gets which card.
    pub(crate) fn outline(&self, plan: &Plan) -> String {
        let reason = self.reason.as_ref().map(|reason| format!(", since {reason}"));
        let mut lines =
            vec![format!("backend: {}{}", self.backend.name(), reason.unwrap_or_default())];
        if self.housing.peak < plan.housed().count() {
            lines.push(format!(
                "nodes come and go, and at most {} are up at once",
                self.housing.peak
            ));
        }
        for (id, card) in &self.cards {
            let (node, card) = (plan.scenario.node(*id), printable(card.name()));
            lines.push(match node.attachment.is_foreign_device() {
                true => {
                    let address = format!("{id}/{}", NodeId::PREFIX_LENGTH);
                    format!(
                        "{} is the device on {card}, which needs the address {address}",
                        node.name
                    )
                }
                false => format!("{} is on {card}, at {id}", node.name),
            });
        }
        lines.join("\n")
    }
}
