//! What the language adds to SQL, what it refuses, and what evaluation costs.

use std::ops::ControlFlow;

use emud_query::{
    Attribute, Cancelled, Kind, Meter, Row, Schema, Select, Situation, Sources, Typing, parse,
};
use emud_world::{Point, Seed, Value};
use rand::RngExt;

fn schemas() -> Vec<Schema> {
    let schema = |name: &str, attributes: &[&str]| {
        let attribute = |name: &&str| Attribute { name: (*name).into(), kind: Kind::Mixed };
        Schema { name: name.into(), attributes: attributes.iter().map(attribute).collect() }
    };
    vec![schema("shop", &["name", "x", "y", "closes"]), schema("offer", &["name", "time", "end"])]
}

fn select(text: &str) -> Select {
    parse(text, &schemas(), &["LIMIT", "TIME"], Typing::Affinity).unwrap().select
}

fn fault(text: &str) -> String {
    parse(text, &schemas(), &["LIMIT", "TIME"], Typing::Affinity).unwrap_err().to_string()
}

#[test]
fn columns_are_called_what_was_written() {
    let names = |text| select(text).names().join("|");
    assert_eq!(
        names("SELECT s.name, x  + 1, y AS north, x, x FROM shop s"),
        "s.name|x  + 1|north|x|x:5"
    );
    assert_eq!(names("SELECT * FROM offer;"), "name|time|end");
    assert_eq!(names("select o.* from SHOP join offer o on time = x"), "o.name|o.time|o.end");
    assert_eq!(names("SELECT 'é',\n abs(end) FROM offer"), "'é'|abs(end)");
}

#[test]
fn place_and_time_come_from_the_situation() {
    let situation = Situation { here: Point::new(1.0, 1.0), now: 7.0, time_of_day: 12.0 * 3600.0 };
    let query = select(
        "SELECT distance(s, here), now, closes > time_of_day, time_of_day < '11:59' FROM shop s",
    );
    let shop = [Value::Null, Value::Int(4), Value::Float(5.0), Value::Text("12:30".into())];
    let expected = [Value::Float(5.0), Value::Float(7.0), Value::Int(1), Value::Int(0)];
    assert_eq!(query.project(&[&shop], &situation), expected);
    let anchored = query.columns[0].expr.anchored(&situation);
    assert_eq!(anchored.value(&[&shop], &Situation::default()), expected[0]);
}

#[test]
fn text_is_a_time_wherever_it_meets_a_sum_with_the_time_of_day() {
    let situation = Situation { time_of_day: 12.0 * 3600.0, ..Situation::default() };
    let query = select(
        "SELECT closes > time_of_day + 3600, closes - 60 > time_of_day, closes - time_of_day FROM shop",
    );
    let shop = [Value::Null, Value::Null, Value::Null, Value::Text("12:30".into())];
    let expected = [Value::Int(0), Value::Int(1), Value::Float(1800.0)];
    assert_eq!(query.project(&[&shop], &situation), expected);
}

#[test]
fn twelve_hour_times_are_read_in_queries_and_in_data() {
    let stored = select("SELECT closes = time_of_day FROM shop");
    let shop = |closes: &str| [Value::Null, Value::Null, Value::Null, Value::Text(closes.into())];
    for (time, hours) in
        [("10pm", 22.0), ("9:00 PM", 21.0), ("12am", 0.0), ("12:30pm", 12.5), ("7:15 a.m.", 7.25)]
    {
        let situation = Situation { time_of_day: hours * 3600.0, ..Situation::default() };
        let written = select(&format!("SELECT time_of_day = '{time}' FROM shop"));
        for query in [&stored, &written] {
            assert_eq!(query.project(&[&shop(time)], &situation), [Value::Int(1)], "{time}");
        }
    }
    assert_eq!(stored.project(&[&shop("late")], &Situation::default()), [Value::Null]);
}

