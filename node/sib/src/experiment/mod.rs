//! The face of the SIBs that has the whole view: it checks settings, generates inputs and scores.

mod central;
mod load;
mod prepare;
mod score;
mod settings;
mod workload;

use emud_core::{Experiment, Outcome, Preparation, Protocol, Score, Unreadable};
use emud_scenario::Scenario;
use emud_world::{Contact, Fault};
use schemars::{Schema, SchemaGenerator};

use self::central::Key;
use crate::inputs::Inputs;
use crate::node::Node;
use crate::sparql::{Action, Statement};
use crate::{tally, wire};

const NAME: &str = "sib";

/// Semantic information brokers.
#[derive(Debug, Clone, Copy)]
pub struct Sib;

impl Experiment for Sib {
    fn name(&self) -> &'static str {
        NAME
    }

    fn number(&self) -> u8 {
        3
    }

    fn messages(&self) -> &'static [&'static str] {
        wire::NAMES
    }

    fn metrics(&self) -> Vec<String> {
        score::readings(&[], &[], &[]).into_iter().map(|(name, _)| name).collect()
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
        Statement::parse(text).is_ok_and(|asked| matches!(asked.action, Action::Subscribe(..)))
    }

    fn instantiate(&self, inputs: &[u8]) -> Result<Box<dyn Protocol>, Unreadable> {
        let inputs: Inputs = Unreadable::inputs(NAME, inputs)?;
        Ok(Box::new(Node::new(inputs)))
    }

    fn score(&self, outcome: Outcome<'_>) -> Result<Score, Unreadable> {
        let key: Key = outcome.key(NAME, central::VERSION)?;
        Ok(score::score(&key, &outcome))
    }
}
