//! An all-knowing observer, who has every tuple from the moment of its arrival and no bound on
//! memory, and answers each broker's queries with that broker's own idea of relevance.

use std::collections::{BTreeMap, BTreeSet};

use emud_query::Meter;
use emud_scenario::{Action, Scenario};
use emud_world::{NodeId, Time, Value};

use super::NAME;
use super::key::{self, Ideal, Question};
use crate::batch::{TIMELESS, Tuple};
use crate::catalogue::Catalogue;
use crate::coverage::Lane;
use crate::feed::{Reading, arrival};
use crate::filter::{self, Memo};
use crate::history::History;
use crate::language::{DEFAULT_PRIORITY, Target};
use crate::relevance::{Circumstances, Rules};
use crate::scheduler::{Effect, Firing, Scheduler};

/// The observer stops after so much work, or so many rows, and later answers are not scored.
const MAX_STEPS: u64 = 200_000_000;
const MAX_ROWS: usize = 1_000_000;
/// What an answer costs besides its tuples, in steps.
const OVERHEAD: u64 = 100;
/// The most rows of aggregates that are kept whole, to measure errors against.
const MAX_TABLE: usize = 64;

/// Each broker's relevance functions and the queries of its settings.
pub(super) type BrokerQueries = BTreeMap<NodeId, (Rules, Vec<(String, String)>)>;

struct Observer<'a> {
    scenario: &'a Scenario,
    catalogue: &'a Catalogue,
    broker_queries: &'a BrokerQueries,
    history: History,
    tuples: u32,
    /// Those of the brokers that are switched on.
    schedulers: BTreeMap<NodeId, Scheduler>,
    agenda: BTreeSet<(Time, NodeId)>,
    questions: BTreeMap<(NodeId, String), (Question, Memo)>,
    steps: u64,
    rows: usize,
}

/// The ideal answers, and the time up to which there are any.
pub(super) fn observe(
    scenario: &Scenario,
    catalogue: &Catalogue,
    broker_queries: &BrokerQueries,
    readings: &BTreeMap<NodeId, Vec<&Reading>>,
) -> (Vec<Question>, Time) {
    let (tuples, schedulers, agenda, questions, steps, rows) = Default::default();
    let history = History::new(NodeId(u32::MAX), usize::MAX);
    let mut observer = Observer {
        scenario,
        catalogue,
        broker_queries,
        history,
        tuples,
        schedulers,
        agenda,
        questions,
        steps,
        rows,
    };
    let is_there = |node: &&NodeId| scenario.node(**node).presence.holds(Time::ZERO);
    broker_queries.keys().filter(is_there).for_each(|node| observer.start(*node, Time::ZERO));

    let all =
        readings.iter().flat_map(|(node, lot)| lot.iter().map(move |reading| (*node, *reading)));
    let mut arrivals: Vec<_> = all.collect();
    arrivals.sort_by_key(|(_, reading)| arrival(reading.time));
    let mut arrivals = arrivals.into_iter().peekable();
    let mut events = scenario.events.iter().peekable();
    let until = loop {
        let firing_due = observer.agenda.first().map_or(Time::NEVER, |(due, _)| *due);
        let now = firing_due.min(events.peek().map_or(Time::NEVER, |event| event.at));
        if now > scenario.end() || observer.steps > MAX_STEPS || observer.rows > MAX_ROWS {
            break now.min(scenario.end());
        }
        while let Some((node, reading)) = arrivals.next_if(|it| arrival(it.1.time) < now) {
            observer.see(node, reading);
        }
        while let Some(event) = events.next_if(|event| event.at == now) {
            observer.witness(&event.action, now);
        }
        while let Some((node, reading)) = arrivals.next_if(|it| arrival(it.1.time) == now) {
            observer.see(node, reading);
        }
        while let Some((_, node)) = observer.agenda.first().copied().filter(|(due, _)| *due <= now)
        {
            observer.agenda.pop_first();
            while let Some(firing) =
                observer.schedulers.get_mut(&node).and_then(|scheduler| scheduler.fire(now))
            {
                observer.answer(node, &firing);
            }
            observer.plan(node);
        }
    };
    (observer.questions.into_values().map(|(question, _)| question).collect(), until)
}

