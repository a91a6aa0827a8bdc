//! The Chinook database over three members, one of them PostgreSQL, against SQLite on the whole file.

use std::fmt::Write;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

use crate::postgres::Database;
use crate::stage::{Stage, given};

/// Each is MXQuery, and SQL that gives the same lines. `$table` stands for a table's rows.
const PAIRS: &[(&str, &str)] = &[
    (
        r#"for $c in $Customer, $i in $Invoice where $c/CustomerId = $i/CustomerId and $c/Country = "Brazil" order by $i/InvoiceId
        return string-join(($c/FirstName, $c/LastName, string($c/Company), string($i/Total), $i/InvoiceDate), "|")"#,
        "SELECT FirstName, LastName, Company, printf('%.2f', Total), InvoiceDate FROM Customer JOIN Invoice USING (CustomerId) WHERE Country = 'Brazil' ORDER BY InvoiceId",
    ),
    (
        r#"for $a in $Artist, $b in $Album, $t in $Track, $l in $InvoiceLine
        where $a/Name = "Antônio Carlos Jobim" and $a/ArtistId = $b/ArtistId and $b/AlbumId = $t/AlbumId and $t/TrackId = $l/TrackId
        order by $l/InvoiceLineId return concat($b/Title, "|", $t/Name, "|", $t/Composer, "|", $l/UnitPrice)"#,
        "SELECT Title, t.Name, Composer, printf('%.2f', l.UnitPrice) FROM Artist a JOIN Album USING (ArtistId) JOIN Track t USING (AlbumId) JOIN InvoiceLine l USING (TrackId)
        WHERE a.Name = 'Antônio Carlos Jobim' ORDER BY InvoiceLineId",
    ),
    (
        r#"for $g in $Genre, $t in $Track, $l in $InvoiceLine where $g/GenreId = $t/GenreId and $t/TrackId = $l/TrackId
        group by $name := string($g/Name) order by $name return concat($name, "|", count($l), "|", sum($l/UnitPrice))"#,
        "SELECT g.Name, count(*), printf('%.2f', sum(l.UnitPrice)) FROM Genre g JOIN Track USING (GenreId) JOIN InvoiceLine l USING (TrackId) GROUP BY 1 ORDER BY 1",
    ),
    (
        r#"for $c in $Customer let $own := $Invoice[CustomerId = $c/CustomerId] order by $c/LastName, $c/CustomerId
        return concat($c/LastName, "|", count($own/BillingState), "|", max($own/Total), "|", min($own/InvoiceDate))"#,
        "SELECT LastName, count(BillingState), printf('%.2f', max(Total)), min(InvoiceDate) FROM Customer LEFT JOIN Invoice USING (CustomerId) GROUP BY CustomerId ORDER BY 1, CustomerId",
    ),
    (
        r#"for $i in $Invoice, $c in $Customer where $i/BillingState = $c/State and $i/Total > 15 order by $i/InvoiceId, $c/CustomerId return concat($i/InvoiceId, "|", $c/City)"#,
        "SELECT InvoiceId, City FROM Invoice JOIN Customer c ON BillingState = State WHERE Total > 15 ORDER BY 1, c.CustomerId",
    ),
    (
        r#"count($Track[empty(Composer)][not(TrackId = $InvoiceLine/TrackId)])"#,
        "SELECT count(*) FROM Track WHERE Composer IS NULL AND TrackId NOT IN (SELECT TrackId FROM InvoiceLine)",
    ),
    (
        r#"for $city in distinct-values($Invoice[BillingCity >= "Sz" or contains(BillingCity, "é")]/BillingCity) order by $city return $city"#,
        "SELECT DISTINCT BillingCity FROM Invoice WHERE BillingCity >= 'Sz' OR instr(BillingCity, 'é') ORDER BY 1",
    ),
    (
        r#"concat(sum($Invoice/Total), "|", round(avg($Track/Milliseconds)), "|", count($Invoice[Total = 13.86]), "|", count($Track[UnitPrice = 0.99]))"#,
        "SELECT printf('%.2f', sum(Total)), (SELECT CAST(round(avg(Milliseconds)) AS INTEGER) FROM Track), sum(Total = 13.86), (SELECT count(*) FROM Track WHERE UnitPrice = 0.99) FROM Invoice",
    ),
    (
        r#"for $e in $Employee order by $e/ReportsTo empty least, $e/EmployeeId return concat($e/LastName, "|", $Employee[EmployeeId = $e/ReportsTo]/LastName)"#,
        "SELECT e.LastName, b.LastName FROM Employee e LEFT JOIN Employee b ON e.ReportsTo = b.EmployeeId ORDER BY e.ReportsTo, e.EmployeeId",
    ),
];

