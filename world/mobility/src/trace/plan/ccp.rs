//! The plans of CORE's contact manager, which the PONS simulator shares.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_world::{Fault, NodeId, Numbers, Period, Ratio, Text};

use super::{FOR_EVER, each_command, stay};
use crate::link::{FASTEST, bit_rate};
use crate::trace::draft::Draft;
use crate::trace::within;
use crate::{LinkEdit, Presence, Stay};

const FORM: &str = "one reads `a contact START END NODE NODE RATE LOSS DELAY JITTER`";

/// The contacts to one receiver, by sender.
type Senders = BTreeMap<NodeId, Vec<(Stay, LinkEdit)>>;

pub(super) fn read(text: Text<'_>, draft: &mut Draft<'_>) -> Result<(), Fault> {
    let mut numbers = draft.begin(text.name(), 1);
    let mut by_node = BTreeMap::<NodeId, Senders>::new();
    let mut by_interface = BTreeMap::<String, Senders>::new();
    each_command(text, |_, words| {
        let (stay, rest) = match *words {
            ["s", "loop", flag] => {
                draft.repeats = flag == "1" || flag.eq_ignore_ascii_case("true");
                return Ok(());
            }
            ["a", "contact", start, end, ref rest @ ..] => {
                (span(start, end, &mut numbers, draft)?, rest)
            }
            ["a", "fixed", ref rest @ ..] => (Stay::ALWAYS, rest),
            ["a", "contact", ..] => (Stay::ALWAYS, &[][..]),
            _ => {
                draft.remarks.omit("left out commands that are neither contacts nor `s loop`");
                return Ok(());
            }
        };
        let (&[a, b, rate, ref figures @ ..], ..=6) = (rest, rest.len()) else {
            return Err(Fault::new("this contact has too few or too many values").help(FORM));
        };
        let from = draft.node(a)?;
        let contact = (stay, quality(rate, figures, &mut numbers)?);
        match b.strip_prefix("dev:") {
            Some(interface) => by_interface.entry(interface.into()).or_default().entry(from),
            None => by_node.entry(draft.node(b)?).or_default().entry(from),
        }
        .or_default()
        .push(contact);
        draft.count()
    })?;
    // Nodes that name the same interface are at the ends of one link.
    for senders in by_interface.values() {
        if senders.len() != 2 {
            draft.remarks.omit("left out interfaces that are not named by two nodes");
            continue;
        }
        for ((from, own), to) in senders.iter().zip(senders.keys().rev()) {
            by_node.entry(*to).or_default().entry(*from).or_default().extend(own);
        }
    }
    for (&to, senders) in &by_node {
        for (&from, own) in senders {
            // A contact works both ways, unless the way back has its own at that time.
            let back = by_node.get(&from).and_then(|senders| senders.get(&to));
            let back = Presence::from_iter(back.into_iter().flatten().map(|(stay, _)| *stay));
            for &(stay, quality) in own {
                draft.link([from, to], back.within(stay).next().is_none(), stay, quality)?;
            }
        }
    }
    Ok(())
}

fn span(
    start: &str,
    end: &str,
    numbers: &mut Numbers,
    draft: &mut Draft<'_>,
) -> Result<Stay, Fault> {
    let from = numbers.read("time", start)?;
    match numbers.read("time", end)? {
        until if (until == -1.0 || until >= FOR_EVER) && (0.0..FOR_EVER).contains(&from) => {
            stay([from, f64::INFINITY], draft)
        }
        until if until < from => Err(Fault::new("this contact ends before it starts")),
        until => stay([from, until], draft),
    }
}

/// From a rate in bits a second unless it has a unit, a loss in per cent, and a delay and a jitter
/// in milliseconds.
fn quality(rate: &str, figures: &[&str], numbers: &mut Numbers) -> Result<LinkEdit, Fault> {
    let rate = match rate.ends_with(char::is_alphabetic) {
        true => Some(rate.parse().map_err(Fault::new)?),
        false => bit_rate(within(numbers, "rate", rate, FASTEST)?),
    };
    let mut figure = |index: usize, what: &str, most: f64| {
        figures.get(index).map(|word| within(numbers, what, word, most)).transpose()
    };
    let period = |millis: f64| Period(Duration::from_secs_f64(millis / 1e3));
    Ok(LinkEdit {
        signal: None,
        loss: figure(0, "loss", 100.0)?.map(|percent| Ratio(percent / 100.0)),
        delay: figure(1, "delay", 1e9)?.map(period),
        jitter: figure(2, "jitter", 1e9)?.map(period),
        rate,
    })
}
