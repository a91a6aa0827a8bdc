//! Generated queries across a network of many hops, against SQLite over the union of the streams.

use emud_core::AnswerStatus;
use emud_sim::Harness;
use emud_world::{Seed, Stream};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde_json::{Value, json};

use crate::stage::{Stage, answer, ask, detail, metric, rows};

/// Three rows of four, each in range of those beside it.
const NODES: usize = 12;
const QUERIES: usize = 60;
const ASKED: f64 = 40.0;

fn pick<'a>(random: &mut Stream, choices: &[&'a str]) -> &'a str {
    choices.choose(random).unwrap()
}

fn condition(random: &mut Stream, of: &str) -> String {
    let n = random.random_range(0..10);
    let plain = [
        format!("{of}.n < {n}"),
        format!("{of}.n % 3 = {}", n % 3),
        format!("{of}.w > {n}.5"),
        format!("{of}.tag LIKE '%a%'"),
        format!("{of}.tag IS NULL"),
        format!("{of}.time BETWEEN {n} AND {}", n + 12),
        format!("{of}.k IN (1, '2', 4)"),
        format!("min({of}.n, {of}.k) >= 2"),
    ];
    let [a, b] = [(); 2].map(|()| plain.choose(random).unwrap());
    [a.clone(), format!("({a} OR {b})"), format!("{a} AND NOT {b}"), "1".into()]
        .choose(random)
        .unwrap()
        .clone()
}

/// A `SELECT` of two columns, `p` and `q`.
fn select(random: &mut Stream) -> String {
    let (from, other) = match random.random_range(0..5) {
        0 => (format!("s a, t b WHERE a.k = b.k AND {} AND", condition(random, "b")), "b"),
        1 => (
            format!(
                "s a JOIN s b ON a.n = b.k AND a.time < b.time WHERE {} AND",
                condition(random, "b")
            ),
            "b",
        ),
        2 => ("t a WHERE".into(), "a"),
        _ => ("s a WHERE".into(), "a"),
    };
    let from = format!("FROM {from} {}", condition(random, "a"));
    let key = pick(random, &["a.k", "a.tag", "a.n / 4", "upper(a.tag) || a.k", "a.w > 4"]);
    let total = pick(
        random,
        &[
            "count(*)",
            "count(@.tag)",
            "count(DISTINCT @.n)",
            "sum(@.n)",
            "sum(@.w)",
            "avg(@.n)",
            "avg(DISTINCT @.w)",
            "total(@.n)",
            "min(@.tag)",
            "max(@.w)",
            "max(@.n) - min(@.n)",
            "sum(@.n * 1.0) / count(*)",
            "length(group_concat(@.tag, '--'))",
            "sum(@.tag)",
        ],
    )
    .replace('@', other);
    match random.random_range(0..7) {
        0 => format!("SELECT {key} AS p, {other}.w AS q {from}"),
        1 => format!("SELECT DISTINCT {key} AS p, {other}.n AS q {from}"),
        2 => format!("SELECT count(*) AS p, {total} AS q {from}"),
        3 => format!("SELECT {key} AS p, {total} AS q {from} GROUP BY 1 HAVING count(*) > 3"),
        // Times are all different, so just one row has the latest.
        4 => format!("SELECT max(a.time) AS p, a.n AS q {from} GROUP BY {key}"),
        _ => format!("SELECT {key} AS p, {total} AS q {from} GROUP BY p"),
    }
}

struct Case {
    sql: String,
    window: Option<u32>,
    is_ordered: bool,
}

fn case(random: &mut Stream) -> Case {
    let mut sql = select(random);
    while random.random_bool(0.25) {
        sql = format!("{sql} {} {}", pick(random, &["UNION", "UNION ALL"]), select(random));
    }
    let is_ordered = random.random_bool(0.5);
    if is_ordered {
        sql += pick(
            random,
            &[" ORDER BY p, q", " ORDER BY 2 DESC, 1", " ORDER BY q NULLS LAST, p DESC"],
        );
        sql += pick(random, &["", " LIMIT 1", " LIMIT 7", " LIMIT 0"]);
    }
    Case { sql, window: random.random_bool(0.5).then(|| random.random_range(12..40)), is_ordered }
}

