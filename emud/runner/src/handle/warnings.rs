//! The latest warnings of a run, for those who watch it.

use std::collections::VecDeque;
use std::sync::Mutex;

use emud_world::Time;

use crate::lock;

const MOST: usize = 20;

#[derive(Default)]
pub(super) struct Warnings(Mutex<VecDeque<(Time, String)>>);

impl Warnings {
    pub(super) fn add(&self, at: Time, text: &str) {
        let mut warnings = lock(&self.0);
        if warnings.len() == MOST {
            warnings.pop_front();
        }
        warnings.push_back((at, text.into()));
    }

    pub(super) fn latest(&self) -> Vec<(Time, String)> {
        lock(&self.0).iter().cloned().collect()
    }
}
