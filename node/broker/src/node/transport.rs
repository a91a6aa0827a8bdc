//! The ways in which a broker sends to one other.

use emud_core::wire::MAX_PAYLOAD;
use emud_core::{Context, TransferId};
use emud_world::NodeId;

use crate::wire::{Message, Sealed};

/// Sends a message that may be lost.
pub(super) fn tell(cx: &mut Context<'_>, to: NodeId, message: &Message) {
    let Sealed { kind, bytes } = message.seal(cx.id());
    if let Err(error) = cx.unicast(to, kind, &bytes) {
        cx.log(error);
    }
}

/// Sends one that is repeated until it arrives. `None` if it is too large.
pub(super) fn deliver(cx: &mut Context<'_>, to: NodeId, sealed: &Sealed) -> Option<TransferId> {
    cx.transfer(to, sealed.kind, &sealed.bytes).map_err(|error| cx.log(error)).ok()
}

/// Sends a report. A short one needs no receipt, since the parent asks again for what it lacks.
pub(super) fn send_report(cx: &mut Context<'_>, to: NodeId, sealed: &Sealed) -> Option<TransferId> {
    if !fits_a_datagram(sealed) {
        return deliver(cx, to, sealed);
    }
    _ = cx.unicast(to, sealed.kind, &sealed.bytes);
    None
}

pub(super) fn fits_a_datagram(sealed: &Sealed) -> bool {
    sealed.bytes.len() <= MAX_PAYLOAD
}
