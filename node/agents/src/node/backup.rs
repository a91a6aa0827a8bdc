//! The backup coordinator: a write-once record of a transaction's outcome.
//!
//! All of its state is in the wrapper's ledger.

use std::collections::BTreeSet;

use emud_core::Context;
use emud_world::NodeId;

use super::job::{Database, Step};
use super::transport::Transport;
use crate::agent::Serial;
use crate::catalog::Catalog;
use crate::tally;
use crate::wire::Message;

/// The most members that a broker asks to host a backup.
const CANDIDATES: usize = 8;

/// The best first. A sole participant is its own best backup, and a local transaction needs
/// none. Otherwise one that takes no part can outlast a participant, if there is a route to it.
pub(super) fn candidates(
    cx: &Context<'_>,
    catalog: &Catalog,
    participants: &[NodeId],
) -> Vec<NodeId> {
    let mut others = Vec::from_iter(catalog.members().map(|it| it.id).filter(|it| *it != cx.id()));
    others.retain(|it| {
        participants.contains(it) || participants.len() > 1 && cx.hops_to(*it).is_some()
    });
    others.sort_by_key(|it| (participants.contains(it), cx.hops_to(*it).unwrap_or(u8::MAX)));
    let outsiders = others.iter().filter(|it| !participants.contains(it)).count();
    others.drain(outsiders.min(2)..outsiders);
    others.truncate(CANDIDATES);
    others
}

pub(super) fn on_proposal(
    cx: &mut Context<'_>,
    database: &Database,
    serial: Serial,
    commits: bool,
) {
    database.run(cx, move |wrapper| {
        let (standing, _) = wrapper.record(serial, commits)?;
        // A coordinator that aborts waits for nobody.
        Ok(if commits {
            Step::Tell(serial.origin, Message::Outcome(serial, standing))
        } else {
            Step::Nothing
        })
    });
}

/// A participant cannot reach the coordinator. A recorded commit is finished; all else aborts.
pub(super) fn take_over(cx: &mut Context<'_>, database: &Database, asker: NodeId, serial: Serial) {
    database.run(cx, move |wrapper| {
        let (commits, participants) = wrapper.record(serial, false)?;
        Ok(Step::TakenOver(Takeover { asker, serial, commits, participants }))
    });
}

/// An outcome that has been recorded at a participant's request.
pub(super) struct Takeover {
    asker: NodeId,
    serial: Serial,
    commits: bool,
    /// If they have yet to be told.
    participants: Option<Vec<NodeId>>,
}

impl Takeover {
    pub(super) fn announce(self, cx: &mut Context<'_>, transport: &mut Transport) {
        cx.count(tally::TAKEOVERS, self.participants.is_some().into());
        let mut members = BTreeSet::from([self.asker]);
        if let Some(participants) = self.participants {
            members.extend(participants);
            members.insert(self.serial.origin);
        }
        for member in members {
            transport.tell(cx, member, Message::Outcome(self.serial, self.commits));
        }
    }
}
