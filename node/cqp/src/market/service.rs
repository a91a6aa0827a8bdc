//! The bidder's side of one call: bid, acknowledge, stream, end.

use std::time::Duration;

use emud_world::{NodeId, Time};
use rand::RngExt;

use super::live_join::LiveJoin;
use super::stream::{Outlook, Stream};
use super::subcontract::{Subcontract, Wants};
use crate::env::{Env, Input};
use crate::evaluation::{Evaluated, Finding, Survey};
use crate::holdings::Operands;
use crate::inputs::Timers;
use crate::wire::{Bid, Call, Message, Session};

/// Whatever a contractor says, a bidder waits no longer than this for it to speak.
fn longest_wait(timers: Timers) -> Duration {
    Duration::from_secs(120) + timers.bidding * 4 + timers.patience
}

pub(crate) struct Service {
    pub(crate) contractor: NodeId,
    pub(crate) session: Session,
    call: Call,
    /// How many others the node was serving when the call came.
    queue: u32,
    silence: Duration,
    stream: Stream,
    supply: Supply,
    state: State,
}

enum State {
    /// Finding out what it could supply.
    Reckoning,
    Bidding {
        bid: Bid,
        repeats: u8,
        again: Time,
    },
    /// It has won, and waits for the contractor's ack.
    Acknowledging {
        repeats: u8,
        again: Time,
    },
    /// This lasts beyond the end of the stream, in case the end has to be repeated.
    Streaming {
        heard: Time,
    },
    Closed,
}

/// Where the rows come from.
enum Supply {
    Own,
    /// From a join whose missing inputs it will buy if it wins.
    ToBuy(Operands, Wants),
    Buying(Box<Subcontract>),
}

impl Service {
    /// Takes a call up, unless the node cannot.
    pub(crate) fn consider(
        env: &mut Env<'_, '_>,
        contractor: NodeId,
        session: Session,
        call: Call,
        queue: u32,
    ) -> Option<Self> {
        let classes = call.join.classes();
        let able = classes.iter().all(|class| env.held.ontology.knows(*class))
            && (call.scanners.is_empty() || call.scanners.len() == classes.len())
            && call.scanners.iter().all(|scanner| env.held.peers.contains(*scanner))
            && (env.now()..env.now() + longest_wait(env.timers())).contains(&call.award);
        able.then(|| Self {
            contractor,
            session,
            call,
            queue,
            silence: env.timers().silence,
            stream: Stream::new(contractor, session),
            supply: Supply::Own,
            state: State::Reckoning,
        })
    }

    /// Whether it has won and has rows left to send.
    pub(crate) fn is_busy(&self) -> bool {
        matches!(self.state, State::Streaming { .. }) && !self.stream.rows.is_empty()
    }

    pub(crate) fn due(&self) -> Option<Time> {
        let own = match self.state {
            State::Reckoning => self.call.award,
            State::Bidding { again, .. } | State::Acknowledging { again, .. } => again,
            State::Streaming { heard } => heard + self.silence,
            State::Closed => return None,
        };
        let buying =
            if let Supply::Buying(scans) = &self.supply { scans.due() } else { Time::NEVER };
        Some(own.min(buying).min(self.call.deadline))
    }

    pub(crate) fn handle(&mut self, env: &mut Env<'_, '_>, input: Input) {
        use Message::{Award, ContractorAck, Pull};
        match input {
            Input::Start => self.reckon(env),
            Input::Evaluated(Evaluated { finding: Finding::Survey(survey), .. }) => {
                self.offer(env, survey)
            }
            Input::Evaluated(_) => self.state = State::Closed,
            Input::Message(_, message @ (Award(..) | ContractorAck(_) | Pull(..))) => {
                self.on_message(env, message)
            }
            Input::Message(..) => self.buy(env, input),
            Input::Peer => {}
            Input::Timer => {
                self.buy(env, input);
                self.on_timer(env);
            }
        }
    }

    /// How many rows to have ready. Some of a join's may be known to the contractor already, and a
    /// scan's are all counted so that the contractor can tell when there are new ones.
    fn stock(&self) -> usize {
        match self.call.join.classes() {
            [_] => usize::MAX,
            _ => (self.call.rows as usize).saturating_mul(4).clamp(16, 1024),
        }
    }

    fn reckon(&mut self, env: &mut Env<'_, '_>) {
        let join = self.call.join.clone();
        if self.call.scanners.is_empty() {
            env.survey(join, self.stock());
        } else {
            let wants = self.call.scanners.iter().copied().map(Some).enumerate().collect();
            self.supply = Supply::ToBuy(vec![Vec::new(); join.classes().len()], wants);
            self.bid(env);
        }
    }

