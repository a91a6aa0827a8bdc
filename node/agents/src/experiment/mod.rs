//! The face of the agents that has the whole view: it checks settings, reads sources and scores.

mod load;
mod prepare;
mod score;
mod settings;
mod workload;

use emud_core::{Ask, Outcome, Protocol, Score, Setup, TypedExperiment};
use emud_scenario::Scenario;
use emud_world::{Contact, Fault};

use self::score::Key;
use crate::inputs::Inputs;
use crate::node::Node;
use crate::{tally, wire};

const NAME: &str = "agents";

/// A community of mobile databases.
#[derive(Debug, Clone, Copy)]
pub struct Agents;

impl TypedExperiment for Agents {
    const NAME: &str = NAME;
    const NUMBER: u8 = 4;
    const MESSAGES: &[&str] = wire::NAMES;
    const LATENCIES: &[&str] = tally::TIMES;
    const KEY_VERSION: u32 = 1;

    type Settings = settings::Settings;
    type Workload = workload::Workload;
    type Inputs = Inputs;
    type Key = Key;

    fn metrics(&self) -> Vec<String> {
        score::names().collect()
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
        prepare::check(query.text).map(drop)
    }

    fn instantiate(&self, inputs: Inputs) -> Box<dyn Protocol> {
        Box::new(Node::new(inputs))
    }

    fn score(&self, key: Key, outcome: Outcome<'_>) -> Score {
        score::score(&key, &outcome)
    }
}
