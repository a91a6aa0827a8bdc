//! The difference between two lists, so that a record need not repeat what has stayed the same.

use serde::{Deserialize, Serialize};

/// The new length, and each item that differs with its place, in order.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Changes<T>(usize, Vec<(usize, T)>);

impl<T: Clone + PartialEq> Changes<T> {
    pub(crate) fn between(old: &[T], new: &[T]) -> Self {
        let differing = new.iter().enumerate().filter(|(at, item)| old.get(*at) != Some(item));
        Self(new.len(), differing.map(|(at, item)| (at, item.clone())).collect())
    }

    pub(crate) fn apply(self, list: &mut Vec<T>) {
        let Self(length, items) = self;
        list.truncate(length);
        for (at, item) in items {
            match list.get_mut(at) {
                Some(old) => *old = item,
                None => list.push(item),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_list_becomes_any_other() {
        let lists = [&[][..], &[1, 2, 3], &[1, 5], &[1, 2, 3, 4, 4]];
        for old in lists {
            for new in lists {
                let mut list = old.to_vec();
                Changes::between(old, new).apply(&mut list);
                assert_eq!(list, new);
            }
        }
        assert_eq!(Changes::between(&[1, 2, 3], &[1, 7, 3]).1, [(1, 7)]);
    }
}
