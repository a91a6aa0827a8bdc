//! Queries, and what the W3C's recommendations say that they give.

use emud_xquery::{Documents, Query, updated, xml};

const LIBRARY: &str = r#"<l xmlns:p="urn:p"><b y="1994" id="a"><t>TCP</t><a>S</a><c>65.95</c></b><b y="2000" id="b"><t>Data <i>on</i> Web</t><a>A</a><a>B</a><c>39.95</c></b><p:n>1</p:n><!--x--></l>"#;

fn run(text: &str) -> Result<String, String> {
    let document = xml::read(LIBRARY).unwrap().document;
    let documents: Documents =
        ["l", "*"].map(|name| (name.to_owned(), vec![document.clone()])).into();
    let query = Query::parse(text, 0).map_err(|error| error.to_string())?;
    let evaluation = query.run(&documents, &|| false).map_err(|error| error.to_string())?;
    Ok(if query.is_updating() {
        xml::write(&updated(&document, &evaluation.updates))
    } else {
        evaluation.items.join("|")
    })
}

/// Each line is a query, ` => ` and its items; or ` !> ` and words of its error.
fn check(cases: &str) {
    let is_right = |line: &str| match (line.rsplit_once(" => "), line.rsplit_once(" !> ")) {
        (Some((query, wanted)), _) => Some(run(query)).filter(|got| got.as_deref() != Ok(wanted)),
        (_, Some((query, words))) => {
            Some(run(query)).filter(|got| !got.as_ref().is_err_and(|it| it.contains(words)))
        }
        _ => panic!("{line}"),
    };
    let wrong = String::from_iter(
        cases
            .lines()
            .filter_map(|line| Some(format!("{line}\n  gave {:?}\n", is_right(line.trim())?))),
    );
    assert!(wrong.is_empty(), "\n{wrong}");
}

