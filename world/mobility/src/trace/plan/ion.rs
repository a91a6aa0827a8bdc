//! The contacts and ranges of an `ionrc` file. Its other commands are passed over.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_world::{DayOrder, Fault, Moment, NodeId, Numbers, Period, Text, cite};

use super::{FOR_EVER, each_command, stay};
use crate::LinkEdit;
use crate::link::{FASTEST, bit_rate};
use crate::trace::draft::Draft;
use crate::trace::within;

/// A contact or a range, with its times in seconds.
struct Entry {
    line: usize,
    span: [f64; 2],
    /// A contact's bytes a second, or a range's light seconds.
    figure: f64,
}

/// By sender and receiver.
type Entries = BTreeMap<[NodeId; 2], Vec<Entry>>;

struct Plan<'a, 'b> {
    draft: &'a mut Draft<'b>,
    numbers: Numbers,
    /// What a time such as `+60` counts from.
    reference: f64,
    contacts: Entries,
    ranges: Entries,
}

pub(super) fn read(text: Text<'_>, draft: &mut Draft<'_>) -> Result<(), Fault> {
    let file = text.name();
    let numbers = draft.begin(file, 1);
    let mut plan =
        Plan { draft, numbers, reference: 0.0, contacts: Entries::new(), ranges: Entries::new() };
    each_command(text, |line, words| plan.command(line, words))?;
    let Plan { draft, contacts, mut ranges, .. } = plan;
    for own in ranges.values_mut() {
        own.sort_by(|a, b| a.span[0].total_cmp(&b.span[0]));
    }
    for (&[from, to], own) in &contacts {
        // A range holds both ways, unless the way back has its own.
        let ranges = ranges.get(&[from, to]).or(ranges.get(&[to, from])).map_or(&[][..], |it| it);
        for contact in own {
            add([from, to], contact, ranges, draft)
                .map_err(|fault| fault.or_at(file, contact.line))?;
        }
        if !contacts.contains_key(&[to, from]) {
            draft.remarks.omit("ION's contacts go one way, and `format: ccp` has them go both; pairs without a way back");
        }
    }
    Ok(())
}

/// Adds a link for each stretch of a contact that has one delay.
fn add(
    ends: [NodeId; 2],
    contact: &Entry,
    ranges: &[Entry],
    draft: &mut Draft<'_>,
) -> Result<(), Fault> {
    let [mut from, until] = contact.span;
    let mut ranges =
        ranges[ranges.partition_point(|range| range.span[1] <= from)..].iter().peekable();
    while from < until {
        let (end, delay) = match ranges.next_if(|range| range.span[0] <= from) {
            Some(range) => (range.span[1], Some(Period(Duration::from_secs_f64(range.figure)))),
            None => (ranges.peek().map_or(until, |next| next.span[0]), None),
        };
        if end > from {
            let stay = stay([from, end.min(until)], draft)?;
            // ION counts bytes.
            let rate = bit_rate(8.0 * contact.figure);
            draft.link(ends, false, stay, LinkEdit { delay, rate, ..LinkEdit::default() })?;
            from = end;
        }
    }
    Ok(())
}

impl Plan<'_, '_> {
    fn command(&mut self, line: usize, words: &[&str]) -> Result<(), Fault> {
        match *words {
            // These announce a node, or a contact that may be discovered.
            ["a", "contact", "-1", ..] | ["a", "contact", "0", "0", ..] => {
                self.draft.remarks.omit("left out contacts that are not scheduled");
            }
            ["a", kind @ ("contact" | "range"), start, stop, from, to, figure, ref rest @ ..]
                if rest.len() < 2 =>
            {
                let ends = [self.node(from)?, self.node(to)?];
                let entry = Entry {
                    line,
                    span: self.span(start, stop)?,
                    figure: self.figure(kind, figure)?,
                };
                if let [confidence] = rest
                    && self.numbers.read("confidence", confidence)? != 1.0
                {
                    self.draft.remarks.ignore("links", "confidence");
                }
                // Most plans have each node reach itself.
                if ends[0] == ends[1] {
                    return Ok(());
                }
                if kind == "range" {
                    self.ranges.entry(ends).or_default().push(entry);
                } else if entry.figure > 0.0 {
                    self.contacts.entry(ends).or_default().push(entry);
                } else {
                    self.draft.remarks.omit("left out contacts with a rate of 0");
                }
                self.draft.count()?;
            }
            ["a", kind @ ("contact" | "range"), ..] => {
                let figure = if kind == "range" { "SECONDS" } else { "RATE" };
                return Err(Fault::new(format!(
                    "this does not read `a {kind} START STOP FROM TO {figure}`"
                )));
            }
            ["c" | "d", "contact" | "range", ..] => {
                self.draft
                    .remarks
                    .omit("left out commands that change or delete contacts and ranges");
            }
            ["@", time] => {
                self.reference = 0.0;
                self.reference = self.time(time)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn node(&mut self, word: &str) -> Result<NodeId, Fault> {
        self.draft.node(word.strip_prefix("ipn:").unwrap_or(word))
    }

    fn figure(&mut self, kind: &str, word: &str) -> Result<f64, Fault> {
        let (what, most) = if kind == "range" { ("range", 1e6) } else { ("rate", FASTEST / 8.0) };
        within(&mut self.numbers, what, word, most)
    }

    fn span(&mut self, start: &str, stop: &str) -> Result<[f64; 2], Fault> {
        let from = self.time(start)?;
        let until = self.time(stop)?;
        let is_relative = |word: &str| !word.contains('/');
        if stop == "0" || stop == "-1" || (is_relative(stop) && until - self.reference >= FOR_EVER)
        {
            Ok([from, f64::INFINITY])
        } else if is_relative(start) != is_relative(stop) && self.reference == 0.0 {
            Err(Fault::new(
                "one of these times is a date, and the other counts from when ION starts",
            )
            .help("say when that is, in a line such as `@ 2024/03/02-10:00:00`"))
        } else if until <= from {
            Err(Fault::new("this does not end after it starts"))
        } else {
            Ok([from, until])
        }
    }

    /// `+60` or `2024/03/02-10:00:00`, in seconds.
    fn time(&mut self, word: &str) -> Result<f64, Fault> {
        if !word.contains('/') {
            return Ok(self.reference + self.numbers.read("time", word)?);
        }
        let moment = word.split_once('-').and_then(|(date, clock)| Moment::read_apart(date, clock));
        let nanos =
            moment.filter(Moment::is_sure).and_then(|moment| moment.nanos(DayOrder::YearFirst));
        nanos.map(|nanos| (nanos / 1_000_000) as f64 / 1e3).ok_or_else(|| {
            Fault::new(format!(
                "the time {} is neither `+SECONDS` nor `YYYY/MM/DD-HH:MM:SS`",
                cite(word)
            ))
        })
    }
}