impl Observer<'_> {
    fn circumstances(&self, node: NodeId, now: Time, priority: u8) -> Circumstances {
        let trajectory = &self.scenario.node(node).trajectory;
        Circumstances {
            now,
            time_of_day: now.time_of_day(self.scenario.clock.0).as_secs_f64(),
            here: trajectory.position(now),
            velocity: trajectory.velocity(now),
            energy: 1.0,
            free: 1.0,
            priority,
        }
    }

    fn plan(&mut self, node: NodeId) {
        self.agenda.extend(self.schedulers.get(&node).map(|scheduler| (scheduler.due(), node)));
    }

    fn start(&mut self, node: NodeId, now: Time) {
        if let Some((rules, queries)) = self.broker_queries.get(&node) {
            self.schedulers.insert(node, Scheduler::new(rules.clone(), self.scenario.clock.0));
            queries.iter().for_each(|(id, text)| self.submit(node, (id, text), false, now));
        }
    }

    fn witness(&mut self, action: &Action, now: Time) {
        match action {
            Action::Start(node) | Action::Add(node, _) | Action::Arrive(node) => {
                self.start(*node, now)
            }
            Action::Kill(node) | Action::Remove(node) | Action::Leave(node) => {
                _ = self.schedulers.remove(node)
            }
            Action::Ask { id, node, protocol, text } if protocol == NAME => {
                self.submit(*node, (id, text), true, now);
            }
            _ => {}
        }
    }

    fn submit(&mut self, node: NodeId, statement: (&str, &str), is_asked: bool, now: Time) {
        let at = self.circumstances(node, now, DEFAULT_PRIORITY);
        let effect = self
            .schedulers
            .get_mut(&node)
            .map(|it| it.submit(statement, is_asked, &at, self.catalogue));
        if let Some(Ok(Effect::Publish(target, row))) = effect {
            self.role(node, &target, &[row], &at);
        }
        self.plan(node);
    }

    fn see(&mut self, producer: NodeId, reading: &Reading) {
        let layout = self.catalogue.layout(reading.stream);
        if let Some(layout) =
            layout.filter(|_| self.schedulers.contains_key(&producer) || reading.time == TIMELESS)
        {
            self.tuples += 1;
            let lane = Lane { stream: reading.stream, producer, life: 0 };
            let values = &reading.values;
            _ = self.history.insert(
                &Tuple { lane, number: self.tuples, time: reading.time, values },
                layout,
                None,
            );
        }
    }

    fn role(&mut self, node: NodeId, target: &Target, rows: &[Vec<Value>], at: &Circumstances) {
        for (row, (stream, _)) in
            rows.iter().zip(self.catalogue.find(&target.schema.name).into_iter().cycle())
        {
            self.see(node, &Reading { stream, time: at.now, values: target.fit(row, at) });
        }
    }

    fn answer(&mut self, node: NodeId, firing: &Firing) {
        let Firing { id, query, plan, .. } = firing;
        let at = self.circumstances(node, firing.at, query.priority);
        let key = (node, id.clone());
        let (question, memo) = self.questions.entry(key).or_insert_with(|| {
            let node = self.scenario.node(node).name.clone();
            let id = id.clone();
            let ideals = Vec::new();
            let is_only_new = query.is_only_new;
            let is_unfiltered = query.is_unfiltered;
            (Question { node, id, is_only_new, is_unfiltered, ideals }, Memo::default())
        });
        self.steps += OVERHEAD;
        if query.is_unfiltered || plan.source(crate::catalogue::StreamId::SUMMARIES).is_some() {
            return;
        }
        let selection = self.history.read_all(plan, &at);
        let (partial, effort) = filter::scan(plan, &selection, &at, memo);
        let stop = |steps| steps > MAX_STEPS / 4;
        let mut meter = Meter::stopping(&stop);
        let rows = partial.finish(&plan.query, &at.situation(), &mut meter);
        self.steps += effort.steps() + effort.remembered / 8 + meter.steps();
        let Some((mut rows, scheduler)) = rows.ok().zip(self.schedulers.get_mut(&node)) else {
            return;
        };
        scheduler.sift(firing, &mut rows, true);
        self.rows += rows.len();
        if !(query.is_only_new && rows.is_empty()) {
            let table =
                rows.iter().map(|row| Vec::from_iter(row.iter().map(serde_json::Value::from)));
            let is_kept = plan.query.is_aggregated() && rows.len() <= MAX_TABLE;
            let prints = table.clone().map(|row| key::print(&row)).collect();
            let table = if is_kept { table.collect() } else { Vec::new() };
            question.ideals.push(Ideal { at: firing.at.seconds(), rows: prints, table });
        }
        query.into.iter().for_each(|target| self.role(node, target, &rows, &at));
    }
}
