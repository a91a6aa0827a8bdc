//! `access: shared`: the stations of each 802.11 channel, and the signals between them.
//!
//! A signal reaches those that its sender has links to, at once. A link's delay is added only
//! when a frame is handed over, so it has no bearing on who wins the channel.

mod backoff;
mod hearing;
mod minstrel;
mod outbox;
mod pulses;
mod receiver;
mod station;
mod thresholds;
mod timers;
mod timing;
mod transmitter;

use std::collections::VecDeque;

use emud_scenario::{Interface, Network, Scenario};
use emud_world::{InterfaceId, Time};

use self::hearing::{Ended, Hearing};
use self::outbox::Queued;
use self::station::{Kind, Station};
pub(crate) use self::thresholds::carrier_sense;
use self::timers::{Timer, Timers};
use self::timing::Rules;
use self::transmitter::Transmitter;
use crate::event_queue::EventQueue;
use crate::radios::Radios;
use crate::{LinkChange, MediumEvent, MediumFrame, propagation};

/// Whether a frame finds room is known only when the model has reached its time. So that a caller
/// who lags with polling cannot fill memory, a sender may be only so far ahead, beyond its queue.
const MOST_AHEAD: usize = 10_000;

/// A frame whose time has not come yet.
struct Offer<F> {
    sender: InterfaceId,
    frame: Queued<F>,
    is_late: bool,
}

/// By network, if it is shared.
struct Channels(Vec<Option<Rules>>);

impl Channels {
    fn of<F>(&self, radios: &Radios<F>, station: InterfaceId) -> Option<&Rules> {
        self.0[radios.all[station.index()].network.index()].as_ref()
    }
}

pub(crate) struct Shared<F> {
    channels: Channels,
    /// By interface, as are the next.
    stations: Vec<Station<F>>,
    transmitters: Vec<Transmitter>,
    timers: Timers,
    offers: EventQueue<Offer<F>>,
    /// By sender, how many of those are its own, and the time of its last.
    offered: Vec<(usize, Time)>,
    /// What has just become of frames of data, and has yet to be told.
    events: VecDeque<MediumEvent<F>>,
    /// The time of the last thing that happened, before which nothing can be put.
    now: Time,
}

impl<F: MediumFrame> Shared<F> {
    pub(crate) fn new(scenario: &Scenario) -> Self {
        let rules = |network: &Network| {
            Some(Rules::of(&network.phy?, propagation::noise(&network.medium.propagation)))
        };
        Self {
            channels: Channels(scenario.networks.iter().map(rules).collect()),
            stations: Vec::new(),
            transmitters: Vec::new(),
            timers: Timers::default(),
            offers: EventQueue::default(),
            offered: Vec::new(),
            events: VecDeque::new(),
            now: Time::ZERO,
        }
    }

    /// Adds the next interface.
    pub(crate) fn admit(&mut self, scenario: &Scenario, interface: &Interface) {
        let seed = scenario.seed.named("stations").numbered(interface.id.0.into());
        let transmitter = Transmitter::new(interface, scenario.stop, seed);
        self.timers.admit();
        if let Some(pulses) = &transmitter.pulses {
            self.timers.wake_by(pulses.next, interface.id);
        }
        self.stations.push(Station::new(seed));
        self.transmitters.push(transmitter);
        self.offered.push((0, Time::ZERO));
    }

    pub(crate) fn send(
        &mut self,
        radios: &mut Radios<F>,
        time: Time,
        sender: InterfaceId,
        frame: F,
    ) {
        let is_jammer = self.transmitters[sender.index()].pulses.is_some();
        let Some(rules) = self.channels.of(radios, sender).filter(|_| !is_jammer) else { return };
        let radio = &radios.all[sender.index()];
        let (count, last) = &mut self.offered[sender.index()];
        if *count >= radio.queue_limit + MOST_AHEAD {
            return radios.overflow(sender);
        }
        *count += 1;
        *last = time.max(*last).max(self.now);
        let of_link = radio.link_rate(frame.addressee());
        let rate = match frame.addressee() {
            None => Some(rules.broadcast_rate(of_link.unwrap_or(radio.rate))),
            Some(_) if radio.adapts => of_link,
            Some(_) => of_link.or(Some(radio.rate)),
        };
        self.offers.push(*last, Offer { sender, frame: (frame, rate), is_late: time < *last });
    }

