//! Sets a community up from text, and talks to it.

use std::fmt::Write;
use std::path::PathBuf;

use emud_agents::Agents;
use emud_core::{AnswerRecord, AnswerStatus, Registry};
use emud_scenario::{Action, Scenario};
use emud_sim::Harness;
use emud_world::{NodeId, Time};
use tempfile::TempDir;

const AGENTS: Registry<'static> = &[&Agents];

pub(crate) const FILES: &[(&str, &str)] = &[
    (
        "clinic.sql",
        "CREATE TABLE patient (id INTEGER PRIMARY KEY, name TEXT NOT NULL, weight DECIMAL(4,1), secret TEXT);
        INSERT INTO patient VALUES (1, 'Zoë', 61.5, 'x'), (2, 'O''Neil & <son>', NULL, 'y'), (3, 'Ada', 70, 'z');
        CREATE TABLE staff (name TEXT); INSERT INTO staff VALUES ('Kim');",
    ),
    (
        "lab.sql",
        "CREATE TABLE test (id INTEGER PRIMARY KEY, patient INTEGER, glucose INTEGER CHECK (glucose > 0));
        INSERT INTO test VALUES (1, 1, 190), (2, 2, 100), (3, 3, 200), (4, 1, NULL);",
    ),
    ("stock.csv", "drug,packs,price\ninsulin,12,11.50\nsalts,90,0.40\n"),
    ("guide.xml", "<guide><condition name='glucose'><drug>insulin</drug></condition></guide>"),
];

/// The members 0 to 3 hold the four files, and 4 is a client.
pub(crate) const CAMP: [&str; 5] = [
    "sources: {clinic: clinic.sql}",
    "sources: {lab: lab.sql}",
    "sources: {stock: stock.csv}",
    "sources: {guide: guide.xml}",
    "",
];

pub(crate) const ALERTS: &str = r#"for $p in doc("clinic")/patient/row, $t in doc("lab")/test/row
    where $p/id = $t/patient and $t/glucose > 180 order by $p/name return <alert>{ $p/name, $t/glucose }</alert>"#;
pub(crate) const ALERTED: [&str; 2] = [
    "<alert><name>Ada</name><glucose>200</glucose></alert>",
    "<alert><name>Zoë</name><glucose>190</glucose></alert>",
];

/// What a variable names, or nothing if the test cannot run here.
pub(crate) fn given(variable: &str) -> Option<PathBuf> {
    let path = std::env::var_os(variable).map(PathBuf::from);
    if path.is_none() {
        assert!(std::env::var_os("CI").is_none(), "{variable} is not set");
        eprintln!("SKIPPED: {variable} is not set");
    }
    path
}

pub(crate) struct Stage {
    pub(crate) scenario: Scenario,
    pub(crate) folder: TempDir,
}

impl Stage {
    /// Members `m0`, `m1`… with these settings, in a row and so many metres apart. Their range is 125 m.
    pub(crate) fn row(
        spacing: usize,
        members: &[&str],
        more: &str,
        files: &[(&str, &str)],
    ) -> Self {
        let mut text = String::from("duration: 1h\nnodes:\n");
        for (n, settings) in members.iter().enumerate() {
            _ = writeln!(
                text,
                "  m{n}: {{at: [{}, 0], protocols: {{agents: {{{settings}}}}}}}",
                n * spacing
            );
        }
        let (scenario, folder) = crate::folder::scenario(&(text + more), &[FILES, files].concat());
        Self { scenario, folder }
    }

    /// All in range of each other.
    pub(crate) fn of(members: &[&str]) -> Self {
        Self::row(1, members, "", &[])
    }

    pub(crate) fn start(&self) -> Talk<'_> {
        let run = Harness::new(&self.scenario, AGENTS).unwrap_or_else(|fault| panic!("{fault}"));
        Talk { run, now: 0.0, asked: 0, members: self.scenario.nodes.len() as u32 }
    }

    pub(crate) fn fault(&self) -> String {
        Harness::new(&self.scenario, AGENTS).err().expect("it is refused").to_string()
    }
}

pub(crate) struct Talk<'a> {
    pub(crate) run: Harness<'a>,
    pub(crate) now: f64,
    asked: u64,
    members: u32,
}

