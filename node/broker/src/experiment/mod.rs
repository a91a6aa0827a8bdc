//! The face of the brokers that has the whole view: it checks settings, generates inputs and scores.

mod figures;
mod key;
mod marks;
mod metrics;
mod observer;
mod prepare;
mod rules;
mod settings;
mod streams;

use emud_core::{Experiment, Outcome, Preparation, Protocol, Score, Unreadable};
use emud_scenario::Scenario;
use emud_world::{Contact, Fault};
use schemars::{Schema, SchemaGenerator};

use self::key::Key;
pub(crate) use self::key::Warning;
use self::metrics::Evidence;
pub(crate) use self::settings::period;
use crate::inputs::Inputs;
use crate::node::Node;
use crate::{wire, workload};

pub(crate) const NAME: &str = "broker";

/// Query brokers.
#[derive(Debug, Clone, Copy)]
pub struct Broker;

impl Experiment for Broker {
    fn name(&self) -> &'static str {
        NAME
    }

    fn number(&self) -> u8 {
        2
    }

    fn messages(&self) -> &'static [&'static str] {
        wire::NAMES
    }

    fn metrics(&self) -> Vec<String> {
        metrics::readings(&Evidence::default()).into_iter().map(|(name, _)| name).collect()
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
        crate::language::recurs(text)
    }

    fn instantiate(&self, inputs: &[u8]) -> Result<Box<dyn Protocol>, Unreadable> {
        let inputs: Inputs = Unreadable::inputs(NAME, inputs)?;
        Ok(Box::new(Node::new(inputs)))
    }

    fn score(&self, outcome: Outcome<'_>) -> Result<Score, Unreadable> {
        let key: Key = outcome.key(NAME, key::VERSION)?;
        let evidence = Evidence {
            marks: marks::marks(&key, &outcome),
            leads: marks::leads(&key, &outcome),
            answers: outcome.answers,
            counters: outcome.counters,
        };
        let readings = metrics::readings(&evidence).into_iter();
        Ok(Score {
            metrics: readings.filter_map(|(_, metric)| metric).collect(),
            headlines: figures::headlines(),
            figures: figures::figures(&evidence),
        })
    }
}
