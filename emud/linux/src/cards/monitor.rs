//! During the run: opens and shuts the cards' gates, captures what they send, and looks after them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use emud_medium::{Change, Gate};
use emud_node::Clock;
use emud_report::{CardRecord, Counter, MediumCounts, Record, TimeSignal};
use emud_runner::Plan;
use emud_runner::Subscription;
use emud_runner::status::Error;
use emud_world::{InterfaceId, NodeId, Time};

use super::NodeCard;
use super::probes::{self, LinkMeter, Prober};
use super::signal::{self, EVERYONE, Signal};
use super::stations::Stations;
use crate::cadence::Cadence;
use crate::data_plane::PlaneStatus;
use crate::samples::Samples;
use crate::stamps::Stamps;
use crate::writer_thread::ResultsSender;

/// How often the rings are read.
const PAUSE: Duration = Duration::from_millis(10);
/// How often the cards are looked at, and other machines are told the time by wire.
const ROUND: Duration = Duration::from_millis(500);
/// Of each other machine's time signals, one is recorded if it is the quickest so far in a window
/// of this many nanoseconds.
const SIGNAL_WINDOW: u64 = 10_000_000_000;
/// Time signals come from no node's address, so that no switch learns a node's on the wrong port.
const SIGNALLER: [u8; 6] = *b"\x02emud\x00";

pub(super) fn loss_of(CardRecord { node, card, .. }: &CardRecord, at: Time) -> String {
    format!("{node} lost its card {card} at {at}, and the run went on without it")
}

pub(super) fn outages_of(CardRecord { node, card, outages, .. }: &CardRecord) -> Option<String> {
    let (from, until) = outages.first()?;
    let back = until.map(|at| format!(" until {at}")).unwrap_or_default();
    let more =
        if outages.len() > 1 { format!(", {} times in all", outages.len()) } else { String::new() };
    Some(format!("{node} had no link on {card} from {from}{back}{more}"))
}

pub(super) struct Monitored {
    pub(super) lent: Vec<NodeCard>,
    /// Frames that found a ring full.
    pub(super) unseen: u64,
    /// Warnings of cards that never had anyone to talk to.
    pub(super) silent: Vec<String>,
}

struct CardState {
    card: NodeCard,
    drop_from: BTreeSet<InterfaceId>,
    stations: Stations,
    /// Only a radio has one.
    prober: Option<Prober>,
    meter: LinkMeter,
    had_link: bool,
    /// Since when the link has been down, if it was up before.
    down_since: Option<Time>,
    /// Whether a controller elsewhere counts the frames that it receives.
    is_counted_elsewhere: bool,
}

pub(super) struct Monitor {
    cards: Vec<CardState>,
    gates: VecDeque<Gate>,
    changes: Subscription,
    /// Those of the nodes, by interface.
    names: Vec<String>,
    nodes: Vec<NodeId>,
    clock: Clock,
    stamps: Stamps,
    samples: Samples,
    counts: MediumCounts,
    tag: u64,
    tells_time: bool,
    /// The quickest, by window and tag.
    signals: BTreeMap<(u64, u64), TimeSignal>,
}

impl Monitor {
    pub(super) fn new(
        cards: Vec<NodeCard>,
        plan: &Plan,
        changes: Subscription,
        clock: Clock,
    ) -> Self {
        let interfaces = &plan.scenario.interfaces;
        let on_cards =
            || interfaces.iter().filter(|it| it.attachment.is_on_cards()).map(|it| it.id);
        let interval =
            probes::interval(interfaces.iter().filter(|it| it.attachment.is_on_air()).count());
        let state = |card: NodeCard| {
            let is_gated = interfaces[card.interface.index()].attachment.is_on_cards();
            CardState {
                drop_from: on_cards().filter(|_| is_gated).collect(),
                stations: Stations::since(card.lease.stations().unwrap_or_default()),
                prober: card.is_radio.then(|| Prober::new(interval)),
                meter: LinkMeter::new(card.node, interval),
                had_link: card.lease.has_carrier().is_ok_and(|link| link == Some(true)),
                down_since: None,
                is_counted_elsewhere: !is_gated,
                card,
            }
        };
        Self {
            cards: cards.into_iter().map(state).collect(),
            gates: VecDeque::new(),
            changes,
            names: interfaces.iter().map(|it| plan.scenario.node(it.node).name.clone()).collect(),
            nodes: interfaces.iter().map(|interface| interface.node).collect(),
            clock,
            stamps: Stamps::new(clock),
            samples: Samples::default(),
            counts: MediumCounts::default(),
            tag: RandomState::new().hash_one(std::process::id()),
            tells_time: plan.is_part(),
            signals: BTreeMap::new(),
        }
    }

