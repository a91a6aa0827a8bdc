//! The queue of a wired sender, in which TCP connections take turns with each other and the rest.
//!
//! A real host keeps a connection's backlog in its socket, where it holds up nothing else. A backend
//! that takes each frame from its sender at once has that backlog here. The order is that of
//! self-clocked fair queueing (Golestani, 1994), in which frames other than TCP's are one flow.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use emud_world::Time;

use crate::MediumFrame;
use crate::backlog::Backlog;
use crate::event_queue::EventQueue;

/// A connection with fewer frames than this in a full queue is not what has filled it.
const SPARSE: usize = 4;

type FlowKey = Option<[u16; 2]>;

struct Waiting<F> {
    frame: F,
    airtime: Duration,
    flow: FlowKey,
}

#[derive(Default)]
struct Flow {
    frames: usize,
    /// Its last frame's place in the order.
    turn: Time,
}

pub(crate) struct FairQueue<F> {
    backlog: Backlog,
    flows: BTreeMap<FlowKey, Flow>,
    /// The frames that came after the one being sent was chosen, with their times.
    arrivals: VecDeque<(Time, Waiting<F>)>,
    /// The others, by turn.
    waiting: EventQueue<Waiting<F>>,
    sending: Option<Waiting<F>>,
    /// The turn of the last frame that was chosen, and when that has been sent.
    turn: Time,
    free: Time,
}

impl<F: MediumFrame> FairQueue<F> {
    pub(crate) fn new() -> Self {
        Self {
            backlog: Backlog::default(),
            flows: BTreeMap::new(),
            arrivals: VecDeque::new(),
            waiting: EventQueue::default(),
            sending: None,
            turn: Time::ZERO,
            free: Time::ZERO,
        }
    }

    /// Takes a frame at `time`, and says whether there was room.
    pub(crate) fn admit(&mut self, time: Time, frame: F, airtime: Duration, limit: usize) -> bool {
        let flow = frame.connection();
        let is_sparse = self.flows.get(&flow).is_none_or(|own| own.frames < SPARSE);
        if flow.is_some() && is_sparse && self.flows.len() <= limit {
            self.backlog.delay(time, airtime);
        } else if self.backlog.admit(time, airtime, limit).is_none() {
            return false;
        }
        self.flows.entry(flow).or_default().frames += 1;
        self.arrivals.push_back((time, Waiting { frame, airtime, flow }));
        true
    }

    /// Starts on the next frame unless one is being sent, and says when that will have been.
    pub(crate) fn start(&mut self) -> Option<Time> {
        if self.sending.is_some() {
            return None;
        } else if self.waiting.next() == Time::NEVER {
            self.free = self.free.max(self.arrivals.front()?.0);
        }
        while let Some((_, new)) = self.arrivals.pop_front_if(|(time, _)| *time <= self.free) {
            let flow = self.flows.entry(new.flow).or_default();
            flow.turn = flow.turn.max(self.turn) + new.airtime;
            self.waiting.push(flow.turn, new);
        }
        self.turn = self.waiting.next();
        let next = self.sending.insert(self.waiting.pop()?);
        self.free += next.airtime;
        Some(self.free)
    }

    /// Gives up the frame that has been sent, with its airtime.
    pub(crate) fn finish(&mut self) -> Option<(F, Duration)> {
        let Waiting { frame, airtime, flow } = self.sending.take()?;
        let own = self.flows.get_mut(&flow)?;
        own.frames -= 1;
        if own.frames == 0 {
            self.flows.remove(&flow);
        }
        Some((frame, airtime))
    }
}
