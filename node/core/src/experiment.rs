//! The face of a protocol that has the whole view.

use std::collections::BTreeMap;

use emud_scenario::{Event, Scenario};
use emud_world::{Contact, Fault, NodeId, Time};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{AnswerRecord, Lifetime, Protocol, Score};

/// The protocols that a program knows.
pub type Registry<'a> = &'a [&'a dyn Experiment];

/// One node's counts, by name.
pub type Counters = BTreeMap<String, u64>;

/// Inputs or a scoring key that this build of a protocol cannot read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(pub String);

impl Unreadable {
    /// Decodes a node's inputs, which are in [postcard].
    pub fn inputs<T: DeserializeOwned>(protocol: &str, bytes: &[u8]) -> Result<T, Self> {
        postcard::from_bytes(bytes)
            .map_err(|error| Self(format!("cannot read the inputs for `{protocol}`: {error}")))
    }
}

/// What an experiment makes of a scenario.
#[derive(Debug, Default)]
pub struct Preparation {
    /// For each node that runs the protocol, what [`Experiment::instantiate`] will be given.
    pub inputs: BTreeMap<NodeId, Vec<u8>>,
    /// All that [`Experiment::score`] needs to know of the scenario. No node sees it. It is stored
    /// with the results, which later releases must be able to score: give it a version.
    pub key: serde_json::Value,
    /// Things that the user should hear about but that stop nothing.
    pub warnings: Vec<String>,
    /// A checksum of the generated workload. A run is scored against its live events if they
    /// leave this as it was or, without it, all of the inputs.
    pub workload: Option<u32>,
}

impl Preparation {
    /// Encodes a node's inputs, for [`Unreadable::inputs`] to decode.
    pub fn give(&mut self, node: NodeId, inputs: &impl Serialize) -> Result<(), Fault> {
        let bytes = postcard::to_stdvec(inputs).map_err(|error| Fault::new(error.to_string()))?;
        self.inputs.insert(node, bytes);
        Ok(())
    }

    /// Encodes the key, for [`Outcome::key`] to decode.
    pub fn set_key(&mut self, key: &impl Serialize) -> Result<(), Fault> {
        self.key = serde_json::to_value(key).map_err(|error| Fault::new(error.to_string()))?;
        Ok(())
    }
}

/// What one protocol left behind in a run.
#[derive(Debug, Clone, Copy)]
pub struct Outcome<'a> {
    /// The key from [`Preparation`].
    pub key: &'a serde_json::Value,
    /// How far the run got, which is less than planned if it was interrupted.
    pub end: Time,
    /// The protocol's answers. A node that was killed or crashed leaves its queries unanswered.
    pub answers: &'a [AnswerRecord],
    /// The protocol's counters on every node of the run, in order of id.
    pub counters: &'a [Counters],
}

impl Outcome<'_> {
    /// Decodes the key, if its `version` is this one.
    pub fn key<T: DeserializeOwned>(&self, protocol: &str, version: u32) -> Result<T, Unreadable> {
        match &self.key["version"] {
            own if *own == version => T::deserialize(self.key)
                .map_err(|error| format!("the scoring key of `{protocol}` is damaged: {error}")),
            other => {
                Err(format!("this release cannot score `{protocol}` results of version {other}"))
            }
        }
        .map_err(Unreadable)
    }
}

/// Checks a protocol's settings, generates its nodes' inputs and scores its runs.
///
/// This is how the controller sees every protocol. To write one, implement
/// [`TypedExperiment`](crate::TypedExperiment).
pub trait Experiment: Sync {
    /// Its key in scenarios, and the first part of its metrics' names.
    fn name(&self) -> &'static str;

    /// Its number on the wire, which never changes.
    fn number(&self) -> u8;

    /// The names of its messages. A message's kind is its index here, so only ever append.
    fn messages(&self) -> &'static [&'static str];

    /// Every metric that [`Self::score`] can yield.
    fn metrics(&self) -> Vec<String>;

    /// The tags that it gives to [`Context::latency`](crate::Context::latency), besides
    /// `NAME.latency`. The report makes a metric of each quantile of each.
    fn latencies(&self) -> &'static [&'static str] {
        &[]
    }

    /// The JSON Schemas of a node's settings and of the workload's.
    fn schemas(&self, generator: &mut schemars::SchemaGenerator) -> [schemars::Schema; 2];

    /// Whether [`Self::prepare`] reads this scenario's `contacts`. If not, it may be given none.
    fn reads_contacts(&self, _scenario: &Scenario) -> bool {
        true
    }

    /// Checks the settings, data files, workload and `ask` events, and generates the inputs.
    ///
    /// `contacts` is in order of beginning, and empty when the scenario is only being checked. It
    /// may shape the key but not the inputs, since nodes learn of each other only from the air.
    fn prepare(&self, scenario: &Scenario, contacts: &[Contact]) -> Result<Preparation, Fault>;

    /// Checks a live `ask` for this protocol, as [`Self::prepare`] checks a written one.
    ///
    /// `earlier` has the live events that were accepted before it, since a query may read what
    /// another has made. Neither they nor `query` are among the scenario's events.
    fn check_query(
        &self,
        scenario: &Scenario,
        earlier: &[Event],
        query: &Event,
    ) -> Result<(), Fault> {
        let mut scenario = scenario.clone();
        scenario.events.extend(earlier.iter().chain([query]).cloned());
        scenario.events.sort_by_key(|event| event.at);
        self.prepare(&scenario, &[]).map(drop)
    }

    /// Whether a valid ask goes on being answered, as a subscription does.
    fn is_standing(&self, _text: &str) -> bool {
        false
    }

    /// What ends a standing query that has this id.
    fn lifetime(&self, _id: &str, _text: &str) -> Lifetime {
        Lifetime::default()
    }

    /// Builds the state machine for one node.
    fn instantiate(&self, inputs: &[u8]) -> Result<Box<dyn Protocol>, Unreadable>;

    /// Works out the metrics and figures. `NAME.latency.*` and the traffic are added by the report.
    fn score(&self, outcome: Outcome<'_>) -> Result<Score, Unreadable>;
}
