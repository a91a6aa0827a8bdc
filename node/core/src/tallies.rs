//! A node's counters while it runs.

use crate::Counters;

/// Counting is done several times for each message, so a name is looked up by its address. One
/// that has two addresses gets two counts, which are added at the end.
#[derive(Default)]
pub(crate) struct Tallies(Vec<(&'static str, u64)>, Counters);

impl Tallies {
    #[inline]
    pub(crate) fn add(&mut self, name: &'static str, amount: u64) {
        match self.0.iter_mut().find(|(known, _)| std::ptr::eq(*known, name)) {
            Some((_, total)) => *total = total.saturating_add(amount),
            None => self.0.push((name, amount)),
        }
    }

    pub(crate) fn mark(&mut self, name: String) {
        *self.1.entry(name).or_default() += 1;
    }

    /// What has been counted since the last call.
    pub(crate) fn take(&mut self) -> Counters {
        let mut counters = std::mem::take(&mut self.1);
        for (name, count) in self.0.drain(..) {
            let total = counters.entry(name.into()).or_default();
            *total = total.saturating_add(count);
        }
        counters
    }
}

/// Declares a constant for each counter's name, and a list of them all.
#[macro_export]
macro_rules! counters {
    ($list:ident: $($name:ident = $text:literal),+ $(,)?) => {
        $(pub(crate) const $name: &str = $text;)+
        pub(crate) const $list: &[&str] = &[$($name),+];
    };
}
