//! The face of the brokers that has the whole view: it checks settings, generates inputs and scores.

mod figures;
mod key;
mod marks;
mod metrics;
mod observer;
mod prepare;
mod rules;
mod settings;
mod statements;
mod streams;

use emud_core::{Ask, Lifetime, Outcome, Protocol, Score, Setup, TypedExperiment};
use emud_scenario::Scenario;
use emud_world::{Contact, Fault};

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

impl TypedExperiment for Broker {
    const NAME: &str = NAME;
    const NUMBER: u8 = 2;
    const MESSAGES: &[&str] = wire::NAMES;
    const KEY_VERSION: u32 = 1;

    type Settings = settings::Settings;
    type Workload = workload::Workload;
    type Inputs = Inputs;
    type Key = Key;

    fn metrics(&self) -> Vec<String> {
        metrics::readings(&Evidence::default()).into_iter().map(|(name, _)| name).collect()
    }

    fn prepare(
        &self,
        scenario: &Scenario,
        _: &[Contact],
        setup: &mut Setup<Inputs>,
    ) -> Result<Key, Fault> {
        prepare::prepare(scenario, setup)
    }

    fn check_query(
        &self,
        scenario: &Scenario,
        earlier: &[Ask<'_>],
        query: Ask<'_>,
    ) -> Result<(), Fault> {
        prepare::check_query(scenario, earlier, query)
    }

    fn is_standing(&self, text: &str) -> bool {
        crate::language::recurs(text)
    }

    fn lifetime(&self, id: &str, _: &str) -> Lifetime {
        Lifetime::until(format!("DROP QUERY \"{id}\""))
    }

    fn instantiate(&self, inputs: Inputs) -> Box<dyn Protocol> {
        Box::new(Node::new(inputs))
    }

    fn score(&self, key: Key, outcome: Outcome<'_>) -> Score {
        let evidence = Evidence {
            marks: marks::marks(&key, &outcome),
            leads: marks::leads(&key, &outcome),
            answers: outcome.answers,
            counters: outcome.counters,
        };
        let readings = metrics::readings(&evidence).into_iter();
        Score {
            metrics: readings.filter_map(|(_, metric)| metric).collect(),
            headlines: figures::headlines(),
            figures: figures::figures(&evidence),
        }
    }
}
