//! Experiments that are written with their own types, and leave bytes and JSON to this module.

use std::borrow::Cow;
use std::marker::PhantomData;

use emud_scenario::{Action, Event, Group, Located, Scenario};
use emud_world::{Contact, Fault, NodeId, Time};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Experiment, Lifetime, Outcome, Preparation, Protocol, Score, Unreadable};

/// Checks a protocol's settings, generates its nodes' inputs and scores its runs.
///
/// Whatever implements this is an [`Experiment`].
pub trait TypedExperiment: Sync {
    /// Its key in scenarios, and the first part of its metrics' names.
    const NAME: &'static str;
    /// Its number on the wire, which never changes.
    const NUMBER: u8;
    /// The names of its messages. A message's kind is its index here, so only ever append.
    const MESSAGES: &'static [&'static str];
    /// The tags that it gives to [`Context::latency`](crate::Context::latency), besides
    /// `NAME.latency`. The report makes a metric of each quantile of each.
    const LATENCIES: &'static [&'static str] = &[];
    /// Stored with the key. Results of another version are refused, not scored wrongly.
    const KEY_VERSION: u32;

    /// What a scenario writes under a node's `protocols`.
    type Settings: DeserializeOwned + JsonSchema;
    /// What it writes under `workload`, or [`NoWorkload`].
    type Workload: JsonSchema;
    /// All that one node is told before it starts.
    type Inputs: Serialize + DeserializeOwned;
    /// All that [`Self::score`] needs to know of the scenario. No node sees it. It is a struct
    /// with named fields, beside which `version` is stored, so it must allow unknown ones.
    type Key: Serialize + DeserializeOwned;

    /// Every metric that [`Self::score`] can yield.
    fn metrics(&self) -> Vec<String>;

    /// Checks the settings, data files, workload and `ask` events, gives each node its inputs,
    /// and returns the key.
    ///
    /// `contacts` is as for [`Experiment::prepare`], and may be empty unless
    /// [`Self::reads_contacts`] says otherwise.
    fn prepare(
        &self,
        scenario: &Scenario,
        contacts: &[Contact],
        setup: &mut Setup<Self::Inputs>,
    ) -> Result<Self::Key, Fault>;

    /// Checks a live query as [`Self::prepare`] checks a written one, without generating anything.
    ///
    /// `earlier` has the live queries that were accepted before it.
    fn check_query(
        &self,
        scenario: &Scenario,
        earlier: &[Ask<'_>],
        query: Ask<'_>,
    ) -> Result<(), Fault>;

    /// Whether a valid ask goes on being answered, as a subscription does.
    fn is_standing(&self, _text: &str) -> bool {
        false
    }

    /// What ends a standing query that has this id.
    fn lifetime(&self, _id: &str, _text: &str) -> Lifetime {
        Lifetime::default()
    }

    /// Builds the state machine for one node.
    fn instantiate(&self, inputs: Self::Inputs) -> Box<dyn Protocol>;

    /// Works out the metrics and figures. `NAME.latency.*` and the traffic are added by the report.
    fn score(&self, key: Self::Key, outcome: Outcome<'_>) -> Score;

    /// The groups that run the protocol, each with its settings.
    fn groups(scenario: &Scenario) -> Result<Vec<(&Group, Self::Settings)>, Fault> {
        let groups = scenario.groups_running(Self::NAME);
        groups.map(|(group, written)| Ok((group, written.decode()?))).collect()
    }

    /// The scenario's queries for the protocol, in order of time.
    fn asks(scenario: &Scenario) -> impl Iterator<Item = Ask<'_>> {
        scenario.events.iter().filter_map(|event| Ask::of(event, Self::NAME))
    }

    /// Whether [`Self::prepare`] reads this scenario's `contacts`, which take long to work out.
    fn reads_contacts(_scenario: &Scenario) -> bool {
        false
    }
}

/// A query that is put to a node.
#[derive(Debug, Clone, Copy)]
pub struct Ask<'a> {
    /// When.
    pub at: Time,
    /// Names the answer.
    pub id: &'a str,
    /// The node that asks. It runs the protocol.
    pub node: NodeId,
    /// The query, with its place for a [`Fault`].
    pub text: &'a Located<String>,
}

