//! A benchmark suite: scenarios, how often each is run, and how much worse a metric may get.

use std::path::PathBuf;
use std::sync::Arc;

use emud_world::Fault;
use indexmap::IndexMap;
use serde::Deserialize;

use crate::files::{Files, Location};
use crate::{Backend, BuiltIns, Located, Override, Scenario, Setting, load};

const DEFAULT_REPEATS: u32 = 10;
/// The most runs of one case.
pub const MAX_REPEATS: u32 = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(default, rename = "version")]
    _version: Option<u32>,
    #[serde(default)]
    subject: Subject,
    scenarios: Located<Vec<Setting>>,
    #[serde(default)]
    set: IndexMap<Located<String>, Setting>,
    repeats: Option<Located<u32>>,
    #[serde(default)]
    thresholds: IndexMap<Located<String>, Located<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    scenario: Setting,
    name: Option<Located<String>>,
    #[serde(default)]
    set: IndexMap<Located<String>, Setting>,
    repeats: Option<Located<u32>>,
}

/// What a suite is there to measure.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    /// What its nodes run.
    #[default]
    Nodes,
    /// That, and emud itself: its times, its memory and its errors.
    Emud,
}

/// A suite file that has been read, with the scenarios that it names.
pub struct Suite {
    /// The file's name without its ending.
    pub name: String,
    /// What it measures.
    pub subject: Subject,
    /// In the file's order.
    pub cases: Vec<Case>,
    /// Each pattern of metrics and its tolerance, as written.
    pub thresholds: Vec<(Located<String>, Located<String>)>,
    files: Arc<Files>,
}

/// One scenario of a suite.
pub struct Case {
    /// No other case of the suite has it.
    pub name: String,
    /// How many times it is run, always with the same seed, if that has been said.
    pub repeats: Option<u32>,
    scenario: String,
    tree: Setting,
}

impl Suite {
    /// Whether `name` finds a file that is meant as a suite.
    pub fn is_named(name: &str, built_ins: BuiltIns) -> bool {
        load::peek(name, built_ins).is_some_and(|tree| load::is_suite(&tree))
    }

    /// Loads a suite from where a scenario would be found. A scenario is a suite of one case.
    pub fn load(name: &str, changes: &[Override], built_ins: BuiltIns) -> Result<Self, Fault> {
        let files = Arc::new(Files::new(built_ins));
        let location = load::find_from_here(name, &files)?;
        let tree = load::read_tree(&location, &files)?;
        let mut suite = Self {
            name: location.stem(),
            subject: Subject::Nodes,
            cases: Vec::new(),
            thresholds: Vec::new(),
            files,
        };
        if load::is_suite(&tree) {
            load::check_version(&tree)?;
            suite.fill(tree.decode()?, &location, built_ins)?;
        } else if ["nodes", "extends", "scenario"].iter().any(|key| tree.get(key).is_some()) {
            let (tree, name) = load::read(&location, &suite.files, &mut Vec::new())?;
            suite.name = name.unwrap_or(suite.name);
            let name = suite.name.clone();
            let scenario = suite.name.clone();
            suite.cases.push(Case { name, repeats: None, scenario, tree });
        } else {
            let fault = tree.fault("a suite needs a `scenarios:` key");
            return Err(fault.help("`emud new quick` writes one to start from"));
        }
        for case in &mut suite.cases {
            let files = case.files();
            changes.iter().try_for_each(|change| change.apply(&mut case.tree, &files))?;
        }
        Ok(suite)
    }

    fn fill(&mut self, written: Written, at: &Location, built_ins: BuiltIns) -> Result<(), Fault> {
        if written.scenarios.value.is_empty() {
            return Err(written.scenarios.fault("a suite needs at least one scenario"));
        }
        let usual = read_repeats(written.repeats.as_ref())?;
        for (number, listed) in written.scenarios.value.iter().enumerate() {
            // A scenario's inputs are all that its `Files` has read, so each case reads the suite
            // anew.
            let files = Arc::new(Files::new(built_ins));
            let own: Written = load::read_tree(at, &files)?.decode()?;
            let item = own.scenarios.value.get(number).unwrap_or(listed).clone();
            let entry = match item.entries() {
                Some(_) => item.decode()?,
                None => Entry { scenario: item, name: None, set: IndexMap::new(), repeats: None },
            };
            let (mut tree, scenario) = load::read_named(&entry.scenario, at, &mut Vec::new())?;
            for (key, value) in own.set.iter().chain(&entry.set) {
                crate::overrides::set(&mut tree, key, value)?;
            }
            let name = entry.name.map_or_else(|| Ok(scenario.clone()), check_name)?;
            if self.cases.iter().any(|case| case.name == name) {
                let fault = listed.fault(format!("two cases are called `{name}`"));
                return Err(fault.help("write `{scenario: …, name: …}` for one of them"));
            }
            let repeats = read_repeats(entry.repeats.as_ref())?.or(usual);
            self.cases.push(Case { name, repeats, scenario, tree });
        }
        self.subject = written.subject;
        self.thresholds = written.thresholds.into_iter().collect();
        Ok(())
    }

    /// The built-in files that it and its scenarios have read so far.
    pub fn built_ins_read(&self) -> Vec<PathBuf> {
        let mut all = self.files.built_ins_read();
        all.extend(self.cases.iter().flat_map(|case| case.files().built_ins_read()));
        all.sort();
        all.dedup();
        all
    }
}

impl Case {
    /// Its scenario in full.
    pub fn check(&self) -> Result<Scenario, Fault> {
        load::check_version(&self.tree)?;
        Scenario::check(self.scenario.clone(), self.tree.clone())
    }

    /// How many times it is run. On the `virtual` backend a second run would only repeat the first.
    pub fn runs(&self) -> u32 {
        let backend = self.tree.get("backend").and_then(|it| it.decode().ok());
        self.repeats.unwrap_or(if backend == Some(Backend::Virtual) { 1 } else { DEFAULT_REPEATS })
    }

    fn files(&self) -> Arc<Files> {
        self.tree.place().source.files.clone()
    }
}

fn check_name(name: Located<String>) -> Result<String, Fault> {
    if name.value.trim().is_empty() || name.value.contains(|c: char| c == '/' || c.is_control()) {
        return Err(name.fault("a case's name needs some text, with no `/` or control character"));
    }
    Ok(name.value)
}

fn read_repeats(written: Option<&Located<u32>>) -> Result<Option<u32>, Fault> {
    match written {
        Some(repeats) if (1..=MAX_REPEATS).contains(&repeats.value) => Ok(Some(repeats.value)),
        Some(repeats) => Err(repeats.fault(format!("`repeats` must be from 1 to {MAX_REPEATS}"))),
        None => Ok(None),
    }
}
