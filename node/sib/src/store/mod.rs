//! One SIB's facts and their closure.
//!
//! Each insert of a quad has a tag of its own, and a removal cancels the tags that it saw. Changes
//! can therefore be applied in any order and any number of times, with the same result.

mod graph;
mod reasoner;
mod want;

use std::collections::{BTreeMap, BTreeSet};

use emud_core::{Coverage, fingerprint};
use emud_world::NodeId;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub(crate) use self::graph::{DEFAULT, Graph, Ids};
use self::reasoner::Reasoner;
pub(crate) use self::reasoner::{MAX_VARIABLES, Rule, Slot};
pub(crate) use self::want::{Found, Graphs, Want};
use crate::term::{self, Quad, REGISTER, Term};

/// A SIB between two starts. What its files hold has life 0, and so the same tags at each.
pub(crate) type Writer = (NodeId, u32);
pub(crate) type Tag = (Writer, u32);
pub(crate) type Tags = Coverage<Writer>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Fact {
    pub(crate) tag: Tag,
    pub(crate) quad: Quad,
    /// Whether it belongs on every SIB.
    pub(crate) is_shared: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) facts: Vec<Fact>,
    pub(crate) cancelled: Tags,
}

impl Change {
    pub(crate) fn is_empty(&self) -> bool {
        self.facts.is_empty() && self.cancelled.is_empty()
    }
}

/// What a SIB holds, in brief. It only grows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// A hash for each term in each place of a triple.
    pub(crate) keys: BTreeSet<u32>,
    /// The tags that it has, or knows to be cancelled.
    pub(crate) tags: Tags,
}

impl Summary {
    pub(crate) fn add(&mut self, more: &Self) {
        self.keys.extend(&more.keys);
        self.tags.add(&more.tags);
    }
}

pub(crate) struct Store {
    graph: Graph,
    reasoner: Reasoner,
    facts: BTreeMap<Tag, (Ids, bool)>,
    asserted: FxHashMap<Ids, SmallVec<[Tag; 1]>>,
    cancelled: Tags,
    /// The tags of shared facts, and all that are cancelled.
    shared: Tags,
    summary: Summary,
    /// The exclusive or of the hashes of its shared schema facts' tags.
    schema: u32,
}

impl Store {
    pub(crate) fn new(rules: &[Rule]) -> Self {
        let mut graph = Graph::new();
        let reasoner = Reasoner::new(rules, &mut graph);
        let (facts, asserted, cancelled, shared, summary) = Default::default();
        Self { graph, reasoner, facts, asserted, cancelled, shared, summary, schema: 0 }
    }

    pub(crate) fn graph(&self) -> &Graph {
        &self.graph
    }

    pub(crate) fn cancelled(&self) -> &Tags {
        &self.cancelled
    }

    pub(crate) fn shared(&self) -> &Tags {
        &self.shared
    }

    pub(crate) fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The same on two SIBs whose shared facts and cancellations are.
    pub(crate) fn accord(&self) -> u64 {
        fingerprint(&(&self.shared, &self.cancelled))
    }

    /// The same on two SIBs whose shared schema triples are.
    pub(crate) fn schema(&self) -> u32 {
        self.schema
    }

    /// The part of a change that it does not have yet.
    pub(crate) fn news_in(&self, mut change: Change) -> Change {
        change.cancelled.remove(&self.cancelled);
        change.facts.retain(|fact| self.is_new(fact));
        change
    }

    fn is_new(&self, Fact { tag, .. }: &Fact) -> bool {
        !self.cancelled.contains(tag.0, tag.1) && !self.facts.contains_key(tag)
    }

    /// Returns what it has added to the summary, unless it has changed nothing.
    pub(crate) fn apply(&mut self, change: &Change) -> Option<Summary> {
        let mut more = Summary { keys: BTreeSet::new(), tags: change.cancelled.clone() };
        more.tags.remove(&self.cancelled);
        self.cancel(&more.tags);
        for fact in &change.facts {
            if !self.is_new(fact) {
                continue;
            }
            let ids = self.graph.ids(&fact.quad);
            let (writer, number) = fact.tag;
            self.facts.insert(fact.tag, (ids, fact.is_shared));
            self.asserted.entry(ids).or_default().push(fact.tag);
            more.tags.insert(writer, number);
            if fact.is_shared {
                self.shared.insert(writer, number);
                self.schema ^= schema_hash(fact.tag, &fact.quad);
            }
            self.reasoner.assert(&mut self.graph, ids, &mut |graph, ids| {
                let keys = (0..3).map(|place| want::key(place, graph.term(ids[place])));
                more.keys.extend(keys.filter(|key| !self.summary.keys.contains(key)));
            });
        }
        self.summary.add(&more);
        (!more.tags.is_empty()).then_some(more)
    }

