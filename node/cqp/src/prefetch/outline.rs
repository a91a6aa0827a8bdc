//! An implicit query as far as it can be known ahead of the need, and the scans that feed it.

use std::sync::Arc;

use emud_query::{Expr, Join, Op, Row, Situation, Sources, Variable};
use emud_world::Value;

use super::Tuning;
use super::forecast::Forecast;
use crate::holdings::{Instance, Operands};

/// A condition that is guessed to pass more than this share of rows is not worth its bytes.
const MILD: f64 = 0.8;
/// A semi-join asks for the partners of this many rows.
const PARTNERS: usize = 4;

pub(super) struct Outline {
    /// The query without its distance bound, and with the times of the need filled in.
    pub(super) join: Arc<Join>,
    distance_bound: Option<DistanceBound>,
}

/// A condition such as `distance(r, here) < 500`.
struct DistanceBound {
    source: usize,
    distance: Expr,
    reach: f64,
}

impl DistanceBound {
    fn of(conjunct: &Expr) -> Option<Self> {
        let Expr::Apply(Op::Less | Op::LessOrEqual, sides) = conjunct else { return None };
        let [distance @ Expr::Apply(Op::Distance, _), Expr::Literal(reach)] = &sides[..] else {
            return None;
        };
        let sources = distance.sources();
        let source = sources.iter().next().filter(|_| sources.count() == 1)?;
        let reach = number(reach).filter(|_| reads_place(distance))?;
        Some(Self { source, distance: distance.clone(), reach })
    }
}

impl Outline {
    /// For a need that lasts from `first` to `last`. Both are placed where the node is now, which
    /// is the best guess for any use of `here` but a distance bound.
    pub(super) fn new(query: &Arc<Join>, [first, last]: [Situation; 2], tuning: Tuning) -> Self {
        if !query.is_situated() {
            return Self { join: query.clone(), distance_bound: None };
        }
        let mut distance_bound = None;
        let mut conjuncts = Vec::new();
        for conjunct in query.conjuncts() {
            if tuning.forecast && distance_bound.is_none() {
                distance_bound = DistanceBound::of(conjunct);
                if distance_bound.is_some() {
                    continue;
                }
            }
            let [first, last] = [first, last].map(|situation| conjunct.anchored(&situation));
            conjuncts.push(if first == last { first } else { either(vec![first, last]) });
        }
        match Join::new(query.classes().into(), conjuncts) {
            Ok(join) => Self { join: join.into(), distance_bound },
            Err(_) => Self { join: query.anchored(&first).into(), distance_bound: None },
        }
    }

    pub(super) fn is_tethered(&self) -> bool {
        self.distance_bound.is_some()
    }

    /// The chance that a row in this place of the join will be near enough at the need.
    pub(super) fn chance(&self, source: usize, row: Row<'_>, forecast: Forecast) -> f64 {
        let Some(distance_bound) =
            self.distance_bound.as_ref().filter(|distance_bound| distance_bound.source == source)
        else {
            return 1.0;
        };
        let situation = Situation { here: forecast.centre, ..Situation::default() };
        let distance = distance_bound.distance.value(&[row; emud_query::MAX_SOURCES], &situation);
        number(&distance).map_or(0.0, |distance| forecast.chance(distance, distance_bound.reach))
    }

