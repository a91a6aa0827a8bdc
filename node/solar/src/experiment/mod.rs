//! The face of Solar that has the whole view: it checks settings, generates inputs and scores.

mod prepare;
mod score;
mod settings;
mod sources;
mod workload;

use emud_core::{Ask, Lifetime, Outcome, Protocol, Score, Setup, TypedExperiment};
use emud_scenario::Scenario;
use emud_world::{Contact, Fault};

use self::score::Key;
use crate::inputs::Inputs;
use crate::node::Node;
use crate::request::Request;
use crate::tree::Mode;
use crate::{tally, wire};

const NAME: &str = "solar";

/// A shared graph of event operators.
#[derive(Debug, Clone, Copy)]
pub struct Solar;

impl TypedExperiment for Solar {
    const NAME: &str = NAME;
    const NUMBER: u8 = 5;
    const MESSAGES: &[&str] = wire::NAMES;
    const LATENCIES: &[&str] = tally::TIMES;
    const KEY_VERSION: u32 = 1;

    type Settings = settings::Settings;
    type Workload = workload::Workload;
    type Inputs = Inputs;
    type Key = Key;

    fn metrics(&self) -> Vec<String> {
        score::readings(&[], 0.0).into_iter().map(|metric| metric.name).collect()
    }

    fn prepare(
        &self,
        scenario: &Scenario,
        _: &[Contact],
        setup: &mut Setup<Inputs>,
    ) -> Result<Key, Fault> {
        prepare::prepare(scenario, setup)
    }

    fn check_query(&self, _: &Scenario, _: &[Ask<'_>], query: Ask<'_>) -> Result<(), Fault> {
        prepare::check(query.text)
    }

    fn is_standing(&self, text: &str) -> bool {
        matches!(Request::parse(text, 0), Ok(Request::Subscribe(_, Mode::Plain | Mode::State)))
    }

    fn lifetime(&self, id: &str, _: &str) -> Lifetime {
        Lifetime {
            // A subscriber stays after a `fault`, and keeps the operators in use.
            outlasts_failure: |answer| answer.details.get("kind").is_some_and(|it| it == "fault"),
            ..Lifetime::until(format!("UNSUBSCRIBE {id}"))
        }
    }

    fn instantiate(&self, inputs: Inputs) -> Box<dyn Protocol> {
        Box::new(Node::new(inputs))
    }

    fn score(&self, key: Key, outcome: Outcome<'_>) -> Score {
        score::score(&key, &outcome)
    }
}
