//! Settings that would have no effect, such as `burst` where nothing is lost.
//!
//! Such a setting is an error, unless it had an effect before a later file or flag took that away:
//! `--set capture=none` need not also remove the file's `limit`. So each tree is [`note`]d before
//! anything is laid over it. That is why these rules read the tree and not the checked scenario,
//! and why they pass over any value that is wrong in itself.

mod groups;
mod medium;
mod protocols;
mod signals;
mod times;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use emud_world::{Fault, Period, Time, TimeOfDay};
use serde::de::DeserializeOwned;

use self::groups::Group;
pub use self::protocols::{Dependency, Written};
use crate::scenario::DEFAULT_CLOCK;
use crate::{Access, Backend, Capture, CaptureMode, NetworkLayer, Place, Scenario, Setting};

/// A file or a flag, with a line and a column. A [`Place`] would keep its own file alive.
type Position = (String, usize, usize);

/// The settings that have had an effect at some stage, by where they were written.
#[derive(Debug, Default)]
pub(crate) struct UsedSettings {
    /// Those that have had what they need.
    met: BTreeSet<Position>,
    /// The times that have been within the run.
    in_time: BTreeSet<Position>,
    /// The records of runs. Those hold what flags had switched off, and must load as they are.
    records: BTreeMap<String, Option<Time>>,
    stages: protocols::Stages,
}

impl UsedSettings {
    fn is_recorded(&self, place: &Place) -> bool {
        self.records.contains_key(&place.source.name)
    }
}

fn position(place: &Place) -> Position {
    (place.source.name.clone(), place.line, place.column)
}

/// The settings of one tree that depend on others.
#[derive(Default)]
struct Survey<'a> {
    used: Vec<&'a Place>,
    /// Each with its key, and what it lacks.
    unused: Vec<(&'a Place, &'static str, &'static str)>,
}

impl<'a> Survey<'a> {
    /// Files the setting under `key`, if there is one, by whether its `need` is met.
    fn require(&mut self, map: Branch<'a>, key: &'static str, is_met: bool, need: &'static str) {
        match map.get(key).place() {
            Some(place) if is_met => self.used.push(place),
            Some(place) => self.unused.push((place, key, need)),
            None => {}
        }
    }

    /// Files a network, even one without settings, by whether any node is on it.
    fn require_network(&mut self, network: Branch<'a>, has_nodes: bool) {
        match network.0.map(Setting::place) {
            Some(place) if has_nodes => self.used.push(place),
            Some(place) => {
                self.unused.push((place, "networks", "a node on each, and this has none"))
            }
            None => {}
        }
    }

    fn refuse_unused(self) -> Result<(), Fault> {
        match self.unused.into_iter().find(|(place, ..)| !was_used(place)) {
            Some((place, key, need)) => Err(no_effect(place, key, need)),
            None => Ok(()),
        }
    }
}

fn no_effect(place: &Place, key: &str, need: &str) -> Fault {
    place.fault(format!("`{key}` has no effect: it needs {need}"))
}

/// A part of a tree that has not been checked, and may be absent.
#[derive(Clone, Copy)]
struct Branch<'a>(Option<&'a Setting>);

impl<'a> Branch<'a> {
    fn of(setting: &'a Setting) -> Self {
        Self(Some(setting).filter(|setting| !crate::resolve::is_removed(setting)))
    }

    fn get(self, key: &str) -> Self {
        self.0.and_then(|map| map.get(key)).map_or(Self(None), Self::of)
    }

    /// Where it is written, unless it is absent or empty.
    fn place(self) -> Option<&'a Place> {
        let is_empty = |setting: &Setting| {
            setting.is_null()
                || setting.items().is_some_and(<[_]>::is_empty)
                || setting.entries().is_some_and(<[_]>::is_empty)
        };
        self.0.filter(|setting| !is_empty(setting)).map(Setting::place)
    }

    fn is_given(self) -> bool {
        self.place().is_some()
    }

    fn value<T: DeserializeOwned>(self) -> Option<T> {
        self.0?.decode().ok()
    }

    fn is<T: DeserializeOwned + PartialEq>(self, value: T) -> bool {
        self.value() == Some(value)
    }

    /// The items of a list.
    fn items(self) -> impl Iterator<Item = Self> {
        self.0.and_then(Setting::items).unwrap_or_default().iter().map(Self::of)
    }

    /// The keys and values of a map, less those that are removed.
    fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        let entries = self.0.and_then(Setting::entries).unwrap_or_default().iter();
        let branches = entries.map(|(key, value)| (key.as_str(), Self::of(value)));
        branches.filter(|(_, branch)| branch.0.is_some())
    }
}

/// Remembers which of a tree's settings have an effect as it stands.
pub(crate) fn note(tree: &Setting) {
    let root = Branch::of(tree);
    let mut survey = survey(root);
    wifi(root, &mut survey);
    let in_time = times::within_the_run(root);
    let files = &tree.place().source.files;
    let mut used = files.used_settings();
    used.met.extend(survey.used.into_iter().map(position));
    used.in_time.extend(in_time.into_iter().map(position));
    protocols::note(root, &mut used.stages);
}

