//! During the run: opens and shuts the cards' gates, captures what they send, and looks after them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use emud_medium::Gate;
use emud_node::Clock;
use emud_report::{CardRecord, Counter, MediumCounts, Record, TimeSignal};
use emud_world::{NodeId, Time};

use super::Lent;
use super::signal::{self, EVERYONE, Signal};
use super::stations::Stations;
use crate::live::Follower;
use crate::plan::Plan;
use crate::realtime::cadence::Cadence;
use crate::realtime::carrier::Gauge;
use crate::realtime::journal::Pen;
use crate::realtime::seen::Seen;
use crate::realtime::stamps::Stamps;
use crate::status::Error;

/// How often the rings are read.
const PAUSE: Duration = Duration::from_millis(10);
/// How often the cards are looked at, and other machines are told the time.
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

pub(super) struct Watched {
    pub(super) lent: Vec<Lent>,
    /// Frames that found a ring full.
    pub(super) unseen: u64,
    /// Warnings of cards that never had anyone to talk to.
    pub(super) silent: Vec<String>,
}

struct Post {
    card: Lent,
    shut_out: BTreeSet<NodeId>,
    stations: Stations,
    had_link: bool,
    /// Since when the link has been down, if it was up before.
    down_since: Option<Time>,
    /// Whether a controller elsewhere counts the copies that it receives.
    is_counted_elsewhere: bool,
}

pub(super) struct Watch {
    posts: Vec<Post>,
    gates: VecDeque<Gate>,
    follower: Follower,
    names: Vec<String>,
    clock: Clock,
    stamps: Stamps,
    seen: Seen,
    counts: MediumCounts,
    tag: u64,
    tells_time: bool,
    /// The quickest, by window and tag.
    signals: BTreeMap<(u64, u64), TimeSignal>,
}

impl Watch {
    pub(super) fn new(cards: Vec<Lent>, plan: &Plan, follower: Follower, clock: Clock) -> Self {
        let nodes = &plan.scenario.nodes;
        let on_cards =
            || nodes.iter().filter(|node| node.attachment.is_on_cards()).map(|node| node.id);
        let is_here = |gate: &&Gate| cards.iter().any(|card| card.node == gate.to);
        let gates = plan.links.gates.iter().filter(is_here).copied().collect();
        let post = |card: Lent| {
            let is_gated = nodes[card.node.index()].attachment.is_on_cards();
            Post {
                shut_out: on_cards().filter(|_| is_gated).collect(),
                stations: Stations::since(card.loan.stations().unwrap_or_default()),
                had_link: card.loan.has_carrier().is_ok_and(|link| link == Some(true)),
                down_since: None,
                is_counted_elsewhere: !is_gated,
                card,
            }
        };
        Self {
            posts: cards.into_iter().map(post).collect(),
            gates,
            follower,
            names: nodes.iter().map(|node| node.name.clone()).collect(),
            clock,
            stamps: Stamps::new(clock),
            seen: Seen::default(),
            counts: MediumCounts::default(),
            tag: RandomState::new().hash_one(std::process::id()),
            tells_time: plan.is_part(),
            signals: BTreeMap::new(),
        }
    }

    pub(super) fn run(mut self, mut end: Time, pen: &Pen, gauge: &Gauge) -> Result<Watched, Error> {
        emud_host::be_punctual();
        // The gates of time 0 open a little early, so that the nodes' first frames find them open.
        self.move_gates(Time::ZERO, self.posts.iter().map(|post| post.card.node).collect())?;
        self.seen.link_lags.clear();
        let mut early = 0;
        for Post { card, .. } in &mut self.posts {
            while card.loan.receive(|_| ()) {}
            early += card.loan.missed().unwrap_or(0);
        }
        std::thread::sleep(self.clock.until(Time::ZERO));
        for post in self.posts.iter().filter(|post| post.card.is_through) {
            post.card.loan.let_through().map_err(Error::trying("connect a device"))?;
        }
        pen.record(Record::Tagged(self.tag));
        let mut next_round = Time::ZERO;
        let mut cadence = Cadence::default();
        loop {
            let now = self.clock.now();
            end = gauge.end(end, now);
            self.take_in(end, pen);
            if let Some((from, links)) = self.follower.other_links() {
                let is_here = |gate: &Gate| self.posts.iter().any(|post| post.card.node == gate.to);
                self.gates.retain(|gate| gate.at < from);
                let to_come = links.gates.iter().copied().skip_while(|gate| gate.at < from);
                self.gates.extend(to_come.filter(is_here));
            }
            self.move_gates(now.min(end), BTreeSet::new())?;
            self.follower.reach(now);
            self.seen.pass_to(pen);
            gauge.frames_sent.store(self.counts.frames_sent, Relaxed);
            if now >= next_round.min(end) {
                next_round = now + ROUND;
                self.go_round(gauge);
            }
            if now >= end || cadence.is_due(now) {
                self.record_totals(pen);
            }
            if now >= end {
                return Ok(self.conclude(early));
            }
            let next_gate = self.gates.front().map_or(end, |gate| gate.at.min(end));
            std::thread::park_timeout(PAUSE.min(self.clock.until(next_gate)));
        }
    }

