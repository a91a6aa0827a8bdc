//! The receiving side of a reliable transfer.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_world::{NodeId, Time};

use super::transfer::PATIENCE;
use super::{Net, Notice};
use crate::wire::{Cargo, Fragment, Journey, MAX_PAYLOAD, MAX_TRANSFER, Message, Receipt};

/// Well past the sender's patience, so that a transfer is never forgotten while it still goes on.
const MEMORY: Duration = PATIENCE.saturating_mul(4);
const MAX_FRAGMENTS: usize = MAX_TRANSFER.div_ceil(MAX_PAYLOAD);
/// With this many fragments held, or transfers remembered, further ones go unacknowledged.
const MAX_HELD: usize = 4 * MAX_FRAGMENTS;

struct Incoming {
    count: u32,
    /// The first fragment that is missing. It equals `count` once the message has been delivered.
    next: u32,
    pieces: BTreeMap<u32, Vec<u8>>,
    frame_bytes: usize,
    heard: Time,
}

/// Transfers by their sender and number.
#[derive(Default)]
pub(super) struct Reassembly {
    transfers: BTreeMap<(NodeId, u64), Incoming>,
    held: usize,
}

impl Reassembly {
    pub(super) fn is_empty(&self) -> bool {
        self.transfers.is_empty()
    }

    pub(super) fn expire(&mut self, now: Time) {
        if self.is_empty() {
            return;
        }
        for (_, stale) in self.transfers.extract_if(.., |_, incoming| now - incoming.heard > MEMORY)
        {
            self.held -= stale.pieces.len();
        }
    }
}

impl Net {
    pub(super) fn on_fragment(
        &mut self,
        now: Time,
        journey: Journey,
        fragment: Fragment,
        piece: Message<'_>,
        frame_bytes: usize,
    ) {
        let Fragment { transfer, index, count } = fragment;
        let Reassembly { transfers, held } = &mut self.incoming;
        let key = (journey.origin, transfer);
        let known = transfers.get(&key);
        if index >= count
            || count as usize > MAX_FRAGMENTS
            || known.is_some_and(|known| known.count != count)
        {
            return self.count("malformed");
        }
        if *held >= MAX_HELD || (known.is_none() && transfers.len() >= MAX_HELD) {
            return self.count("fragments_refused");
        }
        let fresh =
            Incoming { count, next: 0, pieces: BTreeMap::new(), frame_bytes: 0, heard: now };
        let incoming = transfers.entry(key).or_insert(fresh);
        incoming.heard = now;
        if index >= incoming.next && incoming.pieces.insert(index, piece.payload.into()).is_none() {
            *held += 1;
            incoming.frame_bytes += frame_bytes;
            while incoming.pieces.contains_key(&incoming.next) {
                incoming.next += 1;
            }
            if incoming.next == count {
                *held -= incoming.pieces.len();
                let notice = Notice::Message {
                    from: journey.origin,
                    hops: journey.hops,
                    kind: piece.kind,
                    payload: std::mem::take(&mut incoming.pieces).into_values().flatten().collect(),
                    frame_bytes: incoming.frame_bytes,
                };
                self.notices.push_back((Some(piece.protocol), notice));
            }
        }
        let receipt = Receipt { protocol: piece.protocol, transfer, index, next: incoming.next };
        self.send_cargo(now, journey.origin, Cargo::Receipt(receipt));
    }
}
