//! `access: links`: each sender has its rate to itself.
//!
//! A frame waits in its sender's queue and takes its airtime. The links that are up at the moment
//! it has been sent decide who gets a copy. Each copy then meets its link's loss and delay, and
//! arrives even if the link goes down meanwhile.

use std::collections::VecDeque;
use std::time::Duration;

use emud_world::{NodeId, Time};

use crate::Airborne;
use crate::agenda::Agenda;
use crate::counts::Fate;
use crate::ether::Ether;

#[derive(Default, Clone)]
struct Queue {
    /// When the last frame in it will have been sent, and when each before it.
    idle: Time,
    ahead: VecDeque<Time>,
}

struct Queued<F> {
    sender: NodeId,
    frame: F,
    airtime: Duration,
}

pub(crate) struct Queues<F> {
    /// By sender.
    queues: Vec<Queue>,
    /// By when they will have been sent.
    frames: Agenda<Queued<F>>,
}

impl<F: Airborne> Queues<F> {
    pub(crate) fn new(nodes: usize) -> Self {
        Self { queues: vec![Queue::default(); nodes], frames: Agenda::default() }
    }

    pub(crate) fn send(&mut self, ether: &mut Ether<F>, time: Time, sender: NodeId, frame: F) {
        let Queue { idle, ahead } = &mut self.queues[sender.index()];
        let radio = &ether.radios[sender.index()];
        while ahead.pop_front_if(|sent| *sent <= time).is_some() {}
        if *idle > time {
            if ahead.len() + 1 >= radio.queue_limit {
                return ether.overflow(sender);
            }
            ahead.push_back(*idle);
        }
        let airtime = radio.rate.airtime(frame.size());
        *idle = time.max(*idle) + airtime;
        self.frames.push(*idle, Queued { sender, frame, airtime });
    }

    /// When a frame will next have been sent.
    pub(crate) fn next(&self) -> Time {
        self.frames.next()
    }

    /// Spreads that frame, and returns it with its sender.
    pub(crate) fn step(&mut self, ether: &mut Ether<F>) -> Option<(NodeId, F)> {
        let now = self.frames.next();
        let Queued { sender, frame, airtime } = self.frames.pop()?;
        let Ether { radios, in_flight, tally, .. } = ether;
        let (radio, addressee) = (&mut radios[sender.index()], frame.addressee());
        tally.counts.sent += 1;
        radio.airtime += airtime;
        for link in radio.links.iter_mut().filter(|link| link.takes(addressee)) {
            if link.loses() {
                tally.note(sender, link.hearer, Fate::Lost);
            } else {
                tally.note(sender, link.hearer, Fate::Carried);
                in_flight.push(link.arrival(now), (link.hearer, frame.clone()));
            }
        }
        Some((sender, frame))
    }
}
