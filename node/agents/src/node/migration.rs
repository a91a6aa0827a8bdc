//! Migration. The sender keeps an agent until it has a receipt or the agent is void. The receiver
//! remembers each migration for as long, and so runs the agent once however often it comes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use emud_core::wire::MAX_TRANSFER;
use emud_core::{Context, TransferId};
use emud_world::{NodeId, Time};

use super::{Node, due, encoded};
use crate::agent::{Agent, Serial};
use crate::tally;
use crate::wire::Message;

/// How long it waits before it sends an agent again: after one that failed, and for a receipt.
const PAUSE: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(2)];
/// After this long on its way, an agent counts as held up.
const HOLD_UP: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Courier {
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

impl Courier {
    pub(super) fn due(&self) -> Time {
        self.departures.values().map(Departure::due).min().unwrap_or(Time::NEVER)
    }

    /// There may be a new route.
    pub(super) fn hurry(&mut self, now: Time) {
        for departure in self.departures.values_mut() {
            departure.progress = departure.progress.map_err(|at| at.min(now + PAUSE[0]));
        }
    }

    pub(super) fn note_end_of(&mut self, transfer: TransferId, acknowledged: bool, now: Time) {
        if let Some(departure) = self.departures.values_mut().find(|it| it.progress == Ok(transfer))
        {
            departure.progress = Err(now + PAUSE[usize::from(acknowledged)]);
        }
    }

    /// Stops sending the agents that are of no more use.
    pub(super) fn recall(&mut self, is_useless: impl Fn(&Agent) -> bool) {
        self.departures.retain(|_, departure| !is_useless(&departure.agent));
    }
}

impl Node {
    pub(super) fn migrate(&mut self, cx: &mut Context<'_>, to: NodeId, agent: Agent, until: Time) {
        self.migrate_at(cx, cx.now(), to, agent, until);
    }

    pub(super) fn migrate_at(
        &mut self,
        cx: &mut Context<'_>,
        at: Time,
        to: NodeId,
        agent: Agent,
        until: Time,
    ) {
        let serial = self.next_serial();
        let message = Message::Migration(serial, until, Box::new(agent));
        if to == self.id {
            return self.notes.push_back(message);
        }
        let (kind, bytes) = (message.kind(), encoded(&message));
        let Message::Migration(.., agent) = message else { return };
        let departure = Departure {
            to,
            until,
            agent: *agent,
            kind,
            bytes,
            progress: Err(at),
            held_up: at + HOLD_UP,
        };
        self.courier.departures.insert(serial, departure);
        cx.count(tally::MIGRATIONS, 1);
        self.tend_departure(cx, serial);
    }

    pub(super) fn tend_migrations(&mut self, cx: &mut Context<'_>) {
        for serial in due(&self.courier.departures, cx.now(), Departure::due) {
            self.tend_departure(cx, serial);
        }
    }

    fn tend_departure(&mut self, cx: &mut Context<'_>, serial: Serial) {
        let (now, Some(mut departure)) = (cx.now(), self.courier.departures.remove(&serial)) else {
            return;
        };
        if departure.until <= now {
            return cx.count(tally::EXPIRED, 1);
        }
        if departure.held_up <= now {
            departure.held_up = Time::NEVER;
            match departure.agent {
                Agent::Errand(ref errand) => self.unburden(cx, errand, departure.until),
                // The lender takes its service back. Such a root only reads, and its first report counts.
                Agent::Mission(mission) if mission.is_lent => {
                    return self.take_root(cx, mission, departure.until);
                }
                _ => {}
            }
        }
        if departure.progress.is_err_and(|at| at <= now) {
            let sealed = self.seal.close(now, Some(departure.to), &departure.bytes);
            let Ok(transfer) = cx.transfer(departure.to, departure.kind, &sealed) else {
                let cause = format!(
                    "an agent of {} bytes is over the limit of {MAX_TRANSFER}",
                    sealed.len()
                );
                return self.on_too_large(
                    cx,
                    departure.to,
                    departure.agent,
                    departure.until,
                    cause,
                );
            };
            departure.progress = Ok(transfer);
        }
        self.courier.departures.insert(serial, departure);
    }

    pub(super) fn on_migration(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        (serial, until): (Serial, Time),
        mut agent: Agent,
        bytes: usize,
    ) {
        while let Some(&(_, old)) = self.courier.expiries.first().filter(|it| it.0 <= cx.now()) {
            self.courier.expiries.pop_first();
            self.courier.arrivals.remove(&old);
        }
        if until <= cx.now() {
            return;
        } else if let Some(&is_admitted) = self.courier.arrivals.get(&serial) {
            cx.count(tally::REPEATS, 1);
            return self.tell(cx, from, Message::Receipt(serial, is_admitted));
        }
        let is_admitted = self.admits(&agent, cx.now());
        self.courier.arrivals.insert(serial, is_admitted);
        self.courier.expiries.insert((until, serial));
        self.tell(cx, from, Message::Receipt(serial, is_admitted));
        cx.count(if is_admitted { tally::ARRIVALS } else { tally::TURNED_AWAY }, 1);
        if is_admitted {
            agent.spent().into_iter().for_each(|spent| *spent += bytes as u64);
            self.host(cx, from, agent, until);
        }
    }

    pub(super) fn on_receipt(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        serial: Serial,
        is_admitted: bool,
    ) {
        if let Some(departure) = self.courier.departures.remove(&serial).filter(|_| !is_admitted) {
            self.on_turned_away(cx, from, departure.agent, departure.until);
        }
    }
}
