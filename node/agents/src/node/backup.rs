//! The backup coordinator: a write-once record of a transaction's outcome.

use emud_core::Context;
use emud_world::NodeId;

use super::Node;
use crate::agent::Serial;
use crate::tally;
use crate::wire::Message;

impl Node {
    pub(super) fn on_proposal(&mut self, cx: &mut Context<'_>, serial: Serial, commits: bool) {
        self.durably(
            cx,
            move |wrapper| wrapper.record(serial, commits),
            move |node, cx, (standing, _)| {
                // A coordinator that aborts waits for nobody.
                if commits {
                    node.tell(cx, serial.origin, Message::Outcome(serial, standing));
                }
            },
        );
    }

    /// A participant cannot reach the coordinator. A recorded commit is finished; all else aborts.
    pub(super) fn take_over(&mut self, cx: &mut Context<'_>, participant: NodeId, serial: Serial) {
        self.durably(
            cx,
            move |wrapper| wrapper.record(serial, false),
            move |node, cx, (commits, participants)| {
                cx.count(tally::TAKEOVERS, participants.is_some().into());
                let others =
                    participants.into_iter().flat_map(|all| all.into_iter().chain([serial.origin]));
                for member in std::collections::BTreeSet::from_iter(others.chain([participant])) {
                    node.tell(cx, member, Message::Outcome(serial, commits));
                }
            },
        );
    }
}
