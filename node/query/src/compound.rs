//! A query with grouping and unions, and the ways by which rows enter it.

use std::cmp::Ordering;

use emud_world::Value;

use crate::grouping::Grouping;
use crate::scalar::{order, order_rows};
use crate::{Expr, Join, Op, Sources};

/// `SELECT … GROUP BY … HAVING … UNION SELECT … ORDER BY …`
#[derive(Debug, Clone, PartialEq)]
pub struct Compound {
    pub(crate) arms: Vec<Arm>,
    names: Vec<String>,
    order: Vec<Sorting>,
    /// The rows of so many arms, from the first, count once each.
    pub(crate) united: usize,
    inlets: Vec<Inlet>,
    /// The most rows in the result.
    pub limit: Option<usize>,
}

/// One `SELECT`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Arm {
    pub(crate) join: Join,
    /// The columns, and after them whatever else the rows are sorted by.
    pub(crate) outputs: Vec<Expr>,
    pub(crate) distinct: bool,
    pub(crate) grouping: Option<Grouping>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Sorting {
    pub(crate) output: usize,
    pub(crate) descending: bool,
    pub(crate) nulls_first: bool,
}

/// The way by which the rows of one class enter one `SELECT`.
#[derive(Debug, Clone, PartialEq)]
pub struct Inlet {
    /// The class's position in the list of schemas.
    pub class: u16,
    /// What a row must pass to be of any use. They read it as source 0.
    pub conjuncts: Vec<Expr>,
    /// Whether rows go straight into aggregates, so that one may stand for many.
    pub is_aggregated: bool,
    pub(crate) arm: usize,
    /// For a join, which of a row's values have to be kept until all rows are together.
    pub(crate) kept: Vec<bool>,
}

impl Arm {
    pub(crate) fn is_join(&self) -> bool {
        self.join.classes().len() > 1
    }

    /// What it works out for each match.
    fn inputs(&self) -> Vec<&Expr> {
        match &self.grouping {
            Some(grouping) => grouping.inputs().collect(),
            None => self.outputs.iter().collect(),
        }
    }

    /// A class that is joined with itself enters once, if any of its places has a use for the row.
    fn inlet(&self, arm: usize, class: u16) -> Inlet {
        let classes = self.join.classes();
        let places = (0..classes.len()).filter(|source| classes[*source] == class);
        let mut tests: Vec<Vec<Expr>> = places
            .filter_map(|source| Some(self.join.part(Sources::only(source))?.conjuncts().to_vec()))
            .collect();
        let conjuncts = match tests.len() {
            1 => tests.remove(0),
            _ if tests.iter().any(Vec::is_empty) => Vec::new(),
            _ => {
                let each = tests.into_iter().map(|all| Expr::Apply(Op::And, all));
                vec![Expr::Apply(Op::Or, each.collect())]
            }
        };
        let mut kept = Vec::new();
        for expr in self.inputs().into_iter().chain(self.join.conjuncts()) {
            expr.visit_columns(&mut |source, index| {
                if classes.get(usize::from(source)) == Some(&class) {
                    kept.resize(kept.len().max(usize::from(index) + 1), false);
                    kept[usize::from(index)] = true;
                }
            });
        }
        let is_aggregated = self.grouping.is_some() && !self.is_join();
        Inlet { class, conjuncts, is_aggregated, arm, kept }
    }
}

impl Compound {
    pub(crate) fn new(
        arms: Vec<Arm>,
        names: Vec<String>,
        order: Vec<Sorting>,
        united: usize,
    ) -> Self {
        let mut inlets = Vec::new();
        for (number, arm) in arms.iter().enumerate() {
            let mut classes = arm.join.classes().to_vec();
            classes.sort_unstable();
            classes.dedup();
            inlets.extend(classes.into_iter().map(|class| arm.inlet(number, class)));
        }
        Self { arms, names, order, united, inlets, limit: None }
    }

    /// The names of the result's columns.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The ways in. A [`crate::Partial`] knows them by their place here.
    pub fn inlets(&self) -> &[Inlet] {
        &self.inlets
    }

    /// Whether any `SELECT` has groups or aggregates.
    pub fn is_aggregated(&self) -> bool {
        self.arms.iter().any(|arm| arm.grouping.is_some())
    }

    /// Whether anything in it depends on where or when it is asked.
    pub fn is_situated(&self) -> bool {
        self.arms.iter().any(|arm| {
            let having = arm.grouping.as_ref().and_then(Grouping::having);
            let mut all = arm.inputs().into_iter().chain(&arm.outputs).chain(having);
            arm.join.is_situated() || all.any(Expr::is_situated)
        })
    }

    /// Rows that `ORDER BY` leaves tied go by their values, so that the order in which they were
    /// found never shows.
    fn compare(&self, a: &[Value], b: &[Value]) -> Ordering {
        let by_key = self.order.iter().map(|key| {
            let a = &a[key.output];
            let b = &b[key.output];
            let is_null = *a == Value::Null || *b == Value::Null;
            let reversed = if is_null { !key.nulls_first } else { key.descending };
            if reversed { order(b, a) } else { order(a, b) }
        });
        by_key.fold(Ordering::Equal, Ordering::then).then_with(|| order_rows(a, b))
    }

    /// Sorts rows of outputs, and drops those that cannot be in the result.
    pub(crate) fn trim(&self, rows: &mut Vec<Vec<Value>>, distinct: bool) {
        if distinct {
            let shown = self.names.len();
            let by_columns = |a: &[Value], b: &[Value]| order_rows(&a[..shown], &b[..shown]);
            rows.sort_unstable_by(|a, b| by_columns(a, b).then_with(|| self.compare(a, b)));
            rows.dedup_by(|a, b| by_columns(a, b).is_eq());
        }
        rows.sort_unstable_by(|a, b| self.compare(a, b));
        rows.truncate(self.limit.unwrap_or(usize::MAX));
    }

    /// Whether `row` comes after `bar` in the result.
    pub(crate) fn is_beaten(&self, row: &[Value], bar: &[Value]) -> bool {
        self.compare(row, bar).is_gt()
    }
}
