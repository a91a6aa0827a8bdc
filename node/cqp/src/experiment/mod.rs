//! The face of CQP that has the whole view: it checks settings, generates inputs and scores.

mod catalogue;
mod ceiling;
mod cores;
mod figures;
mod key;
mod metrics;
mod prepare;
mod profile;
mod settings;
mod success;

use emud_core::{Experiment, Outcome, Preparation, Protocol, Score, Unreadable};
use emud_scenario::Scenario;
use emud_world::{Contact, Fault};
use schemars::{Schema, SchemaGenerator, json_schema};

use self::key::Key;
use self::metrics::Evidence;
use crate::inputs::Inputs;
use crate::node::Node;
use crate::{wire, workload};

const NAME: &str = "cqp";

/// Collaborative query processing.
#[derive(Debug, Clone, Copy)]
pub struct Cqp;

impl Experiment for Cqp {
    fn name(&self) -> &'static str {
        NAME
    }

    fn number(&self) -> u8 {
        1
    }

    fn messages(&self) -> &'static [&'static str] {
        wire::NAMES
    }

    fn metrics(&self) -> Vec<String> {
        metrics::readings(&Evidence::default()).into_iter().map(|(name, _)| name).collect()
    }

    fn schemas(&self, generator: &mut SchemaGenerator) -> [Schema; 2] {
        let parameters = generator.subschema_for::<workload::Parameters>();
        let workload = json_schema!({"anyOf": [{"const": "published"}, parameters]});
        [generator.subschema_for::<settings::Settings>(), workload]
    }

    fn prepare(&self, scenario: &Scenario, contacts: &[Contact]) -> Result<Preparation, Fault> {
        prepare::prepare(scenario, contacts)
    }

    fn instantiate(&self, inputs: &[u8]) -> Result<Box<dyn Protocol>, Unreadable> {
        let inputs: Inputs = Unreadable::inputs(NAME, inputs)?;
        Ok(Box::new(Node::new(inputs)))
    }

    fn score(&self, outcome: Outcome<'_>) -> Result<Score, Unreadable> {
        let key: Key = outcome.key(NAME, key::VERSION)?;
        let marks = success::marks(&key, &outcome);
        let evidence = Evidence { marks, counters: outcome.counters, cars: &key.cars };
        Ok(Score {
            metrics: metrics::readings(&evidence)
                .into_iter()
                .filter_map(|(_, metric)| metric)
                .collect(),
            headlines: figures::headlines(),
            figures: figures::figures(&evidence),
        })
    }
}
