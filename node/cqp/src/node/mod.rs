//! CQP in one node: it hands each message, timer and job to the active query that waits for it.

mod active;
mod ask;
mod explicit;
mod gossip;
mod implicit;
mod inbox;

use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::{Answer, Context, JobId, JobResult, Protocol, Received};
use emud_world::{NodeId, Time};

use self::active::ActiveQuery;
use self::ask::Ask;
use self::explicit::Explicit;
use self::gossip::Gossip;
use self::implicit::Implicit;
use crate::cost::{self, Account};
use crate::env::{Env, Input, Pending};
use crate::evaluation::Evaluated;
use crate::holdings::{Advert, Cache, Holdings, Kind, Peers, Preferences, Views};
use crate::inputs::{Inputs, Interest, NodeConfig, Question, Role};
use crate::prefetch::Prefetcher;
use crate::query::Query;
use crate::tally;
use crate::wire::{ActiveQueryId, Message, Session};

/// Stands for the node's background work. Its timer is that of gossip.
const BACKGROUND: ActiveQueryId = ActiveQueryId(0);

pub(crate) struct Node {
    local: Local,
    /// What is taken up when the node starts.
    agenda: (Vec<Interest>, Vec<Question>),
    advert: Advert,
    kind: Kind,
    gossip: Gossip,
    /// Under the tuned policy, the active query that serves the profile.
    prefetcher: Option<ActiveQueryId>,
    active_queries: BTreeMap<ActiveQueryId, ActiveQuery>,
    last_active: ActiveQueryId,
    services: BTreeMap<(NodeId, Session), ActiveQueryId>,
    jobs: BTreeMap<JobId, ActiveQueryId>,
}

/// The part of a node that its active queries share.
struct Local {
    config: NodeConfig,
    held: Holdings,
    calls: u32,
}

impl Local {
    fn env<'a, 'c>(
        &'a mut self,
        cx: &'a mut Context<'c>,
        active: ActiveQueryId,
        account: Account,
    ) -> Env<'a, 'c> {
        let Self { config, held, calls } = self;
        held.cache.advance(cx.now());
        Env { cx, held, config, calls, active, account, pending: None }
    }

    fn background<'a, 'c>(&'a mut self, cx: &'a mut Context<'c>) -> Env<'a, 'c> {
        self.env(cx, BACKGROUND, Account::Background)
    }
}

impl Node {
    pub(crate) fn new(Inputs { config, ontology, provided, profile, questions }: Inputs) -> Self {
        let mut cache =
            Cache::new(provided, config.cache_bytes, Preferences::of(&profile, &ontology));
        // A large table is loaded now, and not once the clock is running.
        cache.advance(Time::ZERO);
        let held = Holdings { ontology, cache, views: Views::default(), peers: Peers::default() };
        let kind = match (config.role, config.tuning) {
            (Role::Beacon, _) => Kind::Beacon,
            // With an empty profile, gossip is a car's only supply.
            (Role::Car, Some(tuning)) if tuning.quiet && !profile.is_empty() => Kind::QuietCar,
            (Role::Car, _) => Kind::Car,
        };
        Self {
            local: Local { config, held, calls: 0 },
            agenda: (profile, questions),
            advert: Advert::default(),
            kind,
            gossip: Gossip::default(),
            prefetcher: None,
            active_queries: BTreeMap::new(),
            last_active: BACKGROUND,
            services: BTreeMap::new(),
            jobs: BTreeMap::new(),
        }
    }

    fn begin(&mut self, cx: &mut Context<'_>, active: ActiveQuery) {
        self.last_active.0 += 1;
        self.services.extend(active.client().map(|client| (client, self.last_active)));
        self.active_queries.insert(self.last_active, active);
        self.drive(cx, self.last_active, Input::Start);
    }

    /// Gives an active query an input, then whatever it has had evaluated on the spot.
    fn drive(&mut self, cx: &mut Context<'_>, id: ActiveQueryId, input: Input) {
        let Some(active) = self.active_queries.get_mut(&id) else { return };
        let was_due = active.due().filter(|_| !matches!(input, Input::Start | Input::Timer));
        let mut env = self.local.env(cx, id, active.account());
        let mut next = Some(input);
        while let Some(input) = next.take() {
            match &input {
                Input::Timer => env.charge(cost::TIMER),
                Input::Evaluated(evaluated) => env.charge(evaluated.cost),
                Input::Start | Input::Peer | Input::Message(..) => {}
            }
            active.handle(&mut env, input);
            match env.pending.take() {
                Some(Pending::Done(evaluated)) => next = Some(Input::Evaluated(evaluated)),
                Some(Pending::Job(job)) => _ = self.jobs.insert(job, id),
                None => {}
            }
        }
        match active.due() {
            None => self.end(cx, id),
            due if due == was_due => {}
            Some(Time::NEVER) => cx.cancel_timer(id.0),
            Some(due) => cx.set_timer(id.0, due),
        }
        self.advertise(cx);
    }

    fn end(&mut self, cx: &mut Context<'_>, id: ActiveQueryId) {
        cx.cancel_timer(id.0);
        for (job, _) in self.jobs.extract_if(.., |_, owner| *owner == id) {
            cx.cancel_job(job);
        }
        if let Some(client) = self.active_queries.remove(&id).and_then(|active| active.client()) {
            self.services.remove(&client);
        }
        self.prefetcher.take_if(|prefetcher| *prefetcher == id);
    }

