//! Tables as people save them.

use serde_json::json;

use super::*;

fn read(text: &str) -> Result<Table, Fault> {
    Table::read(&Input::new("shops.csv", text))
}

/// The names, and then each row.
fn cells(text: &str) -> serde_json::Value {
    let table = read(text).unwrap_or_else(|fault| panic!("{text:?}: {fault}"));
    let rows = table.rows.iter().map(|row| row.values.iter().collect());
    std::iter::once(json!(table.columns)).chain(rows).collect()
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let expected =
        json!([["name", "price", "stars"], ["Ming, Jr", 1250.5, 4], ["Café", 9.0, null]]);
    for text in [
        "name,price,stars\n\"Ming, Jr\",1250.5,4\nCafé,9,\n",
        "\u{feff}name,price,stars\r\n\"Ming, Jr\",\"1,250.50\",4\r\nCafé,9,N/A",
        "name;price;stars\nMing, Jr;1.250,5;4\nCafé;9;\n",
        "name\tprice\tstars\nMing, Jr\t1 250,5\t4\nCafé\t9\t\n",
        "name | price | stars\nMing, Jr | 1250.5 | 4\nCafé | 9 |\n",
        "```csv\nname,price,stars\n\"Ming,\u{a0}Jr\",1250.5,4\nCafé,9,\n```\n",
        "// shops\n{\"name\":\"Ming, Jr\",\"price\":1250.5,\"stars\":4}\n{\"name\":\"Café\",\"price\":9}",
        "sep=:\nname:price:stars\nMing, Jr:1250.5:4\nCafé:9:\n",
        "Shops of the East Side\nname,price,stars\n\n \"Ming, Jr\" , 1250.5 ,4\n,,\nCafé,9,\n\n",
        "Shops, 2024\n\nname,price,stars\n\"Ming, Jr\",1250.5,4\nCafé,9,\n",
        "# shops, by price\nname,price,stars\n\"Ming, Jr\",1250.5,4\nCafé,9,\n",
        ";Shops;;;;\n;;;;;\n;name;price;stars;;\n;Ming, Jr;1250,5;4;;\n;Café;9;;;\n",
        "\"\",\"name\",\"price\",\"stars\"\n\"1\",\"Ming, Jr\",1.2505e3,\"4\"\n\"2\",\"Café\",9,NA\n",
        "name,price,stars\n\"Ming, Jr\",1250.5,4\nname,price,stars\nCafé,9,\n",
        "{\"name\":\"Ming, Jr\",\"price\":1250.5,\"stars\":4}\n\n{\"price\":9,\"name\":\"Café\"}\n",
        "[{\"name\":\"Ming, Jr\",\"price\":1250.5,\"stars\":4},\n {\"name\":\"Café\",\"price\":9}]",
    ] {
        assert_eq!(cells(text), expected, "{text:?}");
    }
}

#[test]
fn a_column_has_one_type_and_codes_stay_text() {
    assert_eq!(
        cells("zip,phone,open,land,n\n02134,+12125550100,TRUE,NA,−3\n10001,911,false,US,+4\n"),
        json!([
            ["zip", "phone", "open", "land", "n"],
            ["02134", "+12125550100", true, "NA", -3],
            ["10001", "911", false, "US", 4]
        ])
    );
    assert_eq!(cells("line\n1\n2\n\"5A\"\n"), json!([["line"], ["1"], ["2"], ["5A"]]));
    assert_eq!(cells("fuel,x\nEsso,1\nTotal,2\n")[2], json!(["Total", 2]));
    assert_eq!(cells("x\n1.5\nNaN\n"), json!([["x"], [1.5], [null]]));
}

#[test]
fn other_numbers_in_the_file_settle_a_doubtful_one() {
    assert_eq!(cells("a;b\n1.234;0,5\n"), json!([["a", "b"], [1234, 0.5]]));
    assert_eq!(cells("a;b\n1.234;0.5\n"), json!([["a", "b"], [1.234, 0.5]]));
    assert_eq!(cells("a,b\n1.234,5\n"), json!([["a", "b"], [1.234, 5]]));
}

#[test]
fn dates_in_any_spelling_become_standard_ones() {
    let expected = json!([["n", "on"], [1, "2024-03-02"], [2, "2024-03-13 21:05"]]);
    for text in [
        "n,on\n1,2024-03-02\n2,2024-03-13 21:05\n",
        "n;on\n1;2.3.2024\n2;13.03.2024 21:05\n",
        "n,on\n1,02/03/2024\n2,13/03/2024 21:05\n",
        "n,on\n1,3/2/24\n2,3/13/24 9:05 PM\n",
        "n   on\n1   \"2 Mar 2024\"\n2   \"March 13, 2024 21:05\"\n",
    ] {
        assert_eq!(cells(text), expected, "{text:?}");
    }
    assert_eq!(cells("n,version\n1,1.2.10\n")[1], json!([1, "1.2.10"]));
}

