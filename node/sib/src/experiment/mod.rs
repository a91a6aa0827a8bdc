//! The face of the SIBs that has the whole view: it checks settings, generates inputs and scores.

mod central;
mod load;
mod prepare;
mod score;
mod settings;
mod workload;

use emud_core::{Ask, Lifetime, Outcome, Protocol, Score, Setup, TypedExperiment};
use emud_scenario::Scenario;
use emud_world::{Contact, Fault};

use self::central::Key;
use crate::inputs::Inputs;
use crate::node::Node;
use crate::sparql::{Action, Statement};
use crate::{tally, wire};

const NAME: &str = "sib";

/// Semantic information brokers.
#[derive(Debug, Clone, Copy)]
pub struct Sib;

impl TypedExperiment for Sib {
    const NAME: &str = NAME;
    const NUMBER: u8 = 3;
    const MESSAGES: &[&str] = wire::NAMES;
    const LATENCIES: &[&str] = tally::TIMES;
    const KEY_VERSION: u32 = 1;

    type Settings = settings::Settings;
    type Workload = workload::Workload;
    type Inputs = Inputs;
    type Key = Key;

    fn metrics(&self) -> Vec<String> {
        score::readings(&[], &[], &[]).into_iter().map(|(name, _)| name).collect()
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
        Statement::parse(text).is_ok_and(|asked| matches!(asked.action, Action::Subscribe(..)))
    }

    fn lifetime(&self, id: &str, text: &str) -> Lifetime {
        match Statement::parse(text).ok().and_then(|asked| asked.client) {
            Some(client) => Lifetime {
                stops: vec![format!("AS {client}: UNSUBSCRIBE {id}"), format!("LEAVE {client}")],
                outlasts_node: true,
                ..Lifetime::default()
            },
            None => Lifetime::until(format!("UNSUBSCRIBE {id}")),
        }
    }

    fn instantiate(&self, inputs: Inputs) -> Box<dyn Protocol> {
        Box::new(Node::new(inputs))
    }

    fn score(&self, key: Key, outcome: Outcome<'_>) -> Score {
        score::score(&key, &outcome)
    }
}
