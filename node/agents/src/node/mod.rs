//! One member: which of its parts gets each input.
//!
//! `local` holds the catalog, the wrapper's `job`s, the `transport` and `migration`. On those stand
//! `community`, and the `manager` with the agents that it hosts: `search`, `root` and `runner`.
//! Then come `coordinator`, `participant` and `backup`, and at the top `membership` and `asking`.

mod asking;
mod backup;
mod community;
mod coordinator;
mod job;
mod local;
mod manager;
mod membership;
mod migration;
mod participant;
mod protocol;
mod root;
mod runner;
mod search;
mod transport;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use emud_core::Context;
use emud_core::seal::Seal;
use emud_world::{NodeId, Time};

use self::asking::{Asks, Env};
use self::community::Community;
use self::coordinator::Coordinator;
use self::job::{Database, Step, Wrapped};
use self::local::Local;
use self::manager::Manager;
use self::membership::Membership;
use self::migration::{Migrations, Undelivered};
use self::participant::Participant;
use self::root::Stopped;
use self::search::Pending;
use self::transport::Transport;
use crate::agent::{Agent, Serial, Tour, Wanted, size};
use crate::catalog::Catalog;
use crate::inputs::{Inputs, SourceSpec};
use crate::source::Outcome;
use crate::wire::{Message, Role};
use crate::wrapper::Wrapper;

pub(crate) struct Node {
    /// Until the start.
    specs: Vec<SourceSpec>,
    local: Local,
    community: Community,
    membership: Membership,
    manager: Manager,
    coordinator: Coordinator,
    participant: Participant,
    asks: Asks,
}

impl Node {
    pub(crate) fn new(Inputs { id, config, sources, script }: Inputs) -> Self {
        Self {
            specs: sources,
            community: Community::default(),
            membership: Membership::default(),
            manager: Manager::new(config.memory),
            coordinator: Coordinator::default(),
            participant: Participant::default(),
            asks: Asks::following(script),
            local: Local {
                catalog: Catalog::default(),
                database: Database::default(),
                transport: Transport::new(id, Seal::new(id, &config.community, &config.key)),
                migrations: Migrations::default(),
                config,
            },
        }
    }

    fn asking(&mut self, cx: &mut Context<'_>, input: impl FnOnce(&mut Asks, &mut Env<'_, '_>)) {
        let Self { local, manager, coordinator, community, membership, asks, .. } = self;
        input(asks, &mut Env { cx, local, manager, coordinator, community, membership });
    }

    fn tend_membership(&mut self, cx: &mut Context<'_>, is_ending: bool) {
        let is_idle = self.participant.is_idle() && self.coordinator.is_idle();
        self.membership.tend(cx, &mut self.local, &self.community, is_idle, is_ending);
    }

    fn on_opened(&mut self, cx: &mut Context<'_>, opened: Outcome<Box<Wrapper>>) {
        self.local.database = match opened {
            Ok(mut wrapper) => {
                self.local.transport.serial.life = wrapper.ledger.life;
                self.community.enter(cx.now(), &mut self.local, wrapper.ledger.met.clone());
                let has_left = wrapper.ledger.has_left;
                self.membership.has_left = has_left;
                self.community.publish(cx, &mut self.local, wrapper.offers(), has_left);
                wrapper.is_changed = false;
                for prepared_work in wrapper.ledger.prepared.values() {
                    self.participant.await_outcome(
                        cx.now(),
                        prepared_work.terms.clone(),
                        prepared_work.changes,
                        Duration::ZERO,
                    );
                }
                for terms in wrapper.ledger.proposed.values() {
                    self.coordinator.resume(terms.clone(), cx.now());
                }
                Database::Open(Arc::new(Mutex::new(*wrapper)))
            }
            Err(cause) => {
                cx.warn(&cause);
                Database::Failed(cause)
            }
        };
        // This passes on what the ledger's reading has marked and warned of.
        self.local.database.run(cx, |_| Ok(Step::Nothing));
        self.asking(cx, Asks::take_up_waiting);
    }