    fn offer(&mut self, env: &mut Env<'_, '_>, Survey { operands, tuples }: Survey) {
        if !tuples.is_empty() {
            self.stream.rows = tuples.into();
        } else if let Some(wants) = self.missing_inputs(env, &operands) {
            self.supply = Supply::ToBuy(operands, wants);
        } else {
            return self.state = State::Closed;
        }
        self.bid(env);
    }

    /// What it would sub-contract: the inputs that it lacks, or else the scarcest. It must hold
    /// some input itself, and have peers besides the contractor that offer the rest.
    fn missing_inputs(&self, env: &Env<'_, '_>, operands: &Operands) -> Option<Wants> {
        let sources = 0..operands.len();
        let scarcest = sources.clone().min_by_key(|source| operands[*source].len())?;
        let missing = sources.filter(|source| operands[*source].is_empty() || *source == scarcest);
        let wants: Wants = missing.map(|source| (source, None)).collect();
        let on_offer = |(source, _): &(usize, _)| {
            let mut holders =
                env.held.peers.offering(self.call.join.classes()[*source], &env.held.ontology);
            holders.any(|holder| holder != self.contractor)
        };
        (wants.len() < operands.len() && wants.iter().all(on_offer)).then_some(wants)
    }

    /// It could supply rows, and says so if it is willing. Rows that have yet to be bought cannot be
    /// counted, so such a bid promises one, and late.
    fn bid(&mut self, env: &mut Env<'_, '_>) {
        if env.cx.random().random::<f64>() >= env.config.willingness {
            return self.state = State::Closed;
        }
        let timers = env.timers();
        let subcontracts = !matches!(self.supply, Supply::Own);
        let soon = timers.retry * self.queue
            + if subcontracts { timers.bidding * 2 } else { Duration::ZERO };
        let rows = u32::try_from(self.stream.rows.len().max(1)).unwrap_or(u32::MAX);
        let bid =
            Bid { rows, soon: u32::try_from(soon.as_millis()).unwrap_or(u32::MAX), subcontracts };
        env.send(self.contractor, &Message::Bid(self.session, bid));
        self.state = State::Bidding { bid, repeats: 0, again: self.call.award + timers.retry };
    }

    fn on_message(&mut self, env: &mut Env<'_, '_>, message: Message) {
        let now = env.now();
        match (&self.state, message) {
            (State::Bidding { .. } | State::Acknowledging { .. }, Message::Award(_, silence)) => {
                self.silence = silence.min(longest_wait(env.timers()));
                self.acknowledge(env, 0);
            }
            (State::Acknowledging { .. }, Message::ContractorAck(_)) => {
                self.state = State::Streaming { heard: now };
                if let Supply::ToBuy(operands, wants) =
                    std::mem::replace(&mut self.supply, Supply::Own)
                {
                    let live = LiveJoin::new(self.call.join.clone(), operands);
                    let room = self.stock();
                    let deadline = self.call.deadline;
                    let scans =
                        Subcontract::call(env, self.contractor, live, &wants, room, deadline);
                    self.supply = Supply::Buying(Box::new(scans));
                }
            }
            (State::Streaming { .. }, Message::Pull(_, number, filter)) => {
                self.state = State::Streaming { heard: now };
                self.stream.on_pull(env, number, filter, self.outlook());
            }
            _ => {}
        }
    }

    fn on_timer(&mut self, env: &mut Env<'_, '_>) {
        let now = env.now();
        let timers = env.timers();
        match self.state {
            _ if now >= self.call.deadline => self.state = State::Closed,
            State::Bidding { again, .. } | State::Acknowledging { again, .. } if now < again => {}
            State::Bidding { bid, repeats, .. } if repeats < timers.repeats => {
                env.send(self.contractor, &Message::Bid(self.session, bid));
                self.state =
                    State::Bidding { bid, repeats: repeats + 1, again: now + timers.retry };
            }
            State::Acknowledging { repeats, .. } if repeats < timers.repeats => {
                self.acknowledge(env, repeats + 1)
            }
            State::Streaming { heard } if now < heard + self.silence => {}
            _ => self.state = State::Closed,
        }
    }

    fn acknowledge(&mut self, env: &mut Env<'_, '_>, repeats: u8) {
        env.send(self.contractor, &Message::WinnerAck(self.session));
        self.state = State::Acknowledging { repeats, again: env.now() + env.timers().retry };
    }

    fn buy(&mut self, env: &mut Env<'_, '_>, input: Input) {
        if let Supply::Buying(scans) = &mut self.supply {
            self.stream.rows.extend(scans.handle(env, input));
            self.stream.reply(env, scans.outlook());
        }
    }

    fn outlook(&self) -> Outlook {
        if let Supply::Buying(scans) = &self.supply { scans.outlook() } else { Outlook::Complete }
    }
}
