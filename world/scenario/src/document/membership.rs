//! A group's `networks` as they are written.

use emud_world::{Metres, Period, Ratio};
use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::medium::{OwnMedium, burst_length, queue_length};
use crate::{Dbm, Located, Propagation, Rate, Setting};

pub(super) fn schema(generator: &mut SchemaGenerator) -> Schema {
    let forms = [
        generator.subschema_for::<Option<Vec<String>>>(),
        generator.subschema_for::<IndexMap<String, Option<Membership>>>(),
    ];
    json_schema!({"anyOf": forms})
}

/// The interface that each of a group's nodes has on one network.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Membership {
    /// Its IPv4 address, or a list with one for each node.
    pub(crate) address: Option<Setting>,
    /// Its MTU, if not the network's.
    pub(crate) mtu: Option<Located<u32>>,
    /// A Wi-Fi card for each, in place of an emulated interface.
    pub(crate) radio: Option<Setting>,
    /// A wired interface of the host for each, likewise.
    pub(crate) interface: Option<Setting>,
    /// Its antenna, if not the node's.
    pub(crate) antenna: Option<Located<crate::antenna::Written>>,
    /// Those settings of the propagation that differ from the network's.
    propagation: Option<Located<Propagation>>,
    /// Short for `propagation.range`.
    range: Option<Metres>,
    /// Short for `propagation.power`.
    power: Option<Dbm>,
    /// The rate at which its queue drains. On a wired network, that of its port both ways.
    rate: Option<Rate>,
    /// How many frames its queue holds.
    #[serde(deserialize_with = "queue_length")]
    queue: Option<u32>,
    /// The delay of its links, one way.
    delay: Option<Period>,
    /// How much that varies.
    jitter: Option<Period>,
    /// The chance that a receiver loses one of its frames.
    loss: Option<Ratio>,
    /// How many are lost in a row, on average.
    #[serde(deserialize_with = "burst_length")]
    burst: Option<f32>,
}

impl Membership {
    pub(crate) fn medium(&self) -> OwnMedium {
        let Self { range, power, rate, queue, delay, jitter, loss, burst, .. } = *self;
        let propagation = self.propagation.clone();
        OwnMedium { propagation, range, power, rate, queue, delay, jitter, loss, burst }
    }
}
