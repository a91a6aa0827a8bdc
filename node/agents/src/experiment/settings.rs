//! A member's settings as they are written. The comments become the JSON Schema's descriptions.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_scenario::{Dependency, FileName, Located, Scenario, Setting};
use emud_world::{ByteSize, Fault, Period};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::inputs::{NodeConfig, Options, Rule};
use crate::schema::Operation;

/// Members speak only every few seconds, so a shorter silence means nothing.
const LEAST_ABSENCE: Duration = Duration::from_secs(20);

/// The settings that have an effect only together with others.
pub(super) const DEPENDENCIES: [Dependency; 1] = [Dependency {
    keys: &["in_place"],
    need: "`sources`",
    is_met: |written| !written.beside["sources"].is_null(),
}];

/// One member's settings.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "AgentsSettings")]
pub struct Settings {
    /// The databases that it shares, by name. Without any it is a client.
    #[schemars(with = "BTreeMap<String, Written>")]
    pub(super) sources: IndexMap<Located<String>, Setting>,
    /// Whether updates change the files themselves, and not copies in the results.
    pub(super) in_place: bool,
    /// The name of its community. `default` by default.
    community: Option<String>,
    /// The community's shared key. By default one that is generated for the run.
    key: Option<String>,
    /// What it has for queries' data and for visitors. 64MB by default.
    memory: Option<ByteSize>,
    /// What it has for the log of transactions. 1GB by default.
    storage: Option<ByteSize>,
    /// For how many others it runs roots at once before it lends that service out. 8 by default.
    visitors: Option<usize>,
    /// How long it holds locks for a transaction before it has voted. 10s by default.
    lock_timeout: Option<Located<Period>>,
    /// How long it waits for a silent coordinator or backup, or for an unknown source. 3s by default.
    patience: Option<Located<Period>>,
    /// How long a member may be silent before it is no longer waited for. 5m by default.
    absence: Option<Located<Period>>,
    /// How long its queries may take. 30s by default.
    deadline: Option<Located<Period>>,
    /// Whether its queries' filters, projections and joins run at the sources. True by default.
    push_down: Option<bool>,
    /// How its transactions are committed.
    commit: Rule,
    /// The member that is its transactions' backup coordinator. By default a broker finds one.
    pub(super) backup: Option<Located<String>>,
}

/// A file or a PostgreSQL URL, alone or with terms.
#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "AgentsSource")]
#[expect(dead_code, reason = "it only describes what `Source::of` reads")]
enum Written {
    Short(String),
    Long(Source),
}

/// A database, and the terms on which it is shared.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "AgentsSourceTerms")]
pub(super) struct Source {
    /// A SQLite database, a SQL script for one, an XML file or a CSV file.
    pub(super) file: Option<FileName>,
    /// A PostgreSQL database, as `postgresql://USER@/DATABASE?host=SOCKET_FOLDER`.
    pub(super) url: Option<Located<String>>,
    /// The tables that are shared, each with its columns, or `[]` for all. By default everything.
    pub(super) share: Option<Located<BTreeMap<String, Vec<String>>>>,
    /// What it will not do. The root of a query does the filters, projections and joins instead.
    pub(super) refuses: Vec<Operation>,
    /// Whether updates change the file itself. By default as the member says.
    pub(super) in_place: Option<bool>,
}

impl Source {
    pub(super) fn of(setting: &Setting) -> Result<Self, Fault> {
        match setting.text() {
            Some(text) if text.contains("://") => {
                Ok(Self { url: Some(setting.decode()?), ..Self::default() })
            }
            Some(_) => Ok(Self { file: Some(setting.decode()?), ..Self::default() }),
            None => setting.decode(),
        }
    }
}

fn period(setting: &Option<Located<Period>>, seconds: u64) -> Result<Duration, Fault> {
    match setting {
        Some(period) if period.0 < Duration::from_millis(10) => {
            Err(period.fault("this must be at least 10ms"))
        }
        _ => Ok(setting.as_ref().map_or(Duration::from_secs(seconds), |period| period.0)),
    }
}

impl Settings {
    pub(super) fn config(&self, scenario: &Scenario) -> Result<NodeConfig, Fault> {
        if let Some(absence) = self.absence.as_ref().filter(|it| it.0 < LEAST_ABSENCE) {
            return Err(absence.fault("this must be at least 20s"));
        }
        let options = Options {
            deadline: period(&self.deadline, 30)?,
            pushes_down: self.push_down.unwrap_or(true),
            rule: self.commit,
            backup: self.backup.as_ref().map(|name| name.value.clone()),
        };
        Ok(NodeConfig {
            community: self.community.clone().unwrap_or_else(|| "default".into()),
            key: self
                .key
                .clone()
                .unwrap_or_else(|| format!("{:016x}", scenario.seed.named("agents key").0)),
            options,
            memory: self.memory.map_or(64_000_000, |size| size.0),
            storage: self.storage.map_or(1_000_000_000, |size| size.0),
            visitors: self.visitors.unwrap_or(8),
            lock_timeout: period(&self.lock_timeout, 10)?,
            patience: period(&self.patience, 3)?,
            absence: period(&self.absence, 300)?,
            hops: scenario.network.hops,
        })
    }
}
