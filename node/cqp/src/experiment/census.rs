//! Every instance of a run, and how many rows a query finds in some of them.

use std::ops::Range;

use emud_query::{Meter, Numbers, Row, Select, Situation};
use emud_scenario::Scenario;
use emud_world::{NodeId, Time};
use fixedbitset::FixedBitSet;

use super::catalogue::Holding;
use crate::holdings::{InstanceId, Ontology, Provided};
use crate::query::Query;

/// A join that takes longer than this to find its rows is left uncounted.
const MAX_STEPS: u64 = 20_000_000;

/// A query, as one node is asked it once.
#[derive(Clone, Copy)]
pub(super) struct Occasion<'a> {
    pub(super) node: NodeId,
    pub(super) query: &'a Query,
    pub(super) asked: Time,
    /// By when it is answered.
    pub(super) due: Time,
}

/// Numbers the instances from 0, class after class. Those of one provider are next to each other, so
/// that a search can skip all that lie in a part of the city where a node has never been.
pub(super) struct Census<'a> {
    scenario: &'a Scenario,
    ontology: &'a Ontology,
    classes: Vec<Class<'a>>,
    len: usize,
}

struct Class<'a> {
    /// The number of its first instance.
    first: usize,
    /// In order of number.
    instances: Vec<&'a Provided>,
    /// By serial, each one's place among those.
    places: Vec<usize>,
    numbers: Numbers,
}

impl<'a> Census<'a> {
    pub(super) fn new(
        scenario: &'a Scenario,
        ontology: &'a Ontology,
        holdings: &'a [Vec<Holding>],
    ) -> Self {
        let mut classes = Vec::new();
        let mut len = 0;
        for holdings in holdings {
            let mut serials = Vec::from_iter(0..holdings.len());
            serials.sort_by_key(|serial| holdings[*serial].holders.first());
            let mut class = Class {
                first: len,
                instances: Vec::new(),
                places: vec![0; holdings.len()],
                numbers: Numbers::default(),
            };
            for (place, serial) in serials.into_iter().enumerate() {
                let provided = &holdings[serial].provided;
                class.instances.push(provided);
                class.places[serial] = place;
                class.numbers.push(&provided.instance.values);
            }
            classes.push(class);
            len += holdings.len();
        }
        Self { scenario, ontology, classes, len }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn number(&self, id: InstanceId) -> usize {
        let class = &self.classes[usize::from(id.class)];
        class.first + class.places[id.serial as usize]
    }

    /// Up to `most` rows, from the living instances whose numbers are `held`, or from all. `None` if
    /// they take too long to count.
    pub(super) fn rows(
        &self,
        Occasion { node, query, asked, due }: Occasion<'_>,
        most: usize,
        held: Option<&FixedBitSet>,
    ) -> Option<usize> {
        let situation = Situation {
            here: self.scenario.node(node).trajectory.position(asked),
            now: asked.seconds(),
            time_of_day: asked.time_of_day(self.scenario.clock.0).as_secs_f64(),
        };
        let join = &query.select.join;
        let input = |source: usize| {
            let prefilter = join.prefilter(source, &situation);
            let mut rows = Vec::<Row<'_>>::new();
            for class in self.ontology.family(join.classes()[source]) {
                let Class { first, instances, numbers, .. } = &self.classes[usize::from(class)];
                let holds_any = |places: Range<usize>| {
                    let numbers = first + places.start..first + places.end;
                    held.is_none_or(|held| held.contains_any_in_range(numbers))
                };
                prefilter.pass_where(numbers, holds_any, |place| {
                    let Provided { from, instance } = instances[place];
                    let is_held = held.is_none_or(|held| held.contains(first + place));
                    if is_held && *from <= due && instance.lives_at(asked) {
                        rows.push(&instance.values);
                    }
                });
            }
            rows
        };
        let mut inputs = Vec::new();
        for rows in join.sources().iter().map(input) {
            if rows.is_empty() {
                return Some(0);
            }
            inputs.push(rows);
        }
        let unordered = Select { order: Vec::new(), ..query.select.clone() };
        let mut meter = Meter::stopping(&|steps| steps > MAX_STEPS);
        unordered.run(&inputs, &situation, most, &mut meter).ok().map(|rows| rows.len())
    }
}