/// Lets every setting of a run's record stand. `ended` is when an endless run was ended.
pub(crate) fn note_record(record: &Setting, ended: Option<Time>) {
    let source = &record.place().source;
    source.files.used_settings().records.insert(source.name.clone(), ended);
}

/// When the endless run ended whose record has this place, if one has.
pub(crate) fn recorded_end(place: &Place) -> Option<Time> {
    place.source.files.used_settings().records.get(&place.source.name).copied().flatten()
}

/// Whether a place is in the record of a run.
pub(crate) fn is_recorded(place: &Place) -> bool {
    place.source.files.used_settings().is_recorded(place)
}

/// Whether the setting at `place` had an effect before some file or flag was laid over it.
fn was_used(place: &Place) -> bool {
    let used = place.source.files.used_settings();
    used.is_recorded(place) || used.met.contains(&position(place))
}

impl Scenario {
    /// Whether the time at `place` was within the run until another file or flag changed that.
    /// Cutting someone else's scenario short is fair, and worth no more than a warning.
    pub(crate) fn was_shortened(&self, place: &Place) -> bool {
        let duration = Branch::of(&self.tree).get("duration").place();
        let is_elsewhere = duration.is_some_and(|own| !Arc::ptr_eq(&own.source, &place.source));
        let used = place.source.files.used_settings();
        used.is_recorded(place) || (is_elsewhere && used.in_time.contains(&position(place)))
    }

    /// Refuses the first setting that has no effect, and never had one.
    pub(crate) fn refuse_unused(&self) -> Result<(), Fault> {
        survey(Branch::of(&self.tree)).refuse_unused()?;
        times::refuse_late_links(self)
    }

    /// Refuses `wifi` if no node is on a radio. That is not for loading to judge, since `emud-node`
    /// puts every node on a card if none is marked.
    pub fn refuse_unused_wifi(&self) -> Result<(), Fault> {
        let mut survey = Survey::default();
        wifi(Branch::of(&self.tree), &mut survey);
        survey.refuse_unused()
    }
}

fn survey(root: Branch<'_>) -> Survey<'_> {
    let groups = Group::all(root);
    let mut survey = Survey::default();
    medium::survey(root, &groups, &mut survey);
    signals::survey(root, &groups, &mut survey);
    groups::survey(root, &groups, &mut survey);
    network(root, &groups, &mut survey);
    capture(root.get("capture"), &mut survey);
    survey.require(root, "drain", root.get("traffic").is_given(), "`traffic`");
    for event in root.get("events").items() {
        survey.require(event, "id", event.get("ask").is_given(), "an `ask`, whose answer it names");
    }
    survey
}

/// A value that only spells out its default is let pass, as the resolved scenario has them all.
fn network<'a>(root: Branch<'a>, groups: &[Group<'a>], survey: &mut Survey<'a>) {
    const NEED: &str = "a node with `protocols`; programs and `traffic` do not use it";
    let any = groups.iter().any(Group::has_protocols);
    let network = root.get("network");
    let access = root.get("medium").get("access").value().unwrap_or(Access::Links);
    let usual = NetworkLayer::default();
    let defaults = [
        ("hello", network.get("hello").is(usual.hello)),
        ("hops", network.get("hops").is(usual.hops)),
        ("jitter", network.get("jitter").is::<Period>(NetworkLayer::usual_jitter(access))),
    ];
    for (key, is_default) in defaults {
        survey.require(network, key, any || is_default, NEED);
    }
    // In virtual time, the capture is dated by it.
    let is_virtual = root.get("backend").value().is_some_and(Backend::keeps_virtual_time);
    let is_default = root.get("clock").is::<TimeOfDay>(DEFAULT_CLOCK);
    survey.require(root, "clock", any || is_virtual || is_default, NEED);
}

fn capture<'a>(capture: Branch<'a>, survey: &mut Survey<'a>) {
    let Some(Ok(Capture { mode, .. })) = capture.0.map(Capture::read) else { return };
    survey.require(capture, "one_in", mode == CaptureMode::Sampled, "`mode: sampled`");
    survey.require(capture, "limit", mode != CaptureMode::None, "a `mode` other than `none`");
}

fn wifi<'a>(root: Branch<'a>, survey: &mut Survey<'a>) {
    let has_radio = |group: &Group<'_>| {
        let mut networks = group.settings.get("networks").entries();
        group.may_have_radio() || networks.any(|(_, own)| own.get("radio").is_given())
    };
    let any = Group::all(root).iter().any(has_radio);
    let is_mesh = root.get("wifi").get("mode").is(crate::WifiMode::Mesh);
    let is_usual = root.get("wifi").get("bssid").is(crate::Wifi::default().bssid);
    survey.require(root.get("wifi"), "bssid", !is_mesh || is_usual, "`mode: adhoc`");
    survey.require(root, "wifi", any, "a node with a `radio`, or with `host: external`");
}
