//! A scenario as it is written. The comments here become the JSON Schema's descriptions.

pub(crate) mod event;
pub(crate) mod membership;
pub(crate) mod movement;

use std::time::Duration;

use emud_world::{Period, TimeOfDay};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::event::Event;
use crate::medium::OwnMedium;
use crate::{Access, FileName, Located, Medium, Setting, Wifi, traffic};

/// The version of the scenario format that this build reads.
pub(crate) const VERSION: u64 = 1;

/// The JSON Schema of a scenario, for editors.
pub fn schema() -> serde_json::Value {
    schemars::schema_for!(Document).to_value()
}

/// An emud scenario.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Scenario")]
pub(crate) struct Document {
    /// The version of the scenario format: 1.
    #[serde(rename = "version")]
    _version: Option<u64>,
    /// A scenario to merge this one over: a path, or a built-in name.
    #[serde(rename = "extends")]
    _extends: Option<String>,
    /// How long the run lasts, or `forever`. By default as long as its traces, or else 60s.
    pub(crate) duration: Option<Located<crate::duration::RunLength>>,
    /// The first part of the run, which measurements leave out.
    pub(crate) warmup: Option<Located<Period>>,
    /// The last part of the run, in which `traffic` sends no more. With traffic, up to 1s by default.
    pub(crate) drain: Option<Located<Period>>,
    /// Decides everything random. 1 by default.
    pub(crate) seed: Option<u64>,
    /// What carries the frames.
    pub(crate) backend: Backend,
    /// The kernel that the `virtual` backend runs the nodes in.
    pub(crate) guest: crate::Guest,
    /// The time of day at time 0. Noon by default.
    pub(crate) clock: Option<TimeOfDay>,
    /// The streets, for `at: intersections` and the street models.
    pub(crate) map: Option<Located<Map>>,
    /// `true` for the map's, or a file: OpenStreetMap, SUMO polygons or GeoJSON.
    #[schemars(schema_with = "crate::resolve::buildings_schema")]
    pub(crate) buildings: Option<Setting>,
    /// Where on the Earth `[0, 0]` is, if no map says: `{latitude, longitude}`.
    #[schemars(with = "Option<crate::resolve::OnEarth>")]
    pub(crate) origin: Option<Setting>,
    /// Who hears whom, and how well, on the network called `default`.
    pub(crate) medium: Medium,
    /// Further networks, by name. Each takes the keys of `medium`.
    #[schemars(with = "IndexMap<String, Option<Medium>>")]
    pub(crate) networks: IndexMap<Located<String>, Setting>,
    /// `shortest` gives every node static routes to all others, over a topology that is fixed.
    pub(crate) routes: Option<Located<Routing>>,
    /// The ad-hoc cell that radios join.
    pub(crate) wifi: Wifi,
    /// `physical` leaves it to the air which of the nodes on cards hear each other.
    pub(crate) mobility: Option<Located<Physical>>,
    /// The network layer under the protocols.
    pub(crate) network: NetworkLayer,
    /// Whether the nodes that run programs have IPv6 as well.
    pub(crate) ipv6: bool,
    /// How the nodes that run programs learn each other's Ethernet addresses.
    pub(crate) neighbours: Neighbours,
    /// The packet capture.
    #[schemars(schema_with = "crate::capture::schema")]
    pub(crate) capture: Option<Setting>,
    /// Whether the results have figures by flow, by node and over time. They have by default.
    pub(crate) tables: Option<bool>,
    /// Nodes and groups of nodes, by name.
    pub(crate) nodes: IndexMap<Located<String>, Located<Option<Group>>>,
    /// Links between nodes, wherever they are: a list, or `{trace: FILE}` with the nodes' names for
    /// ids. A node without a position then has no others.
    #[schemars(schema_with = "movement::links_schema")]
    pub(crate) links: Option<Setting>,
    /// Generated data, profiles and queries, by protocol.
    pub(crate) workload: IndexMap<Located<String>, Setting>,
    /// Streams of plain UDP, which follow the kernels' routes.
    pub(crate) traffic: Vec<Located<traffic::Written>>,
    /// What happens during the run.
    // A record may have millions, so they are decoded one by one.
    #[schemars(with = "Vec<Located<Event>>")]
    pub(crate) events: Vec<Setting>,
    /// Conditions on the metrics, such as `cqp.success_rate >= 0.3`.
    pub(crate) expect: Vec<Located<String>>,
}

/// What carries the frames.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// The best one that this host offers for the scenario.
    #[default]
    Auto,
    /// The kernel, with a netem queue for each sender and each link.
    Netem,
    /// A relay in the controller.
    Userspace,
    /// An event queue in virtual time, with no processes. It repeats bit for bit.
    Sim,
    /// Real programs in a kernel that keeps virtual time. It repeats bit for bit.
    Virtual,
}

impl Backend {
    /// Whether its runs owe nothing to the wall clock, and so to the host's load.
    pub fn keeps_virtual_time(self) -> bool {
        matches!(self, Self::Sim | Self::Virtual)
    }
}

/// How the nodes that run programs learn each other's Ethernet addresses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Neighbours {
    /// By ARP and neighbour discovery, if the host's table has room for the run.
    #[default]
    Auto,
    /// They are told, for as long as they are in range.
    Static,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Map {
    /// A generated city.
    pub(crate) generate: Option<City>,
    /// How many times its usual area the generated city has, from 1 to 50. Blocks keep their size.
    pub(crate) scale: Option<Located<f64>>,
    /// OpenStreetMap XML or PBF, or a SUMO network.
    pub(crate) file: Option<FileName>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum City {
    Manhattan,
    Town,
}

/// The network layer under the protocols.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NetworkLayer {
    /// How often a node announces itself to its neighbours.
    #[serde(deserialize_with = "hello_interval")]
    pub hello: Period,
    /// The most hops that a route may have.
    #[serde(deserialize_with = "hop_limit")]
    pub hops: u8,
    /// The longest that a node waits before it passes a flood on, so that those who heard it
    /// together do not collide (RFC 5148). 10ms under `access: shared`, and otherwise none.
    pub jitter: Option<Period>,
}

