//! The W3C's use case "XMP", with each document on another member.

use crate::stage::{Stage, given};

#[test]
fn the_twelve_use_cases_give_their_expected_results() {
    let Some(folder) = given("EMUD_CORPUS").map(|it| it.canonicalize().unwrap().join("xquery"))
    else {
        return;
    };
    let members = ["bib", "reviews", "books", "prices"]
        .map(|name| format!("sources: {{{name}: {}/{name}.xml}}", folder.display()));
    let stage = Stage::row(100, &[&members[0], &members[1], &members[2], &members[3], ""], "", &[]);
    let (mut talk, text) =
        (stage.start(), std::fs::read_to_string(folder.join("UseCaseXMP.xml")).unwrap());
    let catalog = roxmltree::Document::parse(&text).unwrap();
    let cases = Vec::from_iter(catalog.descendants().filter(|it| it.has_tag_name("test-case")));
    assert_eq!(cases.len(), 12);
    talk.wait(5.0);
    for case in cases {
        let part = |name| case.descendants().find(|it| it.has_tag_name(name)).unwrap();
        let context = match part("environment").attribute("ref").unwrap() {
            "bib-and-reviews" => String::new(),
            name => format!("declare context item := doc('{name}');"),
        };
        for (node, option) in [(4, ""), (0, ""), (4, "declare option push-down 'false';")] {
            let items =
                talk.get(node, &format!("{option}{context}{}", part("test").text().unwrap()));
            assert_eq!(
                items.concat(),
                part("assert-xml").text().unwrap().trim(),
                "{:?}",
                case.attribute("name")
            );
        }
    }
}
