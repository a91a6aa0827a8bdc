//! Sets a space up from text, and talks to it.

use emud_core::{AnswerRecord, HttpRequest, HttpResponse, Registry, RequestId};
use emud_scenario::Scenario;
use emud_sib::Sib;
use emud_sim::Harness;
use emud_world::{NodeId, Time};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const SIB: Registry<'static> = &[&Sib];
pub(crate) const PREFIXES: &str =
    "PREFIX : <x:> PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#> ";

pub(crate) struct Stage {
    pub(crate) scenario: Scenario,
    _folder: TempDir,
}

impl Stage {
    pub(crate) fn new(text: &str, files: &[(&str, &str)]) -> Self {
        let (scenario, _folder) = crate::folder::scenario(text, files);
        Self { scenario, _folder }
    }

    /// SIBs `s-0`, `s-1`… in a grid, each in range of those beside it. `more` goes on from there.
    pub(crate) fn grid(count: usize, settings: &str, more: &str) -> Self {
        let nodes = format!(
            "s: {{count: {count}, mobility: {{model: grid}}, protocols: {{sib: {{{settings}}}}}}}"
        );
        Self::new(&format!("duration: 1h\nnodes:\n  {nodes}\n{more}"), &[])
    }

    pub(crate) fn start(&self) -> Talk<'_> {
        let run = Harness::new(&self.scenario, SIB).unwrap_or_else(|fault| panic!("{fault}"));
        Talk { run, now: 0.0, asked: 0 }
    }

    pub(crate) fn fault(&self) -> String {
        Harness::new(&self.scenario, SIB).err().expect("it is refused").to_string()
    }
}

pub(crate) struct Talk<'a> {
    pub(crate) run: Harness<'a>,
    pub(crate) now: f64,
    asked: u64,
}

impl Talk<'_> {
    pub(crate) fn until(&mut self, seconds: f64) {
        self.now = self.now.max(seconds);
        self.run.run_until(Time::from_seconds(self.now));
    }

    /// Asks without waiting, and returns the id.
    pub(crate) fn say(&mut self, node: u32, text: &str) -> String {
        self.until(self.now);
        self.asked += 1;
        let id = format!("q{}", self.asked);
        self.run.ask(NodeId(node), "sib", &id, text);
        id
    }

    pub(crate) fn answers(&self, id: &str) -> Vec<&AnswerRecord> {
        self.run.answers.iter().filter(|answer| answer.id == id).collect()
    }

    fn wait<T>(&mut self, what: &str, found: impl Fn(&Self) -> Option<T>) -> T {
        for _ in 0..2000 {
            if let Some(found) = found(self) {
                return found;
            }
            self.until(self.now + 0.05);
        }
        panic!("no answer to {what}")
    }

    pub(crate) fn ask(&mut self, node: u32, text: &str) -> AnswerRecord {
        let id = self.say(node, text);
        self.wait(text, |talk| talk.answers(&id).first().copied().cloned())
    }

    /// With the usual prefixes.
    pub(crate) fn sparql(&mut self, node: u32, text: &str) -> AnswerRecord {
        self.ask(node, &format!("{PREFIXES}{text}"))
    }

    pub(crate) fn status(&mut self, node: u32, column: &str) -> Value {
        self.ask(node, "STATUS").rows[0][column].clone()
    }

    pub(crate) fn http(
        &mut self,
        node: u32,
        line: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> HttpResponse {
        self.until(self.now);
        self.asked += 1;
        let ((method, target), id) = (line.split_once(' ').unwrap(), RequestId(self.asked));
        let headers =
            headers.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect();
        let request = HttpRequest {
            method: method.into(),
            target: target.into(),
            headers,
            body: body.into(),
        };
        self.run.request(NodeId(node), 80, id, &request);
        self.wait(body, |talk| talk.run.responses.get(&id).cloned())
    }
}

/// An answer's rows, as a list of lists.
pub(crate) fn rows(answer: &AnswerRecord) -> Value {
    assert_eq!(answer.error, None);
    answer.rows.iter().map(|row| Value::from_iter(row.values().cloned())).collect()
}
