//! Sealing messages with the space's key, and the ways to send them.

use emud_core::seal::Seal;
use emud_core::wire::{MAX_PAYLOAD, deflate};
use emud_core::{Context, TransferId};
use emud_world::{NodeId, Time};

use crate::inputs::NodeConfig;
use crate::wire::Message;

pub(super) struct Transport {
    pub(super) seal: Seal,
    hops: u8,
}

impl Transport {
    pub(super) fn new(id: NodeId, config: &NodeConfig) -> Self {
        Self { seal: Seal::new(id, &config.space, &config.key), hops: config.hops }
    }

    fn sealed(&mut self, now: Time, to: Option<NodeId>, message: &Message) -> (u8, Vec<u8>) {
        let plain = postcard::to_stdvec(message).unwrap_or_default();
        let kind = plain.first().copied().unwrap_or_default();
        (kind, self.seal.close(now, to, &deflate(plain)))
    }

    /// Sends a message that may be lost.
    pub(super) fn tell(&mut self, cx: &mut Context<'_>, to: NodeId, message: &Message) {
        let (kind, bytes) = self.sealed(cx.now(), Some(to), message);
        _ = cx.unicast(to, kind, &bytes);
    }

    /// Sends one that is repeated until it arrives. `None` if it is too large.
    pub(super) fn send(
        &mut self,
        cx: &mut Context<'_>,
        to: NodeId,
        message: &Message,
    ) -> Option<TransferId> {
        let (kind, bytes) = self.sealed(cx.now(), Some(to), message);
        cx.transfer(to, kind, &bytes).ok()
    }

    /// Sends one to the neighbours.
    pub(super) fn multicast(&mut self, cx: &mut Context<'_>, message: &Message) {
        let (kind, bytes) = self.sealed(cx.now(), None, message);
        _ = cx.multicast(kind, &bytes);
    }

    /// Sends one to everyone, and says whether it was short enough.
    pub(super) fn flood(&mut self, cx: &mut Context<'_>, message: &Message) -> bool {
        let (kind, bytes) = self.sealed(cx.now(), None, message);
        bytes.len() <= MAX_PAYLOAD && cx.flood(self.hops, kind, &bytes).is_ok()
    }
}