struct Trial {
    stage: Stage,
    database: Connection,
    cases: Vec<Case>,
}

impl Trial {
    /// All tuples arrive within 30 s. `events` come before the queries, which `n0` asks.
    fn new(seed: u64, medium: &str, settings: &str, events: &str) -> Self {
        let (mut random, database) = (Seed(seed).stream(), Connection::open_in_memory().unwrap());
        let mut text = format!("duration: 70s\nseed: {seed}\nmedium: {{{medium}}}\nnodes:\n");
        let mut files = Vec::new();
        for stream in ["s", "t"] {
            let table = format!(
                "CREATE TABLE all_{stream} (time REAL, k INTEGER, n INTEGER, w REAL, tag TEXT)"
            );
            database.execute(&table, ()).unwrap();
            for node in 0..NODES {
                let mut file = String::from("time,k,n,w,tag\n");
                for row in 0..random.random_range(1..12) {
                    let time = f64::from(random.random_range(0..30))
                        + (node * 12 + row + 1) as f64 / 256.0;
                    let (k, n) = (random.random_range(0..5), random.random_range(-2..10));
                    let w = Some(f64::from(random.random_range(0..80)) / 8.0)
                        .filter(|_| row == 0 || random.random_bool(0.9));
                    let tag = Some(pick(&mut random, &["ash", "Oak", "élan", "7 up"]))
                        .filter(|_| row == 0 || random.random_bool(0.8));
                    let spelled = w.map_or(String::new(), |w| format!("{w:.4}"));
                    file += &format!("{time:.8},{k},{n},{spelled},\"{}\"\n", tag.unwrap_or(""));
                    let insert = format!("INSERT INTO all_{stream} VALUES (?, ?, ?, ?, ?)");
                    database.execute(&insert, (time, k, n, w, tag)).unwrap();
                }
                files.push((format!("{stream}{node}.csv"), file.replace("\"\"", "")));
            }
        }
        for node in 0..NODES {
            let (x, y) = (node % 4 * 100, node / 4 * 100);
            let streams = format!("streams: {{s: s{node}.csv, t: t{node}.csv}}");
            text += &format!(
                "  n{node}: {{at: [{x}, {y}], protocols: {{broker: {{{streams}, {settings}}}}}}}\n"
            );
        }
        text += &format!("events:\n{events}");
        let cases: Vec<Case> = (0..QUERIES).map(|_| case(&mut random)).collect();
        for (number, Case { sql, window, .. }) in cases.iter().enumerate() {
            let window = window.map_or(String::new(), |seconds| format!(" WINDOW {seconds}s"));
            text += &ask(
                ASKED + number as f64 / 8.0,
                "n0",
                &format!("q{number}"),
                &format!("{sql}{window}"),
            );
        }
        let files: Vec<_> = files.iter().map(|(name, file)| (&**name, &**file)).collect();
        Self { stage: Stage::new(&text, &files), database, cases }
    }

    fn expected(&self, number: usize) -> Vec<Value> {
        let Case { sql, window, .. } = &self.cases[number];
        let since = window.map_or(-1.0, |seconds| ASKED + number as f64 / 8.0 - f64::from(seconds));
        let view = |name| format!("{name} AS (SELECT * FROM all_{name} WHERE time > {since})");
        let mut statement =
            self.database.prepare(&format!("WITH {}, {} {sql}", view("s"), view("t"))).unwrap();
        let cell = |value: ValueRef<'_>| match value {
            ValueRef::Integer(whole) => json!(whole),
            ValueRef::Real(float) => json!(float),
            ValueRef::Text(text) => json!(std::str::from_utf8(text).unwrap()),
            _ => Value::Null,
        };
        let row =
            |row: &rusqlite::Row<'_>| Ok(json!([cell(row.get_ref(0)?), cell(row.get_ref(1)?)]));
        statement.query_map((), row).unwrap().map(Result::unwrap).collect()
    }

    fn check(&self, run: &Harness<'_>, status: AnswerStatus, brokers: u64) {
        // Which of 1 and 1.0 a union keeps is nobody's promise.
        let spell = |row: &Value| {
            let cell =
                |it: &Value| it.as_f64().map_or(it.to_string(), |n| format!("{:.9}", n + 0.0));
            Vec::from_iter(row.as_array().unwrap().iter().map(cell))
        };
        let mut found = 0;
        for (number, Case { sql, window, is_ordered }) in self.cases.iter().enumerate() {
            let answer = answer(run, &format!("q{number}"));
            let mut given: Vec<_> = rows(answer).as_array().unwrap().iter().map(spell).collect();
            let mut expected: Vec<_> = self.expected(number).iter().map(spell).collect();
            if !is_ordered {
                given.sort();
                expected.sort();
            }
            assert_eq!(given, expected, "{sql}, in {window:?}: {:?}", answer.error);
            assert_eq!((answer.status, detail(answer, "brokers")), (status, brokers), "{sql}");
            found += given.len();
        }
        assert!(found > 3 * QUERIES, "the queries find too little to prove much");
    }
}

