//! A winner that buys scans of its own and joins them for its contractor: the chained plan, where
//! it holds the other inputs, and the third-party plan, where it holds none.

use emud_world::{NodeId, Time};

use super::contract::Contract;
use super::live_join::LiveJoin;
use super::stream::Outlook;
use super::tender::{Order, Tender, Work};
use crate::env::{Env, Input};
use crate::holdings::Tuple;
use crate::wire::Message;

/// The sources to buy, each with its scanner if the contractor has named one.
pub(super) type Wants = Vec<(usize, Option<NodeId>)>;

pub(super) struct Subcontract {
    contractor: NodeId,
    live: LiveJoin,
    /// How many more matches are worth finding.
    room: usize,
    state: State,
}

enum State {
    Calling(Tender),
    Joining(Vec<Contract>),
    Failed,
}

impl Subcontract {
    pub(super) fn call(
        env: &mut Env<'_, '_>,
        contractor: NodeId,
        live: LiveJoin,
        wants: &Wants,
        room: usize,
        deadline: Time,
    ) -> Self {
        let order = |&(source, to)| Some(Order { to, ..Order::scan(&live.join, source)? });
        let orders = wants.iter().filter_map(order).collect();
        let tender = Tender::call(env, orders, env.timers().bidding, deadline);
        Self { contractor, live, room, state: State::Calling(tender) }
    }

    pub(super) fn outlook(&self) -> Outlook {
        match &self.state {
            State::Joining(contracts) if contracts.is_empty() => Outlook::Complete,
            State::Calling(_) | State::Joining(_) => Outlook::More,
            State::Failed => Outlook::Failed,
        }
    }

    pub(super) fn due(&self) -> Time {
        match &self.state {
            State::Calling(tender) => tender.due(),
            State::Joining(contracts) => {
                contracts.iter().map(Contract::due).fold(Time::NEVER, Time::min)
            }
            State::Failed => Time::NEVER,
        }
    }

    /// Returns the matches that the input has brought.
    pub(super) fn handle(&mut self, env: &mut Env<'_, '_>, input: Input) -> Vec<Tuple> {
        let mut matches = Vec::new();
        match (&mut self.state, input) {
            // The contractor would only be buying its own rows back.
            (_, Input::Message(from, _)) if from == self.contractor => {}
            (State::Calling(tender), Input::Message(from, Message::Bid(session, bid))) => {
                tender.note(from, session, bid);
            }
            (State::Calling(tender), Input::Timer) => {
                let closed = tender.closes(env);
                if closed {
                    self.state = award(env, tender);
                }
            }
            (State::Joining(contracts), Input::Timer) => {
                contracts.iter_mut().for_each(|contract| contract.on_timer(env));
            }
            (State::Joining(contracts), Input::Message(from, message)) => {
                if let Some(contract) = contracts.iter_mut().find(|c| c.concerns(from, &message))
                    && let Some(tuple) = contract.on_message(env, message)
                {
                    if let (Work::Scan(source), [instance]) = (contract.work, &tuple[..]) {
                        matches =
                            self.live.add(env, source, instance, self.room).unwrap_or_default();
                        self.room -= matches.len();
                    }
                    contract.pull_next(env);
                }
            }
            _ => {}
        }
        if let State::Joining(contracts) = &mut self.state {
            contracts.retain(|contract| !contract.is_drained() && self.room > 0);
            if contracts.iter().any(Contract::is_over) {
                self.state = State::Failed;
            }
        }
        matches
    }
}

/// A join needs all of its inputs, so nothing is awarded unless everything can be.
fn award(env: &mut Env<'_, '_>, tender: &Tender) -> State {
    let best = tender.lots.iter().map(|lot| Some((lot, *lot.ranked().first()?)));
    let Some(best) = best.collect::<Option<Vec<_>>>() else { return State::Failed };
    let silence = env.timers().silence;
    State::Joining(
        best.into_iter().map(|(lot, bid)| Contract::award(env, lot, bid, silence)).collect(),
    )
}
