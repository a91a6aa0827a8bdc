//! Waiting for an answer from each of several SIBs.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::{Context, TransferId};
use emud_world::{NodeId, Time};

use super::Node;
use super::operation::{Stage, Waiting};
use crate::wire::Message;

/// After this, a SIB that has not answered is asked again, directly.
pub(super) const RETRY: Duration = Duration::from_secs(1);
/// The longest wait for one that is still up.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Canvass {
    pub(super) number: u64,
    /// Each with the transfer to it that is under way.
    pub(super) awaited: BTreeMap<NodeId, Option<TransferId>>,
    pub(super) retry: Time,
    until: Time,
}

impl Canvass {
    pub(super) fn new(number: u64, awaited: impl Iterator<Item = NodeId>, now: Time) -> Self {
        let awaited = awaited.map(|id| (id, None)).collect();
        Self { number, awaited, retry: now + RETRY, until: now + PATIENCE }
    }
}

impl Node {
    /// The operation whose round has that number.
    pub(super) fn round(&mut self, number: u64) -> Option<(u64, &mut Canvass, &mut Waiting)> {
        self.operations.iter_mut().find_map(|(id, operation)| match &mut operation.stage {
            Stage::Canvassing(canvass, waiting) if canvass.number == number => {
                Some((*id, canvass, waiting))
            }
            _ => None,
        })
    }

    /// Gives up on the SIBs that are down, and asks the others again if it is time.
    pub(super) fn tend_canvass(&mut self, cx: &mut Context<'_>, id: u64) {
        let (now, up) = (cx.now(), self.membership.current().map(|view| view.up.clone()));
        let Some(operation) = self.operations.get_mut(&id) else { return };
        let Stage::Canvassing(canvass, waiting) = &mut operation.stage else { return };
        let is_due = canvass.retry <= now;
        // The master's route may name a SIB that has joined since the last heartbeat.
        let is_down = |id: &NodeId| is_due && up.as_ref().is_some_and(|up| !up.contains(id.0));
        let until = canvass.until;
        for (lost, _) in canvass.awaited.extract_if(.., |id, _| is_down(id) || until <= now) {
            operation.missed.insert(lost.0);
        }
        if is_due {
            canvass.retry = now + RETRY;
            let idle = canvass.awaited.iter().filter(|(_, transfer)| transfer.is_none());
            let (number, again) = (
                canvass.number,
                Vec::from_iter(idle.map(|(to, _)| (*to, waiting.message(canvass.number, *to)))),
            );
            again.into_iter().for_each(|(to, message)| self.ask_directly(cx, number, to, &message));
        }
        self.drive(cx, id);
    }

    pub(super) fn ask_directly(
        &mut self,
        cx: &mut Context<'_>,
        number: u64,
        to: NodeId,
        message: &Message,
    ) {
        let transfer = self.send(cx, to, message);
        let Some((id, canvass, _)) = self.round(number) else { return };
        canvass.awaited.insert(to, transfer);
        if transfer.is_none() {
            self.conclude(cx, id, Err("the request is too large to send".into()));
        }
    }

    pub(super) fn note_end_of(
        &mut self,
        cx: &mut Context<'_>,
        transfer: TransferId,
        is_whole: bool,
    ) {
        let concerned =
            self.operations.iter_mut().find_map(|(id, operation)| match &mut operation.stage {
                Stage::Canvassing(canvass, _) => {
                    let (to, under_way) =
                        canvass.awaited.iter_mut().find(|it| *it.1 == Some(transfer))?;
                    let to = *to;
                    *under_way = None;
                    if !is_whole {
                        canvass.awaited.remove(&to);
                        operation.missed.insert(to.0);
                    }
                    Some(*id)
                }
                Stage::Announcing(awaited, _) if *awaited == transfer => {
                    operation.stage = Stage::Ready;
                    Some(*id)
                }
                _ => None,
            });
        concerned.into_iter().for_each(|id| self.drive(cx, id));
    }
}