    fn on_wrapped(&mut self, cx: &mut Context<'_>, wrapped: Wrapped) {
        let Self { local, manager, .. } = self;
        for mark in wrapped.marks {
            cx.mark(mark);
        }
        for warning in wrapped.warnings {
            cx.warn(warning);
        }
        if let Some(offers) = wrapped.offers {
            self.community.publish(cx, local, offers, self.membership.has_left);
        }
        match wrapped.step {
            Err(cause) => cx.log(cause),
            Ok(Step::Nothing) => {}
            Ok(Step::Tell(to, message)) => local.transport.tell(cx, to, message),
            Ok(Step::Read(visitor, None, until)) => manager.visitors.park(visitor, until),
            Ok(Step::Read(visitor, Some((partial, keys)), until)) => {
                let principal = visitor.load.principal;
                if principal.is_update && partial.extract.is_ok() {
                    self.participant
                        .hold_locks(principal.query, cx.now() + local.config.lock_timeout);
                }
                runner::travel_on(cx, local, visitor, (partial, keys), until);
            }
            Ok(Step::Searched(search, agrees, until)) => {
                search::go_on(cx, local, search, agrees, until)
            }
            Ok(Step::TakenOver(takeover)) => takeover.announce(cx, &mut local.transport),
            Ok(Step::Moved(has_left, backing)) => {
                self.membership.on_written(cx, local, &mut self.community, has_left, backing)
            }
            Ok(Step::Participant(done)) => {
                self.participant.on_done(cx, local, &mut manager.visitors, done)
            }
            Ok(Step::Coordinator(logged)) => {
                if let Some((query, report)) = self.coordinator.on_logged(cx, local, logged) {
                    self.asking(cx, |asks, env| asks.answer(env, query, report));
                }
            }
        }
    }

    fn receive(&mut self, cx: &mut Context<'_>, from: NodeId, message: Message, bytes: usize) {
        let Self { local, manager, .. } = self;
        match message {
            Message::Announce(digest, is_flooded, sightings) => {
                self.community.on_announce(cx, local, from, digest, is_flooded);
                self.community.on_sightings(cx, &sightings);
            }
            Message::Migration(_, until, agent) if from == cx.id() => {
                self.host(cx, from, *agent, until)
            }
            Message::Migration(serial, until, mut agent) => {
                let now = cx.now();
                let admits = || manager.admits(&agent, now);
                if local.migrations.on_arrival(
                    cx,
                    &mut local.transport,
                    from,
                    serial,
                    until,
                    admits,
                ) {
                    if let Some(spent) = agent.spent() {
                        *spent += bytes as u64;
                    }
                    self.host(cx, from, *agent, until);
                }
            }
            Message::Receipt(serial, is_admitted) => {
                if let Some((agent, until)) = local.migrations.on_receipt(serial, is_admitted) {
                    self.on_turned_away(cx, from, agent, until);
                }
            }
            Message::Propose(serial, commits) => {
                backup::on_proposal(cx, &local.database, serial, commits)
            }
            Message::Outcome(serial, commits) => {
                self.coordinator.on_outcome(cx, local, manager, serial, commits);
                self.participant.on_outcome(cx, local, serial, commits);
            }
            Message::Inquiry(serial, Role::Coordinator(changes)) => {
                self.coordinator.on_inquiry(cx, local, manager, from, serial, changes)
            }
            Message::Inquiry(serial, Role::Backup) => {
                backup::take_over(cx, &local.database, from, serial)
            }
            Message::Inquiry(serial, Role::Participant) => {
                participant::testify(cx, local, from, serial)
            }
            Message::Pending(serial) => self.participant.on_pending(serial, cx.now()),
        }
    }

    /// Runs an agent that has been admitted. It is void from `until` on.
    fn host(&mut self, cx: &mut Context<'_>, from: NodeId, agent: Agent, until: Time) {
        let Self { local, manager, .. } = self;
        match agent {
            Agent::Tour(tour) => self.on_tour(cx, tour, until),
            Agent::Search(search) => search::host(cx, local, search, manager.room(cx.now()), until),
            Agent::Found(query, host) => self.on_found(cx, query, host),
            Agent::Mission(mission) => manager.on_mission(cx, local, mission, until),
            Agent::RunnerClone(visitor) => runner::visit(cx, &local.database, visitor, until),
            Agent::Return(load) | Agent::Loader(load) => {
                let room = manager.room(cx.now());
                let stopped = manager.roots.on_load(cx, local, load, room);
                self.on_stopped(cx, stopped);
            }
            Agent::Report(query, report) => {
                let report = report.with("root", &local.catalog.name(from));
                self.asking(cx, |asks, env| asks.answer(env, query, report));
            }
            Agent::Work(work) => participant::on_work(cx, local, work, until),
            Agent::Vote(serial, vote) => {
                self.coordinator.on_vote(cx, local, manager, from, serial, vote)
            }
        }
    }