#[test]
fn a_query_across_the_network_gives_what_sqlite_gives() {
    for seed in 0..6 {
        let trial = Trial::new(seed, "", "", "");
        trial.check(&trial.stage.run(), AnswerStatus::Complete, 12);
    }
}

#[test]
fn tuples_that_exchange_has_copied_about_count_once() {
    for seed in 10..14 {
        let trial = Trial::new(seed, "", "exchange: {every: 9s}", "");
        let run = trial.stage.run();
        trial.check(&run, AnswerStatus::Complete, 12);
        assert!(metric(&run, "tuples.received") > 5.0 * metric(&run, "tuples.produced"));
    }
}

#[test]
fn copies_stand_in_for_producers_that_are_gone_however_they_overlap() {
    // The last tuples get only a few hops before three producers die and one forgets all it held.
    let deaths =
        ["n3", "n10", "n11", "n5"].map(|node| format!("  - {{at: 37s, kill: {node}}}\n")).concat();
    let events = deaths + "  - {at: 38s, start: n5}\n";
    for seed in 20..26 {
        let trial = Trial::new(seed, "", "exchange: {every: 18s}", &events);
        let run = trial.stage.run();
        trial.check(&run, AnswerStatus::Partial, 9);
        assert!(metric(&run, "tuples.copies_used") > 100.0);
    }
}

#[test]
fn loss_changes_no_answer() {
    for seed in 30..38 {
        let trial = Trial::new(seed, "loss: 10%", "exchange: {every: 9s}", "");
        trial.check(&trial.stage.run(), AnswerStatus::Complete, 12);
    }
}

#[test]
fn malformed_repeated_and_reordered_datagrams_change_no_answer() {
    for seed in 40..43 {
        let trial = Trial::new(seed, "delay: 20ms, jitter: 20ms", "exchange: {every: 9s}", "");
        let (mut run, mut random) = (trial.stage.harness(), Seed(seed).stream());
        let mut earlier = std::collections::BTreeMap::<_, Vec<Vec<u8>>>::new();
        run.tamper(move |from, to, datagram| {
            let mut copies = vec![datagram.to_vec(); random.random_range(1..3)];
            copies.push(datagram[..random.random_range(0..datagram.len())].into());
            // A damaged fragment would be acknowledged in place of the true one. UDP's checksum
            // rules that out, and so only messages of one datagram are damaged here.
            if matches!(crate::stage::kind(datagram), Some("call" | "lacking" | "fetch" | "busy")) {
                let mut damaged = datagram.to_vec();
                damaged[random.random_range(datagram.len() - 12..datagram.len())] ^=
                    1 << random.random_range(0..8);
                copies.push(damaged);
            }
            let past = earlier.entry((from, to)).or_default();
            copies.extend(past.choose(&mut random).cloned());
            past.push(datagram.to_vec());
            copies
        });
        run.run();
        trial.check(&run, AnswerStatus::Complete, 12);
        assert!(metric(&run, "malformed") > 100.0);
    }
}

#[test]
fn the_baselines_give_the_same_rows() {
    for baseline in ["flood", "sink"] {
        let trial =
            Trial::new(50, &format!("}}\nworkload: {{broker: {{baseline: {baseline}}}"), "", "");
        trial.check(&trial.stage.run(), AnswerStatus::Complete, 1);
    }
}