    /// Sets the gates of the nodes for which one is due, and of those in `changed`.
    fn move_gates(&mut self, now: Time, mut changed: BTreeSet<NodeId>) -> Result<(), Error> {
        let mut due = Vec::new();
        while let Some(Gate { at, from, to, open }) = self.gates.pop_front_if(|gate| gate.at <= now)
        {
            for Post { shut_out, .. } in self.posts.iter_mut().filter(|post| post.card.node == to) {
                _ = if open { shut_out.remove(&from) } else { shut_out.insert(from) };
            }
            changed.insert(to);
            due.push(at);
        }
        for Post { card, shut_out, .. } in &self.posts {
            if changed.contains(&card.node) && !card.is_through {
                let senders: Vec<NodeId> = shut_out.iter().copied().collect();
                card.loan.shut_out(&senders).map_err(Error::trying("set a card's gate"))?;
            }
        }
        let done = self.clock.now();
        self.seen.link_lags.extend(due.into_iter().map(|at| (at, done - at)));
        Ok(())
    }

    fn take_in(&mut self, end: Time, pen: &Pen) {
        self.stamps.calibrate();
        let read_by = self.clock.now().min(end);
        for Post { card, shut_out, is_counted_elsewhere, .. } in &mut self.posts {
            let mut is_older = true;
            while is_older
                && card.loan.receive(|seen| {
                    let time = self.stamps.time(seen.stamp);
                    is_older = time < read_by;
                    let sender = signal::source(seen.bytes).and_then(NodeId::from_mac);
                    match Signal::read(seen.bytes) {
                        _ if time == Time::ZERO || time >= end => {}
                        Some(Signal { tag, time: sent })
                            if tag != self.tag && sent > Time::ZERO =>
                        {
                            let new = TimeSignal { from: tag, sent, heard: time };
                            let kept = self
                                .signals
                                .entry((time.nanos() / SIGNAL_WINDOW, tag))
                                .or_insert(new);
                            if new.lag() <= kept.lag() {
                                *kept = new;
                                pen.record(Record::Heard(new));
                            }
                        }
                        Some(_) => {}
                        None if card.is_through => {}
                        None if seen.outgoing => {
                            self.counts.frames_sent += 1;
                            self.seen.frames.push((time, card.node, seen.bytes.into()));
                        }
                        None if *is_counted_elsewhere
                            || sender.is_some_and(|s| shut_out.contains(&s)) => {}
                        None => self.counts.frames_delivered += 1,
                    }
                })
            {}
        }
    }

    fn go_round(&mut self, gauge: &Gauge) {
        let now = self.clock.now();
        let tell = |line| _ = gauge.news.lock().map(|mut news| news.push(line));
        for Post { card, stations, had_link, down_since, .. } in &mut self.posts {
            let open_outage = card.record.outages.last_mut().filter(|(_, until)| until.is_none());
            match card.loan.has_carrier() {
                Ok(None) if card.record.lost.is_none() => {
                    card.record.lost = Some(now);
                    tell(loss_of(&card.record, now));
                }
                Ok(Some(true)) => {
                    (*had_link, *down_since) = (true, None);
                    open_outage.into_iter().for_each(|(_, until)| *until = Some(now));
                }
                // A single round is let pass: a machine on the same cable may just have finished first.
                Ok(Some(false)) if *had_link && open_outage.is_none() => {
                    let since = *down_since.get_or_insert(now);
                    if now - since >= ROUND {
                        card.record.outages.push((since, None));
                        outages_of(&card.record).into_iter().for_each(tell);
                    }
                }
                _ => {}
            }
            // A card that is on its way out fails these, and the next round finds it gone.
            _ = card.loan.stations().map(|readings| stations.note(readings));
            if self.tells_time {
                // A radio sends only from its own address.
                let from = if card.is_through { SIGNALLER } else { card.node.mac() };
                _ = card
                    .loan
                    .send(&Signal { tag: self.tag, time: self.clock.now() }.frame(EVERYONE, from));
            }
        }
    }

    fn record_totals(&mut self, pen: &Pen) {
        for Post { card, stations, .. } in &mut self.posts {
            card.record.peers = stations.records(&self.names);
        }
        pen.record(Record::Cards(self.posts.iter().map(|post| post.card.record.clone()).collect()));
        pen.record(Record::Medium(Counter::Cards, self.counts.into()));
    }

    /// `early` frames had found a ring full before time 0.
    fn conclude(self, early: u64) -> Watched {
        let (mut lent, mut silent, mut unseen) = (Vec::new(), Vec::new(), 0);
        for Post { mut card, had_link, .. } in self.posts {
            unseen += card.loan.missed().unwrap_or(0);
            let CardRecord { node, card: name, peers, lost, .. } = &card.record;
            match (lost, had_link) {
                (Some(_), _) => {}
                (_, false) => silent.push(format!("{node}: {name} never had a link")),
                _ if card.is_radio && peers.is_empty() => {
                    silent.push(format!("{node}: {name} never heard another radio"))
                }
                _ => {}
            }
            lent.push(card);
        }
        Watched { lent, unseen: unseen.saturating_sub(early), silent }
    }
}