impl NetworkLayer {
    pub(crate) fn usual_jitter(access: Access) -> Period {
        Period(match access {
            Access::Shared => Duration::from_millis(10),
            Access::Links => Duration::ZERO,
        })
    }
}

impl Default for NetworkLayer {
    fn default() -> Self {
        Self { hello: Period(Duration::from_secs(1)), hops: 16, jitter: None }
    }
}

fn hello_interval<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Period, D::Error> {
    match Period::deserialize(from)? {
        interval if interval.0 >= Duration::from_millis(10) => Ok(interval),
        _ => Err(serde::de::Error::custom("hellos must be at least 10ms apart")),
    }
}

fn hop_limit<'de, D: serde::Deserializer<'de>>(from: D) -> Result<u8, D::Error> {
    match u8::deserialize(from)? {
        0 => Err(serde::de::Error::custom("a route has at least one hop")),
        hops => Ok(hops),
    }
}

/// One node, or several alike.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Group {
    /// How many nodes. They are called NAME-0, NAME-1 and so on.
    pub(crate) count: Option<Located<u64>>,
    /// Where they stand: `[x, y]` or `[x, y, z]` in metres, `{latitude, longitude, altitude}`, a list of those, or `intersections`.
    pub(crate) at: Option<Setting>,
    /// How they move; or `physical`, to leave it to the air whom their cards hear.
    #[serde(default)]
    #[schemars(schema_with = "movement::mobility_schema")]
    pub(crate) mobility: Option<Setting>,
    /// Whom they hear, wherever they are: `{trace: FILE}`, or a list of links among them.
    #[serde(default)]
    #[schemars(schema_with = "movement::links_schema")]
    pub(crate) links: Option<Setting>,
    /// The networks that they have an interface on: a list of names, or each name with settings. By default `[default]`.
    #[serde(default)]
    #[schemars(schema_with = "membership::schema")]
    pub(crate) networks: Option<Setting>,
    /// Static routes for their kernels.
    #[serde(default)]
    pub(crate) routes: Vec<Located<crate::route::Written>>,
    /// Settings that replace the medium's, for what these nodes send on the network `default`.
    pub(crate) medium: Option<Located<OwnMedium>>,
    /// The antenna of their wireless interfaces.
    pub(crate) antenna: Option<Located<crate::antenna::Written>>,
    /// Makes them send noise, in place of frames, on their first wireless network.
    pub(crate) jammer: Option<Located<crate::Jammer>>,
    /// A Wi-Fi card for each: a phy, an interface, an Ethernet address or `auto`, or a list.
    pub(crate) radio: Option<Setting>,
    /// A wired interface for each. With nothing to run, the node is the device on that cable.
    pub(crate) interface: Option<Setting>,
    /// Whether they have an emulated interface beside their card.
    pub(crate) gateway: Option<Located<bool>>,
    /// `external` if `emud-node` runs them on other machines.
    pub(crate) host: Option<Located<Host>>,
    /// The protocols that they run, each with its settings.
    #[serde(default)]
    pub(crate) protocols: IndexMap<Located<String>, Setting>,
    /// A program that each runs: a shell line, or a list of arguments.
    pub(crate) command: Option<Setting>,
    /// Where the command runs. By default, the folder of the file that names it. `"{dir}"` is each node's own.
    pub(crate) directory: Option<FileName>,
    /// Variables for their programs.
    #[serde(default)]
    pub(crate) environment: IndexMap<Located<String>, Located<String>>,
    /// Files to write into each node's own folder, by name.
    #[serde(default)]
    pub(crate) files: IndexMap<Located<String>, String>,
    /// Folders of the host, such as `/run`, in place of which each node sees an empty one of its own.
    pub(crate) private: Option<Vec<Located<String>>>,
    /// Whether the run passes even if the command exits with an error.
    pub(crate) may_fail: Option<Located<bool>>,
    /// The files that their programs see, in place of the host's: an archive, an OCI folder, a root folder, or a name in a registry.
    pub(crate) image: Option<crate::image::WrittenImage>,
    /// What the command is handed to, in place of the image's entry point. `[]` is none.
    pub(crate) entrypoint: Option<Setting>,
    /// Files and folders of the host that show in the image, each as `HOST:NODE` or `HOST:NODE:ro`.
    pub(crate) volumes: Option<crate::image::WrittenVolumes>,
    /// Ports that the host's loopback leads to, each as `HOST:NODE`.
    pub(crate) ports: Option<crate::services::WrittenPorts>,
    /// Whether they have the host's way out to other networks.
    pub(crate) uplink: Option<Located<bool>>,
    /// How to tell that their command is ready: by a `port`, a `log` or a `command`.
    pub(crate) ready: Option<crate::services::WrittenReady>,
    /// The nodes and groups that have to be ready before their command starts.
    pub(crate) depends_on: Option<crate::services::WrittenDependencies>,
    /// Whether their programs can ask for their position, by gpsd's protocol.
    pub(crate) gps: Option<crate::services::WrittenGps>,
    /// Settings of their kernels' networking, by name.
    pub(crate) sysctls: Option<crate::services::WrittenSysctls>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Host {
    Local,
    External,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Physical {
    Physical,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Routing {
    /// Over the fewest hops, by the links of time 0.
    Shortest,
}
