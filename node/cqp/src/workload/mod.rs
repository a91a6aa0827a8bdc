//! Generated data, profiles and queries.
//!
//! Data and explicit queries follow from the seed, the parameters and the nodes' movement alone.
//! Runs that differ in accuracy, willingness or radio therefore face the same questions.

mod accuracy;
mod city;
mod data;
mod habits;
mod parameters;
mod sketch;
mod terrain;

use std::time::Duration;

use emud_scenario::{Node, Scenario, Setting};
use emud_world::{Fault, Seed};

pub(crate) use self::data::{Batch, Record, empty_classes};
use self::parameters::Parameters;
pub(crate) use self::parameters::WrittenWorkload;
use self::terrain::Terrain;

pub(crate) struct Workload<'a> {
    parameters: Parameters,
    scenario: &'a Scenario,
    seed: Seed,
    terrain: Terrain,
    /// How long before the need a query turns active in this run.
    ahead: Duration,
}

impl<'a> Workload<'a> {
    /// For data that sit on `holders`, and queries from `cars`.
    pub(crate) fn new(
        setting: &Setting,
        scenario: &'a Scenario,
        holders: &[&Node],
        cars: &[&Node],
    ) -> Result<Self, Fault> {
        let parameters = Parameters::read(setting)?;
        if holders.is_empty() {
            return Err(setting.fault("there is no node to hold the generated data"));
        }
        let ahead = parameters.ahead.0.min(scenario.duration / 3);
        let terrain = Terrain::survey(holders, cars, parameters.reach.0, ahead);
        Ok(Self { parameters, scenario, seed: scenario.seed.named("cqp workload"), terrain, ahead })
    }

    fn classes(&self) -> &'static [city::Class] {
        &city::CLASSES[..self.parameters.classes]
    }
}
