//! From a scenario's text to its links and its medium, and frames to put in that.

use std::sync::Arc;

use emud_medium::{
    Change, Conditions, Contacts, Frame, Gate, LinkChange, LinkStream, Medium, MediumEvent,
    MediumFrame, Reception,
};
use emud_scenario::Scenario;
use emud_world::{Contact, InterfaceId, Time};

pub(crate) fn scenario(text: &str) -> Scenario {
    emud_scenario::load_text("t", text, &[]).unwrap()
}

/// With a file beside it, which `FILE` stands for.
pub(crate) fn scenario_with(text: &str, name: &str, content: &str) -> Scenario {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, content).unwrap();
    scenario(&text.replace("FILE", path.to_str().unwrap()))
}

/// Why a scenario is refused.
pub(crate) fn refusal(text: &str) -> String {
    emud_scenario::load_text("t", text, &[]).map(drop).unwrap_err().to_string()
}

/// How node 0 reaches another, so many seconds into the run.
pub(crate) fn reception(scenario: &Scenario, to: u32, seconds: f64) -> Reception {
    let mut conditions = Conditions::new(Arc::new(scenario.clone()));
    conditions.reception(Time::from_seconds(seconds), InterfaceId(0), InterfaceId(to)).unwrap()
}

/// A whole run's stream, by kind.
#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) changes: Vec<LinkChange>,
    pub(crate) gates: Vec<Gate>,
    pub(crate) contacts: Vec<Contact>,
}

pub(crate) fn stream(scenario: &Scenario) -> LinkStream {
    LinkStream::new(Arc::new(scenario.clone()))
}

pub(crate) fn plan(text: &str) -> Plan {
    plan_of(&scenario(text))
}

pub(crate) fn plan_of(scenario: &Scenario) -> Plan {
    let all = stream(scenario).read(Time::NEVER);
    let mut contacts = Contacts::new(scenario.end());
    contacts.add(&all);
    let gate = |change: &Change| if let Change::Gate(gate) = change { Some(*gate) } else { None };
    Plan {
        changes: all.iter().filter_map(Change::link).copied().collect(),
        gates: all.iter().filter_map(gate).collect(),
        contacts: contacts.finish(),
    }
}

pub(crate) fn medium(text: &str) -> Medium {
    medium_of(&scenario(text))
}

/// As it is at time 0, with every later change scheduled.
pub(crate) fn medium_of<F: MediumFrame>(scenario: &Scenario) -> Medium<F> {
    let mut medium = Medium::new(scenario);
    medium.schedule(&stream(scenario).read(Time::NEVER));
    while medium.poll(Time::ZERO).is_some() {}
    medium
}

/// A frame of 250 bytes, which takes 1 ms at the default 2 Mbit/s under `access: links`.
pub(crate) fn frame(to: Option<u32>) -> Frame {
    to.map_or([0xff; 6], |id| InterfaceId(id).mac()).into_iter().chain([0; 244]).collect()
}

pub(crate) fn millis(count: u64) -> Time {
    micros(count * 1000)
}

pub(crate) fn micros(count: u64) -> Time {
    Time::from_nanos(count * 1000)
}

/// Who receives it, and at which microsecond, until the air is empty.
pub(crate) fn arrivals(medium: &mut Medium) -> Vec<(u32, u64)> {
    arrivals_by(medium, Time::NEVER)
}

/// The same, up to and including a time.
pub(crate) fn arrivals_by(medium: &mut Medium, time: Time) -> Vec<(u32, u64)> {
    let events = std::iter::from_fn(|| medium.poll(time));
    events
        .filter_map(|(at, event)| match event {
            MediumEvent::Arrived(node, _) => Some((node.0, at.nanos() / 1000)),
            _ => None,
        })
        .collect()
}

#[track_caller]
pub(crate) fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}

#[track_caller]
pub(crate) fn assert_within(found: f64, expected: f64, share: f64) {
    assert_near(found, expected, share * expected);
}
