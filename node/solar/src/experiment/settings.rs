//! A node's settings as they are written. The comments become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use emud_scenario::{Dependency, FileName, Located, Phrase, Setting};
use emud_world::{Metres, Period};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

/// The settings that have an effect only together with others.
pub(super) const DEPENDENCIES: [Dependency; 1] = [Dependency {
    keys: &["sources", "*", "within"],
    need: "`senses`",
    is_met: |written| !written.beside["senses"].is_null(),
}];

/// One node's settings. `sharing` and `patience` are the Star's, and hold for all.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "SolarSettings")]
pub struct Settings {
    /// Whether it is the Star. Without any, the first node is.
    pub(super) star: Option<Located<bool>>,
    /// Whether it runs operators. True by default.
    pub(super) planet: Option<bool>,
    /// What it publishes, by name. `{node}` in a name stands for the node's own.
    #[schemars(with = "BTreeMap<String, Written>")]
    pub(super) sources: IndexMap<Located<String>, Setting>,
    /// Names that it keeps defined, each with its tree.
    pub(super) names: IndexMap<Located<String>, Phrase>,
    /// The port on which programs subscribe and publish.
    pub(super) http: Option<Located<u16>>,
    /// Nodes talk only to those with the same key, and HTTP from another node needs it. None by default.
    pub(super) key: Option<String>,
    /// The most events that wait for one connection or one client. 10,000 by default.
    pub(super) queue: Option<Located<usize>>,
    /// Whether equal sub-trees are run once. True by default.
    pub(super) sharing: Option<Located<bool>>,
    /// How long a neighbour may be silent before it is taken for lost. Each further hop adds a fifth. 5s by default.
    pub(super) patience: Option<Located<Period>>,
}

/// A file, or a source in full.
#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "SolarSource")]
#[expect(dead_code, reason = "it only describes what `sources::read` reads")]
enum Written {
    Short(String),
    Long(Box<Source>),
}

/// A file's rows, a badge sensor, or made-up readings.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "SolarSourceInFull")]
pub(super) struct Source {
    /// CSV or JSON Lines. A `time` column says when each row is published, in seconds.
    pub(super) file: Option<FileName>,
    /// The groups of nodes that it senses as badges.
    pub(super) senses: Vec<Located<String>>,
    /// How near a badge must be. 5m by default.
    pub(super) within: Option<Metres>,
    /// The time between a sensor's reports, between made-up readings, or between rows that have no `time`.
    pub(super) every: Option<Located<Period>>,
    /// What a selection by attributes can find it by.
    pub(super) attributes: IndexMap<String, Located<String>>,
}
