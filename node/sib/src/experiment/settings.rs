//! A SIB's settings as they are written. The comments become the JSON Schema's descriptions.

use std::time::Duration;

use emud_core::http_port;
use emud_scenario::{FileName, Located, Scenario};
use emud_world::{Fault, Joules, Period};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::inputs::{NodeConfig, Placement, Routing, SpaceConfig, Strategy};
use crate::sparql::rules;

/// One SIB's settings. Those from `inference` on hold for its whole space.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "SibSettings")]
pub struct Settings {
    /// Turtle, N-Triples, RDF/XML, TriG or N-Quads files that it holds from the start.
    pub(super) load: Vec<FileName>,
    /// The name of its space. `default` by default.
    space: Option<String>,
    /// The space's shared key. By default one that is generated for the run.
    key: Option<String>,
    /// The port on which it serves `/sparql`.
    http: Option<Located<u16>>,
    /// What its battery holds, which counts towards its stability. By default it is on the mains.
    battery: Option<Located<Joules>>,
    /// Whether RDFS is applied. True by default.
    inference: Option<Located<bool>>,
    /// Further rules, each a `CONSTRUCT` query over triple patterns.
    rules: Vec<Located<String>>,
    /// How many masters each connected part has. 1 by default.
    masters: Option<Located<u8>>,
    /// Where updates and queries go.
    strategy: Option<Located<Strategy>>,
    /// How a query finds the SIBs that it needs.
    routing: Option<Located<Routing>>,
    /// Which SIBs may take an update.
    placement: Option<Located<Placement>>,
    /// The interval between heartbeats when all is quiet. 1s by default.
    heartbeat: Option<Located<Period>>,
    /// The stability, from 0 to 3, from which on a SIB is stable. 2 by default.
    threshold: Option<Located<f64>>,
}

/// What the SIBs of a space have said of one setting, which must be the same wherever it is said.
fn agreed<'a, T: PartialEq + Copy + 'a>(
    all: &[&'a Settings],
    setting: impl Fn(&'a Settings) -> &'a Option<Located<T>>,
    check: impl Fn(T) -> Option<&'static str>,
) -> Result<Option<T>, Fault> {
    let mut said = all.iter().filter_map(|settings| setting(settings).as_ref());
    let Some(first) = said.next() else { return Ok(None) };
    if let Some(other) = said.find(|other| other.value != first.value) {
        return Err(
            other.fault("this holds for the whole space, and another of its SIBs says otherwise")
        );
    }
    check(first.value).map_or(Ok(Some(first.value)), |cause| Err(first.fault(cause)))
}

pub(super) fn space_config(all: &[&Settings]) -> Result<SpaceConfig, Fault> {
    let mut own = Vec::new();
    for text in all.iter().flat_map(|settings| &settings.rules) {
        let rule = rules::parse(text).map_err(|cause| text.fault(cause))?;
        if !own.contains(&rule) {
            own.push(rule);
        }
    }
    let is_rdfs = agreed(all, |it| &it.inference, |_| None)?.unwrap_or(true);
    let masters =
        agreed(all, |it| &it.masters, |count| (count == 0).then_some("a space needs a master"))?;
    let too_short = |Period(period)| {
        (period < Duration::from_millis(100)).then_some("this must be at least 100ms")
    };
    let outside =
        |it: f64| (!(0.0..=3.0).contains(&it)).then_some("stability lies between 0 and 3");
    Ok(SpaceConfig {
        has_own_rules: !own.is_empty(),
        rules: is_rdfs.then(rules::rdfs).into_iter().flatten().chain(own).collect(),
        masters: masters.unwrap_or(1),
        strategy: agreed(all, |it| &it.strategy, |_| None)?.unwrap_or_default(),
        routing: agreed(all, |it| &it.routing, |_| None)?.unwrap_or_default(),
        placement: agreed(all, |it| &it.placement, |_| None)?.unwrap_or_default(),
        heartbeat: agreed(all, |it| &it.heartbeat, too_short)?
            .map_or(Duration::from_secs(1), |it| it.0),
        threshold: agreed(all, |it| &it.threshold, outside)?.unwrap_or(2.0),
    })
}

impl Settings {
    /// The space's name and its key, if that is written.
    pub(super) fn membership(&self) -> (&str, Option<&str>) {
        (self.space.as_deref().unwrap_or("default"), self.key.as_deref())
    }

    pub(super) fn config(
        &self,
        scenario: &Scenario,
        space_config: SpaceConfig,
    ) -> Result<NodeConfig, Fault> {
        let http = self.http.as_ref().map(|port| http_port(port, scenario)).transpose()?;
        if let Some(battery) = self.battery.as_ref().filter(|battery| battery.0 == 0.0) {
            return Err(battery.fault("a battery must hold more than 0J"));
        }
        let (space, key) = self.membership();
        Ok(NodeConfig {
            space: space.into(),
            key: key
                .map_or_else(|| format!("{:016x}", scenario.seed.named("sib key").0), Into::into),
            is_key_written: key.is_some(),
            space_config,
            http,
            battery: self.battery.as_ref().map(|battery| battery.0),
            hops: scenario.network.hops,
        })
    }
}