#[test]
fn text_that_is_no_time_cannot_be_compared_with_the_time_of_day() {
    for condition in [
        "time_of_day < 'late'",
        "'13pm' > time_of_day",
        "time_of_day BETWEEN '9am' AND '9:75pm'",
        "time_of_day IN ('9:00', '25:00')",
    ] {
        let fault = fault(&format!("SELECT x FROM shop WHERE {condition}"));
        assert!(fault.contains("is not a time of day"), "{condition}: {fault}");
    }
}

#[test]
fn a_unit_or_a_curly_quote_gets_a_hint() {
    for (condition, hint) in [
        ("distance(s, here) < 200m", "distances are bare metres"),
        ("(distance(s, here) < 1.5 km)", "distances are bare metres"),
        ("time_of_day < 10pm", "goes in quotes"),
        ("name = ‘Moon’", "curly quotes"),
        ("name IN (“Moon”)", "curly quotes"),
        ("name = 'Moon’", "curly quotes"),
    ] {
        let fault = fault(&format!("SELECT x FROM shop s\nWHERE {condition}"));
        assert!(fault.contains(hint), "{condition}: {fault}");
    }
    assert!(!fault("SELECT x FROM shop WHERE name = 'Joe’s' AND").contains("curly"));
}

#[test]
fn a_protocols_clauses_come_back_as_text() {
    let text = "SELECT time FROM offer WHERE time > 1 time 1m30s LIMIT [1, 5]";
    let statement = parse(text, &schemas(), &["LIMIT", "TIME"], Typing::Affinity).unwrap();
    let clauses: Vec<_> = statement.clauses.iter().map(|c| (c.keyword, c.text)).collect();
    assert_eq!(clauses, [("TIME", "1m30s"), ("LIMIT", "[1, 5]")]);
}

#[test]
fn a_fault_has_its_place_its_cause_and_the_nearest_spelling() {
    assert_eq!(
        fault("SELECT name FROM shpo"),
        "unknown class `shpo` (at column 18 of the query); did you mean `shop`?"
    );
    assert_eq!(
        fault("SELECT x\nFROM shop s WHERE s.nmae = 1"),
        "`shop` has no attribute `nmae` (at line 2, column 21 of the query); did you mean `name`?"
    );
    for (text, cause) in [
        ("", "expected `SELECT`, but the query ends"),
        ("SELECT FROM shop", "expected an expression, found `FROM` (at column 8"),
        ("SELECT x FROM shop WHERE (x > 1", "expected `)`, but the query ends (at column 32"),
        ("SELECT x FROM shop WHERE name = 'a", "unterminated string literal (at column 33"),
        ("SELECT x FROM shop WHERE name = \"a\"", "single quotes"),
        ("SELECT name FROM shop, offer", "`name` is ambiguous"),
        ("SELECT x FROM shop, shop", "the name `shop` is taken"),
        ("SELECT distance(o, here) FROM offer o", "`offer` has no place"),
        ("SELECT x FROM shop ORDER BY 2", "there is no column 2"),
        ("SELECT x FROM shop LIMIT 1 ORDER BY x", "the order is"),
    ] {
        assert!(fault(text).contains(cause), "{text}: {}", fault(text));
    }
}

#[test]
fn sql_that_is_not_supported_is_refused() {
    for text in [
        "SELECT count(*) FROM shop",
        "SELECT x FROM shop GROUP BY x",
        "SELECT x FROM shop LEFT JOIN offer ON 1",
        "SELECT x FROM shop UNION SELECT y FROM shop",
        "SELECT x FROM shop WHERE x IN (SELECT y FROM shop)",
        "SELECT x FROM shop WHERE name GLOB 'a*'",
        "SELECT x FROM shop ORDER BY name COLLATE NOCASE",
        "SELECT x FROM shop LIMIT 1 OFFSET 2",
        "SELECT abs(x) OVER () FROM shop",
        "SELECT (x, y), name FROM shop",
        "DELETE FROM shop",
    ] {
        assert!(fault(text).contains("not supported"), "{text}: {}", fault(text));
    }
}