impl Talk<'_> {
    pub(crate) fn wait(&mut self, seconds: f64) {
        self.now += seconds;
        self.run.run_until(Time::from_seconds(self.now));
    }

    /// Runs in small steps until something holds.
    pub(crate) fn until(&mut self, step: f64, holds: impl Fn(&Self) -> bool) {
        let end = self.now + 200.0;
        while !holds(self) {
            assert!(self.now < end, "it never came to that: {:?}", self.run.log);
            self.wait(step);
        }
    }

    /// Asks without waiting, and returns the id.
    pub(crate) fn say(&mut self, node: u32, text: &str) -> String {
        self.wait(0.0);
        self.asked += 1;
        let id = format!("q{}", self.asked);
        self.run.ask(NodeId(node), "agents", &id, text);
        id
    }

    pub(crate) fn answered(&self, id: &str) -> Option<&AnswerRecord> {
        let mut all = self.run.answers.iter().filter(|answer| answer.id == id);
        all.next().inspect(|_| assert!(all.next().is_none(), "{id} has two answers"))
    }

    pub(crate) fn hear(&mut self, id: &str) -> AnswerRecord {
        self.until(0.02, |talk| talk.answered(id).is_some());
        self.answered(id).unwrap().clone()
    }

    pub(crate) fn ask(&mut self, node: u32, text: &str) -> AnswerRecord {
        let id = self.say(node, text);
        self.hear(&id)
    }

    /// The items of an answer that is complete.
    #[track_caller]
    pub(crate) fn get(&mut self, node: u32, text: &str) -> Vec<String> {
        let answer = self.ask(node, text);
        assert_eq!(answer.status, AnswerStatus::Complete, "{text}: {answer:?}");
        items(&answer)
    }

    /// Asks what must fail with these words.
    #[track_caller]
    pub(crate) fn refuses(&mut self, node: u32, text: &str, words: &str) {
        let answer = self.ask(node, text);
        assert!(
            answer.status == AnswerStatus::Failed && answer.error.as_ref().unwrap().contains(words),
            "{text}: {answer:?}"
        );
    }

    /// The `changes` of an update that is committed.
    #[track_caller]
    pub(crate) fn changes(&mut self, node: u32, text: &str) -> u64 {
        let answer = self.ask(node, text);
        assert_eq!(answer.status, AnswerStatus::Complete, "{text}: {answer:?}");
        answer.details["changes"].as_u64().unwrap()
    }

    pub(crate) fn act(&mut self, after: f64, action: Action) {
        self.run.act(Time::from_seconds(self.now + after), action);
    }

    pub(crate) fn outage(&mut self, node: u32, after: f64, length: f64) {
        self.act(after, Action::Kill(NodeId(node)));
        self.act(after + length, Action::Start(NodeId(node)));
    }

    /// Cuts the members whose bits are set off from the others.
    pub(crate) fn partition(&mut self, side: u32, after: f64, length: f64) {
        for (a, b) in (0..self.members)
            .flat_map(|a| (0..a).map(move |b| (a, b)))
            .filter(|(a, b)| (side >> a ^ side >> b) & 1 == 1)
        {
            self.act(after, Action::Cut(NodeId(a), NodeId(b), None));
            self.act(after + length, Action::Restore(NodeId(a), NodeId(b), None));
        }
    }

    pub(crate) fn total(&self, counter: &str) -> u64 {
        self.run.total("agents", counter)
    }

    /// How many transactions a member's ledger says this of.
    pub(crate) fn marks(&self, node: usize, word: &str) -> usize {
        let names = self.run.counters("agents").get(node).into_iter().flat_map(|own| own.keys());
        names
            .filter(|name| name.starts_with("transaction/") && name.ends_with(&format!("/{word}")))
            .count()
    }

    pub(crate) fn metric(&self, name: &str) -> f64 {
        self.run
            .score("agents")
            .unwrap()
            .metrics
            .iter()
            .find(|it| it.name == format!("agents.{name}"))
            .unwrap()
            .value
    }
}

pub(crate) fn items(answer: &AnswerRecord) -> Vec<String> {
    answer.rows.iter().map(|row| row["item"].as_str().unwrap().into()).collect()
}
