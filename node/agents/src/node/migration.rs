//! Migration. The sender keeps an agent until it has a receipt or the agent is void. The receiver
//! remembers each migration for as long, and so runs the agent once however often it comes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use emud_core::wire::MAX_TRANSFER;
use emud_core::{Context, TransferId};
use emud_world::{NodeId, Time};

use super::local::{due, earliest};
use super::transport::{Transport, encoded};
use crate::agent::{Agent, Load, Mission, PartialResult, Report, RunnerClone, Serial};
use crate::tally;
use crate::wire::Message;

/// How long it waits before it sends an agent again: after one that failed, and for a receipt.
const PAUSE: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(2)];
/// After this long on its way, an agent counts as held up.
const HOLD_UP: Duration = Duration::from_secs(1);
/// A clone that was turned away tries again after this long.
const RETRY: Duration = Duration::from_secs(1);

/// An agent that did not get where it was going, and that another part has to deal with.
#[must_use]
pub(super) enum Undelivered {
    /// A root that was lent out is held up, and is void from that time on.
    Lent(Mission, Time),
    /// A transaction's work for that member is too large, which counts as its vote against.
    Work(NodeId, Serial, String),
}

#[derive(Default)]
pub(super) struct Migrations {
    departures: BTreeMap<Serial, Departure>,
    /// Those that have come, and whether they were admitted.
    arrivals: BTreeMap<Serial, bool>,
    expiries: BTreeSet<(Time, Serial)>,
}

struct Departure {
    to: NodeId,
    until: Time,
    agent: Agent,
    kind: u8,
    bytes: Vec<u8>,
    /// Either it is under way, or it is next sent at this time.
    progress: Result<TransferId, Time>,
    held_up: Time,
}

impl Departure {
    fn due(&self) -> Time {
        self.until.min(self.held_up).min(self.progress.err().unwrap_or(Time::NEVER))
    }
}

impl Migrations {
    pub(super) fn due(&self) -> Time {
        earliest(&self.departures, Departure::due)
    }

    /// There may be a new route.
    pub(super) fn hurry(&mut self, now: Time) {
        for departure in self.departures.values_mut() {
            departure.progress = departure.progress.map_err(|at| at.min(now + PAUSE[0]));
        }
    }

    pub(super) fn on_transfer_end(&mut self, transfer: TransferId, acknowledged: bool, now: Time) {
        if let Some(departure) = self.departures.values_mut().find(|it| it.progress == Ok(transfer))
        {
            departure.progress = Err(now + PAUSE[usize::from(acknowledged)]);
        }
    }

    /// Stops sending the agents that are of no more use.
    pub(super) fn recall(&mut self, is_useless: impl Fn(&Agent) -> bool) {
        self.departures.retain(|_, departure| !is_useless(&departure.agent));
    }

    /// Sends any agent but a transaction's work.
    pub(super) fn send(
        &mut self,
        cx: &mut Context<'_>,
        transport: &mut Transport,
        to: NodeId,
        agent: Agent,
        until: Time,
    ) {
        // Only work can be undelivered at once.
        _ = self.send_at(cx, transport, cx.now(), to, agent, until);
    }

    /// Sends an agent that was turned away again, after a while.
    pub(super) fn retry(
        &mut self,
        cx: &mut Context<'_>,
        transport: &mut Transport,
        to: NodeId,
        agent: Agent,
        until: Time,
    ) {
        // Nothing is undelivered before it has been tried.
        _ = self.send_at(cx, transport, cx.now() + RETRY, to, agent, until);
    }

    pub(super) fn send_at(
        &mut self,
        cx: &mut Context<'_>,
        transport: &mut Transport,
        at: Time,
        to: NodeId,
        agent: Agent,
        until: Time,
    ) -> Option<Undelivered> {
        let serial = transport.next_serial();
        let message = Message::Migration(serial, until, Box::new(agent));
        if to == cx.id() {
            transport.loopback.push_back(message);
            return None;
        }
        let kind = message.kind();
        let bytes = encoded(&message);
        let Message::Migration(.., agent) = message else { return None };
        let departure = Departure {
            to,
            until,
            agent: *agent,
            kind,
            bytes,
            progress: Err(at),
            held_up: at + HOLD_UP,
        };
        self.departures.insert(serial, departure);
        cx.count(tally::MIGRATIONS, 1);
        self.tend(cx, transport, serial)
    }

    /// The migrations to [tend](Self::tend) now.
    pub(super) fn overdue(&self, now: Time) -> Vec<Serial> {
        due(&self.departures, now, Departure::due)
    }

