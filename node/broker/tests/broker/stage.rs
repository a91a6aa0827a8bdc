//! Sets a scenario up from text, with its data files in a folder of its own.

use emud_broker::Broker;
use emud_core::wire::{self, Label};
use emud_core::{AnswerRecord, Experiment, Registry};
use emud_scenario::Scenario;
use emud_sim::Harness;
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const BROKER: Registry<'static> = &[&Broker];

pub(crate) struct Stage {
    pub(crate) scenario: Scenario,
    _folder: TempDir,
}

/// An entry of `events`.
pub(crate) fn ask(at: f64, node: &str, id: &str, text: &str) -> String {
    format!("  - {{at: {at}s, node: {node}, id: {id}, ask: {{broker: {}}}}}\n", Value::from(text))
}

/// A stream with a row for each number: `time` is its place in seconds from 1, and `n` itself.
pub(crate) fn numbers(all: impl IntoIterator<Item = i64>) -> String {
    (1..).zip(all).fold("time,n\n".into(), |text, (time, n)| format!("{text}{time},{n}\n"))
}

impl Stage {
    pub(crate) fn new(text: &str, files: &[(&str, &str)]) -> Self {
        let (scenario, _folder) = crate::folder::scenario(text, files);
        Self { scenario, _folder }
    }

    /// One broker `a` with these settings, whose stream `s` is `rows`.
    pub(crate) fn lone(seconds: u32, settings: &str, rows: &str, events: &[String]) -> Self {
        let text = format!(
            "duration: {seconds}s\nnodes:\n  a: {{at: [0, 0], protocols: {{broker: {{streams: {{s: s.csv}}, {settings}}}}}}}\nevents: \n{}",
            events.concat()
        );
        Self::new(
            &text.replace("events: \n", if events.is_empty() { "" } else { "events:\n" }),
            &[("s.csv", rows)],
        )
    }

    pub(crate) fn harness(&self) -> Harness<'_> {
        Harness::new(&self.scenario, BROKER).unwrap_or_else(|fault| panic!("{fault}"))
    }

    pub(crate) fn run(&self) -> Harness<'_> {
        let mut harness = self.harness();
        harness.run();
        harness
    }

    pub(crate) fn fault(&self) -> String {
        Harness::new(&self.scenario, BROKER).err().expect("it is refused").to_string()
    }
}

pub(crate) fn answers<'a>(run: &'a Harness<'_>, id: &str) -> Vec<&'a AnswerRecord> {
    run.answers.iter().filter(|answer| answer.id == id).collect()
}

pub(crate) fn answer<'a>(run: &'a Harness<'_>, id: &str) -> &'a AnswerRecord {
    let all = answers(run, id);
    assert_eq!(all.len(), 1, "the answers to `{id}`");
    all[0]
}

/// An answer's rows, as a list of lists.
pub(crate) fn rows(answer: &AnswerRecord) -> Value {
    answer.rows.iter().map(|row| Value::from_iter(row.values().cloned())).collect()
}

/// One of an answer's counts, such as `brokers`.
pub(crate) fn detail(answer: &AnswerRecord, name: &str) -> u64 {
    answer.details.get(name).map_or(0, |count| count.as_u64().unwrap())
}

pub(crate) fn metric(run: &Harness<'_>, name: &str) -> f64 {
    let value = run.score("broker").unwrap().value(&format!("broker.{name}"));
    value.unwrap_or_else(|| panic!("there is no `{name}`"))
}

fn name(label: Label) -> Option<&'static str> {
    let Label::Message { kind, .. } = label else { return None };
    Broker.messages().get(usize::from(kind)).copied()
}

/// The name of the brokers' message in a datagram.
pub(crate) fn kind(datagram: &[u8]) -> Option<&'static str> {
    name(wire::label(datagram)?)
}

/// The frames and the bytes of a kind of message.
pub(crate) fn traffic(run: &Harness<'_>, kind: &str) -> (u64, u64) {
    let alike = run.traffic.iter().filter(|(label, _)| name(**label) == Some(kind));
    alike.fold((0, 0), |sum, (_, more)| (sum.0 + more.0, sum.1 + more.1))
}
