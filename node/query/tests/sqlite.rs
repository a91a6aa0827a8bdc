//! Generated queries give the rows that SQLite gives.

use emud_query::{Attribute, Kind, Meter, Row, Schema, Select, Situation, Typing, parse};
use emud_world::{Seed, Stream, Value};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rusqlite::types::Value as Stored;

const ATTRIBUTES: [(&str, &str, Kind); 6] = [
    ("n", "INTEGER", Kind::Number),
    ("f", "REAL", Kind::Number),
    ("s", "TEXT", Kind::Text),
    ("m", "", Kind::Mixed),
    ("x", "REAL", Kind::Number),
    ("y", "REAL", Kind::Number),
];
const TEXTS: &[&str] = &["", "a", "Ab", "abc", "é", "2", "2.5", "3x", " 1", "a%", "_b", "%", "%b%"];

struct Tables {
    schemas: Vec<Schema>,
    rows: Vec<Vec<Vec<Value>>>,
    sqlite: rusqlite::Connection,
}

impl Tables {
    fn new(random: &mut Stream) -> Self {
        let sqlite = rusqlite::Connection::open_in_memory().unwrap();
        let flags = rusqlite::functions::FunctionFlags::SQLITE_DETERMINISTIC;
        let distance = |call: &mut rusqlite::functions::Context<'_>| {
            let at: Option<Vec<f64>> = (0..4).map(|n| call.get(n).unwrap()).collect();
            Ok(at.map(|at| ((at[0] - at[2]).powi(2) + (at[1] - at[3]).powi(2)).sqrt()))
        };
        sqlite.create_scalar_function("distance", 4, flags, distance).unwrap();
        let mut tables = Self { schemas: Vec::new(), rows: Vec::new(), sqlite };
        for name in ["a", "b", "c"] {
            let declared = ATTRIBUTES.map(|(name, declared, _)| format!("{name} {declared}"));
            tables
                .sqlite
                .execute(&format!("CREATE TABLE {name} ({})", declared.join(",")), [])
                .unwrap();
            let rows: Vec<Vec<_>> =
                (0..9).map(|_| ATTRIBUTES.iter().map(|a| cell(a.1, random)).collect()).collect();
            for row in &rows {
                let values = rusqlite::params_from_iter(row.iter().map(stored));
                tables
                    .sqlite
                    .execute(&format!("INSERT INTO {name} VALUES (?,?,?,?,?,?)"), values)
                    .unwrap();
            }
            let attributes =
                ATTRIBUTES.map(|(name, _, kind)| Attribute { name: name.into(), kind });
            tables.schemas.push(Schema { name: name.into(), attributes: attributes.into() });
            tables.rows.push(rows);
        }
        tables
    }

    /// Our rows, from a query that has been over the air, and SQLite's.
    fn both(&self, text: &str, limit: usize) -> [Vec<Vec<Stored>>; 2] {
        let parsed = parse(text, &self.schemas, &[], Typing::Affinity)
            .unwrap_or_else(|e| panic!("{text}: {e}"));
        let sent = postcard::to_stdvec(&parsed.select).unwrap();
        let select: Select = postcard::from_bytes(&sent).unwrap();
        let inputs: Vec<Vec<Row<'_>>> = (select.join.classes().iter())
            .map(|class| self.rows[usize::from(*class)].iter().map(Vec::as_slice).collect())
            .collect();
        let ours =
            select.run(&inputs, &Situation::default(), limit, &mut Meter::default()).unwrap();
        let mut statement = self.sqlite.prepare(&format!("{text} LIMIT {limit}")).unwrap();
        let theirs =
            statement.query_map([], |row| (0..select.columns.len()).map(|n| row.get(n)).collect());
        [
            ours.iter().map(|row| row.iter().map(stored).collect()).collect(),
            theirs.unwrap().map(Result::unwrap).collect(),
        ]
    }
}

fn stored(value: &Value) -> Stored {
    match value {
        Value::Null => Stored::Null,
        Value::Bool(truth) => Stored::Integer(i64::from(*truth)),
        Value::Int(number) => Stored::Integer(*number),
        Value::Float(number) => Stored::Real(*number),
        Value::Text(text) => Stored::Text(text.to_string()),
    }
}

fn cell(declared: &str, random: &mut Stream) -> Value {
    match declared {
        _ if random.random_ratio(1, 7) => Value::Null,
        "INTEGER" => Value::Int(random.random_range(-2..5)),
        "REAL" => Value::Float(f64::from(random.random_range(-6..12)) / 4.0),
        "TEXT" => Value::Text(pick(TEXTS, random).into()),
        _ => cell(pick(&["INTEGER", "REAL", "TEXT"], random), random),
    }
}

fn pick<'a>(choices: &[&'a str], random: &mut Stream) -> &'a str {
    choices.choose(random).unwrap()
}

