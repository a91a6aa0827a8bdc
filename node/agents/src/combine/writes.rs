//! From pending updates of nodes to changes of rows, or of a file.

use std::collections::{BTreeMap, BTreeSet};

use emud_world::cite;
use emud_xquery::{Change, Kind, Node, Place, Update, updated, xml};

use crate::schema::ROW;
use crate::source::{Cell, Extract, Outcome, Write};

/// An error has the offset of its update.
pub(super) fn translate(
    extract: &Extract,
    document: &Node,
    updates: &[Update],
) -> Result<Vec<Write>, (usize, String)> {
    let mut own = updates.iter().filter(|update| update.target.root() == *document).peekable();
    let Some(first) = own.peek().map(|update| update.at) else { return Ok(Vec::new()) };
    if let Extract::Xml(_) = extract {
        if let Some(update) = own.find(|update| is_beyond_root(update)) {
            return Err((update.at, "an XML file has no tables, and only its root element and what is in that can be changed".into()));
        }
        let roots = Vec::from_iter(
            updated(document, updates)
                .children()
                .filter(|it| !matches!(it.kind(), Kind::Comment | Kind::Instruction)),
        );
        return match &roots[..] {
            [root] if root.kind() == Kind::Element => {
                Ok(vec![Write::Root(xml::write(root), changed_nodes(document, updates))])
            }
            _ => Err((first, "an XML file must keep exactly one root element".into())),
        };
    }
    let mut places = BTreeMap::new();
    for (table, rows) in document.children().zip(extract.tables()) {
        places
            .extend(table.children().enumerate().map(|(at, row)| (row, (&*rows.table, Some(at)))));
        places.insert(table, (&*rows.table, None));
    }
    let mut writer = Writer { places, writes: Vec::new(), rows: BTreeMap::new() };
    own.try_for_each(|update| {
        writer.add(&update.target, &update.change).map_err(|cause| (update.at, cause))
    })?;
    Ok(deletions_first(writer.writes))
}

/// How many nodes of an XML file are inserted, deleted or changed. What lies within a node that
/// goes does not count.
fn changed_nodes(document: &Node, updates: &[Update]) -> u64 {
    let own = || updates.iter().filter(|update| update.target.root() == *document);
    let removals = own().filter(|it| matches!(it.change, Change::Delete | Change::Replace(_)));
    let removed = BTreeSet::from_iter(removals.map(|update| &update.target));
    let is_gone = |node: Option<Node>| {
        std::iter::successors(node, Node::parent).any(|node| removed.contains(&node))
    };
    let mut inserted = 0;
    let mut changed = BTreeSet::new();
    for Update { target, change, .. } in own().filter(|it| !is_gone(it.target.parent())) {
        match change {
            Change::Insert(Place::First | Place::Last, _) if removed.contains(target) => {}
            Change::Insert(_, nodes) => inserted += nodes.len(),
            Change::Replace(nodes) => {
                inserted += nodes.len().saturating_sub(1);
                changed.insert(target);
            }
            _ => _ = changed.insert(target),
        }
    }
    (inserted + changed.len()) as u64
}

/// Moves a table's deletions before its first insertion, which may reuse a key. The rest stay as written.
fn deletions_first(writes: Vec<Write>) -> Vec<Write> {
    let mut insertions = BTreeMap::new();
    let rank = |(at, write): (usize, Write)| match &write {
        Write::Delete(table, _) => ((insertions.get(table).copied().unwrap_or(at), false), write),
        Write::Insert(table, _) => {
            insertions.entry(table.clone()).or_insert(at);
            ((at, true), write)
        }
        _ => ((at, true), write),
    };
    let mut ranked = Vec::from_iter(writes.into_iter().enumerate().map(rank));
    ranked.sort_by_key(|it| it.0);
    ranked.into_iter().map(|it| it.1).collect()
}

fn is_beyond_root(Update { target, change, .. }: &Update) -> bool {
    let is_on_top = target.parent().is_none_or(|parent| parent.kind() == Kind::Document);
    change.is_of_schema()
        || is_on_top
            && (target.kind() != Kind::Element
                || matches!(change, Change::Insert(Place::Before | Place::After, _)))
}

