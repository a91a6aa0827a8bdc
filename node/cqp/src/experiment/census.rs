//! Every instance of a run, and how many rows a query finds in some of them.

use emud_query::{Meter, Numbers, Row, Select, Situation};
use emud_scenario::Scenario;
use emud_world::{NodeId, Time};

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

/// Numbers the instances from 0, class after class.
pub(super) struct Census<'a> {
    scenario: &'a Scenario,
    ontology: &'a Ontology,
    classes: Vec<Class<'a>>,
    len: usize,
}

struct Class<'a> {
    /// The number of its first instance.
    first: usize,
    holdings: &'a [Holding],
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
            let mut numbers = Numbers::default();
            for holding in holdings {
                numbers.push(&holding.provided.instance.values);
            }
            classes.push(Class { first: len, holdings, numbers });
            len += holdings.len();
        }
        Self { scenario, ontology, classes, len }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn number(&self, id: InstanceId) -> usize {
        self.classes[usize::from(id.class)].first + id.serial as usize
    }

    /// Up to `most` rows, from the living instances whose numbers `is_held` accepts. `None` if they
    /// take too long to count.
    pub(super) fn rows(
        &self,
        Occasion { node, query, asked, due }: Occasion<'_>,
        most: usize,
        is_held: impl Fn(usize) -> bool,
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
                let Class { first, holdings, numbers } = &self.classes[usize::from(class)];
                prefilter.pass(numbers, |serial| {
                    let Provided { from, instance } = &holdings[serial].provided;
                    if is_held(first + serial) && *from <= due && instance.lives_at(asked) {
                        rows.push(&instance.values);
                    }
                });
            }
            rows
        };
        let inputs: Vec<_> = join.sources().iter().map(input).collect();
        let unordered = Select { order: Vec::new(), ..query.select.clone() };
        let mut meter = Meter::stopping(&|steps| steps > MAX_STEPS);
        unordered.run(&inputs, &situation, most, &mut meter).ok().map(|rows| rows.len())
    }
}
