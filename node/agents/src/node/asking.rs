//! The wrapper as the user's interface: from a question to a mission, and from a report to an answer.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::{Answer, AnswerStatus, Context};
use emud_world::{NodeId, Time, Value};

use super::{Node, due};
use crate::agent::{Agent, Mission, Report, Serial, Wanted};
use crate::inputs::{Manner, Question, Rule};
use crate::plan::{Plan, Site, unknown};
use crate::request::Request;
use crate::tally;

/// A root stops waiting for fragments a tenth before the deadline, but no sooner than this before.
const MARGIN: Duration = Duration::from_secs(2);

pub(super) struct Asks {
    script: Vec<Question>,
    /// Those that wait for the catalog, each with when it is next looked at.
    waiting: Vec<(Question, Time)>,
    open: BTreeMap<Serial, Ask>,
}

struct Ask {
    question: Question,
    deadline: Time,
    manner: Manner,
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
}

fn deliver(cx: &mut Context<'_>, question: &Question, report: Report) {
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

impl Node {
    pub(super) fn ask(&mut self, cx: &mut Context<'_>, id: &str, text: &str, is_baseline: bool) {
        self.take_up(cx, Question { at: cx.now(), id: id.into(), text: text.into(), is_baseline });
    }

    pub(super) fn take_up_questions(&mut self, cx: &mut Context<'_>) {
        for (question, _) in std::mem::take(&mut self.asks.waiting) {
            self.take_up(cx, question);
        }
    }

    /// A question waits until a newcomer's catalog has settled, and a while for a source to turn up.
    fn take_up(&mut self, cx: &mut Context<'_>, question: Question) {
        let mut usual = self.conduct.manner.clone();
        let parsed = Request::parse(&question.text).and_then(|request| {
            match (&request, question.is_baseline) {
                (Request::Run(query), true) if query.is_updating() => usual.rule = Rule::Plain,
                (_, true) => usual.pushes_down = false,
                _ => {}
            }
            Ok((request.manner(&usual)?, request))
        });
        let (manner, request) = match (parsed, &self.wrapper) {
            (Err(error), _) => return deliver(cx, &question, Report::failed(error)),
            (_, Some(Err(cause))) => return deliver(cx, &question, Report::failed(cause)),
            (Ok(parsed), _) => parsed,
        };
        let deadline = question.at + manner.deadline;
        let patience = deadline.min(question.at + self.conduct.patience);
        let unknown = match self.community.settled() {
            _ if deadline <= cx.now() && self.community.settled() > cx.now() => {
                "the deadline passed while the member was joining".into()
            }
            settled if settled > cx.now() => {
                return self.asks.waiting.push((question, settled.min(deadline)));
            }
            _ => match self.begin(cx, &question, &request, manner) {
                Ok(None) => return,
                Ok(Some(report)) => return deliver(cx, &question, report),
                Err(_) if cx.now() < patience => {
                    return self.asks.waiting.push((question, patience));
                }
                Err(unknown) => unknown,
            },
        };
        let hint = match self.community.strangers.len() {
            0 => String::new(),
            _ => format!(
                "; nodes in range have another key for the community `{}`, so they refuse this one",
                self.conduct.community
            ),
        };
        deliver(cx, &question, Report::failed(unknown + &hint));
    }

    /// Returns a report that is there at once. Fails only if a source or a member is unknown.
    fn begin(
        &mut self,
        cx: &mut Context<'_>,
        question: &Question,
        request: &Request,
        manner: Manner,
    ) -> Result<Option<Report>, String> {
        let query = match request {
            Request::Members => {
                return Ok(Some(Report::of(self.catalog.members())));
            }
            Request::Schema(name) if name != "*" && self.catalog.named(name).next().is_none() => {
                return Err(unknown(name, &self.catalog));
            }
            Request::Schema(name) => {
                let report = self.catalog.schemas(name).map_or_else(Report::failed, Report::of);
                return Ok(Some(report));
            }
            Request::Explain(query) | Request::Run(query) => query,
        };
        let backup = manner
            .backup
            .as_deref()
            .filter(|_| query.is_updating())
            .map(|name| self.catalog.member(name))
            .transpose()?;
        let plan = Plan::new(query, &self.catalog, self.id, manner.pushes_down)?;
        let site =
            match (plan.site(&self.catalog, self.room(cx.now()), manner.pushes_down), request) {
                (Err(cause), _) => return Ok(Some(Report::failed(cause))),
                (Ok(site), Request::Explain(_)) => {
                    return Ok(Some(Report::of(plan.explain(&self.catalog, &site))));
                }
                (Ok(site), _) => site,
            };
        let (is_update, deadline, estimate, participants) =
            (query.is_updating(), question.at + manner.deadline, plan.bytes(), plan.members());
        let details = vec![("kind".into(), Value::Text(plan.reach().name().into()))];
        let (Plan { fragments, names, .. }, text) = (plan, question.text.clone());
        let (query, until, rule) =
            (self.next_serial(), deadline - MARGIN.min(manner.deadline / 10), manner.rule);
        let mission = Mission {
            query,
            text,
            fragments,
            names,
            estimate,
            until,
            is_update,
            is_lent: false,
            spent: 0,
        };
        self.asks.open.insert(
            query,
            Ask { question: question.clone(), deadline, manner, is_update, details, away: None },
        );
        match site {
            _ if is_update => self.coordinate(cx, mission, (rule, backup), participants, deadline),
            Site::Member(member) => self.dispatch(cx, member, mission, deadline),
            Site::Store(hosts) => self.seek(cx, mission, Wanted::Store(estimate), hosts, deadline),
        }
        Ok(None)
    }

    pub(super) fn dispatch(
        &mut self,
        cx: &mut Context<'_>,
        root: NodeId,
        mission: Mission,
        deadline: Time,
    ) {
        if let Some(ask) = self.asks.open.get_mut(&mission.query) {
            ask.away = (root != self.id).then(|| (root, mission.clone()));
            self.migrate(cx, root, Agent::Mission(mission), deadline);
        }
    }

    /// Whether a query of its own has been sent elsewhere before.
    pub(super) fn has_dispatched(&self, query: Serial) -> bool {
        self.asks.open.get(&query).is_none_or(|ask| ask.away.is_some())
    }

    /// A member has restarted, and the roots that it hosted have died with it.
    pub(super) fn send_missions_again(&mut self, cx: &mut Context<'_>, member: NodeId) {
        let lost =
            |ask: &Ask| Some((ask.away.clone().filter(|it| it.0 == member)?.1, ask.deadline));
        for (mission, deadline) in Vec::from_iter(self.asks.open.values().filter_map(lost)) {
            self.dispatch(cx, member, mission, deadline);
        }
    }

    /// The first report of a query is its answer.
    pub(super) fn answer(&mut self, cx: &mut Context<'_>, query: Serial, mut report: Report) {
        let Some(ask) = self.asks.open.remove(&query) else { return };
        self.quests.remove(&query);
        self.drop_root(cx, query);
        report
            .counts
            .iter()
            .for_each(|(address, table, rows)| self.catalog.recount(address, table, *rows));
        let latency = match (ask.is_update, ask.manner.pushes_down) {
            (true, _) => tally::COMMIT_LATENCY,
            (false, true) => tally::PUSHED_LATENCY,
            (false, false) => tally::WHOLE_LATENCY,
        };
        if report.status == AnswerStatus::Complete {
            cx.latency(latency, cx.now() - ask.question.at);
            cx.latency(tally::LATENCY, cx.now() - ask.question.at);
        }
        report.details.splice(..0, ask.details);
        report
            .details
            .extend((!ask.is_update).then(|| ("bytes".into(), Value::Int(report.spent as i64))));
        deliver(cx, &ask.question, report);
    }

    pub(super) fn tend_asks(&mut self, cx: &mut Context<'_>) {
        while let Some(question) = self.asks.script.pop_if(|next| next.at <= cx.now()) {
            self.ask(cx, &question.id, &question.text, question.is_baseline);
        }
        if self.asks.waiting.iter().any(|it| it.1 <= cx.now()) {
            self.take_up_questions(cx);
        }
        for query in due(&self.asks.open, cx.now(), |ask| ask.deadline) {
            self.give_up(cx, query, "the deadline passed");
        }
    }

    fn give_up(&mut self, cx: &mut Context<'_>, query: Serial, why: &str) {
        let away = self.asks.open.get(&query).and_then(|ask| ask.away.as_ref());
        let cause = self.sought(query).or_else(|| {
            away.map(|(root, _)| format!("no answer from {}", self.catalog.name(*root)))
        });
        let cause =
            format!("{why}: {}", cause.as_deref().unwrap_or("it was still being evaluated"));
        match self.transactions.contains_key(&query) {
            true => self.give_up_transaction(cx, query, &cause),
            false => self.answer(cx, query, Report::failed(cause)),
        }
    }

    pub(super) fn abandon_asks(&mut self, cx: &mut Context<'_>) {
        for query in Vec::from_iter(self.asks.open.keys().copied()) {
            self.give_up(cx, query, "the run ended");
        }
        for (question, _) in std::mem::take(&mut self.asks.waiting) {
            let unknown = match Request::parse(&question.text) {
                Ok(Request::Explain(query) | Request::Run(query)) => {
                    Plan::new(&query, &self.catalog, self.id, false).err()
                }
                _ => None,
            };
            let cause =
                unknown.unwrap_or_else(|| "the run ended while the member was joining".into());
            deliver(cx, &question, Report::failed(cause));
        }
    }
}
