//! A protocol of one's own: each node tells its neighbours the rumours that it knows.
//!
//!     cargo run --example gossip -- up emud/examples/gossip.yaml

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::Duration;

use emud::protocol::{
    Answer, AnswerStatus, Ask, Better, Contact, Context, Fault, Located, Metric, NoWorkload,
    Outcome, Period, Protocol, Received, Scenario, Score, Setup, TypedExperiment, Unit, Value,
};
use emud::schemars::JsonSchema;
use emud::serde::{Deserialize, Serialize};

/// The place of each message in [`TypedExperiment::MESSAGES`].
const RUMOUR: u8 = 0;
const LONGEST_RUMOUR: usize = 1000;

fn main() -> ExitCode {
    emud::with_protocols(&[&Gossip])
}

/// What a scenario can write under `protocols: {gossip: …}`.
#[derive(Deserialize, JsonSchema)]
#[serde(crate = "emud::serde", deny_unknown_fields)]
#[schemars(crate = "emud::schemars")]
struct Settings {
    /// How often a node tells its rumours. 1s by default.
    every: Option<Located<Period>>,
}

/// What scoring needs to know of the scenario. It is stored with the results.
#[derive(Serialize, Deserialize)]
#[serde(crate = "emud::serde")]
struct Key {
    /// How many rumours are learnt if every node hears them all.
    due: usize,
}

/// The face with the whole view, which runs in the controller.
struct Gossip;

impl TypedExperiment for Gossip {
    const NAME: &str = "gossip";
    const NUMBER: u8 = 128;
    const MESSAGES: &[&str] = &["rumour"];
    const KEY_VERSION: u32 = 1;

    type Settings = Settings;
    type Workload = NoWorkload;
    /// How often the node tells its rumours.
    type Inputs = Duration;
    type Key = Key;

    fn metrics(&self) -> Vec<String> {
        vec!["gossip.coverage".into()]
    }

    fn prepare(
        &self,
        scenario: &Scenario,
        _: &[Contact],
        setup: &mut Setup<Duration>,
    ) -> Result<Key, Fault> {
        let mut nodes = 0;
        for (group, settings) in Self::groups(scenario)? {
            let every = match settings.every {
                Some(every) if every.0 < Duration::from_millis(1) => {
                    return Err(every.fault("`every` is at least 1ms"));
                }
                Some(every) => every.0,
                None => Duration::from_secs(1),
            };
            for &node in &group.members {
                setup.give(node, &every)?;
                nodes += 1;
            }
        }
        let mut rumours = BTreeSet::new();
        for ask in Self::asks(scenario) {
            self.check_query(scenario, &[], ask)?;
            rumours.insert(&ask.text.value);
        }
        Ok(Key { due: rumours.len() * nodes })
    }

    fn check_query(&self, _: &Scenario, _: &[Ask<'_>], query: Ask<'_>) -> Result<(), Fault> {
        if query.text.len() > LONGEST_RUMOUR {
            return Err(query.text.fault(format!("a rumour has at most {LONGEST_RUMOUR} bytes")));
        }
        Ok(())
    }

    fn instantiate(&self, every: Duration) -> Box<dyn Protocol> {
        Box::new(Gossiper { every, known: BTreeSet::new() })
    }

    fn score(&self, Key { due }: Key, outcome: Outcome<'_>) -> Score {
        let learnt: u64 = outcome.counters.iter().filter_map(|node| node.get("learnt")).sum();
        let coverage = (due > 0).then(|| Metric {
            name: "gossip.coverage".into(),
            value: learnt as f64 / due as f64,
            unit: Unit::Ratio,
            better: Some(Better::Higher),
        });
        let headlines = vec![("Rumours heard", "gossip.coverage").into()];
        Score { metrics: Vec::from_iter(coverage), headlines, ..Score::default() }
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
