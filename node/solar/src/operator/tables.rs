//! The operators that keep an event for each key.

use super::{Keyed, Logic, Outcome};
use crate::event::{Event, text};

/// Publishes an event if these attributes differ from the last of its key. Without any it is a
/// table, which publishes all that is new to it.
pub(super) struct Changes(pub(super) Option<Vec<String>>, pub(super) Keyed<Event>);

impl Logic for Changes {
    fn handle(&mut self, event: &Event, is_marked: bool, out: &mut Vec<Event>) -> Outcome {
        let key = self.1.key(event)?;
        let is_new = self.1.all.get(&key).is_none_or(|old| match &self.0 {
            Some(watched) => watched.iter().any(|name| old.word(name) != event.word(name)),
            None => !is_marked || old != event,
        });
        if is_new {
            self.1.all.insert(key, event.clone());
            out.push(event.clone());
        }
        Ok(())
    }

    fn state(&mut self) -> Outcome<Vec<Event>> {
        Ok(self.1.all.values().cloned().collect())
    }
}

/// Says when a key is first seen, and when it has been missing from several reports.
pub(super) struct Presence {
    pub(super) report: String,
    pub(super) missed: u32,
    /// The event with which each entered, and the last report that had it.
    pub(super) seen: Keyed<(Event, f64)>,
}

impl Logic for Presence {
    fn handle(&mut self, event: &Event, _: bool, out: &mut Vec<Event>) -> Outcome {
        let key = self.seen.key(event)?;
        let number = event.get(&self.report);
        let Some(report) = number.number() else { return Ok(()) };
        // This report may have more events to come, so only the earlier ones count as missed.
        self.seen.all.retain(|_, (entry, last)| {
            let stays = report - *last <= f64::from(self.missed);
            let left =
                || {
                    event.derive(entry.with([
                        (self.report.as_str().into(), number.clone()),
                        text("change", "left"),
                    ]))
                };
            if !stays {
                out.push(left());
            }
            stays
        });
        if key != [None] {
            let enter = || {
                let entry = event.derive(event.with([text("change", "entered")]));
                out.push(entry.clone());
                (entry, report)
            };
            self.seen.all.entry(key).or_insert_with(enter).1 = report;
        }
        Ok(())
    }

    fn state(&mut self) -> Outcome<Vec<Event>> {
        Ok(self.seen.all.values().map(|it| it.0.clone()).collect())
    }
}
