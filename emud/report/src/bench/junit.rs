//! `junit.xml`, as Jenkins, GitLab and their like read it: a test suite for each case, with a test
//! for its runs and one for each metric that gates. What is inconclusive is a skipped test.

use std::io;

use emud_world::printable;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{COMMAND_TIME, Case, Comparison, Finding, Judgement, Record};
use crate::sweep::RunStatus;

const FAILURE: &str = "failure";
const ERROR: &str = "error";
const SKIPPED: &str = "skipped";

struct Suite {
    name: String,
    tests: Vec<Test>,
}

struct Test {
    name: String,
    seconds: f64,
    /// The element that says how it did not pass.
    result: Option<&'static str>,
    words: String,
}

pub(super) fn render(record: &Record, comparison: Option<&Comparison>) -> String {
    let findings = comparison.map_or(&[][..], |comparison| &comparison.findings);
    let suite = |case: &Case| {
        let own = findings.iter().filter(|finding| finding.case == case.name);
        let gated = own.filter(|it| it.gates() || it.judgement.fails());
        let tests = [of_runs(case)].into_iter().chain(gated.map(of_finding)).collect();
        Suite { name: format!("{}.{}", record.suite, case.name), tests }
    };
    let mut suites = Vec::from_iter(record.cases.iter().map(suite));
    if let Some(Comparison { failures, doubts, .. }) = comparison {
        let tests =
            [("no case is lost", failures, FAILURE), ("results are alike", doubts, SKIPPED)];
        let tests = tests.map(|(name, lines, result)| Test {
            name: name.into(),
            seconds: 0.0,
            result: lines.first().map(|_| result),
            words: lines.join("; "),
        });
        suites.push(Suite { name: record.suite.clone(), tests: tests.into() });
    }
    let mut writer = Writer::new_with_indent(Vec::new(), ' ', 2);
    // Writing to memory does not fail.
    _ = write(&mut writer, &record.suite, &suites);
    format!("{}\n", String::from_utf8_lossy(&writer.into_inner()))
}

fn of_runs(case: &Case) -> Test {
    let has = |status| case.runs.iter().any(|run| run.status == status);
    let result = if has(RunStatus::Error) {
        Some(ERROR)
    } else if has(RunStatus::Failed) || has(RunStatus::Unmet) {
        Some(FAILURE)
    } else {
        (case.counted() == 0).then_some(SKIPPED)
    };
    let mut words = vec![format!("{} of {} runs count", case.counted(), case.runs.len())];
    words.extend(case.problems().into_iter().map(|(_, words)| words));
    words.extend(case.warnings_in_words());
    let seconds = case.metrics.get(COMMAND_TIME).map_or(0.0, |all| all.samples().iter().sum());
    Test { name: "runs".into(), seconds, result, words: words.join("; ") }
}

fn of_finding(finding: &Finding) -> Test {
    let [_, metric, old, new, change, tolerance, verdict] = finding.cells();
    let result = match finding.judgement {
        judgement if judgement.fails() => Some(FAILURE),
        judgement => (judgement == Judgement::Inconclusive).then_some(SKIPPED),
    };
    // A test keeps its name from job to job, whichever statistic is the worst.
    let name = finding.subject().to_owned();
    let which = if metric == name { String::new() } else { format!("{metric}: ") };
    let words =
        format!("{which}{verdict}; old {old}, new {new}, change {change}, tolerance {tolerance}");
    Test { name, seconds: 0.0, result, words }
}

/// XML 1.0 has no way at all to write control characters, or these two.
fn text(raw: &str) -> String {
    printable(raw).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn totals(name: &str, tests: &[&Test]) -> [(&'static str, String); 6] {
    let count = |kind| tests.iter().filter(|test| test.result == Some(kind)).count().to_string();
    [
        ("name", text(name)),
        ("tests", tests.len().to_string()),
        ("failures", count(FAILURE)),
        ("errors", count(ERROR)),
        ("time", format!("{:.3}", tests.iter().map(|test| test.seconds).sum::<f64>())),
        ("skipped", count(SKIPPED)),
    ]
}

fn write(writer: &mut Writer<Vec<u8>>, name: &str, suites: &[Suite]) -> io::Result<()> {
    fn borrow<'a>((key, value): &'a (&'static str, String)) -> (&'a str, &'a str) {
        (key, value)
    }
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    // Jenkins's schema allows no `skipped` on the root.
    let [whole @ .., _] = totals(name, &Vec::from_iter(suites.iter().flat_map(|it| &it.tests)));
    let root = writer.create_element("testsuites").with_attributes(whole.iter().map(borrow));
    root.write_inner_content(|writer| {
        for Suite { name, tests } in suites {
            let own = totals(name, &Vec::from_iter(tests));
            let suite = writer.create_element("testsuite").with_attributes(own.iter().map(borrow));
            suite.write_inner_content(|writer| {
                tests.iter().try_for_each(|test| write_test(writer, name, test))
            })?;
        }
        Ok(())
    })?;
    Ok(())
}

fn write_test(writer: &mut Writer<Vec<u8>>, suite: &str, test: &Test) -> io::Result<()> {
    let [suite, name, words] = [suite, &test.name, &test.words].map(text);
    let time = format!("{:.3}", test.seconds);
    let attributes = [("classname", &*suite), ("name", &*name), ("time", &*time)];
    writer.create_element("testcase").with_attributes(attributes).write_inner_content(
        |writer| {
            let element = writer.create_element(test.result.unwrap_or("system-out"));
            let element = element.with_attributes(test.result.map(|_| ("message", &*words)));
            element.write_text_content(BytesText::new(&words)).map(drop)
        },
    )?;
    Ok(())
}
