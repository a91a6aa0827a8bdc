//! A Bloom filter of instance ids, whose bits are part of the wire format.

use serde::{Deserialize, Serialize};

use crate::holdings::InstanceId;

/// With a byte for each id, this many probes mistake about one id in forty.
const PROBES: u64 = 5;

/// The salt differs from request to request, so that no id is mistaken for a held one for long.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Summary {
    salt: u8,
    bits: Vec<u8>,
}

impl Summary {
    pub(super) fn of(ids: &[InstanceId], salt: u8) -> Self {
        let mut summary = Self { salt, bits: vec![0; ids.len() + usize::from(!ids.is_empty())] };
        for id in ids {
            for (byte, bit) in summary.probes(*id) {
                summary.bits[byte] |= bit;
            }
        }
        summary
    }

    pub(super) fn may_hold(&self, id: InstanceId) -> bool {
        !self.bits.is_empty() && self.probes(id).all(|(byte, bit)| self.bits[byte] & bit != 0)
    }

    fn probes(&self, id: InstanceId) -> impl Iterator<Item = (usize, u8)> + use<> {
        let key = u64::from(self.salt) << 48 | u64::from(id.class) << 32 | u64::from(id.serial);
        let bits = self.bits.len() as u64 * 8;
        (0..PROBES).map(move |probe| {
            let place = emud_world::Seed(key).numbered(probe).0 % bits;
            ((place / 8) as usize, 1 << (place % 8))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_every_id_given_and_mistakes_few_others_and_those_not_twice() {
        let id = |serial| InstanceId { class: 3, serial };
        let held = Vec::from_iter((0..200).map(id));
        let [first, second] = [1, 2].map(|salt| Summary::of(&held, salt));
        assert!(held.iter().all(|id| first.may_hold(*id)));
        let mistaken = Vec::from_iter((200..10_200).map(id).filter(|id| first.may_hold(*id)));
        assert!(mistaken.len() < 400, "{}", mistaken.len());
        assert!(mistaken.iter().filter(|id| second.may_hold(**id)).count() < 30);
        assert!(!Summary::of(&[], 1).may_hold(id(0)));
    }
}
