//! CQP in one node: it hands each message, timer and job to the errand that waits for it.

mod ask;
mod errand;
mod explicit;
mod gossip;
mod implicit;
mod inbox;

use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::{Answer, Context, JobId, JobResult, Protocol, Received};
use emud_world::{NodeId, Time};

use self::ask::Ask;
use self::errand::Errand;
use self::explicit::Explicit;
use self::gossip::Gossip;
use self::implicit::Implicit;
use crate::cost::{self, Account};
use crate::desk::{Desk, Input, Pending};
use crate::evaluation::Evaluated;
use crate::forage::Forager;
use crate::holdings::{Advert, Cache, Holdings, Kind, Peers, Tastes, Views};
use crate::inputs::{Conduct, Inputs, Interest, Question, Role};
use crate::query::Query;
use crate::tally;
use crate::wire::{ErrandId, Message, Session};

/// Stands for the node's background work. Its timer is that of gossip.
const BACKGROUND: ErrandId = ErrandId(0);

pub(crate) struct Node {
    station: Station,
    /// What is taken up when the node starts.
    agenda: (Vec<Interest>, Vec<Question>),
    advert: Advert,
    kind: Kind,
    gossip: Gossip,
    /// Under the tuned policy, the errand that serves the profile.
    forager: Option<ErrandId>,
    errands: BTreeMap<ErrandId, Errand>,
    last_errand: ErrandId,
    services: BTreeMap<(NodeId, Session), ErrandId>,
    jobs: BTreeMap<JobId, ErrandId>,
}

/// The part of a node that its errands share.
struct Station {
    conduct: Conduct,
    held: Holdings,
    calls: u32,
}

impl Station {
    fn desk<'a, 'c>(
        &'a mut self,
        cx: &'a mut Context<'c>,
        errand: ErrandId,
        account: Account,
    ) -> Desk<'a, 'c> {
        let Self { conduct, held, calls } = self;
        held.cache.advance(cx.now());
        Desk { cx, held, conduct, calls, errand, account, pending: None }
    }

    fn background<'a, 'c>(&'a mut self, cx: &'a mut Context<'c>) -> Desk<'a, 'c> {
        self.desk(cx, BACKGROUND, Account::Background)
    }
}

impl Node {
    pub(crate) fn new(Inputs { conduct, ontology, provided, profile, questions }: Inputs) -> Self {
        let mut cache = Cache::new(provided, conduct.cache_bytes, Tastes::of(&profile, &ontology));
        // A large table is loaded now, and not once the clock is running.
        cache.advance(Time::ZERO);
        let held = Holdings { ontology, cache, views: Views::default(), peers: Peers::default() };
        let kind = match (conduct.role, conduct.tuning) {
            (Role::Beacon, _) => Kind::Beacon,
            // With an empty profile, gossip is a car's only supply.
            (Role::Car, Some(tuning)) if tuning.quiet && !profile.is_empty() => Kind::QuietCar,
            (Role::Car, _) => Kind::Car,
        };
        Self {
            station: Station { conduct, held, calls: 0 },
            agenda: (profile, questions),
            advert: Advert::default(),
            kind,
            gossip: Gossip::default(),
            forager: None,
            errands: BTreeMap::new(),
            last_errand: BACKGROUND,
            services: BTreeMap::new(),
            jobs: BTreeMap::new(),
        }
    }

    fn begin(&mut self, cx: &mut Context<'_>, errand: Errand) {
        self.last_errand.0 += 1;
        self.services.extend(errand.client().map(|client| (client, self.last_errand)));
        self.errands.insert(self.last_errand, errand);
        self.drive(cx, self.last_errand, Input::Start);
    }

    /// Gives an errand an input, then whatever it has had evaluated on the spot.
    fn drive(&mut self, cx: &mut Context<'_>, id: ErrandId, input: Input) {
        let Some(errand) = self.errands.get_mut(&id) else { return };
        let was_due = errand.due().filter(|_| !matches!(input, Input::Start | Input::Timer));
        let mut desk = self.station.desk(cx, id, errand.account());
        let mut next = Some(input);
        while let Some(input) = next.take() {
            match &input {
                Input::Timer => desk.charge(cost::TIMER),
                Input::Evaluated(evaluated) => desk.charge(evaluated.cost),
                Input::Start | Input::Peer | Input::Message(..) => {}
            }
            errand.handle(&mut desk, input);
            match desk.pending.take() {
                Some(Pending::Done(evaluated)) => next = Some(Input::Evaluated(evaluated)),
                Some(Pending::Job(job)) => _ = self.jobs.insert(job, id),
                None => {}
            }
        }
        match errand.due() {
            None => self.end(cx, id),
            due if due == was_due => {}
            Some(Time::NEVER) => cx.cancel_timer(id.0),
            Some(due) => cx.set_timer(id.0, due),
        }
        self.advertise(cx);
    }

