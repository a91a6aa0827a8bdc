//! Takes frames in and hands them to their receivers, in order of time with the changes of links.

use std::collections::VecDeque;
use std::time::Duration;

use emud_scenario::{Access, Scenario};
use emud_world::{InterfaceId, Time};

use crate::queues::Queues;
use crate::radios::{Radio, Radios};
use crate::shared::Shared;
use crate::wires::Wires;
use crate::{Change, Counts, Frame, LinkChange, LinkCounts, MediumEvent, MediumFrame, RateChange};

/// Room for so many changes is kept between them.
const KEPT_ROOM: usize = 4096;

/// The frames that are queued or in flight.
pub struct Medium<F = Frame> {
    radios: Radios<F>,
    /// Where frames wait for their turn: under `access: links`, on any wires, and on any shared
    /// channels.
    queues: Queues<F>,
    wires: Option<Box<Wires<F>>>,
    shared: Option<Box<Shared<F>>>,
    changes: VecDeque<LinkChange>,
    rates: VecDeque<RateChange>,
    /// No link so far has been quicker than this.
    least_delay: Duration,
}

impl<F: MediumFrame> Medium<F> {
    /// With no link up yet.
    pub fn new(scenario: &Scenario) -> Self {
        let is_shared = scenario.networks.iter().any(|it| it.medium.access == Access::Shared);
        let is_wired = scenario.networks.iter().any(|it| it.medium.wired);
        let mut medium = Self {
            radios: Radios::new(scenario),
            queues: Queues::default(),
            wires: is_wired.then(|| Box::new(Wires::new())),
            shared: is_shared.then(|| Box::new(Shared::new(scenario))),
            changes: VecDeque::new(),
            rates: VecDeque::new(),
            least_delay: Duration::MAX,
        };
        medium.admit(scenario);
        medium
    }

    /// Takes in the interfaces that the scenario has gained, before any frame or change of theirs.
    pub fn admit(&mut self, scenario: &Scenario) {
        for index in self.radios.all.len()..scenario.interface_count() {
            let interface = scenario.interface(InterfaceId::from_index(index));
            self.radios.admit(scenario, interface);
            self.queues.admit();
            if let Some(shared) = &mut self.shared {
                shared.admit(scenario, interface);
            }
        }
    }

    /// Takes the next changes of the stream, and makes each when its time has come.
    pub fn schedule(&mut self, changes: &[Change]) {
        // A crowd's links all come up at once, and their room is not needed again.
        if self.changes.is_empty() {
            self.changes.shrink_to(KEPT_ROOM);
        }
        for change in changes {
            match *change {
                Change::Link(change) => {
                    if let Some(link) = change.quality {
                        self.least_delay =
                            self.least_delay.min(link.delay.saturating_sub(link.jitter));
                    }
                    self.changes.push_back(change);
                }
                Change::Rate(change) => self.rates.push_back(change),
                Change::Gate(_) | Change::Contact(_) => {}
            }
        }
    }

    /// Has it count for each link from now on.
    pub fn count_per_link(&mut self) {
        self.radios.counters.per_link.get_or_insert_default();
    }

    /// What has become of one interface's frames at another, since [`Self::count_per_link`].
    pub fn link_counts(&self, from: InterfaceId, to: InterfaceId) -> LinkCounts {
        let counts =
            self.radios.counters.per_link.as_ref().and_then(|per_link| per_link.get(&(from, to)));
        let overflowed = self.radios.all.get(from.index()).map_or(0, |radio| radio.overflowed);
        LinkCounts { overflowed, ..counts.copied().unwrap_or_default() }
    }

    /// How long each interface's finished transmissions took, ACKs and the like included, in order of id.
    pub fn airtimes(&self) -> Vec<Duration> {
        self.radios.all.iter().map(|radio| radio.airtime).collect()
    }