    /// Keeps the advert in the node's hellos true to its cache.
    fn advertise(&mut self, cx: &mut Context<'_>) {
        if let Some(classes) = self.local.held.cache.changed_classes() {
            self.advert = Advert::new(self.kind, classes);
            if let Err(too_large) =
                cx.advertise(&postcard::to_stdvec(&self.advert).unwrap_or_default())
            {
                cx.log(too_large);
            }
        }
    }

    fn meet(&mut self, cx: &mut Context<'_>, peer: NodeId, advert: Advert) {
        // Only a neighbour is ever reported gone.
        if cx.hops_to(peer) == Some(1) {
            let was_alone = self.local.held.peers.is_empty();
            self.local.held.peers.hear(peer, advert);
            if was_alone {
                self.rouse(cx);
            }
            if let Some(prefetcher) = self.prefetcher {
                self.drive(cx, prefetcher, Input::Peer);
            }
        }
        if let Some(due) = self.gossip.wake(&mut self.local.background(cx)) {
            cx.set_timer(BACKGROUND.0, due);
        }
        self.advertise(cx);
    }

    /// Tells the active queries that found nobody to call that there is somebody now.
    fn rouse(&mut self, cx: &mut Context<'_>) {
        let waiting = self.active_queries.iter().filter(|(_, active)| active.awaits_peer());
        for id in waiting.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.drive(cx, id, Input::Peer);
        }
    }

    fn solicit(&mut self, cx: &mut Context<'_>) {
        self.local.background(cx).broadcast(&Message::Solicit(self.advert.clone()));
    }
}

impl Protocol for Node {
    fn start(&mut self, cx: &mut Context<'_>) {
        let now = cx.now();
        // Calls are numbered from the clock, so that a restarted node does not reuse a session.
        self.local.calls = (now.nanos() / 1_000_000) as u32;
        self.local.held.cache.advance(now);
        self.advertise(cx);
        // At time 0 everyone is new, and the first hellos say it all without a burst of replies.
        if self.local.config.role == Role::Car
            && now - Time::ZERO > self.local.config.timers.silence
        {
            self.solicit(cx);
        }
        let (profile, questions) = std::mem::take(&mut self.agenda);
        let spread = Duration::from_millis(500).saturating_mul(profile.len() as u32);
        let spread = spread.min(self.local.config.timers.pause);
        if let Some(tuning) = self.local.config.tuning {
            self.prefetcher = Some(ActiveQueryId(self.last_active.0 + 1));
            self.begin(cx, ActiveQuery::Prefetcher(Box::new(Prefetcher::new(profile, tuning))));
        } else {
            for interest in profile {
                self.begin(cx, ActiveQuery::Implicit(Box::new(Implicit::new(interest, spread))));
            }
        }
        for Question { query, asked } in questions {
            for (at, id) in asked.into_iter().filter(|(at, _)| *at >= now) {
                self.begin(
                    cx,
                    ActiveQuery::Explicit(Box::new(Explicit::new(id, at, query.clone()))),
                );
            }
        }
    }

    fn on_message(&mut self, cx: &mut Context<'_>, received: Received<'_>) {
        self.receive(cx, received);
    }

    fn on_timer(&mut self, cx: &mut Context<'_>, token: u64) {
        if ActiveQueryId(token) != BACKGROUND {
            self.drive(cx, ActiveQueryId(token), Input::Timer);
        } else if let Some(due) = self.gossip.speak(&mut self.local.background(cx)) {
            cx.set_timer(token, due);
        }
    }

    fn on_ask(&mut self, cx: &mut Context<'_>, id: &str, text: &str) {
        let query = match Query::parse(text, &self.local.held.ontology) {
            Ok(query) => query,
            Err(error) => return cx.answer(Answer::failed(id, cx.now(), error)),
        };
        let deadline = match query.deadline.left(cx.time_of_day()) {
            Ok(left) => cx.now() + left,
            Err(cause) => return cx.answer(Answer::failed(id, cx.now(), cause)),
        };
        self.solicit(cx);
        let ask = Ask::new(&self.local.background(cx), id, query, deadline);
        self.begin(cx, ActiveQuery::Ask(Box::new(ask)));
    }

    fn finish(&mut self, cx: &mut Context<'_>) {
        for (id, active) in std::mem::take(&mut self.active_queries) {
            let account = active.account();
            active.finish(&mut self.local.env(cx, id, account));
        }
    }

    fn on_advert(&mut self, cx: &mut Context<'_>, from: NodeId, advert: &[u8]) {
        match postcard::from_bytes(advert) {
            Ok(advert) => self.meet(cx, from, advert),
            Err(_) => cx.count(tally::MALFORMED, 1),
        }
    }

    fn on_neighbour_down(&mut self, _: &mut Context<'_>, neighbour: NodeId) {
        self.local.held.peers.lose(neighbour);
    }

    fn on_job_end(&mut self, cx: &mut Context<'_>, job: JobId, result: JobResult) {
        if let (Some(id), Ok(evaluated)) = (self.jobs.remove(&job), result.downcast::<Evaluated>())
        {
            self.drive(cx, id, Input::Evaluated(*evaluated));
        }
    }
}