    fn end(&mut self, cx: &mut Context<'_>, id: ErrandId) {
        cx.cancel_timer(id.0);
        for (job, _) in self.jobs.extract_if(.., |_, owner| *owner == id) {
            cx.cancel_job(job);
        }
        if let Some(client) = self.errands.remove(&id).and_then(|errand| errand.client()) {
            self.services.remove(&client);
        }
        self.forager.take_if(|forager| *forager == id);
    }

    /// Keeps the advert in the node's hellos true to its cache.
    fn advertise(&mut self, cx: &mut Context<'_>) {
        if let Some(classes) = self.station.held.cache.changed_classes() {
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
            let was_alone = self.station.held.peers.is_empty();
            self.station.held.peers.hear(peer, advert);
            if was_alone {
                self.rouse(cx);
            }
            if let Some(forager) = self.forager {
                self.drive(cx, forager, Input::Peer);
            }
        }
        if let Some(due) = self.gossip.wake(&mut self.station.background(cx)) {
            cx.set_timer(BACKGROUND.0, due);
        }
        self.advertise(cx);
    }

    /// Tells the errands that found nobody to call that there is somebody now.
    fn rouse(&mut self, cx: &mut Context<'_>) {
        let waiting = self.errands.iter().filter(|(_, errand)| errand.awaits_peer());
        for id in waiting.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.drive(cx, id, Input::Peer);
        }
    }

    fn solicit(&mut self, cx: &mut Context<'_>) {
        self.station.background(cx).broadcast(&Message::Solicit(self.advert.clone()));
    }
}

impl Protocol for Node {
    fn start(&mut self, cx: &mut Context<'_>) {
        let now = cx.now();
        // Calls are numbered from the clock, so that a restarted node does not reuse a session.
        self.station.calls = (now.nanos() / 1_000_000) as u32;
        self.station.held.cache.advance(now);
        self.advertise(cx);
        // At time 0 everyone is new, and the first hellos say it all without a burst of replies.
        if self.station.conduct.role == Role::Car
            && now - Time::ZERO > self.station.conduct.timers.silence
        {
            self.solicit(cx);
        }
        let (profile, questions) = std::mem::take(&mut self.agenda);
        let spread = Duration::from_millis(500).saturating_mul(profile.len() as u32);
        let spread = spread.min(self.station.conduct.timers.pause);
        if let Some(tuning) = self.station.conduct.tuning {
            self.forager = Some(ErrandId(self.last_errand.0 + 1));
            self.begin(cx, Errand::Forager(Box::new(Forager::new(profile, tuning))));
        } else {
            for interest in profile {
                self.begin(cx, Errand::Implicit(Box::new(Implicit::new(interest, spread))));
            }
        }
        for Question { query, asked } in questions {
            for (at, id) in asked.into_iter().filter(|(at, _)| *at >= now) {
                self.begin(cx, Errand::Explicit(Box::new(Explicit::new(id, at, query.clone()))));
            }
        }
    }

    fn on_message(&mut self, cx: &mut Context<'_>, received: Received<'_>) {
        self.receive(cx, received);
    }

    fn on_timer(&mut self, cx: &mut Context<'_>, token: u64) {
        if ErrandId(token) != BACKGROUND {
            self.drive(cx, ErrandId(token), Input::Timer);
        } else if let Some(due) = self.gossip.speak(&mut self.station.background(cx)) {
            cx.set_timer(token, due);
        }
    }

    fn on_ask(&mut self, cx: &mut Context<'_>, id: &str, text: &str) {
        match Query::parse(text, &self.station.held.ontology) {
            Ok(query) => {
                self.solicit(cx);
                let ask = Ask::new(&self.station.background(cx), id, query);
                self.begin(cx, Errand::Ask(Box::new(ask)));
            }
            Err(error) => cx.answer(Answer::failed(id, cx.now(), error)),
        }
    }

    fn finish(&mut self, cx: &mut Context<'_>) {
        for (id, errand) in std::mem::take(&mut self.errands) {
            let account = errand.account();
            errand.finish(&mut self.station.desk(cx, id, account));
        }
    }

    fn on_advert(&mut self, cx: &mut Context<'_>, from: NodeId, advert: &[u8]) {
        match postcard::from_bytes(advert) {
            Ok(advert) => self.meet(cx, from, advert),
            Err(_) => cx.count(tally::MALFORMED, 1),
        }
    }

    fn on_neighbour_down(&mut self, _: &mut Context<'_>, neighbour: NodeId) {
        self.station.held.peers.lose(neighbour);
    }

    fn on_job_end(&mut self, cx: &mut Context<'_>, job: JobId, result: JobResult) {
        if let (Some(id), Ok(evaluated)) = (self.jobs.remove(&job), result.downcast::<Evaluated>())
        {
            self.drive(cx, id, Input::Evaluated(*evaluated));
        }
    }
}
