//! Real cards as a carrier: the air or a wire moves the frames, and this takes the cards, keeps
//! their gates, and watches.

mod proof;
mod signal;
mod stations;
mod watch;

use std::sync::Arc;

use emud_host::{Card, Hub, Interrupts, Loan, Placing};
use emud_node::Clock;
use emud_report::{CardRecord, Record, Switch};
use emud_scenario::{Attachment, Node};
use emud_world::{NodeId, Time};

use self::watch::{Watch, Watched};
use super::carrier::{Carrier, Gauge, Shift};
use super::fleet::stack_of;
use crate::live::Lab;
use crate::plan::Plan;
use crate::realtime::journal::Pen;
use crate::status::Error;
use crate::{site, terminal};

/// A card that a node has.
struct Lent {
    node: NodeId,
    loan: Loan,
    is_radio: bool,
    /// Whether it only leads to a device, whose frames the emulated medium captures and counts.
    is_through: bool,
    record: CardRecord,
}

pub(super) struct Cards<'a> {
    plan: &'a Plan,
    lab: &'a Lab,
    /// Kept until the cards are back, so that no other run chooses one meanwhile.
    chosen: Vec<(NodeId, Card)>,
    lent: Vec<Lent>,
    /// Whether there is time to wait for what a run can do without.
    is_patient: bool,
    warnings: Vec<String>,
    running: Option<Shift<Watched>>,
    gauge: Arc<Gauge>,
}

impl<'a> Cards<'a> {
    pub(super) fn new(
        plan: &'a Plan,
        lab: &'a Lab,
        chosen: Vec<(NodeId, Card)>,
        is_patient: bool,
    ) -> Self {
        let (lent, warnings, gauge) = Default::default();
        Self { plan, lab, chosen, lent, is_patient, warnings, running: None, gauge }
    }

    /// The nodes that a node's card can lead to, and whose Ethernet addresses are known.
    fn peers(&self, node: &Node) -> Vec<NodeId> {
        let is_peer = |other: &&Node| match (&node.attachment, &other.attachment) {
            (_, other) if other.is_foreign_device() => false,
            (Attachment::Device { .. }, other) => other.is_emulated(),
            (own, other) => own.shares_cards_with(other),
        };
        let others = self.plan.scenario.nodes.iter().filter(|other| other.id != node.id);
        others.filter(is_peer).map(|other| other.id).collect()
    }
}

impl Carrier for Cards<'_> {
    fn attach(&mut self, id: NodeId, hub: &mut Hub) -> Result<Option<&'static str>, Error> {
        let Some((_, card)) = self.chosen.iter().find(|(node, _)| *node == id) else {
            return Ok(None);
        };
        let (plan, node) = (self.plan, self.plan.scenario.node(id));
        let (stack, peers) = (stack_of(plan, id), self.peers(node));
        let placing = match (plan.is_device(node), plan.site.emulates(node)) {
            (true, _) => Placing::Through,
            (_, true) => Placing::Beside(stack, &peers),
            _ => Placing::Alone(stack, &peers),
        };
        let loan =
            Loan::take(card, hub, id, placing, &site::cell(&plan.scenario), &mut self.warnings)
                .map_err(|error| error.about(&node.name))?;
        let second = Some(loan.interface()).filter(|name| *name != emud_host::INTERFACE);
        let driver = card.radio().and_then(|radio| radio.driver.as_ref());
        let record = CardRecord {
            node: node.name.clone(),
            card: driver.map_or(card.name().into(), |driver| format!("{} ({driver})", card.name())),
            cell: None,
            lost: None,
            outages: Vec::new(),
            peers: Vec::new(),
        };
        self.lent.push(Lent {
            node: id,
            loan,
            is_radio: card.radio().is_some(),
            is_through: plan.is_device(node),
            record,
        });
        Ok(second)
    }

    fn prepare(&mut self, interrupts: &Interrupts) -> Result<bool, Error> {
        let scenario = &self.plan.scenario;
        proof::prove(&mut self.lent, scenario, self.is_patient, interrupts, &mut self.warnings)
    }

    fn start(&mut self, clock: Clock, end: Time, pen: Pen) -> Result<(), Error> {
        let watch = Watch::new(
            std::mem::take(&mut self.lent),
            self.plan,
            self.lab.editions.follow_punctually(),
            clock,
        );
        self.running = Some(Shift::start("emud-cards", &self.gauge, move |gauge| {
            watch.run(end, &pen, gauge)
        })?);
        Ok(())
    }

    fn gauge(&self) -> &Gauge {
        &self.gauge
    }

    fn stop(&mut self, pen: &Pen) -> Result<(), Error> {
        self.warnings.drain(..).for_each(|warning| pen.record(Record::Warning(warning)));
        let Some(watch) = self.running.take() else { return Ok(()) };
        let Watched { lent, unseen, silent } = watch.finish()?;
        if unseen > 0 {
            let doubt = format!("{unseen} frames passed the cards too fast to be counted");
            pen.record(Record::Doubt(doubt));
        }
        silent.into_iter().for_each(|warning| pen.record(Record::Warning(warning)));
        for Lent { node, record, .. } in &lent {
            let name = &record.node;
            for &(from, until) in &record.outages {
                pen.record(Record::Happened(from, format!("{name}'s link goes down")));
                if let Some(at) = until {
                    pen.record(Record::Happened(at, format!("{name}'s link is back")));
                }
            }
            if let Some(doubt) = watch::outages_of(record) {
                pen.record(Record::Doubt(doubt));
            }
            if let Some(at) = record.lost {
                pen.record(Record::Doubt(watch::loss_of(record, at)));
                pen.record(Record::Happened(at, format!("{name} loses its card")));
                if !self.plan.scenario.node(*node).attachment.is_emulated() {
                    let switch = Switch { at, nodes: vec![*node], on: false, sides: None };
                    pen.record(Record::Switched(switch));
                }
            }
        }
        self.lent = lent;
        Ok(())
    }

    fn release(&mut self, pen: &Pen) {
        for failure in self.lent.drain(..).flat_map(|lent| lent.loan.give_back()) {
            pen.record(Record::Warning(failure.to_string().replace("\n  help:", ";")));
        }
    }
}

impl Drop for Cards<'_> {
    /// A run that never started has no evidence to put its failures in.
    fn drop(&mut self) {
        self.lent.drain(..).flat_map(|lent| lent.loan.give_back()).for_each(terminal::warn);
    }
}
