//! One central store with the same rules, which gets every update the moment that it is asked.

use std::collections::{BTreeSet, VecDeque};

use emud_core::fingerprint;
use emud_scenario::{Action as Event, Scenario};
use emud_world::{NodeId, Time};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::NAME;
use super::workload::Scripts;
use crate::inputs::SpaceConfig;
use crate::sparql::{Action, Gathered, Progress, Solved, Statement, Step, leaves_a_choice};
use crate::store::{Change, Fact, Store, Tags};
use crate::term::{BlankNamer, Quad};

/// The central store stops after so many of the evaluator's steps, and later answers are not scored.
const MAX_STEPS: u64 = 30_000_000;

/// What scoring needs to know of a scenario. It is stored with the results.
#[derive(Debug, Serialize, Deserialize)]
pub struct Key {
    pub(super) ideals: Vec<Ideal>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Ideal {
    pub(super) id: String,
    pub(super) at: f64,
    /// Each row's [`print`].
    pub(super) rows: Vec<u32>,
}

/// Stands for a row. Blank nodes have other ids in the central store, so they are all alike.
pub(super) fn print<'a>(row: impl Iterator<Item = &'a Value>) -> u32 {
    let spell = |cell: &Value| {
        if cell.as_str().is_some_and(|it| it.starts_with("_:")) {
            "_".into()
        } else {
            cell.to_string()
        }
    };
    (fingerprint(&Vec::from_iter(row.map(spell))) >> 16) as u32
}

struct Central {
    store: Store,
    facts: u32,
    steps: u64,
}

impl Central {
    fn commit(&mut self, cancelled: Tags, quads: impl Iterator<Item = Quad>) {
        let fact = |quad| {
            self.facts += 1;
            Fact { tag: ((NodeId(0), 0), self.facts), quad, is_shared: false }
        };
        let facts = quads.map(fact).collect();
        self.store.apply(&Change { facts, cancelled });
    }

    /// A query is evaluated over the whole store, and so owes nothing to the SIBs' way of fetching.
    fn run(&mut self, steps: Vec<Step>) -> Option<Solved> {
        let mut steps = VecDeque::from(steps);
        let mut gathered = Gathered::new();
        while let Some(step) = steps.pop_front() {
            let names = || BlankNamer::new(format!("c{}", self.facts));
            let is_evaluated = matches!(step, Step::Query(_) | Step::Modify(_));
            match if is_evaluated { Progress::Evaluate } else { step.progress(&gathered, names()) }
            {
                Progress::Fetch(wants) => {
                    gathered.extend(
                        wants.into_iter().map(|want| (want.clone(), self.store.find(&want))),
                    );
                    steps.push_front(step);
                }
                Progress::Commit(cancelled, inserts) => {
                    gathered.clear();
                    self.commit(cancelled, inserts.into_iter());
                }
                Progress::Evaluate => {
                    let (solved, spent) = step.evaluate(self.store.graph(), names());
                    self.steps += spent;
                    match solved.ok()? {
                        Solved::Edit { deletes, inserts } => {
                            steps.push_front(Step::Edit { deletes, inserts, is_written: false })
                        }
                        solved => return Some(solved),
                    }
                }
            }
        }
        None
    }
}

pub(super) fn ideals<'a>(
    scenario: &Scenario,
    members: &[NodeId],
    space_config: &SpaceConfig,
    loaded: impl Iterator<Item = &'a Quad>,
    scripts: &Scripts,
) -> Vec<Ideal> {
    let mut asks: Vec<(Time, NodeId, &str, &str)> = Vec::new();
    for event in &scenario.events {
        if let Event::Ask { id, node, protocol, text } = &event.action
            && protocol == NAME
        {
            asks.push((event.at, *node, id, text));
        }
    }
    asks.extend(scripts.iter().flat_map(|(node, script)| {
        script.iter().map(|(at, id, text)| (*at, *node, &**id, &**text))
    }));
    asks.retain(|ask| members.contains(&ask.1));
    asks.sort_by_key(|ask| ask.0);

    let mut central = Central { store: Store::new(&space_config.rules), facts: 0, steps: 0 };
    central.commit(Tags::default(), loaded.take_while(|_| !asks.is_empty()).cloned());
    let mut ideals = Vec::new();
    let mut events = scenario.events.iter().peekable();
    let mut off = BTreeSet::from_iter(
        members.iter().copied().filter(|it| !scenario.node(*it).presence.holds(Time::ZERO)),
    );
    for (at, node, id, text) in asks {
        while let Some(event) = events.next_if(|event| event.at <= at) {
            match event.action {
                Event::Kill(node) | Event::Leave(node) => _ = off.insert(node),
                Event::Start(node) | Event::Arrive(node) => _ = off.remove(&node),
                _ => {}
            }
        }
        if !off.contains(&node)
            && central.steps < MAX_STEPS
            && let Ok(Statement { action: Action::Run(steps), .. }) = Statement::parse(text)
            && !matches!(&steps[..], [Step::Query(query)] if leaves_a_choice(query))
            && let Some(solved) = central.run(steps)
        {
            let rows = solved.table().1.into_iter();
            let rows =
                rows.map(|row| print(Vec::from_iter(row.iter().map(Value::from)).iter())).collect();
            ideals.push(Ideal { id: id.into(), at: at.seconds(), rows });
        }
    }
    ideals
}
