//! Pushing a query down must never change its answer. Seeded queries over awkward data are asked both ways.

use emud_world::{Seed, Stream};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::postgres::Database;
use crate::stage::{Stage, items};

const COLUMNS: [(&str, &str, &[&str]); 4] = [
    ("n", "integer", &["NULL", "0", "1", "2", "-3", "10"]),
    ("d", "decimal(6,2)", &["NULL", "0", "1", "0.1", "2.5", "2.55", "-3"]),
    ("f", "double precision", &["NULL", "0.1", "1", "2.5", "1e20"]),
    (
        "s",
        "text",
        &["NULL", "''", "'a'", "'A'", "'a '", "'é'", "'z'", "'10'", "'2'", "'%'", "'a_b'", "''''"],
    ),
];
const NUMBERS: [&str; 9] = ["0", "1", "2", "2.5", "2.551", "0.1", "-3", "1e0", "(1, 10)"];
const TEXTS: [&str; 9] = ["''", "'a'", "'A'", "'é'", "'10'", "'%'", "'_'", "\"'\"", "('a', 'z')"];

fn script(random: &mut Stream) -> String {
    let mut table = |name: &str| {
        let columns = COLUMNS.map(|(name, kind, _)| format!("{name} {kind}")).join(", ");
        let rows = Vec::from_iter((0..40).map(|id| {
            format!("({id}, {})", COLUMNS.map(|it| *it.2.choose(random).unwrap()).join(", "))
        }));
        format!(
            "CREATE TABLE {name} (id integer PRIMARY KEY, {columns}); INSERT INTO {name} VALUES {};",
            rows.join(", ")
        )
    };
    table("t") + &table("u")
}

fn pick(random: &mut Stream, all: &[&'static str]) -> &'static str {
    all.choose(random).unwrap()
}

/// `row` is a variable and a slash, or nothing within a predicate.
fn condition(random: &mut Stream, row: &str, depth: u32) -> String {
    let (number, sign) = (
        pick(random, &["n", "d", "f", "id"]),
        pick(random, &["=", "=", "!=", "<", "<=", ">", ">="]),
    );
    match random.random_range(0..if depth == 0 { 7 } else { 10 }) {
        0 | 1 => format!("{row}{number} {sign} {}", pick(random, &NUMBERS)),
        2 => format!("{} {sign} {row}s", pick(random, &TEXTS)),
        3 => format!(
            "{}({row}s, {})",
            pick(random, &["contains", "starts-with", "ends-with"]),
            pick(random, &TEXTS[..8])
        ),
        4 => format!(
            "{}({row}{})",
            pick(random, &["exists", "empty", "not"]),
            pick(random, &["s", "n", "d"])
        ),
        5 => format!(
            "{row}{number} {} {}",
            pick(random, &["eq", "ne", "lt", "ge"]),
            pick(random, &NUMBERS[..8])
        ),
        6 => format!("{row}n {sign} {row}d"),
        7 => format!("not({})", condition(random, row, depth - 1)),
        _ => format!(
            "({} {} {})",
            condition(random, row, depth - 1),
            pick(random, &["and", "or"]),
            condition(random, row, depth - 1)
        ),
    }
}

fn query(random: &mut Stream) -> String {
    let [first, second] =
        ["t", "u"].map(|table| format!("doc('{}')/{table}/row", pick(random, &["one", "two"])));
    let (left, right) =
        *[("n", "n"), ("id", "n"), ("d", "n"), ("f", "d"), ("s", "s")].choose(random).unwrap();
    let [own, bare, other] = ["$a/", "", "$b/"].map(|row| condition(random, row, 2));
    let (few, join) =
        (format!("$a/id < {}", random.random_range(1..12)), format!("$a/{left} = $b/{right}"));
    match random.random_range(0..12) {
        0 => format!("{first}[{bare}]"),
        1 => format!("{first}[{bare}][2]/id, count({second}[position() < 9][{bare}])"),
        2 => format!(
            "for $a in {first}, $b in {second} where {join} and {own} and {other} return concat($a/id, ' ', $b/id)"
        ),
        3 => format!(
            "for $a in {first}, $b in {second}[{bare}] where {few} and {join} return ($a/id, $b/s)"
        ),
        4 => format!(
            "for $a in {first} where {few} return count(for $b in {second} where {join} and {other} return $b)"
        ),
        5 => format!(
            "for $a in {first} where {few} and ({} $b in {second} satisfies {join}) return $a/id",
            pick(random, &["some", "every"])
        ),
        6 => format!(
            "for $a at $place in {first} where {own} return ($place, $a/following-sibling::row[1]/id)"
        ),
        7 => format!(
            "for $a in {first}, $b in {second} where {few} and ({join} or {other}) group by $s := string($a/s) order by $s return sum($b/d)"
        ),
        8 => format!("{first}[{left} = {second}[id < 9][{bare}]/{right}]/id"),
        9 => format!(
            "for $a in {first} where some $b in {second}[id < 9] satisfies ({join} and {other} and {own}) return $a/id"
        ),
        10 => format!(
            "for $a in {first} where {few} return count({first}[{left} = {second}[{right} = $a/{left}][1]/{right}])"
        ),
        _ => format!(
            "let $all := {first} for $a in $all where {own} order by $a/d, $a/id return concat($a/s, count($all))"
        ),
    }
}

fn compare(seed: u64, first: &str, script: &str) {
    let stage = Stage::row(
        1,
        &[&format!("sources: {{one: '{first}'}}"), "sources: {two: data.sql}", ""],
        "",
        &[("data.sql", script)],
    );
    let (mut talk, mut random, mut bytes) = (stage.start(), Seed(seed).stream(), [0, 0]);
    let rounds = std::env::var("EMUD_SEEDS").map_or(300, |it| it.parse().unwrap());
    for _ in 0..rounds {
        let query = query(&mut random);
        let [pushed, whole] = ["", "declare option push-down 'false';"]
            .map(|option| talk.ask(2, &format!("{option}{query}")));
        assert_eq!((&pushed.error, &whole.error), (&None, &None), "{query}");
        assert_eq!(items(&pushed), items(&whole), "{query}");
        bytes = [
            bytes[0] + pushed.details["bytes"].as_u64().unwrap(),
            bytes[1] + whole.details["bytes"].as_u64().unwrap(),
        ];
    }
    assert_ne!(bytes[0], bytes[1]);
}

#[test]
fn sqlite_gives_the_same_either_way() {
    compare(1, "data.sql", &script(&mut Seed(1).named("data").stream()));
}

#[test]
fn postgresql_gives_the_same_either_way() {
    let script = script(&mut Seed(2).named("data").stream());
    let Some(database) = Database::new("push_down", &script) else { return };
    compare(2, &database.url, &script);
}