impl<'a> Ask<'a> {
    fn of(event: &'a Event, name: &str) -> Option<Self> {
        match &event.action {
            Action::Ask { id, node, protocol, text } if protocol == name => {
                Some(Self { at: event.at, id, node: *node, text })
            }
            _ => None,
        }
    }
}

/// Takes the nodes' inputs and the warnings from [`TypedExperiment::prepare`].
#[derive(Debug)]
pub struct Setup<I> {
    preparation: Preparation,
    inputs: PhantomData<fn(&I)>,
}

impl<I: Serialize> Setup<I> {
    /// Has a node run the protocol. The inputs are encoded at once, so they can be reused.
    pub fn give(&mut self, node: NodeId, inputs: &I) -> Result<(), Fault> {
        self.preparation.give(node, inputs)
    }

    /// Names the generated workload, where the key does not depend on the rest of the inputs.
    /// See [`Preparation::workload`].
    pub fn set_workload(&mut self, workload: &impl Serialize) -> Result<(), Fault> {
        let bytes = postcard::to_stdvec(workload).map_err(|error| Fault::new(error.to_string()))?;
        self.preparation.workload = Some(crc32fast::hash(&bytes));
        Ok(())
    }

    /// Things that the user should hear about but that stop nothing.
    pub fn warnings(&mut self) -> &mut Vec<String> {
        &mut self.preparation.warnings
    }
}

/// The [`TypedExperiment::Workload`] of a protocol that generates nothing.
#[derive(Debug)]
pub enum NoWorkload {}

impl JsonSchema for NoWorkload {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "NoWorkload".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        false.into()
    }
}

#[derive(Serialize)]
struct Versioned<K> {
    version: u32,
    #[serde(flatten)]
    key: K,
}

impl<T: TypedExperiment> Experiment for T {
    fn name(&self) -> &'static str {
        T::NAME
    }

    fn number(&self) -> u8 {
        T::NUMBER
    }

    fn messages(&self) -> &'static [&'static str] {
        T::MESSAGES
    }

    fn metrics(&self) -> Vec<String> {
        TypedExperiment::metrics(self)
    }

    fn latencies(&self) -> &'static [&'static str] {
        T::LATENCIES
    }

    fn schemas(&self, generator: &mut SchemaGenerator) -> [Schema; 2] {
        [generator.subschema_for::<T::Settings>(), generator.subschema_for::<T::Workload>()]
    }

    fn reads_contacts(&self, scenario: &Scenario) -> bool {
        T::reads_contacts(scenario)
    }

    fn prepare(&self, scenario: &Scenario, contacts: &[Contact]) -> Result<Preparation, Fault> {
        let mut setup = Setup { preparation: Preparation::default(), inputs: PhantomData };
        let key = TypedExperiment::prepare(self, scenario, contacts, &mut setup)?;
        setup.preparation.set_key(&Versioned { version: T::KEY_VERSION, key })?;
        Ok(setup.preparation)
    }

    fn check_query(
        &self,
        scenario: &Scenario,
        earlier: &[Event],
        query: &Event,
    ) -> Result<(), Fault> {
        let Some(query) = Ask::of(query, T::NAME) else {
            return Err(Fault::new(format!("this event is no query for `{}`", T::NAME)));
        };
        let earlier = Vec::from_iter(earlier.iter().filter_map(|event| Ask::of(event, T::NAME)));
        TypedExperiment::check_query(self, scenario, &earlier, query)
    }

    fn is_standing(&self, text: &str) -> bool {
        TypedExperiment::is_standing(self, text)
    }

    fn lifetime(&self, id: &str, text: &str) -> Lifetime {
        TypedExperiment::lifetime(self, id, text)
    }

    fn instantiate(&self, inputs: &[u8]) -> Result<Box<dyn Protocol>, Unreadable> {
        Ok(TypedExperiment::instantiate(self, Unreadable::inputs(T::NAME, inputs)?))
    }

    fn score(&self, outcome: Outcome<'_>) -> Result<Score, Unreadable> {
        let key = outcome.key(T::NAME, T::KEY_VERSION)?;
        Ok(TypedExperiment::score(self, key, outcome))
    }
}