    /// Puts a frame in its sender's queue, which it joined at `time`.
    ///
    /// That may lie before what has been polled. What has happened since is not undone.
    pub fn send(&mut self, time: Time, sender: InterfaceId, frame: F) {
        while let Some(change) = self.rates.pop_front_if(|change| change.at <= time) {
            let radio = &mut self.radios.all[change.interface.index()];
            radio.rate = change.rate;
            radio.adapts = change.adapts;
            radio.queue_limit = change.queue as usize;
        }
        let Some(radio) = self.radios.all.get(sender.index()) else { return };
        match (&mut self.wires, &mut self.shared) {
            (Some(wires), _) if radio.is_wired => wires.send(&mut self.radios, time, sender, frame),
            (_, Some(shared)) if radio.access == Access::Shared => {
                shared.send(&mut self.radios, time, sender, frame)
            }
            _ => self.queues.send(&mut self.radios, time, sender, frame),
        }
    }

    /// While an interface is down, it receives no frames and acknowledges nothing.
    pub fn set_down(&mut self, interface: InterfaceId, is_down: bool) {
        self.radios.set_down(interface, is_down);
    }

    /// The interfaces that a sender has links to at present.
    pub fn receivers(&self, sender: InterfaceId) -> impl ExactSizeIterator<Item = InterfaceId> {
        self.radios.all[sender.index()].links.iter().map(|link| link.receiver)
    }

    /// Brings what a sender's next frame needs into the processor's cache. It changes nothing.
    #[inline]
    pub fn warm_up(&self, sender: InterfaceId) {
        let radio = &self.radios.all[sender.index()];
        std::hint::black_box((radio.link_rates.len(), radio.rate, radio.airtime, radio.is_wired));
        self.queues.warm_up(sender);
    }

    /// When a link next changes.
    pub fn next_change(&self) -> Time {
        self.changes.front().map_or(Time::NEVER, |change| change.at)
    }

    /// Whether any frame has yet to leave its sender.
    pub fn is_sending(&self) -> bool {
        self.queues.next().min(self.next_on_wires()).min(self.next_on_channels()) < Time::NEVER
    }

    /// None of the frames that have been given so far arrives before this.
    ///
    /// Only arrivals can be seen from outside, so a real-time backend may sleep until then.
    pub fn next_arrival(&self) -> Time {
        let sent = match self.next_on_channels() {
            Time::NEVER => self.queues.next(),
            // A link that goes down can free the channel for a frame that is held back.
            next => next.min(self.next_change()).min(self.queues.next()),
        };
        self.radios.in_flight.next().min(sent.min(self.next_on_wires()) + self.least_delay)
    }

    /// The earliest thing that is due by `now`, with its modelled time.
    pub fn poll(&mut self, now: Time) -> Option<(Time, MediumEvent<F>)> {
        loop {
            let change = self.next_change();
            let arrival = self.radios.in_flight.next();
            let queued = self.queues.next();
            let wired = self.next_on_wires();
            let due = change.min(arrival).min(queued).min(wired).min(self.next_on_channels());
            if due > now || due == Time::NEVER {
                return None;
            } else if change == due {
                let change = self.changes.pop_front()?;
                self.apply(change);
                return Some((due, MediumEvent::LinkChanged));
            } else if arrival == due {
                let (receiver, frame) = self.radios.in_flight.pop()?;
                self.radios.counters.totals.arrived += 1;
                return Some((due, MediumEvent::Arrived(receiver, frame)));
            }
            let sent = |(sender, frame)| MediumEvent::Sent(sender, frame);
            let event = match (&mut self.wires, &mut self.shared) {
                (Some(wires), _) if wired == due => wires.step(&mut self.radios).map(sent),
                (_, Some(shared)) if queued > due => shared.step(&mut self.radios),
                _ => self.queues.step(&mut self.radios).map(sent),
            };
            if let Some(event) = event {
                return Some((due, event));
            }
        }
    }

    /// What has happened so far.
    pub fn counts(&self) -> Counts {
        self.radios.counters.totals
    }

    fn next_on_wires(&self) -> Time {
        self.wires.as_ref().map_or(Time::NEVER, |wires| wires.next())
    }

    fn next_on_channels(&self) -> Time {
        self.shared.as_ref().map_or(Time::NEVER, |shared| shared.next())
    }

    fn apply(&mut self, change: LinkChange) {
        let arriving = self.radios.apply(change);
        let Radio { access, .. } = self.radios.all[change.from.index()];
        if let Some(shared) = self.shared.as_mut().filter(|_| access == Access::Shared) {
            shared.relink(&mut self.radios, change, arriving);
        }
    }
}
