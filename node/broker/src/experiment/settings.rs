//! A broker's settings as they are written. The comments become the JSON Schema's descriptions.

use std::time::Duration;

use emud_core::wire::{HEADER_BYTES, MAX_DATAGRAM};
use emud_scenario::{Action, Dependency, Located, Scenario, Setting};
use emud_world::{ByteSize, Fault, NodeId, Period, Ratio};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::rules::Rule;
use crate::energy::EnergyModel;
use crate::history::{Choice, Granularity, Policy};
use crate::inputs::{NodeConfig, Strategy, ZoneRole};

const DEFAULT_MEMORY: u64 = 256 << 20;
const LEAST_MEMORY: u64 = 4 << 10;

/// The settings that have an effect only together with others.
pub(super) const DEPENDENCIES: [Dependency; 1] = [Dependency {
    keys: &["summaries", "energy"],
    need: "an `energy.battery`",
    is_met: |written| !written.settings["energy"]["battery"].is_null(),
}];

/// One broker's settings.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "BrokerSettings")]
pub struct Settings {
    /// For each stream that it produces, a CSV or JSON Lines file, or only a list of attributes.
    #[schemars(with = "IndexMap<String, Origin>")]
    pub(super) streams: IndexMap<Located<String>, Setting>,
    /// Queries that it runs from the start, by id.
    pub(super) queries: IndexMap<Located<String>, Located<String>>,
    /// What makes a stream's tuples relevant to it. By default all are.
    pub(super) relevance: IndexMap<Located<String>, Located<Rule>>,
    /// The bound on its history. 256MiB by default.
    memory: Option<Located<ByteSize>>,
    /// When and how it summarises.
    pub(super) summaries: Summaries,
    /// When it exchanges histories. By default never.
    exchange: Exchange,
    /// Its battery, and what drains it.
    energy: Option<Located<EnergyModel>>,
    /// The steps that it can afford for a query on a full battery. By default any number.
    budget: Option<u64>,
    /// The name of its zone.
    pub(super) zone: Option<Located<String>>,
    /// Whether it is that zone's coordinator.
    pub(super) coordinator: Option<Located<bool>>,
    /// The longest that a query waits for other brokers. 30s by default.
    patience: Option<Located<Period>>,
    /// How long answers count a broker that has left as missed. 5m by default.
    remember: Option<Period>,
}

/// A file, or the names of attributes.
#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "BrokerStream")]
#[expect(dead_code, reason = "it only describes the two forms for the schema")]
enum Origin {
    File(String),
    Attributes(Vec<String>),
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "BrokerSummaries")]
pub(super) struct Summaries {
    /// Summarise when only this share of memory is free. By default, when a tuple does not fit.
    free: Option<Located<Ratio>>,
    /// The share of the buffer that goes then, oldest first. 50% by default.
    share: Option<Located<Ratio>>,
    /// Summarise the whole buffer this often.
    every: Option<Located<Period>>,
    /// Summarise tuples as they arrive.
    on_arrival: bool,
    /// Summarise the whole buffer when the battery falls to this share.
    energy: Option<Ratio>,
    /// The share of the tuples that the function looks at. 100% by default.
    sample: Option<Located<Ratio>>,
    /// What becomes of their numbers.
    function: Choice,
    /// How fine a summary's stamp is.
    granularity: Granularity,
    /// Attributes whose values each get a summary of their own.
    pub(super) by: Vec<Located<String>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "BrokerExchange")]
struct Exchange {
    /// At each multiple of this since midnight.
    every: Option<Located<Period>>,
    /// With each broker that comes into range.
    on_contact: bool,
}

/// A period that something repeats with, or waits for.
pub(crate) fn period(written: &Located<Period>) -> Result<Duration, Fault> {
    let is_long_enough = written.0 >= Duration::from_millis(10);
    is_long_enough.then_some(written.0).ok_or_else(|| written.fault("this must be at least 10ms"))
}

fn share(written: &Option<Located<Ratio>>, default: f64) -> Result<f64, Fault> {
    match written {
        Some(share) if share.0 < 0.001 => Err(share.fault("this must be at least 0.1%")),
        _ => Ok(written.as_ref().map_or(default, |share| share.0)),
    }
}

