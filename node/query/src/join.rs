//! `FROM` and `WHERE`: which combinations of rows match.

use std::ops::ControlFlow;

use emud_world::Value;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::expr::{MAX_TERMS, Shape};
use crate::index::{Index, Link};
use crate::{Cancelled, Expr, MAX_SOURCES, Malformed, Meter, Situation, Sources};

/// One row's values, in the order of its schema.
pub type Row<'a> = &'a [Value];

/// Classes, and the conditions that a row from each must meet together.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Join {
    classes: Vec<u16>,
    conjuncts: Vec<Expr>,
    #[serde(skip)]
    shapes: SmallVec<[Shape; 8]>,
}

#[derive(Deserialize)]
struct Unchecked {
    classes: Vec<u16>,
    conjuncts: Vec<Expr>,
}

impl TryFrom<Unchecked> for Join {
    type Error = Malformed;
    fn try_from(parts: Unchecked) -> Result<Self, Malformed> {
        Self::new(parts.classes, parts.conjuncts)
    }
}

/// One level of the nested search.
struct Level<'a> {
    source: usize,
    index: Index<'a>,
    /// The conjuncts that become decidable here.
    tests: Vec<&'a Expr>,
}

impl Join {
    /// Joins `classes`, each a position in the list of schemas, under all of `conjuncts`.
    pub fn new(classes: Vec<u16>, conjuncts: Vec<Expr>) -> Result<Self, Malformed> {
        let shapes: SmallVec<[_; 8]> = conjuncts.iter().map(Expr::shape).collect();
        let terms: usize = shapes.iter().map(|shape| shape.terms as usize).sum();
        if classes.len() > MAX_SOURCES || terms > MAX_TERMS {
            return Err(Malformed::TooLarge);
        }
        let join = Self { classes, conjuncts, shapes };
        let fits = join.shapes.iter().all(|shape| join.sources().covers(shape.sources));
        if fits && !join.classes.is_empty() { Ok(join) } else { Err(Malformed::Inconsistent) }
    }

    /// The class at each place in `FROM`.
    pub fn classes(&self) -> &[u16] {
        &self.classes
    }

    /// The conditions.
    pub fn conjuncts(&self) -> &[Expr] {
        &self.conjuncts
    }

    pub(crate) fn shaped(&self) -> impl Iterator<Item = (&Expr, &Shape)> {
        self.conjuncts.iter().zip(&self.shapes)
    }

    /// The most terms in one of its conditions.
    pub fn longest_conjunct(&self) -> usize {
        self.shapes.iter().map(|shape| shape.terms as usize).max().unwrap_or(0)
    }

    /// Every place in `FROM`.
    pub fn sources(&self) -> Sources {
        (0..self.classes.len()).collect()
    }

    /// Whether it depends on where or when it is asked.
    pub fn is_situated(&self) -> bool {
        self.shapes.iter().any(|shape| shape.is_situated)
    }

    /// The same join, with `here`, `now` and `time_of_day` fixed at their present values.
    pub fn anchored(&self, situation: &Situation) -> Self {
        let conjuncts = self.conjuncts.iter().map(|conjunct| conjunct.anchored(situation));
        let shapes = self.shapes.iter().map(|shape| Shape { is_situated: false, ..*shape });
        Self {
            classes: self.classes.clone(),
            conjuncts: conjuncts.collect(),
            shapes: shapes.collect(),
        }
    }

    /// The join of just `kept`, renumbered, under the conjuncts that read nothing else. `None` if
    /// that is not some of this join's sources.
    pub fn part(&self, kept: Sources) -> Option<Self> {
        let renumber = |leaf: &Expr| match *leaf {
            Expr::Column { source, index } => {
                let earlier = kept.iter().take_while(|other| *other < usize::from(source));
                Expr::Column { source: earlier.count() as u8, index }
            }
            ref other => other.clone(),
        };
        let classes = kept.iter().map(|source| self.classes.get(source).copied());
        let conjuncts = self.shaped().filter(|(_, shape)| kept.covers(shape.sources));
        let conjuncts = conjuncts.map(|(conjunct, _)| conjunct.with_leaves(&renumber));
        Self::new(classes.collect::<Option<_>>()?, conjuncts.collect()).ok()
    }

