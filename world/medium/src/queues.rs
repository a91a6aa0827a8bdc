//! `access: links`: each sender has its rate to itself.
//!
//! A frame waits in its sender's queue and takes its airtime. The links that are up at the moment
//! it has been sent decide who receives it. On each of them it then meets loss and delay, and
//! arrives even if the link goes down meanwhile.
//!
//! A link with a rate has a queue of its own. On a switch, frames wait again at the receiver's port.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use emud_world::{InterfaceId, Time};

use crate::MediumFrame;
use crate::counts::Outcome;
use crate::event_queue::EventQueue;
use crate::radios::Radios;

#[derive(Default, Clone)]
struct Queue {
    /// When the last frame in it will have been sent, and when each before it.
    idle: Time,
    ahead: VecDeque<Time>,
}

impl Queue {
    /// Takes a frame at `time`, and says when it will have been sent, unless there is no room.
    #[inline]
    fn admit(&mut self, time: Time, airtime: Duration, limit: usize) -> Option<Time> {
        while self.ahead.pop_front_if(|sent| *sent <= time).is_some() {}
        if self.idle > time {
            if self.ahead.len() + 1 >= limit {
                return None;
            }
            self.ahead.push_back(self.idle);
        }
        self.idle = time.max(self.idle) + airtime;
        Some(self.idle)
    }
}

struct Queued<F> {
    sender: InterfaceId,
    frame: F,
    airtime: Duration,
}

pub(crate) struct Queues<F> {
    /// By sender.
    queues: Vec<Queue>,
    /// By sender and addressee, those of links with a rate, and of their senders' group frames.
    of_links: BTreeMap<(InterfaceId, Option<InterfaceId>), Queue>,
    /// By receiver, those of a switch.
    ports: BTreeMap<InterfaceId, Queue>,
    /// By when they will have been sent.
    frames: EventQueue<Queued<F>>,
}

impl<F: MediumFrame> Queues<F> {
    pub(crate) fn new(interfaces: usize) -> Self {
        Self {
            queues: vec![Queue::default(); interfaces],
            of_links: BTreeMap::new(),
            ports: BTreeMap::new(),
            frames: EventQueue::default(),
        }
    }

    pub(crate) fn send(
        &mut self,
        radios: &mut Radios<F>,
        time: Time,
        sender: InterfaceId,
        frame: F,
    ) {
        let radio = &radios.all[sender.index()];
        let addressee = frame.addressee();
        let (queue, rate, limit) = match radio.link_rate(addressee) {
            Some(rate) => {
                (self.of_links.entry((sender, addressee)).or_default(), rate, radio.queue_at(rate))
            }
            None => (&mut self.queues[sender.index()], radio.rate, radio.queue_limit),
        };
        let airtime = rate.airtime(frame.size());
        match queue.admit(time, airtime, limit) {
            Some(sent) => self.frames.push(sent, Queued { sender, frame, airtime }),
            None => radios.overflow(sender),
        }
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
        let radio = &mut radios.all[sender.index()];
        radio.airtime += airtime;
        if radio.is_wired {
            self.switch(radios, now, sender, &frame);
            return Some((sender, frame));
        }
        let addressee = frame.addressee();
        let Radios { all, in_flight, counters, .. } = radios;
        for link in all[sender.index()].links.iter_mut().filter(|link| link.takes(addressee)) {
            if link.loses() {
                counters.note(sender, link.receiver, Outcome::Lost);
            } else {
                counters.note(sender, link.receiver, Outcome::Carried);
                in_flight.push(link.arrival(now), (link.receiver, frame.clone()));
            }
        }
        Some((sender, frame))
    }

    /// Stores a frame that has reached a switch `now`, and forwards it through its receivers' ports.
    fn switch(&mut self, radios: &mut Radios<F>, now: Time, sender: InterfaceId, frame: &F) {
        let addressee = frame.addressee();
        let mut links = std::mem::take(&mut radios.all[sender.index()].links);
        for link in links.iter_mut().filter(|link| link.takes(addressee)) {
            let port = &radios.all[link.receiver.index()];
            let queue = self.ports.entry(link.receiver).or_default();
            match queue.admit(now, port.rate.airtime(frame.size()), port.queue_limit) {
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