    pub(super) fn tend(
        &mut self,
        cx: &mut Context<'_>,
        transport: &mut Transport,
        serial: Serial,
    ) -> Option<Undelivered> {
        let now = cx.now();
        let mut departure = self.departures.remove(&serial)?;
        if departure.until <= now {
            cx.count(tally::EXPIRED, 1);
            return None;
        }
        if departure.held_up <= now {
            departure.held_up = Time::NEVER;
            match departure.agent {
                // What a clone has gathered need not wait with it, and the root takes each
                // fragment's result once.
                Agent::RunnerClone(RunnerClone { ref load, .. }) if !load.partials.is_empty() => {
                    cx.count(tally::LOADERS, 1);
                    let loader = Agent::Loader(Load { spent: 0, ..load.clone() });
                    self.send(cx, transport, load.principal.root, loader, departure.until);
                }
                Agent::Mission(mission) if mission.is_lent => {
                    return Some(Undelivered::Lent(mission, departure.until));
                }
                _ => {}
            }
        }
        if departure.progress.is_err_and(|at| at <= now) {
            let sealed = transport.seal.close(now, Some(departure.to), &departure.bytes);
            let Ok(transfer) = cx.transfer(departure.to, departure.kind, &sealed) else {
                return self.on_too_large(cx, transport, departure, sealed.len());
            };
            departure.progress = Ok(transfer);
        }
        self.departures.insert(serial, departure);
        None
    }

    /// Sends the bad news in the agent's place.
    fn on_too_large(
        &mut self,
        cx: &mut Context<'_>,
        transport: &mut Transport,
        departure: Departure,
        bytes: usize,
    ) -> Option<Undelivered> {
        let Departure { to, agent, until, .. } = departure;
        let cause = format!("an agent of {bytes} bytes is over the limit of {MAX_TRANSFER}");
        match agent {
            Agent::Return(mut load) | Agent::Loader(mut load) => {
                for partial in &mut load.partials {
                    partial.extract = Err(cause.clone());
                }
                self.send(cx, transport, to, Agent::Return(load), until);
            }
            Agent::RunnerClone(visitor) => self.turn_back(cx, transport, visitor, until, &cause),
            Agent::Mission(Mission { query, .. }) | Agent::Report(query, _) => {
                let report = Agent::Report(query, Report::failed(cause));
                self.send(cx, transport, query.origin, report, until);
            }
            Agent::Work(work) => return Some(Undelivered::Work(to, work.terms.transaction, cause)),
            _ => cx.log(cause),
        }
        None
    }

    /// A clone cannot reach its fragments, and tells the root why.
    pub(super) fn turn_back(
        &mut self,
        cx: &mut Context<'_>,
        transport: &mut Transport,
        visitor: RunnerClone,
        until: Time,
        cause: &str,
    ) {
        let RunnerClone { itinerary, mut load } = visitor;
        for (at, fragment) in itinerary.iter().enumerate() {
            let cause = if at == 0 { cause } else { "its clone was turned back on the way" };
            load.partials.push(PartialResult {
                fragment: fragment.number,
                extract: Err(cause.into()),
                warnings: Vec::new(),
                clock: [].into(),
                life: 0,
            });
        }
        self.send(cx, transport, load.principal.root, Agent::Return(load), until);
    }

    /// Sends the receipt for an agent. Returns whether it is to be run: it is new, and is admitted.
    pub(super) fn on_arrival(
        &mut self,
        cx: &mut Context<'_>,
        transport: &mut Transport,
        from: NodeId,
        serial: Serial,
        until: Time,
        admits: impl FnOnce() -> bool,
    ) -> bool {
        while let Some(&(_, old)) = self.expiries.first().filter(|it| it.0 <= cx.now()) {
            self.expiries.pop_first();
            self.arrivals.remove(&old);
        }
        if until <= cx.now() {
            return false;
        } else if let Some(&is_admitted) = self.arrivals.get(&serial) {
            cx.count(tally::REPEATS, 1);
            transport.tell(cx, from, Message::Receipt(serial, is_admitted));
            return false;
        }
        let is_admitted = admits();
        self.arrivals.insert(serial, is_admitted);
        self.expiries.insert((until, serial));
        transport.tell(cx, from, Message::Receipt(serial, is_admitted));
        cx.count(if is_admitted { tally::ARRIVALS } else { tally::TURNED_AWAY }, 1);
        is_admitted
    }

    /// Returns the agent if it was turned away, with the time from which it is void.
    pub(super) fn on_receipt(
        &mut self,
        serial: Serial,
        is_admitted: bool,
    ) -> Option<(Agent, Time)> {
        let departure = self.departures.remove(&serial)?;
        (!is_admitted).then_some((departure.agent, departure.until))
    }
}
