//! With everything in range, an ask returns the rows that SQLite does.

use std::fmt::Write;

use emud_core::AnswerStatus;
use emud_sim::Harness;
use emud_world::{Seed, Stream};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rusqlite::types::Value as Stored;
use serde_json::{Value, json};

use crate::stage::{Stage, answer};

const CLASSES: [&str; 3] = ["cafe", "shop", "park"];
const HOLDERS: [(&str, &str); 5] =
    [("asker", "car"), ("van", "car"), ("bus", "car"), ("pole", "beacon"), ("mast", "beacon")];
const QUERIES: usize = 8;

struct Case {
    stage: Stage,
    /// Each query as we write it, whether it is ordered, and SQLite's rows.
    expected: Vec<(String, bool, Vec<Vec<Value>>)>,
}

fn pick<'a>(choices: &[&'a str], random: &mut Stream) -> &'a str {
    choices.choose(random).unwrap()
}

/// Few values, so that rows look alike and joins match.
fn row(random: &mut Stream) -> Value {
    let mut row = json!({
        "n": random.random_range(0..6),
        "f": f64::from(random.random_range(-4..4)) + 0.5,
        "s": pick(&["ash", "Birch", "cedar"], random),
        "x": random.random_range(0..3) * 60,
        "y": random.random_range(0..2) * 80,
    });
    if random.random_ratio(1, 3) {
        row[pick(&["n", "f", "s", "x"], random)] = Value::Null;
    }
    row
}

/// The query less its limit, and whether it is ordered. `~` marks where the two dialects differ.
fn query(random: &mut Stream) -> (String, bool) {
    let aliases = &["a", "b", "c"][..random.random_range(1..=3)];
    let from: Vec<_> =
        aliases.iter().map(|alias| format!("{} {alias}", pick(&CLASSES, random))).collect();
    let own = [
        "@.n > 1",
        "(@.f * 2 < 3 OR @.n IS NULL)",
        "@.s LIKE 'b%'",
        "NOT @.n IN (1, 2)",
        "@.n / 2 = 1",
        "1",
    ];
    let links = [
        "@.n = #.n",
        "@.f > #.n",
        "@.s = #.s AND @.x < #.x",
        "distance(@~, #~) < 100",
        "(@.n = 1 OR #.n = 2)",
    ];
    let mut conjuncts: Vec<_> =
        aliases.iter().map(|a| pick(&own, random).replace('@', a)).collect();
    for pair in aliases.windows(2) {
        conjuncts.push(pick(&links, random).replace('@', pair[0]).replace('#', pair[1]));
    }
    let last = aliases[aliases.len() - 1];
    let distinct = pick(&["", "", "", "DISTINCT "], random);
    let order = pick(&["", " ORDER BY 1, 2, 3", " ORDER BY 3 DESC, a.n DESC, 2"], random);
    let (from, conjuncts) = (from.join(", "), conjuncts.join(" AND "));
    let text = format!(
        "SELECT {distinct}a.n, {last}.s, a.f + {last}.n FROM {from} WHERE {conjuncts}{order}"
    );
    (text, !order.is_empty())
}

fn sqlite() -> rusqlite::Connection {
    let sqlite = rusqlite::Connection::open_in_memory().unwrap();
    let distance = |call: &mut rusqlite::functions::Context<'_>| {
        let at: Option<Vec<f64>> = (0..4).map(|n| call.get(n).unwrap()).collect();
        Ok(at.map(|at| ((at[0] - at[2]).powi(2) + (at[1] - at[3]).powi(2)).sqrt()))
    };
    sqlite.create_scalar_function("distance", 4, Default::default(), distance).unwrap();
    for class in CLASSES {
        sqlite
            .execute(&format!("CREATE TABLE {class} (n INT, f REAL, s TEXT, x INT, y INT)"), [])
            .unwrap();
    }
    sqlite
}

