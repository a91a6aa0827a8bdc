//! The face of the agents that has the whole view: it checks settings, reads sources and scores.

mod load;
mod prepare;
mod score;
mod settings;
mod workload;

use emud_core::{Experiment, Outcome, Preparation, Protocol, Score, Unreadable};
use emud_scenario::Scenario;
use emud_world::{Contact, Fault};
use schemars::{Schema, SchemaGenerator};

use crate::node::Node;
use crate::{tally, wire};

const NAME: &str = "agents";

/// A community of mobile databases.
#[derive(Debug, Clone, Copy)]
pub struct Agents;

impl Experiment for Agents {
    fn name(&self) -> &'static str {
        NAME
    }

    fn number(&self) -> u8 {
        4
    }

    fn messages(&self) -> &'static [&'static str] {
        wire::NAMES
    }

    fn metrics(&self) -> Vec<String> {
        score::names().collect()
    }

    fn latencies(&self) -> &'static [&'static str] {
        tally::TIMES
    }

    fn schemas(&self, generator: &mut SchemaGenerator) -> [Schema; 2] {
        [
            generator.subschema_for::<settings::Settings>(),
            generator.subschema_for::<workload::Workload>(),
        ]
    }

    fn prepare(&self, scenario: &Scenario, _contacts: &[Contact]) -> Result<Preparation, Fault> {
        prepare::prepare(scenario)
    }

    fn instantiate(&self, inputs: &[u8]) -> Result<Box<dyn Protocol>, Unreadable> {
        Ok(Box::new(Node::new(Unreadable::inputs(NAME, inputs)?)))
    }

    fn score(&self, outcome: Outcome<'_>) -> Result<Score, Unreadable> {
        let key: score::Key = outcome.key(NAME, score::VERSION)?;
        Ok(score::score(&key, &outcome))
    }
}
