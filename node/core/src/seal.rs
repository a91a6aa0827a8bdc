//! Authentication. The key never crosses the air, and messages are not encrypted.
//!
//! A sealed message is the group's mark, whether it is for all, a stamp, the message, and 16 bytes
//! of HMAC-SHA-256 over those, the sender and the receiver. The stamp is the sender's time, raised
//! until it is unique. A receiver takes each stamp once, and none from before its own start.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use emud_world::{NodeId, Time};
use hmac::{Hmac, KeyInit, Mac};
use serde::Serialize;
use sha2::{Digest, Sha256};

/// A message that is older than this is refused, so stamps need be remembered no longer.
const SHELF_LIFE: Duration = Duration::from_secs(120);

/// A truncated HMAC.
pub type Proof = [u8; 16];

/// One node's means of closing and opening its group's messages.
pub struct Seal {
    id: NodeId,
    mark: [u8; 4],
    keyed: Hmac<Sha256>,
    stamp: u64,
    started: Time,
    seen: BTreeMap<NodeId, BTreeSet<u64>>,
}

/// What a message turned out to be.
pub enum Opened<'a> {
    /// With when it was sealed.
    Authentic(&'a [u8], Time),
    /// Of this group's name, but not of its key.
    Forged(&'a [u8]),
    /// Seen before, or too old.
    Replayed,
    /// Of another name.
    OtherGroup,
    /// No sealed message at all.
    Malformed,
}

impl Seal {
    /// For a node of the group with this name and key.
    pub fn new(id: NodeId, group: &str, key: &str) -> Self {
        let digest = Sha256::digest(group);
        let secret = Sha256::new().chain_update(digest).chain_update(key).finalize();
        let mut block = [0; 64];
        block[..32].copy_from_slice(&secret);
        let mark = [digest[0], digest[1], digest[2], digest[3]];
        Self {
            id,
            mark,
            keyed: Hmac::new(&block.into()),
            stamp: 0,
            started: Time::ZERO,
            seen: BTreeMap::new(),
        }
    }

    /// Refuses from now on whatever was sealed before now.
    pub fn start(&mut self, now: Time) {
        self.started = now;
    }

    /// A short hash of the group's name.
    pub fn mark(&self) -> [u8; 4] {
        self.mark
    }

    fn mac(&self, purpose: &impl Serialize, bytes: &[u8]) -> Hmac<Sha256> {
        self.keyed
            .clone()
            .chain_update(postcard::to_stdvec(purpose).unwrap_or_default())
            .chain_update(bytes)
    }

    /// What only a holder of the key can work out of `challenge`.
    pub fn prove(&self, challenge: &impl Serialize) -> Proof {
        truncated(self.mac(&("proof", challenge), &[]))
    }

    /// Whether a holder of the key made `proof` of `challenge`.
    pub fn is_proof(&self, proof: &Proof, challenge: &impl Serialize) -> bool {
        self.mac(&("proof", challenge), &[]).verify_truncated_left(proof).is_ok()
    }

    /// Seals a message for one node, or for all.
    pub fn close(&mut self, now: Time, to: Option<NodeId>, message: &[u8]) -> Vec<u8> {
        self.stamp = (self.stamp + 1).max(now.nanos() / 1000);
        let mut sealed =
            postcard::to_stdvec(&(self.mark, to.is_none(), self.stamp)).unwrap_or_default();
        sealed.extend(message);
        sealed.extend(truncated(self.mac(&("message", self.id, to), &sealed)));
        sealed
    }

    /// Checks a sealed message.
    pub fn open<'a>(&mut self, now: Time, from: NodeId, sealed: &'a [u8]) -> Opened<'a> {
        let Some((signed, proof)) = sealed.split_last_chunk::<16>() else {
            return Opened::Malformed;
        };
        let Ok(((mark, is_for_all, stamp), message)) =
            postcard::take_from_bytes::<([u8; 4], bool, u64)>(signed)
        else {
            return Opened::Malformed;
        };
        let to = (!is_for_all).then_some(self.id);
        if mark != self.mark {
            return Opened::OtherGroup;
        } else if self.mac(&("message", from, to), signed).verify_truncated_left(proof).is_err() {
            return Opened::Forged(message);
        }
        let (oldest, seen) = (
            (now - SHELF_LIFE).max(self.started).nanos() / 1000,
            self.seen.entry(from).or_default(),
        );
        while seen.first().is_some_and(|first| *first < oldest) {
            seen.pop_first();
        }
        match stamp >= oldest && seen.insert(stamp) {
            true => Opened::Authentic(message, Time::from_nanos(stamp.saturating_mul(1000))),
            false => Opened::Replayed,
        }
    }
}

fn truncated(mac: Hmac<Sha256>) -> Proof {
    let whole = mac.finalize().into_bytes();
    std::array::from_fn(|at| whole[at])
}