    pub(super) fn run(
        mut self,
        mut end: Time,
        results: &ResultsSender,
        status: &PlaneStatus,
    ) -> Result<Monitored, Error> {
        emud_host::raise_priority();
        let thread = std::thread::current();
        self.changes.on_changes(move || thread.unpark());
        // The gates of time 0 open a little early, so that the nodes' first frames find them open.
        self.move_gates(Time::ZERO, self.cards.iter().map(|state| state.card.interface).collect())?;
        self.samples.link_lags.clear();
        let mut early = 0;
        for CardState { card, .. } in &mut self.cards {
            while card.lease.receive(|_| ()) {}
            early += card.lease.missed().unwrap_or(0);
        }
        std::thread::sleep(self.clock.until(Time::ZERO));
        for state in self.cards.iter().filter(|state| state.card.is_through) {
            state.card.lease.start_forwarding().map_err(Error::trying("connect a device"))?;
        }
        results.record(Record::Tagged(self.tag));
        let mut next_round = Time::ZERO;
        let mut cadence = Cadence::default();
        loop {
            let now = self.clock.now();
            end = status.end(end, now);
            self.take_in(end, results);
            self.move_gates(now.min(end), BTreeSet::new())?;
            self.samples.pass_to(results);
            self.send_probe();
            status.frames_sent.store(self.counts.frames_sent, Relaxed);
            if now >= next_round.min(end) {
                next_round = now + ROUND;
                self.inspect_cards(status);
            }
            if now >= end || cadence.is_due(now) {
                self.record_totals(results);
            }
            if now >= end {
                for sample in self.cards.iter_mut().flat_map(|state| state.meter.finish(end)) {
                    results.record(Record::Measured(sample));
                }
                return Ok(self.conclude(early));
            }
            let next_gate = self.gates.front().map_or(end, |gate| gate.at.min(end));
            std::thread::park_timeout(PAUSE.min(self.clock.until(next_gate)));
        }
    }

    /// Sets the gates of the nodes for which one is due, and of those in `changed`.
    fn move_gates(&mut self, now: Time, mut changed: BTreeSet<InterfaceId>) -> Result<(), Error> {
        let is_here = |gate: &Gate| self.cards.iter().any(|state| state.card.interface == gate.to);
        for change in self.changes.take() {
            if let Change::Gate(gate) = change
                && is_here(&gate)
            {
                self.gates.push_back(gate);
            }
        }
        let mut due = Vec::new();
        while let Some(Gate { at, from, to, open }) = self.gates.pop_front_if(|gate| gate.at <= now)
        {
            for state in self.cards.iter_mut().filter(|state| state.card.interface == to) {
                if open {
                    state.drop_from.remove(&from);
                } else {
                    state.drop_from.insert(from);
                }
            }
            changed.insert(to);
            due.push(at);
        }
        for CardState { card, drop_from, .. } in &self.cards {
            if changed.contains(&card.interface) && !card.is_through {
                let senders: Vec<InterfaceId> = drop_from.iter().copied().collect();
                card.lease.drop_from(&senders).map_err(Error::trying("set a card's gate"))?;
            }
        }
        self.changes.set_unmade(self.gates.front().map_or(Time::NEVER, |gate| gate.at));
        let done = self.clock.now();
        self.samples.link_lags.extend(due.into_iter().map(|at| (at, done - at)));
        Ok(())
    }

