//! Sets a scenario up from text, with its data files in a folder of its own.

use emud_core::wire::{self, Label};
use emud_core::{AnswerRecord, Experiment, Registry};
use emud_cqp::Cqp;
use emud_scenario::Scenario;
use emud_sim::Harness;
use tempfile::TempDir;

pub(crate) const CQP: Registry<'static> = &[&Cqp];

pub(crate) struct Stage {
    pub(crate) scenario: Scenario,
    _folder: TempDir,
}

impl Stage {
    /// `QUIET` in the text stands for the setting that turns gossip off.
    pub(crate) fn new(text: &str, files: &[(&str, &str)]) -> Self {
        let (scenario, _folder) =
            crate::folder::scenario(&text.replace("QUIET", "gossip: {batch: 0}"), files);
        Self { scenario, _folder }
    }

    pub(crate) fn harness(&self) -> Harness<'_> {
        Harness::new(&self.scenario, CQP).unwrap_or_else(|fault| panic!("{fault}"))
    }

    pub(crate) fn run(&self) -> Harness<'_> {
        let mut harness = self.harness();
        harness.run();
        harness
    }
}

/// A table with the one column `n`.
pub(crate) fn numbers(all: impl IntoIterator<Item = i64>) -> String {
    all.into_iter().fold("n\n".into(), |text, n| format!("{text}{n}\n"))
}

pub(crate) fn answer<'a>(run: &'a Harness<'_>, id: &str) -> &'a AnswerRecord {
    let mut answers = run.answers.iter().filter(|answer| answer.id == id);
    let answer = answers.next().unwrap_or_else(|| panic!("`{id}` was not answered"));
    assert!(answers.next().is_none(), "`{id}` was answered twice");
    answer
}

/// An answer's first column, in the order given.
pub(crate) fn column(run: &Harness<'_>, id: &str) -> Vec<i64> {
    let first = |row: &serde_json::Map<_, _>| row.values().next().unwrap().as_i64().unwrap();
    answer(run, id).rows.iter().map(first).collect()
}

pub(crate) fn sorted(mut all: Vec<i64>) -> Vec<i64> {
    all.sort();
    all
}

pub(crate) fn metric(run: &Harness<'_>, name: &str) -> f64 {
    let value = run.score("cqp").unwrap().value(&format!("cqp.{name}"));
    value.unwrap_or_else(|| panic!("there is no `{name}`"))
}

/// The name of the CQP message in a datagram.
pub(crate) fn kind(datagram: &[u8]) -> Option<&'static str> {
    name(wire::label(datagram)?)
}

fn name(label: Label) -> Option<&'static str> {
    let Label::Message { kind, .. } = label else { return None };
    Cqp.messages().get(usize::from(kind)).copied()
}

/// How many frames of a kind were sent.
pub(crate) fn frames(run: &Harness<'_>, kind: &str) -> u64 {
    let alike = run.traffic.iter().filter(|(label, _)| name(**label) == Some(kind));
    alike.map(|(_, (frames, _))| frames).sum()
}
