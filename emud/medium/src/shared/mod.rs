//! `access: shared`: the stations of one 802.11 channel, and the signals between them.
//!
//! A signal reaches those that its sender has links to, at once. A link's delay is added only
//! when a copy is handed over, so it has no bearing on who wins the channel.

mod backoff;
mod interference;
mod receiver;
mod station;
mod timetable;
mod timing;

use emud_scenario::Scenario;
use emud_world::{BitRate, NodeId, Time};

use self::receiver::Heard;
use self::station::{Kind, Signal, Station};
use self::timetable::{Cue, Timetable};
use self::timing::Rules;
use crate::agenda::Agenda;
use crate::counts::Fate;
use crate::ether::Ether;
use crate::{Airborne, LinkChange};

/// Whether a frame finds room is known only when the model has reached its time. So that a caller
/// who lags with polling cannot fill memory, a sender may be only so far ahead, beyond its queue.
const MOST_AHEAD: usize = 10_000;

/// A frame whose time has not come yet.
struct Offer<F> {
    sender: NodeId,
    frame: (F, BitRate),
    is_late: bool,
}

pub(crate) struct Shared<F> {
    rules: Rules,
    stations: Vec<Station<F>>,
    timetable: Timetable,
    offers: Agenda<Offer<F>>,
    /// By sender, how many of those are its own, and the time of its last.
    offered: Vec<(usize, Time)>,
    /// The time of the last thing that happened, before which nothing can be put.
    now: Time,
}

impl<F: Airborne> Shared<F> {
    pub(crate) fn new(scenario: &Scenario) -> Self {
        let (seed, nodes) = (scenario.seed.named("stations"), scenario.nodes.len());
        Self {
            rules: Rules::of(scenario),
            stations: (0..nodes as u64).map(|id| Station::new(seed.numbered(id))).collect(),
            timetable: Timetable::new(nodes),
            offers: Agenda::default(),
            offered: vec![(0, Time::ZERO); nodes],
            now: Time::ZERO,
        }
    }

    pub(crate) fn send(&mut self, ether: &mut Ether<F>, time: Time, sender: NodeId, frame: F) {
        let (radio, (count, last)) =
            (&ether.radios[sender.index()], &mut self.offered[sender.index()]);
        if *count >= radio.queue_limit + MOST_AHEAD {
            return ether.overflow(sender);
        }
        (*count, *last) = (*count + 1, time.max(*last).max(self.now));
        self.offers
            .push(*last, Offer { sender, frame: (frame, radio.rate), is_late: time < *last });
    }

    /// When there is next something to do, unless a link changes first.
    pub(crate) fn next(&self) -> Time {
        self.timetable.next().min(self.offers.next())
    }

    /// Does the next thing. If that ends an attempt at a data frame, returns it with its sender.
    pub(crate) fn step(&mut self, ether: &mut Ether<F>) -> Option<(NodeId, F)> {
        self.now = self.next();
        if self.timetable.next() > self.now {
            let offer = self.offers.pop()?;
            self.admit(ether, offer);
            return None;
        }
        match self.timetable.pop()? {
            (Cue::End, node) => self.end(ether, node).map(|frame| (node, frame)),
            (Cue::Alarm, node) => {
                self.wake(ether, node);
                None
            }
        }
    }

    /// Follows a change that has been made to a link, which matters here if it is in mid-frame.
    pub(crate) fn relink(
        &mut self,
        LinkChange { at, from, to, quality }: LinkChange,
        was_up: bool,
    ) {
        self.now = self.now.max(at);
        let Some(signal) = self.stations[from.index()].on_air else { return };
        let hearer = &mut self.stations[to.index()];
        match (was_up, quality.is_some()) {
            (false, true) => {
                hearer.sense_midway(self.now, &self.rules);
                self.stations[from.index()].latecomers.push(to);
            }
            (true, false) => {
                hearer.lose(self.now, from, &signal, false, &self.rules);
                hearer.settle(self.now, &self.rules);
                self.timetable.wake_by(hearer.due(&self.rules), to);
            }
            _ => {}
        }
    }

    fn admit(&mut self, ether: &mut Ether<F>, Offer { sender, frame, is_late }: Offer<F>) {
        self.offered[sender.index()].0 -= 1;
        let station = &mut self.stations[sender.index()];
        if station.queue.len() >= ether.radios[sender.index()].queue_limit {
            return ether.overflow(sender);
        }
        station.enqueue(self.now, frame, is_late, &self.rules);
        self.wake(ether, sender);
    }

    /// Lets a station act if its time has come, which a busy channel may have put off.
    fn wake(&mut self, ether: &mut Ether<F>, node: NodeId) {
        let Self { rules, stations, timetable, now, .. } = self;
        let station = &mut stations[node.index()];
        let is_due = station.due(rules) <= *now;
        let begun = is_due.then(|| station.act(*now, rules, &mut ether.tally.counts)).flatten();
        timetable.wake_by(station.due(rules), node);
        let Some(signal) = begun else { return };
        timetable.end_at(*now + signal.airtime, node);
        for link in &ether.radios[node.index()].links {
            let is_mine = signal.addressee == Some(link.hearer);
            stations[link.hearer.index()].sense(*now, node, &signal, is_mine, rules);
        }
    }

    /// Ends a station's transmission, and returns the frame if it was one of data.
    fn end(&mut self, ether: &mut Ether<F>, sender: NodeId) -> Option<F> {
        let station = &self.stations[sender.index()];
        let signal = station.on_air?;
        let data = station.queue.front().filter(|_| signal.kind == Kind::Data);
        let data = data.map(|(frame, _)| frame.clone());
        let Ether { radios, in_flight, tally, .. } = ether;
        let radio = &mut radios[sender.index()];
        radio.airtime += signal.airtime;
        tally.counts.sent += u64::from(data.is_some());
        for link in &mut radio.links {
            let is_whole = !link.loses() && !link.is_unheard;
            let fate = self.reach(sender, link.hearer, &signal, is_whole);
            let Some(frame) = data.as_ref().filter(|_| link.takes(signal.addressee)) else {
                continue;
            };
            let served = &mut self.stations[sender.index()].served;
            let is_again = fate == Fate::Carried && served.contains(&link.hearer);
            tally.note(sender, link.hearer, if is_again { Fate::Duplicate } else { fate });
            if fate == Fate::Carried && !is_again {
                served.extend(signal.addressee.map(|_| link.hearer));
                in_flight.push(link.arrival(self.now), (link.hearer, frame.clone()));
            }
        }
        let station = &mut self.stations[sender.index()];
        station.finish(self.now, sender, &self.rules);
        self.timetable.wake_by(station.due(&self.rules), sender);
        data
    }

    /// Ends a signal at one of its hearers. It `is_whole` unless their link lost it.
    fn reach(&mut self, sender: NodeId, to: NodeId, signal: &Signal, is_whole: bool) -> Fate {
        let Self { rules, stations, timetable, now, .. } = self;
        let came_late = stations[sender.index()].latecomers.contains(&to);
        let hearer = &mut stations[to.index()];
        let fate = match hearer.lose(*now, sender, signal, is_whole, rules) {
            _ if came_late || !is_whole => Fate::Lost,
            Heard::Clearly => Fate::Carried,
            Heard::Garbled | Heard::Noise => Fate::Collided,
        };
        if fate == Fate::Carried {
            hearer.decode(*now, sender, signal, signal.addressee == Some(to), rules);
        }
        hearer.settle(*now, rules);
        timetable.wake_by(hearer.due(rules), to);
        fate
    }
}
