//! What a node could have answered, had it copied the providers of every node that it met.

use emud_query::{Meter, Numbers, Row, Situation};
use emud_scenario::Scenario;
use emud_world::{Contact, NodeId, Time};
use rustc_hash::FxHashMap;

use crate::holdings::{Instance, InstanceId, Ontology, Provided};
use crate::query::Query;

/// A join that takes longer than this to find its rows is left without a ceiling.
const MAX_STEPS: u64 = 20_000_000;
const DAY: f64 = 86_400.0;

pub(super) struct Encounters<'a> {
    scenario: &'a Scenario,
    ontology: &'a Ontology,
    /// For each node, what it provides, in order of birth.
    provided: Vec<Vec<(Time, InstanceId, &'a Instance)>>,
    /// For each node, those that it meets and when.
    meetings: Vec<Vec<(NodeId, &'a Contact)>>,
}

/// One node's share of the data, by class: each instance with the first time it could be copied.
pub(super) struct Obtainable<'a> {
    encounters: &'a Encounters<'a>,
    node: NodeId,
    classes: Vec<(Vec<(Time, &'a Instance)>, Numbers)>,
}

impl<'a> Encounters<'a> {
    pub(super) fn new(
        scenario: &'a Scenario,
        ontology: &'a Ontology,
        provided: &'a [Vec<Provided>],
        contacts: &'a [Contact],
    ) -> Self {
        let mut meetings = vec![Vec::new(); scenario.nodes.len()];
        for contact in contacts {
            meetings[contact.a.index()].push((contact.b, contact));
            meetings[contact.b.index()].push((contact.a, contact));
        }
        let by_birth = |all: &'a Vec<Provided>| {
            let mut all = Vec::from_iter(all.iter().map(|p| (p.from, p.instance.id, &*p.instance)));
            all.sort_by_key(|(born, ..)| *born);
            all
        };
        Self { scenario, ontology, provided: provided.iter().map(by_birth).collect(), meetings }
    }

    pub(super) fn obtainable(&'a self, node: NodeId) -> Obtainable<'a> {
        let met = self.meetings[node.index()]
            .iter()
            .map(|(peer, contact)| (*peer, contact.from, contact.until));
        let mut classes = vec![(Vec::new(), Numbers::default()); self.ontology.classes().len()];
        let mut places = FxHashMap::default();
        // After one meeting, only what was not yet born is still to be had from a peer.
        let mut copied: FxHashMap<NodeId, usize> = FxHashMap::default();
        for (peer, from, until) in [(node, Time::ZERO, Time::NEVER)].into_iter().chain(met) {
            let provided = &self.provided[peer.index()];
            let copied = copied.entry(peer).or_default();
            for &(born, id, instance) in provided[*copied..].iter().take_while(|p| p.0 < until) {
                let (copies, numbers) = &mut classes[usize::from(id.class)];
                let place = *places.entry(id).or_insert(copies.len());
                if place == copies.len() {
                    copies.push((Time::NEVER, instance));
                    numbers.push(&instance.values);
                }
                copies[place].0 = copies[place].0.min(from.max(born));
                *copied += 1;
            }
        }
        Obtainable { encounters: self, node, classes }
    }
}

impl Obtainable<'_> {
    /// How many of the rows wanted there are, for a query `asked` then and answered `by` then.
    pub(super) fn rows(&self, query: &Query, asked: Time, by: Time) -> Option<usize> {
        let Encounters { scenario, ontology, .. } = self.encounters;
        let situation = Situation {
            here: scenario.node(self.node).trajectory.position(asked),
            now: asked.seconds(),
            time_of_day: (asked + scenario.clock.0).seconds() % DAY,
        };
        let join = &query.select.join;
        let input = |source: usize| {
            let prefilter = join.prefilter(source, &situation);
            let mut rows = Vec::<Row<'_>>::new();
            for class in ontology.family(join.classes()[source]) {
                let (copies, numbers) = &self.classes[usize::from(class)];
                prefilter.pass(numbers, |place| match copies[place] {
                    (since, copy) if since <= by && copy.lives_at(asked) => rows.push(&copy.values),
                    _ => {}
                });
            }
            rows
        };
        let inputs: Vec<_> = join.sources().iter().map(input).collect();
        let unordered = emud_query::Select { order: Vec::new(), ..query.select.clone() };
        let mut meter = Meter::stopping(&|steps| steps > MAX_STEPS);
        unordered.run(&inputs, &situation, query.limit.min, &mut meter).ok().map(|rows| rows.len())
    }
}
