//! What a node could have answered, had every instance spread at once along every chain of contacts.

use std::sync::Arc;

use emud_world::{Contact, NodeId, Time};
use fixedbitset::FixedBitSet;

use super::census::{Census, Occasion};
use super::cores;
use super::epidemic::Epidemic;
use crate::holdings::Provided;

/// Occasions are counted this many at a time, since each keeps a set of instances until then.
const BATCH: usize = 512;

/// At one time, these come in this order. So a contact of no length still carries data.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Birth(NodeId, usize),
    Meeting(NodeId, NodeId),
    Answer(usize),
    Parting(NodeId, NodeId),
}

/// How many of the rows wanted there are on each occasion. Where they take too long to count, all
/// are taken to be there. `direct` has those that were to be had without any chain.
pub(super) fn rows(
    census: &Census<'_>,
    provided: &[Vec<Provided>],
    contacts: &[Contact],
    occasions: &[Occasion<'_>],
    direct: &[Option<usize>],
) -> Vec<usize> {
    let mut rows = Vec::from_iter(occasions.iter().map(|occasion| occasion.query.limit.min));
    let open = Vec::from_iter((0..rows.len()).filter(|place| direct[*place] != Some(rows[*place])));
    let Some(end) = open.iter().map(|place| occasions[*place].due).max() else { return rows };
    let mut steps: Vec<(Time, Step)> = Vec::new();
    for (node, all) in (0..).map(NodeId).zip(provided) {
        steps.extend(all.iter().map(|p| (p.from, Step::Birth(node, census.number(p.instance.id)))));
    }
    for &Contact { a, b, from, until } in contacts {
        steps.extend([(from, Step::Meeting(a, b)), (until, Step::Parting(a, b))]);
    }
    steps.extend(open.iter().map(|place| (occasions[*place].due, Step::Answer(*place))));
    steps.retain(|(at, _)| *at <= end);
    steps.sort_unstable();

    let mut count = |batch: Vec<(usize, Arc<FixedBitSet>)>| {
        let counts = cores::map(&batch, |(place, held)| {
            let occasion = occasions[*place];
            let wanted = occasion.query.limit.min;
            census.rows(occasion, wanted, Some(held)).unwrap_or(wanted)
        });
        for ((place, _), found) in batch.iter().zip(counts) {
            rows[*place] = found;
        }
    };
    let mut epidemic = Epidemic::new(provided.len(), census.len());
    let mut batch = Vec::new();
    for (_, step) in steps {
        match step {
            Step::Birth(node, number) => epidemic.give(node, number),
            Step::Meeting(a, b) => epidemic.link(a, b),
            Step::Answer(place) => batch.push((place, epidemic.held_by(occasions[place].node))),
            Step::Parting(a, b) => epidemic.unlink(a, b),
        }
        if batch.len() == BATCH {
            count(std::mem::take(&mut batch));
        }
    }
    count(batch);
    rows
}