struct Writer<'a> {
    /// The elements of tables and rows.
    places: BTreeMap<Node, (&'a str, Option<usize>)>,
    writes: Vec<Write>,
    /// Each row gets one statement, since that may change its key. This says which.
    rows: BTreeMap<(&'a str, usize), usize>,
}

fn matters(node: &Node) -> bool {
    node.kind() != Kind::Comment && !(node.kind() == Kind::Text && node.text().trim().is_empty())
}

fn cells(nodes: impl Iterator<Item = Node>) -> Outcome<Vec<Cell>> {
    let mut cells = Vec::<Cell>::new();
    for node in nodes.filter(matters) {
        if node.kind() != Kind::Element
            || node.parts().any(|part| !matches!(part.kind(), Kind::Text | Kind::Comment))
        {
            return Err("a row holds one element for each column, with only text in it".into());
        } else if cells.iter().any(|cell| cell.column == node.local_name()) {
            return Err(format!("the column {} is given twice", cite(node.local_name())));
        }
        cells.push(Cell {
            column: node.local_name().into(),
            value: Some(node.text().to_string()),
            is_new: true,
        });
    }
    Ok(cells)
}

impl<'a> Writer<'a> {
    fn insert(&mut self, table: &str, rows: &[Node]) -> Outcome<()> {
        for row in rows.iter().filter(|node| matters(node)) {
            if (row.kind(), row.local_name()) != (Kind::Element, ROW) {
                return Err(format!("a table holds only `{ROW}` elements"));
            }
            self.writes.push(Write::Insert(table.into(), cells(row.parts())?));
        }
        Ok(())
    }

    fn row(&mut self, table: &'a str, row: usize) -> &mut Write {
        let at = *self.rows.entry((table, row)).or_insert_with(|| {
            self.writes.push(Write::Set(table.into(), row, Vec::new()));
            self.writes.len() - 1
        });
        &mut self.writes[at]
    }

    fn set(&mut self, table: &'a str, row: usize, cells: Vec<Cell>) -> Outcome<()> {
        for cell in cells {
            let Write::Set(.., all) = self.row(table, row) else { break };
            match all.iter_mut().find(|own| own.column == cell.column) {
                None => all.push(cell),
                Some(own) if own.value.is_some() && cell.value.is_some() => {
                    return Err(format!("the column {} gets two values", cite(&cell.column)));
                }
                // Deleting the old element leaves a new one standing, and makes room for it.
                Some(own) => {
                    let new = [&*own, &cell]
                        .into_iter()
                        .find(|it| it.is_new)
                        .and_then(|it| it.value.clone());
                    own.value = new;
                    own.is_new = false;
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, target: &Node, change: &Change) -> Outcome<()> {
        match (self.places.get(target).copied(), change) {
            (_, Change::AddTable(name, columns)) => {
                self.writes.push(Write::AddTable(name.clone(), columns.clone()))
            }
            (Some((table, None)), Change::AddColumn(column)) => {
                self.writes.push(Write::AddColumn(table.into(), column.clone()))
            }
            (_, Change::AddColumn(_)) => {
                return Err(
                    "a column is added to a table, such as `doc(\"clinic\")/patient`".into()
                );
            }
            (_, Change::DropTable(name)) => self.writes.push(Write::DropTable(name.clone())),
            (Some((table, None)), Change::DropColumn(column)) => {
                self.writes.push(Write::DropColumn(table.into(), column.clone()))
            }
            (_, Change::DropColumn(_)) => {
                return Err(
                    "a column is dropped from a table, such as `doc(\"clinic\")/patient`".into()
                );
            }
            (_, Change::Rename(_)) => {
                return Err("tables, rows and columns cannot be renamed".into());
            }
            (Some((table, None)), Change::Insert(Place::First | Place::Last, rows))
            | (Some((table, Some(_))), Change::Insert(Place::Before | Place::After, rows)) => {
                self.insert(table, rows)?
            }
            (Some((_, None)), _) => return Err(
                "rows can be inserted into a table, but it cannot itself be deleted or replaced: use `drop table`"
                    .into(),
            ),
            (Some((table, Some(row))), Change::Insert(_, nodes)) => {
                self.set(table, row, cells(nodes.iter().cloned())?)?
            }
            (Some((table, Some(row))), Change::Delete) => {
                *self.row(table, row) = Write::Delete(table.into(), row)
            }
            (Some((table, Some(row))), Change::Replace(rows)) => {
                // The row stays the same row to the database, with what refers to it and what is not shared.
                let first = self.writes.len();
                self.insert(table, rows)?;
                *self.row(table, row) =
                    match (first < self.writes.len()).then(|| self.writes.remove(first)) {
                        Some(Write::Insert(_, cells)) => Write::Replace(table.into(), row, cells),
                        _ => Write::Delete(table.into(), row),
                    };
            }
            (Some(_), _) => {
                return Err("a row has no value of its own: replace that of a column".into());
            }
            (None, _) => self.add_to_cell(target, change)?,
        }
        Ok(())
    }

    fn add_to_cell(&mut self, target: &Node, change: &Change) -> Outcome<()> {
        let is_text = target.kind() == Kind::Text;
        let element = target.parent().filter(|_| is_text).unwrap_or_else(|| target.clone());
        let Some((table, Some(row))) =
            element.parent().and_then(|row| self.places.get(&row).copied())
        else {
            return Err("a database holds only tables: use `add table`".into());
        };
        let own = |value: Option<String>| {
            vec![Cell { column: element.local_name().into(), value, is_new: false }]
        };
        match change {
            Change::ReplaceValue(text) => self.set(table, row, own(Some(text.clone()))),
            Change::Delete => self.set(table, row, own(is_text.then(String::new))),
            Change::Replace(nodes) if is_text => self.set(
                table,
                row,
                own(Some(nodes.iter().map(|it| it.text().to_string()).collect())),
            ),
            Change::Replace(nodes) => {
                self.set(table, row, [own(None), cells(nodes.iter().cloned())?].concat())
            }
            Change::Insert(Place::Before | Place::After, nodes) if !is_text => {
                self.set(table, row, cells(nodes.iter().cloned())?)
            }
            _ => Err("nothing can be inserted into a column: use `replace value of node`".into()),
        }
    }
}
