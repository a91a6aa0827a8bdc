//! The face of CQP that has the whole view: it checks settings, generates inputs and scores.

mod catalogue;
mod ceiling;
mod census;
mod cores;
mod direct_delivery;
mod epidemic;
mod figures;
mod key;
mod metrics;
mod prepare;
mod profile;
mod settings;
mod success;

use emud_core::{Ask, Outcome, Protocol, Score, Setup, TypedExperiment};
use emud_scenario::Scenario;
use emud_world::{Contact, Fault};

use self::key::Key;
use self::metrics::Evidence;
use crate::inputs::Inputs;
use crate::node::Node;
use crate::{wire, workload};

const NAME: &str = "cqp";

/// Collaborative query processing.
#[derive(Debug, Clone, Copy)]
pub struct Cqp;

impl TypedExperiment for Cqp {
    const NAME: &str = NAME;
    const NUMBER: u8 = 1;
    const MESSAGES: &[&str] = wire::NAMES;
    const KEY_VERSION: u32 = 1;

    type Settings = settings::Settings;
    type Workload = workload::WrittenWorkload;
    type Inputs = Inputs;
    type Key = Key;

    fn metrics(&self) -> Vec<String> {
        metrics::readings(&Evidence::default()).into_iter().map(|(name, _)| name).collect()
    }

    /// They serve to score queries.
    fn reads_contacts(scenario: &Scenario) -> bool {
        scenario.workload.get(NAME).is_some() || Self::asks(scenario).next().is_some()
    }

    fn prepare(
        &self,
        scenario: &Scenario,
        contacts: &[Contact],
        setup: &mut Setup<Inputs>,
    ) -> Result<Key, Fault> {
        prepare::prepare(scenario, contacts, setup)
    }

    fn check_query(&self, scenario: &Scenario, _: &[Ask<'_>], query: Ask<'_>) -> Result<(), Fault> {
        prepare::check_query(scenario, query)
    }

    fn instantiate(&self, inputs: Inputs) -> Box<dyn Protocol> {
        Box::new(Node::new(inputs))
    }

    fn score(&self, key: Key, outcome: Outcome<'_>) -> Score {
        let marks = success::marks(&key, &outcome);
        let evidence = Evidence { marks, counters: outcome.counters, cars: &key.cars };
        Score {
            metrics: metrics::readings(&evidence)
                .into_iter()
                .filter_map(|(_, metric)| metric)
                .collect(),
            headlines: figures::headlines(),
            figures: figures::figures(&evidence),
        }
    }
}
