//! Getting other SIBs' requests to those that have to see them, and answering them.

use std::collections::BTreeMap;

use emud_core::{Context, Ranges, TransferId, fingerprint};
use emud_world::NodeId;

use super::job::AfterWrite;
use super::local::{Local, nodes, ranges};
use super::transport::Transport;
use crate::store::{Change, Found, Tags, Want};
use crate::tally;
use crate::wire::{Message, Request};

/// Passes a request to its fingers: the first, second, fourth, eighth… of the targets that
/// follow it on the ring of ids. Each takes on those up to the next finger, so that each target
/// gets the request once, and nobody sends more than a logarithm's worth.
pub(super) fn pass_on(
    cx: &mut Context<'_>,
    transport: &mut Transport,
    request: &Request,
    targets: &Ranges,
) {
    let mut ring: Vec<NodeId> = nodes(targets).collect();
    ring.sort_by_key(|id| id.0.wrapping_sub(cx.id().0));
    let mut rest = &ring[..];
    let mut share = 1;
    while let Some((finger, after)) = rest.split_first() {
        let further;
        (further, rest) = after.split_at((share - 1).min(after.len()));
        let message = Message::Forward(request.clone(), ranges(further.iter().copied()));
        transport.send(cx, *finger, &message);
        share *= 2;
    }
}

/// Answers requests from the SIB's store.
#[derive(Default)]
pub(super) struct Responder {
    /// The requests whose results are on their way.
    deliveries: BTreeMap<TransferId, (NodeId, u64)>,
}

impl Responder {
    /// Returns the removals to apply before the request is served, if it is to be.
    pub(super) fn on_forward(
        &self,
        cx: &mut Context<'_>,
        local: &mut Local,
        request: Request,
        further: &Ranges,
    ) -> Option<(Change, AfterWrite)> {
        pass_on(cx, &mut local.transport, &request, further);
        let Request { origin, number, wants, cancelled } = request;
        if self.deliveries.values().any(|it| *it == (origin, number)) {
            return None;
        }
        // A SIB that has missed a removal must not answer with what was removed.
        let own = local.replica.store().cancelled();
        let cancelled = match cancelled {
            Ok(hash) if hash == fingerprint(own) as u32 || origin == cx.id() => Tags::default(),
            Ok(_) => {
                local.transport.send(cx, origin, &Message::Differs(number, own.clone()));
                return None;
            }
            Err(tags) => tags,
        };
        Some((Change { facts: Vec::new(), cancelled }, AfterWrite::Serve { origin, number, wants }))
    }

    pub(super) fn serve(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        origin: NodeId,
        number: u64,
        wants: &[Want],
    ) {
        let found: Vec<Found> = wants.iter().map(|want| local.replica.store().find(want)).collect();
        let quads: usize = found.iter().map(|it| it.quads.len()).sum();
        local.gauges.contribution.note(f64::from(u8::from(quads > 0)));
        cx.count(tally::SERVED, 1);
        cx.count(tally::SHIPPED, if origin == cx.id() { 0 } else { quads as u64 });
        let mut deliver =
            |found| local.transport.send(cx, origin, &Message::Deliver(number, found));
        let too_many = "one SIB has more quads for this query than can be sent";
        if let Some(transfer) = deliver(Ok(found)).or_else(|| deliver(Err(too_many.into()))) {
            self.deliveries.insert(transfer, (origin, number));
        }
    }

    pub(super) fn on_transfer_end(&mut self, transfer: TransferId) {
        self.deliveries.remove(&transfer);
    }
}