#[test]
fn depth_and_length_are_bounded() {
    let with = |condition: String| format!("SELECT x FROM shop WHERE {condition}");
    assert!(fault(&with("(".repeat(3000) + "1" + &")".repeat(3000))).contains("too deeply"));
    assert!(fault(&with("x".to_owned() + &"+1".repeat(4000))).contains("too deeply"));
    assert!(fault(&with("x".to_owned() + &" BETWEEN 1 AND 2".repeat(30))).contains("too large"));
    assert!(fault(&with("1 OR ".repeat(20_000) + "1")).contains("longer than"));
    assert!(parse(&with("NOT ".repeat(4000) + "1"), &schemas(), &[], Typing::Strict).is_err());
    assert!(
        parse(&with("CASE WHEN ".repeat(2000) + "1"), &schemas(), &[], Typing::Strict).is_err()
    );
    assert_eq!(select(&with("x > 0 AND ".repeat(500) + "1")).join.conjuncts().len(), 501);
}

#[test]
fn scrambled_queries_are_refused_or_run_but_never_panic() {
    let text = "SELECT DISTINCT s . * , - x || 'é' AS a FROM shop s JOIN offer o ON NOT ( time IN \
        ( 1 , 2.5 ) ) WHERE distance ( s , here ) BETWEEN 1 AND CASE WHEN y IS NULL THEN 2 END \
        ORDER BY 1 DESC LIMIT [ 1 ] \n";
    let mut random = Seed(1).stream();
    let mut accepted = 0;
    for _ in 0..5000 {
        let mut words: Vec<_> = text.split(' ').collect();
        let [a, b] = [0, 1].map(|_| random.random_range(0..words.len()));
        words[a] = words[b];
        if let Ok(statement) = parse(&words.join(" "), &schemas(), &["LIMIT"], Typing::Strict) {
            let inputs = [vec![&[Value::Int(1)][..]], vec![&[][..]]];
            statement.select.run(&inputs, &Situation::default(), 9, &mut Meter::default()).unwrap();
            accepted += 1;
        }
    }
    assert!((100..2500).contains(&accepted), "{accepted}");
}

#[test]
fn a_part_of_a_join_keeps_the_conjuncts_that_it_can_decide() {
    let whole =
        select("SELECT x FROM shop s, offer o WHERE x > 1 AND time = 3 AND s.name = o.name");
    let alone = select("SELECT time FROM offer WHERE time = 3");
    assert_eq!(whole.join.part(Sources::only(1)), Some(alone.join));
    assert_eq!(whole.join.part(Sources::only(2)), None);
}

fn matches(condition: &str, meter: &mut Meter<'_>) -> Result<usize, Cancelled> {
    let shop = |n| vec![Value::Int(n), Value::Int(n * 10), Value::Int(0)];
    let shops: Vec<_> = (0..2000).map(shop).collect();
    let rows: Vec<Row<'_>> = shops.iter().map(Vec::as_slice).collect();
    let query = select(&format!("SELECT 1 FROM shop a, shop b WHERE {condition}"));
    let mut count = 0;
    query.join.run(&[rows.clone(), rows], &Situation::default(), meter, |_| {
        count += 1;
        ControlFlow::Continue(())
    })?;
    Ok(count)
}

#[test]
fn joins_by_equality_or_nearness_do_not_try_every_pair() {
    for (condition, expected) in [("a.name = b.name + 1", 1999), ("distance(a, b) <= 10", 5998)] {
        let mut meter = Meter::default();
        assert_eq!(matches(condition, &mut meter), Ok(expected));
        assert!(meter.joined < 10_000, "{condition} tried {} pairs", meter.joined);
    }
}

#[test]
fn a_long_join_stops_soon_after_it_is_cancelled() {
    let mut meter = Meter::stopping(&|steps| steps > 50_000);
    assert_eq!(matches("a.x + b.x < 0", &mut meter), Err(Cancelled));
    assert!(meter.steps() < 55_000);
}
