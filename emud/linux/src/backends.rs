//! What each real-time backend asks of a scenario and of the host, and which data plane it has.

use emud_engine::Engine;
use emud_host::KernelModule;
use emud_runner::program::images;
use emud_runner::status::Error;
use emud_runner::{Backend, Capabilities, Plan, Reservation};
use emud_scenario::{Action, Scenario};
use emud_world::{Fault, NodeId};

use crate::host::Host;
use crate::interfaces::{largest_mtu, most_mtu};
use crate::netem::{self, NetemPlane};
use crate::relay::RelayPlane;
use crate::reservation::HostReservation;

/// A relay in the controller takes every frame through the model of the medium.
pub struct Userspace;

impl Capabilities for Userspace {
    fn name(&self) -> &'static str {
        "userspace"
    }

    fn check_addition(&self, scenario: &Scenario, node: NodeId) -> Result<(), Error> {
        check_addition(scenario, node)
    }
}

impl Backend for Userspace {
    fn reserve(&self, plan: &Plan, force: bool) -> Result<Box<dyn Reservation>, Error> {
        Ok(HostReservation::boxed(Host::reserve(plan, force)?, &Self, Some(RelayPlane::open)))
    }
}

/// The kernel carries the frames, with a netem queue for each sender and each link.
pub struct Netem;

impl Capabilities for Netem {
    fn name(&self) -> &'static str {
        "netem"
    }

    fn check_addition(&self, scenario: &Scenario, node: NodeId) -> Result<(), Error> {
        netem::check_addition(scenario, node)?;
        check_addition(scenario, node)
    }

    fn check_event(&self, engine: &mut Engine, action: &Action) -> Result<(), Fault> {
        netem::check_event(engine, action)
    }
}

impl Backend for Netem {
    fn check(&self, plan: &Plan) -> Result<(), Fault> {
        netem::check(plan)
    }

    fn reserve(&self, plan: &Plan, force: bool) -> Result<Box<dyn Reservation>, Error> {
        let mut host = Host::reserve(plan, force)?;
        if let Some(mut lack) = host.lack(&KernelModule::NETEM)? {
            lack.cause = format!("the netem backend cannot run here: {}", lack.cause);
            lack.remedy = lack.remedy.map(|remedy| remedy + "; or use `--backend userspace`");
            return Err(lack.into());
        }
        Ok(HostReservation::boxed(host, &Self, Some(NetemPlane::open)))
    }
}

/// Every node of this machine is on a real card, so no medium is emulated.
pub struct CardsOnly;

impl Capabilities for CardsOnly {
    fn name(&self) -> &'static str {
        "cards"
    }

    fn check_addition(&self, _: &Scenario, _: NodeId) -> Result<(), Error> {
        Err(Fault::new("this run has only real cards, and no emulated medium to add a node to")
            .into())
    }
}

impl Backend for CardsOnly {
    fn reserve(&self, plan: &Plan, force: bool) -> Result<Box<dyn Reservation>, Error> {
        Ok(HostReservation::boxed(Host::reserve(plan, force)?, &Self, None))
    }
}

/// The best of those that this host offers for a scenario.
pub struct Auto;

impl Capabilities for Auto {
    fn name(&self) -> &'static str {
        "auto"
    }
}

impl Backend for Auto {
    fn reserve(&self, plan: &Plan, force: bool) -> Result<Box<dyn Reservation>, Error> {
        let mut host = Host::reserve(plan, force)?;
        if !plan.scenario.all_nodes().any(|node| plan.site.emulates(node)) {
            return Ok(HostReservation::boxed(host.since("no node is emulated"), &CardsOnly, None));
        }
        let lack = host.lack(&KernelModule::NETEM)?.map(|lack| lack.cause);
        Ok(match lack.or_else(|| netem::objection(plan)) {
            Some(reason) => {
                HostReservation::boxed(host.since(reason), &Userspace, Some(RelayPlane::open))
            }
            None => HostReservation::boxed(
                host.since("the kernel has all that it needs"),
                &Netem,
                Some(NetemPlane::open),
            ),
        })
    }
}

/// It may have to fetch an image, which is why this is not left to the run's own thread.
fn check_addition(scenario: &Scenario, node: NodeId) -> Result<(), Error> {
    let most = largest_mtu(scenario);
    if scenario.interfaces_of(node).any(|interface| most_mtu(scenario, interface) > most) {
        let fault = Fault::new(format!("this run was set up for an MTU of at most {most}"));
        return Err(fault.help("give the network a larger `mtu`").into());
    }
    if scenario.group_of(node).image.is_some() {
        images::prepare_for(scenario, node, &crate::roles::open_image_cache()?)?;
    }
    Ok(())
}
