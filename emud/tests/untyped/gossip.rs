//! A protocol of one's own: each node tells its neighbours the rumours that it knows.
//!
//!     cargo run --example gossip -- up emud/examples/gossip.yaml

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::Duration;

use emud_core::{
    Answer, AnswerStatus, Better, Context, Experiment, Metric, Outcome, Preparation, Protocol,
    Received, Score, Unit, Unreadable,
};
use emud_scenario::{Action, Scenario};
use emud_world::{Contact, Fault, Period, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

const NAME: &str = "gossip";
/// The place of each message in [`Experiment::messages`].
const RUMOUR: u8 = 0;
const LONGEST_RUMOUR: usize = 1000;

fn main() -> ExitCode {
    emud::with_protocols(&[&Gossip])
}

/// What a scenario can write under `protocols: {gossip: …}`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// How often a node tells its rumours. 1s by default.
    every: Option<Period>,
}

/// The face with the whole view, which runs in the controller.
struct Gossip;

impl Experiment for Gossip {
    fn name(&self) -> &'static str {
        NAME
    }

    fn number(&self) -> u8 {
        128
    }

    fn messages(&self) -> &'static [&'static str] {
        &["rumour"]
    }

    fn metrics(&self) -> Vec<String> {
        vec!["gossip.coverage".into()]
    }

    fn schemas(&self, generator: &mut SchemaGenerator) -> [Schema; 2] {
        [generator.subschema_for::<Settings>(), false.into()]
    }

    fn prepare(&self, scenario: &Scenario, _: &[Contact]) -> Result<Preparation, Fault> {
        let mut preparation = Preparation::default();
        for (group, written) in scenario.groups_running(NAME) {
            let Settings { every } = written.decode()?;
            let every = every.map_or(Duration::from_secs(1), |period| period.0);
            if every < Duration::from_millis(1) {
                return Err(written.fault("`every` is at least 1ms"));
            }
            for &node in &group.members {
                preparation.give(node, &every)?;
            }
        }
        let mut rumours = BTreeSet::new();
        for event in &scenario.events {
            match &event.action {
                Action::Ask { protocol, text, .. } if protocol == NAME => {
                    if text.len() > LONGEST_RUMOUR {
                        return Err(
                            text.fault(format!("a rumour has at most {LONGEST_RUMOUR} bytes"))
                        );
                    }
                    rumours.insert(&text.value);
                }
                _ => {}
            }
        }
        let due = rumours.len() * preparation.inputs.len();
        preparation.key = serde_json::json!({"version": 1, "due": due});
        Ok(preparation)
    }

    fn instantiate(&self, inputs: &[u8]) -> Result<Box<dyn Protocol>, Unreadable> {
        let every = Unreadable::inputs(NAME, inputs)?;
        Ok(Box::new(Gossiper { every, known: BTreeSet::new() }))
    }

    fn score(&self, outcome: Outcome<'_>) -> Result<Score, Unreadable> {
        #[derive(Deserialize)]
        struct Key {
            due: u64,
        }
        let Key { due } = outcome.key(NAME, 1)?;
        let learnt: u64 = outcome.counters.iter().filter_map(|node| node.get("learnt")).sum();
        let coverage = (due > 0).then(|| Metric {
            name: "gossip.coverage".into(),
            value: learnt as f64 / due as f64,
            unit: Unit::Ratio,
            better: Some(Better::Higher),
        });
        let headlines = vec![("Rumours heard", "gossip.coverage").into()];
        Ok(Score { metrics: Vec::from_iter(coverage), headlines, ..Score::default() })
    }
}

/// The face that runs in each node.
struct Gossiper {
    every: Duration,
    known: BTreeSet<String>,
}

impl Gossiper {
    fn learn(&mut self, cx: &mut Context<'_>, rumour: &str) {
        if self.known.insert(rumour.into()) {
            cx.count("learnt", 1);
            cx.log(format_args!("heard: {rumour}"));
        }
    }
}

impl Protocol for Gossiper {
    fn start(&mut self, cx: &mut Context<'_>) {
        cx.set_timer(0, cx.now() + self.every);
    }

    fn on_timer(&mut self, cx: &mut Context<'_>, token: u64) {
        for rumour in &self.known {
            // What was asked, or has come in one datagram, fits in one.
            _ = cx.multicast(RUMOUR, rumour.as_bytes());
        }
        cx.set_timer(token, cx.now() + self.every);
    }

    fn on_message(&mut self, cx: &mut Context<'_>, message: Received<'_>) {
        if let (RUMOUR, Ok(rumour)) = (message.kind, str::from_utf8(message.payload)) {
            self.learn(cx, rumour);
        }
    }

    /// The text is a new rumour, and the answer lists all that the node knows.
    fn on_ask(&mut self, cx: &mut Context<'_>, id: &str, text: &str) {
        self.learn(cx, text);
        cx.answer(Answer {
            id: id.into(),
            asked: cx.now(),
            status: AnswerStatus::Complete,
            error: None,
            columns: vec!["rumour".into()],
            rows: self.known.iter().map(|rumour| vec![Value::Text(rumour.into())]).collect(),
            details: Vec::new(),
        });
    }
}