#[test]
fn a_row_after_a_gap_is_not_taken_for_the_header() {
    assert_eq!(cells("a,b\n\nx,N/A\ny,2\n"), json!([["a", "b"], ["x", null], ["y", 2]]));
    assert_eq!(cells("a,b,c\n\nx,,u\ny,2,v\n")[0], json!(["a", "b", "c"]));
    assert_eq!(read("a,b\nx,1\n\ny,2O\nz,3\n").unwrap_err().line(), Some(4));
}

#[test]
fn a_single_column_may_hold_commas() {
    assert_eq!(cells("price\n1,5\n2,25\n"), json!([["price"], [1.5], [2.25]]));
    assert_eq!(cells("name\nMing\nLee, Jr\n"), json!([["name"], ["Ming"], ["Lee, Jr"]]));
    assert_eq!(cells("name,x\n"), json!([["name", "x"]]));
}

#[test]
fn rows_know_their_lines_when_values_span_several() {
    let table = read("Notes on shops\n\nnote,n\n\"say \"\"hi\"\"\r\ntwice\",1\n\nb,2\n").unwrap();
    assert_eq!(table.rows[0].values[0], Value::Text("say \"hi\"\ntwice".into()));
    assert_eq!([table.rows[0].line, table.rows[1].line], [4, 7]);
}

#[test]
fn a_doubtful_table_is_refused_with_its_line_and_cause() {
    for (text, line, cause) in [
        (" \n", 1, "empty"),
        ("a,b\n1,2\n1,5,2\n", 3, "3 values, but line 1 names 2"),
        ("a,b\nx,y,z\nu,v,w\n", 2, "3 values"),
        ("name,price,stars\n\ntext,EUR,count\ntea,3,4\n", 1, "or line 3 could name"),
        ("a,b,c\n1,2,3\n4,5\n", 3, "2 values"),
        ("Ming,12\nLee,9\n", 1, "`12` is a number"),
        ("a,a\n1,2\n", 1, "two columns are called `a`"),
        ("a,,c\n1,2,3\n", 2, "column 2, which has no name"),
        ("a,b\n\"x,1\ny,2\n", 2, "never closes"),
        ("a,b\n\"x,1\n\"y\",2\n", 2, "goes on after"),
        ("a,b\nx,1\ny,2O\nz,3\n", 3, "`2O` is not a number"),
        ("a,b\nx,1\ny,inf\n", 3, "`inf` is not a number"),
        ("a,b\nx,$1.50\ny,$2\n", 2, "`$1.50` in `b` is a number with a unit"),
        ("a,b\nx,1\ny,2\nTotal,3\n", 4, "adds up the rows"),
        ("a,b\nx,1e999\n", 2, "too large"),
        ("a;b\nx;1.234\n", 2, "could be 1234 or a fraction"),
        ("a,b\nx,\"1,234\"\n", 2, "could be 1234 or a fraction"),
        ("a;b\nx;1.5\ny;2,5\n", 3, "but a comma in `2,5`"),
        ("name;price, EUR\nx;1,5\n", 1, "could be separated by"),
        ("name\nLee, A\nMing, B\n", 1, "could be a title"),
        ("name x y\nshop 1 2\nold mill 3 4\n", 1, "separated by spaces"),
        ("a,on\nx,02/03/2024\n", 2, "the day or the month first"),
        ("a,on\nx,13/03/2024\ny,03/13/2024\n", 3, "has the month first"),
        ("All shops\nMing,1,2\nLee,3,4\n", 1, "the rows have several"),
        ("{\"a\":1}\n{\"a\":\"1\"}\n", 2, "but `1` on line 1"),
        ("{\"a\":1}\n{\"a\":1,\"a\":2}\n", 2, "appears twice"),
        ("{\"a\":1}\n{\"a\":[1]}\n", 2, "not one value"),
        ("{\"a\":1}\n{\"a\":NaN}\n", 2, "not a JSON object"),
        ("{\"a\":1}\n{\"a\":1\n{\"a\":1}\n", 2, "not a JSON object"),
        ("{\"a\":0.5}\n{\"a\":9007199254740993}\n", 2, "lose digits"),
        ("[{\"a\":1},\n", 2, "ends before"),
    ] {
        let fault = read(text).expect_err(text);
        assert!(fault.line() == Some(line) && fault.cause().contains(cause), "{text:?}: {fault}");
        assert_eq!(fault.file(), Some("shops.csv"));
    }
}

#[test]
fn any_text_is_refused_or_gives_rows_as_wide_as_the_header() {
    use rand::seq::IndexedRandom;
    let pieces = [
        ",", ",", ";", "\t", "\n", "\n", "\r\n", "\"", "a", "é", "1", "0", ".", "-", " ", "# ",
        "{", "}", "[", "]", ":", "sep=", "NA", "e",
    ];
    let mut random = crate::Seed(1).stream();
    let mut accepted = 0;
    for length in (0..20_000).map(|round| round % 24) {
        let text: String = (0..length).map(|_| *pieces.choose(&mut random).unwrap()).collect();
        if let Ok(table) = read(&text) {
            assert!(table.rows.iter().all(|row| row.values.len() == table.columns.len()));
            accepted += 1;
        }
    }
    assert!(accepted > 1000);
}
