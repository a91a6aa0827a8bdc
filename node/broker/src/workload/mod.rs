//! Streams that are generated from the nodes' movement, and the choice of a baseline.

mod offers;
mod road;
mod warehouse;

use emud_scenario::{Located, Node, Scenario};
use emud_world::{Fault, NodeId, Stream, Time, Value};
use rand::RngExt;
use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::experiment::{NAME, Warning};
use crate::inputs::Strategy;

/// The most tuples that one workload generates.
const MAX_TUPLES: usize = 5_000_000;

/// What to generate for the brokers, and how tuples get about.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "BrokerWorkload")]
pub struct Workload {
    /// Has every broker follow a baseline in place of the protocol.
    baseline: Option<Located<Baseline>>,
    /// The node that `baseline: sink` sends to. By default the broker nearest the middle.
    sink: Option<Located<String>>,
    /// The stream `sightings`: sensors that see passing forklifts.
    warehouse: Option<warehouse::Warehouse>,
    /// The stream `events`: accidents, hard braking, free parking spaces and emergency vehicles.
    road: Option<road::Road>,
    /// The stream `offers`: prices that shoppers post.
    offers: Option<offers::Offers>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "BrokerBaseline")]
enum Baseline {
    /// The protocol itself.
    None,
    /// Every node passes every tuple on once, and answers from what it has.
    Flood,
    /// Every tuple goes to one node, which answers every query.
    Sink,
}

/// A generated stream. Each row has its producer and its time.
pub(crate) struct Generated {
    pub(crate) name: &'static str,
    pub(crate) columns: &'static [&'static str],
    pub(crate) rows: Vec<(NodeId, Time, Vec<Value>)>,
}

fn is_broker(scenario: &Scenario, node: &Node) -> bool {
    scenario.group_of(node.id).protocols.contains_key(NAME)
}

/// The nodes whose own name or group's name matches a pattern such as `lift*`.
fn nodes<'a>(pattern: &Located<String>, scenario: &'a Scenario) -> Result<Vec<&'a Node>, Fault> {
    let wanted = WildMatch::new(pattern);
    let is_named =
        |it: &&Node| wanted.matches(&it.name) || wanted.matches(&scenario.group_of(it.id).name);
    let nodes: Vec<_> = scenario.nodes.iter().filter(is_named).collect();
    if nodes.is_empty() {
        let groups = scenario.groups.iter().map(|group| group.name.as_str());
        return Err(pattern
            .fault(format!("no node or group is called `{}`", pattern.value))
            .suggest(pattern, groups));
    }
    Ok(nodes)
}

/// The same, for nodes that are to produce tuples.
fn brokers<'a>(pattern: &Located<String>, scenario: &'a Scenario) -> Result<Vec<&'a Node>, Fault> {
    let nodes = nodes(pattern, scenario)?;
    match nodes.iter().find(|node| !is_broker(scenario, node)) {
        Some(node) => Err(pattern.fault(format!("`{}` does not run `{NAME}`", node.name))),
        None => Ok(nodes),
    }
}

fn too_many(at: &Located<String>) -> Fault {
    at.fault(format!("this would generate more than {MAX_TUPLES} tuples")).help("shorten the run")
}

/// The moments of a Poisson process within the run, in whole tenths of a second.
fn moments(mean: f64, scenario: &Scenario, random: &mut Stream) -> Vec<f64> {
    let mut now = 0.0;
    let next = || {
        now -= mean * (1.0 - random.random::<f64>()).ln();
        Some(tenths(now)).filter(|now| *now < scenario.duration.as_secs_f64())
    };
    std::iter::from_fn(next).take(MAX_TUPLES + 1).collect()
}

fn tenths(number: f64) -> f64 {
    (number * 10.0).round() / 10.0
}

fn whole(number: f64) -> Value {
    Value::Int(number.round() as i64)
}

fn text(text: impl AsRef<str>) -> Value {
    Value::Text(text.as_ref().into())
}

impl Workload {
    /// The streams, and the encounters on the road that drivers should be warned of.
    pub(crate) fn generate(
        &self,
        scenario: &Scenario,
    ) -> Result<(Vec<Generated>, Vec<Warning>), Fault> {
        let (road, warnings) =
            self.road.as_ref().map(|it| it.generate(scenario)).transpose()?.unzip();
        let warehouse = self.warehouse.as_ref().map(|it| it.generate(scenario)).transpose()?;
        let offers = self.offers.as_ref().map(|it| it.generate(scenario)).transpose()?;
        Ok((
            [warehouse, road, offers].into_iter().flatten().collect(),
            warnings.unwrap_or_default(),
        ))
    }

    /// The streams of [`Self::generate`], without their rows.
    pub(crate) fn empty_streams(&self) -> Vec<Generated> {
        let warehouse = self.warehouse.as_ref().map(|_| warehouse::SIGHTINGS);
        let road = self.road.as_ref().map(|_| road::EVENTS);
        let offers = self.offers.as_ref().map(|_| offers::OFFERS);
        [warehouse, road, offers].into_iter().flatten().collect()
    }

    pub(crate) fn strategy(&self, scenario: &Scenario) -> Result<Strategy, Fault> {
        let candidates = match &self.sink {
            Some(name) => brokers(name, scenario)?,
            None => scenario.nodes.iter().filter(|node| is_broker(scenario, node)).collect(),
        };
        Ok(match self.baseline.as_ref().map(|baseline| baseline.value) {
            None | Some(Baseline::None) => Strategy::Broker,
            Some(Baseline::Flood) => Strategy::Flood,
            Some(Baseline::Sink) => {
                let place = |node: &Node| node.trajectory.position(Time::ZERO);
                let middle = (1..).zip(&candidates).fold(
                    Default::default(),
                    |middle: emud_world::Point, (count, node)| {
                        middle.towards(place(node), 1.0 / f64::from(count))
                    },
                );
                let off = |node: &Node| place(node).distance(middle);
                let central = candidates.iter().min_by(|a, b| off(a).total_cmp(&off(b)));
                central.map_or(Strategy::Broker, |node| Strategy::Sink(node.id))
            }
        })
    }
}
