//! `access: links`: each sender has its rate to itself.
//!
//! A frame waits in its sender's queue and takes its airtime. The links that are up at the moment
//! it has been sent decide who receives it. On each of them it then meets loss and delay, and
//! arrives even if the link goes down meanwhile.

use std::collections::VecDeque;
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

struct Queued<F> {
    sender: InterfaceId,
    frame: F,
    airtime: Duration,
}

pub(crate) struct Queues<F> {
    /// By sender.
    queues: Vec<Queue>,
    /// By when they will have been sent.
    frames: EventQueue<Queued<F>>,
}

impl<F: MediumFrame> Queues<F> {
    pub(crate) fn new(interfaces: usize) -> Self {
        Self { queues: vec![Queue::default(); interfaces], frames: EventQueue::default() }
    }

    pub(crate) fn send(
        &mut self,
        radios: &mut Radios<F>,
        time: Time,
        sender: InterfaceId,
        frame: F,
    ) {
        let Queue { idle, ahead } = &mut self.queues[sender.index()];
        let radio = &radios.all[sender.index()];
        while ahead.pop_front_if(|sent| *sent <= time).is_some() {}
        if *idle > time {
            if ahead.len() + 1 >= radio.queue_limit {
                return radios.overflow(sender);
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
    pub(crate) fn step(&mut self, radios: &mut Radios<F>) -> Option<(InterfaceId, F)> {
        let now = self.frames.next();
        let Queued { sender, frame, airtime } = self.frames.pop()?;
        let Radios { all, in_flight, counters, .. } = radios;
        let radio = &mut all[sender.index()];
        let addressee = frame.addressee();
        counters.totals.sent += 1;
        radio.airtime += airtime;
        for link in radio.links.iter_mut().filter(|link| link.takes(addressee)) {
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
