//! The contractor's choice among plans, for one query.
//!
//! A round first offers the whole join. If that leaves the query unmet, it calls for a scan of
//! each class. When the scans' bidders are several and another car is near, that car is invited to
//! join their streams. Failing that, the contractor buys the scans and joins them itself.

use std::sync::Arc;
use std::time::Duration;

use emud_query::{Expr, Join};
use emud_world::{NodeId, Time};

use super::contract::Contract;
use super::history::History;
use super::live_join::LiveJoin;
use super::tender::{Order, Tender, Work};
use crate::env::{Env, Input};
use crate::evaluation::Survey;
use crate::holdings::{Operands, Tuple};
use crate::query::Limit;
use crate::tally::Plan;
use crate::wire::{Bid, Message};

/// An exhaustive plan selection awards this many of a call's bids at once,
const WINNERS: usize = 4;
/// unless it has this many contracts already.
const MAX_CONTRACTS: usize = 24;
/// An input of which one peer has more rows than this can be had again, so it is not bought while
/// there is nothing to join it with.
const PLENTIFUL: u32 = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// For the profile: one round, with one winner to a call.
    Once,
    /// For an `ask`: round after round.
    Exhaustive,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Whole,
    ThirdParty,
    Scans,
}

enum Stage {
    Calling(Step, Tender),
    /// Until this step's contracts have ended.
    Buying(Step),
    /// Between the rounds of an exhaustive plan selection. Its scans go on meanwhile.
    Resting {
        until: Time,
    },
    Over,
}

pub(crate) struct PlanSelection {
    mode: Mode,
    limit: Limit,
    deadline: Time,
    live: LiveJoin,
    /// How many matches are known, up to the limit's horizon.
    found: usize,
    stage: Stage,
    contracts: Vec<Contract>,
    history: History,
    may_delegate: bool,
    /// Rounds since the last award.
    idle_rounds: u32,
    /// A further condition on every row to come.
    cutoff: Option<Expr>,
    /// Whether the latest call for scans drew bids that are left for a later round.
    backlog: bool,
    /// Whether every bidder has been drained, and nothing new has come since. Gossip keeps
    /// spreading the same rows, so a later bid is no sign of more until it yields one.
    caught_up: bool,
    /// Whether the deadline came while peers had rows still to give.
    cut_short: bool,
}

impl PlanSelection {
    /// Starts from what the cache has for `join`, which must be anchored.
    pub(crate) fn begin(
        env: &mut Env<'_, '_>,
        mode: Mode,
        join: Arc<Join>,
        survey: Survey,
        limit: Limit,
        deadline: Time,
    ) -> Self {
        env.held.views.open(env.active, &join);
        env.held.views.extend(env.active, &survey.tuples);
        let mut selection = Self {
            mode,
            limit,
            deadline,
            live: LiveJoin::new(join, survey.operands),
            found: survey.tuples.len(),
            stage: Stage::Over,
            contracts: Vec::new(),
            history: History::default(),
            may_delegate: true,
            idle_rounds: 0,
            cutoff: None,
            backlog: false,
            caught_up: false,
            cut_short: false,
        };
        selection.call(env, Step::Whole);
        selection
    }

    /// Takes over what earlier rounds have learnt.
    pub(crate) fn remember(&mut self, env: &Env<'_, '_>, history: History) {
        self.history = history;
        self.history.begin_round(&self.live, &env.held.peers);
    }

    pub(crate) fn into_history(mut self) -> History {
        self.history.end_round(self.live);
        self.history
    }

    pub(crate) fn is_met(&self) -> bool {
        self.found >= self.limit.min
    }

    fn is_full(&self) -> bool {
        self.limit.max.is_some_and(|max| self.found >= max)
    }

    /// Whether peers have offered rows that have not come, or had when the deadline passed.
    pub(crate) fn is_owed_rows(&self) -> bool {
        let offered = match &self.stage {
            Stage::Over => return self.cut_short,
            Stage::Calling(_, tender) => tender.lots.iter().any(|lot| {
                lot.ranked()
                    .into_iter()
                    .any(|(peer, bid)| !self.has_nothing_new(lot.work, peer, bid))
            }),
            Stage::Buying(_) | Stage::Resting { .. } => false,
        };
        !self.caught_up
            && (offered || self.backlog || self.contracts.iter().any(Contract::owes_rows))
    }

    /// Every instance that could be part of a match, whether or not the cache has kept it.
    pub(crate) fn operands(&self) -> &Operands {
        &self.live.operands
    }

    /// Has every scan leave out the rows that fail `condition`.
    pub(crate) fn narrow(&mut self, condition: Expr) {
        for contract in &mut self.contracts {
            contract.filter.condition = Some(condition.clone());
        }
        self.cutoff = Some(condition);
    }

    /// Goes on until the deadline, although it seemed to have enough.
    pub(crate) fn resume(&mut self, now: Time) {
        self.limit.max = None;
        self.stage = Stage::Resting { until: now };
    }

