//! The wrapper as the user's interface: from a question to a mission, and from a report to an answer.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::{Answer, AnswerStatus, Context};
use emud_world::{NodeId, Time, Value};

use super::community::Community;
use super::coordinator::Coordinator;
use super::job::Database;
use super::local::{Local, due};
use super::manager::Manager;
use super::membership::Membership;
use crate::agent::{Agent, Mission, Report, Serial, Terms, Wanted};
use crate::inputs::{Options, Question, Rule};
use crate::plan::{Plan, Site, left_out, no_room, unknown};
use crate::request::Request;
use crate::tally;

/// A root stops waiting for fragments a tenth before the deadline, but no sooner than this before.
const MARGIN: Duration = Duration::from_secs(2);

/// What questions are answered with.
pub(super) struct Env<'a, 'b> {
    pub(super) cx: &'a mut Context<'b>,
    pub(super) local: &'a mut Local,
    pub(super) manager: &'a mut Manager,
    pub(super) coordinator: &'a mut Coordinator,
    pub(super) community: &'a Community,
    pub(super) membership: &'a mut Membership,
}

pub(super) struct Asks {
    script: Vec<Question>,
    /// Those that wait for the catalog, each with when it is next looked at.
    waiting: Vec<(Question, Time)>,
    open: BTreeMap<Serial, Ask>,
}

struct Ask {
    question: Question,
    deadline: Time,
    options: Options,
    is_update: bool,
    details: Vec<(String, Value)>,
    /// Its root's host, if that is another member, and what was sent there.
    away: Option<(NodeId, Mission)>,
}

impl Asks {
    pub(super) fn following(script: Vec<Question>) -> Self {
        Self { script, waiting: Vec::new(), open: BTreeMap::new() }
    }

    pub(super) fn skip_to(&mut self, now: Time) {
        self.script.retain(|question| question.at >= now);
    }

    pub(super) fn due(&self) -> Time {
        let times =
            self.open.values().map(|ask| ask.deadline).chain(self.waiting.iter().map(|it| it.1));
        times.chain(self.script.last().map(|next| next.at)).min().unwrap_or(Time::NEVER)
    }

    pub(super) fn ask(&mut self, env: &mut Env<'_, '_>, id: &str, text: &str) {
        let question =
            Question { at: env.cx.now(), id: id.into(), text: text.into(), is_baseline: false };
        self.take_up(env, question);
    }

    /// Looks again at those that wait for the catalog.
    pub(super) fn take_up_waiting(&mut self, env: &mut Env<'_, '_>) {
        for (question, _) in std::mem::take(&mut self.waiting) {
            self.take_up(env, question);
        }
    }

    /// A question waits until a newcomer's catalog has settled, and a while for a source to turn up.
    fn take_up(&mut self, env: &mut Env<'_, '_>, question: Question) {
        let mut usual = env.local.config.options.clone();
        let parsed = Request::parse(&question.text).and_then(|request| {
            match (&request, question.is_baseline) {
                (Request::Run(query), true) if query.is_updating() => usual.rule = Rule::Plain,
                (_, true) => usual.pushes_down = false,
                _ => {}
            }
            Ok((request.options(&usual)?, request))
        });
        let (options, request) = match (parsed, &env.local.database) {
            (Err(error), _) => return deliver(env.cx, &question, Report::failed(error)),
            (_, Database::Failed(cause)) => {
                return deliver(env.cx, &question, Report::failed(cause));
            }
            (Ok(parsed), _) => parsed,
        };
        let now = env.cx.now();
        let deadline = question.at + options.deadline;
        let patience = deadline.min(question.at + env.local.config.patience);
        let settled = env.community.settled();
        let mut cause = if settled <= now {
            match self.begin(env, &question, &request, options) {
                Ok(None) => return,
                Ok(Some(report)) => return deliver(env.cx, &question, report),
                Err(_) if now < patience => return self.waiting.push((question, patience)),
                Err(unknown) => unknown,
            }
        } else if deadline <= now {
            "the deadline passed while the member was joining".into()
        } else {
            return self.waiting.push((question, settled.min(deadline)));
        };
        if env.community.has_met_strangers() {
            let name = &env.local.config.community;
            cause += &format!(
                "; nodes in range have another key for the community `{name}`, so they refuse this one"
            );
        }
        deliver(env.cx, &question, Report::failed(cause));
    }

