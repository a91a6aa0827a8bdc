//! Seeded runs with loss, crashes and partitions. `EMUD_SEEDS=1000` runs that many.

use std::collections::{BTreeMap, BTreeSet};

use emud_core::AnswerStatus::{Complete, Failed};
use emud_world::Seed;
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::stage::{PREFIXES, Stage, rows};

const SIBS: u32 = 9;
const CALM: f64 = 60.0;
const ALL: &str = "SELECT ?s { ?s a :Thing }";

fn troubles(seed: u64) -> String {
    let (mut random, mut events) = (Seed(seed).named("troubles").stream(), String::new());
    for node in 0..SIBS {
        let mut at = random.random_range(1.0..110.0);
        while at < CALM - 12.0 {
            let back = at + random.random_range(0.1..12.0);
            events += &format!(
                "  - {{at: {at:.3}s, kill: s-{node}}}\n  - {{at: {back:.3}s, start: s-{node}}}\n"
            );
            at = back + random.random_range(1.0..60.0);
        }
    }
    for from in [5.0, 33.0] {
        let (at, side) =
            (from + random.random_range(0.0..8.0), random.random_range(1..1u32 << SIBS));
        let until = at + random.random_range(1.0..18.0);
        for (a, b) in (0..SIBS)
            .flat_map(|a| (0..a).map(move |b| (a, b)))
            .filter(|(a, b)| (side >> a ^ side >> b) & 1 == 1)
        {
            events += &format!(
                "  - {{at: {at:.3}s, cut: [s-{a}, s-{b}]}}\n  - {{at: {until:.3}s, restore: [s-{a}, s-{b}]}}\n"
            );
        }
    }
    events
}