fn case(seed: u64, medium: &str) -> Case {
    let (mut random, sqlite) = (Seed(seed).stream(), sqlite());
    let mut text = format!("seed: {seed}\nduration: 40s\nmedium: {medium}\nnodes:\n");
    let mut files = Vec::new();
    for (place, (node, role)) in HOLDERS.into_iter().enumerate() {
        let mut data = Vec::new();
        for (number, class) in CLASSES.into_iter().enumerate() {
            if place != number + 2 && random.random_bool(0.5) {
                continue;
            }
            let rows: Vec<_> =
                (0..random.random_range(3..15)).map(|_| row(&mut random).to_string()).collect();
            let insert = format!(
                "INSERT INTO {class} SELECT ?1->>'n', ?1->>'f', ?1->>'s', ?1->>'x', ?1->>'y'"
            );
            rows.iter().for_each(|row| _ = sqlite.execute(&insert, [row]).unwrap());
            data.push(format!("{class}: {node}-{class}.jsonl"));
            files.push((format!("{node}-{class}.jsonl"), rows.join("\n")));
        }
        // With no cache, every query has to fetch its own rows.
        let (data, cache) = (data.join(", "), pick(&["0B", "2KiB", "1MiB"], &mut random));
        let settings = format!("{{role: {role}, cache: {cache}, data: {{{data}}}}}");
        writeln!(text, "  {node}: {{at: [{}, 0], protocols: {{cqp: {settings}}}}}", place * 20)
            .unwrap();
    }

    text += "events:\n";
    let mut expected = Vec::new();
    for number in 0..QUERIES {
        let (query, ordered) = query(&mut random);
        let limit = if ordered { pick(&["", " LIMIT 1", " LIMIT 7"], &mut random) } else { "" };
        let theirs = ["a", "b", "c"]
            .iter()
            .fold(query.clone(), |q, a| q.replace(&format!("{a}~"), &format!("{a}.x, {a}.y")));
        let mut statement = sqlite.prepare(&(theirs + limit)).unwrap();
        let cell = |stored| match stored {
            Stored::Integer(number) => json!(number),
            Stored::Real(number) => json!(number),
            Stored::Text(text) => json!(text),
            Stored::Null | Stored::Blob(_) => Value::Null,
        };
        let rows = statement.query_map([], |row| (0..3).map(|n| row.get(n).map(cell)).collect());
        let ours = query.replace('~', "") + limit;
        writeln!(
            text,
            "  - {{at: {}s, id: q{number}, node: asker, ask: {{cqp: \"{ours}\"}}}}",
            number * 4
        )
        .unwrap();
        expected.push((ours, ordered, rows.unwrap().map(Result::unwrap).collect()));
    }
    let files: Vec<_> =
        files.iter().map(|(name, content)| (name.as_str(), content.as_str())).collect();
    Case { stage: Stage::new(&text, &files), expected }
}

/// Returns how many rows were compared.
fn compare(case: &Case, run: &Harness<'_>) -> usize {
    let seed = case.stage.scenario.seed;
    for (number, (text, ordered, theirs)) in case.expected.iter().enumerate() {
        let answer = answer(run, &format!("q{number}"));
        let ours: Vec<Vec<_>> =
            answer.rows.iter().map(|row| row.values().cloned().collect()).collect();
        let [mut ours, mut theirs] = [&ours, theirs]
            .map(|rows| Vec::from_iter(rows.iter().map(|row| json!(row).to_string())));
        if !ordered {
            ours.sort();
            theirs.sort();
        }
        assert!(ours == theirs, "{seed:?}: {text}: {} rows against {}", ours.len(), theirs.len());
        assert_eq!(answer.status == AnswerStatus::Complete, !theirs.is_empty());
        assert!(answer.answered - answer.asked < 10.001);
    }
    case.expected.iter().map(|(.., rows)| rows.len()).sum()
}

#[test]
fn over_clean_links_the_rows_are_sqlites() {
    let compared =
        (0..20).map(|seed| case(seed, "{}")).map(|case| compare(&case, &case.stage.run()));
    assert!(compared.sum::<usize>() > 5000);
}

#[test]
fn with_a_fifth_of_the_frames_lost_the_rows_are_still_sqlites() {
    for case in (20..40).map(|seed| case(seed, "{loss: 20%}")) {
        compare(&case, &case.stage.run());
    }
}

#[test]
fn repeated_reordered_and_truncated_messages_change_no_answer() {
    for case in (40..50).map(|seed| case(seed, "{delay: 5ms, jitter: 5ms}")) {
        let (mut run, mut random) = (case.stage.harness(), Seed(0).stream());
        let mut past = std::collections::BTreeMap::<_, Vec<Vec<u8>>>::new();
        run.tamper(move |from, to, datagram| {
            let past = past.entry((from, to)).or_default();
            past.push(datagram.to_vec());
            let extra = match random.random_range(0..8) {
                0 => datagram.to_vec(),
                1 => past.choose(&mut random).unwrap().clone(),
                2 => datagram[..random.random_range(0..datagram.len())].to_vec(),
                _ => return vec![datagram.to_vec()],
            };
            vec![extra, datagram.to_vec()]
        });
        run.run();
        compare(&case, &run);
    }
}

#[test]
fn damaged_messages_are_counted_and_every_ask_is_still_answered() {
    for case in (50..60).map(|seed| case(seed, "{}")) {
        let (mut run, mut random) = (case.stage.harness(), Seed(0).stream());
        run.tamper(move |_, _, datagram| {
            let mut damaged = datagram.to_vec();
            if crate::stage::kind(datagram).is_some() && random.random_ratio(1, 4) {
                // The first bytes are the network layer's.
                damaged[random.random_range(datagram.len() / 2..datagram.len())] = random.random();
            }
            vec![damaged]
        });
        run.run();
        assert_eq!(run.answers.len(), QUERIES);
        assert!(run.total("cqp", "malformed") > 0);
    }
}