const HOMES: [(&str, &[&str]); 3] = [
    ("music", &["Artist", "Album", "Track", "Genre"]),
    ("people", &["Customer", "Employee"]),
    ("sales", &["InvoiceLine", "Invoice"]),
];

fn lines(whole: &Connection, sql: &str) -> Vec<String> {
    let mut statement = whole.prepare(sql).unwrap();
    let width = statement.column_count();
    let cell = |value: ValueRef<'_>| match value {
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        _ => String::new(),
    };
    let rows = statement.query_map([], |row| {
        Ok(Vec::from_iter((0..width).map(|at| cell(row.get_ref_unwrap(at)))).join("|"))
    });
    rows.unwrap().map(Result::unwrap).collect()
}

/// The sales tables as a script for PostgreSQL.
fn sales(whole: &Connection) -> String {
    let mut script = String::new();
    for table in HOMES[2].1 {
        let about =
            |what: &str| lines(whole, &format!("SELECT {what} FROM pragma_table_info('{table}')"));
        let columns = about(
            r#"'"' || name || '" ' || replace(replace(type, 'NVARCHAR', 'varchar'), 'DATETIME', 'timestamp') || iif(pk, ' PRIMARY KEY', '')"#,
        );
        let rows = lines(
            whole,
            &format!(
                "SELECT '(' || {} || ')' FROM {table}",
                about("'quote(' || name || ')'").join(" || ',' || ")
            ),
        );
        _ = writeln!(
            script,
            r#"CREATE TABLE "{table}" ({}); INSERT INTO "{table}" VALUES {};"#,
            columns.join(", "),
            rows.join(", ")
        );
    }
    script
}

#[test]
fn joins_and_aggregates_over_three_members_equal_sqlites() {
    let Some(path) = given("EMUD_CORPUS")
        .map(|it| it.canonicalize().unwrap().join("sqlite/Chinook_Sqlite.sqlite"))
    else {
        return;
    };
    let whole = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
    let Some(database) = Database::new("chinook", &sales(&whole)) else { return };
    let part = |(name, tables): (&str, &[&str])| {
        format!(
            "sources: {{{name}: {{file: {}, share: {{{}: []}}}}}}",
            path.display(),
            tables.join(": [], ")
        )
    };
    let stage = Stage::row(
        100,
        &[&part(HOMES[0]), &part(HOMES[1]), &format!("sources: {{sales: '{}'}}", database.url), ""],
        "",
        &[],
    );
    let mut talk = stage.start();
    for (query, sql) in PAIRS {
        let tables = HOMES
            .iter()
            .flat_map(|(source, tables)| tables.iter().map(move |table| (source, table)));
        let query = tables.fold(query.to_string(), |text, (source, table)| {
            text.replace(&format!("${table}"), &format!("doc('{source}')/{table}/row"))
        });
        let expected = lines(&whole, sql);
        assert!(!expected.is_empty());
        for option in ["", "declare option push-down 'false';"] {
            assert_eq!(talk.get(3, &format!("{option}{query}")), expected, "{option}{query}");
        }
    }
}
