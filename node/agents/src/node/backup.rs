//! The backup coordinator: a write-once record of a transaction's outcome.
//!
//! All of its state is in the wrapper's ledger.

use std::collections::BTreeSet;

use emud_core::Context;
use emud_world::NodeId;

use super::job::{Database, Step};
use super::transport::Transport;
use crate::agent::Serial;
use crate::tally;
use crate::wire::Message;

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