    /// Whether `rows`, one for each source, meet every condition.
    pub fn matches(&self, rows: &[Row<'_>], situation: &Situation) -> bool {
        self.conjuncts.iter().all(|conjunct| conjunct.holds(rows, situation))
    }

    /// Hands `found` each match among `inputs`, as a row number for each source, until it breaks.
    ///
    /// Each input is first cut down by the conjuncts that read it alone. The search then starts
    /// from the smallest, and goes by hash or by position wherever a conjunct allows.
    pub fn run<'a>(
        &'a self,
        inputs: &[Vec<Row<'a>>],
        situation: &Situation,
        meter: &mut Meter<'_>,
        found: impl FnMut(&[usize]) -> ControlFlow<()>,
    ) -> Result<(), Cancelled> {
        if inputs.len() != self.classes.len() || inputs.iter().any(Vec::is_empty) {
            return Ok(());
        }
        let mut survivors = Vec::with_capacity(inputs.len());
        for (source, input) in inputs.iter().enumerate() {
            let numbers = self.sift(source, input.iter().copied(), situation, meter)?;
            if numbers.is_empty() {
                return Ok(());
            }
            survivors.push(numbers);
        }
        let levels = self.plan(inputs, survivors, true, situation);
        Self::search(&levels, inputs, situation, meter, found)
    }

    /// The numbers of the rows that pass the conjuncts which read `source` alone.
    pub fn sift<'r>(
        &self,
        source: usize,
        input: impl IntoIterator<Item = Row<'r>>,
        situation: &Situation,
        meter: &mut Meter<'_>,
    ) -> Result<Vec<usize>, Cancelled> {
        let own = self.shaped().filter(|(_, shape)| Sources::only(source).covers(shape.sources));
        let tests: SmallVec<[_; 16]> = own.map(|(conjunct, _)| conjunct).collect();
        let mut numbers = Vec::new();
        for (number, row) in input.into_iter().enumerate() {
            meter.scanned += 1;
            if meter.passes(&tests, &[row; MAX_SOURCES], situation)? {
                numbers.push(number);
            }
        }
        Ok(numbers)
    }

    /// As [`Self::run`], over inputs that have been sifted.
    pub fn combine<'a>(
        &'a self,
        inputs: &[Vec<Row<'a>>],
        situation: &Situation,
        meter: &mut Meter<'_>,
        found: impl FnMut(&[usize]) -> ControlFlow<()>,
    ) -> Result<(), Cancelled> {
        self.search_sifted(inputs, true, situation, meter, found)
    }

    /// As [`Self::combine`], with no index. This suits a
    /// stream, where one input is a single row and an index would serve only once.
    pub fn nested_loop<'a>(
        &'a self,
        inputs: &[Vec<Row<'a>>],
        situation: &Situation,
        meter: &mut Meter<'_>,
        found: impl FnMut(&[usize]) -> ControlFlow<()>,
    ) -> Result<(), Cancelled> {
        self.search_sifted(inputs, false, situation, meter, found)
    }

    fn search_sifted<'a>(
        &'a self,
        inputs: &[Vec<Row<'a>>],
        indexed: bool,
        situation: &Situation,
        meter: &mut Meter<'_>,
        found: impl FnMut(&[usize]) -> ControlFlow<()>,
    ) -> Result<(), Cancelled> {
        if inputs.len() != self.classes.len() || inputs.iter().any(Vec::is_empty) {
            return Ok(());
        }
        let all = inputs.iter().map(|input| (0..input.len()).collect()).collect();
        Self::search(&self.plan(inputs, all, indexed, situation), inputs, situation, meter, found)
    }

    fn search<'a>(
        levels: &[Level<'a>],
        inputs: &[Vec<Row<'a>>],
        situation: &Situation,
        meter: &mut Meter<'_>,
        mut found: impl FnMut(&[usize]) -> ControlFlow<()>,
    ) -> Result<(), Cancelled> {
        let mut rows: [Row<'a>; MAX_SOURCES] = Default::default();
        let mut numbers = vec![0; inputs.len()];
        let mut untried = vec![levels[0].index.candidates(&rows, situation).iter()];
        while let Some(candidates) = untried.last_mut() {
            let Some(&number) = candidates.next() else {
                untried.pop();
                continue;
            };
            let Level { source, tests, .. } = &levels[untried.len() - 1];
            numbers[*source] = number;
            rows[*source] = inputs[*source][number];
            meter.joined += u64::from(levels.len() > 1);
            if meter.passes(tests, &rows, situation)? {
                match levels.get(untried.len()) {
                    Some(next) => untried.push(next.index.candidates(&rows, situation).iter()),
                    None if found(&numbers).is_break() => break,
                    None => {}
                }
            }
        }
        Ok(())
    }

    fn plan<'a>(
        &'a self,
        inputs: &[Vec<Row<'a>>],
        mut survivors: Vec<Vec<usize>>,
        indexed: bool,
        situation: &Situation,
    ) -> Vec<Level<'a>> {
        let mut levels = Vec::new();
        let mut joined = Sources::NONE;
        loop {
            let options = self.sources().without(joined).iter().map(|source| {
                let decidable = self.shaped().filter(|(_, Shape { sources: read, .. })| {
                    read.count() > 1 && read.without(joined) == Sources::only(source)
                });
                let tests: Vec<_> = decidable.map(|(conjunct, _)| conjunct).collect();
                (source, Link::find(&self.conjuncts, joined, source).filter(|_| indexed), tests)
            });
            let best = options.min_by_key(|(source, link, tests)| {
                (link.is_none(), tests.is_empty(), survivors[*source].len())
            });
            let Some((source, link, tests)) = best else { return levels };
            let numbers = std::mem::take(&mut survivors[source]);
            let index = Index::build(link, source, &inputs[source], numbers, situation);
            levels.push(Level { source, index, tests });
            joined = joined.with(Sources::only(source));
        }
    }
}
