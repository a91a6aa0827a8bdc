//! `access: shared`: the stations of each 802.11 channel, and the signals between them.
//!
//! A signal reaches those that its sender has links to, at once. A link's delay is added only
//! when a frame is handed over, so it has no bearing on who wins the channel.

mod backoff;
mod interference;
mod receiver;
mod station;
mod timers;
mod timing;

use emud_scenario::Scenario;
use emud_world::{BitRate, InterfaceId, NetworkId, Time};

use self::receiver::Heard;
use self::station::{Kind, Signal, Station};
use self::timers::{Timer, Timers};
use self::timing::Rules;
use crate::counts::Outcome;
use crate::event_queue::EventQueue;
use crate::radios::Radios;
use crate::{LinkChange, MediumFrame};

/// Whether a frame finds room is known only when the model has reached its time. So that a caller
/// who lags with polling cannot fill memory, a sender may be only so far ahead, beyond its queue.
const MOST_AHEAD: usize = 10_000;

/// A frame whose time has not come yet.
struct Offer<F> {
    sender: InterfaceId,
    frame: (F, BitRate),
    is_late: bool,
}

pub(crate) struct Shared<F> {
    /// By network.
    rules: Vec<Rules>,
    stations: Vec<Station<F>>,
    timers: Timers,
    offers: EventQueue<Offer<F>>,
    /// By sender, how many of those are its own, and the time of its last.
    offered: Vec<(usize, Time)>,
    /// The time of the last thing that happened, before which nothing can be put.
    now: Time,
}