    /// When it next needs a timer, or `None` if it is over.
    pub(crate) fn due(&self) -> Option<Time> {
        let own = match &self.stage {
            Stage::Calling(_, tender) => tender.due(),
            Stage::Buying(_) => Time::NEVER,
            Stage::Resting { until } => *until,
            Stage::Over => return None,
        };
        Some(self.contracts.iter().map(Contract::due).fold(own.min(self.deadline), Time::min))
    }

    pub(crate) fn handle(&mut self, env: &mut Env<'_, '_>, input: Input) {
        match (input, &mut self.stage) {
            (Input::Message(from, Message::Bid(session, bid)), Stage::Calling(_, tender)) => {
                tender.note(from, session, bid);
            }
            (Input::Message(from, message), _) => self.on_message(env, from, message),
            _ => self.contracts.iter_mut().for_each(|contract| contract.on_timer(env)),
        }
        self.cut_short = env.now() >= self.deadline && self.is_owed_rows();
        for ended in self.contracts.extract_if(.., |contract| contract.is_over()) {
            self.history.close(&ended);
        }
        self.advance(env);
    }

    fn advance(&mut self, env: &mut Env<'_, '_>) {
        let now = env.now();
        if self.is_full() || now >= self.deadline {
            self.contracts.clear();
            self.stage = Stage::Over;
        }
        let joining = self.contracts.iter().any(|contract| !matches!(contract.work, Work::Scan(_)));
        match std::mem::replace(&mut self.stage, Stage::Over) {
            Stage::Calling(step, mut tender) => {
                if tender.closes(env) {
                    self.close(env, step, tender);
                } else {
                    self.stage = Stage::Calling(step, tender);
                }
            }
            Stage::Buying(Step::Whole | Step::ThirdParty) if !joining => {
                self.call(env, Step::Scans)
            }
            Stage::Buying(Step::Scans) if self.contracts.is_empty() => {}
            Stage::Resting { until } if now >= until => self.call(env, Step::Whole),
            unchanged => self.stage = unchanged,
        }
    }

    fn call(&mut self, env: &mut Env<'_, '_>, step: Step) {
        let content = match self.mode {
            Mode::Once => self.is_met() || env.held.peers.is_empty(),
            Mode::Exhaustive => self.is_full(),
        };
        if content || env.now() >= self.deadline {
            return self.stage = Stage::Over;
        }
        let join = &self.live.join;
        let (step, orders) = match (step, join.classes()) {
            (_, [_]) => (Step::Scans, vec![self.order(Work::Scan(0))]),
            (Step::Whole, _) => (step, vec![self.order(Work::Join)]),
            _ => {
                (Step::Scans, join.sources().iter().filter_map(|s| Order::scan(join, s)).collect())
            }
        };
        self.open(env, step, orders);
    }

    fn order(&self, work: Work) -> Order {
        let needed = self.limit.max.map_or(usize::MAX, |max| max.saturating_sub(self.found));
        Order::new(work, self.live.join.clone(), needed)
    }

    fn open(&mut self, env: &mut Env<'_, '_>, step: Step, orders: Vec<Order>) {
        let left = self.deadline - env.now();
        // Only scans are sure to find every row, so the other plans must leave them time.
        let share = if self.mode == Mode::Exhaustive && step != Step::Scans { 5 } else { 1 };
        // An idle plan selection listens for longer, which lets in a peer that is slow to reckon its bid.
        let bidding = env.timers().bidding * (1 + self.idle_rounds.min(3));
        let deadline = env.now() + (left / share).max(bidding * 4).min(left);
        self.stage = Stage::Calling(step, Tender::call(env, orders, bidding, deadline));
    }

    fn close(&mut self, env: &mut Env<'_, '_>, step: Step, mut tender: Tender) {
        let is_premature = self.mode == Mode::Once && self.lacks_input(&tender);
        for lot in &mut tender.lots {
            let work = lot.work;
            lot.pass_over(|peer, bid| {
                self.has_nothing_new(work, peer, bid) || (is_premature && bid.rows > PLENTIFUL)
            });
        }
        let bids: usize = tender.lots.iter().map(|lot| lot.ranked().len()).sum();
        if step == Step::Scans
            && let Some(scanners) = self.delegation(env, &tender)
        {
            self.may_delegate = false;
            self.backlog = true;
            return self.open(
                env,
                Step::ThirdParty,
                vec![Order { scanners, ..self.order(Work::Combine) }],
            );
        }

        let (winners, silence) = match self.mode {
            Mode::Once => (1, env.timers().silence),
            Mode::Exhaustive => (WINNERS, env.timers().patience),
        };
        let before = self.contracts.len();
        for lot in &tender.lots {
            let room = MAX_CONTRACTS.saturating_sub(self.contracts.len());
            for bid in lot.ranked().into_iter().take(winners.min(room)) {
                let mut contract = Contract::award(env, lot, bid, silence);
                contract.filter.condition.clone_from(&self.cutoff);
                self.contracts.push(contract);
            }
        }
        let awards = self.contracts.len() - before;
        if step == Step::Scans && self.mode == Mode::Exhaustive {
            self.backlog = bids > awards;
            self.caught_up |= bids == 0 && self.contracts.is_empty();
            self.idle_rounds = if awards > 0 { 0 } else { self.idle_rounds.saturating_add(1) };
            let rest = Duration::from_millis(25) * self.idle_rounds.min(8);
            self.stage = Stage::Resting { until: env.now() + rest };
        } else {
            self.stage = Stage::Buying(step);
        }
        self.advance(env);
    }