    fn take_in(&mut self, end: Time, results: &ResultsSender) {
        self.stamps.calibrate();
        let read_by = self.clock.now().min(end);
        for CardState { card, drop_from, is_counted_elsewhere, meter, .. } in &mut self.cards {
            let mut is_older = true;
            while is_older
                && card.lease.receive(|seen| {
                    let time = self.stamps.time(seen.stamp);
                    is_older = time < read_by;
                    let sender = signal::source(seen.bytes).and_then(InterfaceId::from_mac);
                    let signal = Signal::read(seen.bytes);
                    if let Some(Signal { number: number @ 1.., .. }) = signal
                        && let Some(sender) =
                            sender.filter(|it| !seen.outgoing && !drop_from.contains(it))
                        && let Some(from) = self
                            .nodes
                            .get(sender.index())
                            .filter(|_| Time::ZERO < time && time < end)
                        && let Some(sample) = meter.hear(*from, number, time)
                    {
                        results.record(Record::Measured(sample));
                    }
                    match signal {
                        _ if time == Time::ZERO || time >= end => {}
                        Some(Signal { tag, time: sent, .. })
                            if tag != self.tag && sent > Time::ZERO =>
                        {
                            let new = TimeSignal { from: tag, sent, heard: time };
                            let kept = self
                                .signals
                                .entry((time.nanos() / SIGNAL_WINDOW, tag))
                                .or_insert(new);
                            if new.lag() <= kept.lag() {
                                *kept = new;
                                results.record(Record::Heard(new));
                            }
                        }
                        Some(_) => {}
                        None if card.is_through => {}
                        None if seen.outgoing => {
                            self.counts.frames_sent += 1;
                            self.samples.frames.push((time, card.interface, seen.bytes.into()));
                        }
                        None if *is_counted_elsewhere
                            || sender.is_some_and(|s| drop_from.contains(&s)) => {}
                        None => self.counts.frames_delivered += 1,
                    }
                })
            {}
        }
    }

    /// One at a time, since two radios on this machine would collide.
    fn send_probe(&mut self) {
        let time = self.clock.now();
        for CardState { card, prober, .. } in &mut self.cards {
            if let Some(number) = prober.as_mut().and_then(|prober| prober.poll(time)) {
                let probe = Signal { tag: self.tag, time, number };
                // One that cannot be sent is one more that is lost.
                _ = card.lease.send(&probe.frame(EVERYONE, card.interface.mac()));
                return;
            }
        }
    }

    fn inspect_cards(&mut self, status: &PlaneStatus) {
        let now = self.clock.now();
        for CardState { card, stations, meter, had_link, down_since, .. } in &mut self.cards {
            let open_outage = card.record.outages.last_mut().filter(|(_, until)| until.is_none());
            match card.lease.has_carrier() {
                Ok(None) if card.record.lost.is_none() => {
                    card.record.lost = Some(now);
                    status.warn(loss_of(&card.record, now));
                }
                Ok(Some(true)) => {
                    *had_link = true;
                    *down_since = None;
                    if let Some((_, until)) = open_outage {
                        *until = Some(now);
                    }
                }
                // A single round is let pass: a machine on the same cable may just have finished first.
                Ok(Some(false)) if *had_link && open_outage.is_none() => {
                    let since = *down_since.get_or_insert(now);
                    if now - since >= ROUND {
                        card.record.outages.push((since, None));
                        if let Some(warning) = outages_of(&card.record) {
                            status.warn(warning);
                        }
                    }
                }
                _ => {}
            }
            // A card that is on its way out fails these, and the next round finds it gone.
            if let Ok(readings) = card.lease.stations() {
                for station in &readings {
                    let from = InterfaceId::from_mac(station.mac)
                        .and_then(|it| self.nodes.get(it.index()));
                    if let Some((from, level)) = from.zip(station.signal) {
                        meter.note_signal(*from, level, now);
                    }
                }
                stations.note(readings);
            }
            // A radio's probes tell the time.
            if self.tells_time && !card.is_radio {
                let from = if card.is_through { SIGNALLER } else { card.interface.mac() };
                let signal = Signal { tag: self.tag, time: self.clock.now(), number: 0 };
                _ = card.lease.send(&signal.frame(EVERYONE, from));
            }
        }
    }

    fn record_totals(&mut self, results: &ResultsSender) {
        for CardState { card, stations, .. } in &mut self.cards {
            card.record.peers = stations.records(&self.names);
        }
        results.record(Record::Cards(
            self.cards.iter().map(|state| state.card.record.clone()).collect(),
        ));
        results.record(Record::Medium(Counter::Cards, self.counts.into()));
    }

    /// `early` frames had found a ring full before time 0.
    fn conclude(self, early: u64) -> Monitored {
        let mut lent = Vec::new();
        let mut silent = Vec::new();
        let mut unseen = 0;
        for CardState { mut card, had_link, meter, .. } in self.cards {
            unseen += card.lease.missed().unwrap_or(0);
            let CardRecord { node, card: name, peers, lost, .. } = &card.record;
            match (lost, had_link) {
                (Some(_), _) => {}
                (_, false) => silent.push(format!("{node}: {name} never had a link")),
                _ if card.is_radio && peers.is_empty() && !meter.has_heard() => {
                    silent.push(format!("{node}: {name} never heard another radio"))
                }
                _ => {}
            }
            lent.push(card);
        }
        Monitored { lent, unseen: unseen.saturating_sub(early), silent }
    }
}
