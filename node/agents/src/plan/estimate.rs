//! How many rows and bytes a fragment will yield, by the published statistics. The shares are those
//! of Selinger and others' System R.

use std::collections::BTreeMap;

use emud_xquery::needs::{Comparison, Condition, Field, Link, Step};

use crate::agent::Fragment;
use crate::catalog::Offer;
use crate::schema::Schema;
use crate::source::Layout;

const CELL_BYTES: f64 = 10.0;
/// More keys than this are not worth waiting for. Fewer rows than this are not worth narrowing.
const MANY_KEYS: f64 = 3000.0;
const FEW_ROWS: f64 = 20.0;

/// One statement.
struct Guess {
    fragment: usize,
    /// The share of each table's rows that it yields.
    share: f64,
    /// Each table's rows, and a row's bytes.
    tables: Vec<(f64, f64)>,
}

#[derive(Default)]
pub(super) struct Estimates {
    guesses: Vec<Guess>,
    /// For each column of a scan: its statement, its table's rows, and whether it is unique.
    fields: BTreeMap<Field, (usize, f64, bool)>,
}

fn share(layout: &Layout<'_>, table: usize, condition: &Condition) -> f64 {
    let inner = |condition| share(layout, table, condition);
    match condition {
        Condition::Compare(path, Comparison::Equal, values) => {
            let column = if let Some(Step::Child(name)) = path.first() {
                layout.column(table, name)
            } else {
                None
            };
            let each = match column.and_then(|column| column.index) {
                Some(true) => 1.0 / (layout.tables[table].rows as f64).max(1.0),
                Some(false) => 0.02,
                None => 0.1,
            };
            (each * values.len() as f64).min(1.0)
        }
        Condition::Compare(_, Comparison::Unequal, _) | Condition::Exists(_) => 0.9,
        Condition::Compare(..) => 1.0 / 3.0,
        Condition::Contains(..) | Condition::StartsWith(..) => 0.1,
        Condition::Not(condition) => 1.0 - inner(condition),
        Condition::And(both) => inner(&both[0]) * inner(&both[1]),
        Condition::Or(both) => (inner(&both[0]) + inner(&both[1])).min(1.0),
    }
}

impl Estimates {
    pub(super) fn new<'a>(fragments: impl Iterator<Item = (&'a Fragment, &'a Offer)>) -> Self {
        let mut estimates = Self::default();
        for (fragment, offer) in fragments {
            match &offer.schema {
                Ok(Schema::Tables(dialect, tables)) => {
                    estimates.add(fragment.number, &Layout::new(*dialect, tables, fragment))
                }
                Ok(Schema::Xml(outline)) => estimates.guesses.push(Guess {
                    fragment: fragment.number,
                    share: 1.0,
                    tables: vec![(1.0, outline.bytes as f64)],
                }),
                Err(_) => {}
            }
        }
        estimates
    }

    fn add(&mut self, fragment: usize, layout: &Layout<'_>) {
        for group in &layout.groups {
            let mut guess = Guess { fragment, share: 1.0, tables: Vec::new() };
            for access in &group.accesses {
                let table = &layout.tables[access.table];
                let columns = layout.columns[&access.table].len();
                guess.tables.push((table.rows as f64, CELL_BYTES * columns as f64));
                let Some(scan) = access.scan else { continue };
                guess.share *= scan
                    .conditions
                    .iter()
                    .map(|it| share(layout, access.table, it))
                    .product::<f64>();
                for column in &table.columns {
                    let field = (scan.number, emud_xquery::xml::name_for(&column.name));
                    self.fields.insert(
                        field,
                        (self.guesses.len(), table.rows as f64, column.index == Some(true)),
                    );
                }
            }
            self.guesses.push(guess);
        }
    }

    pub(super) fn bytes(&self, fragment: usize) -> u64 {
        let own = self.guesses.iter().filter(|guess| guess.fragment == fragment);
        own.flat_map(|guess| {
            guess.tables.iter().map(|(rows, bytes)| (rows * guess.share).ceil() * bytes)
        })
        .sum::<f64>() as u64
    }

    /// The keys that would be carried, the statement that they narrow, and the share of it that is left.
    fn effect(&self, link: &Link) -> Option<(f64, usize, f64)> {
        let (of, rows, is_unique) = *self.fields.get(&link.of)?;
        let (by, known, _) = *self.fields.get(&link.by)?;
        let keys = known * self.guesses[by].share;
        let left = if is_unique { keys / rows.max(1.0) } else { self.guesses[by].share };
        (rows * self.guesses[of].share >= FEW_ROWS).then_some((keys, of, left))
    }

    pub(super) fn keys_if_worth_it(&self, link: &Link) -> Option<f64> {
        self.effect(link)
            .filter(|(keys, _, left)| *keys <= MANY_KEYS && *left <= 0.5)
            .map(|it| it.0)
    }

    pub(super) fn narrow(&mut self, link: &Link) {
        if let Some((_, of, left)) = self.effect(link) {
            self.guesses[of].share *= left;
        }
    }
}