    fn on_tour(&mut self, cx: &mut Context<'_>, tour: Tour, until: Time) {
        self.community.on_sightings(cx, &tour.sightings);
        for profile in &tour.profiles {
            if self.community.learn(cx, &mut self.local, profile) {
                self.asking(cx, |asks, env| asks.on_restart(env, profile.id));
                for query in self.manager.roots.reading_from(profile.id) {
                    let stopped = self.manager.roots.read_again(cx, &mut self.local, query);
                    self.on_stopped(cx, stopped);
                }
            }
        }
        self.community.continue_tour(cx, &mut self.local, tour, until);
        self.asking(cx, Asks::take_up_waiting);
    }

    fn on_found(&mut self, cx: &mut Context<'_>, query: Serial, host: Option<NodeId>) {
        let Self { local, manager, .. } = self;
        let Some(Pending { mission, wanted, deadline, .. }) = manager.searches.finish(local, query)
        else {
            return;
        };
        match wanted {
            Wanted::Store(_) => {
                self.asking(cx, |asks, env| asks.on_store(env, mission, host, deadline))
            }
            Wanted::Backup(_) => {
                self.coordinator.on_backup(cx, local, manager, mission, host, deadline)
            }
        }
    }

    fn on_stopped(&mut self, cx: &mut Context<'_>, stopped: Option<Stopped>) {
        self.asking(cx, |asks, env| match stopped {
            Some(Stopped::Failed(query, report, deadline)) => {
                env.send_home(query, report, deadline)
            }
            Some(Stopped::OutOfRoom(mission, deadline)) => asks.on_no_room(env, mission, deadline),
            None => {}
        });
    }

    fn on_turned_away(&mut self, cx: &mut Context<'_>, by: NodeId, agent: Agent, until: Time) {
        let Self { local, manager, .. } = self;
        let memory = local.catalog.profiles().get(&by).map(|member| member.memory);
        match agent {
            Agent::Mission(mission) if mission.estimate <= manager.room(cx.now()) => {
                manager.roots.start(cx, local, mission, until);
            }
            Agent::Mission(mission) => {
                self.asking(cx, |asks, env| asks.on_no_room(env, mission, until))
            }
            Agent::RunnerClone(visitor) if memory.is_some_and(|memory| memory < size(&visitor)) => {
                let cause =
                    format!("its member has no `memory` for a visitor of {} bytes", size(&visitor));
                local.migrations.turn_back(cx, &mut local.transport, visitor, until, &cause);
            }
            agent => local.migrations.retry(cx, &mut local.transport, by, agent, until),
        }
    }

    fn tend_migrations(&mut self, cx: &mut Context<'_>) {
        let Self { local, manager, .. } = self;
        for serial in local.migrations.overdue(cx.now()) {
            match local.migrations.tend(cx, &mut local.transport, serial) {
                // The lender takes its service back. Such a root only reads, and its first report counts.
                Some(Undelivered::Lent(mission, until)) => {
                    manager.roots.start(cx, local, mission, until)
                }
                Some(Undelivered::Work(to, transaction, cause)) => {
                    self.coordinator.on_vote(cx, local, manager, to, transaction, Err(cause));
                }
                None => {}
            }
        }
    }

    /// Ends each input.
    fn wind_up(&mut self, cx: &mut Context<'_>) {
        while let Some(message) = self.local.transport.loopback.pop_front() {
            self.receive(cx, cx.id(), message, 0);
        }
        self.tend_membership(cx, false);
        let times = [
            self.membership.due(),
            self.community.due(),
            self.local.migrations.due(),
            self.asks.due(),
            self.manager.searches.due(),
            self.manager.roots.due(),
            self.coordinator.due(),
            self.participant.due(),
        ];
        match times.into_iter().min().filter(|at| *at < Time::NEVER) {
            Some(at) => cx.set_timer(0, at),
            None => cx.cancel_timer(0),
        }
    }
}