    /// Returns a report that is there at once. Fails only if a source or a member is unknown.
    fn begin(
        &mut self,
        env: &mut Env<'_, '_>,
        question: &Question,
        request: &Request,
        options: Options,
    ) -> Result<Option<Report>, String> {
        env.community.note_absences(env.cx, &mut env.local.catalog);
        let catalog = &env.local.catalog;
        let query = match request {
            Request::Leave | Request::Join => {
                let leaves = matches!(request, Request::Leave);
                env.membership.ask(env.cx, env.local, question.clone(), leaves);
                return Ok(None);
            }
            _ if env.membership.has_left => {
                let cause = "this member has left the community: ask `JOIN` first";
                return Ok(Some(Report::failed(cause)));
            }
            Request::Members => return Ok(Some(Report::of(catalog.elements()))),
            Request::Schema(name) if name != "*" && catalog.named(name).next().is_none() => {
                return Err(unknown(name, catalog));
            }
            Request::Schema(name) => {
                return Ok(Some(catalog.schemas(name).map_or_else(Report::failed, Report::of)));
            }
            Request::Explain(query) | Request::Run(query) => query,
        };
        let is_update = query.is_updating();
        let named_backup = options.backup.as_deref().filter(|_| is_update);
        let backup = named_backup.map(|name| catalog.member(name)).transpose()?;
        let plan = Plan::new(query, catalog, env.cx.id(), options.pushes_down)?;
        let site = match plan.site(catalog, env.manager.room(env.cx.now()), options.pushes_down) {
            Ok(site) => site,
            Err(cause) => return Ok(Some(Report::failed(cause))),
        };
        if let Request::Explain(_) = request {
            return Ok(Some(Report::of(plan.explain(catalog, &site))));
        }

        let absent = left_out(query, catalog);
        let query = env.local.transport.next_serial();
        let deadline = question.at + options.deadline;
        let terms =
            Terms { transaction: query, rule: options.rule, backup, participants: plan.members() };
        let mut details = vec![("kind".into(), Value::Text(plan.reach().name().into()))];
        details.extend(absent.map(|sources| ("absent".into(), Value::Text(sources.into()))));
        let mission = Mission {
            query,
            text: question.text.clone(),
            estimate: plan.bytes(),
            fragments: plan.fragments,
            names: plan.names,
            until: deadline - MARGIN.min(options.deadline / 10),
            is_update,
            is_lent: false,
            spent: 0,
        };
        let question = question.clone();
        self.open
            .insert(query, Ask { question, deadline, options, is_update, details, away: None });
        match site {
            _ if is_update => {
                env.coordinator.begin(env.cx, env.local, env.manager, mission, terms, deadline)
            }
            Site::Member(member) => self.dispatch(env, member, mission, deadline),
            Site::Store(hosts) => self.seek_store(env, mission, hosts, deadline),
        }
        Ok(None)
    }

    fn seek_store(
        &mut self,
        env: &mut Env<'_, '_>,
        mission: Mission,
        hosts: Vec<NodeId>,
        deadline: Time,
    ) {
        let query = mission.query;
        let bytes = mission.estimate;
        if !env.manager.searches.seek(
            env.cx,
            env.local,
            mission,
            Wanted::Store(bytes),
            hosts,
            deadline,
        ) {
            self.answer(env, query, Report::failed(no_room(bytes)));
        }
    }

    /// The search for a temporary store has ended.
    pub(super) fn on_store(
        &mut self,
        env: &mut Env<'_, '_>,
        mission: Mission,
        store: Option<NodeId>,
        deadline: Time,
    ) {
        let Some(store) = store else {
            return self.answer(env, mission.query, Report::failed(no_room(mission.estimate)));
        };
        env.cx.count(tally::STORES, 1);
        self.dispatch(env, store, mission, deadline);
    }

    /// At its origin, a query that has outgrown the estimate can still turn to a temporary store,
    /// unless it has been sent elsewhere before.
    pub(super) fn on_no_room(&mut self, env: &mut Env<'_, '_>, mission: Mission, deadline: Time) {
        let query = mission.query;
        let is_at_home = self.open.get(&query).is_some_and(|ask| ask.away.is_none());
        if mission.is_update || !is_at_home {
            return env.send_home(query, Report::failed(no_room(mission.estimate)), deadline);
        }
        let members = mission.fragments.iter().map(|it| it.address.member);
        let mut hosts = Vec::from_iter(members.filter(|it| *it != env.cx.id()));
        hosts.dedup();
        self.seek_store(env, mission, hosts, deadline);
    }