    /// When there is next something to do, unless a link changes first.
    pub(crate) fn next(&self) -> Time {
        if self.events.is_empty() { self.timers.next().min(self.offers.next()) } else { self.now }
    }

    /// Does the next thing. If that ends an attempt at a data frame, or the last one, it says so.
    pub(crate) fn step(&mut self, radios: &mut Radios<F>) -> Option<MediumEvent<F>> {
        if self.events.is_empty() {
            self.now = self.next();
            if self.timers.next() > self.now {
                let offer = self.offers.pop()?;
                self.enqueue(radios, offer);
            } else {
                match self.timers.pop()? {
                    (Timer::End, node) => self.end(radios, node),
                    (Timer::Alarm, node) => self.wake(radios, node),
                }
            }
        }
        self.events.pop_front()
    }

    /// Follows a change that has been made to a link, which matters here if it is in mid-frame. If
    /// the link was up before, so much power was `arriving` over it.
    pub(crate) fn relink(
        &mut self,
        radios: &mut Radios<F>,
        change: LinkChange,
        arriving: Option<f32>,
    ) {
        let LinkChange { at, from, to, quality } = change;
        self.now = self.now.max(at);
        let transmitter = &mut self.transmitters[from.index()];
        let is_jamming = transmitter.pulses.as_ref().is_some_and(|pulses| pulses.is_on);
        let on_air = self.stations[from.index()].on_air();
        if !is_jamming && (on_air.is_none() || arriving.is_some() == quality.is_some()) {
            return;
        }
        let Some(rules) = self.channels.of(radios, from) else { return };
        let station = &mut self.stations[to.index()];
        let link = radios.all[from.index()].links.iter_mut().find(|link| link.receiver == to);
        let before = arriving.unwrap_or(0.0).into();
        match (on_air, link) {
            (None, link) => {
                let after = link.map_or(0.0, |link| transmitter.radiate(link).power);
                station.receiver.jam(self.now, before, after);
            }
            (Some(_), Some(link)) => {
                link.came_late = true;
                station.receiver.disturb(self.now, transmitter.radiate(link).power, rules);
            }
            (Some(transmission), None) => {
                if station.receiver.end(self.now, from, before) {
                    station.miss(&transmission, rules);
                }
            }
        }
        station.settle(self.now, rules);
        self.timers.wake_by(station.due(rules), to);
    }

    fn enqueue(&mut self, radios: &mut Radios<F>, Offer { sender, frame, is_late }: Offer<F>) {
        self.offered[sender.index()].0 -= 1;
        let Some(rules) = self.channels.of(radios, sender) else { return };
        let station = &mut self.stations[sender.index()];
        if station.outbox.len() >= radios.all[sender.index()].queue_limit {
            return radios.overflow(sender);
        }
        station.enqueue(self.now, frame, is_late, rules);
        self.wake(radios, sender);
    }

    /// Lets a station act if its time has come, which a busy channel may have put off.
    fn wake(&mut self, radios: &mut Radios<F>, node: InterfaceId) {
        if self.transmitters[node.index()].pulses.is_some() {
            return self.switch_jammer(radios, node);
        }
        let Self { channels, stations, transmitters, timers, events, now, .. } = self;
        let Some(rules) = channels.of(radios, node) else { return };
        let station = &mut stations[node.index()];
        let is_due = station.due(rules) <= *now;
        let begun =
            if is_due { station.act(*now, rules, &mut radios.counters.totals) } else { None };
        timers.wake_by(station.due(rules), node);
        let Some(transmission) = begun else {
            events
                .extend(station.outbox.given_up().map(|it| MediumEvent::GaveUp(node, it.clone())));
            return hand_over(station, *now, &mut radios.in_flight);
        };
        timers.end_at(*now + transmission.airtime, node);
        for link in &mut radios.all[node.index()].links {
            let arrival = transmitters[node.index()].radiate(link);
            let is_mine = transmission.addressee == Some(link.receiver);
            stations[link.receiver.index()].sense(
                *now,
                node,
                (&transmission, arrival),
                is_mine,
                rules,
            );
        }
    }

