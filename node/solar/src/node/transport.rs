//! Packets as they cross the air: deflated, and sealed if the node has a key.

use std::collections::BTreeSet;

use emud_core::seal::{Opened, Seal};
use emud_core::wire::{MAX_TRANSFER, deflate, inflate};
use emud_core::{Context, Received};
use emud_world::{NodeId, Time};

use crate::inputs::System;
use crate::tally;
use crate::wire::Packet;

/// This leaves room for a seal.
pub(super) const MAX_PACKET: usize = MAX_TRANSFER - 64;

pub(super) struct Transport {
    seal: Option<Seal>,
    /// Those whose packets it has refused.
    strangers: BTreeSet<NodeId>,
}

pub(super) fn encode(packet: &Packet) -> Vec<u8> {
    deflate(postcard::to_stdvec(packet).unwrap_or_default())
}

impl Transport {
    pub(super) fn new(id: NodeId, key: Option<&str>) -> Self {
        Self { seal: key.map(|key| Seal::new(id, "solar", key)), strangers: BTreeSet::new() }
    }

    /// Refuses from now on what was sealed before `time`.
    pub(super) fn start(&mut self, time: Time) {
        if let Some(seal) = &mut self.seal {
            seal.start(time);
        }
    }

    /// A seal does not last, so an encoded packet gets a new one whenever it is sent.
    pub(super) fn close(&mut self, now: Time, to: Option<NodeId>, encoded: &[u8]) -> Vec<u8> {
        match &mut self.seal {
            Some(seal) => seal.close(now, to, encoded),
            None => encoded.into(),
        }
    }

    pub(super) fn flood(&mut self, cx: &mut Context<'_>, system: &System, packet: &Packet) {
        _ = cx.flood(system.hops, 0, &self.close(cx.now(), None, &encode(packet)));
    }

    pub(super) fn open(
        &mut self,
        cx: &mut Context<'_>,
        system: &System,
        Received { from, payload, .. }: Received<'_>,
    ) -> Option<Packet> {
        let bytes = match self.seal.as_mut().map(|seal| seal.open(cx.now(), from, payload)) {
            None => payload,
            Some(Opened::Authentic(bytes, _)) => bytes,
            Some(Opened::Replayed) => return None,
            Some(Opened::Forged(_) | Opened::OtherGroup | Opened::Malformed) => {
                cx.count(tally::UNAUTHENTIC, 1);
                if self.strangers.insert(from) {
                    cx.log(format!(
                        "refused {}, which does not have this node's key",
                        system.name(from)
                    ));
                }
                return None;
            }
        };
        let packet = inflate(bytes).and_then(|bytes| postcard::from_bytes(&bytes).ok());
        let packet = packet.filter(|_| system.members.contains_key(&from));
        if packet.is_none() {
            cx.count(tally::MALFORMED, 1);
        }
        packet
    }
}
