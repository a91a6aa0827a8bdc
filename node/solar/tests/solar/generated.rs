//! Seeded trees and events under 10% loss, against a plain evaluation. `EMUD_SEEDS=1000` runs that many.

use std::collections::BTreeMap;

use emud_world::{Seed, Stream};
use rand::RngExt;
use serde_json::Value;

use crate::stage::Stage;

const SOURCES: usize = 3;
const EVENTS: i64 = 60;

/// An event's source, its place among that one's, and its value.
type Event = [i64; 3];

/// An operator with state keeps it for each source, and reads one stream of each, so that what it
/// publishes does not depend on how the sources' events interleave.
enum Tree {
    Source(usize),
    All,
    Above(i64, Box<Tree>),
    Scale(i64, Box<Tree>),
    Record(Box<Tree>),
    Changes(Box<Tree>),
    Sum(Box<Tree>),
    Merge(Box<Tree>, Box<Tree>),
}

impl Tree {
    /// It reads only these sources.
    fn random(random: &mut Stream, sources: &[usize], depth: u32) -> Self {
        let (choice, number) =
            (random.random_range(if depth == 0 { 0..1 } else { 0..8 }), random.random_range(1..4));
        let mut inner = |sources: &[usize]| Box::new(Self::random(random, sources, depth - 1));
        match choice {
            0 if sources.len() == SOURCES => Self::All,
            0 => Self::Source(sources[number as usize % sources.len()]),
            1 => Self::Above(number, inner(sources)),
            2 => Self::Scale(number, inner(sources)),
            3 => Self::Record(inner(sources)),
            4 => Self::Changes(inner(sources)),
            5.. if sources.len() > 1 && choice > 5 => {
                Self::Merge(inner(&sources[..1]), inner(&sources[1..]))
            }
            _ => Self::Sum(inner(sources)),
        }
    }

    fn yaml(&self) -> String {
        match self {
            Self::Source(n) => format!("/s/{n}"),
            Self::All => "/s/*".into(),
            Self::Above(least, from) => format!("{{filter: v > {least}, from: {}}}", from.yaml()),
            Self::Scale(by, from) => format!(
                "{{transform: {{v: (v * {by} + n) % 10}}, keep: true, from: {}}}",
                from.yaml()
            ),
            Self::Record(from) => format!(
                "{{transform: {{s: s, n: 0, v: v}}, from: {{aggregate: {{v: max(v)}}, by: s, from: {}}}}}",
                from.yaml()
            ),
            Self::Changes(from) => format!("{{changes: v, by: s, from: {}}}", from.yaml()),
            Self::Sum(from) => format!(
                "{{script: 'fn handle(e) {{ let k = `${{e.s}}`; e.v += this[k] ?? 0; this[k] = e.v; e }}', from: {}}}",
                from.yaml()
            ),
            Self::Merge(a, b) => format!("{{merge: [{}, {}]}}", a.yaml(), b.yaml()),
        }
    }

    fn evaluate(&self, all: &[Event]) -> Vec<Event> {
        let mut memory = BTreeMap::<i64, i64>::new();
        match self {
            Self::Source(n) => all.iter().copied().filter(|it| it[0] == *n as i64).collect(),
            Self::All => all.into(),
            Self::Above(least, from) => {
                from.evaluate(all).into_iter().filter(|it| it[2] > *least).collect()
            }
            Self::Scale(by, from) => {
                from.evaluate(all).into_iter().map(|[s, n, v]| [s, n, (v * by + n) % 10]).collect()
            }
            Self::Record(from) => {
                let is_record = |&[s, _, v]: &Event| {
                    (memory.get(&s) < Some(&v)).then(|| memory.insert(s, v)).is_some()
                };
                from.evaluate(all)
                    .into_iter()
                    .filter(is_record)
                    .map(|[s, _, v]| [s, 0, v])
                    .collect()
            }
            Self::Changes(from) => from
                .evaluate(all)
                .into_iter()
                .filter(|&[s, _, v]| memory.insert(s, v) != Some(v))
                .collect(),
            Self::Sum(from) => from
                .evaluate(all)
                .into_iter()
                .map(|[s, n, v]| [s, n, *memory.entry(s).and_modify(|sum| *sum += v).or_insert(v)])
                .collect(),
            Self::Merge(a, b) => [a.evaluate(all), b.evaluate(all)].concat(),
        }
    }
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("EMUD_SEEDS").map_or(25, |it| it.parse().unwrap())
}