    /// Whether one of the join's inputs has no row in hand, and none on offer.
    fn lacks_input(&self, tender: &Tender) -> bool {
        tender.lots.iter().any(|lot| match lot.work {
            Work::Scan(source) => self.live.operands[source].is_empty() && lot.ranked().is_empty(),
            Work::Join | Work::Combine => false,
        })
    }

    fn has_nothing_new(&self, work: Work, peer: NodeId, bid: Bid) -> bool {
        self.history.is_stale(work, peer, bid)
            || self
                .contracts
                .iter()
                .any(|contract| (contract.work, contract.winner) == (work, peer))
    }

    /// Who would scan each source for a third party, if that plan is open: the best bidders, all
    /// different where they can be, leaving out a car that might do the join.
    fn delegation(&self, env: &Env<'_, '_>, tender: &Tender) -> Option<Vec<NodeId>> {
        if !self.may_delegate {
            return None;
        }
        let untried = |car: &NodeId| !self.history.has_drained(Work::Combine, *car);
        env.held.peers.cars().filter(untried).find_map(|joiner| {
            let mut scanners = Vec::new();
            for lot in &tender.lots {
                let bidders = lot.ranked().into_iter().map(|(peer, _)| peer);
                let others = bidders.filter(|peer| *peer != joiner);
                scanners.push(others.min_by_key(|peer| scanners.contains(peer))?);
            }
            scanners.iter().any(|peer| *peer != scanners[0]).then_some(scanners)
        })
    }

    fn on_message(&mut self, env: &mut Env<'_, '_>, from: NodeId, message: Message) {
        let concerned =
            self.contracts.iter().position(|contract| contract.concerns(from, &message));
        let Some(index) = concerned else { return };
        let Some(tuple) = self.contracts[index].on_message(env, message) else { return };
        if let (Work::Scan(source), [instance]) = (self.contracts[index].work, &tuple[..])
            && self.live.has(source, instance.id)
        {
            self.contracts[index].filter.held = self.live.held_from(source, instance.id);
        }
        let matches = self.take_in(env, &tuple);
        self.credit(env, index, &tuple, &matches);
        if !self.is_full() {
            self.contracts[index].pull_next(env);
        }
    }

    /// Caches a row's instances, and returns the matches that are new.
    fn take_in(&mut self, env: &mut Env<'_, '_>, tuple: &Tuple) -> Vec<Tuple> {
        let mut matches = Vec::new();
        let sources = self.live.join.sources();
        for instance in tuple.iter().take(sources.count()) {
            for source in sources.iter() {
                let wanted = self.limit.horizon().saturating_sub(self.found);
                if let Some(new) = self.live.add(env, source, instance, wanted) {
                    env.cache(instance);
                    self.caught_up = false;
                    self.found += new.len();
                    matches.extend(new);
                }
            }
        }
        env.held.views.extend(env.active, &matches);
        matches
    }

    /// Counts a contract under its plan, the first time that it gives a join a new match.
    fn credit(&mut self, env: &mut Env<'_, '_>, index: usize, tuple: &Tuple, matches: &[Tuple]) {
        let contract = &mut self.contracts[index];
        if self.live.operands.len() == 1 {
            return;
        }
        if let (Work::Scan(source), [instance]) = (contract.work, &tuple[..])
            && self.live.has(source, instance.id)
        {
            self.history.purchases.entry(instance.id).or_insert(env.now());
        }
        if contract.credited || matches.is_empty() {
            return;
        }
        let met =
            env.cx.neighbours().find(|peer| peer.id == contract.winner).map(|peer| peer.since);
        let mut bought = matches
            .iter()
            .flatten()
            .filter_map(|instance| self.history.purchases.get(&instance.id));
        let plan = match contract.work {
            Work::Join if contract.bid.subcontracts => Plan::Chained,
            Work::Join => Plan::Whole,
            Work::Combine => Plan::ThirdParty,
            Work::Scan(_) if bought.any(|bought| Some(*bought) < met) => Plan::Delayed,
            Work::Scan(_) => Plan::Half,
        };
        contract.credited = true;
        env.cx.count(plan.counter(), 1);
    }
}
