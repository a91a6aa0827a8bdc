//! Works out which tables, columns and joins a fragment's paths come to.

use std::collections::{BTreeMap, BTreeSet};

use emud_world::cite;
use emud_xquery::needs::{Field, Link, Scan, Step};
use emud_xquery::xml::name_for;

use super::sql::MAX_ROWS;
use crate::agent::Fragment;
use crate::schema::{Column, Dialect, ROW, Table};

const MAX_JOINED: usize = 16;
/// The words of a warning on which an update is refused, since a slip there may match every row.
pub(super) const NO_COLUMN: &str = "has no column";

/// Elements of a database's document, by the numbers of a table and a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    Document,
    Table(usize),
    Row(usize),
    Cell(usize, usize),
}

impl Place {
    /// With their names.
    fn children(self, tables: &[Table]) -> Vec<(Self, &str)> {
        match self {
            Self::Document => {
                tables.iter().enumerate().map(|(at, it)| (Self::Table(at), &*it.name)).collect()
            }
            Self::Table(table) => vec![(Self::Row(table), ROW)],
            Self::Row(table) => tables[table]
                .columns
                .iter()
                .enumerate()
                .map(|(at, it)| (Self::Cell(table, at), &*it.name))
                .collect(),
            Self::Cell(..) => Vec::new(),
        }
    }

    fn descendants(self, tables: &[Table]) -> Vec<(Self, &str)> {
        let with_own = |child: (Self, _)| [child].into_iter().chain(child.0.descendants(tables));
        self.children(tables).into_iter().flat_map(with_own).collect()
    }
}

fn walk(
    tables: &[Table],
    from: BTreeSet<Place>,
    path: &[Step],
    warnings: &mut Vec<String>,
) -> BTreeSet<Place> {
    path.iter().fold(from, |from, step| {
        let below = |place: &Place| {
            if matches!(step, Step::Child(_)) {
                place.children(tables)
            } else {
                place.descendants(tables)
            }
        };
        let all: Vec<_> =
            from.iter().flat_map(below).map(|(place, name)| (place, name_for(name))).collect();
        let found: BTreeSet<_> =
            all.iter().filter(|(_, name)| step.admits(name)).map(|it| it.0).collect();
        if let (Step::Child(name), [only], true) =
            (step, &Vec::from_iter(from)[..], found.is_empty())
        {
            let name = cite(name);
            let known = Vec::from_iter(all.into_iter().map(|it| it.1)).join(", ");
            warnings.extend(match *only {
                Place::Document if known.is_empty() => {
                    Some(format!("there is no table {name}, nor any other"))
                }
                Place::Document => Some(format!("there is no table {name}, only: {known}")),
                Place::Table(at) => {
                    Some(format!("{} has no {name}, only `{ROW}`", cite(&tables[at].name)))
                }
                Place::Row(at) => {
                    Some(format!("{} {NO_COLUMN} {name}, only: {known}", cite(&tables[at].name)))
                }
                Place::Cell(..) => None,
            });
        }
        found
    })
}

/// Where a path from the document leads.
pub(crate) fn places(tables: &[Table], path: &[Step]) -> BTreeSet<Place> {
    walk(tables, [Place::Document].into(), path, &mut Vec::new())
}

/// A scan's need for rows of one table.
pub(crate) struct Access<'a> {
    pub(crate) table: usize,
    /// The scan, if its nodes are these rows, so that its conditions are about them.
    pub(crate) scan: Option<&'a Scan>,
    /// Whether its nodes are no others.
    is_sole: bool,
}

/// A column of one of a group's accesses.
pub(crate) type End<'a> = (usize, &'a Column);

/// Accesses that one statement serves.
#[derive(Default)]
pub(crate) struct Group<'a> {
    pub(crate) accesses: Vec<Access<'a>>,
}

pub(crate) struct Layout<'a> {
    pub(crate) dialect: Dialect,
    pub(crate) tables: &'a [Table],
    pub(crate) links: &'a [Link],
    /// For each table that is touched at all, the columns that any scan uses. Every row that is
    /// fetched has them all, since any scan may come across it.
    pub(crate) columns: BTreeMap<usize, BTreeSet<usize>>,
    pub(crate) groups: Vec<Group<'a>>,
    pub(crate) warnings: Vec<String>,
    /// Whether the order of the database's bytes is that of the code points.
    pub(super) is_utf8: bool,
}

