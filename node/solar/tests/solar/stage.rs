//! Sets Planets up from text, and talks to them.

use std::fmt::Write;

use emud_core::{AnswerRecord, Registry};
use emud_scenario::{Action, Scenario};
use emud_sim::Harness;
use emud_solar::Solar;
use emud_world::{NodeId, Time};
use serde_json::Value;
use tempfile::TempDir;

const SOLAR: Registry<'static> = &[&Solar];

pub(crate) struct Stage {
    scenario: Scenario,
    _folder: TempDir,
}

impl Stage {
    /// Nodes `n0`, `n1`… with these settings, in a row and so many metres apart. Their range is
    /// 125 m, and the first is the Star.
    pub(crate) fn row(spacing: usize, nodes: &[&str], more: &str, files: &[(&str, &str)]) -> Self {
        let mut text = String::from("duration: 5m\nnodes:\n");
        for (n, settings) in nodes.iter().enumerate() {
            _ = writeln!(
                text,
                "  n{n}: {{at: [{}, 0], protocols: {{solar: {{{settings}}}}}}}",
                n * spacing
            );
        }
        let (scenario, _folder) = crate::folder::scenario(&(text + more), files);
        Self { scenario, _folder }
    }

    /// All in range of each other.
    pub(crate) fn of(nodes: &[&str]) -> Self {
        Self::row(1, nodes, "", &[])
    }

    pub(crate) fn start(&self) -> Talk<'_> {
        let run = Harness::new(&self.scenario, SOLAR).unwrap_or_else(|fault| panic!("{fault}"));
        Talk { run, now: 0.0, asked: 0 }
    }

    pub(crate) fn fault(&self) -> String {
        Harness::new(&self.scenario, SOLAR).err().expect("it is refused").to_string()
    }
}

pub(crate) struct Talk<'a> {
    pub(crate) run: Harness<'a>,
    pub(crate) now: f64,
    asked: u64,
}

impl Talk<'_> {
    pub(crate) fn wait(&mut self, seconds: f64) {
        self.now += seconds;
        self.run.run_until(Time::from_seconds(self.now));
    }

    /// Asks without waiting, and returns the id.
    pub(crate) fn say(&mut self, node: u32, text: &str) -> String {
        self.wait(0.0);
        self.asked += 1;
        let id = format!("q{}", self.asked);
        self.run.ask(NodeId(node), "solar", &id, text);
        id
    }

    pub(crate) fn notices(&self, id: &str) -> Vec<&AnswerRecord> {
        self.run.answers.iter().filter(|answer| answer.id == id).collect()
    }

    /// Waits for the first answer.
    pub(crate) fn ask(&mut self, node: u32, text: &str) -> AnswerRecord {
        let (id, end) = (self.say(node, text), self.now + 60.0);
        while self.notices(&id).is_empty() {
            assert!(self.now < end, "no answer to {text}: {:?}", self.run.log);
            self.wait(0.02);
        }
        self.notices(&id)[0].clone()
    }

    /// Returns the id, once it is in place.
    #[track_caller]
    pub(crate) fn subscribe(&mut self, node: u32, tree: &str) -> String {
        let answer = self.ask(node, tree);
        assert_eq!(answer.error, None, "{tree}");
        answer.id
    }

    /// Each event is in YAML, and gets time to go round.
    pub(crate) fn publish(&mut self, node: u32, name: &str, events: &[&str]) {
        for event in events {
            self.subscribe(node, &format!("PUBLISH {name} {{{event}}}"));
            self.wait(0.3);
        }
    }

    /// The rows of a subscription's notices of one kind, each as a list of its values.
    pub(crate) fn rows(&self, id: &str, kind: &str) -> Value {
        let own = self.notices(id).into_iter().filter(|it| it.details["kind"] == kind);
        own.flat_map(|it| &it.rows).map(|row| Value::from_iter(row.values().cloned())).collect()
    }

    /// The kinds of its notices, without repeats in a row.
    pub(crate) fn story(&self, id: &str) -> String {
        let mut kinds =
            Vec::from_iter(self.notices(id).iter().map(|it| it.details["kind"].as_str().unwrap()));
        kinds.dedup();
        kinds.join(" ")
    }

    /// The gaps that a subscription was told of, and what the nodes have logged.
    pub(crate) fn troubles(&self, id: &str) -> String {
        let gaps = self
            .notices(id)
            .into_iter()
            .filter_map(|it| Some((it.answered, it.details.get("gap")?)));
        format!("{:?} {:?}", Vec::from_iter(gaps), self.run.log)
    }

    /// The Star's picture, such as `filter@n1`, sorted.
    pub(crate) fn graph(&mut self) -> Vec<String> {
        let rows = self.ask(0, "OPERATORS").rows;
        let mut all = Vec::from_iter(
            rows.iter()
                .map(|row| ["operator", "planet"].map(|it| row[it].as_str().unwrap()).join("@")),
        );
        all.sort();
        all
    }

    pub(crate) fn act(&mut self, after: f64, action: Action) {
        self.run.act(Time::from_seconds(self.now + after), action);
    }

    pub(crate) fn outage(&mut self, node: u32, after: f64, length: f64) {
        self.act(after, Action::Kill(NodeId(node)));
        self.act(after + length, Action::Start(NodeId(node)));
    }

    pub(crate) fn cut(
        &mut self,
        node: u32,
        others: impl IntoIterator<Item = u32>,
        after: f64,
        length: f64,
    ) {
        for other in others.into_iter().filter(|other| *other != node) {
            self.act(after, Action::Cut(NodeId(node), NodeId(other), None));
            self.act(after + length, Action::Restore(NodeId(node), NodeId(other), None));
        }
    }

    pub(crate) fn total(&self, counter: &str) -> u64 {
        self.run.total("solar", counter)
    }
}

/// The first value of each row, as a number.
pub(crate) fn numbers(rows: &Value) -> Vec<i64> {
    rows.as_array().unwrap().iter().map(|row| row[0].as_i64().unwrap()).collect()
}
