//! A node's settings as they are written. The comments become the JSON Schema's descriptions.

use std::time::Duration;

use emud_core::wire::{HEADER_BYTES, MAX_DATAGRAM};
use emud_scenario::{Dependency, FileName, Located, Scenario};
use emud_world::{ByteSize, Fault, Metres, Period, Ratio};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::inputs::{self, NodeConfig, Policy, Role};
use crate::prefetch::Tuning;

/// The settings that have an effect only together with others.
pub(super) const DEPENDENCIES: [Dependency; 3] = [
    Dependency {
        keys: &["tuning"],
        need: "`policy: tuned`",
        is_met: |written| is_named(&written.beside["policy"], "tuned"),
    },
    Dependency {
        keys: &["accuracy"],
        need: "a car, and a `workload` that generates its profile",
        is_met: |written| written.has_workload && !is_named(&written.beside["role"], "beacon"),
    },
    Dependency {
        keys: &["gossip", "every"],
        need: "a `batch` above 0",
        is_met: |written| written.beside["batch"] != 0,
    },
];

/// A scenario may write a choice in any case.
fn is_named(written: &serde_json::Value, choice: &str) -> bool {
    written.as_str().is_some_and(|name| name.eq_ignore_ascii_case(choice))
}

/// One node's CQP settings.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "CqpSettings")]
pub struct Settings {
    /// What part the node plays.
    pub(super) role: Role,
    /// Which protocol it speaks.
    pub(super) policy: Policy,
    /// Switches for the ideas of `policy: tuned`. The published policy has none of them.
    pub(super) tuning: Option<Tuning>,
    /// The share of the generated queries' answers that its profile foresees.
    pub(super) accuracy: Ratio,
    /// The chance that it bids when it could.
    willingness: Ratio,
    /// A CSV or JSON Lines file for each class that it provides.
    pub(super) data: IndexMap<Located<String>, FileName>,
    /// What classes extend, and how long their instances live. This holds for the whole run.
    pub(super) classes: IndexMap<Located<String>, Declaration>,
    /// The only classes that it knows, besides their descendants and those of its own data.
    pub(super) knows: Option<Vec<Located<String>>>,
    /// What its user is likely to want.
    pub(super) profile: Vec<Desire>,
    /// The room for peers' instances.
    cache: ByteSize,
    /// Its unasked broadcasts.
    gossip: Gossip,
    /// The contract net's timers.
    timers: Timers,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            role: Role::default(),
            policy: Policy::default(),
            tuning: None,
            accuracy: Ratio(1.0),
            willingness: Ratio(1.0),
            data: IndexMap::new(),
            classes: IndexMap::new(),
            knows: None,
            profile: Vec::new(),
            cache: ByteSize(2 << 20),
            gossip: Gossip::default(),
            timers: Timers::default(),
        }
    }
}

/// A class's place in the ontology.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "CqpClass")]
pub(super) struct Declaration {
    /// The class whose queries also match this one.
    pub(super) extends: Option<Located<String>>,
    /// How long after time 0 its instances expire. By default as its parent's do, or never.
    pub(super) lifetime: Option<Located<Period>>,
}

/// Something that the user is likely to want.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "CqpDesire")]
pub(super) struct Desire {
    /// The query. Its `LIMIT` says how many rows meet it.
    pub(super) query: Located<String>,
    /// Where the node must be for it to be pursued. Anywhere by default.
    pub(super) area: Option<Area>,
    /// When it is wanted: two times of day, or two times since the start. Always by default.
    pub(super) during: Option<[Located<String>; 2]>,
    /// How long before `during` it turns active. 15m by default.
    pub(super) ahead: Option<Period>,
    /// The chance that the user will want it, which decides what the cache keeps. 100% by default.
    pub(super) probability: Option<Ratio>,
}

/// A circle.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a circle, such as `{at: [x, y], radius: 1km}`")]
#[schemars(rename = "CqpArea")]
pub(super) struct Area {
    /// Its centre: `[x, y]` in metres.
    pub(super) at: [f64; 2],
    /// Its radius.
    pub(super) radius: Metres,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "CqpGossip")]
struct Gossip {
    /// The mean time between batches. 12s by default.
    every: Option<Located<Period>>,
    /// The most instances in a batch, which is one datagram. 12 by default, and 0 for no gossip.
    batch: Option<u16>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "CqpTimers")]
struct Timers {
    /// From a call to its award. By default 50ms more than two round trips.
    bidding: Option<Located<Period>>,
    /// Before a bid, award or ack is repeated. By default 20ms more than a round trip.
    retry: Option<Located<Period>>,
    /// How many times each is repeated. 2 by default.
    repeats: Option<u8>,
    /// How long a stream may be silent. By default 1s, or ten retries if that is longer.
    silence: Option<Located<Period>>,
    /// Before an unmet query is tried again. 10s by default.
    pause: Option<Located<Period>>,
}

impl Settings {
    /// Fills in the timers that were left out, to suit the slowest network that CQP runs on.
    pub(super) fn config(&self, scenario: &Scenario) -> Result<NodeConfig, Fault> {
        let ms = Duration::from_millis;
        let written = &self.timers;
        let one_way = |medium: &emud_scenario::Medium| {
            let hops = if medium.wired { 2 } else { 1 };
            medium.delay.0
                + medium.jitter.0
                + medium.rate.airtime(MAX_DATAGRAM + HEADER_BYTES) * hops
        };
        let slowest = scenario.networks_running("cqp").map(|it| one_way(&it.medium)).max();
        let round_trip = slowest.unwrap_or(one_way(&scenario.medium)) * 2;
        let retry = timer(&written.retry, round_trip + ms(20))?;
        let silence = timer(&written.silence, (retry * 10).max(ms(1000)))?;
        let timers = inputs::Timers {
            bidding: timer(&written.bidding, round_trip * 2 + ms(50))?,
            retry,
            repeats: written.repeats.unwrap_or(2),
            silence,
            patience: silence + scenario.network.hello.0 * 5,
            pause: timer(&written.pause, ms(10_000))?,
            hello: scenario.network.hello.0.mul_f64(1.1),
        };
        Ok(NodeConfig {
            tuning: (self.policy == Policy::Tuned).then(|| self.tuning.unwrap_or_default()),
            role: self.role,
            willingness: self.willingness.0,
            cache_bytes: self.cache.0,
            gossip_every: timer(&self.gossip.every, ms(12_000))?,
            gossip_batch: self.gossip.batch.unwrap_or(12),
            timers,
        })
    }
}

fn timer(written: &Option<Located<Period>>, default: Duration) -> Result<Duration, Fault> {
    match written {
        Some(period) if period.0 < Duration::from_millis(1) => {
            Err(period.fault("a timer must be at least 1ms"))
        }
        Some(period) => Ok(period.0),
        None => Ok(default),
    }
}