/// Returns how many inserts stayed, how many were removed, and how many subscriptions were checked.
fn trial(seed: u64) -> [usize; 3] {
    let mut random = Seed(seed).stream();
    let masters = [1, 3][seed as usize % 2];
    let strategy = ["spread-queries", "spread-updates", "balanced"][seed as usize / 2 % 3];
    let routing =
        ["auto", "auto", "broadcast", "masters", "query-aware"].choose(&mut random).unwrap();
    let settings = format!("masters: {masters}, strategy: {strategy}, routing: {routing}");
    let medium = format!("medium: {{loss: {}%, jitter: 1ms}}", random.random_range(0..11));
    let stage = Stage::grid(
        SIBS as usize,
        &settings,
        &format!("seed: {seed}\n{medium}\nevents:\n  - {{at: 1h, kill: s-0}}\n{}", troubles(seed)),
    );
    let (mut talk, about) = (stage.start(), format!("seed {seed}: {settings}, {medium}"));

    // The subscription is a client's, so that it outlives a crash of the SIB that it is at.
    let schema = talk.say(0, &format!("{PREFIXES}INSERT DATA {{ :Item rdfs:subClassOf :Thing }}"));
    let mut subscription = None;
    let (mut inserts, mut removals) = (BTreeMap::new(), Vec::new());
    for number in 0..120 {
        talk.until(f64::from(number) * CALM / 120.0);
        let (node, earlier) = (random.random_range(0..SIBS), random.random_range(0..=number));
        let is_done = |id: &str| talk.answers(id).first().is_some_and(|it| it.status != Failed);
        if inserts.get(&earlier).is_some_and(|id: &String| is_done(id)) && random.random_bool(0.6) {
            removals.push((
                earlier,
                talk.say(node, &format!("{PREFIXES}DELETE DATA {{ :i{earlier} a :Item }}")),
            ));
        } else {
            inserts.insert(
                number,
                talk.say(node, &format!("{PREFIXES}INSERT DATA {{ :i{number} a :Item }}")),
            );
        }
        if subscription
            .as_ref()
            .is_none_or(|id: &String| talk.answers(id).iter().all(|it| it.status == Failed))
            && number % 10 == 0
        {
            talk.say(4, "JOIN watcher");
            talk.until(talk.now + 0.4);
            subscription = Some(talk.say(4, &format!("AS watcher: {PREFIXES}SUBSCRIBE {ALL}")));
        }
    }
    talk.until(CALM + 40.0);
    if talk.answers(&schema).first().is_none_or(|answer| answer.status == Failed) {
        talk.sparql(0, "INSERT DATA { :Item rdfs:subClassOf :Thing }");
    }

    // Loss goes on, so a heartbeat can be missed at any time. The space must come to rest, not stay so.
    let mut states = Vec::new();
    let is_at_rest = (0..10).any(|_| {
        talk.until(talk.now + 2.0);
        states = Vec::from_iter((0..SIBS).map(|node| talk.ask(node, "STATUS").rows.remove(0)));
        states.iter().filter(|state| state["role"] == "master").count() == masters
            && states.iter().all(|it| {
                ["masters", "members", "accord"].iter().all(|key| it[*key] == states[0][*key])
            })
            && states[0]["members"]
                .as_str()
                .is_some_and(|it| it.split(' ').count() == SIBS as usize)
    });
    assert!(is_at_rest, "{about}: {states:#?}");

    let fresh = Vec::from_iter((0..SIBS).map(|node| talk.sparql(node, ALL)));
    assert!(
        fresh.iter().all(|answer| answer.status == Complete && rows(answer) == rows(&fresh[0])),
        "{about}: {fresh:?}"
    );
    let there = BTreeSet::from_iter(fresh[0].rows.iter().map(|row| row["s"].to_string()));
    let status = |id: &str| talk.answers(id).first().map(|answer| answer.status);
    let mut acknowledged = [0; 3];
    for (number, id) in inserts.iter().filter(|(_, id)| status(id).is_some_and(|it| it != Failed)) {
        let outcomes =
            Vec::from_iter(removals.iter().filter(|it| it.0 == *number).map(|it| status(&it.1)));
        let is_there = there.contains(&format!("\"x:i{number}\""));
        assert!(is_there || !outcomes.is_empty(), "{about}: the insert {id} is missing");
        assert!(!is_there || !outcomes.contains(&Some(Complete)), "{about}: i{number} is back");
        acknowledged[usize::from(outcomes.contains(&Some(Complete)))] += 1;
    }

    for id in subscription
        .iter()
        .filter(|id| talk.answers(id).iter().any(|it| it.details.contains_key("change")))
    {
        let mut held = BTreeSet::new();
        for notification in
            talk.answers(id).into_iter().filter(|it| it.details.contains_key("change"))
        {
            let named =
                BTreeSet::from_iter(notification.rows.iter().map(|row| row["s"].to_string()));
            held = match notification.details["change"].as_str().unwrap() {
                "current" => named,
                "added" => &held | &named,
                _ => &held - &named,
            };
        }
        assert_eq!(held, there, "{about}");
        acknowledged[2] += 1;
    }
    acknowledged
}

#[test]
fn once_the_network_is_whole_the_space_is_too() {
    let seeds = std::env::var("EMUD_SEEDS").map_or(24, |count| count.parse().unwrap());
    let half = |parity: u64| {
        move || {
            Vec::from_iter(
                (0..seeds)
                    .filter(|seed| seed % 2 == parity)
                    .map(|seed| (seed, std::panic::catch_unwind(|| trial(seed)).ok())),
            )
        }
    };
    let outcomes = Vec::from_iter(
        [0, 1]
            .map(|parity| std::thread::spawn(half(parity)))
            .into_iter()
            .flat_map(|it| it.join().unwrap()),
    );
    let failed = Vec::from_iter(outcomes.iter().filter(|it| it.1.is_none()).map(|it| it.0));
    assert!(failed.is_empty(), "seeds {failed:?}");
    let total = |which: usize| {
        outcomes.iter().filter_map(|it| it.1).map(|it| it[which] as u64).sum::<u64>()
    };
    println!(
        "{} inserts stayed, and {} were removed; {} subscriptions",
        total(0),
        total(1),
        total(2)
    );
    assert!(total(0) > 30 * seeds && total(1) > 2 * seeds && total(2) > seeds * 8 / 10);
}
