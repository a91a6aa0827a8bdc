//! The warnings of many runs, each told once.

use serde::{Deserialize, Serialize};

/// A warning that some runs have given.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    /// Its words.
    pub text: String,
    /// How many gave it.
    pub runs: usize,
}

impl Warning {
    /// Adds one run's warnings to those of the others.
    pub(crate) fn add(all: &mut Vec<Self>, texts: &[String]) {
        for text in std::collections::BTreeSet::from_iter(texts) {
            match all.iter_mut().find(|known| known.text == *text) {
                Some(known) => known.runs += 1,
                None => all.push(Self { text: text.clone(), runs: 1 }),
            }
        }
    }

    /// In words, given the number of all runs.
    pub(crate) fn describe(&self, all: usize) -> String {
        format!("warning in {} of {all} runs: {}", self.runs, self.text)
    }
}
