//! The face of Solar that has the whole view: it checks settings, generates inputs and scores.

mod prepare;
mod score;
mod settings;
mod sources;
mod workload;

use emud_core::{Experiment, Outcome, Preparation, Protocol, Score, Unreadable};
use emud_scenario::Scenario;
use emud_world::{Contact, Fault};
use schemars::{Schema, SchemaGenerator};

use crate::node::Node;
use crate::request::Request;
use crate::{tally, wire};

const NAME: &str = "solar";

/// A shared graph of event operators.
#[derive(Debug, Clone, Copy)]
pub struct Solar;

impl Experiment for Solar {
    fn name(&self) -> &'static str {
        NAME
    }

    fn number(&self) -> u8 {
        5
    }

    fn messages(&self) -> &'static [&'static str] {
        wire::NAMES
    }

    fn metrics(&self) -> Vec<String> {
        score::readings(&[], 0.0).into_iter().map(|metric| metric.name).collect()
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

    fn is_standing(&self, text: &str) -> bool {
        matches!(Request::parse(text, 0), Ok(Request::Subscribe(..)))
    }

    fn instantiate(&self, inputs: &[u8]) -> Result<Box<dyn Protocol>, Unreadable> {
        Ok(Box::new(Node::new(Unreadable::inputs(NAME, inputs)?)))
    }

    fn score(&self, outcome: Outcome<'_>) -> Result<Score, Unreadable> {
        let key: score::Key = outcome.key(NAME, score::VERSION)?;
        Ok(score::score(&key, &outcome))
    }
}
