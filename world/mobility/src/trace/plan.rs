//! Contact plans: ION's `a contact` and `a range`, and the like commands of CORE's contact manager.

mod ccp;
mod ion;

use emud_world::{Fault, Text, cite};

use super::draft::Draft;
use super::words::code;
use super::{Format, TimeUnit};
use crate::Stay;

/// A time so far off that it is written for a contact without an end.
const FOR_EVER: f64 = 1e8 - 1.0;

fn words(code: &str) -> Vec<String> {
    code.split_whitespace().take(12).map(String::from).collect()
}

fn is_command(code: &str, command: [&str; 2]) -> bool {
    let mut words = code.split_whitespace();
    command.iter().all(|known| words.next().is_some_and(|word| word.eq_ignore_ascii_case(known)))
}

pub(super) fn is_contact(code: &str) -> bool {
    let figures = code.split_whitespace().skip(2).filter(|word| word.contains(char::is_numeric));
    (is_command(code, ["a", "contact"]) || is_command(code, ["a", "fixed"])) && figures.count() >= 2
}

/// A plan is ION's unless it has something that ION would not take.
pub(super) fn dialect(file: &str, lines: &[&str]) -> Format {
    let is_foreign = |line: &&str| {
        let words = words(line);
        let has_names = words
            .iter()
            .skip(4)
            .any(|word| word.parse::<f64>().is_err() && !word.starts_with("ipn:"));
        is_command(line, ["s", "loop"])
            || is_command(line, ["a", "fixed"])
            || (is_command(line, ["a", "contact"]) && (words.len() > 8 || has_names))
    };
    let is_named = file.ends_with(".ccp") || file.ends_with(".ccm");
    if is_named || lines.iter().any(is_foreign) { Format::Ccp } else { Format::Ion }
}

pub(super) fn read(text: Text<'_>, dialect: Format, draft: &mut Draft<'_>) -> Result<(), Fault> {
    draft.clock.unit = Some(TimeUnit::S);
    if dialect == Format::Ion { ion::read(text, draft) } else { ccp::read(text, draft) }
}

/// Gives `take` the words of each command, the first two in lower case. Titles may come first.
fn each_command(
    text: Text<'_>,
    mut take: impl FnMut(usize, &[&str]) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut is_title = true;
    text.each_line(|line, all| {
        let mut words = words(code(all));
        for word in words.iter_mut().take(2) {
            word.make_ascii_lowercase();
        }
        match words.first().map(String::len) {
            Some(1) => {
                is_title = false;
                take(line, &Vec::from_iter(words.iter().map(String::as_str)))
            }
            Some(_) if !is_title => {
                Err(Fault::new(format!("{} is not a command of a contact plan", cite(code(all))))
                    .help("one reads `a contact +0 +60 1 2 100000`"))
            }
            _ => Ok(()),
        }
    })
}

/// From one number of seconds until another, which is infinite for a contact without an end.
fn stay([from, until]: [f64; 2], draft: &mut Draft<'_>) -> Result<Stay, Fault> {
    let from = draft.clock.number(from)?;
    let until =
        if until.is_finite() { draft.clock.number(until)? } else { emud_world::Time::NEVER };
    Ok(Stay { from, until })
}