impl<'a> Layout<'a> {
    pub(crate) fn new(dialect: Dialect, tables: &'a [Table], fragment: &'a Fragment) -> Self {
        let (columns, groups, warnings) = Default::default();
        let mut layout = Self {
            dialect,
            tables,
            links: &fragment.links,
            columns,
            groups,
            warnings,
            is_utf8: true,
        };
        fragment.scans.iter().for_each(|scan| layout.add(scan));
        for link in fragment.links.iter().filter(|link| link.is_join) {
            let find = |field| {
                layout
                    .groups
                    .iter()
                    .enumerate()
                    .find_map(|(at, group)| Some((at, layout.end(group, field)?.1)))
            };
            if let Some(((a, own), (b, other))) = find(&link.of).zip(find(&link.by))
                && a != b
                && can_equal(own, other)
                && ([own, other].iter().any(|it| it.index == Some(true))
                    || layout.product([a, b]) <= MAX_ROWS as u64)
                && layout.groups[a].accesses.len() + layout.groups[b].accesses.len() <= MAX_JOINED
            {
                let later = layout.groups.remove(a.max(b));
                layout.groups[a.min(b)].accesses.extend(later.accesses);
            }
        }
        layout
    }

    /// The most rows that a join of two groups may have, going by their largest tables.
    fn product(&self, groups: [usize; 2]) -> u64 {
        let [a, b] = groups.map(|at| {
            self.groups[at].accesses.iter().map(|it| self.tables[it.table].rows).max().unwrap_or(0)
        });
        a.saturating_mul(b)
    }

    fn add(&mut self, scan: &'a Scan) {
        let mut warnings = Vec::new();
        let nodes = walk(self.tables, [Place::Document].into(), &scan.path, &mut warnings);
        let mut used = nodes.clone();
        for (path, is_whole) in &scan.uses {
            for end in walk(self.tables, nodes.clone(), path, &mut warnings) {
                used.insert(end);
                used.extend(
                    is_whole
                        .then(|| end.descendants(self.tables))
                        .into_iter()
                        .flatten()
                        .map(|it| it.0),
                );
            }
        }
        warnings.retain(|warning| !scan.source.contains('*') && !self.warnings.contains(warning));
        warnings.dedup();
        self.warnings.extend(warnings);
        let mut with_rows = BTreeSet::new();
        for place in used {
            if let Place::Table(table) | Place::Row(table) | Place::Cell(table, _) = place {
                self.columns
                    .entry(table)
                    .or_default()
                    .extend(if let Place::Cell(_, column) = place { Some(column) } else { None });
                if place != Place::Table(table) {
                    with_rows.insert(table);
                }
            }
        }
        let scan = nodes.iter().all(|place| matches!(place, Place::Row(_))).then_some(scan);
        let alone =
            |table| Group { accesses: vec![Access { table, scan, is_sole: nodes.len() == 1 }] };
        self.groups.extend(with_rows.into_iter().map(alone));
    }

    pub(crate) fn column(&self, table: usize, element: &str) -> Option<&'a Column> {
        self.tables[table].columns.iter().find(|column| name_for(&column.name) == element)
    }

    /// Where a field is, if it is in this group.
    pub(crate) fn end(&self, group: &Group<'a>, (scan, name): &Field) -> Option<End<'a>> {
        let at = group
            .accesses
            .iter()
            .position(|it| it.is_sole && it.scan.is_some_and(|own| own.number == *scan))?;
        Some((at, self.column(group.accesses[at].table, name)?))
    }

    /// The equalities that join a group.
    pub(crate) fn joins(&self, group: &Group<'a>) -> Vec<(End<'a>, End<'a>)> {
        let joins = self.links.iter().filter(|link| link.is_join && link.of.0 < link.by.0);
        let ends =
            joins.filter_map(|link| self.end(group, &link.of).zip(self.end(group, &link.by)));
        ends.filter(|(own, other)| can_equal(own.1, other.1)).collect()
    }
}

/// Whether SQL and XQuery agree on when the two are equal.
fn can_equal(a: &Column, b: &Column) -> bool {
    a.kind.is_numeric() && b.kind.is_numeric() || a.kind.is_textual() && b.kind.is_textual()
}
