//! The queries that a broker has lately worked on, with what each remembers.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::filter::Memo;
use crate::history::History;
use crate::plan::Plan;

const MAX_PLANS: usize = 256;

struct Entry {
    plan: Arc<Plan>,
    /// With its size.
    memo: (Memo, usize),
    /// Whether the neighbours have been sent its spec.
    is_told: bool,
    used: u64,
}

/// By fingerprint.
#[derive(Default)]
pub(super) struct Plans {
    entries: BTreeMap<u64, Entry>,
    uses: u64,
}

impl Plans {
    pub(super) fn get(&self, fingerprint: u64) -> Option<Arc<Plan>> {
        self.entries.get(&fingerprint).map(|entry| entry.plan.clone())
    }

    fn entry(&mut self, plan: &Arc<Plan>) -> &mut Entry {
        if self.entries.len() == MAX_PLANS && !self.entries.contains_key(&plan.fingerprint) {
            let stalest = self.entries.iter().min_by_key(|(_, entry)| entry.used).map(|it| *it.0);
            self.entries.retain(|fingerprint, _| Some(*fingerprint) != stalest);
        }
        self.uses += 1;
        let fresh =
            || Entry { plan: plan.clone(), memo: Default::default(), is_told: false, used: 0 };
        let entry = self.entries.entry(plan.fingerprint).or_insert_with(fresh);
        entry.used = self.uses;
        entry
    }

    /// Whether this is the first time that the plan is passed on.
    pub(super) fn is_news(&mut self, plan: &Arc<Plan>) -> bool {
        !std::mem::replace(&mut self.entry(plan).is_told, true)
    }

    pub(super) fn take_memo(&mut self, plan: &Arc<Plan>) -> Memo {
        std::mem::take(&mut self.entry(plan).memo).0
    }

    /// Keeps a memo if the history can spare the memory, at the cost of the stalest others.
    pub(super) fn keep_memo(&mut self, plan: &Arc<Plan>, memo: Memo, history: &mut History) {
        let bytes = memo.bytes();
        self.entry(plan).memo = (memo, bytes);
        while !history.lend(self.entries.values().map(|entry| entry.memo.1).sum()) {
            let holders = self.entries.values_mut().filter(|entry| entry.memo.1 > 0);
            // Queries that are refreshed in turn would otherwise each drive out the next one's.
            let is_recent = |entry: &Entry| self.uses - entry.used < MAX_PLANS as u64;
            let victim = holders.min_by_key(|it| (is_recent(it), std::cmp::Reverse(it.used)));
            if let Some(entry) = victim {
                entry.memo = Default::default();
            }
        }
    }

    pub(super) fn forget(&mut self) {
        for entry in self.entries.values_mut() {
            entry.memo = Default::default();
        }
    }
}
