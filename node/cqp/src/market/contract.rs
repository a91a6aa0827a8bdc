//! The contractor's side of one contract: award, acknowledge, stream, end.

use std::time::Duration;

use emud_world::{NodeId, Time};

use super::tender::{Lot, Work};
use crate::env::Env;
use crate::holdings::Tuple;
use crate::tally;
use crate::wire::{Bid, Filter, Message, Session};

/// No pull is repeated sooner than this, however quick the link.
const MIN_TIMEOUT: Duration = Duration::from_millis(10);

pub(super) struct Contract {
    pub(super) work: Work,
    pub(super) winner: NodeId,
    pub(super) bid: Bid,
    /// Whether it has been counted under a plan.
    pub(super) credited: bool,
    /// The further filter that goes with the next pull.
    pub(super) filter: Filter,
    /// The one that went with the latest pull, and goes with its repeats.
    latest_filter: Filter,
    received: u32,
    session: Session,
    deadline: Time,
    silence: Duration,
    heard: Time,
    round_trip: Duration,
    state: State,
}

enum State {
    /// The award is out, and the winner's ack is awaited.
    Awarding { repeats: u8, again: Time },
    /// A pull is out.
    Pulling { number: u32, since: Time, repeats: u32, again: Time },
    /// A row has come, and the owner has yet to ask for the next.
    Delivered { number: u32 },
    /// The winner has sent all that it had.
    Drained,
    /// By an error, a silence or the deadline.
    Broken,
}

impl Contract {
    pub(super) fn award(
        env: &mut Env<'_, '_>,
        lot: &Lot,
        (winner, bid): (NodeId, Bid),
        silence: Duration,
    ) -> Self {
        env.send(winner, &Message::Award(lot.session, silence));
        env.cx.count(tally::AWARDS, 1);
        Self {
            work: lot.work,
            winner,
            bid,
            credited: false,
            filter: Filter::default(),
            latest_filter: Filter::default(),
            received: 0,
            session: lot.session,
            deadline: lot.deadline,
            silence,
            heard: env.now(),
            round_trip: env.timers().retry / 2,
            state: State::Awarding { repeats: 0, again: env.now() + env.timers().retry },
        }
    }

    pub(super) fn is_drained(&self) -> bool {
        matches!(self.state, State::Drained)
    }

    /// Whether the winner may have rows that it has not sent. Only a scan's bid counts them all.
    pub(super) fn owes_rows(&self) -> bool {
        let all_came = matches!(self.work, Work::Scan(_)) && self.received >= self.bid.rows;
        !self.is_drained() && !all_came
    }

    pub(super) fn is_over(&self) -> bool {
        matches!(self.state, State::Drained | State::Broken)
    }

    pub(super) fn due(&self) -> Time {
        match self.state {
            State::Awarding { again, .. } | State::Pulling { again, .. } => {
                again.min(self.deadline)
            }
            State::Delivered { .. } | State::Drained | State::Broken => self.deadline,
        }
    }

    /// Whether a message is from this contract's winner, about this contract.
    pub(super) fn concerns(&self, from: NodeId, message: &Message) -> bool {
        use Message::{End, Error, Row, Wait, WinnerAck};
        let (WinnerAck(session)
        | Row(session, ..)
        | Wait(session, _)
        | End(session, _)
        | Error(session)) = message
        else {
            return false;
        };
        (from, *session) == (self.winner, self.session)
    }

    /// Returns a row if one has come. The owner then calls [`Self::pull_next`].
    pub(super) fn on_message(&mut self, env: &mut Env<'_, '_>, message: Message) -> Option<Tuple> {
        let now = env.now();
        self.heard = now;
        match (&mut self.state, message) {
            (State::Awarding { .. }, Message::WinnerAck(_)) => {
                env.send(self.winner, &Message::ContractorAck(self.session));
                env.cx.count(tally::STREAMS, 1);
                self.pull(env, 0, 0);
            }
            (State::Pulling { number: 0, .. }, Message::WinnerAck(_)) => {
                env.send(self.winner, &Message::ContractorAck(self.session));
            }
            (&mut State::Pulling { number, since, repeats, .. }, Message::Row(_, sent, tuple)) => {
                if sent == number {
                    // After a repeat there is no telling which pull was answered.
                    if repeats == 0 {
                        self.round_trip = (self.round_trip * 3 + (now - since)) / 4;
                    }
                    self.state = State::Delivered { number };
                    self.received = number.saturating_add(1);
                    env.cx.count(tally::ROWS, 1);
                    return Some(tuple);
                }
                // A row that comes twice was asked for again too soon.
                self.round_trip = (self.round_trip * 5 / 4).min(self.silence / 8);
            }
            (State::Pulling { number, repeats, again, .. }, Message::Wait(_, sent))
                if sent == *number =>
            {
                *repeats = 1;
                *again = now + env.timers().retry * 2;
            }
            (State::Pulling { number, .. }, Message::End(_, sent)) if sent == *number => {
                env.cx.count(tally::DRAINED, 1);
                self.state = State::Drained;
            }
            (_, Message::Error(_)) => self.state = State::Broken,
            _ => {}
        }
        None
    }

    pub(super) fn pull_next(&mut self, env: &mut Env<'_, '_>) {
        if let State::Delivered { number } = self.state {
            self.pull(env, number.wrapping_add(1), 0);
        }
    }

    pub(super) fn on_timer(&mut self, env: &mut Env<'_, '_>) {
        let now = env.now();
        let timers = env.timers();
        match self.state {
            _ if now < self.due() => {}
            _ if now >= self.deadline => self.state = State::Broken,
            State::Awarding { repeats, .. } if repeats < timers.repeats => {
                env.send(self.winner, &Message::Award(self.session, self.silence));
                self.state = State::Awarding { repeats: repeats + 1, again: now + timers.retry };
            }
            State::Pulling { number, repeats, .. } if now - self.heard < self.silence => {
                self.pull(env, number, repeats + 1);
            }
            _ => self.state = State::Broken,
        }
    }

    /// The first few repeats follow quickly, since loss is likelier than a peer that has left.
    fn pull(&mut self, env: &mut Env<'_, '_>, number: u32, repeats: u32) {
        if repeats == 0 {
            self.latest_filter = std::mem::take(&mut self.filter);
        }
        env.send(self.winner, &Message::Pull(self.session, number, self.latest_filter.clone()));
        let timeout =
            (self.round_trip * 2).max(MIN_TIMEOUT) * (1 << repeats.saturating_sub(3).min(5));
        let again = env.now() + timeout.min(self.silence / 4);
        self.state = State::Pulling { number, since: env.now(), repeats, again };
    }
}