    /// What to have peers scan for each source, given the rows in hand with the latest first. A
    /// source that waits for partners has no scan yet.
    ///
    /// A semi-join covers the latest few rows. If there are more, a thorough scan does without it.
    pub(super) fn scans(
        &self,
        in_hand: &Operands,
        is_thorough: bool,
        tuning: Tuning,
    ) -> Vec<Option<Join>> {
        let own = |source| {
            let part = self.join.part(Sources::only(source));
            let mut own = part.map(|part| part.conjuncts().to_vec()).unwrap_or_default();
            own.retain(|conjunct| !tuning.brief || passing(conjunct) <= MILD);
            own
        };
        let mut conditions: Vec<_> = self.join.sources().iter().map(|s| Some(own(s))).collect();
        let is_narrow = |own: &Option<Vec<Expr>>| own.iter().flatten().any(|c| passing(c) <= MILD);
        let narrow = conditions.iter().enumerate().filter(|(_, own)| is_narrow(own));
        let mut settled: Sources = narrow.map(|(source, _)| source).collect();
        if settled == Sources::NONE {
            settled = Sources::only(0);
        }
        let mut partners: Vec<Vec<&Instance>> =
            in_hand.iter().map(|rows| rows.iter().map(|row| &**row).collect()).collect();
        while let Some((link, partner, source)) = self.link(settled).filter(|_| tuning.semijoin) {
            settled = settled.with(Sources::only(source));
            if is_thorough && partners[partner].len() > PARTNERS {
                continue;
            }
            let mut latest = Vec::from_iter(partners[partner].iter().copied().take(PARTNERS));
            latest.sort_by_key(|instance| instance.id);
            let tests = Vec::from_iter(latest.iter().map(|row| given(link, partner, &row.values)));
            let anywhere = Situation::default();
            partners[source].retain(|row| tests.iter().any(|t| t.holds(&[&row.values], &anywhere)));
            conditions[source] = conditions[source].take().filter(|_| !tests.is_empty());
            conditions[source].iter_mut().for_each(|own| own.push(either(tests.clone())));
        }
        let scan = |(class, own): (&u16, Option<_>)| Join::new(vec![*class], own?).ok();
        self.join.classes().iter().zip(conditions).map(scan).collect()
    }

    /// A conjunct that ties one of the `settled` sources to one other, with those two.
    fn link(&self, settled: Sources) -> Option<(&Expr, usize, usize)> {
        self.join.conjuncts().iter().find_map(|conjunct| {
            let both = conjunct.sources();
            let open = conjunct.sources().without(settled);
            let partner = both.without(open).iter().next()?;
            let source = open.iter().next()?;
            (both.count() == 2 && passing(conjunct) <= MILD).then_some((conjunct, partner, source))
        })
    }
}

fn number(value: &Value) -> Option<f64> {
    match *value {
        Value::Int(number) => Some(number as f64),
        Value::Float(number) => Some(number),
        Value::Null | Value::Bool(_) | Value::Text(_) => None,
    }
}

fn reads_place(expr: &Expr) -> bool {
    match expr {
        Expr::Variable(variable) => matches!(variable, Variable::HereX | Variable::HereY),
        Expr::Apply(_, operands) => operands.iter().any(reads_place),
        Expr::Literal(_) | Expr::Column { .. } => false,
    }
}

fn either(mut tests: Vec<Expr>) -> Expr {
    if tests.len() == 1 { tests.remove(0) } else { Expr::Apply(Op::Or, tests) }
}

/// A link between two sources as a condition on one, given a row of the other, `partner`.
fn given(link: &Expr, partner: usize, row: Row<'_>) -> Expr {
    match link {
        &Expr::Column { source, index } if usize::from(source) == partner => {
            Expr::Literal(row.get(usize::from(index)).cloned().unwrap_or(Value::Null))
        }
        &Expr::Column { index, .. } => Expr::Column { source: 0, index },
        Expr::Apply(op, operands) => {
            Expr::Apply(*op, operands.iter().map(|next| given(next, partner, row)).collect())
        }
        leaf => leaf.clone(),
    }
}

/// A guess at the share of rows that pass, from the condition's form alone.
fn passing(condition: &Expr) -> f64 {
    let Expr::Apply(op, operands) = condition else { return 0.5 };
    match op {
        Op::Equal | Op::Is | Op::Like | Op::In => 0.1,
        Op::NotEqual => 0.9,
        Op::Not => 1.0 - operands.iter().map(passing).product::<f64>(),
        Op::And => operands.iter().map(passing).product(),
        Op::Or => 1.0 - operands.iter().map(|next| 1.0 - passing(next)).product::<f64>(),
        _ => 1.0 / 3.0,
    }
}
