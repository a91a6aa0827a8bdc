//! The generated instances, and the beacons that they sit on.

use std::f64::consts::TAU;
use std::sync::Arc;
use std::time::Duration;

use emud_scenario::Setting;
use emud_world::{Fault, NodeId, Point, Stream, Time, Value};
use rand::RngExt;

use super::city::{ADJECTIVES, CHOICES, CLASSES, Class, NOUNS};
use super::{Parameters, Workload};

/// Where beacons are dense, only the nearest few hold an instance.
const MOST_HOLDERS: usize = 6;
/// An instance with no place sits on this many beacons, chosen at random.
const SCATTERED_COPIES: usize = 3;
/// How long a transient instance lasts, in seconds.
const LIFETIMES: std::ops::Range<f64> = 600.0..3600.0;

/// Rows of one class that share their columns.
pub(crate) struct Batch {
    pub(crate) columns: Vec<String>,
    pub(crate) records: Vec<Record>,
}

/// A row, when it exists, and who provides it.
pub(crate) struct Record {
    pub(crate) values: Vec<Value>,
    pub(crate) from: Time,
    pub(crate) until: Option<Time>,
    pub(crate) holders: Arc<[NodeId]>,
}

fn columns(class: &Class) -> Vec<String> {
    let [a, b] = if class.located { ["x", "y"] } else { ["stars", "day"] };
    ["name", a, b, class.category, class.amount.name()].map(String::from).into()
}

/// The classes of [`Workload::data`], without their rows.
pub(crate) fn empty_classes(setting: &Setting) -> Result<Vec<(&'static str, Batch)>, Fault> {
    let classes = &CLASSES[..Parameters::read(setting)?.classes];
    let empty = |class| Batch { columns: columns(class), records: Vec::new() };
    Ok(classes.iter().map(|class| (class.name, empty(class))).collect())
}

impl Workload<'_> {
    /// Each class's name and rows.
    pub(crate) fn data(&self) -> impl Iterator<Item = (&'static str, Batch)> {
        self.classes().iter().map(|class| {
            let mut random = self.seed.named("data").named(class.name).stream();
            let records = (0..self.parameters.instances).map(|_| self.record(class, &mut random));
            (class.name, Batch { columns: columns(class), records: records.collect() })
        })
    }

    fn record(&self, class: &Class, random: &mut Stream) -> Record {
        let mut choose = |words: &[&'static str; CHOICES]| words[random.random_range(0..CHOICES)];
        let name = Value::Text(format!("{} {}", choose(&ADJECTIVES), choose(&NOUNS)).into());
        let category = Value::Text(choose(&class.categories).into());
        let ([a, b], holders) =
            if class.located { self.locate(random) } else { self.scatter(random) };
        let values = vec![name, Value::Int(a), Value::Int(b), category, class.amount.draw(random)];
        let (from, until) = if class.transient {
            // It may have begun before the run, so that time 0 is like any other.
            let lifetime = random.random_range(LIFETIMES);
            let end = Time::from_seconds(
                random.random_range(0.0..self.scenario.duration.as_secs_f64() + lifetime),
            );
            (end - Duration::from_secs_f64(lifetime), Some(end))
        } else {
            (Time::ZERO, None)
        };
        Record { values, from, until, holders: holders.into() }
    }

    fn any_beacon(&self, random: &mut Stream) -> (NodeId, Point) {
        self.terrain.beacons[random.random_range(0..self.terrain.beacons.len())]
    }

    /// A place within reach of some beacon, in whole metres, and the beacons that know of it.
    fn locate(&self, random: &mut Stream) -> ([i64; 2], Vec<NodeId>) {
        let (_, centre) = self.any_beacon(random);
        let reach = self.parameters.reach.0;
        let distance = (reach - 1.0) * random.random::<f64>().sqrt();
        let angle = random.random_range(0.0..TAU);
        let at = Point::new(
            (centre.x + distance * angle.cos()).round(),
            (centre.y + distance * angle.sin()).round(),
        );
        ([at.x as i64, at.y as i64], self.terrain.around(at, reach).take(MOST_HOLDERS).collect())
    }

    fn scatter(&self, random: &mut Stream) -> ([i64; 2], Vec<NodeId>) {
        let mut holders: Vec<_> =
            (0..SCATTERED_COPIES).map(|_| self.any_beacon(random).0).collect();
        holders.sort();
        holders.dedup();
        ([random.random_range(1..=5), random.random_range(1..=7)], holders)
    }
}
