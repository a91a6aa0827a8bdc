//! A query as every broker that takes part in it needs it.

use std::time::Duration;

use emud_core::fingerprint;
use emud_query::{Compound, Expr, Op, Schema, Variable};
use emud_world::Time;
use serde::{Deserialize, Serialize};

use crate::batch::TIMELESS;
use crate::catalogue::{Catalogue, Layout, StreamId};
use crate::language::{Extent, Query, Timing};
use crate::relevance::{Circumstances, Function, Rules};

/// What travels. Relevance is the asker's, so its functions go along.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct QuerySpec {
    text: String,
    learnt: Vec<Schema>,
    rules: Rules,
}

/// Both ends are in it, unless it ends before it begins.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Window {
    pub(crate) from: Time,
    pub(crate) until: Time,
}

impl Window {
    #[inline]
    pub(crate) fn contains(self, time: Time) -> bool {
        (self.from..=self.until).contains(&time) || time == TIMELESS
    }
}

/// One stream that a query reads.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) stream: StreamId,
    pub(crate) rule: Option<Function>,
    /// The distance beyond which nothing is of use.
    pub(crate) reach: Option<f64>,
    /// The greatest age that is.
    age: Option<Duration>,
    extent: Option<Extent>,
    /// Whether it only goes into aggregates, where a summary can stand in for tuples.
    pub(crate) is_aggregated: bool,
    pub(crate) gates: Vec<Gate>,
}

/// One of the query's inlets, with its conditions sorted by whether they can change.
#[derive(Debug)]
pub(crate) struct Gate {
    pub(crate) inlet: usize,
    pub(crate) fixed: Vec<Expr>,
    pub(crate) situated: Vec<Expr>,
}

impl Source {
    pub(crate) fn window(&self, at: &Circumstances) -> Window {
        let now = at.now;
        let oldest = self.age.map_or(Time::ZERO, |age| now - age);
        match self.extent.map(|extent| extent.bounds(now, at.time_of_day)) {
            None => Window { from: oldest, until: now },
            Some((_, Time::ZERO)) => Window { from: Time::NEVER, until: Time::ZERO },
            Some((from, end)) => {
                Window { from: from.max(oldest), until: now.min(end - Duration::from_nanos(1)) }
            }
        }
    }
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) spec: QuerySpec,
    pub(crate) fingerprint: u64,
    pub(crate) query: Compound,
    pub(crate) sources: Vec<Source>,
    /// Whether the asker's circumstances matter, beyond where the window ends.
    pub(crate) is_situated: bool,
    pub(crate) is_standing: bool,
    /// Whether one refresh reads much of what the one before did.
    pub(crate) is_sliding: bool,
}

impl Plan {
    pub(crate) fn new(query: &Query, catalogue: &Catalogue, rules: &Rules) -> Self {
        let mut sources: Vec<Source> = Vec::new();
        for (inlet, way) in query.compound.inlets().iter().enumerate() {
            let (stream, layout) = catalogue.at(way.class.into());
            let (situated, fixed) = way.conjuncts.iter().cloned().partition(Expr::is_situated);
            let gate = Gate { inlet, fixed, situated };
            let rule = rules.get(&stream).filter(|_| !query.is_unfiltered);
            let (relevant_within, relevant_for) = rule.map_or((None, None), |rule| rule.bounds());
            let reaches = gate.situated.iter().filter_map(|conjunct| reach(conjunct, layout));
            let reach = reaches.chain(relevant_within).reduce(f64::min);
            if let Some(known) = sources.iter_mut().find(|source| source.stream == stream) {
                known.reach = known.reach.zip(reach).map(|(a, b)| a.max(b));
                known.is_aggregated &= way.is_aggregated;
                known.gates.push(gate);
                continue;
            }
            sources.push(Source {
                stream,
                rule: rule.cloned(),
                reach,
                age: relevant_for,
                extent: query.window,
                is_aggregated: way.is_aggregated,
                gates: vec![gate],
            });
        }
        let spec = QuerySpec {
            text: query.text.clone(),
            learnt: catalogue.learnt(sources.iter().map(|source| source.stream)),
            rules: sources.iter().filter_map(|it| Some((it.stream, it.rule.clone()?))).collect(),
        };
        Self {
            fingerprint: fingerprint(&spec),
            is_situated: query.compound.is_situated()
                || !spec.rules.is_empty()
                || matches!(query.window, Some(Extent::Daily { .. })),
            is_standing: query.timing != Timing::Once,
            is_sliding: match query.timing {
                Timing::Every(period) => {
                    !matches!(query.window, Some(Extent::Length(length)) if length <= period)
                }
                Timing::At(_) | Timing::Once => false,
            },
            spec,
            query: query.compound.clone(),
            sources,
        }
    }

    /// `None` if the spec does not mean here what it means where it came from.
    pub(crate) fn read(spec: &QuerySpec, catalogue: &mut Catalogue) -> Option<Self> {
        spec.learnt.iter().try_for_each(|schema| catalogue.learn(schema).map(drop))?;
        let query = Query::parse(&spec.text, catalogue).ok()?;
        Some(Self::new(&query, catalogue, &spec.rules)).filter(|plan| plan.spec == *spec)
    }

    pub(crate) fn source(&self, stream: StreamId) -> Option<&Source> {
        self.sources.iter().find(|source| source.stream == stream)
    }
}

/// The `r` of `distance(tuple, here) < r`, and a metre for rounding.
fn reach(conjunct: &Expr, layout: Layout) -> Option<f64> {
    let Expr::Apply(Op::Less | Op::LessOrEqual, sides) = conjunct else { return None };
    let [Expr::Apply(Op::Distance, ends), Expr::Literal(metres)] = &sides[..] else { return None };
    let place = layout.place?.map(|index| Expr::Column { source: 0, index: index as u16 });
    let here = [Variable::HereX, Variable::HereY].map(Expr::Variable);
    let is_from_here = [[&place, &here], [&here, &place]]
        .iter()
        .any(|[a, b]| ends.iter().eq(a.iter().chain(b.iter())));
    metres.number().filter(|_| is_from_here).map(|metres| metres + 1.0)
}