/// The Star, three Planets with a source each and two applications' nodes, up to three hops apart.
/// The events come from the 40th second to the 50th.
fn stage(seed: u64, random: &mut Stream) -> (Stage, Vec<Event>) {
    let (mut all, mut files) = (Vec::new(), Vec::new());
    for s in 0..SOURCES as i64 {
        let mut file = String::from("time,s,n,v\n");
        for n in 0..EVENTS {
            let v = random.random_range(0..10);
            file += &format!(
                "{:.3},{s},{n},{v}\n",
                40.0 + (n as f64 + random.random_range(0.0..0.9)) / 6.0
            );
            all.push([s, n, v]);
        }
        files.push((format!("{s}.csv"), file));
    }
    let nodes = [
        "patience: 20s",
        "sources: {/s/0: 0.csv}",
        "planet: false",
        "sources: {/s/1: 1.csv}",
        "sources: {/s/2: 2.csv}",
        "",
    ];
    let more = format!("seed: {seed}\nmedium: {{loss: 10%, jitter: 1ms}}");
    (Stage::row(60, &nodes, &more, &Vec::from_iter(files.iter().map(|it| (&*it.0, &*it.1)))), all)
}

fn event(row: &serde_json::Map<String, Value>) -> Event {
    ["s", "n", "v"].map(|name| row[name].as_i64().unwrap())
}

/// Sorting is stable, so each source's order stays.
fn by_source(mut events: Vec<Event>) -> Vec<Event> {
    events.sort_by_key(|it| it[0]);
    events
}

#[test]
fn subscribers_receive_what_a_plain_evaluation_gives_in_each_publishers_order() {
    let mut received = 0;
    for seed in seeds() {
        let mut random = Seed(seed).stream();
        let (stage, all) = stage(seed, &mut random);
        let mut talk = stage.start();
        let trees = Vec::from_iter((0..8).map(|_| Tree::random(&mut random, &[0, 1, 2], 4)));
        let ids = Vec::from_iter(
            trees.iter().map(|tree| talk.say(random.random_range(1..6), &tree.yaml())),
        );
        talk.wait(100.0);
        for (tree, id) in trees.iter().zip(ids) {
            let events =
                Vec::from_iter(talk.notices(&id).iter().flat_map(|it| &it.rows).map(event));
            received += events.len();
            assert_eq!(
                by_source(events),
                by_source(tree.evaluate(&all)),
                "seed {seed}: {}: {}",
                tree.yaml(),
                talk.troubles(&id)
            );
        }
        assert_eq!([talk.total("star_events"), talk.total("malformed")], [0, 0]);
    }
    assert!(received > 1000);
}

#[test]
fn a_state_push_and_the_live_events_after_it_have_no_gap_and_no_repeat() {
    // The state is all that has been published, and passes two stateless operators on its way.
    let tables =
        Vec::from_iter((0..SOURCES).map(|s| format!("{{table: n, from: /s/{s}}}"))).join(", ");
    let tree =
        |number: u32| format!("{{subscription: state, filter: n > -{number}, from: [{tables}]}}");
    let mut midway = 0;
    for seed in seeds() {
        let mut random = Seed(seed).stream();
        let (stage, all) = stage(seed, &mut random);
        let mut talk = stage.start();
        let mut ids = vec![talk.say(5, &tree(1))];
        talk.wait(39.5);
        for _ in 0..24 {
            talk.wait(random.random_range(0.0..0.9));
            ids.push(talk.say(random.random_range(1..6), &tree(random.random_range(1..9))));
        }
        talk.wait(60.0);
        for id in ids {
            let notices = talk.notices(&id);
            assert!(notices[0].details["kind"] == "state");
            midway += usize::from(!notices[0].rows.is_empty() && notices.len() > 1);
            assert_eq!(
                by_source(notices.iter().flat_map(|it| &it.rows).map(event).collect()),
                all,
                "seed {seed}: {}",
                talk.troubles(&id)
            );
        }
    }
    assert!(midway > 100);
}
