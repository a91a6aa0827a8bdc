//! Seeded runs of bank transfers, with crashes and partitions. `EMUD_SEEDS=10000` runs that many.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::AnswerStatus::{Complete, Failed};
use emud_world::{NodeId, Seed, Stream};
use rand::RngExt;

use crate::stage::{Stage, Talk, items};

const MEMBERS: u32 = 5;
const BOOKS: [(&str, &str); 3] = [
    (
        "bank.sql",
        "CREATE TABLE book (id INTEGER, amount INTEGER); INSERT INTO book VALUES (0, 100)",
    ),
    ("book.csv", "id,amount\n0,100\n"),
    ("book.xml", "<book><row><id>0</id><amount>100</amount></row></book>"),
];
const TOTAL: &str = "sum(doc('b0')/book/row[id = 0]/amount) + sum(doc('b1')/book/row[id = 0]/amount) + sum(doc('b2')/book/row[id = 0]/amount)";

/// Row 0 of a book is its balance, and each transfer adds a row on either side.
fn transfer(id: u32, from: u32, to: u32, amount: i32) -> String {
    let side = |bank: u32, amount: i32| {
        format!(
            "let $book := doc('b{bank}')/book, $balance := $book/row[id = 0]/amount return (replace value of node $balance with $balance + {amount},
            insert node <row><id>{id}</id><amount>{amount}</amount></row> into $book)"
        )
    };
    format!("({}), ({})", side(from, -amount), side(to, amount))
}

/// A transaction takes about 25 ms, so troubles within 40 ms fall on each of its steps.
fn make_trouble(talk: &mut Talk<'_>, random: &mut Stream) {
    for _ in 0..random.random_range(0..4) {
        let (node, after) = (random.random_range(0..MEMBERS), random.random_range(0.0..0.04));
        // Some strike later, in the recovery from the first.
        let after = if random.random_bool(0.2) { random.random_range(1.0..9.0) } else { after };
        let length = random.random_range(0.05..14.0);
        match random.random_range(0..3) {
            0 => talk.outage(node, after, length),
            1 => talk.run.crash_when_writing(
                NodeId(node),
                random.random_range(0..10),
                Duration::from_secs_f64(length),
            ),
            _ => talk.partition(random.random_range(1..1 << MEMBERS), after, length),
        }
    }
}

/// Returns what went wrong, and adds up what happened.
fn trial(seed: u64, rule: &str, seen: &mut BTreeMap<&str, u64>) -> Option<String> {
    let mut random = Seed(seed).stream();
    let sources = [
        "b0: bank.sql",
        "b1: bank.sql",
        ["b2: bank.sql", "b2: book.csv", "b2: book.xml"][seed as usize % 3],
        "",
        "",
    ];
    let members = sources.map(|it| format!("commit: {rule}, sources: {{{it}}}"));
    let more = format!(
        "seed: {seed}\nmedium: {{loss: {}%, jitter: 1ms}}",
        [0, 0, 2, 10][random.random_range(0..4)]
    );
    let stage = Stage::row(1, &members.each_ref().map(String::as_str), &more, &BOOKS);
    let (mut talk, mut transfers, mut totals) = (stage.start(), Vec::new(), Vec::new());
    talk.wait(4.0);
    for _ in 0..4 {
        make_trouble(&mut talk, &mut random);
        for _ in 0..random.random_range(1..3) {
            let (number, from) = (transfers.len() as u32 + 1, random.random_range(0..3));
            let text = transfer(
                number,
                from,
                (from + random.random_range(1..3)) % 3,
                random.random_range(1..20),
            );
            transfers.push(talk.say(random.random_range(0..MEMBERS), &text));
            talk.wait(random.random_range(0.0..0.02));
            totals.push(talk.say(random.random_range(0..MEMBERS), TOTAL));
        }
        talk.wait(random.random_range(0.1..16.0));
    }
    (0..MEMBERS)
        .for_each(|node| talk.run.crash_when_writing(NodeId(node), u32::MAX, Duration::ZERO));
    talk.wait(75.0);

    for counter in ["takeovers", "terminations", "lock_timeouts", "rereads", "repeats"] {
        *seen.entry(counter).or_default() += talk.total(counter);
    }
    if talk.metric("violations") > 0.0 {
        return Some("two members decided differently".into());
    }
    assert_eq!(talk.metric("in_doubt"), 0.0, "seed {seed}");
    let entries = talk
        .get(3, "for $book in (doc('b0'), doc('b1'), doc('b2')) return $book/book/row/id/string()");
    for (number, id) in (1..).zip(&transfers) {
        let sides = entries.iter().filter(|it| **it == number.to_string()).count();
        *seen.entry(if sides == 2 { "commits" } else { "aborts" }).or_default() += 1;
        match (talk.answered(id).map(|answer| answer.status), sides) {
            (Some(Complete), 0) | (Some(Failed), 2) | (_, 1 | 3..) => {
                return Some(format!("{:?} is in {sides} books", talk.answered(id)));
            }
            _ => {}
        }
    }
    let last = talk.get(4, TOTAL);
    let sums = totals
        .iter()
        .filter_map(|id| talk.answered(id))
        .filter(|it| it.status != Failed)
        .map(items);
    sums.chain([last]).find(|sum| sum != &["300"]).map(|sum| format!("the total was {sum:?}"))
}

fn seeds() -> u64 {
    std::env::var("EMUD_SEEDS").map_or(150, |it| it.parse().unwrap())
}

#[test]
fn the_total_never_changes_and_all_members_decide_alike() {
    let mut seen = BTreeMap::new();
    for (rule, seeds) in [("mobile", seeds()), ("plain", seeds() / 10)] {
        (0..seeds)
            .for_each(|seed| assert_eq!(trial(seed, rule, &mut seen), None, "seed {seed}, {rule}"));
        println!("{rule}, {seeds} runs: {seen:?}");
        assert!(rule == "plain" || std::mem::take(&mut seen).values().all(|count| *count > 0));
    }
}

#[test]
fn the_same_runs_catch_the_published_rule() {
    let mut wrong = (0..seeds().max(1000))
        .filter_map(|seed| Some((seed, trial(seed, "unsafe", &mut BTreeMap::new())?)));
    println!("first caught: {:?}", wrong.next().expect("the unsafe rule is caught"));
    if seeds() >= 1000 {
        println!("caught in {} of {} runs", 1 + wrong.count(), seeds());
    }
}
