//! The stretches of time in which two nodes hear each other both ways.

use std::collections::BTreeMap;
use std::sync::Arc;

use emud_mobility::proximity::Pair;
use emud_scenario::Scenario;
use emud_world::{Contact, Fault, Time};

use crate::{Change, ContactChange, LinkStream};

/// Gathers contacts from a stream of changes.
pub struct Contacts {
    all: Vec<Contact>,
    /// For each that lasts, its place and how many pairs of interfaces keep it up.
    open: BTreeMap<Pair, (usize, u32)>,
    end: Time,
}

impl Contacts {
    /// Those that outlast the changes end at `end`.
    pub fn new(end: Time) -> Self {
        Self { all: Vec::new(), open: BTreeMap::new(), end }
    }

    /// Takes the next changes.
    pub fn add(&mut self, changes: &[Change]) {
        for change in changes {
            let &Change::Contact(ContactChange { at, nodes: (a, b), begins, .. }) = change else {
                continue;
            };
            let (place, pairs) = self.open.entry((a, b)).or_insert_with(|| {
                self.all.push(Contact { a, b, from: at, until: self.end });
                (self.all.len() - 1, 0)
            });
            *pairs = if begins { *pairs + 1 } else { pairs.saturating_sub(1) };
            if *pairs == 0 {
                self.all[*place].until = at;
                self.open.remove(&(a, b));
            }
        }
    }

    /// In order of beginning.
    pub fn finish(self) -> Vec<Contact> {
        self.all
    }
}

/// A scenario's contacts until `end`, in order of beginning. It reads the links through that far.
pub fn contacts(scenario: &Arc<Scenario>, end: Time) -> Result<Vec<Contact>, Fault> {
    let mut stream = LinkStream::without_faint_links(scenario.clone());
    let mut contacts = Contacts::new(end);
    while let due = stream.next_due()
        && due <= end
    {
        contacts.add(&stream.read(due));
    }
    stream.planner().check()?;
    Ok(contacts.finish())
}