impl<F: MediumFrame> Shared<F> {
    pub(crate) fn new(scenario: &Scenario) -> Self {
        let seed = scenario.seed.named("stations");
        let count = scenario.interfaces.len();
        Self {
            rules: scenario.networks.iter().map(|network| Rules::of(scenario, network)).collect(),
            stations: (0..count as u64).map(|id| Station::new(seed.numbered(id))).collect(),
            timers: Timers::new(count),
            offers: EventQueue::default(),
            offered: vec![(0, Time::ZERO); count],
            now: Time::ZERO,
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
        let (count, last) = &mut self.offered[sender.index()];
        if *count >= radio.queue_limit + MOST_AHEAD {
            return radios.overflow(sender);
        }
        *count += 1;
        *last = time.max(*last).max(self.now);
        let rate = radio.link_rate(frame.addressee()).unwrap_or(radio.rate);
        self.offers.push(*last, Offer { sender, frame: (frame, rate), is_late: time < *last });
    }

    /// When there is next something to do, unless a link changes first.
    pub(crate) fn next(&self) -> Time {
        self.timers.next().min(self.offers.next())
    }

    /// Does the next thing. If that ends an attempt at a data frame, returns it with its sender.
    pub(crate) fn step(&mut self, radios: &mut Radios<F>) -> Option<(InterfaceId, F)> {
        self.now = self.next();
        if self.timers.next() > self.now {
            let offer = self.offers.pop()?;
            self.admit(radios, offer);
            return None;
        }
        match self.timers.pop()? {
            (Timer::End, node) => self.end(radios, node).map(|frame| (node, frame)),
            (Timer::Alarm, node) => {
                self.wake(radios, node);
                None
            }
        }
    }

    /// Follows a change that has been made to a link, which matters here if it is in mid-frame.
    pub(crate) fn relink(
        &mut self,
        LinkChange { at, from, to, quality }: LinkChange,
        network: NetworkId,
        was_up: bool,
    ) {
        let rules = &self.rules[network.index()];
        self.now = self.now.max(at);
        let Some(signal) = self.stations[from.index()].on_air else { return };
        let receiver = &mut self.stations[to.index()];
        match (was_up, quality.is_some()) {
            (false, true) => {
                receiver.sense_midway(self.now, rules);
                self.stations[from.index()].latecomers.push(to);
            }
            (true, false) => {
                receiver.lose(self.now, from, &signal, false, rules);
                receiver.settle(self.now, rules);
                self.timers.wake_by(receiver.due(rules), to);
            }
            _ => {}
        }
    }

    fn admit(&mut self, radios: &mut Radios<F>, Offer { sender, frame, is_late }: Offer<F>) {
        self.offered[sender.index()].0 -= 1;
        let station = &mut self.stations[sender.index()];
        let radio = &radios.all[sender.index()];
        if station.queue.len() >= radio.queue_limit {
            return radios.overflow(sender);
        }
        station.enqueue(self.now, frame, is_late, &self.rules[radio.network.index()]);
        self.wake(radios, sender);
    }

    /// Lets a station act if its time has come, which a busy channel may have put off.
    fn wake(&mut self, radios: &mut Radios<F>, node: InterfaceId) {
        let Self { rules, stations, timers, now, .. } = self;
        let rules = &rules[radios.all[node.index()].network.index()];
        let station = &mut stations[node.index()];
        let is_due = station.due(rules) <= *now;
        let begun = is_due.then(|| station.act(*now, rules, &mut radios.counters.totals)).flatten();
        timers.wake_by(station.due(rules), node);
        let Some(signal) = begun else { return };
        timers.end_at(*now + signal.airtime, node);
        for link in &radios.all[node.index()].links {
            let is_mine = signal.addressee == Some(link.receiver);
            stations[link.receiver.index()].sense(*now, node, &signal, is_mine, rules);
        }
    }

    /// Ends a station's transmission, and returns the frame if it was one of data.
    fn end(&mut self, radios: &mut Radios<F>, sender: InterfaceId) -> Option<F> {
        let station = &self.stations[sender.index()];
        let signal = station.on_air?;
        let data = station.queue.front().filter(|_| signal.kind == Kind::Data);
        let data = data.map(|(frame, _)| frame.clone());
        let Radios { all, in_flight, counters, .. } = radios;
        let radio = &mut all[sender.index()];
        radio.airtime += signal.airtime;
        counters.totals.sent += u64::from(data.is_some());
        for link in &mut radio.links {
            let is_whole = !link.loses() && !link.is_receiver_down;
            let outcome = self.reach([sender, link.receiver], radio.network, &signal, is_whole);
            let Some(frame) = data.as_ref().filter(|_| link.takes(signal.addressee)) else {
                continue;
            };
            let served = &mut self.stations[sender.index()].served;
            let is_again = outcome == Outcome::Carried && served.contains(&link.receiver);
            counters.note(
                sender,
                link.receiver,
                if is_again { Outcome::Duplicate } else { outcome },
            );
            if outcome == Outcome::Carried && !is_again {
                if signal.addressee.is_some() {
                    served.push(link.receiver);
                }
                in_flight.push(link.arrival(self.now), (link.receiver, frame.clone()));
            }
        }
        let station = &mut self.stations[sender.index()];
        let rules = &self.rules[radio.network.index()];
        station.finish(self.now, sender, rules);
        self.timers.wake_by(station.due(rules), sender);
        data
    }

    /// Ends a signal at one of its receivers. It `is_whole` unless their link lost it.
    fn reach(
        &mut self,
        [sender, to]: [InterfaceId; 2],
        network: NetworkId,
        signal: &Signal,
        is_whole: bool,
    ) -> Outcome {
        let Self { rules, stations, timers, now, .. } = self;
        let rules = &rules[network.index()];
        let came_late = stations[sender.index()].latecomers.contains(&to);
        let receiver = &mut stations[to.index()];
        let outcome = match receiver.lose(*now, sender, signal, is_whole, rules) {
            _ if came_late || !is_whole => Outcome::Lost,
            Heard::Clearly => Outcome::Carried,
            Heard::Garbled | Heard::Noise => Outcome::Collided,
        };
        if outcome == Outcome::Carried {
            receiver.decode(*now, sender, signal, signal.addressee == Some(to), rules);
        }
        receiver.settle(*now, rules);
        timers.wake_by(receiver.due(rules), to);
        outcome
    }
}
