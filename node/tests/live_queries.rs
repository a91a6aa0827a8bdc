//! A live query is accepted and refused as a written one is.

mod folder;

use std::time::Duration;

use emud_core::{Experiment, Outcome, Preparation, Protocol, Score, Unreadable};
use emud_node::REGISTRY;
use emud_scenario::{Event, LiveEvent, Scenario, load_text};
use emud_world::{Contact, Fault, Time};
use schemars::{Schema, SchemaGenerator};

const SCENARIO: &str = "
version: 1
duration: 1m
nodes:
  a:
    at: [0, 0]
    protocols:
      cqp: {role: beacon, data: {cafe: cafes.csv}}
      broker: {streams: {cafes: cafes.csv}, queries: {all: SELECT name FROM cafes EVERY 5s}}
      sib: {}
      agents: {}
      solar: {}
  b:
    at: [10, 0]
    protocols: {cqp: {knows: [hotel]}}
workload:
  cqp: {instances: 8, queries: [1, 0, 0]}
  broker: {offers: {shoppers: a, every: 5s}}
events:
  - {at: 30s, node: a, ask: {broker: SELECT item FROM offers INTO items}}
";

fn experiment(name: &str) -> &'static dyn Experiment {
    *REGISTRY.iter().find(|experiment| experiment.name() == name).unwrap()
}

/// The scenario with one more ask, and that ask.
fn with_ask(scenario: &Scenario, node: &str, protocol: &str, text: &str) -> (Scenario, Event) {
    let event = format!("{{node: {node}, ask: {{{protocol}: {text:?}}}}}");
    let action = LiveEvent::parse(scenario, "event", &event).unwrap().actions()[0].clone();
    let ask = Event { at: Time::from_seconds(1.0), action };
    (scenario.with_events([std::slice::from_ref(&ask), &scenario.events].concat()), ask)
}

/// Has only the methods that `Experiment` requires.
struct Untyped(&'static dyn Experiment);

impl Experiment for Untyped {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn number(&self) -> u8 {
        self.0.number()
    }

    fn messages(&self) -> &'static [&'static str] {
        self.0.messages()
    }

    fn metrics(&self) -> Vec<String> {
        self.0.metrics()
    }

    fn schemas(&self, generator: &mut SchemaGenerator) -> [Schema; 2] {
        self.0.schemas(generator)
    }

    fn prepare(&self, scenario: &Scenario, contacts: &[Contact]) -> Result<Preparation, Fault> {
        self.0.prepare(scenario, contacts)
    }

    fn instantiate(&self, inputs: &[u8]) -> Result<Box<dyn Protocol>, Unreadable> {
        self.0.instantiate(inputs)
    }

    fn score(&self, outcome: Outcome<'_>) -> Result<Score, Unreadable> {
        self.0.score(outcome)
    }
}

fn scenario() -> (Scenario, tempfile::TempDir) {
    folder::scenario(SCENARIO, &[("cafes.csv", "name,seats\nRoma,12\n")])
}

#[test]
fn a_live_query_gets_the_verdict_and_the_message_of_a_written_one() {
    let (scenario, _folder) = scenario();
    for (node, protocol, text, is_sound) in [
        ("a", "cqp", "SELECT name FROM cafe WHERE seats > 3", true),
        ("a", "cqp", "SELECT cuisine FROM restaurant LIMIT 2", true),
        ("a", "cqp", "SELECT cusine FROM restaurant", false),
        ("b", "cqp", "SELECT style FROM hotel", true),
        ("b", "cqp", "SELECT name FROM cafe", false),
        ("a", "broker", "SELECT price FROM offers, cafes EVERY 1s", true),
        ("a", "broker", "SELECT item FROM items", true),
        ("a", "broker", "SELECT price FROM items", false),
        ("a", "broker", "SELECT lift FROM sightings", false),
        ("a", "broker", "INSERT INTO cafes VALUES ('Bar', 3)", true),
        // It would come first, and leave the written query without its attribute.
        ("a", "broker", "SELECT price FROM offers INTO items", false),
        ("a", "sib", "SELECT * { ?s ?p ?o }", true),
        ("a", "sib", "SELECT * { ?s ?p", false),
        ("a", "agents", "1 + 1", true),
        ("a", "agents", "for $x in", false),
        ("a", "solar", "/door", true),
        ("a", "solar", "{filter:", false),
    ] {
        let experiment = experiment(protocol);
        let (written, query) = with_ask(&scenario, node, protocol, text);
        let verdict = |result: Result<(), Fault>| result.map_err(|fault| fault.to_string());
        let expected = verdict(experiment.prepare(&written, &[]).map(drop));
        assert_eq!(expected.is_ok(), is_sound, "{text}: {expected:?}");
        assert_eq!(verdict(experiment.check_query(&scenario, &[], &query)), expected);
        assert_eq!(verdict(Untyped(experiment).check_query(&scenario, &[], &query)), expected);
    }
}

#[test]
fn a_live_query_may_read_the_stream_that_an_earlier_one_made() {
    let (scenario, _folder) = scenario();
    let (_, maker) = with_ask(&scenario, "a", "broker", "select seats from cafes into sizes");
    let (_, reader) = with_ask(&scenario, "a", "broker", "SELECT seats FROM sizes");
    let earlier = [maker];
    for broker in [experiment("broker"), &Untyped(experiment("broker"))] {
        assert!(broker.check_query(&scenario, &earlier, &reader).is_ok());
        let fault = broker.check_query(&scenario, &[], &reader).unwrap_err();
        assert!(fault.to_string().contains("unknown stream"), "{fault}");
    }
}

#[test]
fn checking_a_query_generates_no_workload() {
    let text = "{version: 1, duration: 1m, nodes: {a: {at: [0, 0], protocols: {sib: {}}}}, \
                workload: {sib: {every: 1s}}}";
    let (mut scenario, _folder) = folder::scenario(text, &[]);
    let (_, query) = with_ask(&scenario, "a", "sib", "ASK { ?s ?p ?o }");
    scenario.duration = Duration::from_secs(10_000_000);
    assert!(experiment("sib").prepare(&scenario, &[]).is_err(), "the workload is too large");
    assert!(experiment("sib").check_query(&scenario, &[], &query).is_ok());
}

#[test]
fn only_cqp_with_queries_and_untyped_experiments_need_contacts() {
    let needing = |more: &str| {
        let text = format!("nodes: {{a: {{protocols: {{cqp: {{}}}}}}}}\n{more}");
        let scenario = load_text("test", &text, &[]).unwrap();
        assert!(Untyped(experiment("sib")).reads_contacts(&scenario));
        let needing = REGISTRY.iter().filter(|experiment| experiment.reads_contacts(&scenario));
        Vec::from_iter(needing.map(|experiment| experiment.name()))
    };
    assert_eq!(needing("workload: {cqp: {}}"), ["cqp"]);
    assert_eq!(needing("events: [{at: 1s, node: a, ask: {cqp: SELECT * FROM dish}}]"), ["cqp"]);
    assert_eq!(needing(""), [""; 0]);
}
