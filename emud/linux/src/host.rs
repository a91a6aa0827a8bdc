//! What a run needs of the host, secured before anything is written or any card is touched.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use emud_host::{Card, Demand, HostError, Hub, KernelModule, Resource};
use emud_runner::status::Error;
use emud_runner::{Plan, protocols, site};
use emud_scenario::Action;
use emud_world::{Fault, NodeId};

use crate::images::Images;
use crate::namespaces::Namespaces;
use crate::roles::{self, EntryPoint};
use crate::services::{self, ReservedServices};
use crate::{traffic_control, transfers};

/// What every real-time backend needs.
pub(crate) struct Host {
    pub(crate) hub: Hub,
    pub(crate) namespaces: Namespaces,
    pub(crate) images: Images,
    /// The paths for which a guest has others.
    pub(crate) renamed: BTreeMap<PathBuf, PathBuf>,
    pub(crate) services: ReservedServices,
    pub(crate) cards: Vec<(NodeId, Card)>,
    /// What the kernel lacks, once someone has asked.
    probed: Option<Vec<(KernelModule, Option<HostError>)>>,
    /// Why the backend was chosen, if it was ours to choose.
    pub(crate) reason: Option<String>,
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
    let ends =
        |is_tcp| traffic_control::ends(&scenario.traffic, is_tcp).map_or(peak, |it| it.len());
    let [ends, tcp_ends] = [false, true].map(ends);
    let services = |node: NodeId| &scenario.group_of(node).services;
    let uplinks = at_once(own().filter(|node| services(*node).uplink.is_some()).count());
    let receivers = at_once(own().filter(|node| services(*node).gps.is_some()).count());
    let with_sockets = at_once(own().filter(|node| services::needs_sockets(plan, *node)).count());
    let with_sockets = with_sockets + at_once(tcp_ends);
    let ports: usize = scenario.groups.iter().map(|group| group.services.ports.len()).sum();
    // An uplink has two sockets and a log, and a receiver two listeners and a client.
    let service_sockets = ports as u64 + with_sockets + 3 * (uplinks + receivers);
    let service_sockets = service_sockets + transfers::most_sockets(&scenario.traffic);
    Demand {
        nodes: peak as u64,
        protocol_nodes: at_once(own().filter(|node| plan.runs_protocols(*node)).count()),
        program_nodes: at_once(with_programs.len()),
        programs: at_once(commands.len()) + at_once(runs.len()) + with_sockets + uplinks,
        traffic_sockets: at_once(ends) + service_sockets,
        cards: plan.hosted().filter(|node| plan.site.selector(node).is_some()).count() as u64,
    }
}

/// A node that starts before `main` knows the built-in protocols only.
pub fn check_protocols(plan: &Plan) -> Result<(), Fault> {
    let mut names = plan.roster.protocols.iter().map(|(experiment, _)| experiment.name());
    match (names.find(|name| !protocols::is_built_in(name)), EntryPoint::of_children()) {
        (Some(name), EntryPoint::BeforeMain) => {
            let fault = Fault::new(format!("real nodes would not know the protocol `{name}`"));
            Err(fault.help("call `emud::init` first thing in `main`, or use the `sim` backend"))
        }
        _ => Ok(()),
    }
}

impl Host {
    /// `force` allows a card that carries the default route.
    pub(crate) fn reserve(plan: &Plan, force: bool) -> Result<Self, Error> {
        Self::reserve_with(plan, force, || Images::reserve(plan))
    }

    /// The same with `images` from elsewhere.
    pub(crate) fn reserve_with(
        plan: &Plan,
        force: bool,
        images: impl FnOnce() -> Result<Images, Error>,
    ) -> Result<Self, Error> {
        check_protocols(plan)?;
        emud_host::raise_descriptor_limit();
        let scenario = &plan.scenario;
        let namespaces = Namespaces::of(plan);
        let demand = demand(plan, namespaces.peak);
        for resource in Resource::ALL {
            resource.check(demand)?;
        }
        let selectors = plan
            .hosted()
            .filter_map(|node| Some((node.id, (&*node.name, plan.site.selector(node)?))));
        let (ids, selectors): (Vec<_>, Vec<_>) = selectors.unzip();
        let cards = match selectors.is_empty() {
            true => Vec::new(),
            false => emud_host::choose_cards(&selectors, &site::cell(scenario), force)?,
        };

        let services = ReservedServices::reserve(plan)?;
        let hub = roles::start_hub()?;
        let images = images()?;
        let cards = ids.iter().copied().zip(cards).collect();
        let mut host = Self {
            hub,
            namespaces,
            images,
            renamed: BTreeMap::new(),
            services,
            cards,
            probed: None,
            reason: None,
        };
        for id in &ids {
            let node = scenario.node(*id);
            let needs: &[KernelModule] = match plan.is_device(node) {
                true => &[KernelModule::Hooks, KernelModule::Rules, KernelModule::Mirrors],
                false => &[KernelModule::Hooks, KernelModule::Gates],
            };
            if let Some(lack) = host.lack(needs)? {
                return Err(lack.about(&node.name).into());
            }
        }
        Ok(host)
    }

    /// The first of these that the kernel lacks.
    pub(crate) fn lack(&mut self, needs: &[KernelModule]) -> Result<Option<HostError>, Error> {
        let probed = match &mut self.probed {
            Some(probed) => probed,
            unprobed => unprobed.insert(self.hub.probe()?),
        };
        let mut needed = probed.iter().filter(|(need, _)| needs.contains(need));
        Ok(needed.find_map(|(_, lack)| lack.clone()))
    }

    /// Notes why the backend was chosen.
    pub(crate) fn since(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }
}