/// A name or a small constant.
fn atom(aliases: &[&str], random: &mut Stream) -> String {
    match random.random_range(0..8) {
        0 => format!("'{}'", pick(TEXTS, random)),
        1 | 2 => pick(&["0", "1", "2", "-3", "2.0", "0.5", "NULL"], random).into(),
        _ => format!("{}.{}", pick(aliases, random), pick(&["n", "f", "s", "m"], random)),
    }
}

/// `@` stands for an expression and `#` for an atom. Few have brackets, so precedence is tested.
fn expression(aliases: &[&str], depth: u32, random: &mut Stream) -> String {
    const FORMS: &str = "@ + @; @ - @; @ * @; @ / @; @ % @; - #; + #; (@); (# || #); # || # = #; \
        @ = @; @ <> @; @ < @; @ <= @; @ > @; @ >= @; @ AND @; @ OR @; (NOT @); (@ IS NULL); \
        (@ IS NOT NULL); (@ IS #); (@ IS TRUE); (@ IS NOT FALSE); (# IS DISTINCT FROM #); \
        (@ IN (#, #)); (@ NOT IN (#, #, #)); (# IN ()); # BETWEEN # AND #; \
        # NOT BETWEEN # AND #; # LIKE #; # NOT LIKE #; (# LIKE # ESCAPE 'a'); abs(@); round(@); \
        round(@, 1); length(#); lower(#); upper(#); coalesce(@, @); \
        CASE WHEN @ THEN @ ELSE @ END; CASE # WHEN # THEN @ END";
    if depth == 0 {
        return atom(aliases, random);
    }
    let form = pick(&FORMS.split("; ").collect::<Vec<_>>(), random);
    let fill = |c| match c {
        '@' => expression(aliases, random.random_range(0..depth), random),
        '#' => atom(aliases, random),
        other => other.to_string(),
    };
    form.chars().map(fill).collect()
}

#[test]
fn expressions_have_the_values_they_have_in_sqlite() {
    let mut random = Seed(1).stream();
    for _ in 0..20 {
        let tables = Tables::new(&mut random);
        for _ in 0..250 {
            let text = format!("SELECT {} FROM a", expression(&["a"], 3, &mut random));
            let [ours, theirs] = tables.both(&text, 100);
            assert_eq!(ours, theirs, "{text}\n{:?}", tables.rows[0]);
        }
    }
}

#[test]
fn integers_overflow_and_meet_floats_as_in_sqlite() {
    let tables = Tables::new(&mut Seed(2).stream());
    let edges = ["9223372036854775807", "-9223372036854775808", "9223372036854775808", "-1", "0"];
    let edges =
        [&edges[..], &["9007199254740993", "9007199254740992.0", "1e308", "'1e3x'"]].concat();
    for (a, b) in edges.iter().flat_map(|a| edges.iter().map(move |b| (a, b))) {
        for op in ["+", "-", "*", "/", "<", "="] {
            let text = format!("SELECT {a} {op} {b} FROM a");
            let [ours, theirs] = tables.both(&text, 1);
            assert_eq!(ours, theirs, "{text}");
        }
    }
}

#[test]
fn joins_order_and_limits_give_sqlites_rows() {
    let mut random = Seed(3).stream();
    let mut rows = 0;
    for _ in 0..600 {
        let tables = Tables::new(&mut random);
        let aliases = &["p", "q", "r"][..random.random_range(1..=3)];
        let from =
            aliases.iter().map(|alias| format!("{} {alias}", pick(&["a", "b", "c"], &mut random)));
        let from = from.collect::<Vec<_>>().join(", ");
        let mut conjuncts = vec![format!("({})", expression(aliases, 2, &mut random))];
        for pair in aliases.windows(2) {
            let [a, b] = [0, 1].map(|_| pick(&["n", "f", "s", "m"], &mut random));
            conjuncts.push(match random.random_range(0..3) {
                0 => format!("{}.{a} = {}.{b}", pair[0], pair[1]),
                1 => format!("distance({0}.x, {0}.y, {1}.x, {1}.y) <= 1", pair[0], pair[1]),
                _ => format!("{}.{a} < {}.{b}", pair[0], pair[1]),
            });
        }
        let [first, second] = [0, 1].map(|_| pick(aliases, &mut random));
        let text = format!(
            "SELECT {} {first}.s AS label, {second}.f + 1 FROM {from} WHERE {} ORDER BY label {}, 2 {}",
            pick(&["", "DISTINCT"], &mut random),
            conjuncts.join(" AND "),
            pick(&["", "DESC", "NULLS LAST"], &mut random),
            pick(&["ASC", "DESC", "DESC NULLS FIRST"], &mut random),
        );
        let [ours, theirs] = tables.both(&text, *[0, 3, 1000].choose(&mut random).unwrap());
        assert_eq!(ours, theirs, "{text}");
        rows += ours.len();
    }
    assert!(rows > 1000, "only {rows} rows were compared");
}