    fn switch_jammer(&mut self, radios: &mut Radios<F>, jammer: InterfaceId) {
        let Some(rules) = self.channels.of(radios, jammer) else { return };
        let transmitter = &mut self.transmitters[jammer.index()];
        let Some(pulses) = &mut transmitter.pulses else { return };
        pulses.switch(self.now);
        self.timers.wake_by(pulses.next, jammer);
        let is_on = pulses.is_on;
        for link in &mut radios.all[jammer.index()].links {
            let before = std::mem::take(&mut link.arriving).into();
            let after = if is_on { transmitter.radiate(link).power } else { 0.0 };
            let station = &mut self.stations[link.receiver.index()];
            station.receiver.jam(self.now, before, after);
            station.settle(self.now, rules);
            self.timers.wake_by(station.due(rules), link.receiver);
        }
    }

    /// Ends a station's transmission.
    fn end(&mut self, radios: &mut Radios<F>, sender: InterfaceId) {
        let Self { channels, stations, transmitters, timers, events, now, .. } = self;
        let now = *now;
        let Some(rules) = channels.of(radios, sender) else { return };
        let Some(transmission) = &stations[sender.index()].on_air() else { return };
        let ended = Ended { now, sender, transmission, rules };
        let is_data = transmission.kind == Kind::Data;
        let mut window = std::mem::take(&mut stations[sender.index()].outbox.window);
        let Radios { all, in_flight, counters, .. } = radios;
        all[sender.index()].airtime += transmission.airtime;
        for mpdu in window.iter().filter(|mpdu| is_data && !mpdu.bytes.is_empty()) {
            counters.totals.sent += 1;
            events.push_back(MediumEvent::Sent(sender, mpdu.frame.clone()));
        }
        for link in &mut all[sender.index()].links {
            let to = link.receiver;
            let is_mine = transmission.addressee == Some(to);
            let station = &mut stations[to.index()];
            let arrival = transmitters[sender.index()].arrival(link);
            let was_followed = station.receiver.end(now, sender, arrival.power);
            let is_counted =
                is_data && (is_mine || !link.is_faint) && link.takes(transmission.addressee);
            if was_followed || is_counted {
                let receiver = was_followed.then_some(&mut station.receiver);
                let mut hearing = Hearing { link, arrival, receiver };
                let frames = window.iter_mut().filter(|mpdu| !mpdu.bytes.is_empty());
                let is_decoded = if is_data {
                    hearing.data(&ended, frames, counters, in_flight)
                } else {
                    hearing.control(&ended)
                };
                if is_decoded {
                    station.decode(
                        now,
                        (sender, transmission),
                        is_mine,
                        rules,
                        &mut counters.totals,
                    );
                    hand_over(station, now, in_flight);
                } else if was_followed {
                    station.miss(transmission, rules);
                }
            }
            link.came_late = false;
            station.settle(now, rules);
            timers.wake_by(station.due(rules), to);
        }
        let station = &mut stations[sender.index()];
        station.outbox.window = window;
        station.finish(now, rules, &mut counters.totals);
        hand_over(station, now, in_flight);
        timers.wake_by(station.due(rules), sender);
    }
}

/// Sends on their way those of a station's frames that their addressee has in order.
fn hand_over<F: MediumFrame>(
    station: &mut Station<F>,
    now: Time,
    in_flight: &mut EventQueue<(InterfaceId, F)>,
) {
    station.outbox.release(|to, delay, frame| in_flight.push(now + delay, (to, frame)));
}