    fn cancel(&mut self, tags: &Tags) {
        let mut unsupported = Vec::new();
        for (writer, numbers) in tags.ranges() {
            let range = (writer, numbers.start)..(writer, numbers.end);
            for (tag, (ids, is_shared)) in self.facts.extract_if(range, |_, _| true) {
                if is_shared {
                    self.schema ^= schema_hash(tag, &self.graph.quad(ids));
                }
                let others = self.asserted.entry(ids).or_default();
                others.retain(|other| *other != tag);
                if others.is_empty() {
                    self.asserted.remove(&ids);
                    unsupported.push(ids);
                }
            }
        }
        self.reasoner.retract(&mut self.graph, unsupported, |ids| self.asserted.contains_key(ids));
        self.cancelled.add(tags);
        self.shared.add(tags);
    }

    /// The facts that are wanted, by their tag and whether they are shared.
    pub(crate) fn facts(&self, is_wanted: impl Fn(Tag, bool) -> bool) -> Vec<Fact> {
        let wanted = self.facts.iter().filter(|(tag, (_, is_shared))| is_wanted(**tag, *is_shared));
        wanted
            .map(|(&tag, &(ids, is_shared))| Fact { tag, quad: self.graph.quad(ids), is_shared })
            .collect()
    }

    /// The subject, the object and the tags of each entry of that kind in the register.
    pub(crate) fn entries(&self, kind: &str) -> Vec<(Term, Term, &[Tag])> {
        let Some((kind, register)) = self.graph.id(kind).zip(self.graph.id(REGISTER)) else {
            return Vec::new();
        };
        let entry = |ids: Ids| {
            let [subject, _, object, _] = self.graph.quad(ids);
            Some((subject, object, &self.asserted.get(&ids)?[..]))
        };
        self.graph.matching([None, Some(kind), None, Some(register)]).filter_map(entry).collect()
    }
}

fn schema_hash(tag: Tag, quad: &Quad) -> u32 {
    if term::is_schema(quad) { (fingerprint(&tag) >> 16) as u32 } else { 0 }
}

#[cfg(test)]
mod tests {
    use emud_world::Seed;
    use rand::RngExt;
    use rand::seq::IndexedRandom;

    use super::*;
    use crate::sparql::rules;

    fn closure(store: &Store) -> BTreeSet<Quad> {
        store.graph.matching([None; 4]).map(|ids| store.graph.quad(ids)).collect()
    }

    #[test]
    fn after_any_removals_the_closure_is_that_of_the_facts_that_are_left() {
        let mut all = rules::rdfs();
        all.push(
            rules::parse("CONSTRUCT { ?a <x:0> ?c } WHERE { ?a <x:0> ?b . ?b <x:0> ?c }").unwrap(),
        );
        let schema = ["subClassOf", "subPropertyOf", "domain", "range"];
        let mut predicates =
            schema.map(|it| format!("<http://www.w3.org/2000/01/rdf-schema#{it}>")).to_vec();
        predicates.extend(["<x:0>", "<x:0>", "<x:1>", "<x:2>"].map(String::from));
        let mut inferred = 0;
        for seed in 0..100 {
            let mut random = Seed(seed).stream();
            let mut store = Store::new(&all);
            let mut left = Vec::<Fact>::new();
            for number in 0..30 {
                let mut change = Change::default();
                if left.len() > 4 && random.random_bool(0.4) {
                    let (writer, number) = left.swap_remove(random.random_range(0..left.len())).tag;
                    change.cancelled.insert(writer, number);
                } else {
                    let [subject, object] =
                        [(); 2].map(|()| format!("<x:{}>", random.random_range(0..6)).into());
                    let quad = [
                        subject,
                        predicates.choose(&mut random).unwrap().as_str().into(),
                        object,
                        "".into(),
                    ];
                    left.push(Fact { tag: ((NodeId(0), 1), number), quad, is_shared: false });
                    change.facts.extend(left.last().cloned());
                }
                store.apply(&change);
                let mut fresh = Store::new(&all);
                fresh.apply(&Change {
                    facts: left.iter().rev().cloned().collect(),
                    ..Change::default()
                });
                assert_eq!(closure(&store), closure(&fresh), "seed {seed}");
            }
            inferred += store.graph.len() - store.asserted.len();
        }
        assert!(inferred > 100, "too little is inferred to prove much: {inferred}");
    }
}