/// The longest that a datagram can take over any link of the brokers' networks.
pub(super) fn slot(scenario: &Scenario) -> Duration {
    let networks = Vec::from_iter(scenario.networks_running("broker").map(|network| network.id));
    let changes = scenario.events.iter().filter_map(|event| match &event.action {
        Action::Medium(senders, edit) if networks.contains(&senders.network) => Some(*edit),
        _ => None,
    });
    let interfaces = scenario.interfaces.iter().filter(|it| networks.contains(&it.network));
    let mut usual = Vec::from_iter(interfaces.map(|interface| interface.sending));
    usual.dedup();
    let sending =
        || usual.iter().flat_map(|own| changes.clone().map(|edit| own.edited(edit)).chain([*own]));
    let events = scenario.events.iter().filter_map(|event| match event.action {
        Action::Link(from, _, edit) if networks.contains(&scenario.interface(from).network) => {
            Some(edit)
        }
        _ => None,
    });
    let listed = scenario.links.iter().filter(|link| networks.contains(&link.network));
    let edits: Vec<_> =
        events.chain(listed.filter_map(|link| link.quality.as_deref().copied())).collect();
    let delays = sending().map(|it| it.delay).chain(edits.iter().filter_map(|it| it.delay));
    let jitters = sending().map(|it| it.jitter).chain(edits.iter().filter_map(|it| it.jitter));
    let rates = sending().map(|it| it.rate).chain(edits.iter().filter_map(|it| it.rate));
    // A switch sends each frame a second time.
    let hops = if scenario.networks_running("broker").any(|it| it.medium.wired) { 2 } else { 1 };
    let airtimes = rates.map(|rate| rate.airtime(MAX_DATAGRAM + HEADER_BYTES) * hops);
    let longest = [delays.map(|it| it.0).max(), jitters.map(|it| it.0).max(), airtimes.max()];
    longest.into_iter().flatten().sum::<Duration>() + Duration::from_millis(2)
}

/// What all the brokers of a run have in common.
pub(super) struct Shared {
    pub(super) strategy: Strategy,
    pub(super) coordinators: Vec<NodeId>,
    pub(super) slot: Duration,
}

impl Settings {
    pub(super) fn config(
        &self,
        scenario: &Scenario,
        shared: &Shared,
        role: ZoneRole,
    ) -> Result<NodeConfig, Fault> {
        let written = &self.summaries;
        if let Some(memory) = self.memory.as_ref().filter(|memory| memory.0 < LEAST_MEMORY) {
            return Err(memory.fault("a broker needs at least 4KiB"));
        }
        if let Some(free) = written.free.as_ref().filter(|free| free.0 > 0.5) {
            return Err(free.fault("this can be at most 50%, since summaries take memory too"));
        }
        if let Some(energy) =
            self.energy.as_ref().filter(|it| it.battery.is_some_and(|j| j.0 == 0.0))
        {
            return Err(energy.fault("a battery must hold more than 0J"));
        }
        Ok(NodeConfig {
            strategy: shared.strategy,
            role,
            coordinators: shared.coordinators.clone(),
            memory: self.memory.as_ref().map_or(DEFAULT_MEMORY, |memory| memory.0),
            summaries: Policy {
                free: written.free.as_ref().map_or(0.0, |free| free.0),
                every: written.every.as_ref().map(period).transpose()?,
                on_arrival: written.on_arrival,
                energy: written.energy.map(|share| share.0),
                share: share(&written.share, 0.5)?,
                stride: (1.0 / share(&written.sample, 1.0)?).round() as usize,
                choice: written.function,
                granularity: written.granularity,
                by: written.by.iter().map(|name| name.value.clone()).collect(),
            },
            energy_model: self
                .energy
                .as_ref()
                .map(|energy_model| energy_model.value)
                .unwrap_or_default(),
            budget: self.budget,
            exchange_every: self.exchange.every.as_ref().map(period).transpose()?,
            exchanges_on_contact: self.exchange.on_contact,
            hops: scenario.network.hops,
            clock: scenario.clock.0,
            slot: shared.slot,
            patience: (self.patience.as_ref().map(period).transpose()?)
                .unwrap_or(Duration::from_secs(30).max(shared.slot * 200)),
            remember: self.remember.map_or(Duration::from_secs(300), |period| period.0),
        })
    }
}