    fn dispatch(&mut self, env: &mut Env<'_, '_>, root: NodeId, mission: Mission, deadline: Time) {
        if let Some(ask) = self.open.get_mut(&mission.query) {
            ask.away = (root != env.cx.id()).then(|| (root, mission.clone()));
            env.local.migrate(env.cx, root, Agent::Mission(mission), deadline);
        }
    }

    /// A member has restarted, and the roots that it hosted have died with it.
    pub(super) fn on_restart(&mut self, env: &mut Env<'_, '_>, member: NodeId) {
        let lost = |ask: &Ask| {
            let (_, mission) = ask.away.as_ref().filter(|(host, _)| *host == member)?;
            Some((mission.clone(), ask.deadline))
        };
        for (mission, deadline) in Vec::from_iter(self.open.values().filter_map(lost)) {
            self.dispatch(env, member, mission, deadline);
        }
    }

    /// The first report of a query is its answer.
    pub(super) fn answer(&mut self, env: &mut Env<'_, '_>, query: Serial, mut report: Report) {
        let Some(ask) = self.open.remove(&query) else { return };
        env.manager.stop(env.cx, env.local, query);
        for (address, table, rows) in &report.counts {
            env.local.catalog.recount(address, table, *rows);
        }
        let tag = match (ask.is_update, ask.options.pushes_down) {
            (true, _) => tally::COMMIT_LATENCY,
            (false, true) => tally::PUSHED_LATENCY,
            (false, false) => tally::WHOLE_LATENCY,
        };
        if report.status == AnswerStatus::Complete {
            let latency = env.cx.now() - ask.question.at;
            env.cx.latency(tag, latency);
            env.cx.latency(tally::LATENCY, latency);
        }
        report.details.splice(..0, ask.details);
        if !ask.is_update {
            report.details.push(("bytes".into(), Value::Int(report.spent as i64)));
        }
        deliver(env.cx, &ask.question, report);
    }

    pub(super) fn tend(&mut self, env: &mut Env<'_, '_>) {
        let now = env.cx.now();
        while let Some(question) = self.script.pop_if(|next| next.at <= now) {
            self.take_up(env, Question { at: now, ..question });
        }
        if self.waiting.iter().any(|it| it.1 <= now) {
            self.take_up_waiting(env);
        }
        for query in due(&self.open, now, |ask| ask.deadline) {
            self.give_up(env, query, "the deadline passed");
        }
    }

    fn give_up(&mut self, env: &mut Env<'_, '_>, query: Serial, why: &str) {
        let catalog = &env.local.catalog;
        let away = self.open.get(&query).and_then(|ask| ask.away.as_ref());
        let silent_root =
            || away.map(|(root, _)| format!("no answer from {}", catalog.name(*root)));
        let cause = env.manager.searches.sought(query, catalog).or_else(silent_root);
        let cause =
            format!("{why}: {}", cause.as_deref().unwrap_or("it was still being evaluated"));
        let report = env.coordinator.give_up(env.cx, env.local, env.manager, query, &cause);
        self.answer(env, query, report.unwrap_or_else(|| Report::failed(cause)));
    }

    pub(super) fn abandon(&mut self, env: &mut Env<'_, '_>) {
        for query in Vec::from_iter(self.open.keys().copied()) {
            self.give_up(env, query, "the run ended");
        }
        for (question, _) in std::mem::take(&mut self.waiting) {
            let unknown = match Request::parse(&question.text) {
                Ok(Request::Explain(query) | Request::Run(query)) => {
                    Plan::new(&query, &env.local.catalog, env.cx.id(), false).err()
                }
                _ => None,
            };
            let cause =
                unknown.unwrap_or_else(|| "the run ended while the member was joining".into());
            deliver(env.cx, &question, Report::failed(cause));
        }
    }
}

impl Env<'_, '_> {
    /// Ends a root. Its report goes to its origin, or aborts its transaction.
    pub(super) fn send_home(&mut self, query: Serial, report: Report, deadline: Time) {
        self.manager.roots.remove(self.cx, self.local, query);
        if self.coordinator.has(query) {
            self.coordinator.abort(self.cx, self.local, self.manager, query, report);
        } else {
            self.local.migrate(self.cx, query.origin, Agent::Report(query, report), deadline);
        }
    }
}

pub(super) fn deliver(cx: &mut Context<'_>, question: &Question, report: Report) {
    let Report { status, error, items, details, .. } = report;
    let rows = items.into_iter().map(|item| vec![Value::Text(item.into())]).collect();
    cx.answer(Answer {
        id: question.id.clone(),
        asked: question.at,
        status,
        error,
        columns: vec!["item".into()],
        rows,
        details,
    });
}