#[test]
fn numbers() {
    check(
        "1 + 2 * 3, 7 div 2, 7 idiv 2, -7 mod 2, 0.1 + 0.2, 1e0 div 0, 1e6, 1.5e-7, 100000e0, 1.50 => 7|3.5|3|-1|0.3|INF|1.0E6|1.5E-7|100000|1.5
        round(2.5), round(-2.5), floor(-1.5), ceiling(1.2), abs(-3), round-half-to-even(2.345, 2) => 3|-2|-2|2|3|2.34
        sum(()), count(avg(())), avg((1, 2)), max((1, 2.5)), min(('b', 'a')), sum(//c), number('x') => 0|0|1.5|2.5|a|105.9|NaN
        xs:integer('12') + 1, xs:decimal(1e0), '5' cast as xs:double, 'x' castable as xs:integer, 1 instance of xs:decimal => 13|1|5|false|true
        count(1 to 0), count(() + 1), 1 = (2, 1), 1 != 1, //c > 50, //b[1]/@y = '1994' => 0|0|true|false|true|true
        1 div 0 !> zero
        'a' + 1 !> column
        1 = 'a' !> column
        (1, 2) eq 1 !> column",
    );
}

#[test]
fn strings_and_dates() {
    check(
        "substring('12345', 1.5, 2.6), string-length('é😀'), upper-case('é'), normalize-space(' a  b '), translate('abc', 'ab', 'x') => 234|2|É|a b|xc
        substring-before('a=b', '='), substring-after('a=b', '='), 'a' || 1, string-join(//a, ','), contains((), '') => a|b|a1|S,A,B|true
        tokenize('a, b', ',\\s*'), replace('abc', '(b)', '[$1]'), matches('A', '^a$', 'i'), compare('a', 'b') => a|b|a[b]c|true|-1
        'it''s', \"&lt;&#65;\", codepoints-to-string(string-to-codepoints('hé')) => it's|<A|hé
        month-from-date(xs:date('1999-03-05')), year-from-date(xs:date('1999-03-05')), xs:date('1999-01-31') < xs:date('1999-02-01') => 3|1999|true
        xs:date('1999-02-30') !> 1999-02-30
        strng(1) !> `string`",
    );
}

#[test]
fn paths() {
    check(
        "//b[2]/a[last()]/text(), (//a)[1]/text(), count(//a[1]), //b[a = 'B']/@id/string(), count(//*), count(//node()) => B|S|2|b|12|23
        //i/ancestor::*/name(), //c[1]/preceding-sibling::*[1]/text(), count(//i/following::*), count(//i/preceding::*) => l|b|t|S|B|4|4
        count(//a | //t), count(//b/* except //a), count(//b/* intersect //a), (//a)[1] << (//a)[2], //b[1] is //a[. = 'S']/.. => 5|4|3|true|true
        declare namespace q = 'urn:p'; //q:n/local-name(), count(//*:n), count(//q:*), count(//n), //comment() => n|1|1|0|<!--x-->
        //b/(a | t)/name(), //b ! count(a), $l/l/b[1]/t, string(//b[2]/t) => t|a|t|a|a|1|2|<t xmlns:p=\"urn:p\">TCP</t>|Data on Web
        (3, 1, 2)[. > 1], reverse(1 to 3), subsequence(1 to 9, 8), index-of((1, 2, 1), 1), distinct-values((1, 1.0, 'a')) => 3|2|3|2|1|8|9|1|3|1|a
        deep-equal(//b[1]/t, <t>TCP</t>), deep-equal(//a, //t), count(root((//a)[1])/l) => true|false|1
        declare context item := document { <l><b/></l> }; count(//b), count(/l/b), count(l) => 1|1|1
        exactly-one(//b) !> column",
    );
}

#[test]
fn control() {
    check(
        "for $x at $i in ('b', 'a'), $y in 1 to $i let $z := $x || $y where $y = $i order by $x return $z => a2|b1
        for $b in //b order by $b/a[2] descending empty greatest return string($b/@id) => a|b
        for $n in 1 to 5 group by $odd := $n mod 2 order by $odd count $c return $c * 100 + sum($n) => 106|209
        some $a in //a satisfies $a = 'B', every $a in () satisfies false(), if (//x) then 1 else 2 => true|true|2
        declare variable $n := 5; declare function local:f($n as xs:integer) as xs:integer { if ($n = 0) then 1 else $n * local:f($n - 1) }; local:f($n) => 120
        for $n in //b[2]/t/node() return typeswitch ($n) case element(i) return 'i' case text() return 't' default return '?' => t|i|t
        for $a in //a, $c in //c, $b in //b where $a = $b/a and $b/c = $c return $a || $c => S65.95|A39.95|B39.95
        for $a in //b, $c in //a, $b in //b where $a/@y/string-length() = $b/@y/string-length() return $a/@id || $c || $b/@id => aSa|aSb|aAa|aAb|aBa|aBb|bSa|bSb|bAa|bAb|bBa|bBb
        1 (: a (: nested :) comment :) + 1 => 2
        declare function local:f($n) { local:f($n) }; local:f(1) !> deep
        count(for $a in 1 to 100000, $b in 1 to 100000 return 1) !> more than",
    );
}

#[test]
fn constructors() {
    check(
        r#"<a b="{1, 2} &amp; {{}}"> {1, 2}{3} <c/> x </a> => <a b="1 2 &amp; {}">1 23<c/> x </a>
        <a>{ //b[1]/@*, '<&amp;>' }<![CDATA[<]]></a> => <a y="1994" id="a">&lt;&amp;&gt;&lt;</a>
        element { 'e' } { attribute f { 1 }, text { 'g' }, comment { 'h' } } => <e f="1">g<!--h--></e>
        <a xmlns="urn:d"><b/>{ //*:n }</a> => <a xmlns="urn:d"><b/><p:n xmlns:p="urn:p">1</p:n></a>
        <a xmlns:q="urn:q"><b/></a> => <a xmlns:q="urn:q"><b/></a>
        element { 'a b' } {} !> a b
        <a>x{ //b[1]/@y }</a> !> attribute
        <a></b> !> column 6"#,
    );
}

#[test]
fn updates() {
    check(
        r#"delete nodes (//b[2], //*:n, //comment(), //b[1]/@id), replace value of node //b[1]/c with 1, rename node //b[1]/t as 'u', insert node <z/> before //b[1]/a, replace node //b[1]/a with <y/> => <l xmlns:p="urn:p"><b y="1994"><u>TCP</u><z/><y/><c>1</c></b></l>
        copy $b := <b><c>1</c><d/></b> modify (delete node $b/d, replace value of node $b/c with 2) return ($b, count(//c)) => <b><c>2</c></b>|2
        copy $b := //b[1] modify delete node //c return $b !> only what is in the copy
        replace value of node //c with 1 !> column
        replace value of node (//c)[1] with 1, replace value of node (//c)[1] with 2 !> twice"#,
    );
}

#[test]
fn nesting_without_end_is_an_error() {
    for opening in ["(", "<a>", "-", "a[", "if (1) then "] {
        assert!(run(&opening.repeat(100_000)).is_err());
    }
    assert!(
        run(&"1 + ".repeat(100_000)).is_err()
            && run(&format!("{}1", "1 + ".repeat(100_000))).is_err()
    );
    assert!(xml::read(&format!("{}{}", "<a>".repeat(100_000), "</a>".repeat(100_000))).is_err());
}
