//! Real cards as a data plane: the air or a wire moves the frames, and this takes the cards, keeps
//! their gates, and watches.

mod joining;
mod monitor;
mod probes;
mod signal;
mod stations;
mod verify;

use std::sync::Arc;

use emud_host::{Card, CardLease, CardRole, CardSetup, Peer};
use emud_node::Clock;
use emud_report::{CardRecord, Record, Switch};
use emud_runner::status::Error;
use emud_runner::{Context, Interrupt, Plan, Subscription};
use emud_runner::{site, terminal};
use emud_scenario::Interface;
use emud_world::{InterfaceId, NodeId, Time};

use self::monitor::{Monitor, Monitored};
use super::data_plane::{DataPlane, PlaneStatus, Worker};
use super::interfaces::{addressing, peer};
use super::nodes::Nodes;
use crate::writer_thread::ResultsSender;

/// A card that a node has.
struct NodeCard {
    node: NodeId,
    interface: InterfaceId,
    lease: CardLease,
    is_radio: bool,
    /// Whether it only leads to a device, whose frames the emulated medium captures and counts.
    is_through: bool,
    record: CardRecord,
}

pub(super) struct CardPlane<'a> {
    plan: &'a Plan,
    /// The monitor takes it.
    changes: Option<Subscription>,
    /// Kept until the cards are back, so that no other run chooses one meanwhile.
    chosen: Vec<(NodeId, Card)>,
    lent: Vec<NodeCard>,
    /// Whether there is time to wait for what a run can do without.
    is_patient: bool,
    warnings: Vec<String>,
    running: Option<Worker<Monitored>>,
    status: Arc<PlaneStatus>,
}

impl<'a> CardPlane<'a> {
    pub(super) fn new(context: Context<'a>, chosen: Vec<(NodeId, Card)>) -> Result<Self, Error> {
        Ok(Self {
            plan: context.plan,
            changes: Some(context.handle.subscribe()),
            chosen,
            lent: Vec::new(),
            is_patient: context.start_at.is_none(),
            warnings: Vec::new(),
            running: None,
            status: PlaneStatus::new()?,
        })
    }

    /// The interfaces that a card can lead to, and whose Ethernet addresses are known.
    fn peers(&self, card: &Interface) -> Vec<Peer> {
        let scenario = &self.plan.scenario;
        let is_peer = |other: &&Interface| {
            other.id != card.id
                && !other.attachment.is_foreign_device()
                && card.shares_cards_with(other)
        };
        scenario.interfaces.iter().filter(is_peer).map(|other| peer(scenario, other.id)).collect()
    }
}

impl DataPlane for CardPlane<'_> {
    fn attach(&mut self, id: NodeId, nodes: &mut Nodes<'_>) -> Result<(), Error> {
        let Some((_, card)) = self.chosen.iter().find(|(node, _)| *node == id) else {
            return Ok(());
        };
        let plan = self.plan;
        let node = plan.scenario.node(id);
        let Some(interface) = plan.scenario.card_of(id) else { return Ok(()) };
        let stack = nodes.interfaces.stack(id);
        let addressing = addressing(&plan.scenario, interface);
        let peers = self.peers(interface);
        let role = match (plan.is_device(node), plan.site.emulates_interface(interface)) {
            (true, _) => CardRole::Through,
            (_, true) => CardRole::Beside(stack, &addressing, &peers),
            _ => CardRole::Alone(stack, &addressing, &peers),
        };
        let name = match role {
            CardRole::Alone(..) => interface.name.clone(),
            _ => nodes.interfaces.name_second(id, card.radio().is_some()),
        };
        let setup = CardSetup { node: id, name: &name, mtu: interface.mtu, role };
        let cell = site::cell(&plan.scenario);
        let lease = CardLease::take(card, &mut nodes.hub, setup, &cell, &mut self.warnings)
            .map_err(|error| error.about(&node.name))?;
        let driver = card.radio().and_then(|radio| radio.driver.as_ref());
        let record = CardRecord {
            node: node.name.clone(),
            card: driver.map_or(card.name().into(), |driver| format!("{} ({driver})", card.name())),
            cell: None,
            lost: None,
            outages: Vec::new(),
            peers: Vec::new(),
        };
        self.lent.push(NodeCard {
            node: id,
            interface: interface.id,
            lease,
            is_radio: card.radio().is_some(),
            is_through: plan.is_device(node),
            record,
        });
        Ok(())
    }

    fn prepare(&mut self, interrupt: &Interrupt) -> Result<bool, Error> {
        let scenario = &self.plan.scenario;
        verify::verify(&mut self.lent, scenario, self.is_patient, interrupt, &mut self.warnings)
    }

    fn start(&mut self, clock: Clock, end: Time, results: ResultsSender) -> Result<(), Error> {
        let Some(changes) = self.changes.take() else { return Ok(()) };
        let monitor = Monitor::new(std::mem::take(&mut self.lent), self.plan, changes, clock);
        self.running = Some(Worker::start("emud-cards", &self.status, move |status| {
            monitor.run(end, &results, status)
        })?);
        Ok(())
    }

    fn status(&self) -> &PlaneStatus {
        &self.status
    }

    fn stop(&mut self, results: &ResultsSender) -> Result<(), Error> {
        self.warnings.drain(..).for_each(|warning| results.record(Record::Warning(warning)));
        let Some(monitor) = self.running.take() else { return Ok(()) };
        let Monitored { lent, unseen, silent } = monitor.finish()?;
        if unseen > 0 {
            let doubt = format!("{unseen} frames passed the cards too fast to be counted");
            results.record(Record::Doubt(doubt));
        }
        for warning in silent {
            results.record(Record::Warning(warning));
        }
        for NodeCard { node, record, .. } in &lent {
            let name = &record.node;
            for &(from, until) in &record.outages {
                results.record(Record::Happened(from, format!("{name}'s link goes down")));
                if let Some(at) = until {
                    results.record(Record::Happened(at, format!("{name}'s link is back")));
                }
            }
            if let Some(doubt) = monitor::outages_of(record) {
                results.record(Record::Doubt(doubt));
            }
            if let Some(at) = record.lost {
                results.record(Record::Doubt(monitor::loss_of(record, at)));
                results.record(Record::Happened(at, format!("{name} loses its card")));
                if !self.plan.scenario.node(*node).is_emulated() {
                    let switch = Switch { at, nodes: vec![*node], on: false, sides: None };
                    results.record(Record::Switched(switch));
                }
            }
        }
        self.lent = lent;
        Ok(())
    }

    fn release(&mut self, results: &ResultsSender) {
        for failure in self.lent.drain(..).flat_map(|lent| lent.lease.release()) {
            results.record(Record::Warning(failure.to_string().replace("\n  help:", ";")));
        }
    }
}

impl Drop for CardPlane<'_> {
    /// A run that never started has no evidence to put its failures in.
    fn drop(&mut self) {
        self.lent.drain(..).flat_map(|lent| lent.lease.release()).for_each(terminal::warn);
    }
}
