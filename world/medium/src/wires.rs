//! Wired networks: a frame waits at its sender's port, and again at its receiver's.

use std::collections::BTreeMap;

use emud_world::{InterfaceId, Time};

use crate::MediumFrame;
use crate::backlog::Backlog;
use crate::counts::Outcome;
use crate::event_queue::EventQueue;
use crate::fair_queue::FairQueue;
use crate::radios::{Lane, Radios};

pub(crate) struct Wires<F> {
    senders: BTreeMap<(InterfaceId, Lane), FairQueue<F>>,
    /// By receiver.
    ports: BTreeMap<InterfaceId, Backlog>,
    /// The queues that are sending, by when they will have done so.
    busy: EventQueue<(InterfaceId, Lane)>,
}

impl<F: MediumFrame> Wires<F> {
    pub(crate) fn new() -> Self {
        Self { senders: BTreeMap::new(), ports: BTreeMap::new(), busy: EventQueue::default() }
    }

    pub(crate) fn send(
        &mut self,
        radios: &mut Radios<F>,
        time: Time,
        sender: InterfaceId,
        frame: F,
    ) {
        let (lane, rate, limit) = radios.all[sender.index()].queue_for(frame.addressee());
        let queue = self.senders.entry((sender, lane)).or_insert_with(FairQueue::new);
        let airtime = rate.airtime(frame.size());
        if !queue.admit(time, frame, airtime, limit) {
            radios.overflow(sender);
        }
        if let Some(sent) = queue.start() {
            self.busy.push(sent, (sender, lane));
        }
    }

    /// When a frame will next have been sent.
    pub(crate) fn next(&self) -> Time {
        self.busy.next()
    }

    /// Switches that frame, and returns it with its sender.
    pub(crate) fn step(&mut self, radios: &mut Radios<F>) -> Option<(InterfaceId, F)> {
        let now = self.busy.next();
        let (sender, lane) = self.busy.pop()?;
        let queue = self.senders.get_mut(&(sender, lane))?;
        let (frame, airtime) = queue.finish()?;
        if let Some(sent) = queue.start() {
            self.busy.push(sent, (sender, lane));
        }
        radios.counters.totals.sent += 1;
        radios.all[sender.index()].airtime += airtime;
        self.switch(radios, now, sender, &frame);
        Some((sender, frame))
    }

    /// Stores a frame that has reached a switch `now`, and forwards it through its receivers' ports.
    fn switch(&mut self, radios: &mut Radios<F>, now: Time, sender: InterfaceId, frame: &F) {
        let addressee = frame.addressee();
        let places = radios.links_towards(sender, addressee);
        let mut links = std::mem::take(&mut radios.all[sender.index()].links);
        for link in links[places].iter_mut().filter(|link| link.takes(addressee)) {
            let port = &radios.all[link.receiver.index()];
            let backlog = self.ports.entry(link.receiver).or_default();
            match backlog.admit(now, port.rate.airtime(frame.size()), port.queue_limit) {
                None => radios.overflow(sender),
                Some(_) if link.loses() => {
                    radios.counters.note(sender, link.receiver, Outcome::Lost)
                }
                Some(sent) => {
                    radios.counters.note(sender, link.receiver, Outcome::Carried);
                    radios.in_flight.push(link.arrival(sent), (link.receiver, frame.clone()));
                }
            }
        }
        radios.all[sender.index()].links = links;
    }
}
