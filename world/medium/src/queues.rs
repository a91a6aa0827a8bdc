//! `access: links`: each sender has its rate to itself.
//!
//! A frame waits in its sender's queue and takes its airtime. The links that are up at the moment
//! it has been sent decide who receives it. On each of them it then meets loss and delay, and
//! arrives even if the link goes down meanwhile.
//!
//! A link with a rate has a queue of its own.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_world::{InterfaceId, Time};

use crate::MediumFrame;
use crate::backlog::Backlog;
use crate::counts::Outcome;
use crate::event_queue::EventQueue;
use crate::radios::{Lane, Radios};

struct Queued<F> {
    sender: InterfaceId,
    frame: F,
    airtime: Duration,
}

pub(crate) struct Queues<F> {
    /// By sender.
    queues: Vec<Backlog>,
    /// By sender and addressee, those of links with a rate, and of their senders' group frames.
    of_links: BTreeMap<(InterfaceId, Option<InterfaceId>), Backlog>,
    /// By when they will have been sent.
    frames: EventQueue<Queued<F>>,
}

impl<F> Default for Queues<F> {
    fn default() -> Self {
        Self { queues: Vec::new(), of_links: BTreeMap::new(), frames: EventQueue::default() }
    }
}

impl<F: MediumFrame> Queues<F> {
    /// Adds the next interface's.
    pub(crate) fn admit(&mut self) {
        self.queues.push(Backlog::default());
    }

    pub(crate) fn send(
        &mut self,
        radios: &mut Radios<F>,
        time: Time,
        sender: InterfaceId,
        frame: F,
    ) {
        let (lane, rate, limit) = radios.all[sender.index()].queue_for(frame.addressee());
        let queue = match lane {
            Lane::Own => &mut self.queues[sender.index()],
            Lane::Link(addressee) => self.of_links.entry((sender, addressee)).or_default(),
        };
        let airtime = rate.airtime(frame.size());
        match queue.admit(time, airtime, limit) {
            Some(sent) => self.frames.push(sent, Queued { sender, frame, airtime }),
            None => radios.overflow(sender),
        }
    }

    #[inline]
    pub(crate) fn warm_up(&self, sender: InterfaceId) {
        std::hint::black_box(self.queues[sender.index()].idle_from());
    }

    /// When a frame will next have been sent.
    pub(crate) fn next(&self) -> Time {
        self.frames.next()
    }

    /// Spreads that frame, and returns it with its sender.
    pub(crate) fn step(&mut self, radios: &mut Radios<F>) -> Option<(InterfaceId, F)> {
        let now = self.frames.next();
        let Queued { sender, frame, airtime } = self.frames.pop()?;
        radios.counters.totals.sent += 1;
        radios.all[sender.index()].airtime += airtime;
        let addressee = frame.addressee();
        let reached = radios.links_towards(sender, addressee);
        let Radios { all, in_flight, counters, .. } = radios;
        let links = all[sender.index()].links[reached].iter_mut();
        for link in links.filter(|link| link.takes(addressee)) {
            if link.loses() {
                counters.note(sender, link.receiver, Outcome::Lost);
            } else {
                counters.note(sender, link.receiver, Outcome::Carried);
                in_flight.push(link.arrival(now), (link.receiver, frame.clone()));
            }
        }
        Some((sender, frame))
    }
}
